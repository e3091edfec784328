"""RV64 routines as text that GNU as and clang both read."""

from collections.abc import Mapping, Sequence

from ...spec.instruction import CustomInstruction
from ..common.built import Source
from ..common.code import (
    CALL,
    COMMENT,
    DIRECTIVE,
    FAR_CALL,
    FAR_JUMP,
    JUMP,
    LABEL,
    TABLE,
    Instruction,
    Routine,
)
from ..common.names import Names, comment_text, data_name
from ..common.sources import file_context
from .build import RiscvBuilt
from .code import BRANCHES, LOADS, SCRATCH, STORES

_SPELLED = {TABLE: "lla", CALL: "jal", FAR_CALL: "call", JUMP: "j", FAR_JUMP: "jump"}


def riscv_lines(built: RiscvBuilt, names: Names) -> dict[str, list[str]]:
    return {name: _lines(names, routine) for name, routine in built.code.items()}


def _lines(names: Names, routine: Routine) -> list[str]:
    """A far jump goes through a register, so it needs a landing pad."""
    far = {instruction.name for instruction in routine.instructions if instruction.mnemonic == FAR_JUMP}
    return [
        _line(names, routine.name, i) + (" LG_LANDING" if i.mnemonic == LABEL and i.name in far else "")
        for i in routine.instructions
    ]


def riscv_sources(
    built: RiscvBuilt, names: Names, contracts: Mapping[str, Sequence[str]], nasm: bool
) -> dict[str, Source]:
    """NASM knows no RISC-V."""
    module = built.module
    context = file_context(module, built.code, names, contracts, riscv_lines(built, names))
    macros = [_macro(custom) for custom in module.spec.extensions.get(module.target.name, ())]
    return {".S": Source("riscv.S.j2", {**context, "macros": macros})}


def _macro(custom: CustomInstruction) -> str:
    """A macro's head and body. Its name has a prefix, so that no mnemonic or register can be taken."""
    operands = ", ".join(["rd", *"abc"[: custom.sources]])
    form = "r4" if custom.sources == 3 else "r"
    parameter, added = (", imm", " + imm") if custom.immediate_bits else ("", "")
    encoding = f"{custom.opcode:#x}, {custom.funct3}, {custom.funct}{added}"
    return f"X_{custom.name}({operands}{parameter}) .insn {form} {encoding}, {operands}"


def _line(names: Names, routine: str, instruction: Instruction) -> str:
    mnemonic, name, immediate = instruction.mnemonic, instruction.name, instruction.immediate
    registers = [str(r) for r in (instruction.result, *instruction.sources) if r is not None]
    label = f".L{names.title(routine)}.{name}"
    if mnemonic == LABEL:
        return f"{label}:"
    if mnemonic in (COMMENT, DIRECTIVE):
        return f"\t/* {comment_text(name)} */" if mnemonic == COMMENT else f"\t{name}"
    if custom := instruction.custom:
        operands = [*registers, str(immediate)] if custom.immediate_bits else registers
        return f"\tX_{custom.name}({','.join(operands)})"
    if mnemonic in LOADS + STORES:
        operands = [registers[0], f"{immediate}({registers[1]})"]
    elif instruction.table:
        operands = [*registers, f".L{data_name(instruction.table)}" + (f"+{immediate}" if immediate else "")]
    elif mnemonic in (*BRANCHES, JUMP, FAR_JUMP):
        operands = [*registers, label, SCRATCH] if mnemonic == FAR_JUMP else [*registers, label]
    elif instruction.is_call:
        operands = [f".L{names.symbol(name)}"]
    elif mnemonic == "ret":
        operands = []
    else:
        operands = registers if immediate is None else [*registers, str(immediate)]
    return f"\t{_SPELLED.get(mnemonic, mnemonic)} {','.join(operands)}".rstrip()
