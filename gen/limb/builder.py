"""Makes limb-level values, and works out and enforces each one's bound.

No lowering states a bound by hand. It asks a value for its interval and carries where that leaves no room, so
the same code suits every prime and radix. One that forgets is stopped here, before any code is emitted.
"""

from collections.abc import Callable, Sequence
from functools import partial

from ..target import Target
from .interval import ZERO, Interval, hull, point, signed, total, unsigned
from .ir import (
    Address,
    Chain,
    Constant,
    Op,
    Pairs,
    Part,
    Pattern,
    Store,
    Value,
)
from .structure import Structure

WORD = unsigned(64)
SPLIT = 52
_BIT = unsigned(1)
_SPLIT_INPUT = unsigned(SPLIT)
_SIGNED_INPUT = signed(32)
_Binary = Callable[[Value, Value], Value]


class BoundsError(Exception):
    """A value does not fit where it is used."""


class Builder(Structure):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._constants: dict[Constant, Value] = {}
        self.zero = self.constant(0, "zero")

    # Memory

    def constant(self, value: int | Sequence[int], name: str) -> Value:
        """A sequence repeats over the lanes."""
        values = [value] if isinstance(value, int) else list(value)
        values = values[:1] if len(set(values)) == 1 else values * (self.target.lanes // len(values))
        constant = Constant(name if any(values) else "zero", tuple(v % (1 << 64) for v in values))
        bound = Interval(min(values), max(values))
        known = self._constants.get(constant)
        if known is None or known.bound != bound:
            known = self._constants[constant] = Value(Op.CONST, (), bound, constant)
        return known

    def load(self, address: Address, bound: Interval = WORD) -> Value:
        return self.zero if bound == ZERO else self._make(Value(Op.LOAD, (), bound, address))

    def gather(self, pairs: Sequence[Address]) -> Value:
        return self._make(Value(Op.GATHER, (), WORD, Pairs(tuple(pairs))))

    def load_repeated(self, address: Address, bound: Interval) -> Value:
        """One word, in every lane."""
        return self._make(Value(Op.GATHER, (), bound, Part((address,), 8, "repeat")))

    def store(self, address: Address, value: Value, pair: int | None = None) -> None:
        self._require(value.bits == 64, "a stored value", value)
        self.emit(Store(address, value, pair))

    def load_vectors(self, address: Address, bounds: Sequence[Interval]) -> list[Value]:
        return [self.load(address.plus(i * self.vector_bytes), bound) for i, bound in enumerate(bounds)]

    def store_vectors(self, address: Address, values: Sequence[Value]) -> None:
        for i, value in enumerate(values):
            self.store(address.plus(i * self.vector_bytes), value)

    # Arithmetic

    def add(self, a: Value, b: Value) -> Value:
        if a is self.zero or b is self.zero:
            return b if a is self.zero else a
        return self._make(Value(Op.ADD, (a, b), a.bound.plus(b.bound), bits=min(a.bits, b.bits)))

    def sub(self, a: Value, b: Value) -> Value:
        if b is self.zero:
            return a
        return self._make(Value(Op.SUB, (a, b), a.bound.minus(b.bound), bits=min(a.bits, b.bits)))

    def offset(self, a: Value, amount: int, name: str = "bias") -> Value:
        return self.add(a, self.constant(amount, name))

    def mask(self, a: Value, bits: int) -> Value:
        self._require(a.bits >= bits, "a masked value", a)
        if a.bits == 64 and a.bound.within(unsigned(bits)):
            return a
        return self._make(Value(Op.AND, (a, self.constant((1 << bits) - 1, "mask")), unsigned(bits)))

    def keep_if(self, flag: Value, a: Value) -> Value:
        """`a` where the flag is all ones, and zero where it is zero."""
        self._require(flag.bits == 64 and flag.bound.within(Interval(-1, 0)), "a flag", flag)
        if a is self.zero:
            return a
        return self._make(Value(Op.AND, (flag, a), hull((a.bound, ZERO)), bits=a.bits))

    def choose(self, flag: Value, if_set: Value, if_clear: Value) -> Value:
        """Of whole words."""
        if self.target.chooses:
            return self._make(Value(Op.CHOOSE, (if_clear, flag, if_set), WORD))
        return self.bitwise(Op.XOR, self.keep_if(flag, self.bitwise(Op.XOR, if_set, if_clear)), if_clear)

    def chooser(self, flag: Value) -> _Binary:
        """`choose`, for many words. In general registers the flag goes to the carry flag, once."""
        if not (self.target.is_scalar and self.target.carry_flags):
            return partial(self.choose, flag)
        _, is_clear = self.sub_word(self.truncate(flag, WORD), self.constant(1, "one"))
        return lambda if_set, if_clear: self.if_carry(is_clear, if_clear, if_set)

    def blend(self, flag: Value, if_set: Value, if_clear: Value) -> Value:
        """Of whole lanes, on AVX2."""
        return self._make(Value(Op.BLEND, (if_clear, if_set, flag), WORD))

    def ternary(
        self, function: Callable[[int, int, int], int], *operands: Value, bound: Interval = WORD
    ) -> Value:
        """Any bitwise function of three words, on a target that `is_ternary`. It overwrites the first."""
        return self._make(Value(Op.TERNARY, operands, bound, function(0xF0, 0xCC, 0xAA) & 0xFF))

    def rotate_right(self, a: Value, count: int) -> Value:
        """As a signed word, on a target that `is_ternary`."""
        self._require(a.bits == 64, "a rotated value", a)
        return self._make(Value(Op.ROTATE_RIGHT, (a,), signed(64), count))

    def bitwise(self, op: Op, a: Value, b: Value, bound: Interval = WORD) -> Value:
        """The caller answers for `bound`."""
        return self._make(Value(op, (a, b), bound))

    def shift_left(self, a: Value, count: int) -> Value:
        if count == 0 or a is self.zero:
            return a
        bound = a.bound.scaled(1 << count)
        if count >= 64:
            return self._make(Value(Op.ASSUME, (self.zero,), bound))
        if count == 1:
            return self._make(Value(Op.ADD, (a, a), bound, bits=a.bits))
        return self._make(Value(Op.SHIFT_LEFT, (a,), bound, count, min(64, a.bits + count)))

    def linear_operations(self, halves: bool) -> tuple[_Binary, _Binary, Callable[[Value, int], Value]]:
        """Add, subtract and shift left, on whole lanes or on their 32-bit halves."""
        return (
            (self._add_halves, self._sub_halves, self._shift_halves)
            if halves
            else (self.add, self.sub, self.shift_left)
        )

    def _add_halves(self, a: Value, b: Value) -> Value:
        return b if a is self.zero else self.bitwise(Op.ADD_HALVES, a, b)

    def _sub_halves(self, a: Value, b: Value) -> Value:
        return self.bitwise(Op.SUB_HALVES, a, b)

    def _shift_halves(self, a: Value, count: int) -> Value:
        if count == 0 or a is self.zero:
            return a
        return (
            self._add_halves(a, a)
            if count == 1
            else self._make(Value(Op.SHIFT_LEFT_HALVES, (a,), WORD, count))
        )

    def shift_right(self, a: Value, count: int) -> Value:
        """Rounds down. A value that may be negative needs a target with a signed shift."""
        if count == 0:
            return a
        negative = a.bound.low < 0
        fits = self.target.signed_shift and a.bound.within(signed(64)) if negative else a.bound.within(WORD)
        self._require(fits and a.bits == 64, "a shifted value", a)
        bound = a.bound.floor_shifted(count)
        if bound == ZERO:
            return self.zero
        return self._make(Value(Op.SHIFT_SIGNED if negative else Op.SHIFT_RIGHT, (a,), bound, min(count, 63)))

    def sign(self, a: Value) -> Value:
        self._require(a.bits == 64 and a.bound.within(signed(64)), "a compared value", a)
        return self.zero if a.bound.low >= 0 else self._make(Value(Op.SIGN, (a,), Interval(-1, 0)))

    def mul(self, a: Value, b: Value) -> Value:
        """Both factors fit 32 bits as signed numbers, or both as unsigned ones."""
        both = hull((a.bound, b.bound))
        op = Op.MUL if both.low < 0 or both.within(_SIGNED_INPUT) else Op.MUL_UNSIGNED
        allowed = _SIGNED_INPUT if op is Op.MUL else unsigned(32)
        for factor in (a, b):
            self._require(factor.bits >= 32 and factor.bound.within(allowed), "a factor", factor)
        bound = a.bound.times(b.bound)
        return self.zero if bound == ZERO else self._make(Value(op, (a, b), bound))

    def madd(self, accumulator: Value, a: Value, b: Value, high: bool) -> Value:
        for factor in (a, b):
            self._require(factor.bits >= SPLIT and factor.bound.within(_SPLIT_INPUT), "a factor", factor)
        self._require(accumulator.bits == 64, "an accumulator", accumulator)
        half = split_product_bound(a.bound, b.bound, high)
        if half == ZERO:
            return accumulator
        operands = (accumulator, self._unmasked(a), self._unmasked(b))
        return self._make(
            Value(Op.MADD_HIGH if high else Op.MADD_LOW, operands, accumulator.bound.plus(half))
        )

    def mul_low(self, a: Value, b: Value) -> Value:
        """The bound is the whole product's, which may wrap."""
        bound = a.bound.times(b.bound)
        if bound == ZERO:
            return self.zero
        return self._make(Value(Op.MUL_LOW, (a, b), bound, bits=min(a.bits, b.bits)))

    def mul_high(self, a: Value, b: Value) -> Value:
        self._require_words("a factor", a, b)
        bound = a.bound.times(b.bound).floor_shifted(64)
        return self.zero if bound == ZERO else self._make(Value(Op.MUL_HIGH, (a, b), bound))

    def add_word(
        self, a: Value, b: Value, carry: Value | None = None, chain: Chain | None = None
    ) -> tuple[Value, Value]:
        """The sum modulo 2^64, and the carry out."""
        operands = tuple(v for v in (a, b, carry) if v and v is not self.zero)
        if len(operands) < 2:
            return (operands[0] if operands else self.zero), self.zero
        return self._word(Op.ADD_WORD, operands, total(v.bound for v in operands), chain)

    def sub_word(self, a: Value, b: Value, borrow: Value | None = None) -> tuple[Value, Value]:
        """The difference modulo 2^64, and the borrow out."""
        taken = tuple(v for v in (b, borrow) if v and v is not self.zero)
        if not taken:
            return a, self.zero
        return self._word(Op.SUB_WORD, (a, *taken), a.bound.minus(total(v.bound for v in taken)))

    def if_carry(self, carry: Value, if_set: Value, if_clear: Value) -> Value:
        """On a target with a carry flag."""
        if carry is self.zero:
            return if_clear
        self._require_words("a chosen word", if_set, if_clear)
        bound = hull((if_set.bound, if_clear.bound))
        return self._make(Value(Op.IF_CARRY, (if_clear, if_set, carry), bound))

    def _word(
        self, op: Op, operands: tuple[Value, ...], exact: Interval, chain: Chain | None = None
    ) -> tuple[Value, Value]:
        self._require_words("a carried word", *operands)
        self._require(len(operands) < 3 or operands[2].bound.within(_BIT), "a carry", operands[-1])
        if exact.within(WORD):
            return self._make(Value(op, operands, exact, chain)), self.zero
        word = self._make(Value(op, operands, WORD, chain))
        return word, self._make(Value(Op.CARRY, (word,), _BIT))

    def _require_words(self, what: str, *values: Value) -> None:
        for value in values:
            self._require(value.bits == 64 and value.bound.within(WORD), what, value)

    def shuffle(self, pattern: Pattern, *sources: Value) -> Value:
        if pattern == tuple(range(self.target.lanes)) or all(source is self.zero for source in sources):
            return sources[0]
        bounds = [source.bound for source in sources] + ([ZERO] if None in pattern else [])
        return self._make(Value(Op.SHUFFLE, sources, hull(bounds), pattern, min(s.bits for s in sources)))

    def assume(self, a: Value, bound: Interval) -> Value:
        bound = bound.meet(a.bound)
        assert bound.low <= bound.high, "an assumption contradicts what is known"
        if bound == a.bound:
            return a
        return self.zero if bound == ZERO else self._make(Value(Op.ASSUME, (a,), bound, bits=a.bits))

    def truncate(self, a: Value, bound: Interval) -> Value:
        """The member of `bound`, whose size is a power of two, that has the same low bits."""
        bits = (bound.high - bound.low).bit_length()
        self._require(a.bits >= bits, "a truncated value", a)
        return a if a.bound.within(bound) else self._make(Value(Op.TRUNCATE, (a,), bound, bits=bits))

    def _unmasked(self, factor: Value) -> Value:
        """The multiplier ignores the bits that a full-width mask would clear."""
        if factor.op is Op.AND and factor.args[1].bound == point(_SPLIT_INPUT.high):
            return self.truncate(factor.args[0], _SPLIT_INPUT)
        return factor

    def _make(self, value: Value) -> Value:
        self.emit(value)
        return value

    def _require(self, holds: bool, what: str, value: Value) -> None:
        if not holds:
            raise BoundsError(f"{what} of {value.bound.magnitude.bit_length()} bits does not fit")


def split_product_bound(a: Interval, b: Interval, high: bool) -> Interval:
    whole = a.times(b)
    if high:
        return whole.floor_shifted(SPLIT)
    return whole if whole.within(_SPLIT_INPUT) else _SPLIT_INPUT
