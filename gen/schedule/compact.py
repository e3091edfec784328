"""Several targets' schedules as JSON, in the short form that a manifest records.

Most decisions are numbered by round, and a formula often has the same rounds on every target. So "products 1"
and "products 2" become one list under "products #", with null for a round that has no such decision. In place
of a list that an earlier target has for the same kernel stands {"as": that target}. Counts are a bare list
where they have the names of the kernel's before.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .file import from_tables, to_tables
from .model import Schedule

_NUMBERED = re.compile(r"([^#]*? )([1-9]\d{0,3})((?: [^#]*)?)")


def compact(schedules: Mapping[str, Schedule]) -> dict[str, Any]:
    document: dict[str, Any] = {}
    first: dict[tuple[str, ...], str] = {}
    for target in sorted(schedules):
        document[target] = {name: _listed(table) for name, table in to_tables(schedules[target]).items()}
        named: list[str] = []
        for name, table in document[target].items():
            for key, value in table.items():
                if isinstance(value, list) and first.setdefault((name, key, *value), target) != target:
                    table[key] = {"as": first[name, key, *value]}
            counts = table["counts"]
            table["counts"] = list(counts.values()) if counts and list(counts) == named else counts
            named = list(counts) or named
    return document


def expand(document: Mapping[str, Any], file: str) -> dict[str, Schedule]:
    """Also reads plain tables, as a manifest of format 1 has them.

    Raises AttributeError, KeyError, TypeError or ValueError if the document has another shape.
    """

    def unlisted(name: str, table: Mapping[str, Any]) -> dict[str, Any]:
        plain: dict[str, Any] = {}
        for key, value in table.items():
            if "#" in key and isinstance(value, dict):
                value = document[value["as"]][name][key]
            if isinstance(value, list):
                plain |= {key.replace("#", str(n)): v for n, v in enumerate(value, 1) if v is not None}
            else:
                plain[key] = value
        return plain

    def kernels(tables: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
        named: list[str] = []
        for name, table in tables.items():
            counts = table.get("counts", {})
            counts = dict(zip(named, counts, strict=True)) if isinstance(counts, list) else counts
            named = list(counts) or named
            yield name, unlisted(name, {**table, "counts": counts})

    return {target: from_tables(target, dict(kernels(tables)), file) for target, tables in document.items()}


def _listed(table: Mapping[str, Any]) -> dict[str, Any]:
    listed: dict[str, Any] = {}
    for key, value in table.items():
        if numbered := _NUMBERED.fullmatch(key):
            before, number, after = numbered.groups()
            values = listed.setdefault(f"{before}#{after}", [])
            values += [None] * (int(number) - len(values))
            values[int(number) - 1] = value
        else:
            listed[key] = value
    return listed
