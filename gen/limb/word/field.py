"""What both kinds of one-word prime offer, and the conditional subtraction that ends them."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from ..builder import Builder
from ..interval import Interval
from ..ir import Value

HALF = 32
N = TypeVar("N")


class WordField(Protocol[N]):
    """Integers that stand for their residues. Any method raises BoundsError if the prime does not suit it.

    Only `canonical` may subtract conditionally, since each condition doubles the cases of a proof.
    """

    def of_word(self, word: Value) -> N: ...
    def constant(self, residue: int) -> N: ...
    def combine(self, terms: Sequence[tuple[int, N]]) -> N: ...
    def multiply(self, x: N, y: N) -> N:
        """Of what `factor` gave."""

    def factor(self, x: N) -> N: ...
    def times_word(self, x: N) -> N:
        """x times 2^64."""

    def over_word(self, x: N) -> N:
        """x divided by 2^64."""

    def canonical(self, x: N) -> Value: ...


def choose_by_sign(b: Builder, tested: Value, negative: Value, other: Value, bound: Interval) -> Value:
    """One of two words, which the caller knows to be within `bound` when it is chosen."""
    if b.target.lanes > 1 and not b.target.is_ternary:
        return b.assume(b.blend(tested, negative, other), bound)
    return b.assume(b.choose(b.sign(tested), negative, other), bound)
