"""Sums the halves of products that a split multiplier gives, with the fold taken in.

A multiply-add brings its addition for free, so each accumulator starts from whatever else its column needs.
Columns go from the top down, and a finished upper one joins a lower one once for each bit of the fold's
constant. By Horner's rule, the shifts between those bits also bring the high halves to their weight.
"""

from collections.abc import Mapping, Sequence

from ..builder import SPLIT, Builder
from ..ir import Value
from ..number import Representation
from .columns import residue_digits
from .weighted import Term, combined, lowered

# Two factors, and whether it is their high half.
Half = tuple[Value, Value, bool]
_MAX_BITS = 4
# Halves that one accumulator takes in turn, where a product waits on their latency.
_MAX_IN_TURN = 8


def has_sparse_fold(rep: Representation) -> bool:
    upper = range(rep.limbs, 2 * rep.limbs)
    digits = (digit for k in upper for _, digit in residue_digits(rep, rep.position(k)))
    return all(digit.bit_count() <= _MAX_BITS for digit in digits)


def summed_halves(
    b: Builder,
    rep: Representation,
    columns: Sequence[Mapping[int, Sequence[Half]]],
    folds: bool,
    nested: bool,
) -> list[Term]:
    """Each column has its halves by the bit at which they lie.

    `nested` starts each accumulator from the one above it. That saves an addition, but they then take turns.
    """
    addends: list[dict[int, list[Value]]] = [{} for _ in columns]
    terms = [Term(b.zero, 0)] * len(columns)
    for k in reversed(range(len(columns))):
        running = apart = Term(b.zero, 0)
        for bit in sorted({*columns[k], *addends[k]}, reverse=True):
            for value in addends[k].get(bit, ()):
                running = combined(b, running, Term(value, bit))
            if bit in columns[k]:
                long = not nested and rep.exact_radix == SPLIT and len(columns[k][bit]) > _MAX_IN_TURN
                running = Term(_accumulated(b, lowered(b, running, bit), columns[k][bit], long), bit)
                if not nested:
                    running, apart = Term(b.zero, 0), combined(b, apart, running)
        total = combined(b, apart, running)
        if not folds or k < rep.limbs:
            terms[k] = total
        elif total.value is not b.zero:
            for j, digit in residue_digits(rep, rep.position(k)):
                for shift in (shift for shift in range(digit.bit_length()) if digit >> shift & 1):
                    bit = rep.position(j) + shift + total.bit - rep.position(k)
                    addends[j].setdefault(bit, []).append(total.value)
    return terms


def _accumulated(b: Builder, start: Value, halves: Sequence[Half], long: bool) -> Value:
    """At radix 52 low and high halves lie at one bit, but a `long` column is quicker with the two apart."""
    sums = [start, b.zero]
    for left, right, high in halves:
        which = int(long and high)
        sums[which] = b.madd(sums[which], left, right, high)
    return b.add(*sums)
