"""The one interface to the five lowerings of a formula.

They are different algorithms, and each suits one way of keeping elements in memory. So the storage picks the
lowering, and a caller knows only this of the result: it takes a pointer for each output and then for each
input, any output may be any input, and all of them are within the storage's bounds.
"""

from typing import Protocol

from ..field.dag import Dag
from ..limb.exact.number import ExactRepresentation
from ..limb.ir import Function
from ..schedule.decisions import Decisions
from ..spec.model import Formula
from ..unit.module import Module
from ..unit.storage import Storage
from .exact.kernels import exact_kernel
from .inline import sliced_kernel
from .shared.staged import staged_kernel, staged_rounds
from .slotted import slotted_kernel, slotted_length
from .stepwise import allows_steps, gains_steps, stepwise_kernel


class Lowering(Protocol):
    def __call__(
        self, module: Module, name: str, formula: Formula, dag: Dag, storage: Storage, decisions: Decisions
    ) -> Function: ...


def lowering_for(storage: Storage) -> Lowering:
    if isinstance(storage.rep, ExactRepresentation):
        return exact_kernel
    if storage.slotted:
        return slotted_kernel
    return _straight_or_stepwise if storage.inline else staged_kernel


def _straight_or_stepwise(
    module: Module, name: str, formula: Formula, dag: Dag, storage: Storage, decisions: Decisions
) -> Function:
    """Any other decision in the schedule is about straight-line code."""
    undecided = allows_steps(dag, storage) and (
        "code" in decisions.given or (not decisions.given and gains_steps(dag, storage))
    )
    steps = undecided and decisions.choose("code", "steps", ("inline", "steps")) == "steps"
    return (stepwise_kernel if steps else sliced_kernel)(module, name, formula, dag, storage, decisions)


def kernel_length(dag: Dag, storage: Storage) -> int:
    """Where one instance has all the lanes. It compares only kernels on the same storage."""
    if storage.slotted:
        return slotted_length(dag, storage)
    return len(staged_rounds(dag, storage, Decisions()).rounds)
