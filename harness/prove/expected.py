"""A formula's results as polynomials modulo p, by the same textbook arithmetic that the checks use."""

from collections.abc import Sequence
from typing import Any

from sympy import GF
from sympy.polys.rings import ring

from ...gen.spec.model import Field, Formula, Spec
from ..errors import OnlyTested
from ..reference import Evaluator
from .forms import Form

# Pairs of terms in one product.
_MAX_PAIRS = 100_000


class _Expander(Evaluator):
    def multiply(self, left: tuple[Any, ...], right: tuple[Any, ...], field: Field) -> tuple[Any, ...]:
        if field.over is None and sum(map(len, left)) * len(self.domain(right[0])) > _MAX_PAIRS:
            raise OnlyTested("its formula is too large to expand")
        return super().multiply(left, right, field)

    def power(self, base: tuple[Any, ...], exponent: int, field: Field) -> tuple[Any, ...]:
        if exponent > 64:
            raise OnlyTested("its formula is too large to expand")
        result = base
        for _ in range(exponent - 1):
            result = self.multiply(result, base, field)
        return result if exponent else self.embed((self.domain.one,), field.name)

    def inverse(self, value: tuple[Any, ...], field: Field) -> tuple[Any, ...]:
        raise OnlyTested("inversion is only tested")


def polynomials(spec: Spec, formula: Formula | None, sizes: Sequence[int]) -> list[list[Form]]:
    """Each coefficient of each output. Variable i is the inputs' i-th coefficient, counting through them all.

    With no formula, the outputs are the inputs.
    """
    expander = _Expander(spec)
    expander.domain, *variables = ring([f"x{i}" for i in range(sum(sizes) or 1)], GF(spec.prime))
    source = iter(variables)
    inputs = tuple(tuple(next(source) for _ in range(size)) for size in sizes)
    return [
        [
            {
                tuple(i for i, power in enumerate(powers) for _ in range(power)): int(coefficient)
                for powers, coefficient in polynomial.items()
            }
            for polynomial in result
        ]
        for result in (expander.apply(formula, inputs) if formula else inputs)
    ]
