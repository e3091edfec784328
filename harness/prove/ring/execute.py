"""Runs vector instructions on cells of 16 bits. Scalars, control and the stack are as in any other proof."""

from dataclasses import dataclass

from ...errors import NotProved
from ..code import Code
from ..execute import Execution
from ..instruction import Instruction, Memory, Operand, Register
from ..memory import Opaque, Pointer, Region
from ..terms import Terms, signed
from .scalars import Lane, Scalars, of_cells, of_number
from .values import Arithmetic, Cell, Cells, Unknown

UNWRITTEN = Unknown("it uses what nothing has set")


@dataclass(frozen=True, slots=True)
class _Word(Opaque):
    """Four cells in memory, which scalar code can only move."""

    cells: Cells = (UNWRITTEN,) * 4


_BLANK = _Word("lanes")


def read_cells(region: Region, offset: int, count: int) -> list[Cell]:
    cells: list[Cell] = []
    for at in range(offset & -8, offset + 2 * count, 8):
        word = region.words.get(at)
        cells += (word if isinstance(word, _Word) else _BLANK).cells
    return cells[offset % 8 // 2 :][:count]


def write_cells(region: Region, offset: int, cells: Cells) -> None:
    start, before, after = offset & -8, offset % 8 // 2, -(offset // 2 + len(cells)) % 4
    whole = [*read_cells(region, start, before), *cells, *read_cells(region, offset + 2 * len(cells), after)]
    for i in range(0, len(whole), 4):
        region.words[start + 2 * i] = _Word("lanes", None, whole[i : i + 4])


class NarrowExecution(Execution):
    """`chars` has the regions that hold a signed number in each byte, with those numbers."""

    def __init__(self, code: Code, arithmetic: Arithmetic, depth: int, chars: dict[Region, Cells]) -> None:
        super().__init__(code, Terms(), depth)
        self._rules, self._chars = arithmetic, chars
        self._scalars = Scalars(arithmetic)
        self._cells: dict[str, Cells] = {}
        self._constants: dict[tuple[int, int], Cells] = {}

    def _step(self, instruction: Instruction) -> int | None:
        self._rules.origin = self.terms.origin
        if not instruction.vector:
            if instruction.mnemonic in ("vzeroupper", "vzeroall"):
                self._cells.clear()
            return instruction.following if self._on_lanes(instruction) else super()._step(instruction)
        if not instruction.vector.cells:
            raise NotProved("this instruction is not modelled on narrow lanes")
        target, *sources = instruction.operands
        assert not isinstance(target, int)
        cells = instruction.vector.cells(self._rules, [*map(self._read, sources)], target.size // 2)
        self._clobber(instruction)
        if isinstance(target, Memory):
            self._write(target, cells[: target.size // 2])
        else:
            self._cells[target.name] = [*cells, *[0] * (4 * self._abi.vector_words - len(cells))]
        return instruction.following

    def _on_lanes(self, instruction: Instruction) -> bool:
        """Runs it if it works on cells in general registers. Whole words are only moved, as usual."""
        scalars, operands = self._scalars, instruction.operands
        match instruction.mnemonic, operands:
            case "movzx", [target, Memory() as source] if (
                self.address(source).region is not self.memory.image
            ):
                self._set(target, of_cells(*(*self._read(source), 0)[:2]))
                return True
            case "mov", [Memory(size=2 | 4) as place, source]:
                lane = self._lane(source)
                self._write(place, [lane.low, scalars.upper(lane)] if place.size == 4 else [lane.low])
                return True
        registers = (operand.name for operand in operands[1:] if isinstance(operand, Register))
        if not any(isinstance(self.scalars.get(name), Lane) for name in registers) or instruction.clobbers:
            return False
        match instruction.mnemonic, operands:
            case "sbfx", [target, a, int(start), int(width)]:
                self._set(target, scalars.field(self._lane(a), start, width))
            case "add" | "sub" as mnemonic, [target, a, b]:
                self._set(target, scalars.add(self._lane(a), self._lane(b), 1 if mnemonic == "add" else -1))
            case "smull" | "smaddl", [target, a, b, addend]:
                known = self.terms.value(word) if isinstance(word := self._get(addend), int) else None
                self._set(
                    target, scalars.multiply_add(self._lane(a), self._lane(b), self._lane(addend), known)
                )
            case "sar", [target, a, int(count)]:
                self._set(target, scalars.shifted(self._lane(a), count))
            case _:
                return False
        return True

    def _lane(self, operand: Operand) -> Lane:
        word = self.terms.constant(operand) if isinstance(operand, int) else self._whole(operand)
        if isinstance(word, Lane):
            return word
        number = self.terms.value(word) if isinstance(word, int) else None
        return of_cells(UNWRITTEN, UNWRITTEN) if number is None else of_number(number)

    def _clobber(self, instruction: Instruction) -> None:
        super()._clobber(instruction)
        for name in instruction.clobbers:
            self._cells.pop(name, None)

    def _read(self, operand: Operand) -> Cells:
        if isinstance(operand, Register) and operand.is_vector:
            return self._cells.get(operand.name, [UNWRITTEN] * 32)[: operand.size // 2]
        if not isinstance(operand, Memory):
            number = self.number(self._get(operand))
            return [signed(number >> bit, 16) for bit in range(0, 64, 16)]
        if operand.broadcast:
            raise NotProved("this form of the instruction is not modelled")
        if (at := self.address(operand)).region is self.memory.image:
            return self._constant(at.offset, operand.size)
        if at.region in self._chars:
            self.memory.access(at, operand.size)
            chars = *self._chars[at.region][at.offset : at.offset + operand.size], 0
            return [self._rules.of_chars(*chars[i : i + 2]) for i in range(0, operand.size, 2)]
        at = self._place(operand)
        if any(output.words for output in at.region.aliases):
            raise NotProved(f"{at.region.name} is read after the result, which may share it, is written")
        return read_cells(at.region, at.offset, operand.size // 2)

    def _write(self, memory: Memory, cells: Cells) -> None:
        at = self._place(memory)
        if not at.region.writable:
            raise NotProved(f"it writes to {at.region.name}")
        write_cells(at.region, at.offset, cells)

    def _constant(self, address: int, size: int) -> Cells:
        if (address, size) not in self._constants:
            if (data := self.code.constant(address, size)) is None:
                raise NotProved("a constant is not in read-only memory")
            shorts = (int.from_bytes(data[i : i + 2], "little") for i in range(0, size, 2))
            self._constants[address, size] = [signed(short, 16) for short in shorts]
        return self._constants[address, size]

    def _place(self, memory: Memory) -> Pointer:
        at = self.address(memory)
        if (at.offset | memory.size) % 2:
            raise NotProved("an access cuts a 16-bit lane in two")
        self.memory.access(at, memory.size)
        return at
