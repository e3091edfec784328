"""The three ways in which subroutines keep elements in memory.

Sliced, a vector holds one limb of a different instance in each lane, and a round has one slot. In rows,
the limbs of one element lie side by side, and a round transposes one element into each lane. Either way a
sum is taken vector by vector, with no shuffle. Slotted, a vector holds one limb of four coefficients of one
instance, and sums across them take shuffles.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..field.dag import MAX_WEIGHT
from ..limb.builder import SPLIT, WORD, Builder
from ..limb.interval import Interval, point, signed, unsigned
from ..limb.ir import Address, Op, Value
from ..limb.modular.linear import tidy_to_store
from ..limb.modular.words import interleave
from ..limb.number import Number, Representation, reread
from ..pack.recipes import SLOTS
from ..spec.model import Field, Layout

# `paired` is sliced with two 32-bit limbs of each instance in a vector; `inline`, for straight-line kernels.
Kind = Literal["sliced", "paired", "inline", "rows", "slots"]
# A wider limb leaves a 32-bit half too little room for sums.
MAX_HALF_RADIX = 29
# A shorter limit on factors must still leave room for sums of this many elements.
_MIN_FACTOR_WEIGHT = 64
# Room for the columns of a folded product, and for a sum of a few such after it.
_UNCARRIED = unsigned(60)


@dataclass(frozen=True)
class Storage:
    """With `carried`, it is never `loose`. With `pairs`, an `inline` one lies as a `paired` one does.

    A program's storage is that of fp. `others` has one of the same kind for each other prime field.
    """

    rep: Representation
    kind: Kind = "sliced"
    carried: bool = False
    others: tuple[tuple[str, "Storage"], ...] = ()
    pairs: bool = False

    def over(self, field: Field) -> "Storage":
        return dict(self.others).get(field.base, self)

    @property
    def rows(self) -> bool:
        return self.kind == "rows"

    @property
    def long_rows(self) -> bool:
        """Of eight whole words, for which a core has one port that multiplies and one that shuffles."""
        return self.rows and self.rep.split and self.slots == 8

    @property
    def slotted(self) -> bool:
        return self.kind == "slots"

    @property
    def paired(self) -> bool:
        return self.kind == "paired" or self.pairs

    @property
    def inline(self) -> bool:
        """Whether a program's kernels are straight-line code."""
        return self.kind in ("inline", "slots")

    @property
    def layout(self) -> Layout:
        instances = self.rep.target.lanes // self.slots
        return Layout(f"{instances}x{self.slots}x1", instances, self.slots, 1)

    @property
    def name(self) -> str:
        """Stored schedules hold its hash, so spelling it differently makes them stale."""
        parts = [f"{self.kind if self.across else 'sliced'}{self.rep.radix}"]
        if self.rep.folds:
            parts.append(f"folded{self.rep.position(self.rep.limbs)}")
        if self.loose:
            parts.append("loose")
        if self.kind == "paired":
            parts.append("paired")
        return "_".join(parts)

    @property
    def sliced(self) -> "Storage":
        """For the same programs as these rows, with an instance in each lane."""
        others = tuple((base, other.sliced) for base, other in self.others)
        return Storage(self.rep, "paired" if self.halves else "sliced", others=others)

    @property
    def across(self) -> bool:
        """Whether one instance has all the lanes."""
        return self.rows or self.slotted

    @property
    def slots(self) -> int:
        return self.rep.target.lanes if self.across else 1

    @property
    def loose(self) -> bool:
        """A split multiplier's factors need a carry after any sum, so a folded product is stored without."""
        return self.inline and self.rep.folds and self.rep.split and not self.carried

    def of(self, coefficients: int) -> "Storage":
        """For elements of this size. A lone one is mostly multiplied as it is, so it is stored carried."""
        return replace(self, carried=self.loose and coefficients == 1)

    @property
    def bounds(self) -> tuple[Interval, ...]:
        """Of each stored limb."""
        return (_UNCARRIED,) * self.rep.limbs if self.loose else self.rep.register_bounds

    @property
    def value_bounds(self) -> Interval:
        return self.rep.weighed(self.bounds) if self.loose else self.rep.value_bounds

    def holds(self, limbs: Sequence[Interval], whole: Interval) -> bool:
        fitting = len(limbs) == len(self.bounds) and all(map(Interval.within, limbs, self.bounds))
        return fitting and (self.rep.folds or whole.within(self.value_bounds))

    def numbers(self, coefficients: int) -> list[list[int]]:
        """The coefficients in each stored number of an element. They repeat to fill the last one's slots."""
        if not self.slotted:
            return [[i] for i in range(coefficients)]
        groups = (range(i, min(i + SLOTS, coefficients)) for i in range(0, coefficients, SLOTS))
        return [[group[slot % len(group)] for slot in range(SLOTS)] for group in groups]

    @property
    def halves(self) -> bool:
        """Whether single-width limbs are stored in 32 bits."""
        return self.paired or (self.across and not self.rep.split and self.rep.radix <= MAX_HALF_RADIX)

    @property
    def max_weight(self) -> int:
        return (1 << 32 - self.rep.radix) - 1 if self.halves else MAX_WEIGHT

    @property
    def spreads(self) -> tuple[str, ...] | None:
        """The kinds of round that are quicker over pairs of lanes. Sliced, there is no such choice."""
        if not self.rows:
            return None
        return ("products", "reductions") if self.long_rows else ("products",)

    @property
    def factors(self) -> Interval:
        """The values that shared rounds multiply. If p allows, the top limbs' product has no high half."""
        rep = self.rep
        short = unsigned(rep.position(rep.limbs - 1) + SPLIT // 2)
        roomy = rep.split and rep.radix == SPLIT and _MIN_FACTOR_WEIGHT * rep.value_bounds.high <= short.high
        return short if roomy else rep.capacity

    @property
    def columns(self) -> int:
        """Of a double-width number."""
        return 2 * self.rep.limbs - (self.factors != self.rep.capacity)

    def vectors(self, wide: bool = False) -> int:
        limbs = self.columns if wide else self.rep.limbs
        return -(-limbs // ((self.slots if self.rows else 1) * (2 if self.halves and not wide else 1)))

    def size(self, wide: bool = False) -> int:
        """Of one number, in bytes."""
        return self.vectors(wide) * 8 * self.rep.target.lanes

    def bytes_of(self, coefficients: int) -> int:
        return len(self.numbers(coefficients)) * self.size()

    def consecutive(self, address: Address, wide: bool = False, spread: int = 1) -> list[Address]:
        """The place of each slot's element."""
        return [address.plus(slot // spread * self.size(wide)) for slot in range(self.slots)]

    def constant_words(self, *values: int) -> list[int]:
        """One number: a value, or one for each slot."""
        lanes = 1 if self.rows else self.rep.target.lanes // len(values)
        each = [[*self.rep.digits(value, self.rep.limbs), 0] for value in values] * lanes
        digits = [own[k] for word in self.words for own in each for k in word]
        width = 4 if self.halves else 8
        data = b"".join(digit.to_bytes(width, "little", signed=digit < 0) for digit in digits).ljust(
            self.size(), b"\0"
        )
        return [int.from_bytes(data[i : i + 8], "little") for i in range(0, len(data), 8)]

    def load(
        self, b: Builder, places: Sequence[Address], bounds: Sequence[Interval], whole_lanes: bool
    ) -> list[Value]:
        """Single-width limbs. Without `whole_lanes` only a multiplier may read them."""
        if not self.halves:
            return self.load_columns(b, places, bounds)
        words = self.load_columns(b, places, [WORD] * -(-len(bounds) // 2))
        return self.unpacked(b, words, bounds, whole_lanes)

    @property
    def _half(self) -> Interval:
        return unsigned(32) if self.rep.folds else signed(32)

    @property
    def words(self) -> list[tuple[int, ...]]:
        """The limbs in each word; one past the last is zero. Two carry chains end a word together."""
        count = -(-self.rep.limbs // 2)
        if not self.halves:
            return [(k,) for k in range(self.rep.limbs)]
        return [(2 * k, 2 * k + 1) if self.rows else (k, k + count) for k in range(count)]

    def packs(self, bounds: Sequence[Interval]) -> bool:
        return all(bound.within(self._half) for bound in bounds)

    def packed(self, b: Builder, limbs: Sequence[Value]) -> list[Value]:
        assert self.packs([limb.bound for limb in limbs]), "a limb would lose its top bits"
        padded = [*limbs, b.zero]
        return [_joined(b, padded[low], padded[high]) for low, high in self.words]

    def unpacked(
        self, b: Builder, words: Sequence[Value], bounds: Sequence[Interval], whole_lanes: bool
    ) -> list[Value]:
        halves = {}
        for (low, high), word in zip(self.words, words, strict=False):
            halves[low] = b.mask(word, 32) if whole_lanes and self.rep.folds else b.truncate(word, self._half)
            halves[high] = b.truncate(b.shift_right(word, 32), self._half)
        limbs = [b.assume(halves[k], bound) for k, bound in enumerate(bounds)]
        # Multiplying by 1 is the shortest way to extend a sign.
        extends = whole_lanes and not self.rep.folds
        return [b.mul(limb, b.constant(1, "one")) for limb in limbs] if extends else limbs

    def load_columns(self, b: Builder, places: Sequence[Address], bounds: Sequence[Interval]) -> list[Value]:
        if not self.rows:
            return b.load_vectors(places[0], bounds)
        columns: list[Value] = []
        while len(columns) < len(bounds):
            columns += _load_transposed(b, [place.plus(8 * len(columns)) for place in places])
        return [reread(b, column, bound) for column, bound in zip(columns, bounds, strict=False)]

    def load_element(self, b: Builder, place: Address) -> Number:
        """Within the representation's own bounds. In rows, the same element in every lane."""
        x = Number(tuple(self.load(b, [place] * self.slots, self.bounds, True)), self.value_bounds)
        return tidy_to_store(b, self.rep, x)

    def store(self, b: Builder, places: Sequence[Address], x: Number) -> None:
        """In rows, the lanes past the last place are dropped."""
        assert self.holds([limb.bound for limb in x.limbs], x.whole)
        self.store_columns(b, places, self.packed(b, x.limbs) if self.halves else x.limbs, self.vectors())

    def store_columns(
        self, b: Builder, places: Sequence[Address], columns: Sequence[Value], vectors: int
    ) -> None:
        run = self.slots if self.rows else 1
        padded = [*columns, *[b.zero] * (vectors * run - len(columns))]
        for vector in range(vectors):
            block = padded[vector * run : (vector + 1) * run]
            for place, row in dict(zip(places, _transposed(b, block), strict=False)).items():
                b.store(place.plus(vector * b.vector_bytes), row)

    def store_spread(self, b: Builder, address: Address, registers: Sequence[Value], wide: bool) -> None:
        """Rows of whole words, from numbers over two lanes each. Joining the halves starts to transpose."""
        count, lanes = self.vectors(wide) * self.slots, self.slots
        used = self.columns if wide else self.rep.limbs
        halves = [
            [*[b.zero] * start, *registers, *[b.zero] * count][:used] + [b.zero] * lanes
            for start in (0, -(-self.rep.limbs // 2))
        ]
        pairs = [
            b.add(*(b.shuffle(interleave(lanes, odd), *half[k : k + 2]) for odd, half in enumerate(halves)))
            for k in range(0, count, 2)
        ]
        for vector in range(self.vectors(wide)):
            rows = _pairs_transposed(b, pairs[vector * lanes // 2 : (vector + 1) * lanes // 2])
            for place, row in zip(self.consecutive(address, wide), rows, strict=False):
                b.store(place.plus(vector * b.vector_bytes), row)


def halves_word(halves: Sequence[int]) -> int:
    return halves[0] % (1 << 32) + (halves[1] % (1 << 32) << 32)


def _joined(b: Builder, low: Value, high: Value) -> Value:
    """Two limbs in one word. A mask or an offset that both end with is done once, on the word."""
    if low.op is high.op and low.op in (Op.ADD, Op.AND):
        constants = [limb.args[1].bound for limb in (low, high) if limb.args[1].op is Op.CONST]
        if len(constants) == 2 and all(bound == point(bound.low) for bound in constants):
            both = b.constant(halves_word([bound.low for bound in constants]), "halves")
            operation = Op.ADD_HALVES if low.op is Op.ADD else Op.AND
            return b.bitwise(operation, _joined(b, low.args[0], high.args[0]), both)
    return b.bitwise(Op.BLEND_HALVES, low, b.shift_left(high, 32))


def _load_transposed(b: Builder, places: Sequence[Address]) -> list[Value]:
    if len(places) > 4:
        if list(places[::2]) == list(places[1::2]):
            return _transposed_twice(b, [b.load(place) for place in places[::2]])
        return lowest_first(b, [b.load(place) for place in places])
    # A broadcast load and a blend do the cross-lane step, and need no shuffle port.
    columns = []
    for high in (False, True):
        sides = [(places[odd], places[odd + 2]) if high else (places[odd + 2], places[odd]) for odd in (0, 1)]
        blend = (0, 1, 6, 7) if high else (4, 5, 2, 3)
        pairs = {
            (moved, kept): b.shuffle(blend, b.gather([moved.plus(16 if high else 0)] * 2), b.load(kept))
            for moved, kept in dict.fromkeys(sides)
        }
        columns += [b.shuffle(interleave(len(places), odd), *map(pairs.__getitem__, sides)) for odd in (0, 1)]
    return columns


def _transposed(b: Builder, vectors: Sequence[Value]) -> list[Value]:
    lanes = len(vectors)
    if lanes == 1:
        return list(vectors)
    result = [b.zero] * lanes
    for odd in (0, 1):
        pairs = [b.shuffle(interleave(lanes, odd), *vectors[i : i + 2]) for i in range(0, lanes, 2)]
        result[odd::2] = _pairs_transposed(b, pairs)
    return result


def lowest_first(b: Builder, rows: list[Value]) -> list[Value]:
    """Transposes eight rows by halves and then by quarters, so that the low limbs are ready soonest."""
    lanes = len(rows)
    columns = []
    for high in (0, 4):
        half = tuple(lane // 4 * lanes + high + lane % 4 for lane in range(lanes))
        halves = [b.shuffle(half, rows[i], rows[i + 2]) for i in (0, 1, 4, 5)]
        for pair in (0, 2):
            quarter = tuple(lane // 2 * 4 + pair + lane % 2 for lane in range(lanes))
            quarters = [b.shuffle(quarter, halves[i], halves[i + 2]) for i in (0, 1)]
            columns += [b.shuffle(interleave(lanes, odd), *quarters) for odd in (0, 1)]
    return columns


def _pairs_transposed(b: Builder, vectors: list[Value]) -> list[Value]:
    """With a pair of lanes as the unit, by repeatedly taking the even pairs, then the odd."""
    count = len(vectors)
    picks = [tuple(4 * pair + 2 * side + k for pair in range(count) for k in (0, 1)) for side in (0, 1)]
    for _ in range(count.bit_length() - 1):
        vectors = [b.shuffle(pick, *vectors[i : i + 2]) for pick in picks for i in range(0, count, 2)]
    return vectors


def _transposed_twice(b: Builder, rows: Sequence[Value]) -> list[Value]:
    """Four rows of eight, each into two lanes. That takes half the shuffles of eight rows."""
    lanes = 2 * len(rows)
    halves = [[b.shuffle(interleave(lanes, odd), *rows[i : i + 2]) for i in (0, 2)] for odd in (0, 1)]
    picks = [lane // 4 * lanes + lane // 2 % 2 for lane in range(lanes)]
    return [b.shuffle(tuple(k - k % 2 + pick for pick in picks), *halves[k % 2]) for k in range(lanes)]
