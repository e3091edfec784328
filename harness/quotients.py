"""Tower elements as quotients of SymPy polynomials, in which one symbol can stand for a whole element.

Formulas high in a tower treat the elements of some field, the *ground*, as indivisible. Expanding them over
that field takes a small part of the terms that the prime field would. The ground is the prime field, or an
extension just above it, whose variable is then the ring's first symbol.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sympy import ZZ
from sympy.polys.rings import ring

from ..gen.spec import syntax
from ..gen.spec.model import Field, Formula, Spec
from .straight import compile_formula

# An element's coefficients over the ground, as SymPy polynomials.
Vector = tuple[Any, ...]


class TooCoarse(Exception):
    """The expression looks inside what is held as one piece."""


@dataclass(frozen=True)
class Quotient:
    """`below` counts the denominator's factors, each with its field. They are never multiplied out early."""

    field: str
    above: Vector
    below: Counter[tuple[str, Vector]]


class Algebra:
    def __init__(self, spec: Spec, ground: Field, symbols: int, spend: Callable[[int], None]) -> None:
        self.spec, self.ground, self._spend = spec, ground, spend
        self._ring, self._root, *self._symbols = ring([f"x{i}" for i in range(symbols + 1)], ZZ)
        self._frobenius: dict[str, list[tuple[int, ...]]] = {}
        lower = [coefficient for (coefficient,) in ground.modulus]
        self.modulus = self._root**ground.degree + self._scalar(lower)

    def contains(self, field: str | None, subfield: str) -> bool:
        return field is not None and (
            field == subfield or self.contains(self.spec.fields[field].over, subfield)
        )

    def length(self, field: str) -> int:
        if field != self.spec.base and not self.contains(field, self.ground.name):
            raise TooCoarse
        return max(1, self.spec.fields[field].size // self.ground.size)

    def unknown(self, field: str) -> Quotient:
        return Quotient(field, tuple(self._symbols.pop() for _ in range(self.length(field))), Counter())

    def constant(self, field: str, coefficients: Sequence[int]) -> Quotient:
        size = self.ground.size
        parts = [coefficients[k * size : (k + 1) * size] for k in range(self.length(field))]
        return Quotient(field, tuple(map(self._scalar, parts)), Counter())

    def lift(self, field: str, a: Quotient) -> Quotient:
        return Quotient(field, self._widen(field, a.above), a.below)

    def add(self, field: str, a: Quotient, sign: int, b: Quotient) -> Quotient:
        below = a.below | b.below
        left, right = (self._over(field, x, below) for x in (a, b))
        return Quotient(field, self._sum(left, sign, right), below)

    def multiply(self, field: str, a: Quotient, b: Quotient) -> Quotient:
        return Quotient(field, self._product(field, a.above, b.above), a.below + b.below)

    def invert(self, a: Quotient) -> Quotient:
        if not any(a.above):
            return a
        above = self._over(a.field, self.constant(a.field, (1,)), a.below)
        return Quotient(a.field, above, Counter({(a.field, a.above): 1}))

    def power(self, a: Quotient, exponent: int) -> Quotient:
        steps = 0
        while exponent % self.spec.prime == 0:
            exponent, steps = exponent // self.spec.prime, steps + 1
        if steps:
            below = Counter({(f, self._conjugate(f, v, steps)): n for (f, v), n in a.below.items()})
            a = Quotient(a.field, self._conjugate(a.field, a.above, steps), below)
        result = a
        for bit in f"{exponent:b}"[1:]:
            result = self.multiply(a.field, result, result)
            if bit == "1":
                result = self.multiply(a.field, result, a)
        return result

    def split(self, a: Quotient, field: str) -> list[Quotient]:
        """The coefficients over a subfield."""
        if field != a.field and not self.contains(field, self.ground.name):
            raise TooCoarse
        if not all(self.contains(field, factor_field) for factor_field, _ in a.below):
            raise TooCoarse
        step = self.length(field)
        return [Quotient(field, a.above[k : k + step], a.below) for k in range(0, len(a.above), step)]

    def join(self, field: str, parts: Sequence[Quotient]) -> Quotient:
        over = self.spec.fields[field].over
        if over is None or not self.contains(over, self.ground.name):
            raise TooCoarse
        below: Counter[tuple[str, Vector]] = Counter()
        for part in parts:
            below |= part.below
        return Quotient(field, tuple(x for part in parts for x in self._over(over, part, below)), below)

    def _scalar(self, coefficients: Sequence[int]) -> Any:
        return sum((c * self._root**k for k, c in enumerate(coefficients) if c), self._ring.zero)

    def _widen(self, field: str, a: Vector) -> Vector:
        return a + (self._ring.zero,) * (self.length(field) - len(a))

    def _over(self, field: str, a: Quotient, below: Counter[tuple[str, Vector]]) -> Vector:
        """The numerator that `a` has over a larger denominator."""
        above = self._widen(field, a.above)
        for (_, factor), count in (below - a.below).items():
            for _ in range(count):
                above = self._product(field, above, factor)
        return above

    def _sum(self, a: Vector, sign: int, b: Vector) -> Vector:
        return tuple(self._tidy(x + y if sign > 0 else x - y) if y else x for x, y in zip(a, b, strict=True))

    def _product(self, field: str, a: Vector, b: Vector) -> Vector:
        shape = self.spec.fields[field]
        a, b = self._widen(field, a), self._widen(field, b)
        if not any(a) or not any(b):
            return self._widen(field, ())
        if len(a) == 1:
            self._spend(len(a[0]) * len(b[0]))
            return (self._tidy(a[0] * b[0]),)
        assert shape.over is not None
        step = len(a) // shape.degree
        columns = [self._widen(shape.over, ())] * (2 * shape.degree - 1)
        for i in range(shape.degree):
            for j in range(shape.degree):
                term = self._product(shape.over, a[i * step :][:step], b[j * step :][:step])
                columns[i + j] = self._sum(columns[i + j], 1, term)
        while len(columns) > shape.degree:
            top = columns.pop()
            for k, coefficient in enumerate(shape.modulus, len(columns) - shape.degree):
                term = self._product(shape.over, top, self.constant(shape.over, coefficient).above)
                columns[k] = self._sum(columns[k], -1, term)
        return tuple(x for column in columns for x in column)

    def _tidy(self, polynomial: Any) -> Any:
        """Reduces it modulo p, and modulo the ground's modulus."""
        prime, degree = self.spec.prime, self.ground.degree
        self._spend(1 + len(polynomial))
        while high := {(m[0] - degree, *m[1:]): c for m, c in polynomial.items() if m[0] >= degree}:
            polynomial = polynomial - self._ring.dtype(high) * self.modulus
        return self._ring.dtype({monomial: c % prime for monomial, c in polynomial.items() if c % prime})

    def _conjugate(self, field: str, a: Vector, steps: int) -> Vector:
        """The power p^steps. It is linear, provided that it fixes the ground."""
        if field == self.spec.base:
            return a
        if steps % self.ground.size:
            raise TooCoarse
        images, size = self._images(field), self.spec.fields[field].size
        result = self._widen(field, ())
        for k, coefficient in enumerate(a):
            image = [int(i == k * self.ground.size) for i in range(size)]
            for _ in range(steps % size):
                rows = list(zip(image, images, strict=True))
                image = [sum(c * row[i] for c, row in rows) % self.spec.prime for i in range(size)]
            term = self._product(field, (coefficient,), self.constant(field, image).above)
            result = self._sum(result, 1, term)
        return result

    def _images(self, field: str) -> list[tuple[int, ...]]:
        """The p-th power of each basis element."""
        if field not in self._frobenius:
            self._frobenius[field] = _frobenius_images(self.spec, self.spec.fields[field])
        return self._frobenius[field]


def _frobenius_images(spec: Spec, field: Field) -> list[tuple[int, ...]]:
    if field.over is None:
        return [(1,)]
    a, b = (syntax.Name(field.name, name) for name in "ab")
    body = syntax.Body((), (syntax.Product(field.name, a, b),))
    inputs = dict.fromkeys("ab", field.name)
    multiply = compile_formula(spec, Formula("", "", "", inputs, {"r": field.name}, body, None, (), ()))
    images = [
        row + (0,) * (field.size - len(row)) for row in _frobenius_images(spec, spec.fields[field.over])
    ]
    step = root = tuple(int(i == len(images)) for i in range(field.size))
    for bit in f"{spec.prime:b}"[1:]:
        (step,) = multiply(step, step)
        if bit == "1":
            (step,) = multiply(step, root)
    for k in range(field.size - len(images)):
        images += multiply(images[k], step)
    return images
