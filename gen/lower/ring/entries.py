"""A ring's exported functions: from two polynomials to a matrix and a vector, and back.

Where x^n = a x + b, the product in the ring is itself one Toeplitz product, so nothing is left to fold. Any
other modulus takes one for each half of the plain product.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ...limb.interval import Interval
from ...limb.ir import Address, Function, Scalar, Value
from ...limb.narrow import NarrowBuilder
from ...schedule.decisions import Decisions
from ...spec.model import Ring, Spec
from ...spec.ring import EXPORTS
from ...target import Target
from ...unit.module import Export, Module, Parameter
from .columns import Column, Padded, Term, write_sum
from .describe import is_one_product, modulus_text
from .levels import Levels, Product
from .modular import about, centre, combine
from .schemes import centred

SHARED = "ring_product"
_H, _F, _G = (Scalar(name, pointer=True) for name in "hfg")


def ring_target(spec: Spec, target: Target) -> Target:
    """Narrow lanes in 512-bit registers need more of the CPU."""
    if spec.ring is None or "avx512f" not in target.features:
        return target
    return replace(target, features=tuple(dict.fromkeys((*target.features, "avx512bw", "avx512vl"))))


def ring_function(module: Module, ring: Ring, decide: Callable[[], Decisions], name: str) -> Export:
    """Both operands are copied before anything is written, so the result may be either."""
    small, b = EXPORTS[name], NarrowBuilder(module.target)
    product = "h = f * g in the ring, where g is already padded and has its neighbours swapped."
    shared = module.subroutine(SHARED, lambda: _Shared(module, ring, decide()).function(), product)
    vector = b.buffer(2 * ring.padded)
    b.comment("The vector: g, padded, with neighbours swapped")
    g = Padded(b, Address(_G), ring.degree, about(1 if small else ring.half), chars=small)
    swap = [lane ^ 1 for lane in range(b.group)]

    def swapped(x: Value) -> Value:
        return b.picked(swap, x) if x.bound.magnitude else x

    write_sum(b, ring.q, vector, ring.padded, [Term(1, 0, g)], swapped)
    b.call(shared, _H, _F, vector)

    def parameter(name: str, half: int) -> Parameter:
        contents = f"{ring.degree} coefficients from {-half} to {half}, lowest first"
        element = "int8_t" if small and name == "g" else "int16_t"
        return Parameter(
            name, "out" if name == "h" else "in", contents=contents, element=element, size=ring.degree
        )

    parameters = (
        parameter("h", ring.half),
        parameter("f", ring.half),
        parameter("g", 1 if small else ring.half),
    )
    summary = f"The product h = f * g of polynomials modulo {ring.q} and {modulus_text(ring)}."
    return Export("ring", b.finish(name, (_H, _F, _G)), parameters, summary, {"formula": name})


class _Shared:
    def __init__(self, module: Module, ring: Ring, decisions: Decisions) -> None:
        self._ring, self._b = ring, NarrowBuilder(module.target)
        self._levels = Levels(module, ring, decisions)
        self._centre = partial(centre, self._b, ring.q)
        self._f = Padded(self._b, Address(_F), ring.degree, about(ring.half))

    def function(self) -> Function:
        if is_one_product(self._ring):
            self._trinomial()
        else:
            self._folded()
        return self._b.finish(SHARED, (_H, _F, _G))

    def _trinomial(self) -> None:
        """Coefficient i of the product is c[i] + b c[n + i] + a c[n + i - 1], except that i = 0 has no a.

        So with an a, the matrix has rows 1 to n. Row n is c[n], and one more diagonal adds c[0] / b to it.
        """
        ring, b, tail = self._ring, self._b, dict(self._ring.tail)
        n, q, first = ring.degree, ring.q, int(1 in tail)
        diagonals = [(1, 0), *((c, e - n) for e, c in ring.tail)]
        if first:
            diagonals.append((pow(tail.get(0, 1), -1, q), n))
        rows, product = self._multiply([(c, shift - first) for c, shift in diagonals])
        unscale = pow(product.scale, -1, q)
        b.comment("The result, centred")
        result = Padded(b, rows, n, product.bound)
        if first:
            # This takes a whole vector, and the others overwrite all of it but its first lane.
            last = result.read(Column(n - 1, b.shorts))
            ((_, lowest),) = combine(b, q, ((centred(tail[0] * unscale, q),),), [last])
            b.write(Address(_H), self._centre(lowest), b.shorts)
        terms = [Term(centred(unscale, q), 0, result)]
        write_sum(b, q, Address(_H, 2 * first), n - first, terms, self._centre)

    def _folded(self) -> None:
        ring, b = self._ring, self._b
        n, q = ring.degree, ring.q
        (low_rows, product), (high_rows, _) = (self._multiply([(1, shift)]) for shift in (0, -n))
        low, high = (Padded(b, rows, n, product.bound) for rows in (low_rows, high_rows))
        unscale = pow(product.scale, -1, q)
        b.comment("What the first fold leaves above the degree")
        above, length = b.buffer(2 * n), max(b.shorts, ring.tail[-1][0])
        bound = write_sum(b, q, above, length, [Term(c, e - n, high) for e, c in ring.tail], lambda x: x)
        arrays = high, Padded(b, above, length, bound)
        terms = [(1, 0, low), *((c, e, array) for array in arrays for e, c in ring.tail)]
        b.comment("The result, centred")
        scaled = [Term(centred(c * unscale, q), e, array) for c, e, array in terms]
        write_sum(b, q, Address(_H), n, scaled, self._centre)

    def _multiply(self, diagonals: Sequence[tuple[int, int]]) -> tuple[Address, Product]:
        """Diagonal d of the matrix is the sum of c f[d - shift], for each c and shift."""
        ring, b = self._ring, self._b
        size, q = ring.padded, ring.q
        terms = [Term(centred(c, q), size + shift, self._f) for c, shift in diagonals]
        rows, vector = b.buffer(2 * size), about(ring.half)
        with b.scratch():
            matrix = b.buffer(4 * size)
            with b.block():
                lazy: Interval = write_sum(b, q, matrix, 2 * size, terms, lambda x: x)
            then = partial(self._centre, limit=self._levels.limit(0, (lazy, vector)))
            b.comment("The diagonals of the matrix that multiplies by f")
            bound = write_sum(b, q, matrix, 2 * size, terms, then)
            product = self._levels.product(0, (bound, vector))
            b.call(product.name, rows, matrix, _G)
        return rows, product
