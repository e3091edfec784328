"""AArch64's registers, and the numbers that its instructions can hold."""

from ..common.code import Machine

ARGUMENTS = tuple(f"x{number}" for number in range(8))
TEMPORARIES = tuple(f"x{number}" for number in range(16))
# They reach far memory, where a routine has any. A linker's veneer may change them at any call.
ANCHORS = ("x16", "x17")
# x18 is the platform's, and x29 and x30 are the frame record.
SAVED = tuple(f"x{number}" for number in range(19, 29))
# The low halves of these vector registers are saved too.
SAVED_VECTORS = range(8, 16)
ZERO = "xzr"

AARCH64 = Machine(ARGUMENTS, ZERO, "ldr", "str", "mov", "add", "and")
OPPOSITE = {"b.eq": "b.ne", "b.ne": "b.eq", "b.lt": "b.ge", "b.ge": "b.lt", "cbz": "cbnz", "cbnz": "cbz"}

PAGE = 4096
_WORD = (1 << 64) - 1


def is_addend(number: int) -> bool:
    """Whether one `add` or `sub` takes it: twelve bits, which may be shifted by twelve."""
    size = abs(number)
    return size < PAGE or (size % PAGE == 0 and size < PAGE * PAGE)


def is_bitmask(number: int) -> bool:
    """Whether `and` takes it: a rotated run of ones, repeated with a period that divides 64."""
    word = number & _WORD

    def rotated(count: int) -> int:
        return (word >> count | word << 64 - count) & _WORD

    period = next(count for count in (2, 4, 8, 16, 32, 64) if rotated(count) == word)
    edges = (word ^ rotated(1)) % (1 << period)
    return edges.bit_count() == 2


def is_movable(number: int) -> bool:
    """Whether one `mov` makes it: from one halfword, its complement, or a bitmask."""
    words = number & _WORD, ~number & _WORD
    return is_bitmask(number) or any(w & ~(0xFFFF << at) == 0 for w in words for at in range(0, 64, 16))
