"""The instructions and constants of a linked file."""

from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from ..errors import NotProved
from .instruction import Instruction, Memory, Operand, Register
from .terms import signed
from .x86 import X86

__all__ = ["Code", "Instruction", "Memory", "Operand", "Register", "signed"]

_LONGEST = 15
_EXECUTABLE, _WRITABLE = 1, 2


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
        self._machine = X86()
        self.abi = self._machine.abi
        self._decoded: dict[int, Instruction] = {}

    def constant(self, address: int, size: int) -> bytes | None:
        """None unless the bytes are read-only."""
        for start, data, _ in self._segments:
            if start <= address <= start + len(data) - size:
                return data[address - start : address - start + size]
        return None

    def instruction(self, address: int) -> Instruction:
        if address not in self._decoded:
            self._decoded[address] = self._machine.decode(self._window(address), address)
        return self._decoded[address]

    def describe(self, address: int) -> str:
        start, name = max(((at, name) for name, at in self.symbols.items() if at <= address), default=(0, ""))
        try:
            return f"`{self._machine.text(self._window(address), address)}` at {name}+{address - start:#x}"
        except NotProved:
            return f"address {address:#x}"

    def _window(self, address: int) -> bytes:
        for start, data, flags in self._segments:
            if flags & _EXECUTABLE and start <= address < start + len(data):
                return data[address - start : address - start + _LONGEST]
        raise NotProved("control leaves the read-only code")
