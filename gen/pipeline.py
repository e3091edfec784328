"""Generates a folder's files: runs `passes.py` for each target, and writes the C that joins them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from .emit.files import c_files
from .emit.packages.files import package_files
from .emit.procedures import Procedures, selectable_names
from .errors import UserError, did_you_mean
from .parallel import Step, run_all
from .passes import Job, Part, run_passes
from .plan import Plan
from .request import Generated, Options, Progress
from .schedule.model import Schedule
from .spec.model import Spec
from .target import PORTABLE, target_named


def generate(
    spec: Spec, options: Options, schedules: Mapping[str, Schedule], progress: Progress
) -> Generated:
    plans = [make_plan(spec, name, schedules.get(name), options.reschedule) for name in spec.radices]
    procedures = Procedures(spec, options.only, options)
    wanted = wanted_operations(plans, procedures, "--only")
    if not any(wanted):
        cause = "there is nothing to generate; give a formula `layouts` or `arrays`, or a program `exports`"
        raise UserError(spec.file, "", cause)
    steps = sum(len(operations) + 1 for operations in wanted)
    tasks = [partial(_generate_target, *pair, options) for pair in zip(plans, wanted, strict=True)]
    parts = dict(zip(spec.radices, run_all(tasks, steps, progress), strict=True))
    builds = [part.built for part in parts.values()]
    files = {name: text for part in parts.values() for name, text in part.files.items()}
    files |= c_files(builds, procedures, options)
    files |= package_files(builds, procedures.exports, options)
    made = {name: Schedule(name, part.kernels) for name, part in parts.items()}
    freedoms = {name: part.freedoms for name, part in parts.items() if name != PORTABLE.name}
    contracts = {name: part.contract for name, part in parts.items()}
    if entries := procedures.manifest_entries():
        contracts[PORTABLE.name] |= {"procedures": entries}
    return Generated(files, made, contracts, freedoms)


def _generate_target(plan: Plan, operations: Sequence[str], options: Options, step: Step) -> Part:
    part = run_passes(Job(plan, operations, options, step))
    return replace(part, built=part.built.outline()) if part.built.costs else part


def function_names(spec: Spec) -> list[str]:
    return [name for target in spec.radices for name in make_plan(spec, target, None, False).select(())]


def make_plan(spec: Spec, name: str, schedule: Schedule | None, reschedule: bool) -> Plan:
    return Plan(spec, target_named(name), schedule, reschedule)


def wanted_operations(plans: Sequence[Plan], procedures: Procedures, flag: str) -> list[list[str]]:
    """For each plan. `flag` is blamed for a name that none of them knows."""
    only, spec = procedures.only, plans[0].module.spec
    known = [*(name for plan in plans for name in plan.names()), *selectable_names(spec)]
    for name in only:
        if name not in known:
            raise UserError(spec.file, flag, f"there is no function {name!r}{did_you_mean(name, known)}")
    return [plan.select(only and [*only, *procedures.needs(plan.module.target)]) for plan in plans]
