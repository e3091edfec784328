"""Holds the generator's own cycle estimates against the benchmark's figures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lanegen.gen.errors import UserError
from lanegen.gen.schedule.file import parse_schedule
from lanegen.gen.schedule.model import Schedule
from lanegen.manifest import SCHEDULES

from .folder import Folder
from .report import Table, by_method, method, number, record
from .results import Result
from .rows import Row


def read_schedule(folder: Folder, target: str) -> Schedule | None:
    file = folder.path / SCHEDULES / f"{target}.toml"
    if file.is_file():
        return parse_schedule(file.read_bytes(), str(file))
    # The manifest records a shipped schedule as it was when this code was made.
    return folder.manifest.schedules.get(target)


def read_estimates(folder: Folder) -> dict[str, int]:
    """The cycles of one call of each kernel, by the title of its row."""
    estimates = {}
    for code in folder.codes:
        schedule = read_schedule(folder, code.target)
        for operation, kernel in schedule.kernels.items() if schedule else ():
            function = code.functions.get(operation)
            if function and function.kind == "kernel" and kernel.counts.get("cycles"):
                estimates[f"{operation}_{code.target}"] = kernel.counts["cycles"]
    if not estimates:
        raise UserError(str(folder.path), "", "its schedules hold no cycle estimates")
    return estimates


def estimated_rows(rows: Sequence[Row], estimates: Mapping[str, int]) -> list[Row]:
    """The rows that have an estimate, alone and for a whole call."""
    return [
        Row(row.name, row.target, "call", replace(row.ours, units=1))
        for row in rows
        if row.title in estimates
    ]


def error(result: Result, estimates: Mapping[str, int]) -> float:
    """Positive where the generator expects more cycles than a call takes."""
    return estimates[result.row.title] / result.ours.cycles - 1


def estimate_tables(results: Sequence[Result], estimates: Mapping[str, int]) -> list[Table]:
    header = ("Kernel", "Method", "Estimate", "Cycles", "Error")
    made = []
    for caption, group in by_method(results).items():
        rows = tuple(
            (
                r.row.title,
                method(r),
                f"{estimates[r.row.title]:,}",
                number(r.ours.cycles),
                f"{error(r, estimates):+.0%}",
            )
            for r in group
        )
        mean = sum(abs(error(result, estimates)) for result in group) / len(group)
        made.append(Table(f"{caption}; the mean error is {mean:.0%}", header, rows, frozenset(header[2:])))
    return made


def estimate_record(result: Result, estimates: Mapping[str, int]) -> dict[str, object]:
    return {**record(result), "estimate": estimates[result.row.title], "error": error(result, estimates)}
