"""Results as tables, one for each method and CPU, and as JSON."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from .results import Cost, Result
from .rows import Goal

VERDICTS = {None: "", True: "met", False: "MISSED"}


@dataclass(frozen=True)
class Table:
    """The columns named in `numeric` are aligned to the right."""

    caption: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: frozenset[str]


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.1f}" if value < 1000 else f"{value:,.0f}"


def method(result: Result) -> str:
    return "modelled" if result.modelled else "measured"


def by_method(results: Sequence[Result]) -> dict[str, list[Result]]:
    """Grouped under a caption that names the method and the CPU."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(f"{method(result).capitalize()} on {result.cpu}", []).append(result)
    return groups


def goal_text(goal: Goal | None) -> str:
    if goal is None:
        return ""
    ratio = f"{goal.ratio:.3g}x" if goal.ratio else ""
    parts = [ratio if goal.cycles is None else f"{number(goal.cycles).removesuffix('.0')} cycles ({ratio})"]
    if goal.instructions is not None:
        parts.append(f"{goal.instructions:,} instructions")
    return ", ".join(filter(None, parts))


def _kibibytes(cost: Cost | None) -> str:
    return "" if cost is None or cost.memory is None else number(cost.memory / 1024)


_NUMBERS: dict[str, Callable[[Result], str]] = {
    "Cycles": lambda r: number(r.ours.cycles),
    "Floor": lambda r: number(r.ours.floor or None),
    "Instructions": lambda r: number(r.ours.instructions),
    "KiB": lambda r: _kibibytes(r.ours),
    "Its cycles": lambda r: number(r.peer.cycles if r.peer else None),
    "Its instructions": lambda r: number(r.peer.instructions if r.peer else None),
    "Its KiB": lambda r: _kibibytes(r.peer),
    "Ratio": lambda r: "" if r.ratio is None else f"{r.ratio:.2f}x",
}
_COLUMNS: dict[str, Callable[[Result], str]] = {
    "Row": lambda r: r.row.title,
    "Method": method,
    "Per": lambda r: r.row.unit,
    **{name: _NUMBERS[name] for name in ("Cycles", "Floor", "Instructions", "KiB")},
    "Peer": lambda r: r.row.peer.name if r.row.peer else "",
    **{name: _NUMBERS[name] for name in ("Its cycles", "Its instructions", "Its KiB", "Ratio")},
    "Goal": lambda r: goal_text(r.goal),
    "Verdict": lambda r: VERDICTS[r.met],
}


def tables(results: Sequence[Result]) -> list[Table]:
    made = []
    for caption, group in by_method(results).items():
        header = tuple(name for name, cell in _COLUMNS.items() if any(map(cell, group)))
        rows = tuple(tuple(_COLUMNS[name](result) for name in header) for result in group)
        made.append(Table(caption, header, rows, frozenset(_NUMBERS)))
    return made


def as_text(table: Table) -> str:
    lines = (table.header, *table.rows)
    formats = [
        f"{'>' if column[0] in table.numeric else '<'}{max(map(len, column))}"
        for column in zip(*lines, strict=True)
    ]
    return "\n".join(
        [f"{table.caption}:", *("  ".join(map(format, line, formats)).rstrip() for line in lines)]
    )


def as_markdown(table: Table) -> str:
    rule = tuple("---:" if name in table.numeric else "---" for name in table.header)
    lines = (table.header, rule, *table.rows)
    return "\n".join([f"{table.caption}:", "", *(f"| {' | '.join(line)} |" for line in lines)])


def _figures(cost: Cost) -> dict[str, float]:
    return {name: value for name, value in asdict(cost).items() if value is not None}


def record(result: Result) -> dict[str, object]:
    peer = result.row.peer
    return {
        "row": result.row.name,
        "target": result.row.target,
        "per": result.row.unit,
        "method": method(result),
        "cpu": result.cpu,
        "ours": _figures(result.ours),
        "peer": peer and result.peer and {"name": peer.name, **_figures(result.peer)},
        "ratio": result.ratio,
        "goal": result.goal
        and {key: getattr(result.goal, key) for key in ("ratio", "cycles", "instructions")},
        "met": result.met,
    }


def as_json(name: str, records: Sequence[dict[str, object]]) -> str:
    return json.dumps({"spec": name, "rows": records}, indent=2) + "\n"
