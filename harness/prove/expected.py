"""A formula's results as polynomials modulo p, by the same textbook arithmetic that the checks use."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sympy import GF
from sympy.polys.rings import ring

from ...gen.spec.model import Field, Formula, Spec
from ..errors import OnlyTested
from ..reference import Evaluator
from .forms import Form

# Pairs of terms in one product.
_MAX_PAIRS = 100_000
_MAX_DEGREE = 4
_MAX_INVERSES = 32
_Value = tuple[Any, ...]


class _NeedsMoreVariables(Exception):
    pass


class _Expander(Evaluator):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.denominators: list[Any] = []
        self.inverses: list[Any] = []

    def multiply(self, left: _Value, right: _Value, field: Field) -> _Value:
        if field.over is None and sum(map(len, left)) * len(self.domain(right[0])) > _MAX_PAIRS:
            raise OnlyTested("its formula is too large to expand")
        return super().multiply(left, right, field)

    def power(self, base: _Value, exponent: int, field: Field) -> _Value:
        if exponent > 64:
            raise OnlyTested("its formula is too large to expand")
        result = base
        for _ in range(exponent - 1):
            result = self.multiply(result, base, field)
        return result if exponent else self.embed((self.domain.one,), field.name)

    def inverse(self, value: _Value, field: Field) -> _Value:
        """By Cramer's rule, which divides only by the norm."""
        if field.over is None:
            if value[0] not in self.denominators:
                if len(self.denominators) == len(self.inverses):
                    raise _NeedsMoreVariables
                self.denominators.append(value[0])
            return (self.inverses[self.denominators.index(value[0])],)
        over = self.spec.fields[field.over]
        if field.size > _MAX_DEGREE * over.size:
            raise OnlyTested("its formula is too large to expand")
        starts = range(0, field.size, over.size)
        units = (self.embed((*[self.domain.zero] * start, self.domain.one), field.name) for start in starts)
        multiples = [self.multiply(value, unit, field) for unit in units]
        rows = [[multiple[start : start + over.size] for multiple in multiples] for start in starts]
        reciprocal = self.inverse(self._determinant(rows, over), over)
        return tuple(c for part in self._cofactors(rows, over) for c in self.multiply(part, reciprocal, over))

    def _cofactors(self, rows: list[list[_Value]], field: Field) -> list[_Value]:
        """Of the first row."""
        minors = ([row[:i] + row[i + 1 :] for row in rows[1:]] for i in range(len(rows)))
        return [
            tuple((-1) ** i * c for c in self._determinant(minor, field)) for i, minor in enumerate(minors)
        ]

    def _determinant(self, rows: list[list[_Value]], field: Field) -> _Value:
        if not rows:
            return self.embed((self.domain.one,), field.name)
        terms = [
            self.multiply(*pair, field) for pair in zip(rows[0], self._cofactors(rows, field), strict=True)
        ]
        return tuple(map(sum, zip(*terms, strict=True)))


def polynomials(
    spec: Spec, formula: Formula | None, sizes: Sequence[int]
) -> tuple[list[list[Form]], list[Form]]:
    """Each coefficient of each output, and the denominators. Variable i is the inputs' i-th coefficient,
    counting through them all, and the variables after those are the denominators' inverses.

    With no formula, the outputs are the inputs.
    """
    for inverses in (0, 1, _MAX_INVERSES):
        expander = _Expander(spec)
        names = [f"x{i}" for i in range(sum(sizes) + inverses or 1)]
        expander.domain, *variables = ring(names, GF(spec.prime))
        source = iter(variables)
        inputs = tuple(tuple(next(source) for _ in range(size)) for size in sizes)
        expander.inverses = list(source)
        with suppress(_NeedsMoreVariables):
            results = expander.apply(formula, inputs) if formula else inputs
            return [list(map(_form, result)) for result in results], list(map(_form, expander.denominators))
    raise OnlyTested("its formula is too large to expand")


def _form(polynomial: Any) -> Form:
    return {
        tuple(i for i, power in enumerate(powers) for _ in range(power)): int(coefficient)
        for powers, coefficient in polynomial.items()
    }
