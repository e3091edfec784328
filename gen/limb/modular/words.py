"""Between the caller's canonical 64-bit words and limbs in lanes.

The caller's numbers lie one after another, and a vector wants the same word of each, so loads and stores
transpose, two words at a time. Cutting words into limbs is then shifts and masks. On the way out a number
is brought into a range of 2p, and p is added under a mask if it is negative, so that nothing branches.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from ..builder import WORD, Builder
from ..carry import carry_limbs
from ..folding.carry import below_twice_prime
from ..interval import Interval, point, unsigned
from ..ir import Address, Move, Pattern, Value
from ..number import Number, Representation, position
from .linear import tidy


def interleave(lanes: int, odd: int) -> Pattern:
    """The even lanes of two vectors in turn, or the odd ones."""
    return tuple(lane - lane % 2 + odd + lane % 2 * lanes for lane in range(lanes))


def _pair_starts(count: int) -> list[int]:
    """An odd count ends with a pair that overlaps the one before, so that nothing past it is touched."""
    return [min(start, count - 2) for start in range(0, count, 2)]


def _contiguous(places: Sequence[Address]) -> bool:
    return all(place == places[0].plus(8 * lane) for lane, place in enumerate(places))


def load_words(b: Builder, places: Sequence[Address], count: int, *, blend: bool = False) -> list[Value]:
    """Vector k holds word k from each lane's place.

    With `blend`, four lanes take an instruction more for each pair, and none that AMD's cores are slow at.
    """
    lanes = b.target.lanes
    if lanes == 1 or (count == 1 and _contiguous(places)):
        return [b.load(places[0].plus(8 * k)) for k in range(count)]
    if count == 1:
        staged = b.buffer(b.vector_bytes)
        for lane, place in enumerate(places):
            b.emit(Move(staged.plus(8 * lane), place))
        return [b.load(staged)]

    def gather(addresses: Sequence[Address]) -> Value:
        if blend and lanes == 4:
            return b.shuffle((0, 1, 6, 7), *(b.gather([address] * 2) for address in addresses))
        return b.gather(addresses)

    words: dict[int, Value] = {}
    for start in _pair_starts(count):
        pairs = [gather([place.plus(8 * start) for place in places[odd::2]]) for odd in (0, 1)]
        for odd in (0, 1):
            words.setdefault(start + odd, b.shuffle(interleave(lanes, odd), *pairs))
    return list(words.values())


def store_words(b: Builder, places: Sequence[Address], words: Sequence[Value]) -> None:
    """Lanes that share a place hold the same number."""
    lanes = b.target.lanes
    distinct = {place: lane for lane, place in enumerate(places)}
    if lanes == 1 or (len(words) == 1 and _contiguous(places)):
        b.store_vectors(places[0], words)
    elif len(words) == 1:
        staged = b.buffer(b.vector_bytes)
        b.store(staged, words[0])
        for place, lane in distinct.items():
            b.emit(Move(place, staged.plus(8 * lane)))
    else:
        for start in _pair_starts(len(words)):
            pairs = [b.shuffle(interleave(lanes, odd), *words[start : start + 2]) for odd in (0, 1)]
            for place, lane in distinct.items():
                b.store(place.plus(8 * start), pairs[lane % 2], pair=lane // 2)


def regroup(
    b: Builder,
    pieces: Sequence[Value],
    width: Fraction | int,
    radix: Fraction | int,
    whole: Interval,
    shift: int = 0,
    count: int = 0,
) -> tuple[Value, ...]:
    """Unsigned pieces of `width` bits, times 2^shift, as unsigned limbs of `radix` bits.

    `whole` bounds the result, and sets the number of limbs unless `count` does.
    """
    limbs = []
    for k in range(count or max(1, _limbs_for(whole, radix))):
        start, stop, limb = position(radix, k) - shift, position(radix, k + 1) - shift, b.zero
        for i in range(max(0, start // width), min(len(pieces), (stop - 1) // width + 1)):
            offset = position(width, i) - start
            limb = b.add(
                limb, b.shift_left(pieces[i], offset) if offset >= 0 else b.shift_right(pieces[i], -offset)
            )
        limb = b.assume(limb, Interval(0, whole.high >> start + shift))
        limbs.append(b.truncate(limb, WORD) if radix == 64 else b.mask(limb, stop - start))
    return tuple(limbs)


def _limbs_for(whole: Interval, radix: Fraction | int) -> int:
    return (whole.high.bit_length() - 1) // radix + 1


def from_words(b: Builder, rep: Representation, words: Sequence[Value], whole: Interval) -> Number:
    count = max(rep.limbs, _limbs_for(whole, rep.exact_radix))
    return Number(regroup(b, words, 64, rep.exact_radix, whole, count=count), whole, words=tuple(words))


def below_prime(b: Builder, rep: Representation, x: Number) -> Value:
    """A flag, for a number that `from_words` made."""
    return b.sign(_exact_limbs(b, rep, x, len(x.limbs), -rep.prime)[-1])


def _exact_limbs(b: Builder, rep: Representation, x: Number, count: int, addend: int) -> tuple[Value, ...]:
    """Of x + addend: unsigned ones under a signed top."""
    if not rep.folds:
        return carry_limbs(b, x, rep.radix, count, unsigned(rep.radix), addend)
    columns = [b.offset(limb, digit) for limb, digit in zip(x.limbs, rep.digits(addend, count), strict=True)]
    for k in range(count - 1):
        width = rep.position(k + 1) - rep.position(k)
        columns[k + 1] = b.add(columns[k + 1], b.shift_right(columns[k], width))
        columns[k] = b.mask(columns[k], width)
    return tuple(columns)


def nearly_canonical(whole: Interval, prime: int) -> bool:
    """Whether a fixed multiple of p and one conditional addition of p bring a number into [0, p)."""
    return whole.high // prime - whole.low // prime <= 1


def canonical(
    b: Builder, rep: Representation, x: Number, radix: Fraction | int, count: int
) -> tuple[Value, ...]:
    """x modulo p, in [0, p), as `count` unsigned limbs of `radix` bits."""
    p = rep.prime
    if rep.folds:
        x = below_twice_prime(b, rep, x)
    elif not nearly_canonical(x.whole, p):
        x = tidy(b, replace(rep, spread=1), x, "shrink")
    *lower, top = _exact_limbs(b, rep, x, rep.limbs, -(x.whole.high // p) * p)
    negative = b.sign(top)
    # The second chain is shorter on wider limbs. It works modulo 2^bits, which drops the sign.
    width = rep.exact_radix * (62 // rep.radix)
    bits = rep.position(rep.limbs)
    top = b.mask(top, bits - rep.positions[-1])
    wide = regroup(b, [*lower, top], rep.exact_radix, width, unsigned(bits))
    pieces, carried = [], b.zero
    for k in range(_limbs_for(point(p), width)):
        start, stop = position(width, k), position(width, k + 1)
        digit = b.constant(p >> start & (1 << stop - start) - 1, f"p{k}_")
        column = b.add(b.add(wide[k], b.keep_if(negative, digit)), carried)
        pieces.append(b.mask(column, min(stop, p.bit_length()) - start))
        carried = b.shift_right(column, stop - start)
    return regroup(b, pieces, width, radix, Interval(0, p - 1), count=count)
