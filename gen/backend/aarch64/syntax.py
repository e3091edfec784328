"""AArch64 routines as text that GNU as and clang both read, for ELF, Mach-O and COFF.

The file's template defines what differs between those: R for a routine, PAGE and LOW for a
constant, and the macros that begin with LG.
"""

from collections.abc import Iterator, Mapping

from ..common.code import CALL, COMMENT, JUMP, LABEL, TABLE, UNWIND, Instruction, Routine
from ..common.names import Names, comment_text, data_name
from .build import ArmBuilt
from .code import PAGE

# The operands, by position, that are the low halves of their registers.
_HALVES = dict.fromkeys(("smull", "umull", "smaddl", "umaddl", "smsubl", "umsubl"), (1, 2))


def aarch64_lines(built: ArmBuilt, names: Names) -> dict[str, list[str]]:
    return {name: _routine_lines(names, routine) for name, routine in built.code.items()}


def _routine_lines(names: Names, routine: Routine) -> list[str]:
    """Labels are numbered afresh in each routine, and a jump says whether it goes back or forward."""
    labels = (i.name for i in routine.instructions if i.mnemonic == LABEL)
    jumps = {name: f"{number}f" for number, name in enumerate(labels, 1)}
    lines: list[str] = []
    for instruction in routine.instructions:
        if instruction.mnemonic == LABEL:
            number = jumps[instruction.name].removesuffix("f")
            jumps[instruction.name] = f"{number}b"
            lines.append(f"{number}:")
        else:
            lines += _lines(names, jumps, instruction)
    return lines


def _lines(names: Names, jumps: Mapping[str, str], instruction: Instruction) -> Iterator[str]:
    mnemonic, name = instruction.mnemonic, instruction.name
    if mnemonic == COMMENT:
        yield f"\t/* {comment_text(name)} */"
    elif mnemonic == UNWIND:
        yield f"\t{name}"
    elif mnemonic == CALL:
        yield f"\tbl R({names.title(name)})"
    elif mnemonic == TABLE:
        assert instruction.table
        table, register = data_name(instruction.table), instruction.result
        added = f"+{instruction.immediate}" if instruction.immediate else ""
        yield f"\tadrp {register},PAGE({table}){added}"
        yield f"\tadd {register},{register},LOW({table}){added}"
    else:
        label = [jumps[name]] if name else []
        mnemonic, operands = (
            _transfer(instruction) if instruction.is_load or instruction.is_store else _plain(instruction)
        )
        yield f"\t{mnemonic} {','.join([*operands, *label])}".rstrip()


def _registers(instruction: Instruction) -> list[str]:
    return [str(r) for r in (instruction.result, instruction.partner, *instruction.sources) if r is not None]


def _plain(instruction: Instruction) -> tuple[str, list[str]]:
    operands, number = _registers(instruction), instruction.immediate
    for position in _HALVES.get(instruction.mnemonic, ()):
        operands[position] = _half(operands[position])
    if number is not None:
        operands.append(f"#{number}" if abs(number) < PAGE else f"#{number % (1 << 64):#x}")
    operands += [instruction.suffix] if instruction.suffix else []
    return "b" if instruction.mnemonic == JUMP else instruction.mnemonic, operands


def _transfer(instruction: Instruction) -> tuple[str, list[str]]:
    assert instruction.access
    mnemonic, size, offset = instruction.mnemonic, instruction.access.size, instruction.immediate or 0
    *registers, base = _registers(instruction)
    if mnemonic[2] == "r" and (offset < 0 or offset % size):
        mnemonic = f"{mnemonic[:2]}ur{mnemonic[3:]}"
    registers = [_half(register) if size < 8 and "rs" not in mnemonic else register for register in registers]
    return mnemonic, [*registers, f"[{base},#{offset}]" if offset else f"[{base}]"]


def _half(register: str) -> str:
    return f"w{register[1:]}" if register[0] == "x" else register
