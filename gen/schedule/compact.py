"""Several targets' schedules as JSON, in the short form that a manifest records.

Most decisions are numbered by round, and a formula often has the same rounds on every target. So "products 1"
and "products 2" become one list under "products #", with null for a round that has no such decision. In place
of a list that an earlier target has for the same kernel stands {"as": that target}. Counts are a bare list
where they have the names of the kernel's before.

Rounds run in the order of their lines, which lists would lose. So "#" has a letter for each line: "a" if it
comes from the table's first key, "b" from its second, and so on.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import chain
from string import ascii_letters
from typing import Any

from .file import from_tables, to_tables
from .model import Schedule

_NUMBERED = re.compile(r"([^#]*? )([1-9]\d{0,3})((?: [^#]*)?)")
_ORDER = "#"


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

    def own(name: str, key: str, value: Any) -> Any:
        return document[value["as"]][name][key] if "#" in key and isinstance(value, dict) else value

    def kernels(tables: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
        named: list[str] = []
        for name, table in tables.items():
            counts = table.get("counts", {})
            counts = dict(zip(named, counts, strict=True)) if isinstance(counts, list) else counts
            named = list(counts) or named
            yield name, _unlisted({key: own(name, key, v) for key, v in table.items()} | {"counts": counts})

    return {target: from_tables(target, dict(kernels(tables)), file) for target, tables in document.items()}


def _listed(table: Mapping[str, Any]) -> dict[str, Any]:
    """Or the table as it is, if lists cannot keep the order of its lines."""
    listed: dict[str, Any] = {}
    homes = []
    for key, value in table.items():
        if numbered := _NUMBERED.fullmatch(key):
            before, number, after = numbered.groups()
            homes.append(f"{before}#{after}")
            values = listed.setdefault(homes[-1], [])
            values += [None] * (int(number) - len(values))
            values[int(number) - 1] = value
        else:
            homes.append(key)
            listed[key] = value
    if list(_unlisted(listed)) != list(table) and len(listed) <= len(ascii_letters):
        letters = dict(zip(listed, ascii_letters, strict=False))
        listed[_ORDER] = "".join(letters[home] for home in homes)
    return listed if list(_unlisted(listed)) == list(table) else dict(table)


def _unlisted(listed: Mapping[str, Any]) -> dict[str, Any]:
    lines = [
        [(key.replace("#", str(n)), each) for n, each in enumerate(value, 1) if each is not None]
        if isinstance(value, list)
        else [(key, value)]
        for key, value in listed.items()
        if key != _ORDER
    ]
    if _ORDER not in listed:
        return dict(chain.from_iterable(lines))
    places = [ascii_letters.index(letter) for letter in listed[_ORDER]]
    if sorted(places) != [place for place, own in enumerate(lines) for _ in own]:
        raise ValueError(listed[_ORDER])
    left = [iter(own) for own in lines]
    return dict(next(left[place]) for place in places)
