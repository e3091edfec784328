"""Machine code as lines for GNU as and clang, or for NASM. The templates define the macros used here."""

from collections.abc import Mapping

from ...limb.ir import Comment, Constant, Table
from ..common.names import Names, comment_text
from .code import Callee, Instruction, Label, MachineOperand, Memory, Routine, Unwind
from .data import Datum

SHORT_NAMES = {f"{width}mm{n}": f"{width.upper()}{n}" for width in "xyz" for n in range(32)}
_NASM_SIZES = {1: "byte", 2: "word", 8: "qword"}
# As instructions and Win64 number them. DWARF differs on rbp, and is not asked about rsi or rdi.
_REGISTER_NUMBERS = {"rbx": 3, "rbp": 5, "rsi": 6, "rdi": 7, **{f"r{n}": n for n in range(12, 16)}}
_DWARF_NUMBERS = {**_REGISTER_NUMBERS, "rbp": 6}
_PUSH_NONVOL, _ALLOC_LARGE, _ALLOC_SMALL, _SAVE_XMM128 = 0, 1, 2, 8
_CFA_OFFSET, _DEF_CFA_OFFSET = 0x80, 0x0E


class Gas:
    """AT&T syntax, in which no symbol can be mistaken for a register.

    Vector registers are a third of the text, so they have the short names of Go's assembler: Y3 is %ymm3.
    """

    def __init__(self, names: Names, data: Mapping[Constant | Table, Datum]) -> None:
        self._names, self._data = names, data

    def lines(self, routine: Routine) -> list[str]:
        lines: list[str] = []
        passed: set[Label] = set()
        for line in routine.lines:
            match line:
                case Instruction(mnemonic, (Label() as label,)):
                    lines.append(f"\t{mnemonic} {self._jump(label, label in passed)}")
                case Instruction():
                    lines.append("\t" + self._instruction(line).rstrip())
                case Label():
                    passed.add(line)
                    lines.append(self._label(line) + ":")
                case Comment(text):
                    lines.append("\t" + self._comment(comment_text(text)))
                case Unwind("pushed" | "allocated" | "saved" | "freed"):
                    lines += ["\t" + code for code in self._unwind_codes(line)]
                case Unwind(event):
                    lines.append(f"\tLG_{event.upper()}")
        return lines

    def _unwind_codes(self, unwind: Unwind) -> list[str]:
        register, offset, depth = f"%{unwind.register}", unwind.offset, unwind.depth
        if unwind.event == "pushed":
            return [f"LG_PUSHED({register}, {depth})" if depth else f"LG_SEH(.seh_pushreg {register})"]
        if unwind.event == "allocated":
            return [f"LG_ALLOCATED({offset}, {depth})" if depth else f"LG_SEH(.seh_stackalloc {offset})"]
        return [f"LG_FREED({depth})" if unwind.event == "freed" else f"LG_SAVED({register}, {offset})"]

    def _comment(self, text: str) -> str:
        return f"/* {text} */"

    def _label(self, label: Label) -> str:
        return str(label.number)

    def _jump(self, label: Label, backward: bool) -> str:
        return self._label(label) + ("b" if backward else "f")

    def _instruction(self, instruction: Instruction) -> str:
        mnemonic, operands = instruction.mnemonic, instruction.operands
        if mnemonic == "call" and isinstance(operands[0], str):
            return f"call *%{operands[0]}"
        if mnemonic == "movzx":
            mnemonic = {1: "movzbl", 2: "movzwl"}[_memory_size(instruction)]
        elif size := _unstated_size(instruction):
            mnemonic += {1: "b", 8: "q"}[size]
        return f"{mnemonic} {','.join(self._operand(operand) for operand in reversed(operands))}"

    def _operand(self, operand: MachineOperand) -> str:
        match operand:
            case str():
                return SHORT_NAMES.get(operand) or "%" + operand
            case int():
                return f"${operand}"
            case Memory(str(base), offset, index):
                return f"{offset or ''}(%{base}{f',%{index}' if index else ''})"
            case Memory(Constant() | Table() as data, offset):
                return f"{f'{offset}+' if offset else ''}K({self._data[data].name}){_broadcast(operand)}"
        assert isinstance(operand, Callee)
        return f"R({self._names.title(operand.name)})"


class Nasm(Gas):
    def _unwind_codes(self, unwind: Unwind) -> list[str]:
        """NASM has no directives for these, so they are bytes."""
        codes = {"LG_SEH": _win64_code(unwind), "LG_CFI": _dwarf_rules(unwind)}
        return [f"{macro} {', '.join(map(hex, code))}" for macro, code in codes.items() if code]

    def _comment(self, text: str) -> str:
        return f"; {text}"

    def _label(self, label: Label) -> str:
        return f".L{label.number}"

    def _jump(self, label: Label, backward: bool) -> str:
        return self._label(label)

    def _instruction(self, instruction: Instruction) -> str:
        size = (_memory_size if instruction.mnemonic == "movzx" else _unstated_size)(instruction)
        stated = f"{_NASM_SIZES[size]} " if size else ""
        operands = (
            (stated if isinstance(o, Memory) else "") + self._operand(o) for o in instruction.operands
        )
        return f"{instruction.mnemonic} {', '.join(operands)}"

    def _operand(self, operand: MachineOperand) -> str:
        match operand:
            case Memory(str(base), offset, index):
                return f"[{base}{f'+{index}' if index else ''}{_signed(offset)}]"
            case Memory(Constant() | Table() as data, offset):
                return f"[rel data_{self._data[data].name}{_signed(offset)}]{_broadcast(operand)}"
            case Callee(name):
                return f"LG_LOCAL({self._names.symbol(name)})"
        return str(operand)


def _win64_code(unwind: Unwind) -> bytes:
    """An UNWIND_CODE. An epilogue has none."""
    if unwind.event == "pushed":
        return bytes([_REGISTER_NUMBERS[unwind.register] << 4 | _PUSH_NONVOL])
    if unwind.event == "allocated" and unwind.offset <= 128:
        return bytes([unwind.offset // 8 - 1 << 4 | _ALLOC_SMALL])
    if unwind.event == "allocated":
        return bytes([_ALLOC_LARGE]) + (unwind.offset // 8).to_bytes(2, "little")
    if unwind.event == "saved":
        number = int(unwind.register.removeprefix("xmm"))
        return bytes([number << 4 | _SAVE_XMM128]) + (unwind.offset // 16).to_bytes(2, "little")
    return b""


def _dwarf_rules(unwind: Unwind) -> bytes:
    if not unwind.depth:
        return b""
    # Two bytes of LEB128 hold any frame below a page.
    rules = bytes([_DEF_CFA_OFFSET, 0x80 | unwind.depth & 0x7F, unwind.depth >> 7])
    if unwind.event == "pushed":
        rules += bytes([_CFA_OFFSET | _DWARF_NUMBERS[unwind.register], unwind.depth // 8])
    return rules


def _unstated_size(instruction: Instruction) -> int:
    """The size of a memory operand, where no register implies it."""
    if any(isinstance(operand, str) for operand in instruction.operands):
        return 0
    return _memory_size(instruction)


def _memory_size(instruction: Instruction) -> int:
    return next((operand.size for operand in instruction.operands if isinstance(operand, Memory)), 0)


def _signed(offset: int) -> str:
    return f"{offset:+d}" if offset else ""


def _broadcast(memory: Memory) -> str:
    return f"{{1to{memory.broadcast}}}" if memory.broadcast else ""
