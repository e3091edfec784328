"""The array function that takes any words to below the prime, which every other array function assumes.

A short quotient is estimated from the top bits. If the words are much longer than p, the bits on top are
first cut into pieces, each weighed modulo p. So the work grows with the words and not with their square.
The limbs are the function's own choice, since no other function sees them.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...limb.builder import Builder
from ...limb.carry import Columns
from ...limb.interval import unsigned
from ...limb.ir import Address, Function, Scalar, Value
from ...limb.modular.words import canonical, from_words, load_words, nearly_canonical, regroup, store_words
from ...limb.number import Number, Representation, constant_number
from ...target import Target
from ...unit.module import Export, Module, Parameter
from ..radix import SUM_RADIX
from .arrays import over_blocks

# A quotient of about this many bits, with its guard bits, fits a 32-bit multiplier.
_PIECE_BITS = 20
# For a multiplier that does not split. Two such limbs make one for the last addition of p.
_SIGNED_RADIX = 30
_RESULT, _SOURCE = (Scalar(name, pointer=True) for name in ("out_r", "in_a"))


def reduction_function(module: Module, name: str, field: str) -> Export:
    rep = _representation(module.target, module.spec.prime)
    each = "r = a modulo p, for one item in each lane."
    block = module.subroutine(f"{name}_block", lambda: _block(f"{name}_block", rep), each)
    b, count = Builder(module.target), Scalar("n")
    module.contracts[name] = over_blocks(b, block, [_RESULT, _SOURCE], [8 * rep.words] * 2, 1, count)
    parameters = (
        Parameter("r", "out", field),
        Parameter("a", "in", field, contents=f"n numbers, each any {rep.words} little-endian words"),
        Parameter("n", "count"),
    )
    summary = "The remainder of a modulo the prime, in either form: plain words give plain words, and"
    summary += " Montgomery form gives Montgomery form."
    details = {"reduces": True, "form": "plain", "radix": rep.radix}
    return Export("array", b.finish(name, [_RESULT, _SOURCE, count]), parameters, summary, details)


def _representation(target: Target, prime: int) -> Representation:
    rep = Representation(target, prime, SUM_RADIX, split=False, scale="plain")
    if nearly_canonical(unsigned(64 * rep.words), prime):
        return rep
    split = target.split_multiplier
    return replace(rep, radix=target.multiplier_bits if split else _SIGNED_RADIX, split=split)


def _block(name: str, rep: Representation) -> Function:
    b = Builder(rep.target)

    def places(pointer: Scalar) -> list[Address]:
        return [Address(pointer, 8 * rep.words * lane) for lane in range(rep.target.lanes)]

    x = _shortened(b, rep, load_words(b, places(_SOURCE), rep.words))
    b.comment("To canonical words")
    store_words(b, places(_RESULT), canonical(b, rep, x, 64, rep.words))
    return b.finish(name, [_RESULT, _SOURCE])


def _shortened(b: Builder, rep: Representation, words: Sequence[Value]) -> Number:
    """A congruent number that is little more than a piece longer than p."""
    bits, kept = 64 * rep.words, rep.prime.bit_length() + _PIECE_BITS
    if bits <= kept:
        return from_words(b, rep, words, unsigned(bits))
    b.comment(f"Each piece from bit {kept} on, times its weight modulo p")
    *lower, top = words
    low = from_words(b, rep, [*lower, b.mask(top, kept % 64)], unsigned(kept))
    pieces = regroup(b, [b.shift_right(top, kept % 64)], 64, _PIECE_BITS, unsigned(bits - kept))
    columns, whole = Columns(b, rep, low.limbs), low.whole
    for i, piece in enumerate(pieces):
        weight = pow(2, kept + _PIECE_BITS * i, rep.prime)
        for k, digit in enumerate(constant_number(b, rep, weight, f"weight{i}_").limbs):
            columns.accumulate(k, digit, piece)
        whole = whole.plus(piece.bound.scaled(weight))
    return Number(columns.take_all(), whole)
