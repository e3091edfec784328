"""The two ways in which shared subroutines keep elements in memory.

Sliced, a vector holds one limb of a different instance in each lane, and a round has one slot. In rows,
the limbs of one element lie side by side, and a round transposes one element into each lane. Either way a
sum is taken vector by vector, with no shuffle.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..field.dag import MAX_WEIGHT
from ..limb.builder import WORD, Builder
from ..limb.interval import Interval, point, signed
from ..limb.ir import Address, Op, Value
from ..limb.number import Number, Representation, in_contract
from ..limb.words import interleave

# A wider limb leaves a 32-bit half too little room for sums.
_MAX_HALF_RADIX = 29


@dataclass(frozen=True)
class Storage:
    rep: Representation
    rows: bool

    @property
    def name(self) -> str:
        return (
            f"{'rows' if self.rows else 'sliced'}{self.rep.radix}"
            + f"_folded{self.rep.position(self.rep.limbs)}" * self.rep.folds
        )

    @property
    def slots(self) -> int:
        return self.rep.target.lanes if self.rows else 1

    @property
    def halves(self) -> bool:
        """Whether single-width limbs are stored in 32 bits."""
        return self.rows and not self.rep.split and self.rep.radix <= _MAX_HALF_RADIX

    @property
    def max_weight(self) -> int:
        return (1 << 32 - self.rep.radix) - 1 if self.halves else MAX_WEIGHT

    @property
    def spreads(self) -> tuple[str, ...] | None:
        """The kinds of round that are quicker over pairs of lanes. Sliced, there is no such choice."""
        return ("products",) if self.rows else None

    def vectors(self, wide: bool = False) -> int:
        limbs = self.rep.limbs * (2 if wide else 1)
        return -(-limbs // (self.slots * (2 if self.halves and not wide else 1)))

    def size(self, wide: bool = False) -> int:
        """Of one element, in bytes."""
        return self.vectors(wide) * 8 * self.rep.target.lanes

    def consecutive(self, address: Address, wide: bool = False, spread: int = 1) -> list[Address]:
        """The place of each slot's element."""
        return [address.plus(slot // spread * self.size(wide)) for slot in range(self.slots)]

    def constant_words(self, value: int) -> list[int]:
        digits = self.rep.digits(value, self.rep.limbs)
        if not self.rows:
            digits = [digit for digit in digits for _ in range(self.rep.target.lanes)]
        width = 4 if self.halves else 8
        data = b"".join(digit.to_bytes(width, "little", signed=True) for digit in digits).ljust(
            self.size(), b"\0"
        )
        return [int.from_bytes(data[i : i + 8], "little") for i in range(0, len(data), 8)]

    def load(
        self, b: Builder, places: Sequence[Address], bounds: Sequence[Interval], whole_lanes: bool
    ) -> list[Value]:
        """Single-width limbs. Without `whole_lanes` only a multiplier may read them."""
        if not self.halves:
            return self.load_columns(b, places, bounds)
        limbs = []
        for pair in self.load_columns(b, places, [WORD] * -(-len(bounds) // 2)):
            limbs += [b.truncate(pair, signed(32)), b.truncate(b.shift_right(pair, 32), signed(32))]
        limbs = list(map(b.assume, limbs, bounds))
        # Multiplying by 1 is the shortest way to extend a sign.
        return [b.mul(limb, b.constant(1, "one")) for limb in limbs] if whole_lanes else limbs

    def load_columns(self, b: Builder, places: Sequence[Address], bounds: Sequence[Interval]) -> list[Value]:
        if not self.rows:
            return b.load_vectors(places[0], bounds)
        columns: list[Value] = []
        while len(columns) < len(bounds):
            columns += _load_transposed(b, [place.plus(8 * len(columns)) for place in places])
        return [_reread(b, column, bound) for column, bound in zip(columns, bounds, strict=False)]

    def load_element(self, b: Builder, place: Address) -> Number:
        """In rows, the same element in every lane."""
        return Number(
            tuple(self.load(b, [place] * self.slots, self.rep.register_bounds, True)), self.rep.contract
        )

    def store(self, b: Builder, places: Sequence[Address], x: Number) -> None:
        """In rows, the lanes past the last place are dropped."""
        assert in_contract(self.rep, x)
        limbs: Sequence[Value] = x.limbs
        if self.halves:
            pairs = zip(limbs[::2], [*limbs[1::2], b.zero], strict=False)
            limbs = [_joined(b, low, high) for low, high in pairs]
        self.store_columns(b, places, limbs, self.vectors())

    def store_columns(
        self, b: Builder, places: Sequence[Address], columns: Sequence[Value], vectors: int
    ) -> None:
        padded = [*columns, *[b.zero] * (vectors * self.slots - len(columns))]
        for vector in range(vectors):
            block = padded[vector * self.slots : (vector + 1) * self.slots]
            for place, row in dict(zip(places, _transposed(b, block), strict=False)).items():
                b.store(place.plus(vector * b.vector_bytes), row)


def _joined(b: Builder, low: Value, high: Value) -> Value:
    """Two limbs in one word. A mask or an offset that both end with is done once, on the word."""
    if low.op is high.op and low.op in (Op.ADD, Op.AND):
        constants = [limb.args[1].bound for limb in (low, high) if limb.args[1].op is Op.CONST]
        if len(constants) == 2 and constants[0] == constants[1] == point(constants[0].low):
            both = b.constant(constants[0].low % (1 << 32) * ((1 << 32) + 1), "halves")
            operation = Op.ADD_HALVES if low.op is Op.ADD else Op.AND
            return b.bitwise(operation, _joined(b, low.args[0], high.args[0]), both)
    return b.bitwise(Op.BLEND_HALVES, low, b.shift_left(high, 32))


def _reread(b: Builder, word: Value, bound: Interval) -> Value:
    """A word from memory as the member of `bound` that it stands for."""
    return b.assume(b.truncate(word, signed(64)) if bound.low < 0 else word, bound)


def _load_transposed(b: Builder, places: Sequence[Address]) -> list[Value]:
    if len(places) > 4:
        return _transposed(b, [b.load(place) for place in places])
    # A broadcast load and a blend do the cross-lane step, and need no shuffle port.
    columns = []
    for high in (False, True):
        sides = [(places[odd + 2 * (not high)], places[odd + 2 * high]) for odd in (0, 1)]
        blend = (0, 1, 6, 7) if high else (4, 5, 2, 3)
        pairs = [
            b.shuffle(blend, b.gather([moved.plus(16 * high)] * 2), b.load(kept)) for moved, kept in sides
        ]
        columns += [b.shuffle(interleave(len(places), odd), *pairs) for odd in (0, 1)]
    return columns


def _transposed(b: Builder, vectors: Sequence[Value]) -> list[Value]:
    lanes = len(vectors)
    if lanes == 1:
        return list(vectors)
    half = lanes // 2
    result = [b.zero] * lanes
    for odd in (0, 1):
        # What is left is a transpose of pairs of lanes, by repeatedly taking the even pairs, then the odd.
        group = [b.shuffle(interleave(lanes, odd), *vectors[i : i + 2]) for i in range(0, lanes, 2)]
        for _ in range(half.bit_length() - 1):
            picks = [
                tuple(4 * pair + 2 * side + k for pair in range(half) for k in (0, 1)) for side in (0, 1)
            ]
            group = [b.shuffle(pick, *group[i : i + 2]) for pick in picks for i in range(0, half, 2)]
        result[odd::2] = group
    return result
