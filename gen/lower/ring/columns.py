"""Passes over runs of 16-bit coefficients, a vector at a time.

A length is seldom a whole number of vectors. The last vector then overlaps the one before, which needs no
mask and touches nothing past the end. A shifted read that crosses an end takes a copy of that end, with
zeros beside it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from ...limb.interval import ZERO, Interval, hull
from ...limb.ir import Address, Scalar, Value
from ...limb.narrow import GROUP, SHORT, NarrowBuilder
from .modular import about, combine, only_sums

# A pass of at most this many vectors in all has no loop.
_UNROLLED = 24


@dataclass(frozen=True)
class Column:
    """`count` coefficients from `start` on. In a loop, `index` adds a number of bytes."""

    start: int
    count: int
    index: Scalar | None = None

    def of(self, array: Address, skip: int = 0) -> Address:
        return array.plus(2 * (self.start + skip)).indexed(self.index)


def starts(b: NarrowBuilder, length: int) -> tuple[list[int], int]:
    """Where each column starts, and their width. The last may overlap the one before it."""
    count = min(b.shorts, 1 << length.bit_length() - 1)
    if b.target.accumulates and length % count == GROUP:
        count = GROUP  # Half a vector is a register there, and costs half as much.
    return [min(start, length - count) for start in range(0, length, count)], count


def columns(b: NarrowBuilder, length: int, vectors: int) -> Iterator[Column]:
    """The caller emits each column's code, which stores `vectors` vectors."""
    places, count = starts(b, length)
    yield from _run(b, places, count, vectors)


def _run(b: NarrowBuilder, places: Sequence[int], count: int, vectors: int) -> Iterator[Column]:
    regular = sum(place == places[0] + i * count for i, place in enumerate(places))
    if regular > 1 and regular * vectors > _UNROLLED:
        with b.loop(2 * count * regular, 2 * count) as index:
            yield Column(places[0], count, index)
        places = places[regular:]
    yield from (Column(place, count) for place in places)


class Padded:
    """An array of at least a vector that reads as zero outside. Copies of its two ends serve at the edges."""

    def __init__(self, b: NarrowBuilder, array: Address, length: int, bound: Interval, chars: bool = False):
        self.length, self.bound = length, bound
        self._b, self._array, self._chars = b, array, chars
        self._edges, lanes, zero = b.buffer(3 * b.vector_bytes), b.shorts, b.factor("zero", 0)
        ends = (self._inside(Column(length - lanes, lanes)), zero, self._inside(Column(0, lanes)))
        for number, vector in enumerate(ends):
            b.write(self._edges.plus(number * b.vector_bytes), vector, lanes)

    def place(self, start: int) -> str | int:
        """Equal for the vectors that one loop can read."""
        if 0 <= start <= self.length - self._b.shorts:
            return "inside"
        return start if -self._b.shorts < start < self.length else "outside"

    def read(self, column: Column) -> Value:
        b, start = self._b, column.start
        if self.place(start) == "inside":
            return self._inside(column)
        skip = 2 * b.shorts + start if start < 0 else start - self.length + b.shorts
        return b.read(self._edges.plus(2 * skip), b.shorts, hull((self.bound, ZERO)))

    def _inside(self, column: Column) -> Value:
        b = self._b
        if not self._chars:
            return b.read(column.of(self._array), b.shorts, self.bound)
        index = b.assign("shr", column.index, 1) if column.index else None
        return b.fetch(self._array.plus(column.start).indexed(index), b.shorts, "widen", self.bound)


@dataclass(frozen=True)
class Term:
    """`factor` times x^`shift` times the array."""

    factor: int
    shift: int
    array: Padded


def write_sum(
    b: NarrowBuilder, q: int, to: Address, length: int, terms: Sequence[Term], then: Callable[[Value], Value]
) -> Interval:
    """Writes the first `length` coefficients of a sum modulo q, each vector as `then` leaves it."""
    # Terms that never meet in a lane do not add up.
    most = max(
        sum(t.array.bound.magnitude for t in terms if 0 <= first.shift - t.shift < t.array.length)
        for first in terms
    )
    places, count = starts(b, length)
    bounds = []
    for kinds, run in groupby(places, lambda at: [term.array.place(at - term.shift) for term in terms]):
        present = [term for term, kind in zip(terms, kinds, strict=True) if kind != "outside"]
        matrix = (tuple(term.factor for term in present),)
        for column in _run(b, list(run), count, 1 if only_sums(matrix) else 4):
            inputs = [t.array.read(Column(column.start - t.shift, count, column.index)) for t in present]
            ((_, total),) = combine(b, q, matrix, inputs)
            if only_sums(matrix) and most < sum(x.bound.magnitude for x in inputs) <= SHORT.high:
                total = b.known(total, about(most))
            b.write(column.of(to), result := then(total), count)
            bounds.append(result.bound)
    return hull(bounds)
