"""Decides whether a polynomial is zero given some equations, by Buchberger's algorithm modulo p.

SymPy has this algorithm, but no way to stop it, and a spec's equations come from a stranger. Here every
step is paid for. A polynomial maps tuples of exponents to coefficients; the order is degree reverse
lexicographic. The first variable only breaks ties, since it belongs to the field of the coefficients.
"""

import heapq
import operator
from collections.abc import Callable, Iterable, Mapping

Monomial = tuple[int, ...]
Terms = Mapping[Monomial, int]


class Ideal:
    """`spend` is told the cost of each step, in terms, and may raise to stop the work."""

    def __init__(self, generators: Iterable[Terms], prime: int, spend: Callable[[int], None]) -> None:
        self._prime, self._spend = prime, spend
        # Each member is monic, and is kept as its leading monomial and its other terms.
        self._basis: dict[Monomial, Terms] = {}
        self._pairs: list[tuple[int, Monomial, Monomial]] = []
        waiting = list(generators)
        while waiting or self._pairs:
            if waiting:
                waiting += self._include(waiting.pop(0))
                continue
            _, first, second = heapq.heappop(self._pairs)
            if first in self._basis and second in self._basis:
                waiting.append(self._s_polynomial(first, second))

    def contains(self, polynomial: Terms) -> bool:
        return not self._remainder(polynomial)

    def _include(self, polynomial: Terms) -> list[Terms]:
        """Returns the members that the new one can reduce, which leave the basis."""
        if not (rest := self._remainder(polynomial)):
            return []
        lead = next(iter(rest))
        scale = pow(rest.pop(lead), -1, self._prime)
        self._spend(len(self._basis))
        ousted = [other for other in self._basis if all(map(operator.le, lead, other))]
        again: list[Terms] = [{other: 1, **self._basis.pop(other)} for other in ousted]
        for other in self._basis:
            if any(map(min, lead, other)):  # Coprime leading monomials give nothing new.
                heapq.heappush(self._pairs, (sum(map(max, lead[1:], other[1:])), other, lead))
        self._basis[lead] = {monomial: c * scale % self._prime for monomial, c in rest.items()}
        return again

    def _s_polynomial(self, first: Monomial, second: Monomial) -> Terms:
        common = tuple(map(max, first, second))
        result: dict[Monomial, int] = {}
        for sign, lead in ((1, first), (-1, second)):
            for monomial, coefficient in _shifted(self._basis[lead], common, lead):
                result[monomial] = result.get(monomial, 0) + sign * coefficient
        return result

    def _remainder(self, polynomial: Terms) -> dict[Monomial, int]:
        """Its terms come largest first."""
        left, result = dict(polynomial), {}
        queue = sorted(map(_rank, left))
        while queue:
            top = heapq.heappop(queue)[-1]
            self._spend(1 + len(self._basis) // 4)
            if not (factor := left.pop(top) % self._prime):
                continue
            divisor = next((lead for lead in self._basis if all(map(operator.le, lead, top))), None)
            if divisor is None:
                result[top] = factor
                continue
            self._spend(len(self._basis[divisor]))
            for monomial, coefficient in _shifted(self._basis[divisor], top, divisor):
                if monomial not in left:
                    heapq.heappush(queue, _rank(monomial))
                left[monomial] = left.get(monomial, 0) - factor * coefficient
        return result


def _rank(monomial: Monomial) -> tuple[int, Monomial, int, Monomial]:
    """The largest monomial has the least rank."""
    return monomial[0] - sum(monomial), monomial[:0:-1], -monomial[0], monomial


def _shifted(terms: Terms, times: Monomial, over: Monomial) -> list[tuple[Monomial, int]]:
    shift = tuple(map(operator.sub, times, over))
    return [(tuple(map(operator.add, monomial, shift)), c) for monomial, c in terms.items()]
