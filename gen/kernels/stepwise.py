"""Lowers a formula, with an instance in each lane, to calls of a few products, squares and a tidying.

Straight-line code that outgrows the micro-op cache runs at about half speed. Here only the sums are the
kernel's own. Each product is reduced at once, and a factor that is too heavy for a cheap routine is tidied
first. The elements are stored as for straight-line kernels, so a program may mix the two.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from operator import ge

from ..field.dag import (
    MAX_WEIGHT,
    Const,
    Dag,
    Form,
    Input,
    Inverse,
    Node,
    Product,
    Reduce,
    Sum,
    linear_forms,
    operands,
)
from ..field.defer import defer_reductions
from ..limb.builder import WORD, BoundsError, Builder
from ..limb.estimate import operations, stand_ins
from ..limb.folding.columns import lift
from ..limb.interval import Interval, hull, unsigned
from ..limb.ir import Address, Function, Scalar, Table, Value
from ..limb.modular.linear import combine, factor_tidying, tidy_to_store
from ..limb.modular.multiply import choose_method, multiply, reduce
from ..limb.number import Number, Representation, constant_number, scaled_constant
from ..limb.scaling import scaled_sum
from ..pack.rounds import pack
from ..pack.slots import is_square
from ..schedule.decisions import Decisions
from ..spec.model import Formula
from ..unit.contracts import Limits, Meaning, Round
from ..unit.lane_type import stored_type
from ..unit.module import Module, Packing, formula_pointers
from ..unit.storage import Storage, halves_word

# Operations in a straight-line kernel's products. Zen 3's cache holds 4,096, with the sums and the spills.
_MAX_STRAIGHT = 2400
# A weight counts stored elements. The heavier operand is first.
_Weights = tuple[int, ...]
# Those that a routine's operands might have.
_WEIGHTS: dict[Meaning, Sequence[_Weights]] = {
    "product": (
        (5, 4),
        (4, 4),
        (5, 3),
        (3, 3),
        (5, 2),
        (4, 2),
        (3, 2),
        (2, 2),
        (5, 1),
        (3, 1),
        (2, 1),
        (1, 1),
    ),
    "square": ((4,), (3,), (2,), (1,)),
    # A difference is lifted by as much again.
    "sum": ((2 * MAX_WEIGHT + 2,),),
}
# A routine is not made if one that takes heavier factors costs at most this much more.
_LEEWAY = 1.03
# What a tidying costs for each limb, in a product's operations, with its loads and stores.
_TIDYING = 6


def allows_steps(dag: Dag, storage: Storage) -> bool:
    """A split multiplier's products are short, and its sums need carries."""
    if storage.rep.split or any(isinstance(node, Inverse) for node in dag.nodes):
        return False
    forms = step_forms(defer_reductions(dag, at_once=True)) if storage.paired else ()
    return all(2 * sum(map(abs, form.values())) + 2 <= _sum_weights(storage)[0] for form in forms)


