"""Vector registers for one block, by furthest next use.

A constant or a loaded value stays in memory until an instruction needs it in a register, and leaves one
without a store. So among values wanted at about the same time, those go first.
"""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ...limb.ir import Address, Location, Scalar, Table

# Evicting a value that must be stored costs this many times more than evicting one that need not be.
_STORE_PENALTY = 3

_V = TypeVar("_V", bound=Hashable)


@dataclass
class SpillArea:
    """Frame slots from `start` on, shared by the blocks of one function."""

    start: int
    end: int
    free: list[int] = field(default_factory=list)

    def take(self, size: int) -> Address:
        if self.free:
            return Address(None, heapq.heappop(self.free))
        self.end += size
        return Address(None, self.end - size)


class VectorRegisters(ABC, Generic[_V]):
    """`count` registers of `size` bytes. `reads` has what each step reads, and `position` which is due."""

    def __init__(self, count: int, size: int, spills: SpillArea, reads: Sequence[Iterable[_V]]) -> None:
        self._size, self._spills = size, spills
        self._free = list(range(count))
        self._registers: dict[_V, int] = {}
        self._homes: dict[_V, Address] = {}
        self._loads: dict[Location, list[_V]] = {}  # by the vector of memory in which they start
        self._spilled: set[_V] = set()
        self.position = 0
        self._uses: dict[_V, list[int]] = {}  # last first
        for position in reversed(range(len(reads))):
            for value in dict.fromkeys(reads[position]):
                self._uses.setdefault(value, []).append(position)

    @abstractmethod
    def _is_constant(self, value: _V) -> bool: ...

    @abstractmethod
    def _fill(self, number: int, value: _V) -> None:
        """From its home, or as the constant that it is."""

    @abstractmethod
    def _copy(self, number: int, value: _V) -> None:
        """Of a value that is in a register."""

    @abstractmethod
    def _spill(self, number: int, value: _V) -> None:
        """To its home."""

    def before_write(self, address: Address, size: int, keep: Sequence[_V] = ()) -> None:
        region, start = address.location
        self._rescue(
            [(region, start // self._size + near) for near in (-1, 0, 1)],
            lambda source: -self._size < source.offset - start < size,
            keep,
        )

    def before_change(self, variable: Scalar) -> None:
        self._rescue(list(self._loads), lambda source: variable in (source.base, source.index))

    def flush(self) -> None:
        """Before a call or a nested block, which may change any register, variable or buffer."""
        self._rescue(
            list(self._loads), lambda source: not isinstance(source.base, Table) or bool(source.index)
        )
        for value in list(self._registers):
            self._evict(value)

    def _leave_in_memory(self, value: _V, address: Address) -> None:
        self._homes[value] = address
        region, offset = address.location
        self._loads.setdefault((region, offset // self._size), []).append(value)

    def _overwritable(self, value: _V, sources: Sequence[_V]) -> int:
        if value in self._registers and len(self._uses[value]) == 1:
            return self._registers.pop(value)
        number = self._take_register(sources)
        if value in self._registers:
            self._copy(number, value)
        else:
            self._fill(number, value)
        return number

    def _result_register(self, held: Sequence[_V], sources: Sequence[_V]) -> int:
        """That of a source in `held` which dies here, if there is one."""
        dying = [value for value in held if len(self._uses[value]) == 1]
        return self._registers.pop(dying[0]) if dying else self._take_register(sources)

    def _in_register(self, value: _V, keep: Sequence[_V]) -> int:
        if value not in self._registers:
            number = self._take_register(keep)
            self._fill(number, value)
            self._registers[value] = number
        return self._registers[value]

    def _take_register(self, keep: Sequence[_V]) -> int:
        if not self._free:
            self._evict(max((value for value in self._registers if value not in keep), key=self._idleness))
        return heapq.heappop(self._free)

    def _idleness(self, value: _V) -> int:
        distance = self._uses[value][-1] - self.position
        return distance * _STORE_PENALTY if value in self._homes or self._is_constant(value) else distance

    def _evict(self, value: _V) -> None:
        number = self._registers.pop(value)
        if value not in self._homes and not self._is_constant(value):
            self._homes[value] = self._spill_slot(number, value)
            self._spilled.add(value)
            self._spill(number, value)
        heapq.heappush(self._free, number)

    def _spill_slot(self, number: int, value: _V) -> Address:
        return self._spills.take(self._size)

    def _rescue(
        self, locations: Sequence[Location], changes: Callable[[Address], bool], keep: Sequence[_V] = ()
    ) -> None:
        """Takes loaded values out of memory that is about to change."""
        for location in locations:
            for value in self._loads.pop(location, ()):
                if self._uses[value] and changes(self._homes[value]):
                    self._in_register(value, keep)
                    del self._homes[value]
                elif self._uses[value]:
                    self._loads.setdefault(location, []).append(value)

    def _release(self, sources: Sequence[_V], keep: bool = False) -> None:
        for value in dict.fromkeys(sources):
            self._uses[value].pop()
            if not self._uses[value] and not keep:
                self._drop(value)

    def _drop(self, value: _V) -> None:
        if value in self._registers:
            heapq.heappush(self._free, self._registers.pop(value))
        home = self._homes.pop(value, None)
        if home and value in self._spilled:
            self._spilled.remove(value)
            heapq.heappush(self._spills.free, home.offset)
