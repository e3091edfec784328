"""Gives each node of a round its slot, and each factor its side, so that the sums between rounds are cheap.

The result is a list of steps, each of which makes one more vector. Rounds are taken in order, and the few
cheapest arrangements so far are kept. A round's two factors often hold the same few sums in different
slots, so it is also tried with those computed once, in a vector of their own.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, permutations, product
from operator import mul

from ..field.dag import Const, Input, Product, linear_forms, operands
from ..schedule.decisions import Decisions
from .recipes import IN_PLACE, PLAIN, SLOTS, Cook, Goal, Prices, Recipe, Terms, Vector
from .rounds import Packed, Round
from .slots import is_square

_KEPT, _SHARED_KEPT = 10, 3
# A recorded search of more rounds than this keeps fewer arrangements.
_MAX_WIDE_ROUNDS, _NARROWLY_KEPT = 3, 3
# An arrangement that is further than this behind the best is dropped.
_MARGIN, _ANY_PRICE = 2 * PLAIN, 1 << 62
# A longer formula tries one order for each round.
_MAX_SEARCHED_ROUNDS = 4
# With more nodes and outputs the search takes many seconds, so the schedule keeps its result, and it may
# be longer.
_MAX_UNRECORDED_SIZE, _MAX_RECORDED_ROUNDS = 11, 5
_Slots = tuple[int | None, ...]


@dataclass(frozen=True)
class Given:
    """These coefficients of an input."""

    name: str
    coefficients: tuple[int, ...]
    weight: int


@dataclass(frozen=True)
class Carried:
    source: int


@dataclass(frozen=True)
class Work:
    """A round with `nodes` in its slots, on the vectors `factors`: one for squares, two for products.

    To those it adds the vector `scaled` times a small constant for each slot.
    """

    round: Round
    nodes: _Slots
    factors: tuple[int, ...]
    scaled: int | None = None
    constants: tuple[int, ...] = ()


Step = Given | Recipe | Carried | Work


@dataclass(frozen=True)
class Arrangement:
    steps: tuple[Step, ...] = ()
    vectors: tuple[Vector, ...] = ()
    price: int = 0

    @property
    def last(self) -> int:
        return len(self.steps) - 1

    @property
    def held(self) -> Iterator[tuple[Terms, int]]:
        """The sum in each slot of each vector, and its weight."""
        return (pair for vector in self.vectors for pair in zip(vector.sums, vector.weights, strict=True))

    def then(self, step: Step, vector: Vector, price: int = 0) -> "Arrangement":
        return Arrangement((*self.steps, step), (*self.vectors, vector), self.price + price)


def arrange(
    packed: Packed,
    small: Mapping[int, tuple[int, int]],
    inputs: Sequence[Given],
    outputs: Sequence[Sequence[int]],
    prices: Prices,
    decisions: Decisions,
) -> tuple[Arrangement, list[int]]:
    """`outputs` has the nodes in the slots of each. Also gives the vector that each of them is."""
    search = partial(_search, _Arranger(packed, small, prices), packed.rounds, inputs, outputs)
    orders = [_orders(round_.nodes, outputs) for round_ in packed.rounds]
    keys = [f"slots of {round_.name}" for round_ in packed.rounds]
    # A schedule with other decisions, and none of these, asks for the search every time.
    recorded = not decisions.given or not decisions.given.keys().isdisjoint(keys)
    slow = sum(len(round_.nodes) for round_ in packed.rounds) + len(outputs) > _MAX_UNRECORDED_SIZE
    if not (recorded and slow and len(orders) <= _MAX_RECORDED_ROUNDS):
        return search(orders if len(orders) <= _MAX_SEARCHED_ROUNDS else [each[:1] for each in orders])
    named = [{_spelt(order): order for order in each} for each in orders]
    for index, key in enumerate(keys):
        if key in decisions.given:
            orders[index] = [named[index][decisions.choose(key, "", list(named[index]))]]
    width = _KEPT if len(orders) <= _MAX_WIDE_ROUNDS else _NARROWLY_KEPT
    found = [step.nodes for step in search(orders, width)[0].steps if isinstance(step, Work)]
    for key, order, allowed in zip(keys, found, named, strict=True):
        decisions.choose(key, _spelt(order), list(allowed))
    # The search's limits can break a tie otherwise than a replay would.
    return search([[order] for order in found])


def _spelt(order: _Slots) -> str:
    """Each slot's node by its rank in the formula, or a dash."""
    ranked = sorted({node for node in order if node is not None})
    return "".join("-" if node is None else "abcd"[ranked.index(node)] for node in order)


