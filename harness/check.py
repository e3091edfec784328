"""Checks a generated folder: its formulas against their meanings, then its machine code against SymPy."""

import os
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from ..gen import parallel
from ..gen.errors import UserError
from ..gen.program import ir
from ..gen.spec.load import load_spec
from ..gen.spec.model import Spec
from .answers import check_answers
from .arch.registry import ARCHITECTURES, architecture_of, require_for_each
from .build import Builder
from .cases import BUILDERS
from .derivations import check_derivations
from .driver import NATIVE
from .errors import Mismatch
from .exports import check_names
from .inventory import check_object, check_sources
from .manifest import PORTABLE, Function, Manifest, Target, read_manifest
from .meaning import check_meanings
from .procedures.run import procedure_symbols, run_procedures
from .runners import Runners
from .scratch import scratch_folder
from .trial import Case, Progress, run_cases
from .wiping import check_wiping, shim_source, shim_symbol, wiping


@dataclass(frozen=True)
class TargetReport:
    """A case is one set of arguments, with other values in each lane. Each holds for all of `files`.

    `wiping` counts the functions that were seen to leave nothing behind.
    """

    target: str
    functions: int
    cases: int
    how: str
    files: tuple[str, ...]
    wiping: int = 0

    def line(self) -> str:
        syntaxes = ", in both syntaxes" if len(self.files) > 1 else ""
        functions = "1 function" if self.functions == 1 else f"{self.functions} functions"
        return f"{self.target}: {functions} passed {self.cases:,} cases {self.how}".rstrip() + syntaxes


@dataclass(frozen=True)
class Report:
    """`answers` counts the known answers that the spec gave.

    `constant` has each program that returned only one flag, and that flag.
    """

    targets: tuple[TargetReport, ...]
    answers: int
    constant: Mapping[str, int]
    procedure_calls: int = 0

    def lines(self) -> list[str]:
        lines = [target.line() for target in self.targets]
        if self.procedure_calls:
            lines.append(f"procedures: {self.procedure_calls:,} calls agreed with the spec's arithmetic")
        if wiped := sum(target.wiping for target in self.targets):
            lines.append(f"wiping: {wiped} assembly function{'s' if wiped > 1 else ''} left no secret behind")
        if self.answers:
            lines.append(f"the spec gave {self.answers} known answer{'s' if self.answers > 1 else ''}")
        for name, flag in self.constant.items():
            remedy = f"add a known answer or a sample on which it returns {1 - flag}"
            lines.append(f"note: {name} returned {flag} in every case that had input; {remedy}")
        return lines


class Vetted(NamedTuple):
    """A spec whose formulas have their stated meanings, and the number of known answers that it gave."""

    spec: Spec
    answers: int


@dataclass(frozen=True)
class _Job:
    """Some of a target's functions, and the sources of one program with them, the target's own first.

    With a `twin`, they run only if that source does not give the same code. `procedures` runs those instead.
    `dispatch` marks the names that dispatch, in C that is compiled for the target's architecture.
    """

    target: Target
    functions: tuple[Function, ...]
    sources: tuple[Path, ...]
    twin: Path | None = None
    procedures: bool = False
    dispatch: bool = False


@dataclass(frozen=True)
class _Setting:
    spec: Spec
    manifest: Manifest
    launcher: Sequence[str] | None
    runner: str | None
    seed: int
    effort: int


@dataclass(frozen=True)
class _Run:
    """What one function's cases came to. `flags` are the values that a program returned. Procedures name no
    target."""

    target: str
    program: str
    cases: int
    flags: frozenset[int]
    how: str


def vet(spec: Spec, only: Collection[str]) -> Vetted:
    """All that can be checked without the code. `only` may name the programs that matter."""
    check_meanings(spec)
    return Vetted(spec, check_answers(spec, only))


def check_folder(
    folder: Path,
    *,
    progress: Progress | None = None,
    launcher: Sequence[str] | None = None,
    targets: Sequence[str] = (),
    seed: int = 0,
    effort: int = 1,
    runner: str | None = None,
    vetted: Vetted | None = None,
) -> Report:
    """Raise CheckFailure if the code is wrong, and UserError if it cannot be checked.

    `targets` empty means all. `effort` multiplies the number of cases. `runner` is `auto`, `sde` or
    `bochs`, and by default what LANEGEN_RUNNER says. `vetted` is the folder's own spec, if the caller has it.
    """
    if effort < 1:
        raise UserError("", "effort", "must be at least 1")
    manifest = read_manifest(folder, BUILDERS)
    jobs = _jobs(folder, manifest, targets)
    programs = [function.program or "" for job in jobs for function in job.functions]
    spec, answers = vetted or vet(load_spec(str(folder / manifest.spec), name=manifest.name), programs)
    check_names(spec, manifest)
    check_sources(spec, manifest)
    check_derivations(spec, programs)

    setting = _Setting(spec, manifest, launcher, runner, seed, effort)
    progress = progress or (lambda *_: None)
    total = sum(len(job.functions) + job.procedures for job in jobs if not job.twin)
    with ExitStack() as cleanup:
        scratch = scratch_folder(cleanup, "check")
        shares = _shares(jobs) if parallel.is_worthwhile(total) else [jobs]
        tasks = [partial(_run_jobs, setting, share, scratch / str(i)) for i, share in enumerate(shares)]
        runs = [run for share in parallel.run_all(tasks, total, progress) for run in share]
    progress(total, total, "checked")

    jobs = [job for job in jobs if not (job.procedures or job.dispatch)]
    reports = [_report(manifest, job.target, jobs, runs) for job in jobs if not job.twin]
    flags: dict[str, set[int]] = {}
    for run in runs:
        flags.setdefault(run.program, set()).update(run.flags)
    constant = {
        name: min(seen)
        for name, seen in flags.items()
        if len(seen) == 1 and not _succeeds(spec.programs[name])
    }
    return Report(tuple(reports), answers, constant, sum(r.cases for r in runs if not r.target))


