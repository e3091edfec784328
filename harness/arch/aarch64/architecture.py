"""AArch64's toolchain and calling convention."""

from collections.abc import Callable, Collection, Iterator, Sequence

from ....gen.spec.instruction import CustomInstruction
from ...calls import CALLER_FRAME, SHIM_PASSED, SHIM_SLOT
from ...manifest import Function
from ...prove.code import Code
from ...prove.instruction import Decoder
from ..architecture import Architecture, OtherSystems
from .decoder import Aarch64Decoder
from .protection import Protection

_HELD = 8
_SAVED_HALVES = tuple(f"d{number}" for number in range(8, 16))


class Aarch64(Architecture):
    name, elf_machine, machines = "aarch64", "EM_AARCH64", ("aarch64", "arm64")
    compiler_variable, compiler_packages = "AARCH64_CC", "gcc-aarch64-linux-gnu and libc6-dev-arm64-cross"
    # By default qemu signs each return address with a slow cipher, and clears SVE's lanes with NEON's.
    emulator_options = ("-cpu", "max,sve=off,pauth-impdef=on")
    preserved = (
        *(f"x{number}" for number in range(18, 30)),
        *_SAVED_HALVES,
        "sp",
        "FPCR or DIT",
        CALLER_FRAME,
    )
    # Apple's and Microsoft's systems own it.
    free_for_compilers = ("x18",)
    dispatches = True

    def scratch_registers(self, features: Collection[str]) -> list[str]:
        """The upper halves of v8 to v15 are scratch too."""
        return [*(f"x{number}" for number in range(18)), "nzcv", *(f"v{number}" for number in range(32))]

    def shim(self, function: Function, registers: Sequence[str]) -> Iterator[str]:
        count = len(function.parameters)
        yield from ("stp x29,x30,[sp,#-80]!", "mov x29,sp")
        yield from (f"str {name},[x29,#{16 + 8 * number}]" for number, name in enumerate(_SAVED_HALVES))
        yield f"mov x9,x{count}" if count < _HELD else f"ldr x9,[x29,#{80 + 8 * (count - _HELD)}]"
        yield f"sub sp,x9,#{SHIM_PASSED}"
        for offset in range(0, 8 * (count - _HELD), 8):
            yield from (f"ldr x9,[x29,#{80 + offset}]", f"str x9,[sp,#{offset}]")
        for name in registers[min(count, _HELD) :]:
            yield {"x": f"mov {name},#0", "n": "msr nzcv,xzr", "v": f"movi {name}.2d,#0"}[name[0]]
        yield f"bl {function.symbol}"
        for number, name in enumerate(registers):
            place = f"[sp,#{SHIM_PASSED + SHIM_SLOT * number}]"
            yield (
                f"mrs x9,nzcv; str x9,{place}" if name == "nzcv" else f"str {name.replace('v', 'q')},{place}"
            )
        yield from (f"ldr {name},[x29,#{16 + 8 * number}]" for number, name in enumerate(_SAVED_HALVES))
        yield from ("mov sp,x29", "ldp x29,x30,[sp],#80", "ret")

    def decoder(self, custom: Sequence[CustomInstruction], features: Collection[str] | None) -> Decoder:
        return Aarch64Decoder()

    def other_systems(self, code: Code, assemble: Callable[[str], Code]) -> OtherSystems:
        protection = Protection(code)
        return lambda function: protection.prove(function.symbol)
