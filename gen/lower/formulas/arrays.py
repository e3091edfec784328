"""Array functions: a formula over canonical words, one element in each lane.

Inline, they compute at the caller's own scale, so that nothing is converted but the limbs. A long formula
is worth converting to Montgomery form, where it can call shared rounds.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...field.dag import Dag
from ...field.defer import defer_reductions
from ...kernels.inline import InlineKernel, inline_function
from ...kernels.shared.staged import staged_kernel
from ...limb.builder import Builder
from ...limb.interval import Interval
from ...limb.ir import Address, Assign, Branch, Function, Move, Scalar
from ...limb.modular.multiply import choose_method
from ...limb.modular.words import canonical, from_words, load_words, store_words
from ...limb.number import Number, Representation
from ...pack.rounds import pack
from ...schedule.decisions import Decisions
from ...spec.model import Field, Formula, Layout
from ...unit.contracts import Blocks
from ...unit.module import Export, Module, Packing, Parameter, formula_pointers
from ...unit.storage import Storage
from ..elements import Encoding, decode_routine, encode_routine
from ..radix import SUM_RADIX
from .lanes import formula_parameters


@dataclass(frozen=True)
class Wide:
    """A routine for several sets of lanes, whose `items` are a power of two."""

    routine: str
    items: int


def array_function(
    module: Module,
    name: str,
    formula: Formula,
    dag: Dag,
    rep: Representation,
    decisions: Decisions,
    shared: bool,
) -> Export:
    build = _shared_block if shared else _block
    block = module.subroutine(
        f"{name}_block", lambda: build(module, name, formula, dag, rep, decisions), block_summary(formula)
    )
    return array_export(module, name, formula, block, rep.scale, rep.radix)


def array_export(
    module: Module, name: str, formula: Formula, block: str, form: str, radix: int, wide: Wide | None = None
) -> Export:
    outputs, inputs = formula_pointers(formula)
    fields = (*formula.outputs.values(), *formula.inputs.values())
    strides = [8 * module.spec.fields[field].element_words for field in fields]
    pointers, count = [*outputs.values(), *inputs.values()], Scalar("n")
    b = Builder(module.target)
    module.contracts[name] = over_blocks(b, block, pointers, strides, len(outputs), count, wide)
    parameters = (*formula_parameters(formula, {}), Parameter("n", "count"))
    details: dict[str, str | int] = {"formula": formula.name, "form": form, "radix": radix}
    return Export("array", b.finish(name, [*pointers, count]), parameters, formula.doc, details)


def block_summary(formula: Formula) -> str:
    return f"The formula {formula.name} on canonical words, for one item in each lane."


def over_blocks(
    b: Builder,
    block: str,
    pointers: Sequence[Scalar],
    strides: Sequence[int],
    outputs: int,
    count: Scalar,
    wide: Wide | None = None,
) -> Blocks:
    """Calls `block` on an item for each lane, after any `wide` calls. The first pointers are outputs.

    The last few items go through zeroed copies in the frame, so that nothing past the arrays is touched.
    """

    def take(total: Scalar, routine: str, step: int) -> None:
        with b.loop(b.assign("shr", total, step.bit_length() - 1)):
            b.call(routine, *pointers)
            for pointer, stride in zip(pointers, strides, strict=True):
                b.emit(Assign(pointer, "add", pointer, step * stride))

    items = b.target.lanes
    if wide:
        take(count, wide.routine, wide.items)
    take(b.assign("and", count, wide.items - 1) if wide else count, block, items)
    if items == 1:
        return Blocks(items, {})
    rest = b.assign("and", count, items - 1)
    with b.block() as tail:
        copies = [b.buffer(items * stride) for stride in strides]
        for pointer, stride, copy in list(zip(pointers, strides, copies, strict=True))[outputs:]:
            clear(b, copy, items * stride)
            copy_items(b, copy, Address(pointer), rest, stride)
        b.call(block, *copies)
        for pointer, stride, copy in list(zip(pointers, strides, copies, strict=True))[:outputs]:
            copy_items(b, Address(pointer), copy, rest, stride)
    b.emit(Branch(rest, "!=", 0, tail[0], likelihood=0))
    places = {f"copy {number}": copy.offset for number, copy in enumerate(copies)}
    return Blocks(items, places, wide.items if wide else None)


def clear(b: Builder, buffer: Address, size: int) -> None:
    with b.loop(size, b.vector_bytes) as index:
        b.store(buffer.indexed(index), b.zero)


def copy_items(b: Builder, target: Address, source: Address, count: Scalar, stride: int) -> None:
    with b.loop(b.assign("mul", count, stride), 1 if stride % 8 else 8) as index:
        b.emit(Move(target.indexed(index), source.indexed(index), 1 if stride % 8 else 8))


def _shared_block(
    module: Module, name: str, formula: Formula, dag: Dag, rep: Representation, decisions: Decisions
) -> Function:
    b, storage = Builder(module.target), Storage(replace(rep, scale="lanes"))
    encoding: Encoding = "mont" if rep.scale == "mont" else "plain"
    title = f"{name}_kernel"
    summary = f"The formula {formula.name} on limbs, for one item in each lane."
    kernel = module.subroutine(
        title, lambda: staged_kernel(module, title, formula, dag, storage, decisions), summary
    )
    outputs, inputs = formula_pointers(formula)
    fields = {**formula.outputs, **formula.inputs}
    sizes = {variable: module.spec.fields[field].size for variable, field in fields.items()}
    copies = {variable: b.buffer(size * storage.size()) for variable, size in sizes.items()}
    canonical_flag = b.buffer(b.vector_bytes)
    for variable, pointer in inputs.items():
        shape = 8 * rep.words * sizes[variable], sizes[variable]
        b.call(decode_routine(module, storage, encoding), copies[variable], canonical_flag, pointer, *shape)
    b.call(kernel, *copies.values())
    for variable, pointer in outputs.items():
        shape = 8 * rep.words * sizes[variable], sizes[variable]
        b.call(encode_routine(module, storage, encoding), pointer, copies[variable], *shape)
    return b.finish(f"{name}_block", [*outputs.values(), *inputs.values()])


def _block(
    module: Module, name: str, formula: Formula, dag: Dag, rep: Representation, decisions: Decisions
) -> Function:
    lanes = module.target.lanes
    method = choose_method(rep, Decisions() if rep.radix == SUM_RADIX else decisions)
    packed = pack(defer_reductions(dag), 1, decisions)
    packing = module.packings[name] = Packing(packed, Layout(f"{lanes}x1", lanes, 1, 1))
    ports = _WordPorts(module.spec.fields, rep)
    return inline_function(module, f"{name}_block", formula, rep, packing, method, ports, decisions)


@dataclass(frozen=True)
class _WordPorts:
    """An element in canonical words for each lane, one after another."""

    fields: Mapping[str, Field]
    rep: Representation

    def load(self, b: Builder, field: str, pointer: Scalar) -> Iterable[tuple[Sequence[int], Number]]:
        rep = self.rep
        for i, places in enumerate(self._places(field, pointer)):
            yield [i], from_words(b, rep, load_words(b, places, rep.words), Interval(0, rep.prime - 1))

    def store(self, b: Builder, kernel: InlineKernel, variable: str, field: str, pointer: Scalar) -> None:
        for i, places in enumerate(self._places(field, pointer)):
            b.comment(f"{variable}[{i}] to canonical words")
            store_words(b, places, canonical(b, self.rep, kernel.result(variable, [i]), 64, self.rep.words))

    def _places(self, field: str, pointer: Scalar) -> list[list[Address]]:
        """For each coefficient, its place in each lane's element."""
        size, width, lanes = self.fields[field].size, 8 * self.rep.words, range(self.rep.target.lanes)
        return [[Address(pointer, width * (lane * size + i)) for lane in lanes] for i in range(size)]
