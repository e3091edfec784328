"""Calls functions of a static x86-64 ELF file on Bochs's CPU, a Tiger Lake, which has AVX-512 IFMA.

    with Machine(path) as machine:
        address = machine.allocate(64)
        machine.write(address, data)
        result = machine.call("symbol", [address, 8], trace=True)

There is no operating system and no start-up code, so link with `-static -no-pie -nostdlib`, or call
nothing in the C library. Bochs has one CPU for each process: use machines from one thread only.
"""

import atexit
import ctypes
import functools
import itertools
import mmap
import struct
import time
from array import array
from collections.abc import Mapping, MutableSequence, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from elftools.elf.elffile import ELFFile

from ....gen.errors import UserError
from ...calls import STACK_SIZE
from .abi import ARGUMENT_REGISTERS

PAGE = 4096
SIZE = 1 << 28
STACK_TOP = SIZE - PAGE

_RETURN = PAGE  # Holds ud2, which hands control back to Python.
_GUARD = 16 * PAGE
_LEAF_TABLES = SIZE >> 21
_MEMORY = SIZE + (3 + _LEAF_TABLES) * PAGE  # The page tables lie beyond what the program can address.
_INVALID_OPCODE, _PAGE_FAULT = 6, 14
_EXCEPTIONS = {0: "division error", 3: "breakpoint", 6: "invalid instruction", 13: "protection fault"}


class Fault(Exception):
    """The function raised a processor exception, or ran out of time."""


@dataclass(frozen=True)
class Result:
    """`value` is rax. The others are empty unless asked for.

    `trace` has each instruction's address. `jumps`, which is far quicker to record, has the source and then
    the target of each jump, call and return.
    """

    value: int
    trace: Sequence[int]
    jumps: Sequence[int]


class _Processor:
    """The process's one Bochs session."""

    def __init__(self) -> None:
        try:
            import bochscpu.memory
        except ImportError as error:
            raise UserError("", "", f"cannot load Bochs ({error}): install bochscpu-python") from None
        self.library: Any = bochscpu
        self.session: Any = self.library.Session()
        self.session.missing_page_handler = lambda address: self.session.stop()
        # Bochs caches decoded code by physical address, so no two machines may ever share one.
        self.bases = itertools.count(0, _MEMORY)
        self.current: int | None = None
        # Callbacks that are still in place crash the interpreter as it exits.
        atexit.register(setattr, self, "session", None)

    def switch(self, tables: int, thread_area: int) -> None:
        """Enter 64-bit user mode on these page tables, with all vector state enabled."""
        state = self.library.State()
        state.cr0, state.cr3, state.efer = 0x80010033, tables, 0xD00
        state.cr4 = 0x40620  # PAE, OSFXSR, OSXMMEXCPT, OSXSAVE
        state.xcr0, state.mxcsr, state.mxcsr_mask = 0xE7, 0x1F80, 0xFFFF
        state.rflags, state.fpcw, state.fptw = 2, 0x37F, 0xFFFF
        state.cs = self._segment(0x33, 0x20FB, 0)
        state.ss = state.ds = state.es = state.gs = self._segment(0x2B, 0xC0F3, 0)
        state.fs = self._segment(0x2B, 0xC0F3, thread_area)
        self.session.cpu.state = state
        self.current = tables

    def _segment(self, selector: int, attributes: int, base: int) -> Any:
        segment = self.library.Segment()
        segment.present, segment.selector, segment.attr = True, selector, attributes
        segment.base, segment.limit = base, 0xFFFFFFFF
        return segment


@functools.cache
def _processor() -> _Processor:
    return _Processor()


