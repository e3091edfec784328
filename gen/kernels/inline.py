"""Lowers rounds to straight-line code on limb-sliced numbers. Shuffles move values between slots.

A sum is not computed where the formula has it, but gathered from its terms when a round needs it. So it is
shuffled once, straight into that round's slots, and terms that cancel cost nothing.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..field.dag import Const, Dag, Form, Input, Product, Reduce, Sum, linear_forms, operands
from ..field.defer import defer_reductions
from ..limb.builder import Builder
from ..limb.interval import hull, point, total
from ..limb.ir import Address, Function, Scalar
from ..limb.modular.linear import combine, factor_tidying, storing_tidying, tidy, tidy_to_store, tidyings
from ..limb.modular.multiply import Method, choose_method, multiplied_out, multiply, reduce, widen
from ..limb.number import Number, Representation, scaled_constant
from ..limb.pace import paced
from ..pack.rounds import Packed, Round, pack
from ..pack.table import describe_round
from ..schedule.decisions import Decisions
from ..spec.model import Field, Formula, Layout
from ..unit.inverse import inverse
from ..unit.lane_type import filled, stored_type
from ..unit.module import Module, Packing, formula_pointers
from ..unit.storage import Storage

# A longer sum is computed once for all its users. Expanding a running total would take quadratic time.
_MAX_EXPANDED_TERMS = 12


@dataclass(eq=False)
class _Held:
    """A number, and the node in each of its slots."""

    number: Number
    nodes: Sequence[int]
    wide: bool = False


# One source, one coefficient, and for each slot the source's slot that it takes, if any.
_Layer = tuple[_Held, int, list[int | None]]


class Ports(Protocol):
    """How straight-line code reads and writes its parameters."""

    def load(self, b: Builder, field: str, pointer: Scalar) -> Iterable[tuple[Sequence[int], Number]]:
        """Each number of an input, with the coefficient in each of its slots."""

    def store(
        self, b: Builder, kernel: "InlineKernel", variable: str, field: str, pointer: Scalar
    ) -> None: ...


def inline_function(
    module: Module,
    name: str,
    formula: Formula,
    rep: Representation,
    packing: Packing,
    method: Method,
    ports: Ports,
    decisions: Decisions,
    raw_ports: Ports | None = None,
) -> Function:
    """Loads every input, runs the rounds, and only then stores, so that an output may be an input."""

    def ports_of(variable: str) -> Ports:
        return raw_ports if raw_ports and variable in formula.raw else ports

    b = Builder(module.target)
    outputs, inputs = formula_pointers(formula)
    kernel = InlineKernel(b, module, rep, packing.layout, packing.packed, method, decisions)
    kernel.into_words = rep.scale != "lanes" or formula.raw.issuperset(formula.outputs)
    for variable, field in formula.inputs.items():
        for coefficients, number in ports_of(variable).load(b, field, inputs[variable]):
            kernel.give(variable, coefficients, number)
    kernel.run()
    for variable, field in formula.outputs.items():
        ports_of(variable).store(b, kernel, variable, field, outputs[variable])
    return b.finish(name, [*outputs.values(), *inputs.values()])


def sliced_kernel(
    module: Module, name: str, formula: Formula, dag: Dag, storage: Storage, decisions: Decisions
) -> Function:
    """For a program with one instance in each lane."""
    method = choose_method(storage.rep, decisions)
    packed = pack(defer_reductions(dag, one_slot=True), 1, decisions)
    packing = module.packings[name] = Packing(
        packed, stored_type(module.spec, module.spec.base, storage).layout
    )
    ports = _StoredPorts(module.spec.fields, storage, packed.dag)
    function = inline_function(module, name, formula, storage.rep, packing, method, ports, decisions)
    return paced(function, module.target, serial=False)


class _StoredPorts:
    def __init__(self, fields: Mapping[str, Field], storage: Storage, dag: Dag) -> None:
        self._fields, self._storage, self._dag = fields, storage, dag
        self._stored: dict[int, Number] = {}  # so that a node in two outputs is carried once

    def load(self, b: Builder, field: str, pointer: Scalar) -> Iterable[tuple[Sequence[int], Number]]:
        size = self._fields[field].size
        own = self._storage.of(size)
        for i in range(size):
            yield (
                [i],
                Number(
                    tuple(own.load(b, [Address(pointer, i * own.size())], own.bounds, True)), own.value_bounds
                ),
            )

    def store(self, b: Builder, kernel: "InlineKernel", variable: str, field: str, pointer: Scalar) -> None:
        storage, size = self._storage, self._fields[field].size
        for i, node in enumerate(self._dag.outputs[variable]):
            x = self._stored.get(node) or kernel.result(variable, [i])
            if not storage.of(size).holds([limb.bound for limb in x.limbs], x.whole):
                x = kernel.storable(output_key(variable, i, size), x)
            self._stored[node] = x
            storage.store(b, [Address(pointer, i * storage.size())], x)


def output_key(variable: str, number: int, numbers: int) -> str:
    """What a schedule calls one of an output's numbers."""
    return f"output {variable} {number + 1}" if numbers > 1 else f"output {variable}"


