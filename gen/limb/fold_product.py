"""Products modulo a prime that folds. The result has one column for each limb, still to be carried.

A schoolbook product takes the fold in: a limb that would land above the top is multiplied by the fold's
constant beforehand, if it then still fits the multiplier. Under a fractional radix some products lie a bit
above their column, as do the crossed ones of a square. Those take a doubled limb, or else are summed apart
and doubled together.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from .builder import SPLIT, BoundsError, Builder, split_product_bound
from .fold import FoldingColumns, folded_bounds, folded_number, residue_digits, times
from .interval import ZERO, Interval
from .ir import Op, Value
from .karatsuba import Parts, Sums, factor_pairs, join_plain, join_reduced, join_refined
from .number import Number, Representation

# A factor's limbs are measured in these parts of the contract's bounds, up to 2^8 times those.
_PARTS, _MOST_PARTS = 64, 64 << 8


class Term(NamedTuple):
    """value * 2^bit"""

    value: Value
    bit: int


def folded_product(b: Builder, rep: Representation, x: Number, y: Number, form: str, levels: int) -> Number:
    """Karatsuba's `form` is plain, refined or reduced. It takes as many of the levels as the bounds allow."""
    left, right = x.limbs, x.limbs if x is y else y.limbs
    if all(limb.op is Op.CONST for limb in left):
        left, right = right, left
    if not multipliable(rep, _bounds(left), _bounds(right)):
        raise BoundsError("a column of products does not fit")
    if len(left) == len(right) == rep.limbs and b.zero not in right:
        for count in range(levels, 0, -1):
            for attempt in (form, "refined") if form == "reduced" else (form,):
                if columns := karatsuba_columns(b, rep, left, right, attempt, count):
                    return folded_number(rep, FoldingColumns(b, rep, columns).fold())
    constant = _merged_constant(rep, left, right)
    if constant is None and left is not right and (constant := _merged_constant(rep, right, left)):
        left, right = right, left
    columns = _aligned(b, rep, _schoolbook(b, rep, left, right, constant))
    return folded_number(rep, FoldingColumns(b, rep, columns).fold())


def multipliable(rep: Representation, x: Sequence[Interval], y: Sequence[Interval]) -> bool:
    """Whether factors with such limbs can be multiplied as they are."""
    fitting = all(bound.within(rep.factor) for bound in (*x, *y)) and max(len(x), len(y)) <= rep.limbs
    return fitting and all(map(rep.column_fits, column_bounds(rep, x, y)))


def merges_fold(rep: Representation, x: Sequence[Interval], y: Sequence[Interval]) -> bool:
    """Whether the limbs of y can take the fold's constant before the product, which is cheapest."""
    (column, constant), *others = residue_digits(rep, rep.position(rep.limbs))
    wrapping = y[max(0, rep.limbs - len(x) + 1) :]
    if others or column or not all(bound.scaled(constant).within(rep.factor) for bound in wrapping):
        return False
    return all(map(rep.column_fits, folded_bounds(rep, column_bounds(rep, x, y))))


