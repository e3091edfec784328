"""Builds each job's program, and runs its functions on their cases."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random

from ..gen import parallel
from ..gen.errors import UserError
from ..gen.spec.model import Spec
from .arch.registry import architecture_of
from .build import Builder
from .cases import BUILDERS
from .driver import NATIVE
from .errors import Mismatch
from .inventory import check_object
from .jobs import Job
from .manifest import PORTABLE, Function, Manifest
from .procedures.run import procedure_symbols, run_procedures
from .runners import Runners
from .trial import Case, run_cases
from .wiping import check_wiping, shim_source, shim_symbol, wiping


@dataclass(frozen=True)
class Setting:
    spec: Spec
    manifest: Manifest
    launcher: Sequence[str] | None
    runner: str | None
    seed: int
    effort: int


@dataclass(frozen=True)
class Run:
    """What one function's cases came to. `flags` are the values that a program returned. Procedures name no
    target."""

    target: str
    program: str
    cases: int
    flags: frozenset[int]
    how: str


def run_jobs(setting: Setting, jobs: Sequence[Job], scratch: Path, step: parallel.Step) -> list[Run]:
    scratch.mkdir()
    with ExitStack() as cleanup:
        pool = ThreadPoolExecutor(min(4, max(2, os.cpu_count() or 1)))
        cleanup.callback(pool.shutdown, cancel_futures=True)
        builder = Builder(scratch, pool)
        runners = Runners(builder, cleanup, setting.launcher, setting.runner)
        # The C file takes longest to compile: it starts first, and its functions run last.
        for job in sorted(jobs, key=lambda job: job.target.name != PORTABLE):
            builder.for_target(job.target).compile(job.sources[0])
        runs = []
        for job in jobs:
            if job.procedures:
                step(f"procedures on {job.target.name}")
                runs.append(_run_procedures(setting, job, runners))
                continue
            if job.dispatch:
                _run_dispatch(setting, job, runners, step)
                continue
            source, symbols = job.sources[0], [function.symbol for function in job.functions]
            own, same_code = builder.for_target(job.target), architecture_of(job.target.features).same_code
            check_object(setting.spec, setting.manifest, job.target, source, own)
            if job.twin is None:
                runs += _run_job(setting, job, builder, runners, step)
            elif not same_code(own.bare(job.twin, symbols), own.bare(source, symbols), symbols):
                _run_job(setting, job, builder, runners, lambda name: None)
        return runs


def _run_job(
    setting: Setting, job: Job, builder: Builder, runners: Runners, step: parallel.Step
) -> list[Run]:
    spec, target, effort = setting.spec, job.target, setting.effort
    wipers = [function for function in wiping(setting.manifest, target) if function in job.functions]
    shims = [builder.source(shim_source(target, wipers), ".S")] if wipers else []
    called = [*(function.symbol for function in job.functions), *map(shim_symbol, wipers)]
    custom = spec.extensions.get(target.name, ())
    runner = runners.open(target.for_functions(target.functions), [*job.sources, *shims], called, custom)
    builds, runs = [(job.sources[0].name, runner)], []
    for function in job.functions:
        step(function.symbol)
        cases = _cases(setting.manifest, spec, function, setting.seed, effort)
        if effort == 1 and (target.name == PORTABLE or runner.how != NATIVE.how):
            cases = [case for case in cases if not case.extra]
        flags = frozenset(run_cases(function, cases, builds))
        if function in wipers:
            check_wiping(spec, target, function, cases, builds, effort)
        runs.append(Run(target.name, function.program or "", len(cases), flags, runner.how))
    return runs


def _run_dispatch(setting: Setting, job: Job, runners: Runners, step: parallel.Step) -> None:
    """What they call has had all its cases. Two more find a lost argument, register or mode."""
    runner = runners.open(job.target, job.sources, [function.symbol for function in job.functions])
    for function in job.functions:
        step(function.symbol)
        cases = _cases(setting.manifest, setting.spec, function, setting.seed, 1)
        usual = [case for case in cases if not case.extra]
        run_cases(function, usual[len(usual) // 2 :][:2], [(job.sources[0].name, runner)])


def _run_procedures(setting: Setting, job: Job, runners: Runners) -> Run:
    """Target c's job also runs the symbols that dispatch."""
    spec, target, is_portable = setting.spec, job.target, job.target.name == PORTABLE
    forms = [procedure_symbols(spec, setting.manifest, target)]
    if is_portable:
        forms.append(procedure_symbols(spec, setting.manifest, None))
    symbols = list(dict.fromkeys(symbol for form in forms for symbol in form.values()))
    build = (
        job.sources[0].name,
        runners.open(target, job.sources, symbols, spec.extensions.get(target.name, ())),
    )
    calls = (
        run_procedures(spec, form, build, setting.seed, setting.effort, brief=is_portable) for form in forms
    )
    return Run("", "", sum(calls), frozenset(), build[1].how)


def _cases(manifest: Manifest, spec: Spec, function: Function, seed: int, effort: int) -> list[Case]:
    # Seeded by name, so that a failure comes back whichever other functions are checked.
    # Programs all start alike, to share their samples and expected results.
    rng = Random(f"{seed} {'programs' if function.program else function.symbol}")
    try:
        return BUILDERS[function.kind](function.view(spec), function, rng, effort)
    except Mismatch as mismatch:
        raise UserError(manifest.file, function.symbol, str(mismatch)) from None
