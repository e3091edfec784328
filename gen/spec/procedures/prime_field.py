"""What the templates over one prime field have in common."""

from ...target import MIN_RADIX, TARGETS
from ..model import Field
from .keys import Keys

_MOST_LANES = max(target.lanes for target in TARGETS.values())


def bind_prime_field(keys: Keys) -> Field:
    """Reads `field`. The C gets the lane type `number`, the count `words`, and load, store and mul."""
    field = keys.field("field", "fp")
    name = field.name
    if field.over is not None:
        raise keys.place("field").error(f"expected a prime field, and {name} is built over {field.over}")
    keys.values["words"] = field.element_words
    keys.conversions(name)
    keys.kernel("mul", [name], [name, name], f"{name}_mul")
    keys.packed("number", name)
    return field


def stack_bytes(words: int, numbers: int, sets: int) -> int:
    """For so many packed numbers and sets of raw words, on any target and in any radix."""
    return 8 * _MOST_LANES * (numbers * (64 * words // MIN_RADIX + 1) + sets * words)


def words_of(value: int, words: int) -> str:
    """As the inside of a C initializer."""
    return ", ".join(f"{value >> 64 * k & (1 << 64) - 1:#x}u" for k in range(words))