def _search(
    arranger: "_Arranger",
    rounds: Sequence[Round],
    inputs: Sequence[Given],
    outputs: Sequence[Sequence[int]],
    orders: Sequence[Sequence[_Slots]],
    width: int = _KEPT,
) -> tuple[Arrangement, list[int]]:
    kept = [arranger.start(inputs)]
    for round_, allowed in zip(rounds, orders, strict=True):
        ways: list[Arrangement] = []
        limit = _ANY_PRICE
        for before, nodes in product(kept, allowed):
            if way := arranger.run(before, round_, nodes, limit):
                ways.append(way)
                limit = min(limit, way.price + _MARGIN)
        ways = sorted((way for way in ways if way.price <= limit), key=lambda way: _rank(way, outputs[0]))
        kept = ways[:width]
    return min((arranger.finish(way, outputs) for way in kept), key=lambda ending: ending[0].price)


def _rank(way: Arrangement, output: Sequence[int]) -> tuple[int, int]:
    """Among equals, the one whose last round leaves more results where they are to be stored."""
    slots = zip(way.vectors[-1].sums, output, strict=True)
    return way.price, sum(sums != ((node, 1),) for sums, node in slots)


def _holding(nodes: Sequence[int | None], weight: int) -> Vector:
    """No goal can ask for what an idle slot holds."""
    return Vector(tuple(((-1 if node is None else node, 1),) for node in nodes), (weight,) * SLOTS)


def _orders(nodes: Sequence[int], outputs: Sequence[Sequence[int]]) -> list[_Slots]:
    """A round that only gives results leaves them in place. A lone node fills the slots."""
    for output in outputs:
        if set(nodes) <= set(output):
            return [tuple(node if node in nodes else None for node in output)]
    orders = list(dict.fromkeys(permutations([*sorted(nodes), *[None] * (SLOTS - len(nodes))])))
    return [(nodes[0],) * SLOTS, *orders] if len(nodes) == 1 else orders


