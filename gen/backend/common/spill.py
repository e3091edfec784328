"""Keeps the live values within a number of registers, evicting the one whose next use is furthest.

What comes from memory that has not changed, or from an immediate, is fetched again and never stored. The
result is still in SSA form: each reload defines a new register, and `assign` then names them. No instruction
that is added touches the flags.
"""

from bisect import insort
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from heapq import heappop, heappush

from .code import CONSTANTS, SPILLS, Access, Flags, Instruction, Machine, Register, virtual_sources


def _expiries(code: Sequence[Instruction]) -> dict[int, int]:
    """For each value that can be fetched again, the last position before which it can."""
    expiry: dict[int, int] = {}
    stores: list[tuple[int, Access]] = []
    writes: dict[Register, int] = {}  # of each named register, the next
    barrier = len(code)
    for position, instruction in reversed(list(enumerate(code))):
        access, result = instruction.access, instruction.result
        if instruction.is_barrier:
            barrier, stores = position, []
        elif access and instruction.is_store:
            stores.append((position, access))
        elif isinstance(result, str):
            writes[result] = position
        elif result is not None and (instruction.is_load or _is_given(instruction)):
            end = min([barrier, *(writes.get(source, barrier) for source in instruction.sources)])
            if access and instruction.is_load and access.region != CONSTANTS:
                end = min(end, next((at for at, other in reversed(stores) if access.may_overlap(other)), end))
            expiry[result] = end
    return expiry


def _is_given(instruction: Instruction) -> bool:
    return not virtual_sources(instruction) and instruction.flags is Flags.NONE


def sink_loads(code: Sequence[Instruction]) -> list[Instruction]:
    """Moves each fetch down to its first use, or as near to it as memory allows."""
    expiry = _expiries(code)
    first_use: dict[Register | None, int] = {}
    places = list(range(len(code)))
    for position, instruction in reversed(list(enumerate(code))):
        if isinstance(instruction.result, int) and instruction.result in expiry:
            places[position] = min(first_use[instruction.result], expiry[instruction.result])
        for source in instruction.sources:
            first_use[source] = min(first_use.get(source, len(code)), places[position])
    return [code[position] for position in sorted(range(len(code)), key=places.__getitem__)]


def spill(
    machine: Machine, code: Sequence[Instruction], parameters: Collection[int], limit: int
) -> list[Instruction]:
    spiller = _Spiller(machine, code, parameters, limit)
    for instruction in code:
        spiller.step(instruction)
    return spiller.out


class _Spiller:
    def __init__(
        self, machine: Machine, code: Sequence[Instruction], parameters: Collection[int], limit: int
    ) -> None:
        self.out: list[Instruction] = []
        self._machine, self._limit, self._runs = machine, limit, 1.0
        self._expiry = _expiries(code)
        self._definitions = {i.result: i for i in code if isinstance(i.result, int)}
        self._count = max((*parameters, *self._definitions), default=0)
        # Positions, negated so that the next is the last.
        self._uses: dict[int, list[int]] = {}
        for position, instruction in reversed(list(enumerate(code))):
            for source in virtual_sources(instruction):
                self._uses.setdefault(source, []).append(-position)
        self._held: dict[int, Register] = {value: value for value in parameters if value in self._uses}
        self._slots: dict[int, int] = {}
        self._free_slots: list[int] = []

    def step(self, instruction: Instruction) -> None:
        sources = virtual_sources(instruction)
        for source in sources:
            self._fetch(source, sources)
        renamed = instruction.renamed(instruction.result, self._held)
        for source in sources:
            self._used(source)
        if instruction.is_barrier:
            for value in list(self._held):
                self._evict(value)
        elif isinstance(instruction.result, int):
            self._make_room(())
            self._held[instruction.result] = instruction.result
        self.out.append(renamed)
        self._runs = instruction.runs

    def _used(self, value: int) -> None:
        self._uses[value].pop()
        if not self._uses[value]:
            del self._held[value]
            if value in self._slots:
                heappush(self._free_slots, self._slots.pop(value))

    def _fetch(self, value: int, kept: Sequence[int]) -> None:
        if value in self._held:
            return
        self._count += 1
        register = self._count
        if value in self._slots:
            slot = Access(SPILLS, "sp", self._slots[value])
            load = Instruction(self._machine.load, register, ("sp",), slot.offset, slot, runs=self._runs)
        else:
            definition = self._definitions[value]
            bases = virtual_sources(definition)
            for base in bases:
                self._fetch(base, kept)
            load = replace(definition.renamed(register, self._held), runs=self._runs)
            for base in bases:
                self._used(base)
        self._make_room(kept)
        self.out.append(load)
        self._held[value] = register

    def _make_room(self, kept: Sequence[int]) -> None:
        while len(self._held) >= self._limit:
            self._evict(max((value for value in self._held if value not in kept), key=self._next_use))

    def _next_use(self, value: int) -> int:
        return -self._uses[value][-1]

    def _can_refetch(self, value: int) -> bool:
        return self._next_use(value) <= self._expiry.get(value, -1) and all(
            base in self._held for base in virtual_sources(self._definitions[value])
        )

    def _evict(self, value: int) -> None:
        register = self._held.pop(value)
        if value in self._slots:
            return
        if self._can_refetch(value):
            for base in virtual_sources(self._definitions[value]):
                insort(self._uses[base], -self._next_use(value))
            return
        offset = heappop(self._free_slots) if self._free_slots else 8 * len(self._slots)
        self._slots[value] = offset
        slot = Access(SPILLS, "sp", offset)
        self.out.append(
            Instruction(self._machine.store, None, (register, "sp"), offset, slot, runs=self._runs)
        )


def assign(
    code: Sequence[Instruction], parameters: Mapping[int, str], registers: Sequence[str]
) -> list[Instruction]:
    """Each value takes the first register that is free, so that the last ones may need no saving."""
    last_use = {source: position for position, i in enumerate(code) for source in virtual_sources(i)}
    names: dict[int, Register] = {value: name for value, name in parameters.items() if value in last_use}
    busy = set(names.values())
    assigned = []
    for position, instruction in enumerate(code):
        busy -= {names[source] for source in virtual_sources(instruction) if last_use[source] == position}
        result = instruction.result
        if isinstance(result, int):
            free = next(name for name in registers if name not in busy)
            names[result], result = free, free
            busy.add(free)
        assigned.append(instruction.renamed(result, names))
    return assigned
