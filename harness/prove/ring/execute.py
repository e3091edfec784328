"""Runs vector instructions on cells of 16 bits. Scalars, control and the stack are as in any other proof."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import NotProved
from ..code import Code
from ..execute import Execution
from ..instruction import Instruction, Memory, Operand, Register
from ..memory import Opaque, Pointer, Region
from ..terms import Terms, signed
from .values import Arithmetic, Cell, Unknown

Cells = Sequence[Cell]

UNWRITTEN = Unknown("it uses what nothing has set")
_GROUP = 8
_MOVES = ("vmovdqu", "vmovdqu64", "vmovd", "vmovq")
_BROADCASTS = {"vpbroadcastd": 2, "vpbroadcastq": 4}
_ZEROING = ("vpxor", "vpxorq")
_SUMS = {"vpaddw": 1, "vpsubw": -1}
_WIDE_SUMS = {"vpaddd": 1, "vpsubd": -1}
_PRODUCTS = {"vpmullw": "low", "vpmulhw": "high", "vpmulhrsw": "rounded"}
# How many cells each source gives in turn, and where in a group they start.
_INTERLEAVINGS = {"vpunpcklwd": (1, 0), "vpunpckhwd": (1, 4), "vpunpcklqdq": (4, 0), "vpunpckhqdq": (4, 4)}
MNEMONICS = frozenset(
    {*_MOVES, *_BROADCASTS, *_ZEROING, *_SUMS, *_WIDE_SUMS, *_PRODUCTS, *_INTERLEAVINGS}
    | {"vpmaddwd", "vpshufb", "vpmovsxbw"}
)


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
        self._cells: dict[str, Cells] = {}
        self._constants: dict[tuple[int, int], Cells] = {}

    def _step(self, instruction: Instruction) -> int | None:
        mnemonic, operands = instruction.mnemonic, instruction.operands
        if not any(isinstance(o, Register) and o.name.startswith("zmm") for o in operands):
            if mnemonic in ("vzeroupper", "vzeroall"):
                self._cells.clear()
            return super()._step(instruction)
        if mnemonic not in MNEMONICS:
            raise NotProved("this instruction is not modelled on narrow lanes")
        self._rules.origin = self.terms.origin
        target, *sources = operands
        assert not isinstance(target, int)
        cells = self._compute(mnemonic, sources, target.size // 2)
        if isinstance(target, Memory):
            at = self._place(target)
            if not at.region.writable:
                raise NotProved(f"it writes to {at.region.name}")
            write_cells(at.region, at.offset, cells[: target.size // 2])
        else:
            self._cells[self._vector_name(target)] = [*cells, *[0] * (32 - len(cells))]
        return instruction.following

    def _compute(self, mnemonic: str, sources: Sequence[Operand], count: int) -> Cells:
        rules = self._rules
        if mnemonic in _ZEROING:
            if sources[0] != sources[1]:
                raise NotProved("an exclusive or is modelled only where it clears a register")
            return [0] * count
        if mnemonic == "vpmovsxbw":
            return self._widened(sources[0])
        a, *others = map(self._read, sources)
        if mnemonic in _MOVES:
            return a[: {"vmovd": 2, "vmovq": 4}.get(mnemonic, count)]
        if size := _BROADCASTS.get(mnemonic):
            return [*a[:size]] * (count // size)
        (b,) = others
        if mnemonic in _SUMS:
            return [rules.add(x, y, _SUMS[mnemonic]) for x, y in zip(a, b, strict=True)]
        if mnemonic in _PRODUCTS:
            return [rules.multiply(_PRODUCTS[mnemonic], x, y) for x, y in zip(a, b, strict=True)]
        if mnemonic in _INTERLEAVINGS:
            run, first = _INTERLEAVINGS[mnemonic]
            starts = (group + first + i for group in range(0, count, _GROUP) for i in range(0, 4, run))
            return [cell for start in starts for source in (a, b) for cell in source[start : start + run]]
        if mnemonic == "vpshufb":
            return [self._picked(a, lane, pick) for lane, pick in enumerate(b)]
        pairs = [((a[i], a[i + 1]), (b[i], b[i + 1])) for i in range(0, count, 2)]
        if mnemonic == "vpmaddwd":
            return [cell for x, y in pairs for cell in rules.dot(x, y)]
        return [cell for x, y in pairs for cell in rules.add_wide(x, y, _WIDE_SUMS[mnemonic])]

    def _picked(self, cells: Cells, lane: int, pick: Cell) -> Cell:
        if isinstance(pick, int):
            high, low = divmod(pick & 0x8F8F, 256)
            if low < 16 and low % 2 == 0 and high == low + 1:
                return cells[lane - lane % _GROUP + low // 2]
        return self._rules.unknown("a shuffle of bytes does not move whole lanes")

    def _widened(self, source: Operand) -> Cells:
        if isinstance(source, Memory) and (at := self._place(source, 1)).region in self._chars:
            return self._chars[at.region][at.offset : at.offset + source.size]
        raise NotProved("only the bytes of a small operand can be widened")

    def _read(self, operand: Operand) -> Cells:
        if not isinstance(operand, Memory):
            assert isinstance(operand, Register)
            return self._cells.get(self._vector_name(operand), [UNWRITTEN] * 32)[: operand.size // 2]
        if operand.broadcast:
            raise NotProved("this form of the instruction is not modelled")
        if (at := self.address(operand)).region is self.memory.image:
            return self._constant(at.offset, operand.size)
        at = self._place(operand)
        if any(output.words for output in at.region.aliases):
            raise NotProved(f"{at.region.name} is read after the result, which may share it, is written")
        return read_cells(at.region, at.offset, operand.size // 2)

    def _constant(self, address: int, size: int) -> Cells:
        if (address, size) not in self._constants:
            if (data := self.code.constant(address, size)) is None:
                raise NotProved("a constant is not in read-only memory")
            shorts = (int.from_bytes(data[i : i + 2], "little") for i in range(0, size, 2))
            self._constants[address, size] = [signed(short, 16) for short in shorts]
        return self._constants[address, size]

    def _place(self, memory: Memory, unit: int = 2) -> Pointer:
        at = self.address(memory)
        if at.offset % unit:
            raise NotProved("an access cuts a 16-bit lane in two")
        self.memory.access(at, memory.size)
        return at

    def _vector_name(self, register: Register) -> str:
        if not register.name.startswith("zmm"):
            raise NotProved("this form of the instruction is not modelled")
        return register.name
