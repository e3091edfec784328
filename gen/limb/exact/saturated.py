"""Radix 2^64. Carries go as in `chains` on a machine with a carry flag, and as in `full` on one without."""

from collections.abc import Sequence

from ..builder import WORD, Builder
from ..interval import Interval
from ..ir import Value
from ..number import Number, Row
from . import chains, full
from .number import ExactRepresentation, bounded, prime_limbs


def accumulate(
    b: Builder,
    rep: ExactRepresentation,
    start: Sequence[Value],
    rows: Sequence[Row],
    steps: int,
    whole: Interval,
) -> Number:
    return (chains.accumulate if b.target.carry_flags else full.accumulate)(b, rep, start, rows, steps, whole)


def _chain(b: Builder, x: Sequence[Value], y: Sequence[Value], subtracts: bool) -> tuple[list[Value], Value]:
    return (chains.chain if b.target.carry_flags else full.chain)(b, x, y, subtracts)


def doubled(b: Builder, limbs: Sequence[Value]) -> list[list[Value]]:
    """For each limb but the top, twice the number that lies above it."""
    shifted = [b.truncate(b.shift_left(limb, 1), WORD) for limb in limbs]
    tops = [b.shift_right(limb, 63) for limb in limbs]
    # An even word has room for one bit.
    joined = [
        b.add(b.assume(word, Interval(0, WORD.high - 1)), top)
        for word, top in zip(shifted[1:], tops, strict=False)
    ]
    return [[shifted[i], *joined[i:], tops[-1]] for i in range(1, len(limbs))]


def carried(b: Builder, rep: ExactRepresentation, x: Number) -> Number:
    return x


def add(b: Builder, rep: ExactRepresentation, x: Number, y: Number) -> Number:
    words, carry = _chain(b, x.limbs, y.limbs, subtracts=False)
    return bounded(b, rep, [*words, carry], x.whole.plus(y.whole))


def subtract(b: Builder, rep: ExactRepresentation, x: Number, y: Number) -> Number:
    words, borrow = _chain(b, x.limbs, y.limbs, subtracts=True)
    negative = b.sub(b.zero, borrow)
    words, _ = _chain(b, words, [b.keep_if(negative, limb) for limb in prime_limbs(b, rep)], subtracts=False)
    return bounded(b, rep, words, Interval(0, rep.prime - 1))


def below_prime(b: Builder, rep: ExactRepresentation, x: Number) -> Value:
    return b.sub(b.zero, _chain(b, x.limbs, prime_limbs(b, rep), subtracts=True)[1])


def reduce_once(b: Builder, rep: ExactRepresentation, x: Number) -> Number:
    prime = prime_limbs(b, rep)
    less, borrow = _chain(b, x.limbs, prime, subtracts=True)
    if b.target.carry_flags:
        words = [b.if_carry(borrow, old, new) for old, new in zip(x.limbs[: rep.steps], less, strict=False)]
    else:
        excess = b.offset(borrow, -1, "ones")
        words, _ = _chain(b, x.limbs, [b.keep_if(excess, limb) for limb in prime], subtracts=True)
    return bounded(b, rep, words, Interval(0, rep.prime - 1))
