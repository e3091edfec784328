"""Decides whether a polynomial is zero given some equations, by Buchberger's algorithm modulo p.

SymPy has this algorithm, but no way to stop it, and a spec's equations come from a stranger. Here every
step is paid for. A polynomial maps tuples of exponents to coefficients; the order is degree reverse
lexicographic.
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
        # Each member is monic: its leading monomial, and its other terms.
        self._basis: list[tuple[Monomial, Terms]] = []
        self._pairs: list[tuple[int, int, int]] = []
        for generator in generators:
            self._include(generator)
        while self._pairs:
            _, i, j = heapq.heappop(self._pairs)
            self._include(self._s_polynomial(i, j))

    def contains(self, polynomial: Terms) -> bool:
        return not self._remainder(polynomial)

    def _include(self, polynomial: Terms) -> None:
        if not (rest := self._remainder(polynomial)):
            return
        lead = next(iter(rest))
        scale = pow(rest.pop(lead), -1, self._prime)
        self._spend(len(self._basis))
        for i, (other, _) in enumerate(self._basis):
            if any(map(min, lead, other)):  # Coprime leading monomials give nothing new.
                heapq.heappush(self._pairs, (sum(map(max, lead, other)), i, len(self._basis)))
        self._basis.append((lead, {monomial: c * scale % self._prime for monomial, c in rest.items()}))

    def _s_polynomial(self, i: int, j: int) -> Terms:
        common = tuple(map(max, self._basis[i][0], self._basis[j][0]))
        result: dict[Monomial, int] = {}
        for sign, (lead, tail) in ((1, self._basis[i]), (-1, self._basis[j])):
            for monomial, coefficient in _shifted(tail, common, lead):
                result[monomial] = result.get(monomial, 0) + sign * coefficient
        return result

    def _remainder(self, polynomial: Terms) -> dict[Monomial, int]:
        """Its terms come largest first."""
        left, result = dict(polynomial), {}
        queue = sorted(map(_rank, left))
        while queue:
            top = heapq.heappop(queue)[1][::-1]
            self._spend(1 + len(self._basis) // 4)
            if not (factor := left.pop(top) % self._prime):
                continue
            divisor = next((pair for pair in self._basis if all(map(operator.le, pair[0], top))), None)
            if divisor is None:
                result[top] = factor
                continue
            self._spend(len(divisor[1]))
            for monomial, coefficient in _shifted(divisor[1], top, divisor[0]):
                if monomial not in left:
                    heapq.heappush(queue, _rank(monomial))
                left[monomial] = left.get(monomial, 0) - factor * coefficient
        return result


def _rank(monomial: Monomial) -> tuple[int, Monomial]:
    """The largest monomial has the least rank."""
    return -sum(monomial), monomial[::-1]


def _shifted(terms: Terms, times: Monomial, over: Monomial) -> list[tuple[Monomial, int]]:
    shift = tuple(map(operator.sub, times, over))
    return [(tuple(map(operator.add, monomial, shift)), c) for monomial, c in terms.items()]
