"""Answers and timings from the real CPU."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .results import Cost
from .rows import Job
from .tools import run_tool


def native_answer(program: Path, index: int, job: Job) -> bytes:
    return run_tool(f"run {job.name}", [program, "answer", str(index)])


def with_overheads(jobs: Sequence[Job]) -> list[Job]:
    """What the program for `measure` must hold: the jobs, and then one for each overhead."""
    return [*jobs, *(replace(job, call=job.overhead) for job in jobs if job.overhead)]


def measure(program: Path, jobs: Sequence[Job], seconds: float) -> list[Cost]:
    """Times the jobs in one process, interleaved with each other and with the calibration loop."""
    output = run_tool(f"time {jobs[0].name}", [program, "time", str(seconds)])
    ticks_in_cycle, *calls = map(float, output.split())
    overheads = iter(calls[len(jobs) :])
    ticks = [(calls[k] - (next(overheads) if job.overhead else 0)) / job.units for k, job in enumerate(jobs)]
    return [Cost(cycles=each / ticks_in_cycle, ticks=each) for each in ticks]
