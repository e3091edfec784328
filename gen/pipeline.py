"""The passes, in order.

spec -> field.flatten -> field.defer -> pack.rounds -> lower (on limb) -> limb.order -> machine -> emit

On RV64, `riscv` takes the place of `limb.order` and `machine`.

`lower.plan` takes each function through the first four, under its schedule.
"""

from collections.abc import Mapping, Sequence

from .emit.contracts import manifest_entry, source_name
from .emit.files import assembly_files, c_files
from .emit.names import Names
from .emit.riscv import riscv_lines
from .emit.syntax import Nasm
from .errors import UserError
from .field import dag
from .limb.describe import describe
from .limb.order import order
from .lower.counts import has_methods, method_table
from .lower.exact.plan import ExactPlan
from .lower.plan import Plan
from .lower.ring.describe import describe_ring
from .machine.build import Built, build
from .machine.wipe import wiped
from .pack.table import describe_rounds, draw_lanes
from .request import Freedom, Generated, Options, Progress
from .riscv.build import RiscvBuilt, build_riscv
from .riscv.wipe import wiped_riscv
from .schedule.decisions import suggestion
from .schedule.model import KernelSchedule, Schedule
from .spec.model import Spec
from .target import target_named

LEVELS = ("spec", "field", "rounds", "lanes", "limbs", "counts", "machine", "text")


def generate(
    spec: Spec, options: Options, schedules: Mapping[str, Schedule], progress: Progress
) -> Generated:
    plans = _plans(spec, options, schedules, list(spec.radices))
    wanted = _wanted(plans, options.only, "--only")
    steps = sum(len(operations) + 1 for operations in wanted)
    files: dict[str, str] = {}
    builds, made, freedoms, done = [], {}, {}, 0
    for plan, operations in zip(plans, wanted, strict=True):
        name = plan.module.target.name
        for operation in operations:
            progress(done, steps, f"{operation}_{name}")
            plan.lower(operation)
            done += 1
        progress(done, steps, source_name(plan.module))
        built = _build(plan)
        made[name] = _schedule(plan, built)
        builds.append(_wiped(built) if options.wipe else built)
        if builds[-1].costs:
            freedoms[name] = _freedoms(plan, built)
            files |= assembly_files(builds[-1], options)
        done += 1
    files |= c_files(builds, options)
    contracts = {
        b.module.target.name: manifest_entry(b, Names(options.prefix, b.module.target)) for b in builds
    }
    return Generated(files, made, contracts, freedoms)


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
    plans = _plans(spec, options, schedules, [target] if target else list(spec.radices))
    wanted = _wanted(plans, [function], "--function") if function else _wanted(plans, options.only, "--only")
    sections = []
    for plan, operations in zip(plans, wanted, strict=True):
        for operation in operations:
            plan.lower(operation)
        if operations:
            titled = _show_level(plan, options, level).items()
            sections += [f"== {title} ({plan.module.target.name})\n{text}\n" for title, text in titled]
    return "\n".join(sections)


def function_names(spec: Spec) -> list[str]:
    return [name for target in spec.radices for name in make_plan(spec, target, None, False).select(())]


def _show_level(plan: Plan, options: Options, level: str) -> dict[str, str]:
    packings = plan.module.packings.items()
    if (ring := plan.module.spec.rings.get(plan.module.target.name)) and level in (
        "field",
        "rounds",
        "lanes",
    ):
        return {"decomposition": describe_ring(ring, matrices=level == "field")}
    if level == "field" and isinstance(plan, ExactPlan):
        return {name: dag.describe(graph) for name, graph in plan.lowered_dags().items()}
    if level == "field":
        return {name: dag.describe(p.packed.dag) for name, p in packings}
    if level == "rounds":
        return {name: describe_rounds(p.packed) for name, p in packings}
    if level == "lanes":
        return {name: draw_lanes(p.packed, p.layout.instances, p.layout.spread) for name, p in packings}
    if level == "counts":
        return {name: method_table(plan, name) for name in plan.module.exports if has_methods(plan, name)}
    built = _build(plan)
    if level == "limbs":
        return {name: describe(function) for name, function in built.functions.items()}
    if level == "machine" and isinstance(built, RiscvBuilt):
        names = Names(options.prefix, plan.module.target)
        return {name: "\n".join(riscv_lines(names, routine)) for name, routine in built.code.items()}
    if level == "machine":
        syntax = Nasm(Names(options.prefix, plan.module.target))
        return {name: "\n".join(syntax.lines(routine)) for name, routine in built.routines.items()}
    source, built = source_name(plan.module), _wiped(built) if options.wipe else built
    return {source: (assembly_files(built, options) if built.costs else c_files([built], options))[source]}


def make_plan(spec: Spec, name: str, schedule: Schedule | None, reschedule: bool) -> Plan:
    target = target_named(name)
    return (ExactPlan if target.architecture == "riscv64" else Plan)(spec, target, schedule, reschedule)


def _plans(
    spec: Spec, options: Options, schedules: Mapping[str, Schedule], names: Sequence[str]
) -> list[Plan]:
    return [
        make_plan(spec, name, schedules.get(name), options.reschedule)
        for name in spec.radices
        if name in names
    ]


def _wanted(plans: Sequence[Plan], only: Sequence[str], flag: str) -> list[list[str]]:
    known = [name for plan in plans for name in plan.names()]
    for name in only:
        if name not in known:
            raise UserError(
                plans[0].module.spec.file, flag, f"there is no function {name!r}{suggestion(name, known)}"
            )
    return [plan.select(only) for plan in plans]


def _build(plan: Plan) -> Built:
    plan.finish()
    if plan.module.target.architecture == "riscv64":
        return build_riscv(plan.module)
    return build(plan.module, {name: order(function) for name, function in plan.module.functions().items()})


def _wiped(built: Built) -> Built:
    return wiped_riscv(built) if isinstance(built, RiscvBuilt) else wiped(built)


def _schedule(plan: Plan, built: Built) -> Schedule:
    kernels = {
        name: KernelSchedule(
            fingerprint,
            decisions.made,
            built.costs.counts(name) if built.costs and name in built.functions else {},
        )
        for name, (fingerprint, decisions) in plan.entries.items()
    }
    return Schedule(plan.module.target.name, kernels)


def _freedoms(plan: Plan, built: Built) -> dict[str, Freedom]:
    costs, exports = built.costs, plan.module.exports
    assert costs

    def shaped(entry: str) -> list[str]:
        if entry in built.functions:
            return [name for name in exports if entry in costs.reached(name)]
        if entry.startswith("layout_"):
            return [name for name in exports if name.endswith(entry.removeprefix("layout"))]
        return [name for name, export in exports.items() if export.kind == "program"] or list(exports)

    return {entry: Freedom(made.choices, tuple(shaped(entry))) for entry, (_, made) in plan.entries.items()}
