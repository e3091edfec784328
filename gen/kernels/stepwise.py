"""Lowers a formula, with an instance in each lane, to calls of one product, one square and one tidying.

Straight-line code that outgrows the micro-op cache runs at about half speed. Here only the sums are the
kernel's own. Each product is reduced at once, and a factor that is too large for the routine is tidied first.
The elements are stored as for straight-line kernels, so a program may mix the two.
"""

from collections.abc import Sequence
from functools import cache

from ..field.dag import MAX_WEIGHT, Const, Dag, Input, Inverse, Product, Reduce, Sum, linear_forms, operands
from ..field.defer import defer_reductions
from ..limb.builder import BoundsError, Builder
from ..limb.estimate import operations, stand_ins
from ..limb.folding.columns import lift
from ..limb.interval import Interval, hull
from ..limb.ir import Address, Function, Scalar, Table
from ..limb.modular.linear import combine, factor_tidying, tidy_to_store
from ..limb.modular.multiply import choose_method, multiply, reduce
from ..limb.number import Number, Representation, constant_number, scaled_constant
from ..pack.rounds import pack
from ..pack.slots import is_square
from ..schedule.decisions import Decisions
from ..spec.model import Formula
from ..unit.contracts import Limits, Meaning, Round
from ..unit.module import Module, Packing, formula_pointers, stored_type
from ..unit.storage import Storage

# Operations in a straight-line kernel's products. Zen 3's cache holds 4,096, with the sums and the spills.
_MAX_STRAIGHT = 2400
# The weights that a routine's operands might have, best first. A weight counts stored elements.
_WEIGHTS: dict[Meaning, Sequence[tuple[int, ...]]] = {
    "product": ((4, 4), (3, 3), (4, 2), (3, 2), (2, 2), (3, 1), (2, 1), (1, 1)),
    "square": ((4,), (3,), (2,), (1,)),
    # A difference is lifted by as much again.
    "sum": ((2 * MAX_WEIGHT + 2,),),
}
# Heavier factors may cost a routine this much more.
_LEEWAY = 1.03


def allows_steps(dag: Dag, storage: Storage) -> bool:
    """A split multiplier's products are short, and its sums need carries."""
    return not storage.rep.split and not any(isinstance(node, Inverse) for node in dag.nodes)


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
    kernel = _Kernel(module, storage, dag)
    for index, node in enumerate(dag.nodes):
        if isinstance(node, Input):
            kernel.places[index] = Address(inputs[node.name], node.index * storage.size())
        elif isinstance(node, Product | Reduce):
            kernel.run(index, node)
    kernel.write(
        {
            Address(pointer, i * storage.size()): node
            for variable, pointer in outputs.items()
            for i, node in enumerate(dag.outputs[variable])
        }
    )
    return kernel.b.finish(name, [*outputs.values(), *inputs.values()])


