"""The tables of the figures page. Its data is a JSON file beside it, which each recorded run updates.

The data has every recorded row, with its cycles and its command. The page shows the ratios of whole jobs,
between two marks; the text around those is written by hand.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lanegen.folder import write_files

from .jobs import TABLES, Shown
from .report import Table, as_markdown
from .tools import SOURCES

PAGE = SOURCES.parent / "docs" / "figures.md"
START, END = "<!--tables-->", "<!--end-->"
_TARGETS = {"avx2": "AVX2", "ifma": "IFMA", "n1": "N1", "v2": "V2"}
_METHODS = ("measured", "modelled")
Record = Mapping[str, Any]


def record_run(page: Path, spec: str, command: str, records: Sequence[Record]) -> None:
    """A row replaces the earlier one of its name and method, in its place; all others stay."""
    data = page.with_suffix(".json")
    earlier = json.loads(data.read_text())["rows"] if data.exists() else []
    latest = [{"spec": spec, **_without_goal(record), "command": command} for record in records]
    merged = {(r["spec"], r["row"], r["target"], r["method"]): r for r in (*earlier, *latest)}
    rows = sorted(map(_rounded, merged.values()), key=lambda record: record["spec"])
    text = page.read_text(encoding="utf-8")
    parts = [text[: text.index(START)] + START, *_tables(rows), text[text.index(END) :]]
    lines = ",\n".join(map(json.dumps, rows))
    write_files({page: "\n\n".join(parts).encode(), data: f'{{"rows": [\n{lines}\n]}}\n'.encode()})


def _without_goal(record: Record) -> Record:
    return {key: value for key, value in record.items() if key not in ("goal", "met")}


def _rounded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _rounded(entry) for key, entry in value.items()}
    return round(value, 3) if isinstance(value, float) else value


def _tables(rows: Sequence[Record]) -> Iterator[str]:
    for caption, jobs in TABLES.items():
        found = [(job, least) for job in jobs if (least := _least_ratios(job, rows))]
        every = (f"{name}, {method}" for name in _TARGETS.values() for method in _METHODS)
        columns = [column for column in every if any(column in least for _, least in found)]
        lines = tuple((job.title, *_cells(least, columns)) for job, least in found)
        if lines:
            yield as_markdown(Table(caption, ("Job", "Peer", *columns), lines, frozenset(columns)))


def _cells(least: Mapping[str, Record], columns: Sequence[str]) -> Iterator[str]:
    """The first column's peer, and the ratios. One against another peer names it."""
    yield (peer := _peer(next(least[column] for column in columns if column in least)))
    for record in map(least.get, columns):
        other = f" ({_peer(record)})" if record and _peer(record) != peer else ""
        yield f"{record['ratio']:.2f}{other}" if record else ""


def _least_ratios(job: Shown, rows: Sequence[Record]) -> dict[str, Record]:
    """For each column, the row of the fastest peer. Our own C is no peer."""
    matching = (r for r in rows if r["spec"] == job.spec and re.fullmatch(job.rows, r["row"]))
    compared = [r for r in matching if r["target"] in _TARGETS and r["ratio"] and _peer(r) != "target c"]
    compared.sort(key=lambda record: -record["ratio"])
    return {f"{_TARGETS[record['target']]}, {record['method']}": record for record in compared}


def _peer(record: Record) -> str:
    """Without its version, which the data keeps."""
    return re.split(r" \d| of ", record["peer"]["name"].removeprefix("faster of "))[0]
