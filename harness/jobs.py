"""Divides a folder's check into programs to build and run, and shares those out among processes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..gen.errors import UserError
from .arch.registry import ARCHITECTURES, architecture_of, require_for_each
from .manifest import PORTABLE, Function, Manifest, Target


@dataclass(frozen=True)
class Job:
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


def list_jobs(folder: Path, manifest: Manifest, names: Sequence[str]) -> list[Job]:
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
            jobs.append(Job(target, functions, (source, *others)))
        else:
            jobs.append(Job(target, target.functions, (source,)))
            if (nasm := source.with_suffix(".asm")).is_file():
                jobs.append(Job(target, target.functions, (nasm,), twin=source))
    every = sorted(manifest.targets.values(), key=lambda target: target.name != PORTABLE)
    sources = tuple(folder / target.source for target in every)
    for architecture in ARCHITECTURES if PORTABLE in manifest.targets else ():
        own = [t for t in chosen if t.name != PORTABLE and architecture_of(t.features) is architecture]
        if own and architecture.dispatches and not architecture.is_host():
            plainest = min(own, key=lambda target: len(target.features))
            jobs.append(Job(plainest, tuple(_dispatchers(manifest.targets)), sources, dispatch=True))
    if manifest.procedures:
        jobs += [Job(target, (), sources, procedures=True) for target in chosen]
    return jobs


def _dispatchers(targets: Mapping[str, Target]) -> list[Function]:
    found = {
        function.dispatch: replace(function, symbol=function.dispatch, stack=None)
        for target in targets.values()
        for function in target.functions
        if function.dispatch
    }
    return list(found.values())


def share_out(jobs: Sequence[Job]) -> list[list[Job]]:
    """One for each process. Programs stay together, as all targets share their costly expected results."""

    def part(job: Job, programs: bool) -> Job:
        return replace(job, functions=tuple(f for f in job.functions if bool(f.program) == programs))

    portable = [job for job in jobs if job.procedures or job.dispatch or job.target.name == PORTABLE]
    assembly = [job for job in jobs if not job.twin and job not in portable]
    shares = (
        [part(job, programs=False) for job in assembly],
        [*(found for job in assembly if (found := part(job, programs=True)).functions), *portable],
        [job for job in jobs if job.twin],
    )
    return [share for share in shares if share]
