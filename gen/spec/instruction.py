"""A custom RV64 instruction, as a spec declares it."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

Operator = Literal["+", "-", "*", "<<", ">>", "low", "signed"]
_APPLY: dict[Operator, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "low": lambda x, bits: x % (1 << bits),
    "signed": lambda x: x - (x >> 63 << 64),
}


@dataclass(frozen=True)
class Operation:
    """On unbounded integers. `low` keeps the low bits, and `signed` reads a register as two's complement.

    The second operand of `<<`, `>>` and `low` is a count of bits: a number or `imm`.
    """

    operator: Operator
    operands: tuple["Meaning", ...]


# The names are `a`, `b` and `c`, for rs1, rs2 and rs3 as unsigned words, and `imm`.
Meaning = Operation | str | int


@dataclass(frozen=True)
class CustomInstruction:
    """rd gets `meaning` modulo 2^64.

    With three sources the format is R4, and `funct` is funct2. With two it is R, and funct7 is `funct` plus
    an immediate below 2^`immediate_bits`.
    """

    name: str
    opcode: int
    funct3: int
    funct: int
    sources: int
    immediate_bits: int
    meaning: Meaning
    latency: int

    @property
    def match(self) -> int:
        """The instruction's word, under `mask`."""
        return self.opcode | self.funct3 << 12 | self.funct << 25

    @property
    def mask(self) -> int:
        funct = 0x3 if self.sources == 3 else 0x7F >> self.immediate_bits << self.immediate_bits
        return 0x7F | 0x7 << 12 | funct << 25

    @property
    def multiplies(self) -> bool:
        return any(part.operator == "*" for part in operations(self.meaning))

    def result(self, a: int, b: int, c: int = 0, imm: int = 0) -> int:
        return evaluate(self.meaning, {"a": a, "b": b, "c": c, "imm": imm}) % (1 << 64)


def evaluate(meaning: Meaning, names: Mapping[str, int]) -> int:
    if isinstance(meaning, Operation):
        return _APPLY[meaning.operator](*(evaluate(operand, names) for operand in meaning.operands))
    return names[meaning] if isinstance(meaning, str) else meaning


def operations(meaning: Meaning) -> Iterator[Operation]:
    if isinstance(meaning, Operation):
        yield meaning
        for operand in meaning.operands:
            yield from operations(operand)
