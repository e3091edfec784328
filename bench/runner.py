"""Takes rows to results: builds both sides, compares their answers, and only then times them."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from lanegen.gen.errors import UserError

from . import model
from .host import Host
from .program import Workshop, link_native
from .results import Result, applied_goal
from .rows import Job, Row
from .timer import measure, native_answer, with_overheads


@dataclass(frozen=True)
class Settings:
    """`seconds` is for each measured row. `model` has IFMA rows modelled even on a CPU with IFMA."""

    host: Host
    seconds: float
    model: bool = False


def is_modelled(row: Row, settings: Settings) -> bool:
    runs_here = all(job.features <= settings.host.features for job in row.jobs)
    return not runs_here or (settings.model and row.target == "ifma")


def run_rows(rows: Sequence[Row], settings: Settings) -> list[Result]:
    libraries = {library.name: library for row in rows for job in row.jobs for library in job.libraries}
    with (
        tempfile.TemporaryDirectory(prefix="lanegen-bench-") as scratch,
        tqdm(total=len(libraries) + len(rows), leave=False, disable=None, unit="step") as progress,
    ):
        built = {}
        for name, library in libraries.items():
            progress.set_description(f"building {name}")
            built[name] = library.build(Path(tempfile.mkdtemp(dir=scratch)))
            progress.update()
        workshop = Workshop(Path(scratch), built)
        results = []
        for row in rows:
            progress.set_description(row.title)
            results.append(_run_row(workshop, row, settings))
            progress.update()
    return results


def _memory(workshop: Workshop, job: Job) -> int | None:
    if not job.memory:
        return None
    asking = replace(job, call="", finish=f"*(uint64_t *)answer = {job.memory};")
    return int.from_bytes(native_answer(link_native(workshop, [asking]), 0, asking)[:8], "little")


def _run_row(workshop: Workshop, row: Row, settings: Settings) -> Result:
    program = link_native(workshop, with_overheads(row.jobs))
    if row.peer is not None:
        ours, theirs = (
            native_answer(program, index, job)
            if job.features <= settings.host.features
            else model.emulated_answer(workshop, job)
            for index, job in enumerate(row.jobs)
        )
        if ours != theirs:
            raise UserError("", row.title, f"its answer differs from {row.peer.name}'s, so it is not timed")
    modelled = is_modelled(row, settings)
    if modelled:
        costs = [model.model(workshop, job, row.chained) for job in row.jobs]
    else:
        costs = measure(program, row.jobs, settings.seconds)
    costs = [replace(cost, memory=_memory(workshop, job)) for cost, job in zip(costs, row.jobs, strict=True)]
    return Result(
        row=row,
        modelled=modelled,
        cpu=model.CPU if modelled else settings.host.name,
        ours=costs[0],
        peer=costs[1] if row.peer is not None else None,
        goal=applied_goal(row.goal, modelled, settings.host),
    )