class _Kernel:
    """`places` has the nodes that lie in memory as stored elements."""

    def __init__(self, module: Module, storage: Storage, dag: Dag) -> None:
        self._module, self._storage, self._rep, self._dag = module, storage, storage.rep, dag
        self._forms = linear_forms(dag.nodes)
        self._sums: dict[int, tuple[Address, Limits]] = {}
        self._rooms: list[Address] = []
        self._held: list[Address] = []  # by the step in hand
        self._last = {
            used: index
            for index, node in enumerate(dag.nodes)
            if not isinstance(node, Sum)
            for operand in operands(node)
            for used in (operand, *self._forms[operand])
        }
        for node in (node for nodes in dag.outputs.values() for node in nodes):
            self._last |= dict.fromkeys((node, *self._forms[node]), len(dag.nodes))
        self.b = Builder(module.target)
        self.places: dict[int, Address] = {}

    def run(self, index: int, node: Product | Reduce) -> None:
        self.b.comment(self._dag.names[index])
        known = {node: place for node, (place, _) in self._sums.items()} | self.places
        self._held = [place for node, place in known.items() if self._last.get(node, 0) >= index]
        if isinstance(node, Reduce):
            self.places[index] = self._call("sum", self._room(), self._operand(node.operand)[0])
            return
        operation: Meaning = "square" if is_square(node) else "product"
        sides = sorted(
            dict.fromkeys((node.left, node.right)), key=lambda side: -self._operand(side)[1].whole.magnitude
        )
        factors = [
            self._operand(side)[0] if _within(self._operand(side)[1], limits) else self._tidied(side)
            for side, limits in zip(sides, _operand_limits(self._rep, operation), strict=True)
        ]
        self.places[index] = self._call(operation, self._room(), *factors)

    def write(self, outputs: dict[Address, int]) -> None:
        """An output may be an input, so every result is in the frame before the first is written."""
        for node in outputs.values():
            place, _ = self._operand(node)
            if isinstance(self._dag.nodes[node], Input):
                self.places[node] = self._copy(self._room(), place)
        for output, node in outputs.items():
            place, limits = self._operand(node)
            if _within(limits, _limits(self._rep, 1)):
                self._copy(output, place)
            else:
                self.places[node] = self._call("sum", output, place)

    def _operand(self, node: int) -> tuple[Address, Limits]:
        if node in self.places:
            return self.places[node], _limits(self._rep, 1)
        if isinstance(constant := self._dag.nodes[node], Const):
            words = self._storage.constant_words(scaled_constant(self._rep, constant.value))
            table = Address(Table("constant", tuple(words)))
            return Address(self.b.assign("copy", table)), _limits(self._rep, 1)
        if node not in self._sums:
            x, place = self._sum(node), self._room()
            self.b.store_vectors(place, x.limbs)
            self._sums[node] = place, Limits([limb.bound for limb in x.limbs], x.whole)
        return self._sums[node]

    def _sum(self, node: int) -> Number:
        b, rep, terms, constant = self.b, self._rep, [], 0
        for atom, coefficient in self._forms[node].items():
            if isinstance(known := self._dag.nodes[atom], Const):
                constant += coefficient * known.value
            else:
                limbs = b.load_vectors(self.places[atom], rep.register_bounds)
                terms.append((coefficient, Number(tuple(limbs), rep.value_bounds)))
        if constant % rep.prime or not terms:
            terms.append((1, constant_number(b, rep, scaled_constant(rep, constant), "constant")))
        x = combine(b, rep, terms)
        x = Number((*x.limbs, *[b.zero] * (rep.limbs - len(x.limbs))), x.whole)
        return lift(b, rep, x) if rep.folds else x

    def _tidied(self, node: int) -> Address:
        self.places[node] = self._call("sum", self._room(), self._operand(node)[0])
        return self.places[node]

    def _room(self) -> Address:
        """Reusing rooms leaves the data cache to the program's tables."""
        if all(room in self._held for room in self._rooms):
            self._rooms.append(self.b.buffer(self._storage.size()))
        self._held.append(next(room for room in self._rooms if room not in self._held))
        return self._held[-1]

    def _copy(self, target: Address, source: Address) -> Address:
        self.b.store_vectors(target, self.b.load_vectors(source, self._rep.register_bounds))
        return target

    def _call(self, operation: Meaning, result: Address, *sources: Address) -> Address:
        self.b.call(_routine(self._module, self._storage, operation), result, *sources)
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
def _operand_limits(rep: Representation, operation: Meaning) -> list[Limits]:
    """The heavier is first."""
    *heavier, lightest = _WEIGHTS[operation]
    cheap = (weights for weights in heavier if 0 < _length(rep, weights) <= _LEEWAY * _length(rep, lightest))
    return [_limits(rep, weight) for weight in next(cheap, lightest)]


@cache
def _length(rep: Representation, weights: tuple[int, ...]) -> int:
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


def _routine(module: Module, storage: Storage, operation: Meaning) -> str:
    rep, name = storage.rep, f"step_{operation}_{storage.name}"

    def build() -> Function:
        b, limits = Builder(module.target), _operand_limits(rep, operation)
        result, *pointers = (Scalar(letter, pointer=True) for letter in "rab"[: 1 + len(limits)])
        loaded = [
            Number(tuple(b.load_vectors(Address(pointer), x.limbs)), x.whole)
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
