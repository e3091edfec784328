"""Arithmetic modulo q on narrow lanes: two reductions, and constant matrices."""

from collections.abc import Iterator, Sequence
from functools import cache, reduce

from ...limb.builder import BoundsError
from ...limb.interval import Interval
from ...limb.ir import Value
from ...limb.narrow import SHORT, NarrowBuilder, interleaving
from ...spec.ring import largest_sum
from .schemes import Matrix, Row, centred, scaled

RADIX = 1 << 16
# The 32-bit lanes that stand for one vector of 16-bit ones.
Wide = tuple[Value, Value]


def about(magnitude: int) -> Interval:
    return Interval(-magnitude, magnitude)


def centre(b: NarrowBuilder, q: int, x: Value, limit: int = 0) -> Value:
    """The residue of least magnitude by Barrett's method, or any other up to `limit`."""
    limit = max(limit, q // 2)
    while x.bound.magnitude > limit:
        first, second, bound = _barrett(q, x.bound, limit)
        estimate = b.high(x, b.factor("reciprocal", first)) if first else x
        quotient = b.rounded(estimate, b.factor("round" if first else "reciprocal", second))
        x = b.known(b.plus(x, b.low(quotient, b.factor("q", q)), -1), bound)
    return x


@cache
def _barrett(q: int, bound: Interval, limit: int) -> tuple[int, int, Interval]:
    """The factors for a high product, if one is needed, and for a rounded one. Every input is tried."""
    shift = q.bit_length() - 2
    plain = (0, round((1 << 15) / q))
    for first, second in [plain, (round((RADIX << shift) / q), 1 << 15 - shift)] if shift else [plain]:
        rests = [
            x - q * ((x * first >> 16 if first else x) * second + (1 << 14) >> 15)
            for x in range(bound.low, bound.high + 1)
        ]
        left = Interval(min(rests), max(rests))
        if left.magnitude <= limit:
            break
    return first, second, left


def narrowed(b: NarrowBuilder, q: int, wide: Wide, alternate: bool) -> Value:
    """The lanes over 2^16, by Montgomery's method.

    They come from the two vectors by turns if `alternate`, and else in the order that `interleaved` undoes.
    """
    magnitude = max(half.bound.magnitude for half in wide)
    if magnitude > largest_sum(q):
        raise BoundsError(f"a sum up to {magnitude} is too large to reduce")
    order = [*range(0, b.group, 2), *range(1, b.group, 2)]
    x, y = (b.picked(order, half, bound=SHORT) for half in wide)
    run = 1 if alternate else b.group // 2
    low = b.picked(interleaving(b.group, run, False), x, y)
    high = b.picked(interleaving(b.group, run, True), x, y, bound=about(magnitude).floor_shifted(16))
    multiple = b.wrapped(b.low(low, b.factor("q_inverse", centred(pow(q, -1, RADIX), RADIX))))
    return b.plus(high, b.high(multiple, b.factor("q", q)), -1)


def only_sums(matrix: Matrix) -> bool:
    return all(abs(entry) <= 1 for row in matrix for entry in row)


def signed_sum(b: NarrowBuilder, row: Row, inputs: Sequence[Value]) -> Value:
    terms = sorted(((sign, x) for sign, x in zip(row, inputs, strict=True) if sign), key=lambda t: -t[0])
    total = terms.pop(0)[1] if terms and terms[0][0] > 0 else b.factor("zero", 0)
    for sign, x in terms:
        total = b.plus(total, x, sign)
    return total


def combine(b: NarrowBuilder, q: int, matrix: Matrix, inputs: Sequence[Value]) -> Iterator[tuple[int, Value]]:
    """Each row's number, and its product with the inputs modulo q, in no fixed order."""
    heavy: dict[int, Row] = {}
    for number, row in enumerate(matrix):
        if only_sums((row,)) and _weight(row, inputs) <= SHORT.high:
            yield number, signed_sum(b, row, inputs)
        else:
            (heavy[number],) = scaled([row], RADIX, q)
    if any(_weight(row, inputs) > largest_sum(q) for row in heavy.values()):
        inputs = [centre(b, q, x) for x in inputs]
    if heavy:
        yield from _multiplied(b, q, heavy, inputs)


def _weight(row: Row, inputs: Sequence[Value]) -> int:
    return sum(abs(entry) * x.bound.magnitude for entry, x in zip(row, inputs, strict=True))


def _multiplied(
    b: NarrowBuilder, q: int, rows: dict[int, Row], inputs: Sequence[Value]
) -> Iterator[tuple[int, Value]]:
    """Rows that differ only in signs, as those of opposite points do, share their two partial sums."""
    families: dict[Row, list[int]] = {}
    for number, row in rows.items():
        families.setdefault(tuple(map(abs, row)), []).append(number)
    groups = [family[i : i + 2] for family in families.values() for i in range(0, len(family), 2)]
    classes: dict[tuple[bool, ...], list[int]] = {}
    for column in range(len(inputs)):
        if any(row[column] for row in rows.values()):
            flips = tuple(rows[group[0]][column] != rows[group[-1]][column] for group in groups)
            classes.setdefault(flips, []).append(column)
    pairs = [(flips, c[i : i + 2]) for flips, c in classes.items() for i in range(0, len(c), 2)]

    @cache
    def interleaved(first: int, second: int, upper: bool) -> Value:
        return b.interleaved(inputs[first], inputs[second], upper)

    def partial(row: Row, columns: Sequence[Sequence[int]], upper: bool) -> list[Value]:
        total: list[Value] = []
        for pair in columns:
            factors = [*(row[column] for column in pair), 0][:2]
            if any(factors):
                term = b.dot(interleaved(pair[0], pair[-1], upper), b.factor("matrix", *factors))
                term = b.known(term, about(_weight(tuple(factors), [inputs[pair[0]], inputs[pair[-1]]])))
                total = [reduce(b.plus, [*total, term])]
        return total

    for position, group in enumerate(groups):
        sums: list[list[Value]] = [[] for _ in group]
        for upper in (False, True):
            same, opposite = (
                partial(rows[group[0]], [pair for flips, pair in pairs if flips[position] == flip], upper)
                for flip in (False, True)
            )
            for halves, signs in zip(sums, (1, -1), strict=False):
                row = (*[1] * len(same), *[signs] * len(opposite))
                halves.append(signed_sum(b, row, same + opposite))
        for number, (lower, higher) in zip(group, sums, strict=True):
            yield number, narrowed(b, q, (lower, higher), alternate=False)
