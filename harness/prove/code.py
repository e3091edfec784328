"""The instructions and constants of a linked file."""

from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from ..errors import NotProved
from .instruction import Decoder, Instruction, Memory, Register

_LONGEST = 15
_EXECUTABLE, _WRITABLE = 1, 2


class Located(NotProved):
    """It already names the instruction at fault."""


class Code:
    """Decodes from wherever control arrives, so that no bytes can hide inside another instruction."""

    def __init__(self, program: Path, decoder: Decoder) -> None:
        with program.open("rb") as stream:
            elf: Any = ELFFile(stream)
            self._segments: list[tuple[int, bytes, int]] = [
                (segment["p_vaddr"], segment.data(), segment["p_flags"])
                for segment in elf.iter_segments("PT_LOAD")
                if not segment["p_flags"] & _WRITABLE
            ]
            symbols = [s for table in elf.iter_sections("SHT_SYMTAB") for s in table.iter_symbols()]
            # A local symbol may have the name of a global one, which callers get. ELF lists globals last.
            self.symbols: dict[str, int] = {
                s.name: s["st_value"] for s in symbols if s["st_value"] and s.name[:1] not in "$"
            }
            data = elf.get_section_by_name(".rodata")
            self.tables: tuple[int, bytes] = (data["sh_addr"], data.data()) if data else (0, b"")
        self._decoder, self.abi = decoder, decoder.abi
        self._preserved: dict[int, tuple[str, ...]] = {}
        self._decoded: dict[int, Instruction] = {}

    def constant(self, address: int, size: int) -> bytes | None:
        """None unless the bytes are read-only."""
        for start, data, _ in self._segments:
            if start <= address <= start + len(data) - size:
                return data[address - start : address - start + size]
        return None

    def instruction(self, address: int) -> Instruction:
        if address not in self._decoded:
            try:
                self._decoded[address] = self._decoder.decode(self._window(address), address)
            except NotProved as reason:
                raise self.located(reason, address) from None
        return self._decoded[address]

    def preserved(self, entry: int) -> tuple[str, ...]:
        """The registers that a subroutine must preserve, and those that it never writes."""
        if entry not in self._preserved:
            others = set(self.abi.kept_unless_written)
            self._preserved[entry] = *self.restored(entry), *sorted(others and others - self._written(entry))
        return self._preserved[entry]

    def restored(self, entry: int) -> tuple[str, ...]:
        """The registers that each proof of a subroutine must show it to preserve.

        Beyond those that all must, they are the ones that it seems to save, as it starts by storing them.
        """
        unsaved, saved = set(self.abi.saved) - set(self.abi.saved_inside), []
        while unsaved:
            instruction = self.instruction(entry)
            match instruction.mnemonic, instruction.operands:
                case "mov", [Memory(self.abi.stack), Register(name)]:
                    saved += [name] if name in unsaved else []
                case ("nop", _) | ("add", [Register(self.abi.stack), *_]):
                    pass
                case _:
                    break
            entry = instruction.following
        return *self.abi.saved_inside, *saved

    def _written(self, entry: int) -> set[str]:
        """Where every register that an instruction writes is among its outputs or its clobbers."""
        pending, seen, written = [entry], set(), set[str]()
        while pending:
            if (address := pending.pop()) in seen:
                continue
            seen.add(address)
            instruction = self.instruction(address)
            mnemonic, operands = instruction.mnemonic, instruction.operands
            pending += [] if mnemonic in ("jmp", "ret") else [instruction.following]
            if mnemonic == "call" or mnemonic.startswith("j"):
                pending += [target for target in operands[-1:] if isinstance(target, int)]
            elif mnemonic != "cmp":
                outputs = (o.name for o in instruction.destinations if isinstance(o, Register))
                written.update(instruction.clobbers, outputs)
        return written

    def located(self, reason: NotProved, address: int) -> Located:
        """Blames this instruction, unless the reason names another already, as it may one in a callee."""
        return reason if isinstance(reason, Located) else Located(f"{reason}: {self.describe(address)}")

    def describe(self, address: int) -> str:
        address -= address % self._decoder.alignment
        start, name = max(((at, name) for name, at in self.symbols.items() if at <= address), default=(0, ""))
        try:
            return f"`{self._decoder.text(self._window(address), address)}` at {name}+{address - start:#x}"
        except NotProved:
            return f"address {address:#x}"

    def _window(self, address: int) -> bytes:
        address -= address % self._decoder.alignment
        for start, data, flags in self._segments:
            if flags & _EXECUTABLE and start <= address < start + len(data):
                return data[address - start : address - start + _LONGEST]
        raise NotProved("control leaves the read-only code")