def _sum_weights(storage: Storage) -> _Weights:
    """A paired sum has to fit half a word."""
    if not storage.paired:
        return _WEIGHTS["sum"][0]
    return (unsigned(32).high // max(bound.high for bound in storage.rep.register_bounds),)


def gains_steps(dag: Dag, storage: Storage) -> bool:
    products = [node for node in dag.nodes if isinstance(node, Product)]
    rep = storage.rep
    # Most kernels are far too short, and need no trial.
    if 8 * len(products) * rep.limbs**2 <= _MAX_STRAIGHT:
        return False
    lengths = [_length(rep, (1,) if is_square(node) else (1, 1)) for node in products]
    return len(products) > 2 and sum(lengths) > _MAX_STRAIGHT


def stepwise_kernel(
    module: Module, name: str, formula: Formula, dag: Dag, storage: Storage, decisions: Decisions
) -> Function:
    dag = defer_reductions(dag, at_once=True)
    layout = stored_type(module.spec, module.spec.base, storage).layout
    module.packings[name] = Packing(pack(dag, 1, Decisions()), layout)
    outputs, inputs = formula_pointers(formula)
    size = storage.size()
    kernel = _Kernel(
        module,
        storage,
        dag,
        {
            index: Address(inputs[node.name], node.index * size)
            for index, node in enumerate(dag.nodes)
            if isinstance(node, Input)
        },
        {
            Address(pointer, i * size): node
            for variable, pointer in outputs.items()
            for i, node in enumerate(dag.outputs[variable])
        },
    )
    return kernel.run().finish(name, [*outputs.values(), *inputs.values()])


def step_forms(dag: Dag) -> list[Form]:
    """Each node in terms of stored elements. An output is one, since it has to be tidied anyway."""
    stored = {node for nodes in dag.outputs.values() for node in nodes}
    forms: list[Form] = []
    for index, node in enumerate(dag.nodes):
        form = Counter[int]()
        for coefficient, term in node.terms if isinstance(node, Sum) else ():
            for atom, factor in ({term: 1} if term in stored else forms[term]).items():
                form[atom] += coefficient * factor
        forms.append({atom: c for atom, c in form.items() if c} if isinstance(node, Sum) else {index: 1})
    # A weight beyond this would not fit the tidying, and only comes of terms that cancel.
    light = all(sum(map(abs, form.values())) <= MAX_WEIGHT for form in forms)
    return forms if light else linear_forms(dag.nodes)


def step_order(dag: Dag, forms: Sequence[Form]) -> list[int]:
    """The products and tidyings, in the order in which their operands get ready.

    A core looks ahead by about one product, so a step that needs the one just before it would wait.
    """
    outputs = {node for nodes in dag.outputs.values() for node in nodes}
    needs = {
        index: _terms(dag, forms, index)
        for index, node in enumerate(dag.nodes)
        if isinstance(node, Product | Reduce) or (isinstance(node, Sum) and index in outputs)
    }
    turns: dict[int, int] = {}

    def ready_from(step: int) -> int:
        return max((turns.get(term, len(needs)) for term in needs[step] if term in needs), default=-1)

    while len(turns) < len(needs):
        turns[min((step for step in needs if step not in turns), key=ready_from)] = len(turns)
    return list(turns)


def _terms(dag: Dag, forms: Sequence[Form], step: int) -> set[int]:
    """What a step reads: its operands, and what they add up."""
    if isinstance(dag.nodes[step], Sum):
        return set(forms[step])
    return {term for operand in operands(dag.nodes[step]) for term in (operand, *forms[operand])}


class _Kernel:
    def __init__(
        self,
        module: Module,
        storage: Storage,
        dag: Dag,
        inputs: Mapping[int, Address],
        outputs: Mapping[Address, int],
    ) -> None:
        self._module, self._storage, self._rep, self._dag = module, storage, storage.rep, dag
        self._inputs, self._unwritten = inputs, dict(outputs)
        self._forms = step_forms(dag)
        self._order = step_order(dag, self._forms)
        self._places = dict(inputs)  # of the nodes that lie in memory as stored elements
        self._sums: dict[int, tuple[Address, Limits]] = {}
        self._rooms: list[Address] = []
        self._held: list[Address] = []  # by the step in hand
        self._turn = 0
        self._last = {
            term: turn for turn, step in enumerate(self._order) for term in _terms(dag, self._forms, step)
        }
        self._last |= dict.fromkeys(outputs.values(), len(self._order))
        self.b = Builder(module.target)

    def run(self) -> Builder:
        for turn, step in enumerate(self._order):
            self._turn = turn
            self.b.comment(self._dag.names[step])
            self._hold()
            node = self._dag.nodes[step]
            operation, weights, sources = (
                self._factors(node) if isinstance(node, Product) else self._summand(step, node)
            )
            self._places[step] = self._call(operation, weights, self._destination(step, sources), *sources)
        self._turn = len(self._order)
        self._hold()
        # An output may be an input, so an input that is passed on goes through the frame.
        for passed in sorted(self._inputs.keys() & self._unwritten.values()):
            self._places[passed] = self._copy(self._room(), self._inputs[passed])
        for output, result in self._unwritten.items():
            self._copy(output, self._operand(result)[0])
        return self.b

    def _hold(self) -> None:
        known = {node: place for node, (place, _) in self._sums.items()} | self._places
        self._held = [place for node, place in known.items() if self._last.get(node, -1) >= self._turn]

    def _destination(self, step: int, sources: Sequence[Address]) -> Address:
        """Its output, unless an input, which might lie there, is still to be read.

        That goes for the step's own operands too: a routine does not promise to work in place.
        """
        read = {source.offset for source in sources if source in self._inputs.values()}
        busy = any(self._last.get(node, -1) > self._turn for node in self._inputs)
        for output, node in self._unwritten.items():
            if node == step and not busy and output.offset not in read:
                del self._unwritten[output]
                return output
        return self._room()

    def _summand(self, step: int, node: Node) -> tuple[Meaning, _Weights, list[Address]]:
        return (
            "sum",
            _sum_weights(self._storage),
            [self._operand(node.operand if isinstance(node, Reduce) else step)[0]],
        )

    def _factors(self, node: Product) -> tuple[Meaning, _Weights, list[Address]]:
        """The cheapest routine, counting the tidying of any factor that is too heavy for it."""
        rep = self._rep
        operation: Meaning = "square" if is_square(node) else "product"
        found = {side: self._operand(side)[1] for side in (node.left, node.right)}
        sides = sorted(found, key=lambda side: -max(limb.magnitude for limb in found[side].limbs))

        def too_heavy(weights: _Weights) -> list[int]:
            pairs = zip(sides, weights, strict=True)
            return [side for side, weight in pairs if not _within(found[side], _limits(rep, weight))]

        weights = min(
            routine_weights(rep, operation),
            key=lambda each: _length(rep, each) + _TIDYING * rep.limbs * len(too_heavy(each)),
        )
        for side in too_heavy(weights):
            self._places[side] = self._call(
                "sum", _sum_weights(self._storage), self._room(), self._operand(side)[0]
            )
        return operation, weights, [self._operand(side)[0] for side in sides]

    def _operand(self, node: int) -> tuple[Address, Limits]:
        if node in self._places:
            return self._places[node], _limits(self._rep, 1)
        if isinstance(constant := self._dag.nodes[node], Const):
            words = self._storage.constant_words(scaled_constant(self._rep, constant.value))
            table = Address(Table("constant", tuple(words)))
            return Address(self.b.assign("copy", table)), _limits(self._rep, 1)
        if node not in self._sums:
            x, place = self._sum(node), self._room()
            self.b.store_vectors(place, self._paired_sum(node, x) if self._storage.paired else x.limbs)
            self._sums[node] = place, Limits([limb.bound for limb in x.limbs], x.whole)
        return self._sums[node]

    def _sum(self, node: int) -> Number:
        b, rep, terms, constant = self.b, self._rep, [], 0
        for atom, coefficient in self._forms[node].items():
            if isinstance(known := self._dag.nodes[atom], Const):
                constant += coefficient * known.value
            else:
                limbs = self._storage.load(b, [self._places[atom]], rep.register_bounds, True)
                terms.append((coefficient, Number(tuple(limbs), rep.value_bounds)))
        if constant % rep.prime or not terms:
            terms.append((1, constant_number(b, rep, scaled_constant(rep, constant), "constant")))
        x = combine(b, rep, terms)
        x = Number((*x.limbs, *[b.zero] * (rep.limbs - len(x.limbs))), x.whole)
        return lift(b, rep, x) if rep.folds else x

    def _paired_sum(self, node: int, x: Number) -> list[Value]:
        """The words of x, summed two limbs at a time. Its bounds show what constant was added."""
        b, storage = self.b, self._storage
        form = {
            atom: c for atom, c in self._forms[node].items() if not isinstance(self._dag.nodes[atom], Const)
        }
        taken = sum(min(c, 0) for c in form.values())
        pairs = zip(x.limbs, self._rep.register_bounds, strict=True)
        constant = [*(limb.bound.low - taken * stored.high for limb, stored in pairs), 0]
        words = []
        for number, limbs in enumerate(storage.words):
            terms = [
                (c, b.load(self._places[atom].plus(number * b.vector_bytes))) for atom, c in form.items()
            ]
            offset = b.constant(halves_word([constant[k] for k in limbs]), "halves")
            words.append(scaled_sum(b, [*([] if offset is b.zero else [(1, offset)]), *terms], halves=True))
        return words

    def _room(self) -> Address:
        """Reusing rooms leaves the data cache to the program's tables."""
        if all(room in self._held for room in self._rooms):
            self._rooms.append(self.b.buffer(self._storage.size()))
        self._held.append(next(room for room in self._rooms if room not in self._held))
        return self._held[-1]

    def _copy(self, target: Address, source: Address) -> Address:
        bounds = [WORD] * self._storage.vectors() if self._storage.paired else self._rep.register_bounds
        self.b.store_vectors(target, self.b.load_vectors(source, bounds))
        return target

    def _call(self, operation: Meaning, weights: _Weights, result: Address, *sources: Address) -> Address:
        self.b.call(_routine(self._module, self._storage, operation, weights), result, *sources)
        return result


def _within(found: Limits, allowed: Limits) -> bool:
    return all(map(Interval.within, found.limbs, allowed.limbs)) and found.whole.within(allowed.whole)


def _limits(rep: Representation, weight: int) -> Limits:
    """Of a sum or a difference of so many stored elements."""
    if rep.folds or weight == 1:
        return Limits([limb.scaled(weight) for limb in rep.register_bounds], rep.value_bounds.scaled(weight))
    limbs = [hull([limb.scaled(weight), limb.scaled(-weight)]) for limb in rep.register_bounds]
    return Limits(limbs, rep.value_bounds.scaled(weight))


@cache
def routine_weights(rep: Representation, operation: Meaning) -> list[_Weights]:
    """Those that are worth a routine of their own."""
    kept: list[_Weights] = []
    for weights in _WEIGHTS[operation]:
        length = _length(rep, weights)
        heavier = (other for other in kept if all(map(ge, other, weights)))
        if length and not any(_length(rep, other) <= _LEEWAY * length for other in heavier):
            kept.append(weights)
    return kept or [_WEIGHTS[operation][-1]]


@cache
def _length(rep: Representation, weights: _Weights) -> int:
    """The operations in a product of factors with these weights, or 0 if they cannot be multiplied."""
    b, limits = Builder(rep.target), [_limits(rep, weight) for weight in weights]
    if not rep.folds and any(factor_tidying(rep, x.limbs, x.whole) != "none" for x in limits):
        return 0
    try:
        return len(
            operations(_product(b, rep, [Number(stand_ins(b, x.limbs), x.whole) for x in limits]).limbs)
        )
    except BoundsError:
        return 0


def _product(b: Builder, rep: Representation, factors: Sequence[Number]) -> Number:
    method = choose_method(rep, Decisions())
    return tidy_to_store(b, rep, reduce(b, rep, method, multiply(b, rep, method, factors[0], factors[-1])))


def _routine(module: Module, storage: Storage, operation: Meaning, weights: _Weights) -> str:
    rep, name = storage.rep, f"step_{operation}_{'x'.join(map(str, weights))}_{storage.name}"

    def build() -> Function:
        b, limits = Builder(module.target), [_limits(rep, weight) for weight in weights]
        result, *pointers = (Scalar(letter, pointer=True) for letter in "rab"[: 1 + len(limits)])
        loaded = [
            Number(tuple(storage.load(b, [Address(pointer)], x.limbs, True)), x.whole)
            for pointer, x in zip(pointers, limits, strict=True)
        ]
        x = tidy_to_store(b, rep, loaded[0]) if operation == "sum" else _product(b, rep, loaded)
        storage.store(b, [Address(result)], x)
        module.promise(name, Round(operation, storage, 1, [_limits(rep, 1), *limits], reduced=True))
        return b.finish(name, [result, *pointers])

    work = {"product": "a * b", "square": "a^2", "sum": "a"}[operation]
    return module.subroutine(
        name, build, f"r = {work} modulo p in each lane, with limbs small enough to store."
    )
