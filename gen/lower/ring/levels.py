"""One subroutine for each level of a decomposition.

Multiplying by a fixed polynomial is a Toeplitz matrix, so each level takes a matrix and a vector, and every
step is used transposed. That costs the same multiplications, but interpolation falls on an operand, where
lanes have 16 bits, and a product has no more coefficients than a vector, so there is half as much to reduce.
A matrix of n by n is an array t of 2n, with t[n + i - j] in row i and column j.

A level is *exact* if it and all below it only add and multiply integers: its operands still fit 16 bits at
the bottom, and its result fits 32, whatever wraps on the way. The topmost exact level reduces its result to
16 bits, and the levels above it work modulo q.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from ...limb.interval import Interval, hull
from ...limb.ir import Address, Scalar, Value
from ...limb.narrow import SHORT, NarrowBuilder
from ...schedule.decisions import Decisions
from ...spec.model import Ring
from ...spec.ring import largest_sum
from ..module import Module
from .base import schoolbook
from .columns import Column, columns
from .modular import RADIX, Wide, about, centre, combine, narrowed, only_sums, signed_sum
from .schemes import Matrix, Row, Scheme, scaled, scheme

_PARAMETERS = tuple(Scalar(name, pointer=True, exclusive=True) for name in ("out", "matrix", "vector"))
_OUT, _MATRIX, _VECTOR = map(Address, _PARAMETERS)
Bounds = tuple[Interval, Interval]


@dataclass(frozen=True)
class Product:
    """A subroutine, whose result is `scale` times the true one modulo q."""

    name: str
    bound: Interval
    scale: int


class Levels:
    def __init__(self, module: Module, ring: Ring, decisions: Decisions) -> None:
        self._module, self._ring, self._decisions = module, ring, decisions
        self._schemes = [scheme(split, ring.q) for split in ring.splits]

    def size(self, depth: int) -> int:
        return self._ring.block * math.prod(split.ways for split in self._ring.splits[depth:])

    def limit(self, depth: int, bounds: Bounds) -> int:
        """Operands of a level that may be larger are reduced. By default, only so as to make it exact."""

        def inexact(limit: int) -> bool:
            return not self._is_exact(depth, (bounds[0].meet(about(limit)), bounds[1].meet(about(limit))))

        limits = range(self._ring.half, SHORT.high + 1)
        exact = limits[: bisect_left(limits, True, key=inexact)]
        allowed = exact if depth == len(self._schemes) else limits
        return self._decisions.choose_number(f"limit_{self.size(depth)}", (exact or limits)[-1], allowed)

    def product(self, depth: int, bounds: Bounds, wide: bool = False) -> Product:
        """A `wide` result is its even coefficients and then its odd ones, in 32 bits each."""
        b, size, q = NarrowBuilder(self._module.target), self.size(depth), self._ring.q
        whole = about(size * bounds[0].magnitude * bounds[1].magnitude)
        written: list[Interval] = []

        def finish(column: Column, sums: Wide) -> None:
            even, odd = (b.known(half, whole) for half in sums)
            results = (even, odd) if wide else (narrowed(b, q, (even, odd), alternate=True),)
            for plane, result in enumerate(results):
                b.write(column.of(_OUT, plane * size), result, column.count)
                written.append(result.bound)

        scale = 1 if wide else pow(RADIX, -1, q)
        if depth == len(self._schemes):
            b.comment(f"Schoolbook, {size} by {size}")
            default = 4 if b.target.lanes > 1 else 1
            together = self._decisions.choose_number("columns", default, range(1, 9))
            schoolbook(b, size, (_MATRIX, _VECTOR), bounds, together, finish)
        elif wide or self._is_exact(depth, bounds):
            step = self._schemes[depth]
            below, results = self._smaller_products(b, depth, step, bounds, exact=True)
            part = self.size(depth + 1)
            for column in columns(b, part, 2 * len(step.results)):
                planes = [
                    [b.read(column.of(at, plane * part), column.count, below.bound, 32) for at in results]
                    for plane in (0, 1)
                ]
                for piece, row in enumerate(step.results):
                    even, odd = (signed_sum(b, row, plane) for plane in planes)
                    finish(Column(column.start + piece * part, column.count, column.index), (even, odd))
        else:
            written, scale = self._modular(b, depth, bounds)
        name = f"toeplitz_{size}"
        self._module.subroutine(name, lambda: b.finish(name, _PARAMETERS))
        return Product(name, hull(written), scale)

    def _is_exact(self, depth: int, bounds: Bounds) -> bool:
        steps = self._schemes[depth:]
        matrix, vector = (bound.magnitude for bound in bounds)
        return (
            all(only_sums(step.diagonals + step.pieces + step.results) for step in steps)
            and all(split.method == "karatsuba" for split in self._ring.splits[depth:])
            and matrix * math.prod(_growth(step.diagonals) for step in steps) <= SHORT.high
            and vector * math.prod(_growth(step.pieces) for step in steps) <= SHORT.high
            and self.size(depth) * matrix * vector <= largest_sum(self._ring.q)
        )

    def _modular(self, b: NarrowBuilder, depth: int, bounds: Bounds) -> tuple[list[Interval], int]:
        step, q, part = self._schemes[depth], self._ring.q, self.size(depth + 1)
        below, results = self._smaller_products(b, depth, step, bounds, exact=False)
        # A matrix that multiplies anyway undoes the scale for nothing.
        scale = below.scale if only_sums(step.results) else 1
        matrix = scaled(step.results, scale * pow(below.scale, -1, q), q)
        targets = [_OUT.plus(2 * part * piece) for piece in range(len(matrix))]
        return [self._apply(b, matrix, results, below.bound, targets, part, SHORT.high)], scale

    def _smaller_products(
        self, b: NarrowBuilder, depth: int, step: Scheme, bounds: Bounds, exact: bool
    ) -> tuple[Product, list[Address]]:
        split, part, count = self._ring.splits[depth], self.size(depth + 1), len(step.pieces)
        trial = NarrowBuilder(b.target)
        lazy = (
            self._operands(trial, step.diagonals, _MATRIX, bounds[0], part, 2, SHORT.high)[1],
            self._operands(trial, step.pieces, _VECTOR, bounds[1], part, 1, SHORT.high)[1],
        )
        limit = SHORT.high if exact else self.limit(depth + 1, lazy)
        b.comment(f"{split.method.capitalize()}-{split.ways}: the matrices of {count} products of {part}")
        matrices, matrix_bound = self._operands(b, step.diagonals, _MATRIX, bounds[0], part, 2, limit)
        b.comment("Their vectors")
        vectors, vector_bound = self._operands(b, step.pieces, _VECTOR, bounds[1], part, 1, limit)
        below = self.product(depth + 1, (matrix_bound, vector_bound), wide=exact)
        results = [b.buffer(part * (4 if exact else 2)) for _ in range(count)]
        for arguments in zip(results, matrices, vectors, strict=True):
            b.call(below.name, *arguments)
        b.comment(f"The {split.ways} pieces of the result")
        return below, results

    def _operands(
        self,
        b: NarrowBuilder,
        rows: Matrix,
        array: Address,
        bound: Interval,
        part: int,
        span: int,
        limit: int,
    ) -> tuple[list[Address], Interval]:
        """Each operand is `span` parts long, and a row's sum of the array from the start of each part."""
        sources = [array.plus(2 * part * i) for i in range(len(rows[0]))]
        places: dict[Row, Address] = {}
        bounds = []
        for row in rows:
            if bound.magnitude <= limit and sum(map(abs, row)) == sum(row) == 1:
                places[row] = sources[row.index(1)]
                bounds.append(bound)
        # Where one row is another moved along, their operands overlap: this is refined Karatsuba.
        by_length: dict[int, list[list[Row]]] = {}
        for chain in _chains([row for row in rows if row not in places], span > 1):
            by_length.setdefault(part * (len(chain) + span - 1), []).append(chain)
        for length, chains in by_length.items():
            targets = [b.buffer(2 * length) for _ in chains]
            firsts = tuple(chain[0] for chain in chains)
            bounds.append(self._apply(b, firsts, sources, bound, targets, length, limit))
            for chain, target in zip(chains, targets, strict=True):
                places |= {row: target.plus(2 * part * i) for i, row in enumerate(chain)}
        return [places[row] for row in rows], hull(bounds)

    def _apply(
        self,
        b: NarrowBuilder,
        matrix: Matrix,
        sources: Sequence[Address],
        bound: Interval,
        targets: Sequence[Address],
        length: int,
        limit: int,
    ) -> Interval:
        q, bounds = self._ring.q, []
        used = [i for i in range(len(sources)) if any(row[i] for row in matrix)]
        matrix = tuple(tuple(row[i] for i in used) for row in matrix)
        for column in columns(b, length, len(matrix) * (1 if only_sums(matrix) else 4)):
            inputs: list[Value] = [b.read(column.of(sources[i]), column.count, bound) for i in used]
            for number, value in combine(b, q, matrix, inputs):
                value = centre(b, q, value, limit)
                b.write(column.of(targets[number]), value, column.count)
                bounds.append(value.bound)
        return hull(bounds)


def _growth(matrix: Matrix) -> int:
    return max(sum(map(abs, row)) for row in matrix)


def _chains(rows: Sequence[Row], overlap: bool) -> list[list[Row]]:
    chains: list[list[Row]] = []
    for row in rows:
        before = next((c for c in chains if overlap and (0, *c[-1]) == (*row, 0)), None)
        if before:
            before.append(row)
        else:
            chains.append([row])
    return chains
