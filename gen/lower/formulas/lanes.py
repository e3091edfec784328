"""Lane-level kernels, and the functions that pack and unpack their types.

These take elements that are already limbs in lanes, so a caller converts once for a whole chain of kernels.
This module picks each kernel's lowering: shared rounds if the formula is long or its storage is in rows,
slots for records over a prime that folds, and otherwise straight-line code.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ...field.dag import Dag, Product
from ...field.defer import defer_reductions
from ...kernels.inline import InlineKernel, inline_function, output_key
from ...kernels.shared.staged import staged_kernel
from ...kernels.slotted import LAYOUT, slotted_lane_kernel
from ...limb.builder import Builder
from ...limb.interval import Interval
from ...limb.ir import Address, Assign, Function, Scalar
from ...limb.modular.linear import shrink, tidy_to_store
from ...limb.modular.multiply import choose_method, multiply, reduce
from ...limb.modular.words import canonical, from_words, load_words, nearly_canonical, store_words
from ...limb.number import Number, columns_of, constant_number, scaled_constant, spread_out
from ...pack.rounds import pack
from ...schedule.decisions import Decisions
from ...spec.model import Formula, Layout
from ...unit.lane_type import LaneType
from ...unit.module import Export, Module, Packing, Parameter
from ...unit.storage import Storage
from ..scales import element_words, scaled, shares_reduction, shares_scaling

# Past this many, calls of shared rounds beat straight-line code, which outgrows the micro-op cache.
_MAX_INLINE_PRODUCTS = 8
_MAX_INLINE_SQUARED_BITS = 2 * 500**2


def formula_parameters(formula: Formula, types: Mapping[str, LaneType]) -> tuple[Parameter, ...]:
    sides: dict[Literal["out", "in"], Mapping[str, str]] = {"out": formula.outputs, "in": formula.inputs}
    return tuple(
        Parameter(name, role, field, None if name in formula.raw else types.get(field))
        for role, side in sides.items()
        for name, field in side.items()
    )


def lane_type(module: Module, field: str, layout: Layout, storage: Storage) -> LaneType:
    return LaneType(field, module.spec.fields[field].size, layout, storage)


def lane_kernel(
    module: Module,
    name: str,
    formula: Formula,
    dag: Dag,
    layout: Layout,
    storage: Storage,
    decisions: Decisions,
) -> Export:
    fields = (*formula.outputs.values(), *formula.inputs.values())
    types = {field: lane_type(module, field, layout, storage) for field in fields}
    if not formula.raw and _shares_rounds(dag, layout, storage, decisions):
        function = staged_kernel(module, name, formula, dag, storage, decisions)
    elif layout == LAYOUT and storage.rep.folds and _chooses_slots(module, types, decisions):
        function = slotted_lane_kernel(module, name, formula, dag, storage, decisions)
    else:
        function = _inline_kernel(module, name, formula, dag, types, decisions)
    return Export(
        "kernel", function, formula_parameters(formula, types), formula.doc, {"formula": formula.name}
    )


def _shares_rounds(dag: Dag, layout: Layout, storage: Storage, decisions: Decisions) -> bool:
    if storage.rows or storage.rep.folds or layout.instances < layout.lanes:
        return storage.rows
    return chooses_shared_code(dag, decisions, storage.paired and _loops_outgrow_cache(dag, layout))


def _loops_outgrow_cache(dag: Dag, layout: Layout) -> bool:
    """Paired kernels take turns in a procedure's loops, so even short ones gain by shared rounds."""
    in_extension = any(len(coefficients) > 1 for coefficients in dag.outputs.values())
    return in_extension or layout.lanes == 1 or 4 * dag.prime.bit_length() ** 2 > _MAX_INLINE_SQUARED_BITS


def _chooses_slots(module: Module, fields: Iterable[str], decisions: Decisions) -> bool:
    if not any(module.spec.fields[field].parts for field in fields):
        return False
    return decisions.choose("code", "slots", ("slots", "inline")) == "slots"


def chooses_shared_code(dag: Dag, decisions: Decisions, preferred: bool = False) -> bool:
    products = sum(isinstance(node, Product) for node in dag.nodes)
    large = products > 1 and products * dag.prime.bit_length() ** 2 > _MAX_INLINE_SQUARED_BITS
    long = preferred or large or products > _MAX_INLINE_PRODUCTS
    return decisions.choose("code", "shared" if long else "inline", ("inline", "shared")) == "shared"


def _inline_kernel(
    module: Module, name: str, formula: Formula, dag: Dag, types: Mapping[str, LaneType], decisions: Decisions
) -> Function:
    layout, rep = next((type_.layout, type_.rep) for type_ in types.values())
    method = choose_method(rep, decisions)
    deferred = defer_reductions(dag, one_slot=bool(formula.raw))
    packing = module.packings[name] = Packing(pack(deferred, layout.slots, decisions), layout)
    ports = _LanePorts(types)
    return inline_function(module, name, formula, rep, packing, method, ports, decisions, _RawPorts(types))


