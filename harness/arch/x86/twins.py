"""Whether two assemblers made the same code, so that running one program vouches for the other.

Their bytes differ in padding and in the choice among encodings. So both programs are followed from each
export along every branch, and must have the same instructions and the same constants at each step.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile
from iced_x86 import Code, Decoder, FlowControl, Instruction, Mnemonic, OpKind, RegisterExt

_BRANCHES = (FlowControl.CALL, FlowControl.CONDITIONAL_BRANCH, FlowControl.UNCONDITIONAL_BRANCH)
# Of a number into a whole register. NASM shortens `mov rcx, 4` to `mov ecx, 4`.
_LOADS = (Code.MOV_R32_IMM32, Code.MOV_RM64_IMM32, Code.MOV_R64_IMM64)
_ENDS = (FlowControl.RETURN, FlowControl.UNCONDITIONAL_BRANCH)


@dataclass(frozen=True)
class _Program:
    symbols: dict[str, int]
    code: dict[int, Instruction]
    data: bytes
    data_address: int

    def at(self, address: int) -> Instruction | None:
        while (found := self.code.get(address)) is not None and found.mnemonic == Mnemonic.NOP:
            address = found.next_ip
        return found

    def meaning(self, instruction: Instruction) -> object:
        """What it does, but for where it branches. None if that could depend on where the code lies."""
        if instruction.flow_control in _BRANCHES:
            return instruction.mnemonic
        if instruction.flow_control not in (FlowControl.NEXT, FlowControl.RETURN):
            return None
        if instruction.code in _LOADS and instruction.op0_kind == OpKind.REGISTER:
            return RegisterExt.full_register(instruction.op0_register), instruction.immediate(1)
        if instruction.is_ip_rel_memory_operand:
            offset = instruction.ip_rel_memory_address - self.data_address
            if not 0 <= offset < len(self.data):
                return None
            instruction = instruction.copy()
            instruction.memory_displacement = offset
        return str(instruction)


def same_code(first: Path, second: Path, symbols: Sequence[str]) -> bool:
    """Of two linked x86-64 programs. False where it cannot tell."""
    a, b = _load(first), _load(second)
    # No instruction needs more alignment than a vector's.
    if a.data != b.data or (a.data_address - b.data_address) % 64:
        return False
    pending = [(a.symbols[symbol], b.symbols[symbol]) for symbol in symbols]
    seen = set()
    while pending:
        if (pair := pending.pop()) in seen:
            continue
        seen.add(pair)
        x, y = a.at(pair[0]), b.at(pair[1])
        if x is None or y is None or (meaning := a.meaning(x)) is None or meaning != b.meaning(y):
            return False
        if x.flow_control in _BRANCHES:
            pending.append((x.near_branch_target, y.near_branch_target))
        if x.flow_control not in _ENDS:
            pending.append((x.next_ip, y.next_ip))
    return True


def _load(program: Path) -> _Program:
    with program.open("rb") as stream:
        elf: Any = ELFFile(stream)
        text, data, table = map(elf.get_section_by_name, (".text", ".rodata", ".symtab"))
        return _Program(
            {s.name: s["st_value"] for s in table.iter_symbols() if s["st_info"]["bind"] != "STB_LOCAL"},
            {found.ip: found for found in Decoder(64, text.data(), ip=text["sh_addr"])} if text else {},
            data.data() if data else b"",
            data["sh_addr"] if data else 0,
        )
