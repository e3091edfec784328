"""The architectures, and which one a target or a file has."""

from collections.abc import Collection, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile

from ...gen.spec.instruction import CustomInstruction
from ..prove.code import Code
from .aarch64.architecture import Aarch64
from .architecture import Architecture
from .riscv.architecture import Riscv
from .x86.architecture import X86

# By the feature that each of its targets lists. x86-64's list none in common.
_MARKED: dict[str, Architecture] = {"armv8a": Aarch64(), "rv64gc": Riscv()}
_UNMARKED = X86()
ARCHITECTURES = (_UNMARKED, *_MARKED.values())


def architecture_of(features: Collection[str]) -> Architecture:
    """Of an assembly target with these features."""
    return next((architecture for mark, architecture in _MARKED.items() if mark in features), _UNMARKED)


def read_code(
    program: Path, custom: Sequence[CustomInstruction] = (), features: Collection[str] | None = None
) -> Code:
    """With `features`, an instruction that needs any other is refused."""
    with program.open("rb") as stream:
        machine = ELFFile(stream)["e_machine"]
    architecture = next((each for each in ARCHITECTURES if each.elf_machine == machine), _UNMARKED)
    return Code(program, architecture.decoder(custom, features))
