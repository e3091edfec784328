"""Decodes RV64 with Capstone, and custom instructions by the encodings that the spec declares.

Custom instructions are trusted to mean what the spec says, in a time that does not depend on their data.
"""

import re
from collections.abc import Mapping, Sequence
from functools import partial

import capstone  # type: ignore[import-untyped]

from ....gen.spec.instruction import CustomInstruction, Meaning, evaluate
from ...errors import NotProved
from ...prove.instruction import Abi, Instruction, Memory, Operand, Register, word_rule
from ...prove.terms import Term, Terms, signed

_ARGUMENTS = tuple(f"a{number}" for number in range(8))
_REGISTERS = (
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *_ARGUMENTS,
    *(f"s{number}" for number in range(2, 12)),
    *(f"t{number}" for number in range(3, 7)),
)
_SAVED = ("gp", "tp", *(f"s{number}" for number in range(12)))
# Capstone prints these short forms.
_ALIASES = {
    "mv": "addi {0}, {1}, 0",
    "not": "xori {0}, {1}, -1",
    "neg": "sub {0}, zero, {1}",
    "sext.w": "addiw {0}, {1}, 0",
    "seqz": "sltiu {0}, {1}, 1",
    "snez": "sltu {0}, zero, {1}",
    "blez": "bge zero, {0}, {1}",
    "bgtz": "blt zero, {0}, {1}",
    **{f"{name}z": f"{name} {{0}}, zero, {{1}}" for name in ("beq", "bne", "blt", "bge")},
}
ARITHMETIC = {
    **{name + suffix: name for name in ("add", "and", "or", "xor") for suffix in ("", "i")},
    **{
        name + suffix: ours
        for name, ours in (("sll", "shl"), ("srl", "shr"), ("sra", "sar"))
        for suffix in ("", "i")
    },
    "sub": "sub",
    "mul": "imul",
}
COMPUTED = {
    "addiw": word_rule(lambda t, a, b: t.unary("extend", t.binary("add", a, b), 32)),
    "mulhu": word_rule(lambda t, a, b: t.multiply_words(a, b)[1]),
    "sltu": word_rule(Terms.below),
    "sltiu": word_rule(Terms.below),
}
BRANCHES = {"beq": "je", "bne": "jne", "blt": "jl", "bge": "jge", "bltu": "jb", "bgeu": "jae"}
_ACCESSES = {"ld": 8, "lbu": 1, "sd": 8, "sb": 1}
_OPERATORS = {"+": "plus", "-": "minus", "*": "times"}


class Rv64Decoder:
    abi = Abi("sp", _ARGUMENTS, _SAVED, ("gp", "tp", "s0"), "a0", "ra", kept_unless_written=_SAVED)
    alignment = 1

    def __init__(self, custom: Sequence[CustomInstruction]) -> None:
        self._custom = custom
        self._decoder = capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV64)

    def decode(self, window: bytes, address: int) -> Instruction:
        if found := self._extension(window):
            return _custom_instruction(*found, address + 4)
        mnemonic, operands = self._parse(window)
        match mnemonic, operands:
            case "auipc", [Register() as target, int(upper)]:
                return self._relative(target, address + signed(upper << 12, 32), window[4:], address + 4)
            case "j" | "jal", [int(offset)]:
                return Instruction("jmp" if mnemonic == "j" else "call", (address + offset,), address + 4)
            case _, [left, right, int(offset)] if mnemonic in BRANCHES:
                return Instruction(BRANCHES[mnemonic], (left, right, address + offset), address + 4)
        return _straight(mnemonic, operands, address + 4)

    def text(self, window: bytes, address: int) -> str:
        if found := self._extension(window):
            return f"{found[0].name} {', '.join(_fields(found[1])[: 1 + found[0].sources])}"
        return " ".join(self._disassemble(window)).strip()

    def _extension(self, window: bytes) -> tuple[CustomInstruction, int] | None:
        word = int.from_bytes(window[:4], "little")
        return next(((custom, word) for custom in self._custom if word & custom.mask == custom.match), None)

    def _disassemble(self, window: bytes) -> tuple[str, str]:
        for _, size, mnemonic, operands in self._decoder.disasm_lite(window[:4], 0):
            if size == 4:
                return mnemonic, operands
        return ".word", f"{int.from_bytes(window[:4], 'little'):#x}"

    def _parse(self, window: bytes) -> tuple[str, list[Operand]]:
        mnemonic, text = self._disassemble(window)
        if mnemonic in _ALIASES:
            mnemonic, text = _ALIASES[mnemonic].format(*text.split(", ")).split(" ", 1)
        return mnemonic, [_operand(word, _ACCESSES.get(mnemonic, 0)) for word in text.split(", ") if word]

    def _relative(self, target: Register, upper: int, window: bytes, following: int) -> Instruction:
        """Only the two pairs that make an address or a call."""
        match self._parse(window):
            case "addi", [first, second, int(lower)] if first == second == target:
                return Instruction(
                    "lea", (target, Memory("rip", None, 1, upper + lower, 0, False)), following + 4
                )
            case "jalr", [Register("ra"), Register("ra"), int(lower)] if target.name == "ra":
                return Instruction("call", (upper + lower,), following + 4)
            case "jalr", [Register("ra")] if target.name == "ra":
                return Instruction("call", (upper,), following + 4)
        raise NotProved("this use of the program counter is not modelled")


