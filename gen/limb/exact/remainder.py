"""The remainder modulo p of a number of any size, in whole words, on a machine with a carry flag.

Each step shortens the number, and its bound says which steps are needed. Modulo 2^k - c the high part is
multiplied by c and added to the low part. For any other prime a quotient is estimated from the top bits.
Conditional subtractions finish both.
"""

from collections.abc import Sequence

from ..builder import WORD, Builder
from ..interval import Interval
from ..ir import Op, Value
from ..number import Number
from .chains import RunningSum, chain
from .number import FULL_RADIX, ExactRepresentation, bounded
from .saturated import add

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


def remainder(b: Builder, rep: ExactRepresentation, x: Number, late: Number | None = None) -> Number:
    """Of x + late, for the two parts of `half_folded`."""
    if late:
        if _is_last_fold(rep, x.whole.high, late.whole.high):
            return _last_fold(b, rep, x, late.limbs)
        x = add(b, rep, x, late)
    while rep.excess and _halvings(rep, x.whole.high) > 1:
        if _is_last_fold(rep, x.whole.high, 0):
            return _last_fold(b, rep, x, ())
        x = folded(b, rep, x)
    if _halvings(rep, x.whole.high) > _MAX_SUBTRACTIONS:
        x = _estimated(b, rep, x)
    for step in reversed(range(_halvings(rep, x.whole.high))):
        # Modulo 2^k - c, most words of -p are zero, and take no register.
        x = less_if_possible(b, rep, x, rep.prime << step, by_adding=bool(rep.excess))
    return x


def less_if_possible(
    b: Builder, rep: ExactRepresentation, x: Number, multiple: int, by_adding: bool
) -> Number:
    """Subtracts the multiple, unless x is below it. x is below twice that."""
    if by_adding:
        negated = constant_words(b, (1 << FULL_RADIX * len(x.limbs)) - multiple, "minus_p")
        less, carry = chain(b, x.limbs, negated, subtracts=False)
        choices = zip(less, x.limbs, strict=True)
    else:
        less, carry = chain(b, x.limbs, constant_words(b, multiple, "p"), subtracts=True)
        choices = zip(x.limbs, less, strict=True)
    return bounded(b, rep, [b.if_carry(carry, *pair) for pair in choices], Interval(0, multiple - 1))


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


def half_folded(b: Builder, rep: ExactRepresentation, x: Number) -> tuple[Number, Number | None]:
    """`folded`, as two parts to be added. The second is every other product, and misses the top.

    So the next fold can start from the first part, and share a chain of carries with the second.
    """
    high = x.limbs[rep.steps :]
    factor = rep.excess << -rep.prime.bit_length() % FULL_RADIX
    if len(high) < 2 or factor == 1 or not _fills_words(rep):
        return folded(b, rep, x), None

    def part(start: Sequence[Value], parity: int) -> Number:
        total = RunningSum(b, start)
        words = [word if (len(high) - k) % 2 == parity else b.zero for k, word in enumerate(high)]
        total.add_row(0, b.constant(factor, "excess"), words)
        return bounded(b, rep, total.words, Interval(0, total.most))

    return part(x.limbs[: rep.steps], 1), part((), 0)


def _is_last_fold(rep: ExactRepresentation, most: int, late: int) -> bool:
    added = ((most >> rep.prime.bit_length()) + 1) * rep.excess
    return _fills_words(rep) and added <= WORD.high and added + late < rep.prime


def _fills_words(rep: ExactRepresentation) -> bool:
    """To within a bit. With a short top word, a proof cannot follow the mask that ends `_last_fold`."""
    return -rep.prime.bit_length() % FULL_RADIX < 2


def _last_fold(b: Builder, rep: ExactRepresentation, x: Number, late: Sequence[Value]) -> Number:
    """Takes away one p more than the bits above k suggest, and puts it back if that was too many.

    With ones above bit k, the carry out of the top word says which.
    """
    bits, excess = rep.prime.bit_length(), b.constant(rep.excess, "excess")
    (quotient,) = _above(b, x, bits)
    added = RunningSum(b, late)
    step = b.add(b.mul_low(quotient, excess), excess)
    added.add([step], step.bound.high)
    *low, top = x.limbs[: rep.steps]
    if rest := bits % FULL_RADIX:
        top = b.bitwise(Op.OR, top, b.constant(WORD.high >> rest << rest, "above"))
    words, carry = chain(b, [*low, top], added.words, subtracts=False)
    words, _ = chain(b, words, [b.if_carry(carry, b.zero, excess)], subtracts=True)
    words[-1] = b.mask(words[-1], rest or FULL_RADIX)
    return bounded(b, rep, words, Interval(0, rep.prime - 1))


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
    if rest == FULL_RADIX - 1 and high is not b.zero:
        # A doubling is ready sooner than two shifts, and leaves the multipliers' pipes alone.
        joined = b.add_word(high, high, b.add_word(low, low)[1])[0]
    else:
        joined = b.add(b.shift_right(low, rest), b.shift_left(high, FULL_RADIX - rest))
    return [b.assume(joined, Interval(0, x.whole.high >> bit))]
