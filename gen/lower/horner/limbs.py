"""Sums of products in lanes, where one factor of each is a power of the point and serves many times.

A limb product that lands above the top limb belongs in a lower column, times the prime's c. The power's
limbs are multiplied by such constants once, ahead of the loop, so that each product goes straight to its
column.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ...limb.builder import SPLIT, Builder
from ...limb.folding.carry import carry_folded
from ...limb.folding.columns import FoldingColumns, fold_constant, folded_number, times
from ...limb.ir import Value
from ...limb.number import Representation

# A factor's limb j times m, by (j, m), for each m that a product needs.
Multiples = Mapping[tuple[int, int], Value]


class Field(NamedTuple):
    """value * 2^bit. The fields of one number do not overlap."""

    value: Value
    bit: int


def word_fields(words: Iterable[Value]) -> list[Field]:
    return [Field(word, 64 * i) for i, word in enumerate(words)]


def halves_of(b: Builder, field: Field) -> tuple[Field, Field]:
    value, bit = field
    return Field(b.mask(value, 32), bit), Field(b.shift_right(value, 32), bit + 32)


def cut(b: Builder, fields: Sequence[Field], positions: Sequence[int]) -> list[Value]:
    """Limbs at these positions. The last takes all that is left."""
    limbs = []
    for low, high in zip(positions, (*positions[1:], None), strict=True):
        limb = b.zero
        for value, bit in fields:
            if bit + value.bound.high.bit_length() > low and (high is None or bit < high):
                piece = b.shift_right(value, low - bit) if bit < low else b.shift_left(value, bit - low)
                limb = b.add(limb, piece)
        limbs.append(limb if high is None else b.mask(limb, high - low))
    return limbs


def multiples(b: Builder, rep: Representation, y: Sequence[Value]) -> Multiples:
    """The limbs themselves come first and in order, which is how the prover finds them."""
    needed = sorted({(_place(rep, i, j)[1], j) for i in range(rep.limbs) for j in range(rep.limbs)})
    return {(j, m): y[j] if m == 1 else times(b, y[j], m) for m, j in needed}


class ProductSum:
    """Columns of products, folded as they are made. With a split multiplier, high halves are summed apart."""

    def __init__(self, b: Builder, rep: Representation, start: Sequence[Value] = ()) -> None:
        self._b, self._rep = b, rep
        self._low = [*start, *[b.zero] * (rep.limbs - len(start))]
        self._high = [b.zero] * rep.limbs

    def add(self, x: Sequence[Value], y: Multiples) -> "ProductSum":
        b, rep = self._b, self._rep
        for i, left in enumerate(x):
            for j in range(rep.limbs):
                k, m = _place(rep, i, j)
                if rep.split:
                    self._low[k] = b.madd(self._low[k], left, y[j, m], high=False)
                    self._high[k] = b.madd(self._high[k], left, y[j, m], high=True)
                else:
                    self._low[k] = b.add(self._low[k], b.mul(left, y[j, m]))
        return self

    def columns(self) -> list[Value]:
        rep, columns = self._rep, FoldingColumns(self._b, self._rep, self._low)
        for k, high in enumerate(self._high if rep.split else ()):
            if k + 1 < rep.limbs:
                columns.add(k + 1, high, 1 << SPLIT - rep.widths[k])
            else:
                columns.wrap(rep.positions[k] + SPLIT, high)
        return columns.fold()

    def carried(self, chains: int) -> Sequence[Value]:
        return carry_folded(self._b, self._rep, folded_number(self._rep, self.columns()), chains).limbs


def _place(rep: Representation, i: int, j: int) -> tuple[int, int]:
    """The column of the product of limbs i and j, and what it counts there."""
    bit, k = rep.positions[i] + rep.positions[j], (i + j) % rep.limbs
    if i + j < rep.limbs:
        return k, 1 << bit - rep.positions[k]
    return k, fold_constant(rep.prime) << bit - rep.prime.bit_length() - rep.positions[k]
