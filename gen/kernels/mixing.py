"""Carries out recipes: sums across the four slots of limb-sliced numbers.

Where limbs fit 32 bits they are packed two to a word on the way, which halves every shuffle and sum. Each
slot has bounds of its own, so a slot is lifted above zero by no more than its own differences need.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..limb.builder import Builder
from ..limb.folding.columns import lifting
from ..limb.interval import Interval, hull, point, total
from ..limb.ir import Op, Pattern, Value
from ..limb.modular.linear import tidy_to_store
from ..limb.number import Number, reread
from ..limb.scaling import signed_bits
from ..pack.recipes import IN_PLACE, SLOTS, Layer
from ..unit.storage import Storage, halves_word


@dataclass(frozen=True)
class Bounds:
    limbs: tuple[Interval, ...]
    whole: Interval


@dataclass(eq=False)
class Mixable:
    """A number as limbs, as packed words, or as both once both were needed."""

    slots: tuple[Bounds, ...]
    limbs: Sequence[Value] = ()
    words: Sequence[Value] = ()
    factor: Number | None = None

    @property
    def bounds(self) -> list[Interval]:
        return [hull(column) for column in zip(*(slot.limbs for slot in self.slots), strict=True)]

    @property
    def whole(self) -> Interval:
        return hull(slot.whole for slot in self.slots)


def from_number(x: Number) -> Mixable:
    return Mixable((Bounds(tuple(limb.bound for limb in x.limbs), x.whole),) * SLOTS, x.limbs)


def from_words(words: Sequence[Value], storage: Storage) -> Mixable:
    return Mixable((Bounds(storage.bounds, storage.value_bounds),) * SLOTS, words=words)


class Mixer:
    def __init__(self, b: Builder, storage: Storage) -> None:
        self._b, self._storage, self._rep = b, storage, storage.rep
        self._shuffles: dict[tuple[Pattern, tuple[Value, ...]], Value] = {}

    def number(self, x: Mixable) -> Number:
        if not x.limbs:
            x.limbs = self._storage.unpacked(self._b, x.words, x.bounds, whole_lanes=True)
        return Number(tuple(x.limbs), x.whole)

    def factor(self, x: Mixable) -> Number:
        """Only a multiplier may read its limbs."""
        if x.factor is None:
            limbs = x.limbs or self._storage.unpacked(self._b, x.words, x.bounds, whole_lanes=False)
            x.factor = Number(tuple(limbs), x.whole)
        return x.factor

    def words(self, x: Mixable) -> Sequence[Value]:
        x.words = x.words or self._storage.packed(self._b, x.limbs)
        return x.words

    def mix(self, vectors: Sequence[Mixable], layers: Sequence[Layer], constants: Sequence[int]) -> Mixable:
        """The sum of the layers, plus a constant for each slot."""
        b, rep = self._b, self._rep
        sources = {source: vectors[source] for layer in layers for source, _ in layer.moves}
        result, addends = self._bounded(sources, layers, constants)
        if not all(map(rep.column_fits, result.bounds)):
            sources = {v: from_number(tidy_to_store(b, rep, self.number(x))) for v, x in sources.items()}
            result, addends = self._bounded(sources, layers, constants)
        halves = self._storage.halves and all(
            self._storage.packs(x.bounds) for x in (result, *sources.values())
        )
        registers = {v: self.words(x) if halves else self.number(x).limbs for v, x in sources.items()}
        sums, words = [], self._storage.words
        for k in range(self._storage.vectors() if halves else rep.limbs):
            terms: list[tuple[int, Value]] = []
            offsets = [halves_word([[*own, 0][i] for i in words[k]]) if halves else own[k] for own in addends]
            for layer in layers:
                terms += self._terms(
                    layer, [registers[source][k] for source, _ in layer.moves], halves, offsets
                )
            sums.append(self._sum([(1, b.constant(offsets, "lift")), *terms], halves))
        if halves:
            result.words = sums
        else:
            result.limbs = [reread(b, limb, bound) for limb, bound in zip(sums, result.bounds, strict=True)]
        return result

    def _bounded(
        self, sources: dict[int, Mixable], layers: Sequence[Layer], constants: Sequence[int]
    ) -> tuple[Mixable, list[list[int]]]:
        """The result's bounds, and the limbs to add in each slot."""
        rep, slots, addends = self._rep, [], []
        for slot, constant in enumerate(constants):
            terms = [(c, sources[v].slots[place]) for v, place, c in (layer.pick(slot) for layer in layers)]
            digits = rep.digits(constant, rep.limbs)
            limbs = [
                total([point(d), *(x.limbs[k].scaled(c) for c, x in terms)]) for k, d in enumerate(digits)
            ]
            lift = lifting(rep, limbs) if rep.folds else [0] * rep.limbs
            addends.append([digit + more for digit, more in zip(digits, lift, strict=True)])
            limbs = [bound.plus(point(more)) for bound, more in zip(limbs, lift, strict=True)]
            whole = (
                rep.weighed(limbs)
                if rep.folds
                else total([point(constant), *(x.whole.scaled(c) for c, x in terms)])
            )
            slots.append(Bounds(tuple(limbs), whole))
        return Mixable(tuple(slots)), addends

    def _terms(
        self, layer: Layer, registers: Sequence[Value], halves: bool, offsets: list[int]
    ) -> list[tuple[int, Value]]:
        """One register of a layer, as values with signs. What they fall short by is added to `offsets`."""
        x, after = self._blended(layer, registers)
        factors = set(layer.coefficients) - {0}
        if factors in ({1}, {-1}):
            kept = tuple(pick if c else None for pick, c in zip(after, layer.coefficients, strict=True))
            return [(factors.pop(), self._shuffle(kept, x))]
        x = self._shuffle(after, x)
        if halves:
            factor = self._b.constant([halves_word([c, c]) for c in layer.coefficients], "factors")
            return [(1, self._b.bitwise(Op.MUL_HALVES, x, factor))]
        return [self._plane(x, bits, offsets) for bits in _planes(layer.coefficients)]

    def _blended(self, layer: Layer, registers: Sequence[Value]) -> tuple[Value, tuple[int, ...]]:
        """The layer's terms in one register, and the shuffle that they still need."""
        patterns, owners, after = [pattern for _, pattern in layer.moves], layer.owners, layer.after
        if self._rep.split and len(registers) > 1:
            # AVX-512 shuffles as it blends.
            patterns = [tuple(pattern[slot] for slot in after) for pattern in patterns]
            owners, after = tuple(owners[slot] for slot in after), IN_PLACE
        else:
            registers = list(map(self._shuffle, patterns, registers))
            patterns = [IN_PLACE] * len(registers)
        x, kept = registers[0], patterns[0]
        for move, other in enumerate(registers[1:], 1):
            picks = tuple(SLOTS + patterns[move][s] if owners[s] == move else kept[s] for s in IN_PLACE)
            x, kept = self._shuffle(picks, x, other), IN_PLACE
        return x, after

    def _plane(self, x: Value, bits: Sequence[tuple[int, int]], offsets: list[int]) -> tuple[int, Value]:
        """x times each slot's signed power of two, or zero."""
        b = self._b
        signs = {sign for _, sign in bits} - {0}
        counts = [count if sign else 64 for count, sign in bits]
        # One choice between constants, bit by bit, both clears some slots and complements others.
        chooses = b.target.is_ternary and len(signs) > 1 and set(counts) == {0, 64}
        if len(set(counts)) == 1:
            x = b.shift_left(x, counts[0])
        elif not chooses:
            x = b.bitwise(Op.SHIFT_LEFT_EACH, x, b.constant(counts, "counts"))
        if len(signs) == 1:
            return signs.pop(), x
        # The complement is one less than the negative.
        for slot, (_, sign) in enumerate(bits):
            offsets[slot] += sign < 0
        negative = b.constant([-(sign < 0) for _, sign in bits], "signs")
        if chooses:
            return 1, b.choose(x, b.constant([-(sign > 0) for _, sign in bits], "lanes"), negative)
        return 1, b.bitwise(Op.XOR, x, negative)

    def _sum(self, terms: Sequence[tuple[int, Value]], halves: bool) -> Value:
        add, sub, _ = self._b.linear_operations(halves)
        present = sorted((term for term in terms if term[1] is not self._b.zero), key=lambda term: -term[0])
        result = self._b.zero
        for sign, value in present:
            result = add(result, value) if sign > 0 else sub(result, value)
        return result

    def _shuffle(self, pattern: Pattern, *sources: Value) -> Value:
        if (pattern, sources) not in self._shuffles:
            self._shuffles[pattern, sources] = self._b.shuffle(pattern, *sources)
        return self._shuffles[pattern, sources]


def _planes(coefficients: Sequence[int]) -> list[list[tuple[int, int]]]:
    """Each coefficient's first signed bit, then each one's second, and so on."""
    bits = [signed_bits(c) for c in coefficients]
    return [[own[n] if n < len(own) else (0, 0) for own in bits] for n in range(max(map(len, bits)))]