@lru_cache(maxsize=64)
def factor_bounds(rep: Representation) -> tuple[Interval, ...]:
    """Any two numbers within these can be multiplied, with no more carries than two stored ones need."""

    def widened(parts: int) -> tuple[Interval, ...]:
        return tuple(Interval(0, v.high * parts // _PARTS).meet(rep.factor) for v in rep.register_bounds)

    def fits(parts: int, folded: bool) -> bool:
        columns = column_bounds(rep, widened(parts), widened(parts))
        return all(map(rep.column_fits, folded_bounds(rep, columns) if folded else columns))

    folded, least, most = fits(2 * _PARTS, True), _PARTS, _MOST_PARTS
    while least < most:
        middle = (least + most + 1) // 2
        least, most = (middle, most) if fits(middle, folded) else (least, middle - 1)
    return widened(least)


def column_bounds(rep: Representation, x: Sequence[Interval], y: Sequence[Interval]) -> list[Interval]:
    """Before the fold."""
    bounds = [ZERO] * (len(x) + len(y) - (not rep.split))
    at = [rep.position(k) for k in range(len(x) + len(y))]
    for i, left in enumerate(x):
        for j, right in enumerate(y):
            k, bit = i + j, at[i] + at[j]
            low = split_product_bound(left, right, high=False) if rep.split else left.times(right)
            bounds[k] = bounds[k].plus(low.scaled(1 << bit - at[k]))
            if rep.split:
                high = split_product_bound(left, right, high=True)
                bounds[k + 1] = bounds[k + 1].plus(high.scaled(1 << bit + SPLIT - at[k + 1]))
    return bounds


def _bounds(limbs: Sequence[Value]) -> list[Interval]:
    return [limb.bound for limb in limbs]


def _merged_constant(rep: Representation, x: Sequence[Value], y: Sequence[Value]) -> int | None:
    merges = merges_fold(rep, _bounds(x), _bounds(y))
    return residue_digits(rep, rep.position(rep.limbs))[0][1] if merges else None


def _schoolbook(
    b: Builder, rep: Representation, x: Sequence[Value], y: Sequence[Value], constant: int | None = None
) -> list[Term]:
    """With a `constant`, what lies above the top limb is folded, but for the last high halves."""
    count = rep.limbs if constant else 2 * rep.limbs
    # Each product's column and bit, by the limbs that it takes.
    places: dict[tuple[int, int], tuple[int, int]] = {}
    for i in range(len(x)):
        for j in range(i if x is y else 0, len(y)):
            if x[i] is not b.zero and y[j] is not b.zero:
                bit = rep.position(i) + rep.position(j) + (x is y and i < j)
                places[i, j] = (i + j) % count, bit - rep.position(count) * (i + j >= count)
    lowest: dict[int, int] = {}
    for k, bit in places.values():
        # Crossed products take their 2 from a doubled limb, which several columns share.
        lowest[k] = rep.position(k) if constant or x is y else min(lowest.get(k, bit), bit)
    multiples: dict[tuple[Value, int], Value] = {}

    def multiple(limb: Value, factor: int) -> Value:
        if (limb, factor) not in multiples:
            multiples[limb, factor] = times(b, limb, factor) if factor > 1 else limb
        return multiples[limb, factor]

    def doubles(limb: Value, factor: int = 1) -> bool:
        return limb.bound.scaled(2 * factor).within(rep.factor)

    sums: list[dict[int, Value]] = [{} for _ in range(len(x) + len(y))]
    by_column = min(count, len(x) + len(y)) * (1 + rep.split) + 4 > rep.target.registers
    for i, j in sorted(places, key=lambda pair: places[pair][0]) if by_column else places:
        (k, bit), factor, scale = places[i, j], 1, 1
        if constant and i + j >= count:
            alike = (place for (m, n), place in places.items() if n == j and m + n >= count)
            factor = constant * (1 + (doubles(y[j], constant) and all(w > lowest[c] for c, w in alike)))
            bit -= factor > constant
        if bit > lowest[k] and doubles(x[i]):
            scale, bit = 2, bit - 1
        if bit > lowest[k] and x is y and factor == 1 and doubles(y[j]):
            factor, bit = 2, bit - 1
        left, right = multiple(x[i], scale), multiple(y[j], factor)
        if rep.split:
            sums[k][bit] = b.madd(sums[k].get(bit, b.zero), left, right, high=False)
            sums[k + 1][bit + SPLIT] = b.madd(sums[k + 1].get(bit + SPLIT, b.zero), left, right, high=True)
        else:
            sums[k][bit] = b.add(sums[k].get(bit, b.zero), b.mul(left, right))
    terms = [Term(b.zero, 0)] * (len(x) + len(y) - (not rep.split))
    for k, column in enumerate(sums):
        for bit in sorted(column, reverse=True):
            terms[k] = _combined(b, terms[k], Term(column[bit], bit))
    return terms


def _combined(b: Builder, left: Term, right: Term, subtract: bool = False) -> Term:
    bit = min((term.bit for term in (left, right) if term.value is not b.zero), default=0)
    values = [v if v is b.zero else b.shift_left(v, at - bit) for v, at in (left, right)]
    return Term(b.sub(*values) if subtract else b.add(*values), bit)


def _aligned(b: Builder, rep: Representation, terms: Sequence[Term]) -> list[Value]:
    return [v if v is b.zero else b.shift_left(v, bit - rep.position(k)) for k, (v, bit) in enumerate(terms)]


def karatsuba_columns(
    b: Builder, rep: Representation, x: Sequence[Value], y: Sequence[Value], form: str, levels: int
) -> list[Value] | None:
    """None if the bounds do not allow it. Only the reduced form folds its columns."""
    try:
        columns = _aligned(b, rep, _karatsuba(b, rep, x, y, form, levels))
    except BoundsError:
        return None
    bounds = _bounds(columns)
    if not rep.split:
        # Sums may wrap on the way, as each column ends as the schoolbook one. Halves of products do not.
        bounds = column_bounds(rep, _bounds(x), _bounds(y))
        bounds = folded_bounds(rep, bounds) if form == "reduced" else bounds
    return list(map(b.assume, columns, bounds)) if all(map(rep.column_fits, bounds)) else None


def _karatsuba(
    b: Builder, rep: Representation, x: Sequence[Value], y: Sequence[Value], form: str, levels: int
) -> list[Term]:
    if levels == 0 or len(x) < 2:
        return _schoolbook(b, rep, x, y)
    # Under a fractional radix the halves' limbs line up only at some places.
    half = next(
        h
        for h in range((len(x) + 1) // 2, len(x))
        if all(rep.position(h + k) == rep.position(h) + rep.position(k) for k in range(len(x) - h))
    )
    low, high, middle = (
        _karatsuba(b, rep, left, right, "plain" if form == "plain" else "refined", levels - 1)
        for left, right in factor_pairs(b.add, x, y, half)
    )
    parts = Parts(low, high, middle, half, raised=lambda t: Term(t.value, t.bit + rep.position(half)))
    sums = Sums(partial(_combined, b), partial(_combined, b, subtract=True), Term(b.zero, 0))
    if form == "reduced":
        return join_reduced(sums, parts, partial(_wrapped, b, rep))
    return (join_plain if form == "plain" else join_refined)(sums, parts)


def _wrapped(b: Builder, rep: Representation, k: int, term: Term) -> list[tuple[int, Term]] | None:
    if k < rep.limbs:
        return None
    lower = []
    for j, digit in residue_digits(rep, rep.position(k)):
        twos = (digit & -digit).bit_length() - 1
        bit = rep.position(j) + twos + term.bit - rep.position(k)
        lower.append((j, Term(times(b, term.value, digit >> twos), bit)))
    return lower
