"""Inversion of a single element, for which latency counts.

A vector holds one limb of each of g, f, e and d, so one pass updates all four. The divsteps run in the first
two lanes, each of which follows one column of the matrix. Their chain leaves ports idle, so a round applies
the matrix of the round before, a limb at a time between its own steps.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from ...target import Target
from ..builder import WORD, Builder
from ..carry import Chain
from ..interval import signed, unsigned
from ..ir import Address, Function, Op, Scalar, Value
from ..number import Number, Representation
from .divsteps import ENTRY, RUN, STEPS, ZETA, Numbers, Words, begin, biased, row_times, sign_of, step
from .invert import denominator, numerator, quotient

LONE_DIVSTEPS = "divsteps_lone"
_LANES, _VECTOR = 4, 32
_G, _F, _E, _D = range(_LANES)
_SWAP = (_F, _G, _D, _E)
# Where a run's entry lies when it ends. It starts `RUN` bits higher.
_FIRST_AT, _SECOND_AT = STEPS + 1, RUN + 1


class _State(Numbers):
    """The limbs; the matrix (u v; q r) that is yet to be applied, as (r, u) and (v, q); and zeta."""

    def __init__(self, target: Target, prime: int, base: Address) -> None:
        super().__init__(target, prime, extra_updates=1)
        self.limbs = max(self.limbs, 2)  # so that the lowest is unsigned
        *self.places, self.diagonal, self.others, self.zeta = (
            base.plus(k * _VECTOR) for k in range(self.limbs + 3)
        )
        self.bytes = (self.limbs + 3) * _VECTOR


def invert_lone(b: Builder, rep: Representation, x: Number, lane: int, divsteps: str) -> Number:
    """The inverse of the element in this lane, in every lane. `divsteps` names what `lone_function` made."""
    with b.scratch():
        state = _State(b.target, rep.prime, b.buffer(_State(b.target, rep.prime, Address(None)).bytes))
        limbs = zip(state.places, denominator(b, rep, state, x), state.digits(numerator(rep)), strict=True)
        for place, g, e in limbs:
            b.store(place, b.shuffle((lane,) * b.target.lanes, g) if lane else g, pair=0)
            b.store(place.plus(8 * _E), b.constant(e, "start"), pair=0)
        b.call(divsteps, state.places[0])
        d = map(b.load_repeated, (place.plus(8 * _D) for place in state.places), state.result_bounds())
        return quotient(b, rep, state, list(d))


def lone_function(target: Target, prime: int) -> Function:
    """Sets d to e / g modulo p, for g and e in [0, p)."""
    b = Builder(replace(target, lanes=_LANES))
    pointer = Scalar("state", pointer=True)
    state = _State(b.target, prime, Address(pointer))
    for place, digit in zip(state.places, state.digits(prime), strict=True):
        given = b.shuffle((_G, None, _E, None), b.load(place))
        b.store(place, b.add(given, b.constant([0, digit, 0, 0], "start")))
    b.store(state.diagonal, b.constant(1 << STEPS, "identity"))
    b.store(state.others, b.zero)
    b.store(state.zeta, b.constant(-1, "ones"))
    with b.loop(state.rounds):
        b.comment(f"g, f, e, d = matrix (g, f, e, d) / 2^30, between the next {STEPS} divsteps")
        _round(b, state)
    b.comment("the last matrix, and d takes the sign of f")
    *_, top = limbs = list(_updated(b, state))[1:]
    sign = b.shuffle((_F,) * _LANES, sign_of(b, top))
    for place, limb, bound in zip(state.places, limbs, state.bounds(state.cofactor), strict=True):
        b.store(place, b.mul(b.assume(limb, bound), sign))
    return replace(b.finish(LONE_DIVSTEPS, [pointer]), in_order=True)


def _round(b: Builder, state: _State) -> None:
    limbs = _updated(b, state)
    low = next(limbs)
    g, f = (b.shuffle((lane, lane, lane + 2, lane + 2), low) for lane in (_G, _F))
    one = 1 << _FIRST_AT + RUN
    words = begin(b, b.load(state.zeta, ZETA), b.shift_right(f, 1), g, [0, one], [one, 0])
    for number in range(STEPS):
        words = step(b, _restarted(b, words) if number == RUN else words)
        for k in range(number * state.limbs // STEPS, (number + 1) * state.limbs // STEPS):
            b.store(state.places[k], next(limbs))
    half_f, g = biased(b, words, 1 << RUN)
    # Only the low half of each word counts.
    rows = b.shift_right(g, _SECOND_AT), b.shift_right(half_f, _SECOND_AT - 1)
    b.store(state.diagonal, b.shuffle((0, 5, 2, 7), *rows))
    b.store(state.others, b.shuffle((4, 1, 6, 3), *rows))
    b.store(state.zeta, words.zeta)


def _restarted(b: Builder, words: Words) -> Words:
    """Clears the spoilt bits, and the bits of f and g that the second run does not need. That makes room for
    the entries where they are, so the two runs' matrices need no product."""
    # An entry is above -2^15 and at most 2^15, and the field below it is less than 2^30 in size.
    bias = (1 << RUN) - 1 << _FIRST_AT
    entry = (1 << RUN + 1) - 1 << _FIRST_AT
    half_f, g = (
        b.add(b.mask(word, RUN - halved), b.bitwise(Op.AND, word, b.constant(entry >> halved, "entry")))
        for word, halved in zip(biased(b, words, bias + (1 << STEPS)), (1, 0), strict=True)
    )
    return begin(b, words.zeta, half_f, g, [-bias], [-bias])


def _updated(b: Builder, state: _State) -> Iterator[Value]:
    """Lazily: the lowest limb of g and f, which need not wait for the multiple of p, and then every limb."""
    diagonal, others = (
        b.assume(b.truncate(b.gather([place] * 2), signed(32)), ENTRY)
        for place in (state.diagonal, state.others)
    )
    row = diagonal, b.shuffle(_SWAP, others)
    old = map(b.load, state.places, state.bounds(state.cofactor))
    columns = (row_times(b, row, limb, b.shuffle(_SWAP, limb)) for limb in old)
    early = next(columns), next(columns)
    yield b.mask(b.add(b.shift_right(b.truncate(early[0], WORD), STEPS), early[1]), STEPS)
    # The multiple is zero for g and f, whose sums 2^30 divides already.
    factor = b.constant([0, 0, *[state.rep.montgomery_factor] * 2], "minus_inverse_p")
    multiple = b.mask(b.mul(b.truncate(early[0], signed(32)), factor), STEPS)
    prime = [*state.rep.digits(state.rep.prime, state.rep.limbs), *[0] * state.limbs]
    chain = Chain(b, STEPS)
    for k, column in enumerate(itertools.chain(early, columns)):
        limb = chain.step(b.add(column, b.mul(b.constant(prime[k], f"p{k}"), multiple)), unsigned(STEPS))
        if k:
            yield limb
    yield chain.absorb(b.zero)