class _Arranger:
    def __init__(self, packed: Packed, small: Mapping[int, tuple[int, int]], prices: Prices) -> None:
        self._nodes, self._small, self._prices = packed.dag.nodes, small, prices
        self._sums: list[Terms] = [tuple(sorted(form.items())) for form in linear_forms(self._nodes)]
        self._cook = Cook(prices, lambda node: node >= 0 and isinstance(self._nodes[node], Const))
        self._following = dict(pairwise(round_.nodes for round_ in packed.rounds))
        self._loose = not prices.multiplies(prices.fresh, 1)  # every product needs a carry before the next
        self._recipes: dict[tuple[tuple[Vector, ...], Goal], Recipe] = {}

    def start(self, inputs: Sequence[Given]) -> Arrangement:
        places = {node: index for index, node in enumerate(self._nodes) if isinstance(node, Input)}
        so_far = Arrangement()
        for given in inputs:
            nodes = [places.get(Input(given.name, i)) for i in given.coefficients]
            so_far = so_far.then(given, _holding(nodes, given.weight))
        return so_far

    def run(self, before: Arrangement, round_: Round, nodes: _Slots, limit: int) -> Arrangement | None:
        """The cheapest way on, unless it would pass the limit."""
        small = {node: self._small[node] for node in round_.nodes if node in self._small}
        full = [self._nodes[node] for node in round_.nodes if node not in small]
        if any(isinstance(node, Product) and not is_square(node) for node in full):
            small, choices = {}, list(self._sides(nodes))
        else:
            # A slot that takes a small product must take nothing else.
            lone = tuple(
                None if node is None else () if node in small else self._sums[operands(self._nodes[node])[0]]
                for node in nodes
            )
            # Clearing the idle ones too is free, and a later sum can then take the result whole.
            lone = tuple(terms or () for terms in lone) if small and self._loose else lone
            choices = [[lone] if full else []]
        scaled: list[Goal] = []
        if small:
            scaled.append(tuple(self._sums[small[n][0]] if n in small else None for n in nodes))
        multiplied = isinstance(self._nodes[round_.nodes[0]], Product)
        best, early = None, self._early(before, round_)
        for start in (*self._shared(before, [*choices[0], *scaled], early, multiplied, limit), before):
            for goals in choices:
                if way := self._operands(start, goals, scaled, multiplied, limit):
                    best, limit = way, way[0].price - 1
        if best is None:
            return None
        so_far, made = best
        work = Work(round_, nodes, tuple(made[: len(choices[0])]))
        if small:
            work = replace(
                work, scaled=made[-1], constants=tuple(small[n][1] if n in small else 0 for n in nodes)
            )
        result = _holding(nodes, self._prices.fresh)
        if small and self._loose and None in nodes:
            sums = tuple(() if node is None else ((node, 1),) for node in nodes)
            result = replace(result, sums=sums, blank=nodes.index(None))
        return so_far.then(work, result)

    def finish(self, so_far: Arrangement, outputs: Sequence[Sequence[int]]) -> tuple[Arrangement, list[int]]:
        made = []
        for nodes in outputs:
            so_far, vector = self._mixed(so_far, tuple(self._sums[node] for node in nodes))
            made.append(vector)
        return so_far, made

    def _sides(self, nodes: _Slots) -> Iterator[list[Goal]]:
        """Each way to put the factors left and right. The same node goes the same way in all its slots."""
        distinct = [node for node in dict.fromkeys(nodes) if node is not None]
        pairs = (operands(self._nodes[node]) for node in distinct)
        for chosen in product(*(dict.fromkeys((pair, pair[::-1])) for pair in pairs)):
            factors = dict(zip(distinct, chosen, strict=True))
            yield [
                tuple(None if n is None else self._sums[factors[n][side]] for n in nodes) for side in (0, 1)
            ]

    def _shared(
        self, before: Arrangement, goals: Sequence[Goal], early: Sequence[Terms], multiplied: bool, limit: int
    ) -> Iterator[Arrangement]:
        """The cheapest ways to have the goals' sums in one vector, carried or not.

        A spare slot can take one of `early`, which is then carried for nothing.
        """
        wanted = sorted({terms for goal in goals for terms in goal if terms})
        if len(wanted) > SLOTS:
            fit = {terms for terms, weight in before.held if self._prices.multiplies(weight, 1)}
            wanted = [terms for terms in wanted if terms not in fit]
        if len(goals) < 2 or not 1 <= len(wanted) <= SLOTS:
            return
        fuller = [[*wanted, terms] for terms in early if terms not in wanted and len(wanted) < SLOTS]
        for sums in (*fuller[:1], wanted):
            places = dict.fromkeys(permutations([*sums, *[None] * (SLOTS - len(sums))]))
            ways = (self._mixed(before, goal) for goal in places if self._may_fit(before, goal, limit))
            for so_far, vector in sorted(ways, key=lambda way: way[0].price)[:_SHARED_KEPT]:
                yield so_far
                weight = max(so_far.vectors[vector].weights)
                if multiplied and not self._prices.multiplies(weight, weight):
                    yield self._carried(so_far, vector)

    def _early(self, before: Arrangement, round_: Round) -> list[Terms]:
        """The next round's factors that some vector has already, but without the carry that they need."""
        following = self._following.get(round_.nodes, ()) if self._loose else ()
        loose = {terms for terms, weight in before.held if not self._prices.multiplies(weight, 1)}
        needed = (self._sums[operand] for node in following for operand in operands(self._nodes[node]))
        return [terms for terms in needed if terms in loose]

    def _operands(
        self, so_far: Arrangement, goals: Sequence[Goal], scaled: Sequence[Goal], multiplied: bool, limit: int
    ) -> tuple[Arrangement, list[int]] | None:
        made = []
        for goal in (*goals, *scaled):
            if not self._may_fit(so_far, goal, limit):
                return None
            so_far, vector = self._mixed(so_far, goal)
            if multiplied and not self._prices.multiplies(max(so_far.vectors[vector].weights), 1):
                so_far = self._carried(so_far, vector)
                vector = so_far.last
            made.append(vector)
        while multiplied and goals:
            weights = [max(so_far.vectors[vector].weights) for vector in made[: len(goals)]]
            if max(weights) == 1 or self._prices.multiplies(weights[0], weights[-1]):
                break
            heavier = weights.index(max(weights))
            so_far = self._carried(so_far, made[heavier])
            made[heavier] = so_far.last
        if multiplied and goals and (light := self._prices.light):
            sides = (so_far.vectors[made[side]].weights for side in (0, len(goals) - 1))
            if max(map(mul, *sides)) > light:
                so_far = replace(so_far, price=so_far.price + self._prices.carry)
        return (so_far, made) if so_far.price <= limit else None

    def _may_fit(self, so_far: Arrangement, goal: Goal, limit: int) -> bool:
        return so_far.price + self._cook.least_price(so_far.vectors, goal) <= limit

    def _carried(self, so_far: Arrangement, source: int) -> Arrangement:
        return so_far.then(
            Carried(source), replace(so_far.vectors[source], weights=(1,) * SLOTS), self._prices.carry
        )

    def _mixed(self, so_far: Arrangement, goal: Goal) -> tuple[Arrangement, int]:
        key = so_far.vectors, goal
        if key not in self._recipes:
            self._recipes[key] = self._cook.recipe(*key)
        recipe = self._recipes[key]
        if recipe.price == 0 and recipe.layers and recipe.layers[0].after == IN_PLACE:
            return so_far, recipe.layers[0].pick(0)[0]
        return so_far.then(recipe, recipe.result, recipe.price), len(so_far.steps)
