"""Constant-time inversion by Bernstein and Yang's divsteps, one element in each lane.

The state is f, g, d and e, with d x = f e0 and e x = g e0 modulo p. Thirty divsteps on the low bits of f
and g give a matrix, which then updates all four numbers. At the end g is 0 and f is 1 or -1, so that d is
e0 / x up to sign. For x = 0, d stays 0.

Divsteps start from delta = 1/2. Then n of them are enough for 0 <= g <= f <= 2^b if
9437 b + 1 <= 4096 n (DIVSTEP_ENDTOEND_BITS_SIMPLE in HOL Light's Divstep library).
"""

from dataclasses import replace

from ..target import Target
from .builder import Builder
from .carry import Chain
from .interval import Interval, signed, unsigned
from .ir import Address, Function, Op, Scalar, Value
from .linear import tidy
from .number import Number, Representation, columns_of, constant_number, spread_out, top_bound
from .words import canonical

DIVSTEPS = "divsteps"
_STEPS = 30
_ENTRY = Interval(-1 << _STEPS, 1 << _STEPS)


class _State:
    """Where the numbers lie: unsigned limbs of 30 bits under a signed top one."""

    def __init__(self, b: Builder, prime: int, base: Address) -> None:
        self.rounds = -(-(9437 * prime.bit_length() + 1) // (4096 * _STEPS))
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


def _matrix(b: Builder, zeta: Value, f: Value, g: Value) -> tuple[Value, list[tuple[Value, Value]]]:
    """zeta is -(delta + 1/2). Each row of the matrix travels as one word, its entries 32 bits apart."""
    one, ones = b.constant(1, "one"), b.constant(-1, "ones")
    row_f, row_g = one, b.constant(1 << 32, "high_one")
    for _ in range(_STEPS):
        positive = b.sign(zeta)
        odd = b.sub(b.zero, b.mask(g, 1))
        swap = b.keep_if(odd, positive)
        f, g = _exchange(b, f, g, positive, odd, swap)
        row_f, row_g = _exchange(b, row_f, row_g, positive, odd, swap)
        # One step changes zeta's size by at most 2, and there are far fewer than 2^30 steps.
        zeta = b.assume(b.add(b.bitwise(Op.XOR, zeta, swap, signed(32)), ones), signed(32))
        g, row_f = b.shift_right(b.truncate(g, unsigned(64)), 1), b.shift_left(row_f, 1)
    rows = []
    for row in (row_f, row_g):
        second = b.shift_right(b.truncate(b.offset(row, 1 << 31), unsigned(64)), 32)
        first, second = (b.assume(b.truncate(entry, signed(32)), _ENTRY) for entry in (row, second))
        rows.append((first, second))
    return zeta, rows


def _exchange(
    b: Builder, f: Value, g: Value, positive: Value, odd: Value, swap: Value
) -> tuple[Value, Value]:
    """If g is odd it gains f, or loses f if delta is positive; in that case f becomes the old g."""
    g = b.add(b.sub(g, swap), b.keep_if(odd, b.bitwise(Op.XOR, f, positive)))
    return b.add(f, b.keep_if(swap, g)), g


def _apply(
    b: Builder,
    state: _State,
    matrix: list[tuple[Value, Value]],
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
        for row, ((u, v), chain, place) in enumerate(zip(matrix, chains, places, strict=True)):
            column = b.add(b.mul(u, first[k]), b.mul(v, second[k]))
            if modular and k == 0:
                quotients.append(b.mask(b.mul(b.truncate(column, signed(32)), factor), _STEPS))
            if k < len(prime):
                column = b.add(column, b.mul(prime[k], quotients[row]))
            limb = chain.step(column, unsigned(_STEPS))
            if k:
                b.store(place.plus((k - 1) * b.vector_bytes), limb)
    for chain, place in zip(chains, places, strict=True):
        b.store(place.plus((state.limbs - 1) * b.vector_bytes), chain.absorb(b.zero))
