"""Multi-limb numbers, and how a field element is held in one.

A limb is narrower than its lane, so sums and products pile up in the spare bits and carries can wait. An
element is only partly reduced: it is storable when it is within `value_bounds` and `register_bounds`. Every
kernel takes and gives that range, so kernels compose in any order.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import ceil
from typing import Literal

from ..target import Target
from .builder import WORD, Builder
from .interval import Interval, point, signed, total, unsigned
from .ir import Address, Op, Pattern, Value

# `lanes` is Montgomery form with a whole number of limbs. The others are the caller's own forms.
Scale = Literal["lanes", "plain", "mont"]
_MAX_SPARE_BITS = 4
# A folded limb may exceed its width by one part in 2^this, so that a carry chain can end anywhere.
_SLACK_BITS = 7


@dataclass(frozen=True)
class Representation:
    """An element x is the number x * 2^scale_bits modulo p, in limbs of `radix` bits.

    With a split multiplier limbs are unsigned; otherwise they are balanced around zero, which halves the
    range of a column of products. With a spread of 2, register k holds limb k in its even lanes and limb
    k + `registers` in its odd ones.

    One that `folds` has no Montgomery form: its scale is `plain`, and its spread 1. Its limbs are unsigned
    and a little loose. Limb k lies at bit ceil(k * `folding_radix`), and `radix` is the widest one's width.
    """

    target: Target
    prime: int
    radix: int
    split: bool
    spread: int = 1
    scale: Scale = "lanes"
    folding_radix: Fraction | None = None
    chains: int = 0  # of carries side by side, when folding; 0 leaves it to their price
    method: str = ""  # of multiplication, if the spec pins one

    @property
    def folds(self) -> bool:
        return self.folding_radix is not None

    @property
    def exact_radix(self) -> Fraction | int:
        return self.folding_radix or self.radix

    @property
    def radix_text(self) -> str:
        return radix_text(self.exact_radix)

    def position(self, k: int) -> int:
        """The bit at which limb or column k lies."""
        return position(self.exact_radix, k)

    @cached_property
    def positions(self) -> tuple[int, ...]:
        return tuple(map(self.position, range(self.limbs)))

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The bits that a carry leaves in each limb. A folded top limb keeps few bits above p's."""
        end = self.position(self.limbs)
        end = max(self.prime.bit_length(), end - _MAX_SPARE_BITS) if self.folds else end
        return tuple(high - low for low, high in zip(self.positions, (*self.positions[1:], end), strict=True))

    @cached_property
    def limbs(self) -> int:
        if self.folding_radix:
            return ceil(self.prime.bit_length() / self.folding_radix)
        # The spare bits let the product of two storable values reduce to a storable one.
        return -(-(self.prime.bit_length() + (2 if self.split else 3)) // self.radix)

    @cached_property
    def registers(self) -> int:
        return -(-self.limbs // self.spread)

    @cached_property
    def words(self) -> int:
        return -(-self.prime.bit_length() // 64)

    @cached_property
    def scale_bits(self) -> int:
        return {"lanes": self.limbs * self.radix, "plain": 0, "mont": 64 * self.words}[self.scale]

    @cached_property
    def scale_limbs(self) -> int:
        """A product is larger than an element by this many limbs' worth of scale."""
        return -(-self.scale_bits // self.radix)

    @cached_property
    def digit(self) -> Interval:
        """The range of a limb after a carry."""
        return unsigned(self.radix) if self.split else signed(self.radix)

    @cached_property
    def capacity(self) -> Interval:
        """Values that fit the limbs."""
        bits = self.limbs * self.radix
        return unsigned(bits) if self.split else Interval(-3 << bits - 3, 3 << bits - 3)

    @cached_property
    def value_bounds(self) -> Interval:
        """The values that kernels take and give."""
        if self.folds:
            return self.weighed(self.register_bounds)
        if not self.split:
            return Interval(-2 * self.prime, 2 * self.prime)
        roomy = 64 * self.prime <= self.capacity.high
        return Interval(0, (4 if roomy else 2) * self.prime - 1)

    @cached_property
    def register_bounds(self) -> tuple[Interval, ...]:
        if self.folds:
            loose = (Interval(0, (1 << width) + (1 << width - _SLACK_BITS)) for width in self.widths)
            return tuple(bound.meet(self.factor) for bound in loose)
        return self.limb_bounds(self.value_bounds) if self.spread == 1 else (self.digit,) * self.registers

    @cached_property
    def factor(self) -> Interval:
        """The range of a limb that may be multiplied."""
        if self.folds:
            return unsigned(self.target.multiplier_bits)
        # A high half moves up by 52 - radix bits, and must still leave room in its column.
        return unsigned(min(52, (self.radix + 56) // 2)) if self.split else signed(32)

    @cached_property
    def montgomery_factor(self) -> int:
        return -pow(self.prime, -1, 1 << self.radix) % (1 << self.radix)

    def limb_bounds(self, whole: Interval) -> tuple[Interval, ...]:
        if self.folds:
            return self.register_bounds
        lower = [self.digit] * (self.limbs - 1)
        return (*lower, top_bound(whole, lower, self.radix))

    def weighed(self, limbs: Sequence[Interval]) -> Interval:
        """The values of a number with these limbs."""
        return total(bound.scaled(1 << self.position(k)) for k, bound in enumerate(limbs))

    def digits(self, value: int, count: int) -> list[int]:
        if self.folds:
            above = [value >> self.position(k) for k in range(count)]
            lower = (v % (1 << self.position(k + 1) - self.position(k)) for k, v in enumerate(above[:-1]))
            return [*lower, above[-1]]
        digits = []
        for _ in range(count - 1):
            digits.append((value - self.digit.low) % (1 << self.radix) + self.digit.low)
            value = (value - digits[-1]) >> self.radix
        return [*digits, value]

    def column_fits(self, bound: Interval) -> bool:
        """Whether a column could still take a carry and a bias, and then be shifted."""
        slack = (1 << 66 - self.radix) + (1 << self.radix + 2)
        if self.target.signed_shift:
            return bound.magnitude + slack < 1 << 63
        # A folded column is lifted if it may be negative, but never lowered.
        low = min(bound.low, 0) if self.folds else bound.low
        return bound.high - low + slack < 1 << 64

    def within_pair(self, even: int | None, odd: int | None) -> Pattern:
        """Shuffles all pairs of lanes alike. 0 and 1 are the first operand; 2 and 3, the second."""
        lanes = self.target.lanes
        picks = [None if pick is None else pick % 2 + pick // 2 * lanes for pick in (even, odd)]
        return tuple(None if pick is None else base + pick for base in range(0, lanes, 2) for pick in picks)


@dataclass(frozen=True)
class Row:
    """sign * multiplier * factors, owed to the columns from `column` on. A reduction takes it at `turn`."""

    turn: int
    column: int
    factors: tuple[Value, ...]
    multiplier: Value
    sign: int = 1


@dataclass(frozen=True)
class Number:
    """The sum of limb k times 2^(radix k), plus the rows still to multiply out. `whole` bounds it.

    `words` is the same number in 64-bit words, where it came from those.
    """

    limbs: tuple[Value, ...]
    whole: Interval
    rows: tuple[Row, ...] = ()
    words: tuple[Value, ...] = ()


def radix_text(radix: Fraction | int) -> str:
    """Rounded up, which reads back as the same limbs."""
    return f"{ceil(radix * 1000) / 1000:g}"


def position(radix: Fraction | int, k: int) -> int:
    return -(-k * radix.numerator // radix.denominator)


def top_bound(whole: Interval, lower: Sequence[Interval], radix: int) -> Interval:
    below = total(bound.scaled(1 << radix * k) for k, bound in enumerate(lower))
    return whole.minus(below).exact_shifted(radix * len(lower))


def constant_number(b: Builder, rep: Representation, value: int, name: str) -> Number:
    digits = rep.digits(value, rep.registers * rep.spread)
    limbs = (b.constant(digits[k :: rep.registers], f"{name}{k}") for k in range(rep.registers))
    return Number(tuple(limbs), point(value))


def scaled_constant(rep: Representation, value: int) -> int:
    return (value << rep.scale_bits) % rep.prime


def load_number(b: Builder, rep: Representation, address: Address) -> Number:
    return Number(tuple(b.load_vectors(address, rep.register_bounds)), rep.value_bounds)


def store_number(b: Builder, rep: Representation, address: Address, x: Number) -> None:
    assert is_storable(rep, x)
    b.store_vectors(address, x.limbs)


def is_storable(rep: Representation, x: Number) -> bool:
    return (
        (rep.folds or x.whole.within(rep.value_bounds))
        and len(x.limbs) == rep.registers
        and all(limb.bound.within(bound) for limb, bound in zip(x.limbs, rep.register_bounds, strict=True))
    )


def columns_of(b: Builder, rep: Representation, x: Number) -> list[Value]:
    """Each column in every lane of its element, however the number is spread."""
    if rep.spread == 1:
        return list(x.limbs)
    columns = [b.shuffle(rep.within_pair(0, 0), limb) for limb in x.limbs] + [b.zero] * rep.registers
    for k, limb in enumerate(x.limbs, rep.registers):
        columns[k] = b.add(columns[k], b.shuffle(rep.within_pair(1, 1), limb))
    return columns


def spread_out(b: Builder, rep: Representation, x: Number) -> Number:
    """Undoes `columns_of`."""
    if rep.spread == 1:
        return x
    half = rep.registers
    columns = [*x.limbs, *[b.zero] * (-len(x.limbs) % (2 * half))]
    # A double-width number is two runs of registers, and the run between them starts empty.
    limbs = (
        b.zero if k // half % 2 else _side_by_side(b, rep, columns[k], columns[k + half])
        for k in range(len(columns) - half)
    )
    return Number(tuple(limbs), x.whole)


def _side_by_side(b: Builder, rep: Representation, even: Value, odd: Value) -> Value:
    """On eight lanes any shuffle of two vectors is one instruction, so two of the same vectors make one."""
    joined = b.shuffle(rep.within_pair(0, 2), even, odd)
    first, second = even.source, odd.source
    alike = first.op is second.op is Op.SHUFFLE and first.args == second.args and len(first.args) == 2
    if rep.target.lanes < 8 or not alike or joined.bits < 64:
        return joined
    assert isinstance(first.detail, tuple) and isinstance(second.detail, tuple)
    picks = zip(first.detail[::2], second.detail[::2], strict=True)
    return reread(b, b.shuffle(sum(picks, ()), *first.args), joined.bound)


def reread(b: Builder, word: Value, bound: Interval) -> Value:
    """A word from memory as the member of `bound` that it stands for."""
    return b.assume(b.truncate(word, signed(64) if bound.low < 0 else WORD), bound)


def folded(target: Target, prime: int, radix: Fraction | int) -> Representation:
    return Representation(target, prime, ceil(radix), target.split_multiplier, 1, "plain", Fraction(radix))
