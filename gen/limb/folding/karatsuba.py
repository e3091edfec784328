"""Karatsuba's forms on the limbs of a prime that folds.

The plain, refined and reduced forms split a number into a lower and an upper half. The interleaved one
splits it into its even and its odd limbs. Each of those is a whole number at twice the radix, so all three
smaller products can take the fold in.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from ..builder import BoundsError, Builder
from ..ir import Value
from ..karatsuba import Parts, Sums, factor_pairs, join_plain, join_reduced, join_refined
from ..number import Representation
from .columns import folded_bounds, residue_digits, times
from .product import bounds_of, column_bounds, convolution, schoolbook_terms
from .weighted import Term, aligned, combined


def karatsuba_columns(
    b: Builder, rep: Representation, x: Sequence[Value], y: Sequence[Value], form: str, levels: int
) -> list[Value] | None:
    """None if the bounds do not allow it. The plain and the refined form leave their columns to fold."""
    try:
        terms = _interleaved(b, rep, x, y) if form == "interleaved" else _halved(b, rep, x, y, form, levels)
    except BoundsError:
        return None
    columns = aligned(b, rep, terms)
    bounds = bounds_of(columns)
    if not rep.split:
        # Sums may wrap on the way, as each column ends as the schoolbook one. Halves of products do not.
        bounds = column_bounds(rep, bounds_of(x), bounds_of(y))
        bounds = bounds if form in ("plain", "refined") else folded_bounds(rep, bounds)
    return list(map(b.assume, columns, bounds)) if columns and all(map(rep.column_fits, bounds)) else None


def _halved(
    b: Builder, rep: Representation, x: Sequence[Value], y: Sequence[Value], form: str, levels: int
) -> list[Term]:
    if levels == 0 or len(x) < 2:
        return convolution(b, rep, x, y)
    # Under a fractional radix the halves' limbs line up only at some places.
    half = next(
        h
        for h in range((len(x) + 1) // 2, len(x))
        if all(rep.position(h + k) == rep.position(h) + rep.position(k) for k in range(len(x) - h))
    )
    low, high, middle = (
        _halved(b, rep, left, right, "plain" if form == "plain" else "refined", levels - 1)
        for left, right in factor_pairs(b.add, x, y, half)
    )
    parts = Parts(low, high, middle, half, raised=partial(_raised, rep.position(half)))
    sums = Sums(partial(combined, b), partial(combined, b, subtract=True), Term(b.zero, 0))
    if form == "reduced":
        return join_reduced(sums, parts, partial(_wrapped, b, rep))
    return (join_plain if form == "plain" else join_refined)(sums, parts)


def _interleaved(b: Builder, rep: Representation, x: Sequence[Value], y: Sequence[Value]) -> list[Term]:
    """Empty unless the odd limbs all lie alike above the even ones, and the fold is one limb's constant."""
    count, step = rep.limbs // 2, rep.position(1)
    alike = all(rep.position(2 * k + 1) == rep.position(2 * k) + step for k in range(count))
    if rep.split or rep.limbs % 2 or not alike or residue_digits(rep, rep.position(rep.limbs))[-1][0]:
        return []
    halved = replace(rep, folding_radix=Fraction(2 * rep.exact_radix))

    def product(left: Sequence[Value], right: Sequence[Value]) -> list[Term]:
        return _folded(b, halved, schoolbook_terms(b, halved, left, right))

    evens, odds, mixed = (product(*pair) for pair in factor_pairs(b.add, *_evens_first(x, y), count))
    crossed = (
        combined(b, m, combined(b, e, o), subtract=True) for e, o, m in zip(evens, odds, mixed, strict=True)
    )
    raised = _folded(b, halved, [Term(b.zero, 0), *(_raised(2 * step, term) for term in odds)])
    return [
        term
        for even, odd, cross in zip(evens, raised, crossed, strict=True)
        for term in (combined(b, even, odd), _raised(step, cross))
    ]


def _evens_first(x: Sequence[Value], y: Sequence[Value]) -> tuple[Sequence[Value], Sequence[Value]]:
    left = [*x[::2], *x[1::2]]
    return left, left if x is y else [*y[::2], *y[1::2]]


def _raised(bits: int, term: Term) -> Term:
    return Term(term.value, term.bit + bits)


def _folded(b: Builder, rep: Representation, terms: list[Term]) -> list[Term]:
    while lower := _wrapped(b, rep, len(terms) - 1, terms[-1]):
        terms.pop()
        for k, term in lower:
            terms[k] = combined(b, terms[k], term)
    return terms


def _wrapped(b: Builder, rep: Representation, k: int, term: Term) -> list[tuple[int, Term]] | None:
    if k < rep.limbs:
        return None
    lower = []
    for j, digit in residue_digits(rep, rep.position(k)):
        twos = (digit & -digit).bit_length() - 1
        bit = rep.position(j) + twos + term.bit - rep.position(k)
        lower.append((j, Term(times(b, term.value, digit >> twos), bit)))
    return lower
