"""Lane-level kernels, and the functions that pack and unpack their types."""

from collections.abc import Mapping
from dataclasses import replace

from ..field.dag import Dag
from ..field.defer import defer_reductions
from ..limb.builder import Builder
from ..limb.interval import Interval
from ..limb.ir import Address, Scalar
from ..limb.linear import settle
from ..limb.multiply import choose_method, multiply, reduce
from ..limb.number import (
    Number,
    Representation,
    columns_of,
    constant_number,
    load_number,
    scaled_constant,
    spread_out,
    store_number,
)
from ..limb.words import canonical, from_words, load_words, store_words
from ..pack.rounds import pack
from ..schedule.decisions import Decisions
from ..spec.model import Formula, Layout
from .inline import InlineKernel
from .module import Export, LaneType, Module, Packing, Parameter


def formula_pointers(formula: Formula) -> tuple[dict[str, Scalar], dict[str, Scalar]]:
    """For the outputs and for the inputs."""
    outputs = {name: Scalar(f"out_{name}", pointer=True) for name in formula.outputs}
    return outputs, {name: Scalar(f"in_{name}", pointer=True) for name in formula.inputs}


def formula_parameters(formula: Formula, types: Mapping[str, LaneType]) -> tuple[Parameter, ...]:
    outputs = (Parameter(name, "out", field, types.get(field)) for name, field in formula.outputs.items())
    return (
        *outputs,
        *(Parameter(name, "in", field, types.get(field)) for name, field in formula.inputs.items()),
    )


def lane_type(module: Module, field: str, layout: Layout, rep: Representation) -> LaneType:
    return LaneType(field, module.spec.fields[field].size, layout, rep)


def lane_kernel(
    module: Module,
    name: str,
    formula: Formula,
    dag: Dag,
    layout: Layout,
    rep: Representation,
    decisions: Decisions,
) -> Export:
    b = Builder(module.target)
    types = {
        f: lane_type(module, f, layout, rep) for f in (*formula.outputs.values(), *formula.inputs.values())
    }
    outputs, inputs = formula_pointers(formula)
    method = choose_method(rep, decisions)
    packed = pack(defer_reductions(dag), layout.slots, decisions)
    module.packings[name] = Packing(packed, layout)
    kernel = InlineKernel(b, module, rep, layout, packed, method, decisions)
    for variable, field in formula.inputs.items():
        for i, coefficients in enumerate(types[field].numbers):
            address = Address(inputs[variable], i * types[field].number_bytes)
            kernel.give(variable, coefficients, load_number(b, rep, address))
    kernel.run()
    for variable, field in formula.outputs.items():
        for i, coefficients in enumerate(types[field].numbers):
            key = f"output {variable}" + (f" {i + 1}" if len(types[field].numbers) > 1 else "")
            number = kernel.settled(key, kernel.result(variable, coefficients))
            store_number(b, rep, Address(outputs[variable], i * types[field].number_bytes), number)
    function = b.finish(name, [*outputs.values(), *inputs.values()])
    return Export(
        "kernel", function, formula_parameters(formula, types), formula.doc, {"formula": formula.name}
    )


def _word_places(type_: LaneType, pointer: Scalar, coefficients: list[int]) -> list[Address]:
    """Where each lane's coefficient lies among canonical elements."""
    return [
        Address(pointer, 8 * type_.rep.words * (instance * type_.size + coefficient))
        for instance in range(type_.layout.instances)
        for coefficient in coefficients
        for _ in range(type_.layout.spread)
    ]


def pack_function(module: Module, name: str, type_: LaneType, decisions: Decisions) -> Export:
    b, rep = Builder(module.target), type_.rep
    whole = replace(rep, spread=1)
    method = choose_method(rep, decisions)
    packed, words = Scalar("r", pointer=True), Scalar("a", pointer=True)
    scale = constant_number(b, rep, scaled_constant(rep, 1 << rep.scale_bits), "r_squared")
    for i, coefficients in enumerate(type_.numbers):
        loaded = load_words(b, _word_places(type_, words, coefficients), rep.words)
        x = spread_out(b, rep, from_words(b, whole, loaded, Interval(0, rep.prime - 1)))
        x = settle(b, rep, reduce(b, rep, method, multiply(b, rep, method, scale, x)))
        store_number(b, rep, Address(packed, i * type_.number_bytes), x)
    parameters = (Parameter("r", "out", type_.field, type_), Parameter("a", "in", type_.field))
    summary = f"Packs {type_.layout.instances} elements of {type_.field}."
    return Export("pack", b.finish(name, [packed, words]), parameters, summary)


def unpack_function(module: Module, name: str, type_: LaneType, decisions: Decisions) -> Export:
    b, rep = Builder(module.target), type_.rep
    whole = replace(rep, spread=1)
    method = choose_method(whole, decisions)
    words, packed = Scalar("r", pointer=True), Scalar("a", pointer=True)
    for i, coefficients in enumerate(type_.numbers):
        x = load_number(b, rep, Address(packed, i * type_.number_bytes))
        x = reduce(b, whole, method, Number(tuple(columns_of(b, rep, x)[: rep.limbs]), x.whole))
        store_words(b, _word_places(type_, words, coefficients), canonical(b, whole, x, 64, rep.words))
    parameters = (Parameter("r", "out", type_.field), Parameter("a", "in", type_.field, type_))
    summary = f"Unpacks {type_.layout.instances} elements of {type_.field}."
    return Export("unpack", b.finish(name, [words, packed]), parameters, summary)
