"""Stops the pipeline at one of its levels, and gives that as text."""

from collections.abc import Mapping

from .backend.common.names import Names
from .backend.registry import BACKENDS
from .counts import has_methods, method_table
from .emit.contracts import source_name
from .emit.files import c_files
from .emit.procedures import Procedures
from .field import dag
from .limb.describe import describe
from .lower.ring.describe import describe_ring
from .pack.table import describe_rounds, draw_lanes
from .passes import Job, compile_functions, lower, run_passes, write_assembly
from .pipeline import make_plan, wanted_operations
from .plan import Plan
from .request import Options
from .schedule.model import Schedule
from .spec.model import Spec

_FORMULA_LEVELS = ("field", "rounds", "lanes")
LEVELS = ("spec", *_FORMULA_LEVELS, "limbs", "counts", "machine", "text")
_LAST_PASS = {"limbs": compile_functions, "machine": compile_functions, "text": write_assembly}


def show(
    spec: Spec,
    options: Options,
    schedules: Mapping[str, Schedule],
    *,
    level: str,
    target: str | None,
    function: str | None,
) -> str:
    if level == "spec":
        return spec.resolved
    names = [target] if target else spec.radices
    plans = [make_plan(spec, name, schedules.get(name), options.reschedule) for name in names]
    only, flag = ([function], "--function") if function else (options.only, "--only")
    sections = []
    procedures = Procedures(spec, only, options)
    for plan, operations in zip(plans, wanted_operations(plans, procedures, flag), strict=True):
        if operations:
            titled = _level(Job(plan, operations, options), procedures, level).items()
            sections += [f"== {title} ({plan.module.target.name})\n{text}\n" for title, text in titled]
    return "\n".join(sections)


def _level(job: Job, procedures: Procedures, level: str) -> dict[str, str]:
    plan, options, part = job.plan, job.options, run_passes(job, _LAST_PASS.get(level, lower))
    if level in _FORMULA_LEVELS:
        return _formula_level(plan, level)
    if level == "counts":
        return {name: method_table(plan, name) for name in plan.module.exports if has_methods(plan, name)}
    built, names = part.built, Names(options.prefix, plan.module.target)
    if level == "limbs":
        return {name: describe(function) for name, function in built.functions.items()}
    if level == "machine":
        backend = BACKENDS.get(plan.module.target.architecture)
        return (
            {name: "\n".join(lines) for name, lines in backend.lines(built, names).items()} if backend else {}
        )
    source = source_name(plan.module)
    return {source: (part.files or c_files([built], procedures, options))[source]}


def _formula_level(plan: Plan, level: str) -> dict[str, str]:
    packings = plan.module.packings.items()
    if ring := plan.module.spec.rings.get(plan.module.target.name):
        return {"decomposition": describe_ring(ring, matrices=level == "field")}
    if level == "field":
        return {name: dag.describe(graph) for name, graph in plan.lowered_dags().items()}
    if level == "rounds":
        return {name: describe_rounds(p.packed) for name, p in packings}
    return {name: draw_lanes(p.packed, p.layout.instances, p.layout.spread) for name, p in packings}
