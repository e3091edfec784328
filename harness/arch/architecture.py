"""What an architecture gives the rest of the harness: its toolchain, how its code runs, and its decoder.

The defaults suit one whose code runs on a host of its own kind, and elsewhere under qemu. Beside its subclass
stands `driver.h`, its part of driver.c.
"""

import os
import platform
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from ...gen.errors import UserError
from ...gen.spec.instruction import CustomInstruction
from ..calls import Runner
from ..driver import Launcher
from ..manifest import Function, Target
from ..prove.code import Code
from ..prove.instruction import Decoder
from ..tools import find_command

# It runs a program that has no driver, and gives each call so many seconds.
Simulator = Callable[[Path, int], AbstractContextManager[Runner]]
# Proves of an export that it also keeps the conventions of other systems, or raises NotProved.
OtherSystems = Callable[[Function], None]


class Architecture(ABC):
    # As driver.h prints it, and as an ELF header has it.
    name: str
    elf_machine: str
    # As `platform.machine()` spells it. The first also names the cross compiler and the emulator.
    machines: tuple[str, ...]
    # The variable that may name another cross compiler, and Debian's packages for the usual one.
    compiler_variable: str
    compiler_packages: str
    # What a function must preserve, in the order of the bits that the driver reports.
    preserved: tuple[str, ...]
    # Those of them that compiled C need not preserve here.
    free_for_compilers: tuple[str, ...] = ()
    emulator_options: tuple[str, ...] = ()
    # Whether the C that picks a target has code of its own for it, which must run on its emulator too.
    dispatches = False

    def is_host(self) -> bool:
        """Whether `cc` makes ELF files of it, which run here."""
        return platform.machine() in self.machines and platform.system() not in ("Darwin", "Windows")

    def cross_compiler(self) -> list[str] | None:
        """None if `cc` serves."""
        if self.is_host() and not os.environ.get(self.compiler_variable):
            return None
        remedy = f"install {self.compiler_packages}, or name a compiler in {self.compiler_variable}"
        # qemu would not find a cross compiler's shared libraries.
        return [*find_command(self.compiler_variable, f"{self.machines[0]}-linux-gnu-gcc", remedy), "-static"]

    def emulator(self) -> Launcher:
        name = f"qemu-{self.machines[0]}"
        path = shutil.which(name) or shutil.which(f"{name}-static")
        if path is None:
            raise UserError("", "", f"checking needs {name}: install qemu-user")
        return Launcher((os.path.abspath(path), *self.emulator_options), f"under {name}")

    def preserved_by(self, source: Path) -> tuple[str, ...]:
        """`preserved`, with no name for what this source need not preserve."""
        free = self.free_for_compilers if source.suffix == ".c" else ()
        return tuple("" if name in free else name for name in self.preserved)

    def require_tools(self, features: Collection[str]) -> None:
        """Raises UserError if code with these features needs a tool for another CPU, which is missing."""
        if not self.is_host():
            self.cross_compiler()
            self.emulator()

    def way_to_run(
        self, target: Target, usual: Launcher, features: Callable[[Launcher], frozenset[str]], choice: str
    ) -> Launcher | Simulator:
        """`features` tells what a program finds behind a launcher, and `choice` is the user's runner."""
        return usual

    def emulation(self, custom: Sequence[CustomInstruction], write: Callable[[str, str], Path]) -> list[Path]:
        """Sources that make a program execute these. `write` makes a file from its text and suffix."""
        return []

    @abstractmethod
    def scratch_registers(self, features: Collection[str]) -> list[str]:
        """Those that a function need not preserve. The first holds a result."""

    @abstractmethod
    def shim(self, function: Function, registers: Sequence[str]) -> Iterator[str]:
        """The body of a shim that shows what the function leaves behind. wiping.py says how."""

    @abstractmethod
    def decoder(self, custom: Sequence[CustomInstruction], features: Collection[str] | None) -> Decoder:
        """With `features`, an instruction that needs any other is refused."""

    def same_code(self, first: Path, second: Path, symbols: Sequence[str]) -> bool:
        """Whether two assemblers' programs are alike. False where it cannot tell."""
        return False

    def other_systems(self, code: Code, assemble: Callable[[str], Code]) -> OtherSystems:
        """`assemble` gives the same file's code under a compiler's option."""
        return lambda function: None
