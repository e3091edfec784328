"""RV64's registers, and the numbers that its instructions can hold."""

from ..common.code import Machine

ARGUMENTS = tuple(f"a{number}" for number in range(8))
TEMPORARIES = (*ARGUMENTS, *(f"t{number}" for number in range(7)))
# Not s0, so that a chain of frame pointers stays whole.
SAVED = (*(f"s{number}" for number in range(1, 12)), "ra")
# Left out of allocation where a frame is too large for an offset to reach all of it.
SCRATCH = "t6"

RISCV = Machine(ARGUMENTS, "zero", "ld", "sd", "mv", "addi", "andi")
BRANCHES = {"beq": "bne", "bne": "beq", "blt": "bge", "bge": "blt"}  # each with its opposite
LOADS, STORES = ("ld", "lbu"), ("sd", "sb")


def is_immediate(number: int) -> bool:
    return -2048 <= number < 2048


def split_immediate(number: int) -> tuple[int, int]:
    """A multiple of 4096, and an immediate to add to it."""
    low = (number + 2048) % 4096 - 2048
    return number - low, low


def upper_immediate(multiple: int) -> int:
    """What `lui` takes to make a multiple of 4096."""
    assert -(1 << 31) <= multiple < 1 << 31
    return multiple >> 12 & 0xFFFFF
