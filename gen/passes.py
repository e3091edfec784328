"""The passes that take one target from its plan to its text. `PASSES`, at the end, lists them in order.

The first runs the levels from `field/` to `lower/` for one function after another, because a program asks for
its kernels as it meets them. Each of the others has the whole module.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .backend.common.built import Built
from .backend.common.names import Names
from .backend.registry import BACKENDS
from .emit.contracts import is_vartime, source_name
from .emit.estimates import Estimates
from .emit.files import assembly_files
from .emit.manifest import manifest_entry
from .limb.order import order
from .parallel import Step
from .plan import Plan
from .request import Freedom, Options
from .schedule.model import KernelSchedule
from .unit.variants import with_variant


@dataclass(frozen=True)
class Job:
    """What is asked of one target. `step` is told what is being worked on."""

    plan: Plan
    operations: Sequence[str]
    options: Options
    step: Step = lambda name: None


@dataclass(frozen=True)
class Part:
    """One target's share of a folder, as far as the passes have made it."""

    built: Built
    kernels: Mapping[str, KernelSchedule] = field(default_factory=dict)
    freedoms: dict[str, Freedom] = field(default_factory=dict)
    contract: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)


Pass = Callable[[Job, Part], Part]


def run_passes(job: Job, last: Pass | None = None) -> Part:
    part = Part(Built(job.plan.module, {}, None))
    for run in PASSES:
        part = run(job, part)
        if run is last:
            break
    return part


def lower(job: Job, part: Part) -> Part:
    """The plan's module, which is the part's, grows in place."""
    plan = job.plan
    for operation in job.operations:
        job.step(f"{operation}_{plan.module.target.name}")
        plan.lower(operation)
    job.step(source_name(plan.module))
    return part


def check_plan(job: Job, part: Part) -> Part:
    job.plan.finish()
    return part


def add_variants(job: Job, part: Part) -> Part:
    return replace(part, built=replace(part.built, module=with_variant(part.built.module)))


def compile_functions(job: Job, part: Part) -> Part:
    """A target with no back end is only ordered, and left to a C compiler."""
    module = part.built.module
    if backend := BACKENDS.get(module.target.architecture):
        return replace(part, built=backend.build(module))
    functions = {name: order(function) for name, function in module.functions().items()}
    return replace(part, built=Built(module, functions, None))


def record_decisions(job: Job, part: Part) -> Part:
    """Before wiping, which is an option, and so must not show in a schedule's counts."""
    built = part.built
    costs = built.costs or Estimates(built.functions)
    kernels = {
        name: KernelSchedule(
            fingerprint, decisions.made, costs.counts(name) if name in built.functions else {}
        )
        for name, (fingerprint, decisions) in job.plan.entries.items()
    }
    return replace(part, kernels=kernels)


def add_wiping(job: Job, part: Part) -> Part:
    """Lane kernels and element functions are pieces of a caller's own function, which can wipe once."""
    built, exports = part.built, part.built.module.exports
    whole = [name for name, export in exports.items() if export.dispatched and export.kind != "element"]
    names = list(exports) if job.options.wipe else [name for name in whole if not is_vartime(name)]
    if built.costs:
        built = BACKENDS[built.module.target.architecture].wiped(built, names)
    return replace(part, built=replace(built, wiping=frozenset(names)))


def list_freedoms(job: Job, part: Part) -> Part:
    """What `tune` may vary, and the exports that each entry of the schedule shapes."""
    plan, built, costs = job.plan, part.built, part.built.costs
    if not costs:
        return part

    def shaped(entry: str) -> list[str]:
        """An entry is one function's own, or else holds what several exports share."""
        if entry in built.functions:
            return [name for name in plan.module.exports if entry in costs.reached(name)]
        return plan.sharers(entry)

    found = {entry: Freedom(made.choices, tuple(shaped(entry))) for entry, (_, made) in plan.entries.items()}
    return replace(part, freedoms=found)


def measure_exports(job: Job, part: Part) -> Part:
    built = part.built
    if not built.costs:
        return part
    stack = {name: built.costs.stack_bytes(name) for name in built.module.exports}
    unsteady = BACKENDS[built.module.target.architecture].unsteady(built)
    return replace(part, built=replace(built, stack=stack, unsteady=unsteady))


def write_contract(job: Job, part: Part) -> Part:
    names = Names(job.options.prefix, part.built.module.target)
    return replace(part, contract=manifest_entry(part.built, names))


def write_assembly(job: Job, part: Part) -> Part:
    """Target `c` has its files written with the header, from the parts of all targets."""
    return replace(part, files=assembly_files(part.built, job.options)) if part.built.costs else part


PASSES: tuple[Pass, ...] = (
    lower,
    check_plan,
    add_variants,
    compile_functions,
    record_decisions,
    list_freedoms,
    add_wiping,
    measure_exports,
    write_contract,
    write_assembly,
)
