"""The inverses of an array over a prime field, from one inversion for many elements."""

from ..keys import Keys
from ..model import Export, Overlap, Parameter
from ..prime_field import bind_prime_field, stack_bytes, words_of

# For the running products. It stays in the first cache, and leaves an inversion little of the time.
_TABLE_BYTES = 24 << 10


def describe(keys: Keys) -> list[Export]:
    field = bind_prime_field(keys)
    name, words = field.name, field.element_words
    keys.kernel("inv", [name], [name], f"{name}_inv")
    keys.values |= {
        "table_words": _TABLE_BYTES // 8,
        "mont_one": words_of((1 << 64 * words) % field.prime, words),
    }

    def export(ending: str, form: str) -> Export:
        elements = f"n elements of {name}, each {words} little-endian words below its prime{form}"
        return Export(
            keys.name + ending,
            "invert" + ending,
            "Sets r[j] to 1 / a[j], for three products each. Zero gives zero, and harms no other result.",
            (
                Parameter("r", "out", "n elements, in the form of a", "uint64_t", words, "n"),
                Parameter("a", "in", elements, "uint64_t", words, "n"),
                Parameter("n", "count"),
            ),
            stack=_TABLE_BYTES + stack_bytes(words, numbers=3, sets=2),
            overlap=Overlap.SAME,
        )

    return [export("", ""), export("_mont", f", holding x * 2^{64 * words}")]
