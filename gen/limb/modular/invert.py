"""Constant-time inversion by divsteps, one element in each lane.

The state is f, g, d and e, with d x = f e0 and e x = g e0 modulo p. Thirty divsteps on the low bits of f
and g give a matrix, which then updates all four numbers. At the end g is 0 and f is 1 or -1, so that d is
e0 / x up to sign. For x = 0, d stays 0.
"""

from dataclasses import replace

from ...target import Target
from ..builder import WORD, Builder
from ..carry import Chain
from ..interval import Interval, signed, unsigned
from ..ir import Address, Function, Scalar, Value
from ..number import Number, Representation, columns_of, constant_number, spread_out
from .divsteps import ENTRY, RUN, STEPS, ZETA, Numbers, begin, biased, row_times, sign_of, step
from .linear import tidy
from .words import canonical, regroup

DIVSTEPS = "divsteps"
_FIELD = RUN + 1
_Matrix = list[tuple[Value, Value]]


class _State(Numbers):
    """Where the numbers lie."""

    def __init__(self, b: Builder, prime: int, base: Address) -> None:
        super().__init__(b.target, prime)
        size = self.limbs * b.vector_bytes
        self.f, self.g, self.d, self.e, self.zeta = (base.plus(i * size) for i in range(5))
        self.bytes = 4 * size + b.vector_bytes

    def start(self, b: Builder, address: Address, value: int) -> None:
        b.store_vectors(address, [b.constant(digit, "start") for digit in self.digits(value)])


def invert(b: Builder, rep: Representation, x: Number, divsteps: str) -> Number:
    """`divsteps` names the function that `divsteps_function` made."""
    with b.scratch():
        state = _new_state(b, rep.prime)
        return quotient(b, rep, state, _divided(b, rep, state, denominator(b, rep, state, x), divsteps))


def invert_canonical(b: Builder, rep: Representation, x: Number, divsteps: str) -> tuple[Value, ...]:
    """From and to carried, unsigned limbs of a number below p. They may be as wide as a word."""
    assert x.whole.within(Interval(0, rep.prime - 1))
    with b.scratch():
        state = _new_state(b, rep.prime)
        g = regroup(b, x.limbs, rep.radix, STEPS, x.whole, count=state.limbs)
        d = Number(tuple(_divided(b, rep, state, g, divsteps)), state.cofactor)
        return canonical(b, state.rep, d, rep.radix, rep.limbs)


def _new_state(b: Builder, prime: int) -> _State:
    return _State(b, prime, b.buffer(_State(b, prime, Address(None)).bytes))


def _divided(
    b: Builder, rep: Representation, state: _State, g: tuple[Value, ...], divsteps: str
) -> list[Value]:
    """The last d."""
    b.store_vectors(state.g, g)
    state.start(b, state.e, numerator(rep))
    b.call(divsteps, state.f)
    return b.load_vectors(state.d, state.result_bounds())


def numerator(rep: Representation) -> int:
    """Starting from the scale squared leaves the inverse at the same scale as x."""
    return pow(2, 2 * rep.scale_bits, rep.prime)


def denominator(b: Builder, rep: Representation, numbers: Numbers, x: Number) -> tuple[Value, ...]:
    """x as the first g."""
    gathered = Number(tuple(columns_of(b, rep, x)[: rep.limbs]), x.whole)
    return canonical(b, replace(rep, spread=1), gathered, STEPS, numbers.limbs)


def quotient(b: Builder, rep: Representation, numbers: Numbers, d: list[Value]) -> Number:
    """The last d, as a storable number."""
    limbs = canonical(b, numbers.rep, Number(tuple(d), numbers.cofactor), rep.exact_radix, rep.limbs)
    inverse = Number(limbs, Interval(0, rep.prime - 1))
    return spread_out(b, rep, tidy(b, replace(rep, spread=1), inverse, "carry"))


