"""Finds a short way to get given sums into the slots of one vector, from the vectors that there are.

A recipe is a sum of layers. A layer brings at most one term to each slot, by shuffles and blends, and then
gives each slot its own coefficient. So a recipe has as many layers as its longest sum has terms, and the
search is for which terms share a layer. It goes slot by slot, and keeps the few cheapest ways.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, permutations
from typing import TypeVar

SLOTS = 4
IN_PLACE = tuple(range(SLOTS))
# Prices are in halves of a plain operation on every limb.
PLAIN = 2
_WAYS_KEPT, _MAX_SEARCHED_LAYERS = 4, 3

# Pairs of a node and its coefficient, in the order of the nodes.
Terms = tuple[tuple[int, int], ...]
# The sum that each slot must hold, or None where anything will do.
Goal = tuple[Terms | None, ...]
# A vector, one of its slots, and a coefficient.
_Pick = tuple[int, int, int]
_Picks = tuple[_Pick | None, ...]
# The picks that make up one slot's sum, and its constant terms.
_Choice = tuple[tuple[_Pick, ...], Terms]
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Prices:
    """A weight is the size of a slot's limbs, as a multiple of carried ones.

    `fresh` is the weight of a product, and `lift` what a difference gains by being kept above
    zero. `multiplies` says whether factors of two weights need no carry. With `any_coefficients`, one
    operation scales each slot as it likes. With `any_shuffles`, one takes any slots of two vectors.
    A round costs a carry more if the weights in some slot multiply to more than `light`.
    """

    across_pairs: int
    whole_pairs: int
    any_coefficients: bool
    any_shuffles: bool
    carry: int
    fresh: int
    lift: int
    multiplies: Callable[[int, int], bool]
    light: int | None = None


@dataclass(frozen=True)
class Vector:
    """`blank` is a slot that a round has left at zero."""

    sums: tuple[Terms, ...]
    weights: tuple[int, ...]
    blank: int | None = None

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """The search looks the same vectors up very often."""
        return hash((self.sums, self.weights, self.blank))


@dataclass(frozen=True)
class Layer:
    """Each of `moves` is a vector and its shuffle, and slot s is blended from move `owners[s]`.

    The blend is shuffled by `after`, and scaled by `coefficients`.
    """

    moves: tuple[tuple[int, tuple[int, ...]], ...]
    owners: tuple[int, ...]
    after: tuple[int, ...]
    coefficients: tuple[int, ...]

    def pick(self, slot: int) -> _Pick:
        source, pattern = self.moves[self.owners[self.after[slot]]]
        return source, pattern[self.after[slot]], self.coefficients[slot]


@dataclass(frozen=True)
class Recipe:
    """`constants` has each slot's terms that no vector holds."""

    layers: tuple[Layer, ...]
    constants: tuple[Terms, ...]
    result: Vector
    price: int


# A recipe's layers, constants and price.
_Found = tuple[tuple[Layer, ...], tuple[Terms, ...], int]


