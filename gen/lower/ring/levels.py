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
from dataclasses import dataclass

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
                    even, odd = (small_sum(b, row, plane) for plane in planes)
                    finish(Column(column.start + piece * part, column.count, column.index), (even, odd))
        else:
            written, scale = self._modular(b, depth, bounds)
        name = f"toeplitz_{size}"
        summary = f"Multiplies a Toeplitz matrix of {size} by {size} by a vector."
        self._module.subroutine(name, lambda: b.finish(name, _PARAMETERS), summary)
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
        return [Passes(b, q, part, SHORT.high).apply(matrix, results, below.bound, targets, part)], scale

    def _smaller_products(
        self, b: NarrowBuilder, depth: int, step: Scheme, bounds: Bounds, exact: bool
    ) -> tuple[Product, list[Address]]:
        split, part, q = self._ring.splits[depth], self.size(depth + 1), self._ring.q

        def operands(b: NarrowBuilder, limit: int) -> tuple[Operands, Operands]:
            passes = Passes(b, q, part, limit)
            b.comment(f"{split.method.capitalize()}-{split.ways}: {len(step.pieces)} matrices of size {part}")
            matrices = passes.matrices(step.diagonals, split.points, _MATRIX, bounds[0])
            b.comment("Their vectors")
            return matrices, passes.sums(step.pieces, _VECTOR, bounds[1])

        limit = SHORT.high
        if not exact:
            matrices, vectors = operands(NarrowBuilder(b.target), limit)
            limit = self.limit(depth + 1, (matrices.bound, vectors.bound))
        matrices, vectors = operands(b, limit)
        below = self.product(depth + 1, (matrices.bound, vectors.bound), wide=exact)
        results = [b.buffer(part * (4 if exact else 2)) for _ in step.pieces]
        # A load that spans two recent stores must wait for them, so the matrices not just written go first.
        calls = zip(results, matrices.places, vectors.places, strict=True)
        for arguments in sorted(calls, key=lambda call: call[1].base is None):
            b.call(below.name, *arguments)
        b.comment(f"The {split.ways} pieces of the result")
        return below, results


def _growth(matrix: Matrix) -> int:
    return max(sum(map(abs, row)) for row in matrix)