def _operand(text: str, size: int) -> Operand:
    """The zero register is the number 0."""
    if text in _REGISTERS:
        return 0 if text == "zero" else Register(text, 8)
    if not (found := re.fullmatch(r"(-?(?:0x[0-9a-f]+|\d+))(?:\((\w+)\))?", text)):
        raise NotProved("unknown instruction")
    return Memory(found[2], None, 1, int(found[1], 0), size, False) if found[2] else int(found[1], 0)


def _straight(mnemonic: str, operands: Sequence[Operand], following: int) -> Instruction:
    match mnemonic, operands:
        case "ret" | "nop", []:
            return Instruction(mnemonic, (), following)
        case "sd" | "sb", [source, Memory() as place]:
            return Instruction("mov", (place, source), following)
        case "ld" | "lbu", [Register() as target, Memory() as place]:
            return Instruction("mov" if place.size == 8 else "movzx", (target, place), following)
        case "lui", [Register() as target, int(upper)]:
            return Instruction("mov", (target, signed(upper << 12, 32)), following)
        case ("add" | "addi", [Register() as target, source, 0] | [Register() as target, 0, source]):
            return Instruction("mov", (target, source), following)
        case _, [Register(), _, _] if mnemonic in ARITHMETIC:
            return Instruction(ARITHMETIC[mnemonic], tuple(operands), following)
        case _, [Register(), _, _] if mnemonic in COMPUTED:
            return Instruction(mnemonic, tuple(operands), following, computation=COMPUTED[mnemonic])
    raise NotProved("unknown instruction")


def _fields(word: int) -> list[str]:
    """rd, rs1, rs2 and rs3."""
    return [_REGISTERS[word >> position & 31] for position in (7, 15, 20, 27)]


def _custom_instruction(custom: CustomInstruction, word: int, following: int) -> Instruction:
    operands = tuple(_operand(name, 0) for name in _fields(word)[: 1 + custom.sources])
    if not isinstance(operands[0], Register):
        raise NotProved("unknown instruction")
    rule = partial(_result, custom.meaning, word >> 25 & (1 << custom.immediate_bits) - 1)
    return Instruction("custom", operands, following, computation=word_rule(rule))


def _result(meaning: Meaning, immediate: int, terms: Terms, *sources: Term) -> Term:
    return terms.word(_exact(terms, meaning, dict(zip("abc", sources, strict=False)), immediate))


def _exact(terms: Terms, meaning: Meaning, words: Mapping[str, Term], immediate: int) -> Term:
    if isinstance(meaning, int) or meaning == "imm":
        return terms.integer(evaluate(meaning, {"imm": immediate}))
    if isinstance(meaning, str):
        return terms.exact("unsigned", words[meaning])
    first, *rest = meaning.operands
    if meaning.operator == "signed":
        if not isinstance(first, str) or first not in words:
            raise NotProved("only a register can be read as signed")
        return terms.exact("signed", words[first])
    left = _exact(terms, first, words, immediate)
    if meaning.operator in _OPERATORS:
        return terms.exact(_OPERATORS[meaning.operator], left, _exact(terms, rest[0], words, immediate))
    bits = evaluate(rest[0], {"imm": immediate})
    if meaning.operator == "<<":
        return terms.exact("times", left, terms.integer(1 << bits))
    return terms.exact("floor" if meaning.operator == ">>" else "low", left, bits=bits)
