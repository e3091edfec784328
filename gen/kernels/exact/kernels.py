"""Functions on elements in memory, as calls of the field's shared routines.

Any output may be any input's buffer. So a result goes straight to its output only once no input is still
to be read. Before that it waits in the frame.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...field.dag import Dag, Input, Inverse, Product
from ...limb.builder import Builder
from ...limb.exact.combination import Combination
from ...limb.exact.number import ExactRepresentation
from ...limb.ir import Address, Call, Function, Scalar
from ...schedule.decisions import Decisions
from ...spec.model import Formula
from ...unit.buffers import Buffer, place_buffers
from ...unit.module import Module, formula_pointers
from ...unit.storage import Storage
from .combinations import combination_routine, perform_combination, result_words
from .deferred import deferred_steps
from .routines import OPERATIONS, Form, held_as, perform, shared_routine
from .steps import Held, Place, Step, Steps
from .straight import straight_code

# With more products than this, it is cheaper to bring the inputs to one scale first.
_MAX_DRIFTING_PRODUCTS = 8
# Up to this length, a copy in pairs of words is no longer than its call.
_MAX_COPIED_WORDS = 4
_MAX_STRAIGHT_WORDS = 4


@dataclass(frozen=True)
class Port:
    """A parameter: coefficients in one form, each of which stands for its element times 2^scale."""

    pointer: Scalar
    form: Form
    scale: int


def exact_kernel(
    module: Module, name: str, formula: Formula, dag: Dag, storage: Storage, decisions: Decisions
) -> Function:
    """For a program."""
    rep = storage.rep
    assert isinstance(rep, ExactRepresentation)
    outputs, inputs = (
        {key: Port(pointer, "element", rep.scale_bits) for key, pointer in pointers.items()}
        for pointers in formula_pointers(formula)
    )
    straight = (
        may_be_straight(rep, dag) and decisions.choose("code", "calls", ("calls", "inline")) == "inline"
    )
    return dag_function(module, name, rep, dag, outputs, inputs, straight=straight)


def may_be_straight(rep: ExactRepresentation, dag: Dag) -> bool:
    """Where a product is short enough for its call to count."""
    short = bool(rep.excess) and rep.limbs <= _MAX_STRAIGHT_WORDS and rep.deferral != "none"
    products = sum(isinstance(node, Product) for node in dag.nodes)
    return short and products > 1 and not any(isinstance(node, Inverse) for node in dag.nodes)


def dag_function(
    module: Module,
    name: str,
    rep: ExactRepresentation,
    dag: Dag,
    outputs: Mapping[str, Port],
    inputs: Mapping[str, Port],
    inline: bool = False,
    straight: bool = False,
) -> Function:
    """With `inline`, a function of one operation has its own copy of it. If `straight`, it calls nothing."""
    ports = [*outputs.values(), *inputs.values()]
    as_elements = all(port.form in ("element", "words") and port.scale == rep.scale_bits for port in ports)
    given = {
        node: _address(rep, inputs[node.name], node.index) for node in dag.nodes if isinstance(node, Input)
    }
    if rep.deferral != "none" and as_elements:
        steps, places = deferred_steps(rep, dag, given)
    else:
        steps, places = _reduced_steps(rep, dag, given, outputs, inputs)
    results = {
        _address(rep, port, index): place
        for output, port in outputs.items()
        for index, place in enumerate(places[output])
    }
    b = Builder(module.target)
    made = {output: place for output, place in results.items() if isinstance(place, int)}
    if straight and made == results:
        straight_code(b, rep, {i: steps[i] for i in _needed(steps, made)}, made)
    else:
        _run(b, module, rep, steps, results, inline)
    return b.finish(name, [port.pointer for port in ports])


def _address(rep: ExactRepresentation, port: Port, index: int) -> Address:
    return Address(port.pointer, 8 * held_as(rep, port.form).limbs * index)


def _reduced_steps(
    rep: ExactRepresentation,
    dag: Dag,
    given: Mapping[Input, Address],
    outputs: Mapping[str, Port],
    inputs: Mapping[str, Port],
) -> tuple[list[Step], dict[str, list[Place]]]:
    steps, held = Steps(rep), {}
    long = sum(isinstance(node, Product) for node in dag.nodes) > _MAX_DRIFTING_PRODUCTS
    for node, address in given.items():
        x = steps.read(address, inputs[node.name].form, inputs[node.name].scale)
        held[node] = Held(steps.at_scale(x, rep.scale_bits), rep.scale_bits) if long else x
    values = steps.evaluate(dag, held)
    return steps.steps, {
        output: [steps.written(values[node], port.form, port.scale) for node in dag.outputs[output]]
        for output, port in outputs.items()
    }


def only_callee(function: Function) -> str | None:
    """The routine that would do as well, if the function only passes its parameters on."""
    calls = [step for step in function.body if isinstance(step, Call)]
    passed = tuple(map(Address, function.parameters))
    alone = len(calls) == 1 and not function.frame_bytes and calls[0].arguments == passed
    return calls[0].function if alone else None


def _run(
    b: Builder,
    module: Module,
    rep: ExactRepresentation,
    listed: Sequence[Step],
    wanted: Mapping[Address, Place],
    inline: bool,
) -> None:
    steps, results = list(listed), {}
    for output, place in wanted.items():
        if isinstance(place, Address):
            steps.append(Step("copy", (place,)))
        results[output] = place if isinstance(place, int) else len(steps) - 1
    live = _needed(steps, results)
    reading = [(i, place) for i in live for place in steps[i].operands if _is_input(place)]

    def is_free(output: Address, i: int) -> bool:
        """Where all coefficients are of one size, an output can only be the inputs' one at its own offset."""
        later = (place for at, place in reading if at > i and isinstance(place, Address))
        return not any(not in_step or place.offset == output.offset for place in later)

    in_step = any(isinstance(step.operation, Combination) for step in steps)
    places = {i: output for output, i in reversed(results.items()) if is_free(output, i)}
    copies = {output: i for output, i in results.items() if places.get(i) != output}

    def size(i: int) -> int:
        operation = steps[i].operation
        if isinstance(operation, Combination):
            return 8 * result_words(rep, operation)
        return 8 * held_as(rep, OPERATIONS[operation].result).limbs

    last = {place: i for i in live for place in steps[i].operands} | dict.fromkeys(
        copies.values(), len(steps)
    )
    buffers = {i: Buffer(size(i), i, last[i]) for i in live if i not in places}
    start = b.buffer(place_buffers(list(buffers.values())))
    places |= {i: start.plus(buffer.offset) for i, buffer in buffers.items()}

    name = ""
    for i in live:
        step = steps[i]
        operands = [places[place] if isinstance(place, int) else place for place in step.operands]
        if step.name and step.name != name:
            b.comment(name := step.name)
        alone = inline and len(live) == 1
        match step.operation:
            case Combination() as shape if alone:
                perform_combination(b, rep, shape, places[i], operands)
            case Combination() as shape:
                b.call(combination_routine(module, rep, shape), places[i], *operands)
            case str(operation) if alone and operation != "inv":
                perform(b, module, rep, operation, places[i], operands)
            case str(operation):
                b.call(shared_routine(module, rep, operation), places[i], *operands)
    for output, i in copies.items():
        made = steps[i].operation
        bounds = held_as(rep, OPERATIONS[made].result if isinstance(made, str) else "element").register_bounds
        if bounds == rep.register_bounds and not (in_step and rep.limbs <= _MAX_COPIED_WORDS):
            b.call(shared_routine(module, rep, "copy"), output, places[i])
        else:
            b.store_vectors(output, b.load_vectors(places[i], bounds))


def _is_input(place: Place) -> bool:
    return isinstance(place, Address) and isinstance(place.base, Scalar)


def _needed(steps: Sequence[Step], results: Mapping[Address, int]) -> list[int]:
    needed: set[Place] = set(results.values())
    for i in reversed(range(len(steps))):
        if i in needed:
            needed.update(steps[i].operands)
    return [i for i in range(len(steps)) if i in needed]
