"""Plans a kernel as stages: one pass of sums over memory, then calls of independent rounds.

A sum that holds products has two parts, double and single width, which stay apart until its reduction.
No output is written until all inputs are read, so they may be the very same buffers.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...field.dag import Const, Input, Product, Sum, operands
from ...limb.ir import Address
from ...limb.number import scaled_constant
from ...pack.rounds import Packed, Round
from ...pack.table import describe_round
from ...unit.buffers import Buffer
from ...unit.lane_type import filled
from ...unit.module import Module
from ...unit.storage import Storage
from .demands import Demands
from .routines import (
    has_square,
    product_routine,
    reduction_routine,
    shrink_or_invert_routine,
    square_routine,
)

# A node, and whether this is its double-width part.
Part = tuple[int, bool]


@dataclass(frozen=True)
class Place:
    """With no base, it is in the kernel's table of constants."""

    base: Buffer | Address | None
    offset: int = 0


@dataclass
class Sums:
    """Computes `parts` in order, from each other and from `sources`; then stores each of `stores`.

    A store is a place, its width, its node, and the place of a constant to add, if any.
    """

    parts: list[Part] = field(default_factory=list)
    sources: dict[Part, Place] = field(default_factory=dict)
    stores: list[tuple[Place, bool, int, Place | None]] = field(default_factory=list)


@dataclass(frozen=True)
class RoundCall:
    comment: str
    routine: str
    arguments: tuple[Place, ...]


def sliced_stage(storage: Storage) -> int:
    """Sliced products are large, so they are summed after this many rounds, and their room is used again.

    A split multiplier leaves a port idle, and a pass of sums that is short enough runs on it meanwhile.
    """
    return 2 if storage.rep.split else 12


