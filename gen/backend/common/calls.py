"""Totals over a routine and all that it calls, for any back end."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Own:
    """One routine without its callees. `calls` has how often each is made; `used`, what one call executes."""

    stack_bytes: int
    calls: Sequence[tuple[str, float]]
    used: Mapping[str, float]


class CallGraph(ABC):
    """A loop whose count is an argument counts once."""

    def __init__(self) -> None:
        self._measured: dict[str, Own] = {}
        self._stack: dict[str, int] = {}
        self._reached: dict[str, frozenset[str]] = {}
        self._executed: dict[str, dict[str, float]] = {}

    @abstractmethod
    def _measure(self, name: str) -> Own: ...

    def _own(self, name: str) -> Own:
        if name not in self._measured:
            self._measured[name] = self._measure(name)
        return self._measured[name]

    def stack_bytes(self, name: str) -> int:
        return self._deepest(name, None, self._stack)

    def stack_bytes_among(self, name: str, among: Collection[str]) -> int:
        """Of a call that reaches only those routines."""
        return self._deepest(name, among, {})

    def _deepest(self, name: str, among: Collection[str] | None, known: dict[str, int]) -> int:
        if name not in known:
            own = self._own(name)
            callees = (callee for callee, _ in own.calls if among is None or callee in among)
            known[name] = own.stack_bytes + max((self._deepest(c, among, known) for c in callees), default=0)
        return known[name]

    def reached(self, name: str) -> frozenset[str]:
        if name not in self._reached:
            below = (self.reached(callee) for callee, _ in self._own(name).calls)
            self._reached[name] = frozenset([name]).union(*below)
        return self._reached[name]

    def executed(self, name: str) -> Mapping[str, float]:
        if name not in self._executed:
            used = dict(self._own(name).used)
            for callee, runs in self._own(name).calls:
                for kind, amount in self.executed(callee).items():
                    used[kind] = used.get(kind, 0) + runs * amount
            self._executed[name] = used
        return self._executed[name]
