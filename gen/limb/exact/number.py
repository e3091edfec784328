"""How a fully reduced element is held, and the choice of its radix.

Whole words need the fewest products, but without a carry flag each of their additions takes several
instructions. Narrower limbs need more products, and add them with no carry. `default_radix` counts both
ways.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ...spec.instruction import CustomInstruction, Meaning, Operation
from ...target import WORD_RADICES, Target
from ..builder import Builder
from ..interval import Interval, unsigned
from ..ir import Value
from ..number import Number, Representation

# Besides elements there are the product and the sum of two, before their reduction.
Kind = Literal["element", "product", "sum"]
# A formula's products are reduced at once, or as late as can be. Then sums may be `fused` with products.
Deferral = Literal["none", "apart", "fused"]

FULL_RADIX = 64
_MAX_UNROLLED_LIMBS = 16


@dataclass(frozen=True)
class ExactRepresentation(Representation):
    """Montgomery form in unsigned limbs, with no spare bit.

    `splits` says that one instruction adds either half of a product, split at the radix, to a word. With an
    `excess` c, p is 2^k - c, and products are reduced by that: there is then no Montgomery form.
    """

    split: bool = True
    kind: Kind = "element"
    splits: bool = False
    excess: int = 0
    deferral: Deferral = "none"

    @cached_property
    def value_bounds(self) -> Interval:
        most = self.prime - 1
        return Interval(0, {"element": most, "product": most * most, "sum": 2 * most}[self.kind])

    @cached_property
    def limbs(self) -> int:
        return self.count(self.value_bounds)

    @cached_property
    def steps(self) -> int:
        """Of a Montgomery reduction."""
        return -(-self.prime.bit_length() // self.radix)

    @cached_property
    def scale_bits(self) -> int:
        return 0 if self.excess else self.steps * self.radix * (2 if self.kind == "product" else 1)

    @cached_property
    def unrolls(self) -> bool:
        """Whether a whole multiplication is short, and its columns fit their words."""
        return _unrolls(self.steps, self.radix)

    def count(self, whole: Interval) -> int:
        """Limbs for such numbers."""
        return max(1, -(-whole.high.bit_length() // self.radix))

    def limb_bounds(self, whole: Interval) -> tuple[Interval, ...]:
        lower = self.count(whole) - 1
        return (*[unsigned(self.radix)] * lower, Interval(0, whole.high >> self.radix * lower))


def _unrolls(limbs: int, radix: int) -> bool:
    return limbs <= _MAX_UNROLLED_LIMBS and (radix == FULL_RADIX or 4 * limbs + 2 << radix <= 1 << 63)


def word_excess(prime: int) -> int:
    """c, where p is 2^k - c, if its words' modulus is congruent to one word. Otherwise 0."""
    bits = prime.bit_length()
    excess = (1 << bits) - prime
    return excess if bits > 2 * FULL_RADIX and (excess << -bits % FULL_RADIX) >> FULL_RADIX - 4 == 0 else 0


def prime_limbs(b: Builder, rep: ExactRepresentation) -> list[Value]:
    return [b.constant(digit, "p") for digit in rep.digits(rep.prime, rep.steps)]


def bounded(b: Builder, rep: ExactRepresentation, limbs: Sequence[Value], whole: Interval) -> Number:
    """From carried limbs. Those that a number within `whole` cannot reach are dropped."""
    bounds = rep.limb_bounds(whole)
    return Number(tuple(map(b.assume, [*limbs, *[b.zero] * len(bounds)], bounds)), whole)


def split_radices(extension: Sequence[CustomInstruction]) -> set[int]:
    """Where the extension can split a product: it adds the low half to a word, and also the high half."""
    halves = {half for instruction in extension if (half := _added_half(instruction.meaning))}
    return {bits for operator, bits in halves if operator == "low" and (">>", bits) in halves}


def _added_half(meaning: Meaning) -> tuple[str, int] | None:
    if isinstance(meaning, Operation) and meaning.operator == "+":
        for term, addend in (meaning.operands, meaning.operands[::-1]):
            match term, addend:
                case Operation(operator, (Operation("*", (str(a), str(b))), int(bits))), str(c):
                    return (operator, bits) if {a, b, c} == set("abc") else None
    return None


def default_radix(target: Target, prime: int, extension: Sequence[CustomInstruction]) -> int:
    """An extension's own, or else the one that takes the fewest instructions for a multiplication."""
    if own := split_radices(extension).intersection(WORD_RADICES):
        return max(own)
    if any(instruction.multiplies for instruction in extension):
        return FULL_RADIX

    def instructions(radix: int) -> tuple[int, int]:
        n = -(-prime.bit_length() // radix)
        return (15 * n * n + 12 * n if radix == FULL_RADIX else 8 * n * n + 34 * n), -radix

    usable = (r for r in target.word_radices if r == FULL_RADIX or _unrolls(-(-prime.bit_length() // r), r))
    return min(usable, key=instructions)