def _shares(jobs: Sequence[_Job]) -> list[list[_Job]]:
    """One for each process. Programs stay together, as all targets share their costly expected results."""

    def part(job: _Job, programs: bool) -> _Job:
        return replace(job, functions=tuple(f for f in job.functions if bool(f.program) == programs))

    portable = [job for job in jobs if job.procedures or job.dispatch or job.target.name == PORTABLE]
    assembly = [job for job in jobs if not job.twin and job not in portable]
    shares = (
        [part(job, programs=False) for job in assembly],
        [*(found for job in assembly if (found := part(job, programs=True)).functions), *portable],
        [job for job in jobs if job.twin],
    )
    return [share for share in shares if share]


def _run_jobs(setting: _Setting, jobs: Sequence[_Job], scratch: Path, step: parallel.Step) -> list[_Run]:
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
    setting: _Setting, job: _Job, builder: Builder, runners: Runners, step: parallel.Step
) -> list[_Run]:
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
        runs.append(_Run(target.name, function.program or "", len(cases), flags, runner.how))
    return runs


def _run_dispatch(setting: _Setting, job: _Job, runners: Runners, step: parallel.Step) -> None:
    """What they call has had all its cases. Two more find a lost argument, register or mode."""
    runner = runners.open(job.target, job.sources, [function.symbol for function in job.functions])
    for function in job.functions:
        step(function.symbol)
        cases = _cases(setting.manifest, setting.spec, function, setting.seed, 1)
        usual = [case for case in cases if not case.extra]
        run_cases(function, usual[len(usual) // 2 :][:2], [(job.sources[0].name, runner)])


def _run_procedures(setting: _Setting, job: _Job, runners: Runners) -> _Run:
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
    return _Run("", "", sum(calls), frozenset(), build[1].how)


def _report(manifest: Manifest, target: Target, jobs: Sequence[_Job], runs: Sequence[_Run]) -> TargetReport:
    own = [run for run in runs if run.target == target.name]
    files = tuple(job.sources[0].name for job in jobs if job.target is target)
    how, cases = own[0].how if own else "", sum(run.cases for run in own)
    return TargetReport(target.name, len(own), cases, how, files, len(wiping(manifest, target)))


def _succeeds(program: ir.Program) -> bool:
    """Whether it ends with `return True`, and so means its flag never to vary."""
    last = program.body[-1]
    return isinstance(last, ir.Fill) and last.target.name in program.outputs and last.values == (1,)


def _jobs(folder: Path, manifest: Manifest, names: Sequence[str]) -> list[_Job]:
    for name in names:
        if name not in manifest.targets:
            raise UserError(manifest.file, "targets", f"has no {name}, only {', '.join(manifest.targets)}")
    chosen = [target for target in manifest.targets.values() if not names or target.name in names]
    require_for_each(chosen, lambda architecture, target: architecture.require_tools(target.features))
    jobs = []
    for target in sorted(chosen, key=lambda target: target.name == PORTABLE):
        source = folder / target.source
        if target.name == PORTABLE:
            # Its dispatch calls into every other target.
            others = [folder / other.source for other in manifest.targets.values() if other is not target]
            functions = (*target.functions, *_dispatchers(manifest.targets))
            jobs.append(_Job(target, functions, (source, *others)))
        else:
            jobs.append(_Job(target, target.functions, (source,)))
            if (nasm := source.with_suffix(".asm")).is_file():
                jobs.append(_Job(target, target.functions, (nasm,), twin=source))
    every = sorted(manifest.targets.values(), key=lambda target: target.name != PORTABLE)
    sources = tuple(folder / target.source for target in every)
    for architecture in ARCHITECTURES if PORTABLE in manifest.targets else ():
        own = [t for t in chosen if t.name != PORTABLE and architecture_of(t.features) is architecture]
        if own and architecture.dispatches and not architecture.is_host():
            plainest = min(own, key=lambda target: len(target.features))
            jobs.append(_Job(plainest, tuple(_dispatchers(manifest.targets)), sources, dispatch=True))
    if manifest.procedures:
        jobs += [_Job(target, (), sources, procedures=True) for target in chosen]
    return jobs


def _dispatchers(targets: Mapping[str, Target]) -> list[Function]:
    found = {
        function.dispatch: replace(function, symbol=function.dispatch, stack=None)
        for target in targets.values()
        for function in target.functions
        if function.dispatch
    }
    return list(found.values())


def _cases(manifest: Manifest, spec: Spec, function: Function, seed: int, effort: int) -> list[Case]:
    # Seeded by name, so that a failure comes back whichever other functions are checked.
    # Programs all start alike, to share their samples and expected results.
    rng = Random(f"{seed} {'programs' if function.program else function.symbol}")
    try:
        return BUILDERS[function.kind](function.view(spec), function, rng, effort)
    except Mismatch as mismatch:
        raise UserError(manifest.file, function.symbol, str(mismatch)) from None
