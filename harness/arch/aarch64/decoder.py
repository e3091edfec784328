"""Decodes AArch64 with Capstone.

One instruction may shift an operand, move two registers and its base, and set flags. So it becomes up to four
*steps* in the prover's vocabulary. They take the four addresses of its bytes, of which a branch reaches only
the first.
"""

from dataclasses import replace

import capstone  # type: ignore[import-untyped]

from ...prove.instruction import Abi, Instruction
from . import accesses
from .neon import neon_step
from .scalar import control_steps, scalar_steps, step
from .syntax import Vector, fields

# bti c, paciasp, autiasp and nop. protection.py holds the first three to their places.
LANDING, SIGN, AUTHENTICATE, _NOP = (0xD503201F | hint << 5 for hint in (34, 25, 29, 0))
_SAVED = (*(f"x{number}" for number in range(19, 30)), *(f"d{number}" for number in range(8, 16)))


class Aarch64Decoder:
    abi = Abi(
        stack="sp",
        arguments=tuple(f"x{number}" for number in range(8)),
        saved=_SAVED,
        saved_inside=("x29",),
        result="x0",
        link="x30",
        kept_unless_written=(*(f"x{number}" for number in range(16)), *_SAVED),
        vector_words=2,
    )
    alignment = 4

    def __init__(self) -> None:
        self._decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
        self._last: tuple[int, list[Instruction]] = -1, []

    def decode(self, window: bytes, address: int) -> Instruction:
        start = address - address % 4
        if self._last[0] != start:
            self._last = start, self._steps(window, start)
        steps, number = self._last[1], address - start
        return replace(steps[number], following=address + 1 if number + 1 < len(steps) else start + 4)

    def text(self, window: bytes, address: int) -> str:
        return " ".join(self._disassemble(window, address - address % 4)).strip()

    def _steps(self, window: bytes, address: int) -> list[Instruction]:
        if int.from_bytes(window[:4], "little") in (LANDING, SIGN, AUTHENTICATE, _NOP):
            return [step("nop")]
        mnemonic, text = self._disassemble(window, address)
        found = fields(text)
        if mnemonic in accesses.MNEMONICS:
            return accesses.access_steps(mnemonic, found)
        if any(isinstance(field, Vector) for field in found):
            return [neon_step(mnemonic, found)]
        return control_steps(mnemonic, found) or scalar_steps(mnemonic, found)

    def _disassemble(self, window: bytes, address: int) -> tuple[str, str]:
        for _, _, mnemonic, operands in self._decoder.disasm_lite(window[:4], address):
            return mnemonic, operands
        return ".word", f"{int.from_bytes(window[:4], 'little'):#x}"
