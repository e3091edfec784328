"""What the passes need to know of each target."""

import re
from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Target:
    """`multiplier_bits` is the width of a multiplier's input.

    A split multiplier is unsigned and adds either half of a product to an accumulator. The other kind
    is signed and gives the whole product. `carry_flags` counts those of the general registers, which code on
    one lane uses.
    """

    name: str
    lanes: int
    registers: int
    multiplier_bits: int
    split_multiplier: bool
    signed_shift: bool
    features: tuple[str, ...]
    architecture: Literal["x86_64", "aarch64", "riscv64", "any"] = "x86_64"
    carry_flags: int = 0

    @property
    def chooses(self) -> bool:
        """Whether one instruction chooses between two vectors by the bits of a third."""
        return self.is_ternary or ("neon" in self.features and self.lanes > 1)

    @property
    def is_ternary(self) -> bool:
        """Whether one instruction gives any bitwise function of three vectors, and another rotates."""
        return "avx512f" in self.features and self.lanes > 1

    @property
    def accumulates(self) -> bool:
        """Whether its multiplier adds the whole product to a sum, and takes two turns for a vector."""
        return "neon" in self.features and self.lanes > 1

    @property
    def is_scalar(self) -> bool:
        """Whether all its code is assembly on whole words, in general registers."""
        return self.lanes == 1 and self.architecture != "any"

    @property
    def whole_products(self) -> bool:
        """Whether one instruction gives both halves of a product of words."""
        return self.architecture == "x86_64"

    @property
    def moves_pairs(self) -> bool:
        """Whether one instruction loads or stores two neighbouring words."""
        return self.is_scalar and self.architecture == "aarch64"

    @property
    def word_radices(self) -> tuple[int, ...]:
        """For code on words. Spare bits only stand in for a carry flag."""
        return WORD_RADICES[-1:] if self.carry_flags else WORD_RADICES

    @property
    def little_endian(self) -> bool:
        """Whether that is certain. Portable C runs in either byte order."""
        return self.architecture != "any"

    @property
    def widest_radix(self) -> int:
        """For vectors and C. A signed multiplier spends one bit on the sign."""
        return self.multiplier_bits - (not self.split_multiplier)

    @property
    def id(self) -> str:
        """As symbols and file names spell it."""
        return self.name.replace("-", "_")


# Words are multiplied by BMI2's mulx, which came with AVX2.
AVX2 = Target("avx2", 4, 16, 32, False, False, ("avx2", "bmi2"), carry_flags=1)
_AVX2_ADX = replace(AVX2, name="avx2-adx", features=(*AVX2.features, "adx"), carry_flags=2)
_AVX512 = ("avx512f", "avx512ifma", "avx512vl")
IFMA = Target("ifma", 8, 32, 52, True, True, (*_AVX2_ADX.features, *_AVX512), carry_flags=2)
PORTABLE = Target("c", 1, 16, 32, False, False, (), "any")
AARCH64 = Target("aarch64", 1, 32, 32, False, True, ("armv8a",), "aarch64", carry_flags=1)
# Four lanes are two of its registers, or one where 32 bits will do. Lowerings count in whole vectors.
NEON = Target("neon", 4, 16, 32, False, True, (*AARCH64.features, "neon"), "aarch64", carry_flags=1)
RV64 = Target("rv64", 1, 32, 32, False, True, ("rv64gc",), "riscv64")
# Their instructions are data, in specs/lib/. A spec may declare more such targets.
_EXTENDED = (replace(RV64, name="rv64-ise64"), replace(RV64, name="rv64-ise57"))

# Fastest first: dispatch takes the first that the CPU has.
TARGETS = {target.name: target for target in (IFMA, AVX2, NEON, AARCH64, RV64, *_EXTENDED, PORTABLE)}
# What most CPUs of a target can do besides. The few functions that gain by it are in the target's file twice.
VARIANTS = {AVX2.name: _AVX2_ADX}
DEFAULT_TARGETS = ("ifma", "avx2", "neon", "aarch64")
MIN_RADIX = 16
INTERLEAVED = "interleaved karatsuba 1"
KARATSUBAS = (
    *(f"{form} karatsuba {levels}" for form in ("plain", "refined", "reduced") for levels in (1, 2, 3)),
    INTERLEAVED,
)
# On RV64. Below 64, a column takes a limb, a carry and the halves of two products, and keeps a sign bit.
WORD_RADICES = (*range(MIN_RADIX, 61), 64)


def is_extension(name: str) -> bool:
    return re.fullmatch(rf"{RV64.name}(-[a-z0-9]+)+", name) is not None


def is_target(name: str) -> bool:
    return name in TARGETS or is_extension(name)


def target_named(name: str) -> Target:
    return replace(RV64, name=name) if is_extension(name) else TARGETS[name]
