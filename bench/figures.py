"""The page of current figures. Its data is a JSON file beside it, which each recorded run updates."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lanegen.folder import write_files

from .chart import ratio_chart
from .report import VERDICTS, Table, as_markdown, goal_text, number
from .rows import Goal
from .tools import SOURCES

PAGE = SOURCES.parent / "docs" / "figures.md"
_HEAD = """\
# Figures

`make bench` writes this page and [its data]({data}), when `BENCH_FLAGS` has `--record`.
[Performance](performance.md) has the method, and what each side of a row does. Cycles are for one of what
*Per* names, and the ratio is the peer's cycles over ours.

![Times as fast as the peer, for each row that has a goal]({chart})"""
_NUMERIC = frozenset({"Cycles", "Floor", "Instructions", "Its cycles", "Ratio", "Model's error"})
Record = Mapping[str, Any]


def record_run(page: Path, spec: str, command: str, records: Sequence[Record]) -> None:
    """A row replaces the earlier one of its name and method, in its place; all others stay."""
    data, chart = page.with_suffix(".json"), page.with_suffix(".svg")
    earlier = json.loads(data.read_text())["rows"] if data.exists() else []
    latest = [{"spec": spec, **record, "command": command} for record in records]
    merged = {(r["spec"], r["row"], r["target"], r["method"]): r for r in (*earlier, *latest)}
    rows = sorted(map(_rounded, merged.values()), key=lambda record: record["spec"])
    head = _HEAD.format(data=data.name, chart=chart.name)
    lines = ",\n".join(map(json.dumps, rows))
    write_files(
        {
            page: ("\n\n".join([head, *_sections(rows)]) + "\n").encode(),
            data: f'{{"rows": [\n{lines}\n]}}\n'.encode(),
            chart: ratio_chart([record for record in rows if record["goal"] and record["ratio"]]),
        }
    )


def _rounded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _rounded(entry) for key, entry in value.items()}
    return round(value, 3) if isinstance(value, float) else value


def _sections(rows: Sequence[Record]) -> Iterator[str]:
    for spec in dict.fromkeys(record["spec"] for record in rows):
        own = [record for record in rows if record["spec"] == spec]
        modelled = {(r["row"], r["target"]): r["ours"]["cycles"] for r in own if r["method"] == "modelled"}
        yield f"## {spec}"
        for run in dict.fromkeys(map(_run, own)):
            cells = [_cells(record, modelled) for record in own if _run(record) == run]
            header = tuple(name for name in cells[0] if any(row[name] for row in cells))
            table = tuple(tuple(row[name] for name in header) for row in cells)
            yield as_markdown(Table(run, header, table, _NUMERIC))


def _run(record: Record) -> str:
    return f"{record['method'].capitalize()} on {record['cpu']}, by `{record['command']}`"


def _cells(record: Record, modelled: Mapping[tuple[str, str], float]) -> dict[str, str]:
    ours, peer = record["ours"], record["peer"] or {}
    model = modelled.get((record["row"], record["target"])) if record["method"] == "measured" else None
    return {
        "Row": f"{record['row']}_{record['target']}",
        "Per": record["per"],
        "Cycles": number(ours["cycles"]),
        "Floor": number(ours.get("floor") or None),
        "Instructions": number(ours.get("instructions")),
        "Model's error": f"{model / ours['cycles'] - 1:+.0%}" if model else "",
        "Peer": peer.get("name", ""),
        "Its cycles": number(peer.get("cycles")),
        "Ratio": f"{record['ratio']:.2f}x" if record["ratio"] else "",
        "Goal": goal_text(Goal(**record["goal"])) if record["goal"] else "",
        "Verdict": VERDICTS[record["met"]],
    }
