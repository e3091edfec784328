"""The architectures, and which one a target or a file has."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile

from ...gen.errors import UserError
from ...gen.spec.instruction import CustomInstruction
from ..manifest import PORTABLE, Target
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


def require_for_each(targets: Sequence[Target], need: Callable[[Architecture, Target], object]) -> None:
    """`need` raises UserError for a missing tool, and this adds the targets that do without it."""
    causes = {}
    for target in targets:
        try:
            if target.name != PORTABLE:
                need(architecture_of(target.features), target)
        except UserError as error:
            causes[target.name] = str(error)
    if causes:
        rest = ",".join(target.name for target in targets if target.name not in causes)
        raise UserError(
            "", "", next(iter(causes.values())) + (f"; --target {rest} does without" if rest else "")
        )


def read_code(
    program: Path, custom: Sequence[CustomInstruction] = (), features: Collection[str] | None = None
) -> Code:
    """With `features`, an instruction that needs any other is refused."""
    with program.open("rb") as stream:
        machine = ELFFile(stream)["e_machine"]
    architecture = next((each for each in ARCHITECTURES if each.elf_machine == machine), _UNMARKED)
    return Code(program, architecture.decoder(custom, features))
