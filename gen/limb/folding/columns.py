"""Reduction by folding: for p = 2^k - c, whatever lies at bit k + i is worth c times as much at bit i.

So each column above the top limb is multiplied by c and added to the lower ones, from the top down. That
takes no quotient and no Montgomery form. A column is multiplied whole where the bounds allow, by shifts or
by the multiplier, and is split by a carry only where they do not.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce

from ..builder import SPLIT, BoundsError, Builder
from ..carry import floor_shift
from ..interval import ZERO, Interval, point, unsigned
from ..ir import Constant, Value
from ..number import Number, Representation
from ..scaling import scaled_sum, signed_bits
from .weighted import has_one_multiplier

# Past this many signed bits in a constant, it is cheaper to split a column so that the multiplier takes it.
_MAX_SHIFTS = 3


def fold_constant(prime: int) -> int:
    return (1 << prime.bit_length()) - prime


def can_fold(prime: int) -> bool:
    """Whether one fold takes about half of the excess off."""
    return fold_constant(prime).bit_length() <= prime.bit_length() // 2 + 1


@lru_cache(maxsize=1024)
def residue_digits(rep: Representation, bit: int) -> tuple[tuple[int, int], ...]:
    """Columns and their digits, which together are worth 2^bit. The bit is not below p's length."""
    value = fold_constant(rep.prime) << bit - rep.prime.bit_length()
    digits = rep.digits(value, value.bit_length() // (rep.radix - 1) + 2)
    return tuple((k, digit) for k, digit in enumerate(digits) if digit)


def folded_number(rep: Representation, limbs: Sequence[Value]) -> Number:
    return Number(tuple(limbs), rep.weighed([limb.bound for limb in limbs]))


def folded_bounds(rep: Representation, columns: Sequence[Interval]) -> list[Interval]:
    """Of the folded columns, if none is split on the way."""
    bounds = [*columns, *[ZERO] * (rep.limbs - len(columns))]
    while len(bounds) > rep.limbs:
        top = bounds.pop()
        for k, digit in residue_digits(rep, rep.position(len(bounds))):
            bounds[k] = bounds[k].plus(top.scaled(digit))
    return bounds


def times(b: Builder, value: Value, factor: int, start: Value | None = None) -> Value:
    """start + value * factor. It may wrap."""
    start = start or b.zero
    if isinstance(value.detail, Constant) and value.bound.scaled(factor).within(unsigned(64)):
        words = [word * factor for word in value.detail.words]
        return b.add(start, b.constant(words, f"{value.detail.name}_times"))
    if factor & factor - 1 and _fits_multiplier(b, value, factor):
        constant = b.constant(factor, "fold")
        if b.target.split_multiplier:
            return b.madd(start, value, constant, high=False)
        return b.add(start, b.mul(value, constant))
    if factor.bit_count() <= len(signed_bits(factor)):
        # No more instructions than by Horner's rule, and they do not wait for each other.
        shifted = (b.shift_left(value, bit) for bit in range(factor.bit_length()) if factor >> bit & 1)
        return b.add(start, reduce(b.add, shifted))
    return b.add(start, b.assume(scaled_sum(b, [(factor, value)]), value.bound.scaled(factor)))


def _fits_multiplier(b: Builder, value: Value, factor: int) -> bool:
    fitting = unsigned(b.target.multiplier_bits)
    widest = value.bound.scaled(factor) if b.target.split_multiplier else value.bound
    return widest.within(fitting) and point(factor).within(fitting)


class FoldingColumns:
    """Accumulators at the limbs' positions and above. One that would overflow passes a carry on first."""

    def __init__(self, b: Builder, rep: Representation, start: Sequence[Value]) -> None:
        self._b, self._rep = b, rep
        self.sums = [*start, *[b.zero] * (rep.limbs - len(start))]

    def add(self, k: int, value: Value, digit: int = 1) -> None:
        b, rep = self._b, self._rep
        if value is b.zero:
            return
        self.sums += [b.zero] * (k + 1 - len(self.sums))
        if self._is_too_wide(k, value, digit):
            low, high = self._split(k, value)
            self.add(k, low, digit)
            self.add(k + 1, high, digit)
        elif rep.split and value.bound.within(rep.factor) and not self._is_cheap(k, value, digit):
            constant = b.constant(digit, "fold")
            self._make_room(k, unsigned(SPLIT))
            self.sums[k] = b.madd(self.sums[k], value, constant, high=False)
            self.add(k + 1, b.madd(b.zero, value, constant, high=True), 1 << SPLIT - self._width(k))
        else:
            self._make_room(k, value.bound.scaled(digit))
            self.sums[k] = times(b, value, digit, self.sums[k])
            if not rep.column_fits(self.sums[k].bound):
                raise BoundsError("a folded column does not fit")

    def wrap(self, bit: int, value: Value) -> None:
        """Adds value * 2^bit, from above p."""
        for k, digit in residue_digits(self._rep, bit):
            self.add(k, value, digit)

    def fold(self) -> list[Value]:
        """Leaves one column for each limb."""
        rep = self._rep
        upper = range(rep.limbs, len(self.sums))
        if not all(map(self._folds_cheaply, upper)):
            self.sums = list(lift(self._b, rep, folded_number(rep, self.sums)).limbs)
        # Going up, the top of a split column joins the next, and the two share their multiplication.
        for k in () if self._waits_on_latency() else upper:
            if not self._folds_cheaply(k) and not self.sums[k].bound.within(rep.factor):
                self.carry(k)
        while len(self.sums) > rep.limbs:
            top = self.sums.pop()
            self.wrap(rep.position(len(self.sums)), top)
        return self.sums

    def carry(self, k: int) -> None:
        self.sums[k], high = self._split(k, self.sums[k])
        self.add(k + 1, high)

    def _waits_on_latency(self) -> bool:
        """With two multipliers, one more product for each column costs less than that chain of carries."""
        rep = self._rep
        return rep.split and not has_one_multiplier(rep.target) and rep.exact_radix == SPLIT

    def _folds_cheaply(self, k: int) -> bool:
        digits = residue_digits(self._rep, self._rep.position(k))
        return all(self._is_cheap(j, self.sums[k], digit) for j, digit in digits)

    def _is_cheap(self, k: int, value: Value, digit: int) -> bool:
        """Whether value * digit is a few instructions, and fits column k."""
        short = len(signed_bits(digit)) <= _MAX_SHIFTS or _fits_multiplier(self._b, value, digit)
        column = self.sums[k].bound if k < len(self.sums) else ZERO
        return short and self._rep.column_fits(column.plus(value.bound.scaled(digit)))

    def _is_too_wide(self, k: int, value: Value, digit: int) -> bool:
        return value.bound.magnitude > self._rep.factor.high and not self._is_cheap(k, value, digit)

    def _make_room(self, k: int, incoming: Interval) -> None:
        if not self._rep.column_fits(self.sums[k].bound.plus(incoming)):
            self.carry(k)

    def _split(self, k: int, value: Value) -> tuple[Value, Value]:
        return self._b.mask(value, self._width(k)), floor_shift(self._b, value, self._width(k))

    def _width(self, k: int) -> int:
        return self._rep.position(k + 1) - self._rep.position(k)


def lifting(rep: Representation, bounds: Sequence[Interval]) -> list[int]:
    """The limbs of a small multiple of p, which leave no limb within these bounds negative."""
    least = [max(0, -bound.low) for bound in bounds]
    least += [0] * (rep.limbs - len(least))
    rest = -rep.weighed([point(limb) for limb in least]).low % rep.prime
    return [limb + digit for limb, digit in zip(least, rep.digits(rest, len(least)), strict=True)]


def lift(b: Builder, rep: Representation, x: Number) -> Number:
    """The same element, with no negative limb."""
    if all(limb.bound.low >= 0 for limb in x.limbs):
        return x
    amounts = lifting(rep, [limb.bound for limb in x.limbs])
    limbs = [*x.limbs, *[b.zero] * (len(amounts) - len(x.limbs))]
    return folded_number(rep, [b.offset(v, amount) for v, amount in zip(limbs, amounts, strict=True)])
