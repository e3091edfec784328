"""A proof that holds for an export if it holds for each routine that the export reaches."""

from abc import ABC, abstractmethod

from .code import Code


class EachRoutine(ABC):
    """A routine that several exports reach is proved once."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._callees: dict[int, set[int]] = {}

    @abstractmethod
    def _routine(self, entry: int) -> set[int]:
        """Proves it, and gives the routines that it calls."""

    def prove(self, symbol: str) -> None:
        routines = [self._code.symbols[symbol]]
        for entry in routines:
            if entry not in self._callees:
                self._callees[entry] = self._routine(entry)
            routines += sorted(self._callees[entry].difference(routines))
