"""Gives quads their registers, and writes their instructions."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ....limb.ir import Address, Scalar, Table
from ...common.code import Instruction
from ...common.vectors import SpillArea, VectorRegisters
from ..listing import ArmListing
from .cells import BYTES
from .code import CONSTANT, LOAD, QUAD_BYTES, Item, Quad, Write, sources_of

# An export must save the low halves of v8 to v15, so those come last.
_REGISTERS = (*range(8), *range(16, 32), *range(8, 16))
_LETTERS = {4: "s", 8: "d", 16: "q"}
# A load brings its neighbour too, in one instruction, if that is wanted within so many steps.
_SOON = 12
# How many spills may wait for a partner, and how many lone slots may lie idle before one is used.
_WAITING, _IDLE = 6, 8


@dataclass(frozen=True)
class _Vacancy:
    """The slot beside a spill. One `stp` fills both, if the other value was in its register by `time`."""

    beside: Instruction
    time: int
    needed: int


class QuadRegisters(VectorRegisters[Quad]):
    """`constants` has the place of each, by its cells."""

    def __init__(
        self,
        listing: ArmListing,
        spills: SpillArea,
        constants: Mapping[tuple[int, ...], Address],
        items: Sequence[Item],
    ) -> None:
        super().__init__(len(_REGISTERS), QUAD_BYTES, spills, list(map(sources_of, items)))
        self._listing, self._constants = listing, constants
        self._residents: dict[Address, Quad] = {}  # the last to have had each home
        self._fragile: list[Quad] = []
        self._vacancies: dict[Address, _Vacancy] = {}
        self._time = 0  # counts the writes of registers
        self._written = [0] * len(_REGISTERS)

    def close(self) -> None:
        """At the end of the block."""
        for vacancy in list(self._vacancies):
            self._give_up(vacancy)

    def define(self, quad: Quad) -> None:
        if quad.mnemonic == LOAD:
            assert quad.address
            self._leave_in_memory(quad, quad.address)
            self._residents[quad.address] = quad
            self._fragile += [quad] * quad.fragile
            return
        sources = quad.sources
        self._fetch_with_neighbours(sources)
        numbers = [self._in_register(source, sources) for source in sources[quad.tied :]]
        result = (
            self._overwritable(sources[0], sources) if quad.tied else self._result_register(sources, sources)
        )
        self._release(sources)
        self._registers[quad] = result
        operands = list(map(self._name, [result, *numbers], quad.shapes))
        if quad.mnemonic == "tbl":
            operands[1] = f"{{{operands[1]}}}"
        self._put(
            quad.mnemonic, result, *operands, *([] if quad.immediate is None else [f"#{quad.immediate}"])
        )

    def write(self, write: Write) -> None:
        value = write.value
        number = self._in_register(value, (value,))
        self._release([value], keep=True)
        self.before_write(write.address, write.size, (value,))
        self._transfer("str", number, write.address, write.size)
        if not self._uses[value]:
            self._drop(value)

    def before_write(self, address: Address, size: int, keep: Sequence[Quad] = ()) -> None:
        super().before_write(address, size, keep)
        waiting = [quad for quad in self._fragile if quad in self._homes and quad not in self._spilled]
        self._fragile = []
        for quad in waiting:
            if _are_apart(self._homes[quad], address):
                self._fragile.append(quad)
            else:
                self._rescue(list(self._loads), self._homes[quad].__eq__, keep)

    def _fetch_with_neighbours(self, sources: Sequence[Quad]) -> None:
        for quad in sources:
            if quad in self._registers or quad not in self._homes or self._size_at_home(quad) < QUAD_BYTES:
                continue
            for side in (QUAD_BYTES, -QUAD_BYTES):
                place = self._homes[quad].plus(side)
                other = self._residents.get(place)
                if other and self._homes.get(other) == place and self._is_due(other):
                    pair = (quad, other) if side > 0 else (other, quad)
                    numbers = [self._take_register(sources) for _ in pair]
                    for number, each in zip(numbers, pair, strict=True):
                        self._fill(number, each)
                        self._registers[each] = number
                    break

    def _is_due(self, quad: Quad) -> bool:
        whole = quad not in self._registers and self._size_at_home(quad) == QUAD_BYTES
        return whole and self._uses[quad][-1] - self.position <= _SOON

    def _size_at_home(self, quad: Quad) -> int:
        return QUAD_BYTES if quad in self._spilled else quad.size

    def _is_constant(self, value: Quad) -> bool:
        return value.mnemonic == CONSTANT

    def _fill(self, number: int, value: Quad) -> None:
        if value.is_zero:
            # For iOS, clang warns of the form with 2d.
            self._put("movi", number, self._name(number, "16b"), "#0")
        else:
            home = self._constants[value.cells] if self._is_constant(value) else self._homes[value]
            self._note_write(number)
            self._transfer("ldr", number, home, self._size_at_home(value))

    def _copy(self, number: int, value: Quad) -> None:
        self._put("mov", number, self._name(number, BYTES), self._name(self._registers[value], BYTES))

    def _spill_slot(self, number: int, value: Quad) -> Address:
        """Of the vacancies that it can fill, that whose neighbour is needed at about the same time."""
        fitting = (at for at, each in self._vacancies.items() if each.time >= self._written[number])
        needed = self._uses[value][-1]
        if slot := min(fitting, key=lambda at: abs(self._vacancies[at].needed - needed), default=None):
            return slot
        if len(self._vacancies) == _WAITING:
            self._give_up(next(iter(self._vacancies)))
        return self._two_slots() or super()._spill_slot(number, value)

    def _spill(self, number: int, value: Quad) -> None:
        home = self._homes[value]
        self._residents[home] = value
        store = self._transfer("str", number, home, QUAD_BYTES)
        if vacancy := self._vacancies.pop(home, None):
            self._listing.move_last(vacancy.beside)
        elif (beside := home.plus(QUAD_BYTES)).offset in self._spills.free:
            self._take_slot(beside.offset)
            self._vacancies[beside] = _Vacancy(store, self._time, self._uses[value][-1])

    def _two_slots(self) -> Address | None:
        """Takes the first, and leaves the second free."""
        area = self._spills
        first = min((at for at in area.free if at + QUAD_BYTES in (area.end, *area.free)), default=area.end)
        if first == area.end and len(area.free) > _IDLE:
            return None
        area.free += range(area.end, first + 2 * QUAD_BYTES, QUAD_BYTES)
        area.end = max(area.end, first + 2 * QUAD_BYTES)
        self._take_slot(first)
        return Address(None, first)

    def _take_slot(self, offset: int) -> None:
        self._spills.free.remove(offset)
        heapq.heapify(self._spills.free)

    def _give_up(self, vacancy: Address) -> None:
        del self._vacancies[vacancy]
        heapq.heappush(self._spills.free, vacancy.offset)

    def _put(self, mnemonic: str, result: int, *operands: str) -> None:
        self._note_write(result)
        self._listing.put(mnemonic, *operands)

    def _note_write(self, number: int) -> None:
        self._listing.vectors.add(_REGISTERS[number])
        self._time += 1
        self._written[number] = self._time

    def _transfer(self, mnemonic: str, number: int, address: Address, size: int) -> Instruction:
        return self._listing.transfer(mnemonic, f"{_LETTERS[size]}{_REGISTERS[number]}", address, size)

    @staticmethod
    def _name(number: int, shape: str) -> str:
        return f"v{_REGISTERS[number]}.{shape}"


def _are_apart(read: Address, written: Address) -> bool:
    bases = (read.base, written.base)
    exclusive = any(isinstance(base, Scalar) and base.exclusive for base in bases)
    return isinstance(read.base, Table) or (exclusive and read.base != written.base)
