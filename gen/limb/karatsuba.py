"""Karatsuba's product of polynomials, over whatever the caller adds and multiplies.

With x = x0 + t^h x1, and low = x0 y0, high = x1 y1, middle = (x0 + x1)(y0 + y1):

    plain    low + t^h (middle - low - high) + t^2h high
    refined  (low - t^h high)(1 - t^h) + t^h middle
    reduced  ((low - t^h high) mod Q)(1 - t^h) + t^h middle, modulo Q

For halves of n coefficients these take 8n - 4, 7n - 3 and 6n - 2 additions, besides one reduction. The
subtractive kind multiplies differences instead of sums, which keeps signed factors a bit smaller.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Generic, TypeVar

Factor = TypeVar("Factor")
Wide = TypeVar("Wide")


@dataclass(frozen=True)
class Sums(Generic[Wide]):
    add: Callable[[Wide, Wide], Wide]
    sub: Callable[[Wide, Wide], Wide]
    zero: Wide


@dataclass(frozen=True)
class Ring(Generic[Factor, Wide]):
    """`mix` adds two coefficients of a factor, or subtracts the second if `subtractive`.

    `multiply` takes two polynomials of one length, and gives their product's coefficients.
    """

    mix: Callable[[Factor, Factor], Factor]
    multiply: Callable[[Sequence[Factor], Sequence[Factor]], Sequence[Wide]]
    sums: Sums[Wide]
    subtractive: bool = False


@dataclass(frozen=True)
class Parts(Generic[Wide]):
    """One level's three products. `raised` is told of each multiplication by t^half."""

    low: Sequence[Wide]
    high: Sequence[Wide]
    middle: Sequence[Wide]
    half: int
    subtractive: bool = False
    raised: Callable[[Wide], Wide] = lambda coefficient: coefficient


def karatsuba(
    ring: Ring[Factor, Wide], x: Sequence[Factor], y: Sequence[Factor], levels: int, refined: bool = True
) -> Sequence[Wide]:
    """x and y have one length. If they are one object, so are the factors of each smaller product."""
    if levels == 0 or len(x) < 2:
        return ring.multiply(x, y)
    half = (len(x) + 1) // 2
    low, high, middle = (
        karatsuba(ring, a, b, levels - 1, refined) for a, b in factor_pairs(ring.mix, x, y, half)
    )
    join = join_refined if refined else join_plain
    return join(ring.sums, Parts(low, high, middle, half, ring.subtractive))


def factor_pairs(
    mix: Callable[[Factor, Factor], Factor], x: Sequence[Factor], y: Sequence[Factor], half: int
) -> Iterable[tuple[Sequence[Factor], Sequence[Factor]]]:
    """Of the low, the high and the middle product. Sums are made late, so that they live briefly."""

    def mixed(v: Sequence[Factor]) -> Sequence[Factor]:
        return [*map(mix, v[:half], v[half:]), *v[len(v) - half : half]]

    for part in (lambda v: v[:half], lambda v: v[half:], mixed):
        left = part(x)
        yield left, left if x is y else part(y)


def join_plain(sums: Sums[Wide], parts: Parts[Wide]) -> list[Wide]:
    signed = _Signed(sums, parts)
    if parts.subtractive:
        inner = signed.minus(signed.plus(signed.low, signed.high), signed.middle)
    else:
        inner = signed.minus(signed.minus(signed.middle, signed.low), signed.high)
    outer = signed.plus(signed.low, signed.raised(signed.raised(signed.high)))
    return signed.values(signed.plus(outer, signed.raised(inner)))


def join_refined(sums: Sums[Wide], parts: Parts[Wide]) -> list[Wide]:
    return join_reduced(sums, parts, lambda k, coefficient: None)


def join_reduced(
    sums: Sums[Wide], parts: Parts[Wide], wrap: Callable[[int, Wide], Sequence[tuple[int, Wide]] | None]
) -> list[Wide]:
    """`wrap` gives the lower terms that equal a coefficient of t^k modulo Q, or None if it stays."""
    signed = _Signed(sums, parts)
    step, last = (signed.plus, signed.minus) if parts.subtractive else (signed.minus, signed.plus)
    shared = signed.reduced(step(signed.low, signed.raised(signed.high)), wrap)
    spread = step(shared, signed.raised(shared))
    return signed.values(signed.reduced(last(spread, signed.raised(signed.middle)), wrap))


# A sign and a coefficient, or None for zero.
_Term = tuple[int, Wide] | None


class _Signed(Generic[Wide]):
    """Polynomials whose coefficients carry a sign, so that no negation is computed on the way."""

    def __init__(self, sums: Sums[Wide], parts: Parts[Wide]) -> None:
        self._sums, self._parts = sums, parts
        self.low, self.high, self.middle = map(self._positive, (parts.low, parts.high, parts.middle))

    def plus(self, x: Sequence[_Term[Wide]], y: Sequence[_Term[Wide]]) -> list[_Term[Wide]]:
        return [self._add(a, b) for a, b in zip_longest(x, y)]

    def minus(self, x: Sequence[_Term[Wide]], y: Sequence[_Term[Wide]]) -> list[_Term[Wide]]:
        return self.plus(x, [term and (-term[0], term[1]) for term in y])

    def raised(self, x: Sequence[_Term[Wide]]) -> list[_Term[Wide]]:
        return [*[None] * self._parts.half, *(term and (term[0], self._parts.raised(term[1])) for term in x)]

    def reduced(
        self, x: Sequence[_Term[Wide]], wrap: Callable[[int, Wide], Sequence[tuple[int, Wide]] | None]
    ) -> list[_Term[Wide]]:
        terms = list(x)
        while terms:
            if top := terms[-1]:
                lower = wrap(len(terms) - 1, top[1])
                if lower is None:
                    break
                for k, coefficient in lower:
                    terms[k] = self._add(terms[k], (top[0], coefficient))
            terms.pop()
        return terms

    def values(self, x: Sequence[_Term[Wide]]) -> list[Wide]:
        zero = self._sums.zero
        return [zero if t is None else t[1] if t[0] > 0 else self._sums.sub(zero, t[1]) for t in x]

    def _positive(self, x: Sequence[Wide]) -> list[_Term[Wide]]:
        return [(1, coefficient) for coefficient in x]

    def _add(self, a: _Term[Wide], b: _Term[Wide]) -> _Term[Wide]:
        if a is None or b is None:
            return a or b
        if a[0] == b[0]:
            return a[0], self._sums.add(a[1], b[1])
        return 1, self._sums.sub(a[1], b[1]) if a[0] > 0 else self._sums.sub(b[1], a[1])
