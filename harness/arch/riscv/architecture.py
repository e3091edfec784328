"""RV64's toolchain and calling convention."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from ....gen.spec.instruction import CustomInstruction
from ...calls import CALLER_FRAME, SHIM_PASSED, SHIM_SLOT
from ...manifest import Function
from ...prove.instruction import Decoder
from ..architecture import Architecture
from .decoder import Rv64Decoder
from .traps import execute_source


class Riscv(Architecture):
    name, elf_machine, machines = "riscv64", "EM_RISCV", ("riscv64",)
    compiler_variable, compiler_packages = "RISCV_CC", "gcc-riscv64-linux-gnu and libc6-dev-riscv64-cross"
    preserved = (*(f"s{number}" for number in range(12)), "sp", "gp or tp", CALLER_FRAME)

    def emulation(self, custom: Sequence[CustomInstruction], write: Callable[[str, str], Path]) -> list[Path]:
        return [Path(__file__).with_name("traps.c"), write(execute_source(custom), ".c")] if custom else []

    def scratch_registers(self, features: Collection[str]) -> list[str]:
        return [*(f"a{number}" for number in range(8)), *(f"t{number}" for number in range(7))]

    def shim(self, function: Function, registers: Sequence[str]) -> Iterator[str]:
        count, held = len(function.parameters), 8
        yield from ("addi sp,sp,-16", "sd ra,8(sp)", "sd s0,0(sp)", "mv s0,sp")
        yield f"mv t0,a{count}" if count < held else f"ld t0,{16 + 8 * (count - held)}(s0)"
        yield f"addi sp,t0,{-SHIM_PASSED}"
        for offset in range(0, 8 * (count - held), 8):
            yield from (f"ld t0,{16 + offset}(s0)", f"sd t0,{offset}(sp)")
        yield from (f"li {name},0" for name in registers[min(count, held) :])
        yield f"call {function.symbol}"
        yield from (
            f"sd {name},{SHIM_PASSED + SHIM_SLOT * number}(sp)" for number, name in enumerate(registers)
        )
        yield from ("mv sp,s0", "ld s0,0(sp)", "ld ra,8(sp)", "addi sp,sp,16", "ret")

    def decoder(self, custom: Sequence[CustomInstruction], features: Collection[str] | None) -> Decoder:
        return Rv64Decoder(custom)
