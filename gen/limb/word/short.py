"""Primes below 2^31. A product is one multiplication, and a lane has room for a sum of four.

Three kinds of step make a number smaller, and a search finds the cheapest series that gets far enough:
- a cut takes the bits above some place as the quotient, which is exact enough if p is near a power of two,
  and needs no multiplication if p is one less;
- Barrett's step estimates the quotient with one more multiplication;
- a conditional subtraction halves the range, and alone gives a canonical result.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ..builder import WORD, BoundsError, Builder
from ..interval import Interval, unsigned
from ..ir import Op, Value
from ..scaling import scaled_sum, signed_bits
from .field import HALF, choose_by_sign

MAX_BITS = HALF - 1
_FACTOR = unsigned(HALF)


@dataclass(frozen=True, order=True)
class _Step:
    """It subtracts `multiple` times a quotient, and leaves at most `high`.

    The quotient is (x >> shift) * reciprocal >> precision, or for a conditional step 0 or 1.
    """

    kind: Literal["add halves", "cut", "barrett", "conditional"]
    high: int
    multiple: int
    shift: int = 0
    reciprocal: int = 1
    precision: int = 0


# Two for an instruction. The multiplier is busy, so among equals one that needs none wins.
_PRICES = {"add halves": 5, "cut": 6, "barrett": 10, "conditional": 4}


def _steps(p: int, high: int) -> Iterator[_Step]:
    if not p & p + 1:
        yield _Step("add halves", (high >> p.bit_length()) + p, p, p.bit_length())
    for shift in (p.bit_length(), HALF):
        if high >> shift <= _FACTOR.high:
            excess = (1 << shift) % p
            yield _Step("cut", (high >> shift) * excess + (1 << shift) - 1, (1 << shift) - excess, shift)
    if high // p <= _FACTOR.high:
        shift = max(0, high.bit_length() - HALF)
        precision = HALF - 1 + p.bit_length() - shift
        reciprocal, excess = divmod(1 << shift + precision, p)
        error = (high >> shift) * excess + p * ((1 << precision) - 1) >> precision
        yield _Step("barrett", (1 << shift) - 1 + error, p, shift, reciprocal, precision)
    if high < 4 * p:
        multiple = p if high < 2 * p else 2 * p
        yield _Step("conditional", multiple - 1, multiple)


@lru_cache(maxsize=1024)
def _series(p: int, high: int, goal: int) -> tuple[_Step, ...]:
    """The cheapest that brings `high` down to `goal`. Only a canonical result takes conditional steps."""
    paths: list[tuple[int, int, tuple[_Step, ...]]] = [(0, high, ())]
    while paths:
        price, reached, series = heapq.heappop(paths)
        if reached <= goal:
            return series
        for step in _steps(p, reached):
            gains = step.high < reached - reached // 8 or step.high <= goal
            if gains and (step.kind != "conditional" or goal == p - 1):
                heapq.heappush(paths, (price + _PRICES[step.kind], step.high, (*series, step)))
    raise BoundsError("no series of steps reduces this far")


class ShortField:
    """A number is one value. It may be negative, if a multiple of p can lift it into a word."""

    def __init__(self, b: Builder, prime: int) -> None:
        self._b, self._p = b, prime

    def of_word(self, word: Value) -> Value:
        return self._b.assume(word, Interval(0, self._p - 1))

    def constant(self, residue: int) -> Value:
        return self._b.constant(residue, "constant")

    def multiply(self, x: Value, y: Value) -> Value:
        return self._b.mul(x, y)

    def factor(self, x: Value) -> Value:
        return self._reduced(x, _FACTOR.high)

    def canonical(self, x: Value) -> Value:
        return self._reduced(x, self._p - 1)

    def times_word(self, x: Value) -> Value:
        return self._scaled(x, (1 << 64) % self._p)

    def over_word(self, x: Value) -> Value:
        """By two of Montgomery's steps."""
        b, p = self._b, self._p
        x = self._reduced(x, WORD.high - _FACTOR.high * p)
        inverse = b.constant(-pow(p, -1, 1 << HALF) % (1 << HALF), "minus_inverse")
        for _ in range(2):
            quotient = b.truncate(b.mul(b.truncate(x, _FACTOR), inverse), _FACTOR)
            x = b.shift_right(b.add(x, b.mul(quotient, b.constant(p, "p"))), HALF)
        return x

    def combine(self, terms: Sequence[tuple[int, Value]]) -> Value:
        """Terms with one coefficient, whatever its sign, are summed before they are scaled."""
        alike: dict[int, list[tuple[int, Value]]] = {}
        for coefficient, x in terms:
            alike.setdefault(abs(coefficient), []).append((1 if coefficient > 0 else -1, x))
        scaled = [(1, self._scaled(self._sum(group), size)) for size, group in alike.items() if size > 1]
        return self._sum([*alike.get(1, ()), *scaled])

    def _sum(self, terms: Sequence[tuple[int, Value]]) -> Value:
        total = self._b.zero
        for sign, term in sorted(terms, key=lambda term: -term[0]):
            x = term
            while not self._liftable(total.bound.plus(x.bound.scaled(sign))):
                if _width(total) > _width(x):
                    total = self._reduced(total, _width(total) // 2)
                else:
                    x = self._reduced(x, _width(x) // 2)
            total = self._b.add(total, x) if sign > 0 else self._b.sub(total, x)
        return total

    def _scaled(self, x: Value, size: int) -> Value:
        b, p = self._b, self._p
        if self._liftable(x.bound.scaled(4 * size)) and len(signed_bits(size)) == 1:
            return scaled_sum(b, [(size, x)])
        x = self._lifted(x)
        if x.bound.within(_FACTOR):
            return b.mul(x, b.constant(size % p, "factor"))
        low = b.mul(b.truncate(x, _FACTOR), b.constant(size % p, "factor"))
        return b.add(low, b.mul(b.shift_right(x, HALF), b.constant((size << HALF) % p, "factor")))

    def _liftable(self, bound: Interval) -> bool:
        return bound.high + self._bias(bound) <= WORD.high

    def _bias(self, bound: Interval) -> int:
        return -(min(bound.low, 0) // self._p) * self._p

    def _lifted(self, x: Value) -> Value:
        return self._b.offset(x, self._bias(x.bound))

    def _reduced(self, x: Value, goal: int) -> Value:
        b = self._b
        if -self._p <= x.bound.low < 0 <= x.bound.high < self._p == goal + 1:
            return choose_by_sign(b, x, b.offset(x, self._p, "p"), x, Interval(0, goal))
        x = self._lifted(x)
        for step in _series(self._p, x.bound.high, goal):
            bound = Interval(0, step.high)
            if step.kind == "conditional":
                x = self._less_if_possible(x, step.multiple, bound)
                continue
            quotient = b.shift_right(x, step.shift)
            if step.kind == "add halves":
                x = b.add(b.mask(x, step.shift), quotient)
                continue
            if step.kind == "barrett":
                estimate = b.mul(quotient, b.constant(step.reciprocal, "reciprocal"))
                quotient = b.shift_right(estimate, step.precision)
            x = b.assume(b.sub(x, b.mul(quotient, b.constant(step.multiple, "p"))), bound)
        return x

    def _less_if_possible(self, x: Value, multiple: int, bound: Interval) -> Value:
        """In 32 bits a negative difference wraps to more than x, so the lesser of the two is the one."""
        b = self._b
        if b.target.lanes > 1 and x.bound.within(_FACTOR):
            less = b.bitwise(Op.ADD_HALVES, x, b.constant((1 << HALF) - multiple, "minus_p"))
            return b.assume(b.bitwise(Op.MIN_HALVES, x, less), bound)
        less = b.offset(x, -multiple, "minus_p")
        return choose_by_sign(b, less, x, less, bound)


def _width(x: Value) -> int:
    return x.bound.high - min(x.bound.low, 0)
