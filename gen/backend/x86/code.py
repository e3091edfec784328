"""x86-64 code. Operands are in Intel's order, and a string names a register."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from ...limb.ir import Comment, Constant, Table

JUMP_IF = {"==": "je", "!=": "jne", "<": "jl", ">=": "jge"}


@dataclass(frozen=True, slots=True)
class Memory:
    """`size` bytes at base + index + offset. With `broadcast`, one word that fills that many lanes."""

    base: str | Constant | Table
    offset: int = 0
    index: str | None = None
    size: int = 8
    broadcast: int = 0


@dataclass(frozen=True)
class Label:
    """Numbered within its function."""

    number: int


@dataclass(frozen=True)
class Callee:
    name: str


MachineOperand = str | int | Memory | Label | Callee


@dataclass(frozen=True, slots=True)
class Instruction:
    """`runs` is how often one call executes it, counting once a loop whose length the caller sets."""

    mnemonic: str
    operands: tuple[MachineOperand, ...] = ()
    runs: float = 1
    spill: bool = False


@dataclass(frozen=True)
class Unwind:
    """Tells an unwinder what the instruction before it did.

    A prologue ends at `set_rbp` or at `ready`. In a frame without rbp, `depth` is how far rsp then lies below
    the caller's. Win64's adapters give none, as no other system unwinds them.
    """

    event: Literal["pushed_rbp", "set_rbp", "left", "ready", "pushed", "allocated", "saved", "freed"]
    register: str = ""
    offset: int = 0
    depth: int = 0


Line = Instruction | Label | Comment | Unwind


@dataclass(frozen=True)
class Routine:
    """Takes System V's arguments, and changes no register that System V saves.

    `stack_bytes` counts the return address and the frame, but no callee.
    """

    name: str
    parameters: int
    lines: tuple[Line, ...]
    stack_bytes: int
    frame_start: int = 0  # of the function's buffers, above the stack pointer
    epilogue: int = 1  # how many of the lines

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [line for line in self.lines if isinstance(line, Instruction)]

    @property
    def calls(self) -> list[tuple[str, float]]:
        return [(o.name, i.runs) for i in self.instructions for o in i.operands if isinstance(o, Callee)]

    def renamed(self, names: Mapping[str, str]) -> "Routine":
        """Itself and its callees."""

        def renamed_line(line: Line) -> Line:
            match line:
                case Instruction(operands=(Callee(name),)) if name in names:
                    return replace(line, operands=(Callee(names[name]),))
            return line

        return replace(self, name=names.get(self.name, self.name), lines=tuple(map(renamed_line, self.lines)))


class Listing:
    """Lines as they are made."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.runs: float = 1

    def put(self, mnemonic: str, *operands: MachineOperand, spill: bool = False) -> Instruction:
        instruction = Instruction(mnemonic, operands, self.runs, spill)
        self.lines.append(instruction)
        return instruction
