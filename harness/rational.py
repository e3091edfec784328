"""Rational functions over GF(p), whose arithmetic is counted and stops at a limit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sympy import GF
from sympy.polys.rings import ring


class TooLarge(Exception):
    """An expansion has used up the work that it was allowed."""


class RationalFunctions:
    """In `count` variables. Called with an integer, it gives that constant, as SymPy's domains do."""

    def __init__(self, prime: int, count: int, work: int) -> None:
        self.prime, self._work = prime, work
        # A term costs more where its monomial or its coefficient is long.
        self._weight = 1 + count // 64 + prime.bit_length() ** 2 // 2**19
        self._ring, *symbols = ring([f"x{i}" for i in range(count)], GF(prime))
        self.variables = [Rational(symbol, self._ring.one, self) for symbol in symbols]
        self.zero, self.one = self(0), self(1)

    def __call__(self, value: int) -> Rational:
        return Rational(self._ring(value), self._ring.one, self)

    def times(self, left: Any, right: Any) -> Any:
        """Of two polynomials."""
        if left.is_one or right.is_one:
            return right if left.is_one else left
        self.spend(len(left) * len(right))
        return left * right

    def spend(self, terms: int) -> None:
        self._work -= (1 + terms) * self._weight
        if self._work < 0:
            raise TooLarge


@dataclass(frozen=True)
class Rational:
    """A quotient of SymPy polynomials. It is never cancelled: greatest common divisors cost far more."""

    numerator: Any
    denominator: Any
    domain: RationalFunctions

    def vanishes(self) -> bool:
        """Whether it is zero at every point, which x^p - x also is."""
        prime = self.domain.prime
        terms: dict[tuple[int, ...], int] = {}
        for exponents, coefficient in self.numerator.items():
            reduced = tuple(exponent and (exponent - 1) % (prime - 1) + 1 for exponent in exponents)
            terms[reduced] = (terms.get(reduced, 0) + int(coefficient)) % prime
        return not any(terms.values())

    def __bool__(self) -> bool:
        return bool(self.numerator)

    def __add__(self, other: Rational) -> Rational:
        if not self or not other:
            return self or other
        times = self.domain.times
        left, right, denominator = self.numerator, other.numerator, self.denominator
        if denominator != other.denominator:
            left, right = times(left, other.denominator), times(right, denominator)
            denominator = times(denominator, other.denominator)
        # The left terms are only copied.
        self.domain.spend(len(left) // 16 + len(right))
        return Rational(left + right, denominator, self.domain)

    def __neg__(self) -> Rational:
        self.domain.spend(len(self.numerator))
        return Rational(-self.numerator, self.denominator, self.domain)

    def __sub__(self, other: Rational) -> Rational:
        return self + -other

    def __mul__(self, other: Rational | int) -> Rational:
        factor, times = self.domain(other) if isinstance(other, int) else other, self.domain.times
        numerator = times(self.numerator, factor.numerator)
        return Rational(numerator, times(self.denominator, factor.denominator), self.domain)

    def __truediv__(self, other: Rational) -> Rational:
        return self * Rational(other.denominator, other.numerator, self.domain)

    def __pow__(self, exponent: int) -> Rational:
        result = self
        for bit in f"{exponent:b}"[1:]:
            result = result * result * self if bit == "1" else result * result
        return result