class Stages:
    def __init__(
        self,
        module: Module,
        storage: Storage,
        packed: Packed,
        demands: Demands,
        inputs: Mapping[str, Address],
        outputs: Mapping[str, Address],
    ) -> None:
        self._module, self._storage, self._packed, self._demands = module, storage, packed, demands
        self._nodes = packed.dag.nodes
        self._inputs = {index for index, node in enumerate(self._nodes) if isinstance(node, Input)}
        self.steps: list[Sums | RoundCall] = []
        self.buffers: list[Buffer] = []
        self.constants: dict[int, Place] = {}
        self._places: dict[Part, Place] = {}
        self._widths: list[set[bool]] = []
        self._users: list[list[int]] = [[] for _ in self._nodes]
        self._waiting = [len(operands(node)) for node in self._nodes]
        self._served: set[int] = set()  # sums that are computed, and rounds' nodes whose operands are
        self._ripe: list[int] = []  # double-width sums whose terms are all there
        for index, node in enumerate(self._nodes):
            for operand in operands(node):
                self._users[operand].append(index)
            terms = (self._widths[term] for term in operands(node))
            self._widths.append(set().union(*terms) if isinstance(node, Sum) else {isinstance(node, Product)})
            if isinstance(node, Input):
                self._places[index, False] = Place(inputs[node.name], node.index * storage.size())
            elif isinstance(node, Const):
                self._places[index, False] = self._constant(scaled_constant(storage.rep, node.value))
        self._arrive([index for index, count in enumerate(self._waiting) if not count])
        self._outputs = [
            (Place(outputs[name], i * storage.size()), node)
            for name, nodes in packed.dag.outputs.items()
            for i, node in enumerate(nodes)
        ]
        for stage in self._stages():
            self._run(stage)
        left = ((place, node) for place, node in self._outputs if self._places[node, False] != place)
        self._add_sums(Sums(stores=[(place, False, node, None) for place, node in left]), [])

    def _stages(self) -> Iterator[list[Round]]:
        """Lazily, as what is ready depends on the stages before."""
        stage: list[Round] = []
        for round_ in self._packed.rounds:
            full = not self._storage.rows and len(stage) == sliced_stage(self._storage)
            if full or any(self._waiting[node] for node in round_.nodes):
                yield stage
                stage = []
            stage.append(round_)
        if stage:
            yield stage

    def _arrive(self, nodes: Sequence[int]) -> None:
        arrived = list(nodes)
        while arrived:
            for user in self._users[arrived.pop()]:
                self._waiting[user] -= 1
                if not self._waiting[user] and isinstance(self._nodes[user], Sum):
                    arrived.append(user)
                    if True in self._widths[user]:
                        self._ripe.append(user)

    def _run(self, stage: list[Round]) -> None:
        sums = Sums()
        calls = [self._prepare(round_, sums) for round_ in stage]
        self._served.update(node for round_ in stage for node in round_.nodes)
        self._add_sums(sums, [] if self._storage.rows else self._ripe)
        self._ripe = []
        reads_inputs = any(isinstance(p.base, Address) for _, arguments in calls for p in arguments)
        may_write = not reads_inputs and self._is_done_with_inputs()
        for round_, (routine, arguments) in zip(stage, calls, strict=True):
            wide = round_.kind == "products"
            size = self._storage.size(wide)
            result = (may_write and self._output_place(round_)) or Place(
                self._buffer(wide, self._storage.slots, summed=False)
            )
            for slot, node in enumerate(round_.nodes):
                self._places[node, wide] = Place(result.base, result.offset + slot * size)
            self._touch(arguments)
            self.steps.append(RoundCall(describe_round(self._packed, round_), routine, (result, *arguments)))
        self._arrive([node for round_ in stage for node in round_.nodes])

    def _is_done_with_inputs(self) -> bool:
        copied = any(node in self._inputs for _, node in self._outputs)
        return not copied and all(self._served.issuperset(self._users[index]) for index in self._inputs)

    def _output_place(self, round_: Round) -> Place | None:
        """Where the round can write straight into an output, as it holds a run of its coefficients."""
        if any(self._users[node] for node in round_.nodes):
            return None
        slots = self._storage.slots // (round_.spread if self._reduces_products(round_) else 1)
        for start, (place, _) in enumerate(self._outputs):
            run = [node for at, node in self._outputs[start : start + slots] if at.base == place.base]
            if len(run) == slots and tuple(run) == round_.nodes:
                return place
        return None

    def _prepare(self, round_: Round, sums: Sums) -> tuple[str, list[Place]]:
        module, storage = self._module, self._storage
        single_width = round_.kind != "products" and not self._reduces_products(round_)
        nodes = filled(list(round_.nodes), storage.slots // (1 if single_width else round_.spread))
        sides = list(zip(*(operands(self._nodes[node]) for node in nodes), strict=True))
        if round_.kind == "products":
            variant = self._demands.products[round_.name]
            if sides[0] == sides[1] and has_square(storage, variant):
                return square_routine(module, storage), [self._operand(sums, sides[0], False, [0])]
            biases = [
                [self._demands.biases[round_.name, i, node] for node in side] for i, side in enumerate(sides)
            ]
            places = [
                self._operand(sums, side, False, bias) for side, bias in zip(sides, biases, strict=True)
            ]
            return product_routine(module, storage, variant), places
        unbiased = [0] * len(nodes)
        if single_width:
            inverts = round_.kind == "inverses"
            lone = inverts and storage.rows and len(round_.nodes) == 1
            operand = self._operand(
                sums, sides[0][: 1 if lone else None], False, unbiased[: 1 if lone else None]
            )
            return shrink_or_invert_routine(module, storage, inverts, lone), [operand]
        reducing = self._demands.reductions[round_.name]
        places = [
            self._operand(sums, sides[0], wide, unbiased) for wide in (True, False)[: 1 + reducing.addend]
        ]
        return reduction_routine(module, storage, reducing), places

    def _reduces_products(self, round_: Round) -> bool:
        return any(True in self._widths[operands(self._nodes[node])[0]] for node in round_.nodes)

    def _operand(self, sums: Sums, nodes: Sequence[int], wide: bool, biases: Sequence[int]) -> Place:
        if len(nodes) == 1 and not biases[0] and (nodes[0], wide) in self._places:
            return self._places[nodes[0], wide]
        size = self._storage.size(wide)
        buffer = self._buffer(wide, len(nodes))
        for slot, (node, bias) in enumerate(zip(nodes, biases, strict=True)):
            sums.stores.append(
                (Place(buffer, slot * size), wide, node, self._constant(bias) if bias else None)
            )
        return Place(buffer)

    def _add_sums(self, sums: Sums, also: Sequence[int]) -> None:
        computed: set[int] = set()
        wanted = [*also, *(node for _, _, node, _ in sums.stores)]
        while wanted:
            node = wanted.pop()
            if isinstance(self._nodes[node], Sum) and node not in self._served and node not in computed:
                computed.add(node)
                wanted += operands(self._nodes[node])
        self._served |= computed
        read = [
            *(term for node in sorted(computed) for term in operands(self._nodes[node])),
            *(s[2] for s in sums.stores),
        ]
        parts = ((node, wide) for node in read for wide in (False, True))
        sums.sources = {part: self._places[part] for part in parts if part in self._places}
        self._touch(list(sums.sources.values()))
        sums.parts = [(node, wide) for node in sorted(computed) for wide in sorted(self._widths[node])]
        stored = {(node, wide): place for place, wide, node, bias in sums.stores if bias is None}
        for node, wide in sums.parts:
            if not self._served.issuperset(self._users[node]):
                if (node, wide) not in stored:
                    stored[node, wide] = Place(self._buffer(wide, 1))
                    sums.stores.append((stored[node, wide], wide, node, None))
                self._places[node, wide] = stored[node, wide]
        self.steps.append(sums)

    def _buffer(self, wide: bool, count: int, summed: bool = True) -> Buffer:
        size = self._storage.size(wide)
        self.buffers.append(Buffer(size * count, len(self.steps), len(self.steps), wide, summed))
        return self.buffers[-1]

    def _touch(self, places: Sequence[Place]) -> None:
        for place in places:
            if isinstance(place.base, Buffer):
                place.base.last = len(self.steps)

    def _constant(self, value: int) -> Place:
        return self.constants.setdefault(value, Place(None, len(self.constants) * self._storage.size()))
