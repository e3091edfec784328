"""How large a spec may be. Specs come from strangers, so each cost has a bound, which the manual lists."""

from dataclasses import dataclass

from .place import Place

MAX_SPEC_BYTES = 512 * 1024
MAX_FILES = 64
MAX_KEY_PARTS = 64
MAX_PRIME_BITS = 4096
MAX_INTEGER_BITS = 65536
MAX_FIELDS = 32
MAX_FIELD_SIZE = 64
MAX_FORMULAS = 1000
MAX_PARAMETERS = 64
MAX_STATEMENTS = 10_000
MAX_OPERATORS = 100_000
MAX_TERMS = 1000
# Later passes recurse over expressions and through calls, within Python's default stack.
MAX_DEPTH = 100
MAX_CALL_DEPTH = 32
MAX_BODY_OPERATIONS = 100_000
MAX_MEANING_OPERATIONS = 1_000_000
MAX_EXPORTED_OPERATIONS = 1_000_000
MAX_WORK = 2_000_000


@dataclass
class Budget:
    """Arithmetic left for computing constants, in steps of about a microsecond.

    Steps are counted and not timed, so that a spec loads on every machine or on none.
    """

    left: int = MAX_WORK

    def spend(self, steps: int, place: Place) -> None:
        self.left -= steps
        if self.left < 0:
            raise place.error("the spec's constants take too long to compute; write out the largest ones")


def product_steps(left: int, right: int) -> int:
    """The cost of multiplying two integers and reducing the result, or of dividing them."""
    return 2 + (left.bit_length() * right.bit_length() >> 18)
