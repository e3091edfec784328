"""Bernstein and Yang's divsteps, on one word of f and one of g.

The steps are linear, and only the lowest bit of g decides them. So entries of their matrix can travel in the
same words, as fields above the low bits. These start scaled up, so that halving them is exact. Each halving
spoils one more top bit, which limits a run to `RUN` steps.

f is odd, so it is kept as f >> 1. A step then makes g >> 1, or that plus (f >> 1) + 1, or that minus f >> 1,
and the halving of g runs beside the test of its lowest bit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ...target import Target
from ..builder import WORD, Builder
from ..interval import Interval, signed, unsigned
from ..ir import Op, Value
from ..number import Representation, top_bound

STEPS = 30
RUN = STEPS // 2
ENTRY = Interval(-1 << STEPS, 1 << STEPS)
# One step changes zeta's size by at most 2, and there are far fewer than 2^30 steps.
ZETA = signed(32)


class Numbers:
    """f, g, d and e, which have unsigned limbs of `STEPS` bits under a signed top one.

    Divsteps start from delta = 1/2. Then n of them are enough for 0 <= g <= f <= 2^b if
    9437 b + 1 <= 4096 n (DIVSTEP_ENDTOEND_BITS_SIMPLE in HOL Light's Divstep library).
    """

    def __init__(self, target: Target, prime: int, extra_updates: int = 0) -> None:
        # At least two, so that every back end makes the loop that the proof looks for.
        self.rounds = max(2, -(-(9437 * prime.bit_length() + 1) // (4096 * STEPS)))
        self.rep = Representation(target, prime, STEPS, split=False)
        # Each update adds less than p to the size of d and e.
        most = (1 + self.rounds + extra_updates) * prime
        self.cofactor, self.remainder = Interval(-most, most), Interval(-prime, prime)
        self.limbs = max(self.rep.limbs, -(-most.bit_length() // STEPS))

    def bounds(self, whole: Interval) -> list[Interval]:
        lower = [unsigned(STEPS)] * (self.limbs - 1)
        return [*lower, top_bound(whole, lower, STEPS)]

    def digits(self, value: int) -> list[int]:
        return [value >> STEPS * k & (1 << STEPS) - 1 for k in range(self.limbs)]

    def result_bounds(self) -> list[Interval]:
        """Of d's limbs, once each has taken the sign of f."""
        return [bound.times(Interval(-1, 1)) for bound in self.bounds(self.cofactor)]


@dataclass(frozen=True)
class Words:
    """zeta is -(delta + 1/2), and `f` is the complement of f >> 1. On AVX2, `g` is complemented too."""

    zeta: Value
    f: Value
    g: Value


def _blends(target: Target) -> bool:
    return target.lanes > 1 and not target.is_ternary


def begin(
    b: Builder, zeta: Value, half_f: Value, g: Value, f_start: Sequence[int], g_start: Sequence[int]
) -> Words:
    """The starts are even numbers to add to f and to g, which repeat over the lanes."""
    not_f = b.sub(b.constant([~(start >> 1) for start in f_start], "row_f"), half_f)
    if _blends(b.target):
        return Words(zeta, not_f, b.sub(b.constant([~start for start in g_start], "row_g"), g))
    return Words(zeta, not_f, b.add(g, b.constant(g_start, "row_g")))


def biased(b: Builder, words: Words, bias: int) -> tuple[Value, Value]:
    """(f + bias) >> 1, and g + bias."""
    half_f = b.sub(b.constant((bias + 1 >> 1) - 1, "biases"), words.f)
    g = (
        b.sub(b.constant(bias - 1, "biases"), words.g)
        if _blends(b.target)
        else b.offset(words.g, bias, "biases")
    )
    return b.truncate(half_f, WORD), b.truncate(g, WORD)


def step(b: Builder, words: Words) -> Words:
    zeta, f, g = words.zeta, words.f, b.truncate(words.g, WORD)
    ones, positive = b.constant(-1, "ones"), b.sign(zeta)
    if b.target.is_ternary:
        # The rotation leaves the lowest bit in one that is spoilt anyway.
        half = b.rotate_right(g, 1)
        odd = b.sign(half)
        swap = b.keep_if(odd, positive)
        g = b.sub(half, b.ternary(lambda positive, odd, f: odd & (f ^ positive), positive, odd, f))
        f = b.ternary(lambda f, swap, half: swap & ~half | ~swap & f, f, swap, half)
    else:
        low, half = b.mask(g, 1), b.shift_right(g, 1)
        odd = b.add(low, ones) if _blends(b.target) else b.sub(b.zero, low)
        taken, swap = b.keep_if(odd, b.bitwise(Op.XOR, f, positive)), b.keep_if(odd, positive)
        if _blends(b.target):
            g, f = b.add(half, taken), b.blend(swap, half, f)
        else:
            g = b.sub(half, taken)
            f = b.sub(f, b.keep_if(swap, g))
    return Words(b.assume(b.add(b.bitwise(Op.XOR, zeta, swap, ZETA), ones), ZETA), f, g)


def sign_of(b: Builder, top: Value) -> Value:
    """1 or -1."""
    return b.offset(b.shift_left(b.sign(top), 1), 1, "one")


def row_times(b: Builder, row: Sequence[Value], x: Value, y: Value) -> Value:
    return b.add(b.mul(row[0], x), b.mul(row[1], y))
