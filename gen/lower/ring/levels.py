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
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...limb.interval import Interval, hull
from ...limb.ir import Address, Scalar
from ...limb.narrow import SHORT, NarrowBuilder
from ...schedule.decisions import Decisions
from ...spec.model import Ring
from ...spec.ring import largest_sum
from ...unit.module import Module
from .base import schoolbook
from .columns import Column, columns
from .modular import RADIX, Wide, about, narrowed, only_sums, small_sum
from .operands import Operands, Passes
from .schemes import Matrix, Scheme, scaled, scheme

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
        choices = {"needed": (exact or limits)[-1], "all": limits[0]}
        if depth < len(self._schemes):
            choices["none"] = limits[-1]
        return choices[self._decisions.choose(f"reduce_{self.size(depth)}", "needed", list(choices))]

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
            schoolbook(b, size, (_MATRIX, _VECTOR), bounds, self._together(), finish)
        elif (wide or self._is_exact(depth, bounds)) and self._has_own_blocks(b, depth):
            self._with_own_blocks(b, depth, bounds, finish)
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
                    even, odd = (small_sum(b, row, plane) for plane in planes)
                    finish(Column(column.start + piece * part, column.count, column.index), (even, odd))
        else:
            written, scale = self._modular(b, depth, bounds)
        name = f"toeplitz_{size}"
        summary = f"Multiplies a Toeplitz matrix of {size} by {size} by a vector."
        self._module.subroutine(name, lambda: b.finish(name, _PARAMETERS), summary)
        return Product(name, hull(written), scale)

    def _together(self) -> int:
        return self._decisions.choose_number(
            "columns", 4 if self._module.target.lanes > 1 else 1, range(1, 9)
        )

    def _has_own_blocks(self, b: NarrowBuilder, depth: int) -> bool:
        """Whether the last level makes its blocks' products itself. That pays where stores are dear."""
        if depth + 1 < len(self._schemes) or self._ring.block != b.shorts or not b.target.accumulates:
            return False
        return self._decisions.choose("blocks", "inline", ("inline", "calls")) == "inline"

    def _with_own_blocks(
        self, b: NarrowBuilder, depth: int, bounds: Bounds, finish: Callable[[Column, Wide], None]
    ) -> None:
        """An exact level above blocks of one vector, whose products stay in registers."""
        step, block = self._schemes[depth], self._ring.block
        matrices, vectors = self._operands(b, depth, bounds, SHORT.high)
        whole = about(block * matrices.bound.magnitude * vectors.bound.magnitude)
        products: dict[int, Wide] = {}

        def keep(number: int, _: Column, sums: Wide) -> None:
            products[number] = b.known(sums[0], whole), b.known(sums[1], whole)

        for number in _in_order(matrices):
            b.comment(f"Schoolbook, {block} by {block}")
            places = matrices.places[number], vectors.places[number]
            schoolbook(
                b, block, places, (matrices.bound, vectors.bound), self._together(), partial(keep, number)
            )
        planes = list(zip(*(products[number] for number in sorted(products)), strict=True))
        for piece, row in enumerate(step.results):
            even, odd = (small_sum(b, row, plane) for plane in planes)
            finish(Column(piece * block, block), (even, odd))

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
        return [Passes(b, q, part, SHORT.high).apply(matrix, results, below.bound, targets, part)], scale

    def _smaller_products(
        self, b: NarrowBuilder, depth: int, step: Scheme, bounds: Bounds, exact: bool
    ) -> tuple[Product, list[Address]]:
        split, part, limit = self._ring.splits[depth], self.size(depth + 1), SHORT.high
        if not exact:
            matrices, vectors = self._operands(NarrowBuilder(b.target), depth, bounds, limit)
            limit = self.limit(depth + 1, (matrices.bound, vectors.bound))
        matrices, vectors = self._operands(b, depth, bounds, limit)
        below = self.product(depth + 1, (matrices.bound, vectors.bound), wide=exact)
        results = [b.buffer(part * (4 if exact else 2)) for _ in step.pieces]
        for number in _in_order(matrices):
            b.call(below.name, results[number], matrices.places[number], vectors.places[number])
        b.comment(f"The {split.ways} pieces of the result")
        return below, results

    def _operands(
        self, b: NarrowBuilder, depth: int, bounds: Bounds, limit: int
    ) -> tuple[Operands, Operands]:
        split, step, part = self._ring.splits[depth], self._schemes[depth], self.size(depth + 1)
        passes = Passes(b, self._ring.q, part, limit)
        b.comment(f"{split.method.capitalize()}-{split.ways}: {len(step.pieces)} matrices of size {part}")
        matrices = passes.matrices(step.diagonals, split.points, _MATRIX, bounds[0])
        b.comment("Their vectors")
        return matrices, passes.sums(step.pieces, _VECTOR, bounds[1])


def _in_order(matrices: Operands) -> list[int]:
    """A load that spans two recent stores must wait for them, so the matrices not just written go first."""
    return sorted(range(len(matrices.places)), key=lambda number: matrices.places[number].base is None)


def _growth(matrix: Matrix) -> int:
    return max(sum(map(abs, row)) for row in matrix)
