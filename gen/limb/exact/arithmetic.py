"""The field's operations on fully reduced numbers, one at a time in general registers.

Operands and results have carried limbs. Unless p is 2^k - c, the method is Montgomery's, and ends in one
conditional subtraction. What depends on the radix is behind `_Radix`: `saturated.py` for 64-bit
limbs, and `reduced.py` for limbs with spare bits.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Protocol

from ..builder import WORD, Builder
from ..interval import Interval
from ..ir import Op, Value
from ..modular.invert import invert_canonical
from ..modular.words import regroup
from ..number import Number, Row
from . import chains, reduced, saturated
from .number import FULL_RADIX, ExactRepresentation, bounded
from .remainder import half_folded, less_if_possible, remainder

_Rep = ExactRepresentation


class _Radix(Protocol):
    """A result may have uncarried columns, unless it is reduced modulo p."""

    def accumulate(
        self, b: Builder, rep: _Rep, start: Sequence[Value], rows: Sequence[Row], steps: int, whole: Interval
    ) -> Number: ...
    def doubled(self, b: Builder, limbs: Sequence[Value]) -> list[list[Value]]: ...
    def carried(self, b: Builder, rep: _Rep, x: Number) -> Number: ...
    def add(self, b: Builder, rep: _Rep, x: Number, y: Number) -> Number: ...
    def subtract(self, b: Builder, rep: _Rep, x: Number, y: Number) -> Number: ...
    def below_prime(self, b: Builder, rep: _Rep, x: Number) -> Value: ...
    def reduce_once(self, b: Builder, rep: _Rep, x: Number) -> Number: ...


def _radix(rep: _Rep) -> _Radix:
    if rep.radix == FULL_RADIX:
        return saturated
    return reduced


def add(b: Builder, rep: _Rep, x: Number, y: Number) -> Number:
    total = _radix(rep).add(b, rep, x, y)
    if rep.radix == FULL_RADIX and b.target.whole_products and len(total.limbs) == rep.steps > 1:
        # x86 overwrites an operand. That can be a word of -p, where a subtraction needs a copy of the sum.
        return less_if_possible(b, rep, total, rep.prime, by_adding=True)
    return reduce_sum(b, rep, total)


def subtract(b: Builder, rep: _Rep, x: Number, y: Number) -> Number:
    return _radix(rep).subtract(b, rep, x, y)


def multiply(b: Builder, rep: _Rep, x: Number, y: Number) -> Number:
    if rep.excess:
        return remainder(b, rep, *half_folded(b, rep, chains.product(b, rep, x, y)))
    return _montgomery(b, rep, x, y)


def _montgomery(b: Builder, rep: _Rep, x: Number, y: Number) -> Number:
    """x y / 2^radix for each limb of x, modulo p. Only y need be below p."""
    if not rep.unrolls:
        return reduce_sum(b, rep, _looped(b, rep, x, y))
    return _reduced(b, rep, chains.rows(x, y), x.whole.times(y.whole), len(x.limbs))


def square(b: Builder, rep: _Rep, x: Number) -> Number:
    if rep.excess or not rep.unrolls:
        return multiply(b, rep, x, x)
    if b.target.carry_flags:
        return reduce_sum(b, rep, _chained_square(b, rep, x))
    return _reduced(b, rep, _square_rows(b, rep, x), x.whole.times(x.whole), rep.steps)


def stays_loose(rep: _Rep) -> bool:
    """Whether a product of two numbers as large as a sum is no larger, without its last subtraction."""
    loose = replace(rep, kind="sum").value_bounds
    return rep.unrolls and _reduced_bound(rep, loose.times(loose), rep.steps).within(loose)


def multiply_loose(b: Builder, rep: _Rep, x: Number, y: Number) -> Number:
    """On a target with a carry flag, as is the square."""
    whole = _reduced_bound(rep, x.whole.times(y.whole), rep.steps)
    return _as_sum(b, rep, chains.accumulate(b, rep, (), chains.rows(x, y), rep.steps, whole))


def square_loose(b: Builder, rep: _Rep, x: Number) -> Number:
    return _as_sum(b, rep, _chained_square(b, rep, x))


def _chained_square(b: Builder, rep: _Rep, x: Number) -> Number:
    return chains.square(b, rep, x, _reduced_bound(rep, x.whole.times(x.whole), rep.steps))


def _as_sum(b: Builder, rep: _Rep, x: Number) -> Number:
    loose = replace(rep, kind="sum").value_bounds
    assert x.whole.within(loose)
    return bounded(b, rep, x.limbs, loose)


def add_unreduced(b: Builder, rep: _Rep, x: Number, y: Number) -> Number:
    return _radix(rep).carried(b, rep, _radix(rep).add(b, rep, x, y))


def multiply_unreduced(b: Builder, rep: _Rep, x: Number, y: Number) -> Number:
    rows = _square_rows(b, rep, x) if x is y else chains.rows(x, y)
    return _radix(rep).carried(b, rep, _radix(rep).accumulate(b, rep, (), rows, 0, x.whole.times(y.whole)))


def square_unreduced(b: Builder, rep: _Rep, x: Number) -> Number:
    return multiply_unreduced(b, rep, x, x)


def reduce_product(b: Builder, rep: _Rep, x: Number) -> Number:
    return remainder(b, rep, x) if rep.excess else _divided(b, rep, x, rep.steps)


def _divided(b: Builder, rep: _Rep, x: Number, steps: int) -> Number:
    whole = _reduced_bound(rep, x.whole, steps)
    return reduce_sum(b, rep, _radix(rep).accumulate(b, rep, x.limbs, (), steps, whole))


def reduce_sum(b: Builder, rep: _Rep, x: Number) -> Number:
    assert x.whole.within(Interval(0, 2 * rep.prime - 1))
    return _radix(rep).reduce_once(b, rep, x)


def _square_rows(b: Builder, rep: _Rep, x: Number) -> list[Row]:
    above = [*_radix(rep).doubled(b, x.limbs), []]
    return [Row(i, 2 * i, (limb, *above[i]), limb) for i, limb in enumerate(x.limbs)]


def _reduced_bound(rep: _Rep, whole: Interval, steps: int) -> Interval:
    bits = steps * rep.radix
    return Interval(0, whole.high + ((1 << bits) - 1) * rep.prime >> bits)


def _reduced(b: Builder, rep: _Rep, rows: Sequence[Row], whole: Interval, steps: int) -> Number:
    """With a carry flag, each row is reduced at once. Without one, the whole product goes first, so that its
    factors have left the registers before p and q need them."""
    if b.target.carry_flags:
        return reduce_sum(
            b, rep, chains.accumulate(b, rep, (), rows, steps, _reduced_bound(rep, whole, steps))
        )
    return _divided(b, rep, _radix(rep).accumulate(b, rep, (), rows, 0, whole), steps)


def _looped(b: Builder, rep: _Rep, x: Number, y: Number) -> Number:
    """One row and one step of reduction in each turn. The sum stays below y + p."""
    partial = Interval(0, y.whole.high + rep.prime)
    bounds = rep.limb_bounds(partial)
    with b.scratch():
        multipliers, factors, total = (b.buffer(8 * len(limbs)) for limbs in (x.limbs, y.limbs, bounds))
        b.store_vectors(multipliers, x.limbs)
        b.store_vectors(factors, y.limbs)
        b.store_vectors(total, [b.zero] * len(bounds))
        with b.loop(8 * len(x.limbs), 8) as index:
            limbs = tuple(b.load_vectors(factors, [limb.bound for limb in y.limbs]))
            row = Row(0, 0, limbs, b.load(multipliers.indexed(index), rep.digit))
            step = _radix(rep).accumulate(b, rep, b.load_vectors(total, bounds), [row], 1, partial)
            b.store_vectors(total, _radix(rep).carried(b, rep, step).limbs)
        whole = _reduced_bound(rep, x.whole.times(y.whole), len(x.limbs))
        return bounded(b, rep, b.load_vectors(total, bounds), whole)


def constant(b: Builder, rep: _Rep, value: int) -> Number:
    limbs = (b.constant(digit, "constant") for digit in rep.digits(value, rep.steps))
    return Number(tuple(limbs), Interval(value, value))


def rescale(b: Builder, rep: _Rep, x: Number, bits: int) -> Number:
    """x 2^bits modulo p, for any x."""
    if rep.excess and not bits:
        return remainder(b, rep, x)
    return _montgomery(b, rep, x, constant(b, rep, pow(2, bits + rep.radix * len(x.limbs), rep.prime)))


def below_prime(b: Builder, rep: _Rep, x: Number) -> Value:
    """A flag."""
    return _radix(rep).below_prime(b, rep, x)


def is_zero(b: Builder, x: Number) -> Value:
    """A flag."""
    bits = reduce(lambda left, right: b.bitwise(Op.OR, left, right, WORD), x.limbs)
    return b.sub(b.zero, b.sub_word(bits, b.constant(1, "one"))[1])


def in_radix(b: Builder, x: Number, old: int, new: int) -> Number:
    return Number(regroup(b, x.limbs, old, new, x.whole), x.whole)


def inverse(b: Builder, rep: _Rep, x: Number, divsteps: str) -> Number:
    return bounded(b, rep, invert_canonical(b, rep, x, divsteps), rep.value_bounds)
