"""A product of two sums, plus a third sum, on whole words and with a carry flag.

That one shape is every step of a formula whose reductions are deferred. Its result either wraps, or is the
remainder modulo p. One that wraps is right only modulo a power of two, so its terms need no bounds, and
Karatsuba's differences need no correction: what counts is that the number which is at last reduced fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..builder import Builder
from ..interval import Interval
from ..ir import Value
from ..number import Number
from . import chains, saturated
from .number import FULL_RADIX, ExactRepresentation, bounded
from .remainder import constant_words, folded_most, half_folded, remainder

# A multiple that takes more additions than this is made by multiplying.
_MAX_ADDITIONS = 3


@dataclass(frozen=True)
class Linear:
    """`constant`, plus each operand times its coefficient. Trailing operands may be left out."""

    coefficients: tuple[int, ...] = ()
    constant: int = 0

    def most(self, limits: Sequence[int]) -> int:
        return self.constant + sum(
            max(c, 0) * most for c, most in zip(self.coefficients, limits, strict=False)
        )

    def least(self, limits: Sequence[int]) -> int:
        return self.constant + sum(
            min(c, 0) * most for c, most in zip(self.coefficients, limits, strict=False)
        )


@dataclass(frozen=True)
class Combination:
    """Operand i has `sizes[i]` words, and is from 0 to `limits[i]`. No factor is negative.

    With `wraps`, the result is the product of the `factors` plus the `terms`, in that many words. Otherwise
    it is that modulo p, where the product, which may have one factor alone, is first divided by the field's
    scale. Then the terms are not negative either.
    """

    sizes: tuple[int, ...]
    limits: tuple[int, ...]
    factors: tuple[Linear, ...]
    terms: Linear
    wraps: int = 0

    @property
    def product_most(self) -> int:
        most = int(bool(self.factors))
        for factor in self.factors:
            most *= factor.most(self.limits)
        return most

    def shortened_most(self, rep: ExactRepresentation) -> int:
        """Of the product, after the first step of its reduction."""
        most = self.product_most
        if rep.excess:
            return folded_most(rep, most) if rep.count(Interval(0, most)) > rep.steps + 1 else most
        return most and self.multiple * _divided_most(rep, most // self.multiple)

    @property
    def multiple(self) -> int:
        """A lone factor is a multiple of one operand."""
        return max(self.factors[0].coefficients) if len(self.factors) == 1 else 1


def _divided_most(rep: ExactRepresentation, most: int) -> int:
    return most + ((1 << rep.scale_bits) - 1) * rep.prime >> rep.scale_bits


def combine(
    b: Builder, rep: ExactRepresentation, shape: Combination, operands: Sequence[Number]
) -> list[Value]:
    def exactly(linear: Linear, start: Number | None = None) -> Number:
        whole = Interval(0, linear.most(shape.limits) + (start.whole.high if start else 0))
        return bounded(
            b, rep, _sum(b, start.limbs if start else (), linear, operands, rep.count(whole)), whole
        )

    sums = {factor: exactly(factor) for factor in dict.fromkeys(shape.factors) if shape.factors[1:]}
    factors = [sums[factor] for factor in shape.factors if factor in sums]
    if shape.wraps:
        product = chains.product(b, rep, factors[0], factors[1]).limbs if factors else ()
        return _sum(b, product, shape.terms, operands, shape.wraps)
    start, late, shortened = None, None, Interval(0, shape.shortened_most(rep))
    if rep.excess and shape.factors:
        start = chains.product(b, rep, *factors) if factors else exactly(shape.factors[0])
        start, late = (start, None) if shortened == start.whole else half_folded(b, rep, start)
    elif len(shape.factors) == 1:
        wide = operands[shape.factors[0].coefficients.index(shape.multiple)]
        whole = Interval(0, _divided_most(rep, wide.whole.high))
        words = _padded(
            b, chains.accumulate(b, rep, wide.limbs, (), rep.steps, whole).limbs, rep.count(shortened)
        )
        start = bounded(b, rep, _scaled(b, words, shape.multiple), shortened)
    elif factors and factors[0] is factors[1]:
        start = chains.square(b, rep, factors[0], shortened)
    elif factors:
        start = chains.accumulate(b, rep, (), chains.rows(*factors), rep.steps, shortened)
    elif _is_difference(rep, shape):
        x, y = (operands[shape.terms.coefficients.index(sign)] for sign in (1, -1))
        return list(saturated.subtract(b, rep, x, y).limbs)
    result = remainder(b, rep, exactly(shape.terms, start), late).limbs
    return [*result, *[b.zero] * rep.limbs][: rep.limbs]


def _is_difference(rep: ExactRepresentation, shape: Combination) -> bool:
    """Of two elements, to which p is added only if it is negative."""
    return sorted(shape.terms.coefficients) == [-1, 1] and max(shape.limits) < rep.prime


def _sum(
    b: Builder, start: Sequence[Value], linear: Linear, operands: Sequence[Number], size: int
) -> list[Value]:
    """Modulo 2^(64 size). Operands whose coefficients are of one size are summed first, and scaled once.

    What is added comes before what is subtracted, so a sum that fits never leaves its range on the way.
    """
    groups: dict[int, list[Sequence[Value]]] = {}
    for coefficient, operand in zip(linear.coefficients, operands, strict=False):
        if coefficient:
            groups.setdefault(coefficient, []).append(operand.limbs)
    if linear.constant:
        # Modulo 2^k - c, most words of a negated multiple of p are zero, and take no register.
        modulus = 1 << FULL_RADIX * size
        added, taken = (constant_words(b, sign * linear.constant % modulus, "offset") for sign in (1, -1))
        if sum(word is not b.zero for word in taken) < sum(word is not b.zero for word in added):
            groups.setdefault(-1, []).insert(0, taken)
        else:
            groups.setdefault(1, []).append(added)
    total = _padded(b, start, size)
    for coefficient, members in sorted(groups.items(), key=lambda group: -group[0]):
        skipped = (abs(coefficient).bit_length() - 1) // FULL_RADIX
        scale, room = abs(coefficient) >> FULL_RADIX * skipped, size - skipped
        if scale > 1:
            group = _padded(b, (), room)
            for member in members:
                group = _plus(b, group, member, subtracts=False)
            members = [_scaled(b, group, scale)]
        for member in members:
            total[skipped:] = _plus(b, total[skipped:], member, subtracts=coefficient < 0)
    return total


def _scaled(b: Builder, x: list[Value], scale: int) -> list[Value]:
    if scale.bit_length() + scale.bit_count() - 2 > _MAX_ADDITIONS:
        multiple = chains.RunningSum(b, ())
        multiple.add_multiple(b.constant(scale, "coefficient"), x)
        return _padded(b, multiple.words, len(x))
    total = x
    for bit in f"{scale:b}"[1:]:
        total = _plus(b, total, total, subtracts=False)
        total = _plus(b, total, x, subtracts=False) if bit == "1" else total
    return total


def _plus(b: Builder, x: Sequence[Value], y: Sequence[Value], subtracts: bool) -> list[Value]:
    """In as many words as x has."""
    return chains.chain(b, x, y[: len(x)], subtracts)[0]


def _padded(b: Builder, words: Sequence[Value], size: int) -> list[Value]:
    return [*words, *[b.zero] * size][:size]
