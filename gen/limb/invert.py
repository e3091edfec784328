"""Constant-time inversion by Bernstein and Yang's divsteps, one element in each lane.

The state is f, g, d and e, with d x = f e0 and e x = g e0 modulo p. Thirty divsteps on the low bits of f
and g give a matrix, which then updates all four numbers. At the end g is 0 and f is 1 or -1, so that d is
e0 / x up to sign. For x = 0, d stays 0.

Divsteps start from delta = 1/2. Then n of them are enough for 0 <= g <= f <= 2^b if
9437 b + 1 <= 4096 n (DIVSTEP_ENDTOEND_BITS_SIMPLE in HOL Light's Divstep library).
"""

from dataclasses import replace

from ..target import Target
from .builder import WORD, Builder
from .carry import Chain
from .interval import Interval, signed, unsigned
from .ir import Address, Function, Op, Scalar, Value
from .linear import tidy
from .number import Number, Representation, columns_of, constant_number, spread_out, top_bound
from .words import canonical

DIVSTEPS = "divsteps"
_STEPS = 30
_HALF, _FIELD = _STEPS // 2, _STEPS // 2 + 1
_Matrix = list[tuple[Value, Value]]
_ENTRY = Interval(-1 << _STEPS, 1 << _STEPS)


class _State:
    """Where the numbers lie: unsigned limbs of 30 bits under a signed top one."""

    def __init__(self, b: Builder, prime: int, base: Address) -> None:
        # At least two, so that every back end makes the loop that the proof looks for.
        self.rounds = max(2, -(-(9437 * prime.bit_length() + 1) // (4096 * _STEPS)))
        self.rep = Representation(b.target, prime, _STEPS, split=False)
        # Each round adds less than p to the size of d and e.
        self.cofactor = Interval(-(self.rounds + 1) * prime, (self.rounds + 1) * prime)
        self.remainder = Interval(-prime, prime)
        self.limbs = max(self.rep.limbs, -(-self.cofactor.high.bit_length() // _STEPS))
        size = self.limbs * b.vector_bytes
        self.f, self.g, self.d, self.e, self.zeta = (base.plus(i * size) for i in range(5))
        self.bytes = 4 * size + b.vector_bytes

    def bounds(self, whole: Interval) -> list[Interval]:
        lower = [unsigned(_STEPS)] * (self.limbs - 1)
        return [*lower, top_bound(whole, lower, _STEPS)]

    def start(self, b: Builder, address: Address, value: int) -> None:
        digits = (value >> _STEPS * k & (1 << _STEPS) - 1 for k in range(self.limbs))
        b.store_vectors(address, [b.constant(digit, "start") for digit in digits])


def invert(b: Builder, rep: Representation, x: Number, divsteps: str) -> Number:
    """`divsteps` names the function that `divsteps_function` made."""
    p = rep.prime
    whole = replace(rep, spread=1)
    with b.scratch():
        state = _State(b, p, b.buffer(_State(b, p, Address(None)).bytes))
        gathered = Number(tuple(columns_of(b, rep, x)[: rep.limbs]), x.whole)
        b.store_vectors(state.g, canonical(b, whole, gathered, _STEPS, state.limbs))
        # Starting from the scale squared leaves the inverse at the same scale as x.
        state.start(b, state.e, pow(2, 2 * rep.scale_bits, p))
        b.call(divsteps, state.f)
        either_sign = [bound.times(Interval(-1, 1)) for bound in state.bounds(state.cofactor)]
        limbs = tuple(b.load_vectors(state.d, either_sign))
        inverse = canonical(b, state.rep, Number(limbs, state.cofactor), rep.exact_radix, rep.limbs)
    return spread_out(b, rep, tidy(b, whole, Number(inverse, Interval(0, p - 1)), "carry"))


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
        b.comment(f"{_STEPS} divsteps on the low bits of f and g")
        zeta, matrix = _matrix(b, b.load(state.zeta, signed(32)), f[0], g[0])
        b.store(state.zeta, zeta)
        b.comment("f, g = matrix (f, g) / 2^30")
        _apply(b, state, matrix, (state.f, state.g), state.remainder, modular=False)
        b.comment("d, e = matrix (d, e) / 2^30 modulo p")
        _apply(b, state, matrix, (state.d, state.e), state.cofactor, modular=True)
    b.comment("d takes the sign of f")
    top = b.load_vectors(state.f, state.bounds(state.remainder))[-1]
    sign = b.offset(b.shift_left(b.sign(top), 1), 1, "one")
    b.store_vectors(
        state.d, [b.mul(limb, sign) for limb in b.load_vectors(state.d, state.bounds(state.cofactor))]
    )
    return b.finish(DIVSTEPS, [pointer])


def _matrix(b: Builder, zeta: Value, f: Value, g: Value) -> tuple[Value, _Matrix]:
    """zeta is -(delta + 1/2)."""
    zeta, first = _half_matrix(b, zeta, f, g)
    f, g = (b.shift_right(b.truncate(_row_times(b, row, f, g), WORD), _HALF) for row in first)
    zeta, second = _half_matrix(b, zeta, f, g)
    entries = [
        b.assume(_row_times(b, row, *column), _ENTRY) for row in second for column in zip(*first, strict=True)
    ]
    return zeta, [(entries[0], entries[1]), (entries[2], entries[3])]


def _row_times(b: Builder, row: tuple[Value, Value], x: Value, y: Value) -> Value:
    return b.add(b.mul(row[0], x), b.mul(row[1], y))


def _half_matrix(b: Builder, zeta: Value, f: Value, g: Value) -> tuple[Value, _Matrix]:
    """The low bits of f or g and the two entries of its row travel as three fields of one word.

    The entries start scaled up, so that halving them is exact. Each halving spoils one more top bit, and
    after the last the fields just fit below those. f's word is complemented: then one subtraction gives
    g - f, or else g + f + 1, whose 1 the halving drops.
    """
    ones = b.constant(-1, "ones")
    not_f = b.sub(b.constant(~(1 << _FIELD + _HALF), "row_f"), b.mask(f, _HALF))
    g = b.offset(b.mask(g, _HALF), 1 << 2 * _FIELD + _HALF, "row_g")
    for _ in range(_HALF):
        positive = b.sign(zeta)
        odd = b.sub(b.zero, b.mask(g, 1))
        swap = b.keep_if(odd, positive)
        g = b.sub(g, b.keep_if(odd, b.bitwise(Op.XOR, not_f, positive)))
        not_f = b.sub(not_f, b.keep_if(swap, g))
        # One step changes zeta's size by at most 2, and there are far fewer than 2^30 steps.
        zeta = b.assume(b.add(b.bitwise(Op.XOR, zeta, swap, signed(32)), ones), signed(32))
        g = b.shift_right(b.truncate(g, WORD), 1)
    # Each field is above -2^15 and at most 2^15.
    bias = (1 << _HALF) - 1
    biases = bias + (bias << _FIELD) + (bias << 2 * _FIELD)
    rows = []
    for word in (b.sub(b.constant(biases - 1, "biases"), not_f), b.offset(g, biases, "biases")):
        fields = (b.mask(b.shift_right(b.truncate(word, WORD), k * _FIELD), _FIELD) for k in (1, 2))
        first, second = (b.offset(field, -bias) for field in fields)
        rows.append((first, second))
    return zeta, rows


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
    chains = [Chain(b, _STEPS), Chain(b, _STEPS)]
    quotients: list[Value] = []
    for k in range(state.limbs):
        for row, (entries, chain, place) in enumerate(zip(matrix, chains, places, strict=True)):
            column = _row_times(b, entries, first[k], second[k])
            if modular and k == 0:
                quotients.append(b.mask(b.mul(b.truncate(column, signed(32)), factor), _STEPS))
            if k < len(prime):
                column = b.add(column, b.mul(prime[k], quotients[row]))
            limb = chain.step(column, unsigned(_STEPS))
            if k:
                b.store(place.plus((k - 1) * b.vector_bytes), limb)
    for chain, place in zip(chains, places, strict=True):
        b.store(place.plus((state.limbs - 1) * b.vector_bytes), chain.absorb(b.zero))