class InlineKernel:
    def __init__(
        self,
        b: Builder,
        module: Module,
        rep: Representation,
        layout: Layout,
        packed: Packed,
        method: Method,
        decisions: Decisions,
    ) -> None:
        self._b, self._module, self._rep, self._layout = b, module, rep, layout
        self._packed, self._method, self._decisions = packed, method, decisions
        self.into_words = rep.scale != "lanes"  # whether every output becomes canonical words
        self._nodes = packed.dag.nodes
        self._forms = linear_forms(self._nodes, _MAX_EXPANDED_TERMS)
        self._inputs = {node: index for index, node in enumerate(self._nodes) if isinstance(node, Input)}
        self._held: dict[int, _Held] = {}
        self._factors: dict[tuple[int, ...], Number] = {}
        self._wide: set[int] = set()
        for index, node in enumerate(self._nodes):
            if isinstance(node, Product) or not self._wide.isdisjoint(self._forms[index]):
                self._wide.add(index)
        shared = {atom for form in self._forms for atom in form if isinstance(self._nodes[atom], Sum)}
        reduced = (node.operand for node in self._nodes if isinstance(node, Reduce))
        self._uses = Counter(atom for node in (*reduced, *shared) for atom in self._forms[node])
        self._operands = {operand for node in self._nodes for operand in operands(node)}

    def give(self, name: str, coefficients: Sequence[int], number: Number) -> None:
        """Supplies the number that holds these coefficients of an input, one to a slot."""
        self._hold(number, [self._inputs.get(Input(name, index), -1) for index in coefficients])

    def run(self) -> None:
        """A product that keeps its rows has no code until a reduction takes it, so its comment waits."""
        waiting: list[Round] = []
        for round_ in self._packed.rounds:
            with self._b.block() as steps:
                self._run_round(round_)
            if self._held[round_.nodes[0]].number.rows:
                waiting.append(round_)
            else:
                sums = (operand for node in round_.nodes for operand in operands(self._nodes[node]))
                terms = self._terms(sums) if waiting else set()
                taken = [products for products in waiting if terms.intersection(products.nodes)]
                waiting = [products for products in waiting if products not in taken]
                if taken:
                    self._b.comment("These rounds are interleaved:")
                for each in (*taken, round_):
                    self._b.comment(describe_round(self._packed, each))
            for step in steps[0]:
                self._b.emit(step)

    def _terms(self, sums: Iterable[int]) -> set[int]:
        """All that these add up, through shared sums too."""
        pending, terms = list(sums), set[int]()
        while pending:
            fresh = self._forms[pending.pop()].keys() - terms
            terms |= fresh
            pending += fresh
        return terms

    def result(self, name: str, coefficients: Sequence[int]) -> Number:
        """Not yet storable."""
        return self._gather([self._packed.dag.outputs[name][index] for index in coefficients])

    def storable(self, key: str, x: Number) -> Number:
        return self._tidied(key, x, storing_tidying(self._rep, x))

    def _run_round(self, round_: Round) -> None:
        b, rep = self._b, self._rep
        nodes = filled(list(round_.nodes), self._layout.slots)
        sides = list(zip(*(operands(self._nodes[node]) for node in nodes), strict=True))
        if isinstance(self._nodes[nodes[0]], Product):
            left = self._factor(f"{round_.name} left", sides[0])
            right = self._factor(f"{round_.name} right", sides[1])
            self._hold(multiply(b, rep, self._method, left, right), nodes, wide=True)
        elif isinstance(self._nodes[nodes[0]], Reduce):
            self._hold(self._reduced(round_, sides[0]), nodes)
        else:
            self._hold(inverse(b, self._module, rep, tidy_to_store(b, rep, self._gather(sides[0]))), nodes)

    def _reduced(self, round_: Round, sums: Sequence[int]) -> Number:
        wide = not self._wide.isdisjoint(sums)
        x = self._gather(sums, wide)
        if wide:
            x = reduce(self._b, self._rep, self._method, x)
        if self._rep.folds and self._rep.split:
            return x  # any sum would need another carry, so the first waits for a product or a store
        if self.into_words and self._operands.isdisjoint(round_.nodes):
            return x  # the conversion to words carries it anyway
        return self.storable(round_.name, x)

    def _factor(self, key: str, nodes: tuple[int, ...]) -> Number:
        if nodes not in self._factors:
            x = self._gather(nodes)
            least = factor_tidying(self._rep, [limb.bound for limb in x.limbs], x.whole)
            self._factors[nodes] = self._tidied(key, x, least)
        return self._factors[nodes]

    def _tidied(self, key: str, x: Number, least: str) -> Number:
        """A schedule may ask for more tidying than the bounds need, but never for less."""
        key = f"tidy {key}"
        if least != "none" or key in self._decisions.given:
            least = self._decisions.choose(key, least, tidyings(self._rep, x, least))
        return tidy(self._b, self._rep, x, least)

    def _hold(self, number: Number, nodes: Sequence[int], wide: bool = False) -> None:
        self._held.update(dict.fromkeys(nodes, _Held(number, nodes, wide)))

    def _holder(self, atom: int) -> _Held:
        if atom not in self._held:
            nodes, wide = [atom] * self._layout.slots, atom in self._wide
            shared = multiplied_out(self._b, self._rep, self._method, self._gather(nodes, wide))
            self._hold(shared, nodes, wide)
        return self._held[atom]

    def _gather(self, nodes: Sequence[int], wide: bool = False) -> Number:
        """The number with these nodes in its slots."""
        b, rep = self._b, self._rep
        forms = [self._forms[node] for node in nodes]
        layers = self._layers(forms)
        terms = [(c, self._moved(held, c, picks), held.wide) for held, c, picks in layers]
        constants = [self._constant_part(form) for form in forms]
        if any(constants) or not terms:
            terms.append((1, self._constant_number(constants), False))
        x = combine(
            b, rep, [(c, widen(b, rep, term) if wide and not doubled else term) for c, term, doubled in terms]
        )
        if len(layers) < 2:
            return x
        # Each slot takes only some of the layers, so its own sum is the tighter bound.
        scale = 1 << rep.radix * rep.scale_limbs * wide
        sums = (
            total(
                held.number.whole.scaled(c * (1 if held.wide else scale))
                for held, c, picks in layers
                if picks[slot] is not None
            ).plus(point(constant * scale))
            for slot, constant in enumerate(constants)
        )
        return Number(x.limbs, hull(sums), x.rows)

    def _layers(self, forms: Sequence[Form]) -> list[_Layer]:
        layers: dict[tuple[_Held, int], list[list[int | None]]] = {}
        for slot, form in enumerate(forms):
            for atom, coefficient in form.items():
                if isinstance(self._nodes[atom], Const):
                    continue
                held = self._holder(atom)
                alike = layers.setdefault((held, coefficient), [])
                if all(picks[slot] is not None for picks in alike):
                    alike.append([None] * len(forms))
                free = next(picks for picks in alike if picks[slot] is None)
                free[slot] = slot if held.nodes[slot] == atom else held.nodes.index(atom)
        return [(held, c, picks) for (held, c), alike in layers.items() for picks in alike]

    def _moved(self, held: _Held, coefficient: int, picks: list[int | None]) -> Number:
        b, layout = self._b, self._layout
        in_place = picks == list(range(layout.slots))
        signs = (1,) if self._rep.split else (1, -1)
        if not (in_place and coefficient in signs and all(self._uses[node] == 1 for node in held.nodes)):
            held.number = multiplied_out(b, self._rep, self._method, held.number)
        if in_place:
            return held.number
        pattern = tuple(
            None if pick is None else (instance * layout.slots + pick) * layout.spread + half
            for instance in range(layout.instances)
            for pick in picks
            for half in range(layout.spread)
        )
        whole = hull([held.number.whole, point(0)]) if None in picks else held.number.whole
        return Number(tuple(b.shuffle(pattern, limb) for limb in held.number.limbs), whole)

    def _constant_part(self, form: Mapping[int, int]) -> int:
        nodes = ((c, self._nodes[atom]) for atom, c in form.items())
        return scaled_constant(self._rep, sum(c * node.value for c, node in nodes if isinstance(node, Const)))

    def _constant_number(self, values: Sequence[int]) -> Number:
        rep = self._rep
        digits = [rep.digits(value, rep.registers * rep.spread) for value in values]
        lanes = (
            [digit for slot in digits for digit in slot[k :: rep.registers]] for k in range(rep.registers)
        )
        limbs = tuple(self._b.constant(words, f"constant{k}_") for k, words in enumerate(lanes))
        return Number(limbs, hull(map(point, values)))
