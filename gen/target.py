"""What the passes need to know of each target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """`multiplier_bits` is the width of a multiplier's input.

    A split multiplier is unsigned and adds either half of a product to an accumulator. The other kind
    is signed and gives the whole product.
    """

    name: str
    lanes: int
    registers: int
    multiplier_bits: int
    split_multiplier: bool
    signed_shift: bool
    features: tuple[str, ...]


IFMA = Target("ifma", 8, 32, 52, True, True, ("avx2", "avx512f", "avx512ifma"))
AVX2 = Target("avx2", 4, 16, 32, False, False, ("avx2",))
PORTABLE = Target("c", 1, 16, 32, False, False, ())

# Fastest first: dispatch takes the first that the CPU has.
TARGETS = {target.name: target for target in (IFMA, AVX2, PORTABLE)}
DEFAULT_TARGETS = ("ifma", "avx2")
MIN_RADIX = 16