class Machine:
    """An address space that holds one program, its stack and the caller's buffers."""

    def __init__(self, program: Path) -> None:
        self._processor = _processor()
        self._memory = mmap.mmap(-1, _MEMORY)
        self._host = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self._base = next(self._processor.bases)
        self._pages: set[int] = set()
        self._free = SIZE // 2
        self._build_tables()
        self._map(_RETURN, PAGE, writable=False, executable=True)
        self.write(_RETURN, b"\x0f\x0b")
        self._map(STACK_TOP - STACK_SIZE, STACK_SIZE, writable=True, executable=False)
        self._thread_area = self.allocate(PAGE)  # Compiled code reads its stack canary through fs.
        self.symbols = self._load(program)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        while self._pages:
            self._processor.library.memory.page_remove(self._base + self._pages.pop())
        self._memory.close()

    def allocate(self, size: int) -> int:
        """The address of enough zeroed pages for `size` bytes, with unmapped ones on both sides."""
        address = self._free
        end = address + (size + PAGE - 1 & -PAGE) + _GUARD
        if end > STACK_TOP - STACK_SIZE:
            raise MemoryError("the Bochs machine is out of address space")
        self._map(address, size, writable=True, executable=False)
        self._free = end
        return address

    def read(self, address: int, size: int) -> bytes:
        return self._memory[address : address + size]

    def write(self, address: int, data: bytes) -> None:
        self._memory[address : address + len(data)] = data

    def register(self, name: str) -> int:
        """A general register or rflags, as the last call left it."""
        return int(getattr(self._processor.session.cpu, name))

    def call(
        self,
        symbol: str,
        arguments: Sequence[int] = (),
        *,
        trace: bool = False,
        jumps: bool = False,
        registers: Mapping[str, int] | None = None,
        stack: int | None = None,
        seconds: float = 60,
    ) -> Result:
        """Call by the System V convention. `stack` is rsp just before the call, a multiple of 16."""
        if self._processor.current != self._base + SIZE:
            self._processor.switch(self._base + SIZE, self._thread_area)
        cpu = self._processor.session.cpu
        spilled = arguments[len(ARGUMENT_REGISTERS) :]
        if stack is None:
            stack = STACK_TOP - 8 * len(spilled) & -16
        self.write(stack - 8, struct.pack(f"<{1 + len(spilled)}Q", _RETURN, *spilled))
        for name, value in (*(registers or {}).items(), *zip(ARGUMENT_REGISTERS, arguments, strict=False)):
            setattr(cpu, name, value)
        cpu.rsp, cpu.rip, cpu.rflags = stack - 8, self.symbols[symbol], 2

        hook = self._processor.library.Hook()
        addresses = array("Q", [cpu.rip])
        # Only `after_execution` fires exactly once for each instruction; rip is then the next one's.
        if trace:
            hook.after_execution = lambda *_: addresses.append(cpu.rip)
        taken = array("Q")
        self._run(hook, seconds, taken if jumps else None)
        return Result(cpu.rax, addresses[:-1], taken)

    def _run(self, hook: Any, seconds: float, jumps: MutableSequence[int] | None) -> None:
        session = self._processor.session
        deadline = time.monotonic() + seconds
        vectors: list[int] = []

        def on_exception(_session: object, _cpu: int, vector: int, _code: int) -> None:
            vectors.append(vector)
            session.stop()

        # Every loop takes a branch, and watching branches costs far less than watching instructions.
        def on_branch(*details: int) -> None:
            if jumps is not None:
                jumps.extend(details[-2:])
            if time.monotonic() > deadline:
                session.stop()

        hook.exception = on_exception
        hook.cnear_branch_taken = hook.ucnear_branch = on_branch
        session.run([hook])
        cpu = session.cpu
        if vectors[:1] == [_INVALID_OPCODE] and cpu.rip == _RETURN + 2:
            return
        self._processor.current = None  # The next call starts from a clean processor.
        if not vectors:
            raise Fault(f"did not return within {seconds:g} s")
        cause = _EXCEPTIONS.get(vectors[0], f"exception {vectors[0]}")
        if vectors[0] == _PAGE_FAULT:
            cause = f"page fault on address {cpu.cr2:#x}"
        raise Fault(f"crashed: {cause}, near {self.locate(cpu.rip)}")

    def locate(self, address: int) -> str:
        """An address as `symbol+offset`."""
        below = [(start, name) for name, start in self.symbols.items() if start < address]
        start, name = max(below, default=(0, "0"))
        return f"{name}+{address - start:#x}"

    def _load(self, program: Path) -> dict[str, int]:
        with program.open("rb") as stream:
            elf: Any = ELFFile(stream)
            if (elf["e_type"], elf["e_machine"]) != ("ET_EXEC", "EM_X86_64"):
                raise UserError(str(program), "", "Bochs needs an x86-64 file linked with -static -no-pie")
            for segment in elf.iter_segments("PT_LOAD"):
                start, size, flags = segment["p_vaddr"], segment["p_memsz"], segment["p_flags"]
                if start < _GUARD or start + size > SIZE // 2 - _GUARD:
                    raise UserError(str(program), "", f"the segment at {start:#x} does not fit the machine")
                self._map(start, size, writable=bool(flags & 2), executable=bool(flags & 1))
                self.write(start, segment.data())
            tables = elf.iter_sections("SHT_SYMTAB")
            return {s.name: s["st_value"] for t in tables for s in t.iter_symbols() if s["st_value"]}

    def _build_tables(self) -> None:
        """One table at each upper level, and then the leaves as one flat array."""
        for page in range(SIZE, _MEMORY, PAGE):
            self._insert(page)
        below = [self._base + page | 7 for page in range(SIZE + PAGE, _MEMORY, PAGE)]
        for level, entries in enumerate((below[:1], below[1:2], below[2:])):
            self.write(SIZE + level * PAGE, struct.pack(f"<{len(entries)}Q", *entries))

    def _map(self, address: int, size: int, *, writable: bool, executable: bool) -> None:
        flags = 5 | writable << 1 | (not executable) << 63
        for page in range(address & -PAGE, address + size, PAGE):
            self._insert(page)
            self.write(SIZE + 3 * PAGE + page // PAGE * 8, struct.pack("<Q", self._base + page | flags))

    def _insert(self, page: int) -> None:
        self._processor.library.memory.page_insert(self._base + page, self._host + page)
        self._pages.add(page)
