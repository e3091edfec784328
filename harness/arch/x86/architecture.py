"""x86-64's toolchain and calling conventions. Code that the CPU lacks runs under Intel SDE, else on Bochs."""

import functools
import importlib.util
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ....gen.errors import UserError
from ....gen.spec.instruction import CustomInstruction
from ...calls import SHIM_PASSED, SHIM_SLOT, Runner
from ...driver import Launcher
from ...manifest import Function, Target
from ...prove.code import Code
from ...prove.instruction import Decoder
from ...tools import find_launcher
from ..architecture import Architecture, OtherSystems, Simulator
from . import emulated
from .abi import ARGUMENT_REGISTERS, PRESERVED
from .bochs import Machine
from .win64 import DEFINE, Win64


class X86(Architecture):
    name, elf_machine, machines = "x86-64", "EM_X86_64", ("x86_64", "amd64")
    compiler_variable, compiler_packages = "X86_CC", "gcc-x86-64-linux-gnu and libc6-dev-amd64-cross"
    preserved = PRESERVED
    emulator_options = ("-cpu", "max")
    dispatches = True

    def require_tools(self, features: Collection[str]) -> None:
        if "avx512f" in features and not self.is_host() and not importlib.util.find_spec("bochscpu"):
            raise UserError("", "", "checking ifma needs an x86-64 host, as qemu has no AVX-512")
        super().require_tools(features)

    def way_to_run(
        self, target: Target, usual: Launcher, features: Callable[[Launcher], frozenset[str]], choice: str
    ) -> Launcher | Simulator:
        if choice == "auto" and target.features <= features(usual):
            return usual
        sde = None if choice == "bochs" else _sde()
        try:
            if sde and target.features <= features(sde):
                return sde
        except UserError:
            # One that was only found on PATH may fail, as SDE does without ptrace, or be another program.
            if choice == "sde" or os.environ.get("LANEGEN_SDE"):
                raise
        if choice == "sde":
            raise UserError("", target.name, "found no Intel SDE that runs it; name one in LANEGEN_SDE")
        if missing := target.features - emulated.FEATURES:
            raise UserError("", target.name, f"nothing here can run {', '.join(sorted(missing))}")
        return _on_bochs

    def scratch_registers(self, features: Collection[str]) -> list[str]:
        names = ["rax", *ARGUMENT_REGISTERS, "r10", "r11"]
        if "avx512f" in features:
            return [*names, *(f"zmm{n}" for n in range(32)), *(f"k{n}" for n in range(8))]
        return [*names, *(f"ymm{n}" for n in range(16))]

    def shim(self, function: Function, registers: Sequence[str]) -> Iterator[str]:
        count, held = len(function.parameters), len(ARGUMENT_REGISTERS)
        top = f"%{ARGUMENT_REGISTERS[count]}" if count < held else f"{16 + 8 * (count - held)}(%rbp)"
        yield from (
            "push %rbp",
            "mov %rsp,%rbp",
            f"mov {top},%rax",
            f"lea {-SHIM_PASSED}(%rax),%rsp",
            "vzeroall",
        )
        for offset in range(0, 8 * (count - held), 8):
            yield from (f"mov {16 + offset}(%rbp),%rax", f"mov %rax,{offset}(%rsp)")
        for name in registers:
            if name not in ARGUMENT_REGISTERS[:count]:
                clear = {"r": "xor", "y": "vpxor", "z": "vpxorq", "k": "kxorw"}[name[0]]
                yield f"{clear} {','.join([f'%{name}'] * (2 if clear == 'xor' else 3))}"
        yield f"call {function.symbol}"
        for number, name in enumerate(registers):
            store = {"r": "mov", "y": "vmovdqu", "z": "vmovdqu64", "k": "kmovw"}[name[0]]
            yield f"{store} %{name},{SHIM_PASSED + SHIM_SLOT * number}(%rsp)"
        yield from ("vzeroupper", "leave", "ret")

    def decoder(self, custom: Sequence[CustomInstruction], features: Collection[str] | None) -> Decoder:
        if not _can_decode():
            raise UserError(
                "", "", "proving x86-64 needs iced-x86, which pip builds here if Rust is installed"
            )
        from .decoder import X86Decoder

        return X86Decoder(features)

    def same_code(self, first: Path, second: Path, symbols: Sequence[str]) -> bool:
        if not _can_decode():
            return False
        from .twins import same_code

        return same_code(first, second, symbols)

    def other_systems(self, code: Code, assemble: Callable[[str], Code]) -> OtherSystems:
        win64 = functools.cache(lambda: Win64(code, assemble(DEFINE)))
        return lambda function: win64().prove(function.symbol, len(function.parameters), function.returns)


def _can_decode() -> bool:
    """iced-x86 has wheels only for x86 hosts, so elsewhere it is not a dependency."""
    return importlib.util.find_spec("iced_x86") is not None


def _sde() -> Launcher | None:
    name = os.environ.get("LANEGEN_SDE") or shutil.which("sde64") or shutil.which("sde")
    return Launcher((find_launcher(name), "-icx", "--"), "under Intel SDE") if name else None


@contextmanager
def _on_bochs(program: Path, seconds: int) -> Iterator[Runner]:
    with Machine(program) as machine:
        yield emulated.BochsRunner(machine, seconds)
