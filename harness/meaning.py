"""Shows with SymPy that each formula's body equals its stated meaning, modulo p.

One evaluator runs both sides, with a tower element as the tuple of its base-field coefficients. First the
coefficients are rational functions in the inputs, which proves the identity. An expansion can be far too
large for that (200 squarings in a row), so past a limit they are random elements of GF(p) instead.

`identity.py` takes the formulas that have assumptions, and has the first try at others in a tower.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, assert_never

from sympy import GF
from sympy.polys.rings import ring

from ..gen.errors import UserError
from ..gen.spec.model import Formula, Spec
from ..gen.spec.syntax import Call, Coefficient, Constant, Element, Expr, Inverse, Name, Power, Product, Sum
from .identity import objection

# Products and sums of terms in one formula's expansion. Counted, so that every machine takes the same path.
MAX_TERM_OPERATIONS = 200_000

# A `_Fraction` or an element of SymPy's GF(p): it has +, -, * and /, and is false when zero.
_Scalar = Any
_Vector = tuple[_Scalar, ...]
# A result's number, and the number of one of its base-field coefficients.
_Position = tuple[int, int]


def check_meanings(spec: Spec) -> int:
    """Returns the number of formulas that state a meaning. Raises UserError if one differs from it."""
    stated = [formula for formula in spec.formulas.values() if formula.equals is not None]
    wrong: dict[str, tuple[str, set[str]]] = {}
    for formula in stated:
        called: set[str] = set()
        if cause := _difference(spec, formula, called):
            wrong[formula.name] = cause, called
    # A wrong formula spoils its callers too. The one to blame calls no other that is wrong.
    for name, (cause, called) in wrong.items():
        if called.isdisjoint(wrong):
            raise UserError(spec.formulas[name].file, f"formulas.{name}", cause)
    return len(stated)


def _difference(spec: Spec, formula: Formula, called: set[str]) -> str | None:
    if formula.assumptions:
        return objection(spec, formula, called)
    in_tower = any(name != spec.base for name in formula.inputs.values())
    if in_tower and objection(spec, formula, called, MAX_TERM_OPERATIONS) is None:
        return None
    try:
        position = _compare_expanded(spec, formula, called)
    except _TooLargeError:
        position = _compare_at_points(spec, formula, called)
    return position and f"the body differs from `equals` in {_describe(spec, formula, position)}"


def _describe(spec: Spec, formula: Formula, position: _Position) -> str:
    name, field_name = list(formula.outputs.items())[position[0]]
    shape, offset, indices = spec.fields[field_name], position[1], ""
    while shape.over is not None:
        shape = spec.fields[shape.over]
        index, offset = divmod(offset, shape.size)
        indices += f"[{index}]"
    return f"result {name}, coefficient {name}{indices}" if indices else f"result {name}"


def _compare_expanded(spec: Spec, formula: Formula, called: set[str]) -> _Position | None:
    count = sum(spec.fields[name].size for name in formula.inputs.values())
    polynomials, *variables = ring([f"x{i}" for i in range(count)], GF(spec.prime))
    meter = _Meter(weight=1 + count // 64 + spec.prime.bit_length() ** 2 // 2**19)
    one = polynomials.one
    evaluator = _Evaluator(spec, lambda value: _Fraction(polynomials(value), one, meter), called)
    inputs = [_Fraction(variable, one, meter) for variable in variables]
    for position, body, meaning in evaluator.both_sides(formula, inputs):
        if not _vanishes((body - meaning).numerator, spec.prime):
            return position
    return None


def _vanishes(polynomial: Any, prime: int) -> bool:
    """Whether it is zero at every point, which x^p - x also is."""
    terms: dict[tuple[int, ...], int] = {}
    for exponents, coefficient in polynomial.items():
        reduced = tuple(exponent and (exponent - 1) % (prime - 1) + 1 for exponent in exponents)
        terms[reduced] = (terms.get(reduced, 0) + int(coefficient)) % prime
    return not any(terms.values())


def _compare_at_points(spec: Spec, formula: Formula, called: set[str]) -> _Position | None:
    domain = GF(spec.prime)
    generator = random.Random(f"{formula.name} {spec.prime:x}")
    count = sum(spec.fields[name].size for name in formula.inputs.values())
    differences: list[_Position | None] = []
    for _ in range(max(2, 128 // spec.prime.bit_length())):
        evaluator = _Evaluator(spec, domain, called)
        inputs = [domain(generator.randrange(spec.prime)) for _ in range(count)]
        sides = evaluator.both_sides(formula, inputs)
        position = next((position for position, body, meaning in sides if body != meaning), None)
        if position is not None and not evaluator.met_pole:
            return position
        differences.append(position)
    # Equal rational functions may differ at a pole, which a small prime often hits; but not everywhere.
    return None if None in differences else differences[0]


class _TooLargeError(Exception):
    """The expansion has passed MAX_TERM_OPERATIONS."""


@dataclass
class _Meter:
    """A term costs `weight`: more where its monomial or its coefficient is long."""

    weight: int
    spent: int = 0

    def multiply(self, left: Any, right: Any) -> Any:
        if left.is_one or right.is_one:
            return right if left.is_one else left
        self.spend(len(left) * len(right))
        return left * right

    def spend(self, terms: int) -> None:
        self.spent += (1 + terms) * self.weight
        if self.spent > MAX_TERM_OPERATIONS:
            raise _TooLargeError


@dataclass(frozen=True)
class _Fraction:
    """A quotient of SymPy polynomials. It is never cancelled: greatest common divisors cost far more."""

    numerator: Any
    denominator: Any
    meter: _Meter

    def __bool__(self) -> bool:
        return bool(self.numerator)

    def __add__(self, other: _Fraction) -> _Fraction:
        if not self or not other:
            return self or other
        times = self.meter.multiply
        left, right, denominator = self.numerator, other.numerator, self.denominator
        if denominator != other.denominator:
            left, right = times(left, other.denominator), times(right, denominator)
            denominator = times(denominator, other.denominator)
        # The left terms are only copied.
        self.meter.spend(len(left) // 16 + len(right))
        return _Fraction(left + right, denominator, self.meter)

    def __sub__(self, other: _Fraction) -> _Fraction:
        self.meter.spend(len(other.numerator))
        return self + _Fraction(-other.numerator, other.denominator, self.meter)

    def __mul__(self, other: _Fraction) -> _Fraction:
        times = self.meter.multiply
        numerator = times(self.numerator, other.numerator)
        return _Fraction(numerator, times(self.denominator, other.denominator), self.meter)

    def __truediv__(self, other: _Fraction) -> _Fraction:
        return self * _Fraction(other.denominator, other.numerator, self.meter)


@dataclass
class _Evaluator:
    """`scalar` makes a coefficient from an integer. `called` collects the formulas that were called."""

    spec: Spec
    scalar: Callable[[int], _Scalar]
    called: set[str]
    met_pole: bool = False
    zero: _Scalar = field(init=False)

    def __post_init__(self) -> None:
        self.zero = self.scalar(0)

    def both_sides(
        self, formula: Formula, coefficients: Sequence[_Scalar]
    ) -> list[tuple[_Position, _Scalar, _Scalar]]:
        """Each coefficient of each result, by the body and by the meaning."""
        assert formula.equals is not None
        source = iter(coefficients)
        inputs = {
            name: tuple(next(source) for _ in range(self.spec.fields[field_name].size))
            for name, field_name in formula.inputs.items()
        }
        bodies, meanings = self._run(formula, list(inputs.values())), self._values(formula.equals, inputs)
        return [
            ((result, index), x, y)
            for result, name in enumerate(formula.outputs.values())
            for index, (x, y) in enumerate(
                zip(bodies[result], self._lift(name, meanings[result]), strict=True)
            )
        ]

    def _run(self, formula: Formula, arguments: Sequence[_Vector]) -> list[_Vector]:
        lifted = map(self._lift, formula.inputs.values(), arguments)
        names = dict(zip(formula.inputs, lifted, strict=True))
        for assignment in formula.body.assignments:
            names.update(zip(assignment.names, self._values(assignment.values, names), strict=True))
        return list(map(self._lift, formula.outputs.values(), self._values(formula.body.results, names)))

    def _values(self, expressions: Sequence[Expr], names: Mapping[str, _Vector]) -> list[_Vector]:
        values, results = [], []
        for expression in expressions:
            if isinstance(expression, Call):
                # The results of one call stand together, and it is made once for them all.
                if expression.result == 0:
                    results = self._call(expression, names)
                values.append(results[expression.result])
            else:
                values.append(self._value(expression, names))
        return values

    def _call(self, call: Call, names: Mapping[str, _Vector]) -> list[_Vector]:
        self.called.add(call.formula)
        return self._run(self.spec.formulas[call.formula], self._values(call.arguments, names))

    def _value(self, expression: Expr, names: Mapping[str, _Vector]) -> _Vector:
        match expression:
            case Constant(_, coefficients):
                return tuple(map(self.scalar, coefficients))
            case Name(_, name):
                return names[name]
            case Sum(within, terms):
                total = self._lift(within, ())
                for sign, term in terms:
                    total = _add(total, self._lift(within, self._value(term, names)), sign)
                return total
            case Product(within, left, right):
                a, b = (self._lift(within, value) for value in self._values((left, right), names))
                return self._multiply(within, a, b)
            case Power(within, base, exponent):
                result = factor = self._value(base, names)
                for bit in f"{exponent:b}"[1:]:
                    result = self._multiply(within, result, result)
                    if bit == "1":
                        result = self._multiply(within, result, factor)
                return result
            case Inverse(within, operand):
                return self._invert(within, self._value(operand, names))
            case Coefficient(_, element, index):
                return self._split(element.field, self._value(element, names))[index]
            case Element(within, parts):
                below = self.spec.fields[within].over or within
                return tuple(x for part in self._values(parts, names) for x in self._lift(below, part))
            case Call():
                return self._call(expression, names)[expression.result]
        assert_never(expression)

    def _lift(self, name: str, a: _Vector) -> _Vector:
        return a + (self.zero,) * (self.spec.fields[name].size - len(a))

    def _split(self, name: str, a: _Vector) -> list[_Vector]:
        step = len(a) // self.spec.fields[name].degree
        return [a[start : start + step] for start in range(0, len(a), step)]

    def _multiply(self, name: str, a: _Vector, b: _Vector) -> _Vector:
        """The product of two polynomials over the field below, reduced by the modulus."""
        shape = self.spec.fields[name]
        if not any(a) or not any(b):
            return self._lift(name, ())
        if shape.over is None:
            return (a[0] * b[0],)
        terms = [self._lift(shape.over, ())] * (2 * shape.degree - 1)
        for i, x in enumerate(self._split(name, a)):
            for j, y in enumerate(self._split(name, b)):
                terms[i + j] = _add(terms[i + j], self._multiply(shape.over, x, y))
        while len(terms) > shape.degree:
            top = terms.pop()
            for i, factor in enumerate(shape.modulus, len(terms) - shape.degree):
                if any(factor):
                    terms[i] = _add(
                        terms[i], self._multiply(shape.over, top, tuple(map(self.scalar, factor))), -1
                    )
        return sum(terms, ())

    def _invert(self, name: str, a: _Vector) -> _Vector:
        """By Cayley and Hamilton, from the matrix of multiplication by `a`, with one division below."""
        shape = self.spec.fields[name]
        if not any(a):
            self.met_pole = True
            return a
        if shape.over is None:
            return (self.scalar(1) / a[0],)
        step = shape.size // shape.degree
        basis = (self._lift(name, (self.zero,) * i + (self.scalar(1),)) for i in range(0, shape.size, step))
        matrix = [self._split(name, self._multiply(name, a, power)) for power in basis]
        *leading, last = self._characteristic(shape.over, matrix)
        adjugate = self._lift(name, ())
        for coefficient in leading:
            adjugate = _add(self._multiply(name, adjugate, a), self._lift(name, coefficient), -1)
        return self._multiply(name, adjugate, self._lift(name, self._invert(shape.over, last)))

    def _characteristic(self, name: str, matrix: Sequence[Sequence[_Vector]]) -> list[_Vector]:
        """The characteristic polynomial, highest term first. Berkowitz's method never divides."""
        zero, one = self._lift(name, ()), self._lift(name, (self.scalar(1),))

        def dot(row: Sequence[_Vector], column: Sequence[_Vector]) -> _Vector:
            return reduce(_add, (self._multiply(name, x, y) for x, y in zip(row, column, strict=False)), zero)

        polynomial = [one]
        for k, row in enumerate(matrix):
            factors, column = [one, _add(zero, row[k], -1)], [above[k] for above in matrix[:k]]
            for i in range(k):
                if i:
                    column = [dot(above, column) for above in matrix[:k]]
                factors.append(_add(zero, dot(row, column), -1))
            polynomial = [dot(factors[i::-1], polynomial) for i in range(k + 2)]
        return polynomial


def _add(a: _Vector, b: _Vector, sign: int = 1) -> _Vector:
    return tuple([x + y if sign == 1 else x - y for x, y in zip(a, b, strict=True)])
