"""Lowers a formula to code on four slots, with every product reduced in its round.

One instance has the whole vector, so the sums between rounds move values from slot to slot, and those
shuffles are much of the cost. `pack/slots.py` chooses the rounds and `pack/arrange.py` the shuffles, at the
prices given here. They only estimate the bounds; this module has the exact ones, and adds any carry that
they missed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from ..field.dag import Const, Dag, Inverse, Product
from ..field.defer import defer_reductions
from ..field.flatten import flatten
from ..limb.builder import WORD, Builder
from ..limb.folding.columns import folded_number, residue_digits
from ..limb.folding.product import merges_fold, multipliable, summed_products
from ..limb.folding.weighted import aligned
from ..limb.ir import Address, Function
from ..limb.modular.linear import combine, factor_tidying, tidy, tidy_to_store
from ..limb.modular.multiply import choose_method, multiply, reduce
from ..limb.number import Number, Representation, scaled_constant
from ..limb.pace import paced
from ..pack.arrange import Carried, Given, Step, Work, arrange
from ..pack.recipes import PLAIN, SLOTS, Prices, Recipe
from ..pack.rounds import Packed, Round
from ..pack.slots import pack_slots, round_price, small_products
from ..pack.table import describe_round
from ..schedule.decisions import Decisions
from ..spec.model import Formula, Layout, Spec
from ..unit.inverse import inverse
from ..unit.module import Module, Packing, formula_pointers
from ..unit.storage import Storage
from .mixing import Mixable, Mixer, from_number, from_words
from .slot_product import allows_shared_product, light_weight, shared_product

LAYOUT = Layout(f"1x{SLOTS}x1", 1, SLOTS, 1)
# Of limbs. With their reductions and sums, the rounds of this many fill Zen 3's micro-op cache.
_MAX_INLINE_PRODUCTS = 4096
_Place = tuple[Address, Storage]


def slotted_rounds(dag: Dag, storage: Storage, decisions: Decisions) -> Packed:
    dag = defer_reductions(dag, at_once=True)
    return pack_slots(dag, _small(dag, storage), decisions)


def slotted_length(dag: Dag, storage: Storage) -> int:
    """A kernel's cost, in which a round of products counts 8.

    A call hands its results on through memory. That counts 1, or 2 beside a split multiplier's short rounds.
    """
    packed = slotted_rounds(dag, storage, Decisions())
    small = _small(packed.dag, storage)
    rounds = sum(round_price(packed.dag, round_.nodes, small) for round_ in packed.rounds) // 3
    return rounds + (2 if storage.rep.split else 1)


def _small(dag: Dag, storage: Storage) -> dict[int, tuple[int, int]]:
    """In Montgomery form no constant is small."""
    rep = storage.rep
    return small_products(dag, (1 << min(rep.widths)) - 1) if rep.folds else {}


def slotted_kernel(
    module: Module, name: str, formula: Formula, dag: Dag, storage: Storage, decisions: Decisions
) -> Function:
    """For a program."""
    function, module.packings[name + module.suffix] = _lowered(
        module, name, formula, dag, storage, storage.of, decisions
    )
    return function


def slotted_lane_kernel(
    module: Module, name: str, formula: Formula, dag: Dag, storage: Storage, decisions: Decisions
) -> Function:
    """Its operands are of the lane types that `storage` gives `LAYOUT`: carried, with one limb to a word."""
    inside = replace(storage, kind="slots")
    function, module.packings[name] = _lowered(
        module, name, formula, dag, inside, lambda _: storage, decisions
    )
    return function


def _lowered(
    module: Module,
    name: str,
    formula: Formula,
    dag: Dag,
    storage: Storage,
    stored: Callable[[int], Storage],
    decisions: Decisions,
) -> tuple[Function, Packing]:
    """`stored` says how an operand with so many coefficients lies in memory."""
    b, fields = Builder(module.target), module.spec.fields
    outputs, inputs = formula_pointers(formula)
    packed = slotted_rounds(dag, storage, decisions)
    given: dict[Given, _Place] = {}
    for variable, field in formula.inputs.items():
        own = stored(fields[field].size)
        for i, coefficients in enumerate(storage.numbers(fields[field].size)):
            given[Given(variable, tuple(coefficients), _weight(own))] = (
                Address(inputs[variable], i * own.size()),
                own,
            )
    results: list[list[int]] = []
    places: list[_Place] = []
    for variable, field in formula.outputs.items():
        own = stored(fields[field].size)
        for i, coefficients in enumerate(storage.numbers(fields[field].size)):
            results.append([packed.dag.outputs[variable][c] for c in coefficients])
            places.append((Address(outputs[variable], i * own.size()), own))
    arrangement, made = arrange(
        packed, _small(packed.dag, storage), list(given), results, _prices(storage), decisions
    )
    kernel = (_CallingKernel if _calls(module.spec, packed, storage, decisions) else _Kernel)(
        b, module, storage, packed, decisions
    )
    kernel.lower(arrangement.steps, given, list(zip(made, places, strict=True)))
    function = paced(b.finish(name, [*outputs.values(), *inputs.values()]), module.target, serial=True)
    return function, Packing(replace(packed, rounds=tuple(kernel.rounds)), LAYOUT)


def _calls(spec: Spec, packed: Packed, storage: Storage, decisions: Decisions) -> bool:
    kinds = {round_.kind for round_ in packed.rounds}
    if "products" not in kinds or "inverses" in kinds or not allows_shared_product(storage):
        return False
    default = "shared" if _record_products(spec) * storage.rep.limbs**2 > _MAX_INLINE_PRODUCTS else "inline"
    return decisions.choose("round code", default, ("inline", "shared")) == "shared"


def _record_products(spec: Spec) -> int:
    """In all the formulas on records over the prime field in view, any of which may share a loop."""
    records = {name for name, field in spec.fields.items() if field.parts and field.base == spec.base}
    dags = (flatten(spec, f) for f in spec.formulas.values() if not records.isdisjoint(f.inputs.values()))
    return sum(isinstance(node, Product) for dag in dags for node in dag.nodes)


def _weight(storage: Storage) -> int:
    return storage.bounds[0].high // storage.rep.register_bounds[0].high


def _prices(storage: Storage) -> Prices:
    rep = storage.rep

    @cache
    def multiplies(*weights: int) -> bool:
        sides = [[bound.scaled(weight) for bound in rep.register_bounds] for weight in weights]
        if rep.folds:
            return multipliable(rep, *sides)
        wholes = map(rep.value_bounds.scaled, weights)
        return all(factor_tidying(rep, *side) == "none" for side in zip(sides, wholes, strict=True))

    fresh = _weight(storage)
    if rep.split:
        return Prices(PLAIN + 1, PLAIN + 1, False, True, 4 * PLAIN, fresh, rep.folds, multiplies)
    # On Zen 3 a permute across the halves is two operations, and a swap of halves one slow one.
    prices = Prices(2 * PLAIN + 1, PLAIN + 1, storage.halves, False, 10 * PLAIN, fresh, rep.folds, multiplies)
    return replace(prices, light=light_weight(rep)) if allows_shared_product(storage) else prices


class _Kernel:
    """`vectors` has the result of each step so far."""

    def __init__(
        self, b: Builder, module: Module, storage: Storage, packed: Packed, decisions: Decisions
    ) -> None:
        self._b, self._module, self._packed = b, module, packed
        self._storage, self._rep = storage, storage.rep
        self._method = choose_method(storage.rep, decisions)
        self._mixer = Mixer(b, storage)
        self.vectors: list[Mixable] = []
        self.rounds: list[Round] = []

    def lower(
        self, steps: Sequence[Step], given: Mapping[Given, _Place], results: Sequence[tuple[int, _Place]]
    ) -> None:
        """`results` has the vector for each place."""
        for step in steps:
            self.vectors.append(self.load(*given[step]) if isinstance(step, Given) else self.run(step))
        for vector, place in results:
            self.store(*place, self.vectors[vector])

    def load(self, place: Address, storage: Storage) -> Mixable:
        if storage.halves:
            return from_words(self._b.load_vectors(place, [WORD] * storage.vectors()), storage)
        return from_number(Number(tuple(self._b.load_vectors(place, storage.bounds)), storage.value_bounds))

    def store(self, place: Address, storage: Storage, x: Mixable) -> None:
        if not storage.holds(x.bounds, x.whole):
            x = from_number(tidy_to_store(self._b, self._rep, self._mixer.number(x)))
        self._b.store_vectors(place, self._mixer.words(x) if storage.halves else self._mixer.number(x).limbs)

    def run(self, step: Recipe | Carried | Work) -> Mixable:
        if isinstance(step, Recipe):
            return self._mixer.mix(self.vectors, step.layers, list(map(self._constant, step.constants)))
        if isinstance(step, Carried):
            return from_number(self._carried(self.vectors[step.source]))
        self._announce(step)
        return from_number(self._round(step))

    def _announce(self, work: Work) -> None:
        busy = next(node for node in work.nodes if node is not None)
        self.rounds.append(replace(work.round, nodes=tuple(busy if n is None else n for n in work.nodes)))
        self._b.comment(describe_round(self._packed, self.rounds[-1]))

    def _constant(self, terms: Sequence[tuple[int, int]]) -> int:
        nodes = ((c, self._packed.dag.nodes[node]) for node, c in terms)
        return scaled_constant(self._rep, sum(c * node.value for c, node in nodes if isinstance(node, Const)))

    def _round(self, work: Work) -> Number:
        b, rep = self._b, self._rep
        node = self._packed.dag.nodes[work.round.nodes[0]]
        if isinstance(node, Product):
            x = reduce(b, rep, self._method, self._products(work))
            return (
                x
                if self._storage.holds([limb.bound for limb in x.limbs], x.whole)
                else tidy_to_store(b, rep, x)
            )
        x = tidy_to_store(b, rep, self._mixer.number(self.vectors[work.factors[0]]))
        if not isinstance(node, Inverse):
            return x
        lone = work.nodes.index(work.round.nodes[0]) if len(set(work.nodes) - {None}) == 1 else None
        return inverse(b, self._module, rep, x, lone)

    def _products(self, work: Work) -> Number:
        b, rep = self._b, self._rep
        pairs = [self._factors(work.factors[0], work.factors[-1])] if work.factors else []
        if work.scaled is not None:
            small = b.constant(work.constants, "small")
            constants = Number((small, *[b.zero] * (rep.limbs - 1)), small.bound)
            pairs.append((self._factor(self.vectors[work.scaled]), constants))
        if len(pairs) > 1 and (terms := summed_products(b, rep, [(x.limbs, y.limbs) for x, y in pairs])):
            return folded_number(rep, aligned(b, rep, terms)[: rep.limbs])
        return combine(b, rep, [(1, multiply(b, rep, self._method, x, y)) for x, y in pairs])

    def _factors(self, first: int, second: int) -> tuple[Number, Number]:
        """The arrangement has carried what it expected to need. Exact bounds may ask for more."""
        rep, vectors = self._rep, {i: self.vectors[i] for i in (first, second)}
        lighter, *heavier = sorted(vectors, key=lambda i: vectors[i].whole.magnitude)
        if not rep.folds or not multipliable(rep, vectors[first].bounds, vectors[second].bounds):
            factors = {i: self._factor(x) for i, x in vectors.items()}
            return factors[first], factors[second]
        y = self._mixer.factor(vectors[lighter])
        y = _eased(self._b, rep, y) if self._method.name == "schoolbook" else y
        return self._mixer.factor(vectors[heavier[0]]) if heavier else y, y

    def _factor(self, x: Mixable) -> Number:
        how = factor_tidying(self._rep, x.bounds, x.whole)
        return (
            self._mixer.factor(x) if how == "none" else tidy(self._b, self._rep, self._mixer.number(x), how)
        )

    def _carried(self, x: Mixable) -> Number:
        return (
            tidy_to_store(self._b, self._rep, self._mixer.number(x)) if self._rep.folds else self._factor(x)
        )


class _CallingKernel(_Kernel):
    """Only the sums are its own. A call keeps no register, so what outlives one has a home in memory."""

    def lower(
        self, steps: Sequence[Step], given: Mapping[Given, _Place], results: Sequence[tuple[int, _Place]]
    ) -> None:
        homes: dict[int, Address] = {}
        unstored = list(results)
        for index, step in enumerate(steps):
            if isinstance(step, Given):
                homes[index] = given[step][0]
                self.vectors.append(self.load(*given[step]))
            elif isinstance(step, Work) and step.round.kind == "products":
                needed = {v for v, _ in results}.union(*map(_sources, steps[index + 1 :]))
                # An output may be an input's buffer, so nothing goes there until they are all read.
                spent = not any(isinstance(steps[v], Given) for v in needed)
                direct = next((result for result in unstored if result[0] == index and spent), None)
                homes[index] = direct[1][0] if direct else self._b.buffer(self._storage.size())
                unstored = [result for result in unstored if result is not direct]
                self._call(step, homes, sorted(v for v in needed if v < index))
            else:
                self.vectors.append(self.run(step))
        for vector, place in unstored:
            self.store(*place, self.vectors[vector])

    def _call(self, work: Work, homes: dict[int, Address], kept: Sequence[int]) -> None:
        """Adds the round's result to `vectors`, and loads it and those that are `kept` afresh."""
        b, storage, index = self._b, self._storage, len(self.vectors)
        left, right = work.factors[0], work.factors[-1]
        for v in dict.fromkeys((left, right, *kept)):
            x = self.vectors[v]
            unfit = v in work.factors and factor_tidying(self._rep, x.bounds, x.whole) != "none"
            if unfit or not storage.packs(x.bounds):
                x = self.vectors[v] = from_number(tidy_to_store(b, self._rep, self._mixer.number(x)))
                homes.pop(v, None)
            if v not in homes:
                homes[v] = b.buffer(storage.size())
                b.store_vectors(homes[v], self._mixer.words(x))
        self._announce(work)
        pairs = list(zip(self.vectors[left].slots, self.vectors[right].slots, strict=True))
        outputs = {node for nodes in self._packed.dag.outputs.values() for node in nodes}
        product = shared_product(
            self._module, storage, self._method, pairs, [n in outputs for n in work.nodes]
        )
        b.call(product.routine, homes[index], homes[left], homes[right])
        self.vectors.append(Mixable(product.results))
        for v in (*kept, index):
            words = b.load_vectors(homes[v], [WORD] * storage.vectors())
            self.vectors[v] = Mixable(self.vectors[v].slots, words=words)


def _sources(step: Step) -> set[int]:
    if isinstance(step, Recipe):
        return {source for layer in step.layers for source, _ in layer.moves}
    if isinstance(step, Work):
        return set(step.factors)
    return {step.source} if isinstance(step, Carried) else set()


def _eased(b: Builder, rep: Representation, y: Number) -> Number:
    """With a carry out of just those limbs that would be too wide once they took the fold's constant."""
    if not merges_fold(rep, rep.register_bounds, rep.register_bounds):
        return y
    limbs, constant = list(y.limbs), residue_digits(rep, rep.position(rep.limbs))[0][1]
    for k in range(1, rep.limbs - 1):
        if not limbs[k].bound.scaled(constant).within(rep.factor):
            whole = b.assume(b.mask(limbs[k], rep.target.multiplier_bits), limbs[k].bound)
            limbs[k + 1] = b.add(limbs[k + 1], b.shift_right(whole, rep.widths[k]))
            limbs[k] = b.mask(limbs[k], rep.widths[k])
    return folded_number(rep, limbs)
