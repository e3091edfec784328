"""Checks a generated folder: its formulas against their meanings, then its machine code against SymPy."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..gen import parallel
from ..gen.errors import UserError
from ..gen.program import ir
from ..gen.spec.load import load_spec
from ..gen.spec.model import Spec
from .answers import check_answers
from .calls import STACK_SIZE
from .cases import BUILDERS
from .derivations import check_derivations
from .exports import check_names
from .inventory import check_sources
from .jobs import Job, list_jobs, share_out
from .manifest import Manifest, Target, read_manifest
from .meaning import check_meanings
from .runs import Run, Setting, run_jobs
from .scratch import scratch_folder
from .trial import Progress
from .wiping import wiping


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
    jobs = list_jobs(folder, manifest, targets)
    programs = [function.program or "" for job in jobs for function in job.functions]
    spec, answers = vetted or vet(load_spec(str(folder / manifest.spec), name=manifest.name), programs)
    check_names(spec, manifest)
    check_sources(spec, manifest)
    check_derivations(spec, programs)
    _require_room(spec, jobs)

    setting = Setting(spec, manifest, launcher, runner, seed, effort)
    progress = progress or (lambda *_: None)
    total = sum(len(job.functions) + job.procedures for job in jobs if not job.twin)
    with ExitStack() as cleanup:
        scratch = scratch_folder(cleanup, "check")
        shares = share_out(jobs) if parallel.is_worthwhile(total) else [jobs]
        tasks = [partial(run_jobs, setting, share, scratch / str(i)) for i, share in enumerate(shares)]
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


def _require_room(spec: Spec, jobs: Sequence[Job]) -> None:
    most = STACK_SIZE // 2
    for function in (function for job in jobs for function in job.functions):
        if function.stack and function.stack > most:
            cause = f"needs {function.stack:,} bytes of stack, and the check runs at most {most:,}"
            raise UserError(spec.file, function.symbol, f"{cause}; give it fewer or smaller arrays")


def _report(manifest: Manifest, target: Target, jobs: Sequence[Job], runs: Sequence[Run]) -> TargetReport:
    own = [run for run in runs if run.target == target.name]
    files = tuple(job.sources[0].name for job in jobs if job.target is target)
    how, cases = own[0].how if own else "", sum(run.cases for run in own)
    return TargetReport(target.name, len(own), cases, how, files, len(wiping(manifest, target)))


def _succeeds(program: ir.Program) -> bool:
    """Whether it ends with `return True`, and so means its flag never to vary."""
    last = program.body[-1]
    return isinstance(last, ir.Fill) and last.target.name in program.outputs and last.values == (1,)
