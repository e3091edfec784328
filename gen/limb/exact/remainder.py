"""The remainder modulo p of a number of any size, in whole words, on a machine with a carry flag.

Each step shortens the number, and its bound says which steps are needed. Modulo 2^k - c the high part is
multiplied by c and added to the low part. For any other prime a quotient is estimated from the top bits.
Conditional subtractions finish both.
"""

from ..builder import WORD, Builder
from ..interval import Interval
from ..ir import Value
from ..number import Number
from .chains import RunningSum, chain
from .number import FULL_RADIX, ExactRepresentation, bounded

# An estimate and one subtraction cost about as much as this many subtractions.
_MAX_SUBTRACTIONS = 3
# An estimate is off by at most one if its quotient leaves this many bits of a word spare.
_SPARE_BITS = 4


def _halvings(rep: ExactRepresentation, most: int) -> int:
    """The conditional subtractions that would bring a number below p."""
    return (most // rep.prime).bit_length()


def remainder_steps(rep: ExactRepresentation, most: int) -> list[int]:
    """Two bounds that give the same list give the same code."""
    steps = []
    while _halvings(rep, most) > (1 if rep.excess else _MAX_SUBTRACTIONS):
        added = (most >> _fold_at(rep, most)) * rep.excess if rep.excess else most // rep.prime << _SPARE_BITS
        steps.append(rep.count(Interval(0, added)))
        most = folded_most(rep, most) if rep.excess else 2 * rep.prime - 1
    return [*steps, _halvings(rep, most)]


def remainder(b: Builder, rep: ExactRepresentation, x: Number) -> Number:
    if rep.excess:
        while _halvings(rep, x.whole.high) > 1:
            x = folded(b, rep, x)
    if _halvings(rep, x.whole.high) > _MAX_SUBTRACTIONS:
        x = _estimated(b, rep, x)
    for step in reversed(range(_halvings(rep, x.whole.high))):
        multiple = rep.prime << step
        if rep.excess:
            # Most words of -p are zero, and take no register.
            negated = constant_words(b, (1 << FULL_RADIX * len(x.limbs)) - multiple, "minus_p")
            less, carry = chain(b, x.limbs, negated, subtracts=False)
            choices = zip(less, x.limbs, strict=True)
        else:
            less, carry = chain(b, x.limbs, constant_words(b, multiple, "p"), subtracts=True)
            choices = zip(x.limbs, less, strict=True)
        x = bounded(b, rep, [b.if_carry(carry, *pair) for pair in choices], Interval(0, multiple - 1))
    return x


def constant_words(b: Builder, number: int, name: str) -> list[Value]:
    return [b.constant(number >> bit & WORD.high, name) for bit in range(0, number.bit_length(), FULL_RADIX)]


def folded_most(rep: ExactRepresentation, most: int) -> int:
    bits = _fold_at(rep, most)
    return min(most, (1 << bits) - 1) + (most >> bits) * (rep.excess << bits - rep.prime.bit_length())


def folded(b: Builder, rep: ExactRepresentation, x: Number) -> Number:
    """One step modulo 2^k - c."""
    bits = _fold_at(rep, x.whole.high)
    words, rest = divmod(bits, FULL_RADIX)
    low = [*x.limbs[:words], *(b.mask(word, rest) for word in x.limbs[words : words + bool(rest)])]
    total = RunningSum(b, low)
    factor = b.constant(rep.excess << bits - rep.prime.bit_length(), "excess")
    total.add_multiple(factor, _above(b, x, bits))
    return bounded(b, rep, total.words, Interval(0, folded_most(rep, x.whole.high)))


def _fold_at(rep: ExactRepresentation, most: int) -> int:
    """A high part of several words is taken from the end of a word, where nothing has to be shifted."""
    bits = rep.prime.bit_length()
    return FULL_RADIX * rep.steps if most >> bits + FULL_RADIX else bits


def _estimated(b: Builder, rep: ExactRepresentation, x: Number) -> Number:
    """Less a multiple of p that its top bits suggest, which leaves less than 2 p."""
    most, bits = x.whole.high, rep.prime.bit_length()
    assert most // rep.prime << _SPARE_BITS <= WORD.high
    (top,) = _above(b, x, bits - 2)
    quotient = b.mul_high(top, b.constant((1 << bits + 62) // rep.prime, "reciprocal"))
    multiple, below = RunningSum(b, ()), Interval(0, 2 * rep.prime - 1)
    multiple.add_multiple(quotient, constant_words(b, rep.prime, "p"))
    return bounded(b, rep, chain(b, x.limbs, multiple.words, subtracts=True)[0], below)


def _above(b: Builder, x: Number, bit: int) -> list[Value]:
    """The words of x >> bit, of which there is only one unless the bit starts a word."""
    words, rest = divmod(bit, FULL_RADIX)
    if not rest:
        return list(x.limbs[words:])
    low, high = [*x.limbs, b.zero][words : words + 2]
    joined = b.add(b.shift_right(low, rest), b.shift_left(high, FULL_RADIX - rest))
    return [b.assume(joined, Interval(0, x.whole.high >> bit))]