class Cook:
    """`constant` tells the nodes that are constants."""

    def __init__(self, prices: Prices, constant: Callable[[int], bool]) -> None:
        self._prices, self._constant = prices, constant
        self._layers: dict[tuple[_Picks, tuple[bool, ...]], tuple[int, Layer]] = {}
        self._found: dict[Hashable, _Found] = {}

    def least_price(self, vectors: Sequence[Vector], goal: Goal) -> int:
        """A quick guess that is seldom too high: each further term takes a sum, and most often a shuffle."""
        wanted = [(slot, terms) for slot, terms in enumerate(goal) if terms]
        if any(all(vector.sums[slot] == terms for slot, terms in wanted) for vector in vectors):
            return 0
        held = {terms for vector in vectors for terms in vector.sums}
        new = [terms for _, terms in wanted if terms not in held]
        signed = any(c < 0 for terms in new for _, c in terms)
        return PLAIN * max(1, 2 * max(map(len, new), default=0) - (0 if signed else 2))

    def recipe(self, vectors: Sequence[Vector], goal: Goal) -> Recipe:
        choices = {
            s: list(self._choices(vectors, s, terms)) for s, terms in enumerate(goal) if terms is not None
        }
        if all(any(len(picks) <= 1 for picks, _ in ways) for ways in choices.values()):
            choices = {s: [way for way in ways if len(way[0]) <= 1] for s, ways in choices.items()}
        # Many arrangements differ only in vectors that this goal does not read.
        picked = (pick for ways in choices.values() for picks, _ in ways for pick in picks)
        key = (
            tuple((slot, tuple(ways)) for slot, ways in choices.items()),
            tuple(vectors[v].weights[place] for v, place, _ in picked),
        )
        if key not in self._found:
            self._found[key] = self._cheapest(vectors, choices)
        layers, constants, price = self._found[key]
        return Recipe(layers, constants, _result(vectors, layers, constants, self._prices.lift), price)

    def _cheapest(self, vectors: Sequence[Vector], choices: dict[int, list[_Choice]]) -> _Found:
        lengths = {slot: max(len(picks) for picks, _ in ways) for slot, ways in choices.items()}
        empty: _Picks = (None,) * SLOTS
        kept: list[tuple[tuple[_Picks, ...], tuple[Terms, ...]]] = [
            ((empty,) * max(lengths.values()), ((),) * SLOTS)
        ]
        wanted = (False,) * SLOTS
        for slot in sorted(choices, key=lambda s: -lengths[s]):
            wanted = _with(wanted, slot, True)
            grown = {
                (tuple(sorted(layers, key=_text)), _with(constants, slot, rest)): None
                for before, constants in kept
                for picks, rest in choices[slot]
                for layers in _placements(before, slot, picks)
            }
            kept = list(grown)
            if len(kept) > 1:
                kept = sorted(kept, key=lambda way: self._rank(vectors, way[0], way[1], wanted))[:_WAYS_KEPT]
        best, constants = kept[0]
        layers = tuple(self._layer(picks, wanted)[1] for picks in best if any(picks))
        return layers, constants, self._price(best, constants, wanted)

    def _choices(self, vectors: Sequence[Vector], slot: int, terms: Terms) -> Iterator[_Choice]:
        """The whole sum where some vector has it already, and else term by term."""
        whole = [
            (v, s, 1) for v, vector in enumerate(vectors) if (s := _find(vector, terms, slot)) is not None
        ]
        constants = tuple(term for term in terms if self._constant(term[0]))
        if len(constants) < len(terms):
            yield from (((pick,), ()) for pick in whole)
            # A layer that takes a zero along has no slot to clear.
            zeros = [(v, slot, 1) for v, vector in enumerate(vectors) if vector.blank == slot]
            yield from (((pick, zero), ()) for pick in whole for zero in zeros)
            if whole and len(terms) == 1 and terms[0][1] == 1:
                return
        picks = (self._home(vectors, slot, node, c) for node, c in terms if not self._constant(node))
        yield tuple(picks), constants

    def _home(self, vectors: Sequence[Vector], slot: int, node: int, coefficient: int) -> _Pick:
        found = ((v, _find(vector, ((node, 1),), slot)) for v, vector in enumerate(vectors))
        return next((v, s, coefficient) for v, s in found if s is not None)

    def _rank(
        self,
        vectors: Sequence[Vector],
        layers: Sequence[_Picks],
        constants: Sequence[Terms],
        wanted: tuple[bool, ...],
    ) -> tuple[int, int]:
        weight = max(
            sum(abs(pick[2]) * vectors[pick[0]].weights[pick[1]] for picks in layers if (pick := picks[slot]))
            for slot in IN_PLACE
        )
        carried = not self._prices.multiplies(max(weight, 1), 1)
        return self._price(layers, constants, wanted) + carried * self._prices.carry, weight

    def _price(self, layers: Sequence[_Picks], constants: Sequence[Terms], wanted: tuple[bool, ...]) -> int:
        used = [picks for picks in layers if any(picks)]
        biased = any(constants) or any(pick and pick[2] < 0 for picks in used for pick in picks)
        return sum(self._layer(picks, wanted)[0] for picks in used) + PLAIN * max(len(used) - 1 + biased, 0)

    def _layer(self, picks: _Picks, wanted: tuple[bool, ...]) -> tuple[int, Layer]:
        if (picks, wanted) not in self._layers:
            common = next(pick[2] for pick in picks if pick)
            coefficients = tuple(
                pick[2] if pick else 0 if want else common for pick, want in zip(picks, wanted, strict=True)
            )
            layers = (Layer(*moved, coefficients) for moved in _movements(picks))
            self._layers[picks, wanted] = min(((self._layer_price(x), x) for x in layers), key=lambda x: x[0])
        return self._layers[picks, wanted]

    def _layer_price(self, layer: Layer) -> int:
        shuffles = sum(map(self._shuffle_price, (layer.after, *(pattern for _, pattern in layer.moves))))
        factors = set(layer.coefficients)
        joins = len(layer.moves) - 1
        if self._prices.any_shuffles and joins:
            shuffles = joins * (self._prices.across_pairs - PLAIN) if shuffles else 0
        if factors - {0} in ({1}, {-1}):
            # Such a shuffle can clear slots as it goes.
            clears = self._prices.any_coefficients and self._shuffle_price(layer.after) == PLAIN
            if self._prices.any_shuffles and not joins and layer.after != IN_PLACE and 0 in factors:
                clears, shuffles = True, self._prices.across_pairs
            scalings = int(0 in factors and not clears)
        elif self._prices.any_coefficients:
            scalings = 1
        else:
            # AVX-512 clears slots as it complements others.
            sizes = set(map(abs, factors)) - ({0} if self._prices.any_shuffles else set())
            scales, mixes_signs = sizes != {1}, min(factors) < 0 < max(factors)
            beyond_shifts = any(c & c - 1 for c in sizes)
            scalings = int(scales) + int(mixes_signs) + (2 if beyond_shifts else 0)
        return shuffles + PLAIN * (joins + scalings)

    def _shuffle_price(self, pattern: tuple[int, ...]) -> int:
        if all(pick // 2 == slot // 2 for slot, pick in enumerate(pattern)):
            return 0 if pattern == IN_PLACE else PLAIN
        whole = all(pattern[slot] % 2 == 0 and pattern[slot + 1] == pattern[slot] + 1 for slot in (0, 2))
        return self._prices.whole_pairs if whole else self._prices.across_pairs


@lru_cache(maxsize=1 << 14)
def _text(picks: _Picks) -> str:
    return str(picks)


def _with(items: tuple[_Item, ...], position: int, item: _Item) -> tuple[_Item, ...]:
    return (*items[:position], item, *items[position + 1 :])


def _find(vector: Vector, terms: Terms, slot: int) -> int | None:
    """Where the vector holds the sum, as near to `slot` as can be."""
    if terms not in vector.sums:
        return None
    return next(slot ^ far for far in IN_PLACE if vector.sums[slot ^ far] == terms)


def _placements(layers: tuple[_Picks, ...], slot: int, picks: Sequence[_Pick]) -> Iterator[list[_Picks]]:
    orders = permutations(range(len(layers)), len(picks))
    for places in islice(orders, None if len(layers) <= _MAX_SEARCHED_LAYERS else 1):
        placed = list(layers)
        for place, pick in zip(places, picks, strict=True):
            placed[place] = _with(placed[place], slot, pick)
        yield placed


def _movements(
    picks: _Picks,
) -> Iterator[tuple[tuple[tuple[int, tuple[int, ...]], ...], tuple[int, ...], tuple[int, ...]]]:
    """Blending first leaves one shuffle, if no two vectors give from the same slot. Or each is shuffled."""
    sources = list(dict.fromkeys(pick[0] for pick in picks if pick))
    givers = {pick[1]: sources.index(pick[0]) for pick in picks if pick}
    if all(givers[pick[1]] == sources.index(pick[0]) for pick in picks if pick):
        owners = tuple(givers.get(slot, 0) for slot in IN_PLACE)
        yield tuple((v, IN_PLACE) for v in sources), owners, _completed([pick and pick[1] for pick in picks])
    if len(sources) > 1:
        moves = tuple(
            (v, _completed([pick[1] if pick and pick[0] == v else None for pick in picks])) for v in sources
        )
        yield moves, tuple(sources.index(pick[0]) if pick else 0 for pick in picks), IN_PLACE


def _completed(pattern: Sequence[int | None]) -> tuple[int, ...]:
    """A free slot stays, or follows its neighbour if that comes from the other pair."""
    return tuple(
        pick
        if pick is not None
        else slot
        if (beside := pattern[slot ^ 1]) is None or beside // 2 == slot // 2
        else beside ^ 1
        for slot, pick in enumerate(pattern)
    )


def _result(
    vectors: Sequence[Vector], layers: Sequence[Layer], constants: Sequence[Terms], lift: int
) -> Vector:
    sums, weights = [], []
    for slot, constant in enumerate(constants):
        form, weight = dict(constant), 1 if constant else 0
        if any(layer.coefficients[slot] < 0 for layer in layers):
            weight += lift
        for source, place, coefficient in (layer.pick(slot) for layer in layers):
            weight += abs(coefficient) * vectors[source].weights[place]
            for node, factor in vectors[source].sums[place]:
                form[node] = form.get(node, 0) + coefficient * factor
        sums.append(tuple(sorted((node, c) for node, c in form.items() if c)))
        weights.append(max(weight, 1))
    return Vector(tuple(sums), tuple(weights))
