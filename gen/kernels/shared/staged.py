"""Lowers a long formula to calls of shared rounds, with its sums as loops over columns.

That keeps the code small enough for the instruction and micro-op caches, which decides the speed.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from ...field.dag import Dag, Sum
from ...field.defer import defer_reductions
from ...limb.builder import Builder
from ...limb.ir import Address, Function, Table, Value
from ...limb.scaling import scaled_sum
from ...pack.rounds import Packed, pack
from ...schedule.decisions import Decisions
from ...spec.model import Formula, Layout
from ...unit.buffers import Buffer, place_buffers
from ...unit.module import Module, Packing, formula_pointers
from ...unit.storage import Storage
from .demands import demands, heavy_products
from .stages import Place, Stages, Sums, sliced_stage


def staged_rounds(dag: Dag, storage: Storage, decisions: Decisions) -> Packed:
    deferred = defer_reductions(dag, storage.max_weight, reduce_outputs=True, one_slot=not storage.rows)
    if not storage.rows:
        return pack(deferred, 1, decisions, run=sliced_stage(storage))
    # One heavy product slows its whole round, so they keep together if that takes no more rounds.
    heavy = heavy_products(deferred, storage)
    packing = partial(pack, deferred, storage.slots, spreads=storage.spreads)
    pays = heavy and len(packing(Decisions(), apart=heavy).rounds) <= len(packing(Decisions()).rounds)
    return packing(decisions, apart=heavy if pays else ())


def staged_kernel(
    module: Module, name: str, formula: Formula, dag: Dag, storage: Storage, decisions: Decisions
) -> Function:
    packed = staged_rounds(dag, storage, decisions)
    instances = module.target.lanes // storage.slots
    module.packings[name] = Packing(
        packed, Layout(f"{instances}x{storage.slots}x1", instances, storage.slots, 1)
    )
    outputs, inputs = formula_pointers(formula)
    addresses = (
        {variable: Address(pointer) for variable, pointer in side.items()} for side in (inputs, outputs)
    )
    stages = Stages(module, storage, packed, demands(storage, packed, decisions), *addresses)
    b = Builder(module.target)
    scratch = b.buffer(place_buffers(stages.buffers))
    words = tuple(word for value in stages.constants for word in storage.constant_words(value))
    table = Address(b.assign("copy", Address(Table("constants", words)))) if words else scratch

    def address(place: Place) -> Address:
        if isinstance(place.base, Buffer):
            return scratch.plus(place.base.offset + place.offset)
        return (place.base or table).plus(place.offset)

    for step in stages.steps:
        if isinstance(step, Sums):
            for wide in (True, False):
                _sum_columns(b, storage, packed.dag, step, wide, address)
        else:
            b.comment(step.comment)
            b.call(step.routine, *map(address, step.arguments))
    return b.finish(name, [*outputs.values(), *inputs.values()])


def _sum_columns(
    b: Builder, storage: Storage, dag: Dag, sums: Sums, wide: bool, address: Callable[[Place], Address]
) -> None:
    """Words wrap freely here: `demands` has bounded each sum where it is used."""
    stores = [
        (place, width, node, bias)
        for place, width, node, bias in sums.stores
        if width == wide and (bias or address(place) not in map(address, _copied_from(dag, sums, node, wide)))
    ]
    if not stores:
        return
    halves = storage.halves and not wide
    with b.loop(storage.size(wide), b.vector_bytes) if storage.vectors(wide) > 1 else nullcontext() as index:
        values: dict[int, Value] = {
            node: b.load(address(place).indexed(index))
            for (node, width), place in sums.sources.items()
            if width == wide
        }
        for node in (node for node, width in sums.parts if width == wide):
            total = dag.nodes[node]
            assert isinstance(total, Sum)
            values[node] = scaled_sum(
                b, [(c, values[term]) for c, term in total.terms if term in values], halves
            )
        for place, _, node, bias in stores:
            value = values.get(node, b.zero)
            if bias:
                value = b.add(value, b.load(address(bias).indexed(index)))
            b.store(address(place).indexed(index), value)


def _copied_from(dag: Dag, sums: Sums, node: int, wide: bool) -> list[Place]:
    """The place of a sum's only term of this width, if that is all it is. It often gets the same place."""
    total = dag.nodes[node]
    if (node, wide) not in sums.parts or not isinstance(total, Sum):
        return []
    terms = [(c, (term, wide)) for c, term in total.terms if (term, wide) in (*sums.sources, *sums.parts)]
    return [sums.sources[part] for c, part in terms if len(terms) == 1 and c == 1 and part in sums.sources]