def divsteps_function(target: Target, prime: int) -> Function:
    """Sets d to e / g modulo p, for g and e in [0, p)."""
    b = Builder(target)
    pointer = Scalar("state", pointer=True)
    state = _State(b, prime, Address(pointer))
    state.start(b, state.f, prime)
    state.start(b, state.d, 0)
    b.store(state.zeta, b.constant(-1, "ones"))
    with b.loop(state.rounds):
        f, g = (b.load_vectors(address, state.bounds(state.remainder)) for address in (state.f, state.g))
        b.comment(f"{STEPS} divsteps on the low bits of f and g")
        zeta, matrix = _matrix(b, b.load(state.zeta, ZETA), f[0], g[0])
        b.store(state.zeta, zeta)
        b.comment("f, g = matrix (f, g) / 2^30")
        _apply(b, state, matrix, (state.f, state.g), state.remainder, modular=False)
        b.comment("d, e = matrix (d, e) / 2^30 modulo p")
        _apply(b, state, matrix, (state.d, state.e), state.cofactor, modular=True)
    b.comment("d takes the sign of f")
    sign = sign_of(b, b.load_vectors(state.f, state.bounds(state.remainder))[-1])
    b.store_vectors(
        state.d, [b.mul(limb, sign) for limb in b.load_vectors(state.d, state.bounds(state.cofactor))]
    )
    return b.finish(DIVSTEPS, [pointer])


def _matrix(b: Builder, zeta: Value, f: Value, g: Value) -> tuple[Value, _Matrix]:
    zeta, first = _run(b, zeta, f, g)
    f, g = (b.shift_right(b.truncate(row_times(b, row, f, g), WORD), RUN) for row in first)
    zeta, second = _run(b, zeta, f, g)
    entries = [
        b.assume(row_times(b, row, *column), ENTRY) for row in second for column in zip(*first, strict=True)
    ]
    return zeta, [(entries[0], entries[1]), (entries[2], entries[3])]


def _run(b: Builder, zeta: Value, f: Value, g: Value) -> tuple[Value, _Matrix]:
    """The low bits of f or g and the two entries of its row are three fields of one word."""
    half_f = b.shift_right(b.mask(f, RUN), 1)
    words = begin(b, zeta, half_f, b.mask(g, RUN), [1 << _FIELD + RUN], [1 << 2 * _FIELD + RUN])
    for _ in range(RUN):
        words = step(b, words)
    # Each field is above -2^15 and at most 2^15.
    bias = (1 << RUN) - 1
    rows = []
    for word, halved in zip(
        biased(b, words, bias + (bias << _FIELD) + (bias << 2 * _FIELD)), (1, 0), strict=True
    ):
        fields = (b.mask(b.shift_right(word, k * _FIELD - halved), _FIELD) for k in (1, 2))
        first, second = (b.offset(field, -bias) for field in fields)
        rows.append((first, second))
    return words.zeta, rows


def _apply(
    b: Builder,
    state: _State,
    matrix: _Matrix,
    places: tuple[Address, Address],
    whole: Interval,
    modular: bool,
) -> None:
    first, second = (b.load_vectors(place, state.bounds(whole)) for place in places)
    prime = constant_number(b, state.rep, state.rep.prime, "p").limbs if modular else ()
    factor = b.constant(state.rep.montgomery_factor, "minus_inverse_p")
    chains = [Chain(b, STEPS), Chain(b, STEPS)]
    quotients: list[Value] = []
    for k in range(state.limbs):
        for row, (entries, chain, place) in enumerate(zip(matrix, chains, places, strict=True)):
            column = row_times(b, entries, first[k], second[k])
            if modular and k == 0:
                quotients.append(b.mask(b.mul(b.truncate(column, signed(32)), factor), STEPS))
            if k < len(prime):
                column = b.add(column, b.mul(prime[k], quotients[row]))
            limb = chain.step(column, unsigned(STEPS))
            if k:
                b.store(place.plus((k - 1) * b.vector_bytes), limb)
    for chain, place in zip(chains, places, strict=True):
        b.store(place.plus((state.limbs - 1) * b.vector_bytes), chain.absorb(b.zero))