@dataclass(frozen=True)
class _LanePorts:
    types: Mapping[str, LaneType]

    def load(self, b: Builder, field: str, pointer: Scalar) -> Iterable[tuple[Sequence[int], Number]]:
        for i, coefficients in enumerate(self.types[field].numbers):
            yield coefficients, self.types[field].load(b, pointer, i)

    def store(self, b: Builder, kernel: InlineKernel, variable: str, field: str, pointer: Scalar) -> None:
        type_ = self.types[field]
        for i, coefficients in enumerate(type_.numbers):
            key = output_key(variable, i, len(type_.numbers))
            type_.store(b, pointer, i, kernel.storable(key, kernel.result(variable, coefficients)))


@dataclass(frozen=True)
class _RawPorts:
    """For an element of a prime field in each lane."""

    types: Mapping[str, LaneType]

    def load(self, b: Builder, field: str, pointer: Scalar) -> Iterable[tuple[Sequence[int], Number]]:
        rep = self.types[field].rep
        words = load_words(b, _word_places(self.types[field], pointer, [0]), rep.words)
        yield [0], from_words(b, rep, words, Interval(0, rep.prime - 1))

    def store(self, b: Builder, kernel: InlineKernel, variable: str, field: str, pointer: Scalar) -> None:
        rep, x = self.types[field].rep, kernel.result(variable, [0])
        if not (rep.folds or rep.split or nearly_canonical(x.whole, rep.prime)):
            x = shrink(b, rep, x)  # with no carry, as the conversion makes one
        store_words(b, _word_places(self.types[field], pointer, [0]), canonical(b, rep, x, 64, rep.words))


def _word_places(type_: LaneType, pointer: Scalar, coefficients: list[int]) -> list[Address]:
    """Where each lane's coefficient lies among canonical elements."""
    return [
        Address(pointer, 8 * type_.rep.words * (instance * type_.size + coefficient))
        for instance in range(type_.layout.instances)
        for coefficient in coefficients
        for _ in range(type_.layout.spread)
    ]


def _each_number(
    b: Builder, type_: LaneType, packed: Scalar, words: Scalar
) -> Iterator[tuple[int, list[int]]]:
    """Numbers that fill their slots differ only in their places, so one loop serves them all."""
    numbers, slots = type_.numbers, type_.layout.slots
    if len(numbers) == 1 or type_.size % slots or type_.rep.folds:
        yield from enumerate(numbers)
        return
    with b.loop(len(numbers)):
        yield 0, numbers[0]
        b.emit(Assign(packed, "add", packed, type_.number_bytes))
        b.emit(Assign(words, "add", words, 8 * type_.rep.words * slots))


def pack_function(module: Module, name: str, type_: LaneType, decisions: Decisions) -> Export:
    b, rep = Builder(module.target), type_.rep
    whole = replace(rep, spread=1)
    method = choose_method(rep, Decisions() if rep.folds else decisions)
    packed, words = Scalar("r", pointer=True), Scalar("a", pointer=True)
    scale = constant_number(b, rep, scaled_constant(rep, 1 << rep.scale_bits), "r_squared")
    for i, coefficients in _each_number(b, type_, packed, words):
        loaded = load_words(b, _word_places(type_, words, coefficients), rep.words)
        x = spread_out(b, rep, from_words(b, whole, loaded, Interval(0, rep.prime - 1)))
        if shares_scaling(rep, method):
            x = scaled(b, module, rep, x, rep.scale_bits)
        elif not rep.folds:
            x = reduce(b, rep, method, multiply(b, rep, method, scale, x))
        type_.store(b, packed, i, tidy_to_store(b, rep, x))
    parameters = (Parameter("r", "out", type_.field, type_), Parameter("a", "in", type_.field))
    summary = f"Packs {type_.layout.instances} elements of {type_.field}."
    return Export("pack", b.finish(name, [packed, words]), parameters, summary)


def unpack_function(module: Module, name: str, type_: LaneType, decisions: Decisions) -> Export:
    b, rep = Builder(module.target), type_.rep
    whole = replace(rep, spread=1)
    method = choose_method(whole, Decisions() if rep.folds else decisions)
    words, packed = Scalar("r", pointer=True), Scalar("a", pointer=True)
    for i, coefficients in _each_number(b, type_, packed, words):
        x = type_.load(b, packed, i)
        x = Number(tuple(columns_of(b, rep, x)[: rep.limbs]), x.whole)
        if shares_reduction(whole, method):
            result = element_words(b, module, whole, x)
        else:
            result = canonical(b, whole, reduce(b, whole, method, x), 64, rep.words)
        store_words(b, _word_places(type_, words, coefficients), result)
    parameters = (Parameter("r", "out", type_.field), Parameter("a", "in", type_.field, type_))
    summary = f"Unpacks {type_.layout.instances} elements of {type_.field}."
    return Export("unpack", b.finish(name, [words, packed]), parameters, summary)
