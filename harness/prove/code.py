"""The instructions and constants of a linked x86-64 file, decoded by iced-x86."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import iced_x86 as iced
from elftools.elf.elffile import ELFFile

from ..errors import NotProved


def _names(constants: object) -> dict[int, str]:
    return {value: name.lower() for name, value in vars(constants).items() if name.isupper()}


_MNEMONICS, _REGISTERS, _KINDS = _names(iced.Mnemonic), _names(iced.Register), _names(iced.OpKind)
_LONGEST = 15
_EXECUTABLE, _WRITABLE = 1, 2


@dataclass(frozen=True, slots=True)
class Register:
    """`name` is the whole register's: rax for al, and zmm1 for xmm1."""

    name: str
    size: int


@dataclass(frozen=True, slots=True)
class Memory:
    """With the base rip, `offset` is the address itself."""

    base: str
    index: str | None
    scale: int
    offset: int
    size: int
    broadcast: bool


Operand = Register | Memory | int


@dataclass(frozen=True, slots=True)
class Instruction:
    """The destination comes first. An integer is a signed immediate, or a branch's target."""

    mnemonic: str
    operands: tuple[Operand, ...]
    following: int


class Code:
    """Decodes from wherever control arrives, so that no bytes can hide inside another instruction."""

    def __init__(self, program: Path) -> None:
        with program.open("rb") as stream:
            elf: Any = ELFFile(stream)
            self._segments: list[tuple[int, bytes, int]] = [
                (segment["p_vaddr"], segment.data(), segment["p_flags"])
                for segment in elf.iter_segments("PT_LOAD")
                if not segment["p_flags"] & _WRITABLE
            ]
            symbols = [s for table in elf.iter_sections("SHT_SYMTAB") for s in table.iter_symbols()]
            # A local symbol may have the name of a global one, which callers get. ELF lists globals last.
            self.symbols: dict[str, int] = {s.name: s["st_value"] for s in symbols if s["st_value"]}
        self._decoded: dict[int, Instruction] = {}

    def constant(self, address: int, size: int) -> bytes | None:
        """None unless the bytes are read-only."""
        for start, data, _ in self._segments:
            if start <= address <= start + len(data) - size:
                return data[address - start : address - start + size]
        return None

    def instruction(self, address: int) -> Instruction:
        if address not in self._decoded:
            self._decoded[address] = _translate(self._decode(address))
        return self._decoded[address]

    def describe(self, address: int) -> str:
        start, name = max(((at, name) for name, at in self.symbols.items() if at <= address), default=(0, ""))
        try:
            return f"`{self._decode(address):gs}` at {name}+{address - start:#x}"
        except NotProved:
            return f"address {address:#x}"

    def _decode(self, address: int) -> iced.Instruction:
        for start, data, flags in self._segments:
            if flags & _EXECUTABLE and start <= address < start + len(data):
                window = data[address - start : address - start + _LONGEST]
                return iced.Decoder(64, window, ip=address).decode()
        raise NotProved("control leaves the read-only code")


def _translate(raw: iced.Instruction) -> Instruction:
    if raw.op_mask or raw.segment_prefix or raw.has_lock_prefix or raw.has_rep_prefix or raw.has_repne_prefix:
        raise NotProved("no mask or prefix is modelled")
    if raw.is_stack_instruction and abs(raw.stack_pointer_increment) != 8:
        raise NotProved("the stack is modelled only in whole words")
    # Intel and AMD disagree on what an operand-size prefix does to a branch.
    if raw.flow_control != iced.FlowControl.NEXT and raw.len > _plain_length(raw):
        raise NotProved("no prefix on a branch is modelled")
    operands = tuple(_operand(raw, number) for number in range(raw.op_count))
    return Instruction(_MNEMONICS[raw.mnemonic], operands, raw.next_ip)


def _plain_length(raw: iced.Instruction) -> int:
    return iced.Encoder(64).encode(raw, raw.ip) if not raw.is_invalid else _LONGEST


def _operand(raw: iced.Instruction, number: int) -> Operand:
    kind = _KINDS[raw.op_kind(number)]
    if kind == "register":
        register = raw.op_register(number)
        if _REGISTERS[register] in ("ah", "bh", "ch", "dh"):
            raise NotProved("no high byte register is modelled")
        kinds = iced.RegisterExt.is_gpr, iced.RegisterExt.is_vector_register, iced.RegisterExt.is_k
        if not any(is_kind(register) for is_kind in kinds):
            raise NotProved("this register is not modelled")
        return Register(_REGISTERS[iced.RegisterExt.full_register(register)], iced.RegisterExt.size(register))
    if kind == "near_branch64":
        return raw.near_branch_target
    if kind.startswith("immediate"):
        return signed(raw.immediate(number))
    base, index = raw.memory_base, raw.memory_index
    plain = base == iced.Register.RIP or iced.RegisterExt.is_gpr64(base)
    if kind != "memory" or not plain or (index and not iced.RegisterExt.is_gpr64(index)):
        raise NotProved("this form of operand is not modelled")
    return Memory(
        _REGISTERS[base],
        _REGISTERS[index] if index else None,
        raw.memory_index_scale,
        signed(raw.memory_displacement),
        iced.MemorySizeExt.size(raw.memory_size),
        raw.is_broadcast,
    )


def signed(value: int, bits: int = 64) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half
