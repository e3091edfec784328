"""Proves that a routine computes a formula, in whichever way it goes about that."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

from ...gen.spec.model import Formula
from ..cases.elements import instances_of, signature_of
from ..errors import NotProved
from ..manifest import Function
from ..storage import Storage
from . import inversion
from .algebra import differs_from_meaning, results
from .kernels import Buffer, Trial
from .layouts import Layout, encoded_layout, lane_layout
from .rounds import Staged
from .stored import name_stored_elements
from .subject import Subject


def prove_lanes(subject: Subject, function: Function) -> None:
    """A lane kernel, a function that packs or unpacks, or one on a single element."""
    formula = None if function.converts else subject.spec.formulas.get(function.formula or "")
    buffers = function_buffers(subject, function, instances_of(function))
    prove_formula(subject, subject.code.symbols[function.symbol], formula, buffers, function.stack or 0)


def function_buffers(subject: Subject, function: Function, count: int) -> list[Buffer]:
    """In the order of its parameters, for `count` instances."""
    signature = signature_of(subject.spec, function)
    storages = dict((*signature.inputs, *signature.outputs))
    return [
        Buffer(p.name, _layout(storages[p.name], count), p.role == "out")
        for p in function.parameters
        if p.role != "count"
    ]


def _layout(storage: Storage, count: int) -> Layout:
    if storage.lane_type:
        return lane_layout(storage.lane_type, storage.prime)
    _, most = storage.contract.value_bounds
    one = encoded_layout(storage.length(1) // storage.size, most, storage.scale_bits, storage.size)
    return one.spread(count, one.size)


def prove_formula(
    subject: Subject,
    address: int,
    formula: Formula | None,
    buffers: Sequence[Buffer],
    stack: int | None = None,
) -> int:
    """With no formula, the outputs are the inputs. Gives the stack that it uses."""
    trial = Trial(subject, buffers, in_place=True)
    staged = Staged(trial)
    converts = not formula or any(buffer.layout.encoded for buffer in buffers)
    summaries = inversion.summaries(subject, trial.prover) | staged.summaries(only_in_place=converts)
    used = trial.run(address, summaries, stack)
    if staged.started:
        staged.prove(formula)
    else:
        prover, variables = trial.prover, iter(trial.prover.variables)
        inputs = [list(islice(variables, layout.coefficients)) for layout in trial.inputs]
        prover.expect(results(subject.spec, prover.algebra, formula, inputs) if formula else inputs)
        name_stored_elements(trial)
        trial.prove_outputs()
    if formula and subject.once(
        ("meaning", formula.name), partial(differs_from_meaning, subject.spec, formula)
    ):
        raise NotProved(f"the body of {formula.name} may differ from what it equals")
    return used
