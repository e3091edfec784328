"""Finds a spec's libraries, and merges them into it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .assumptions import ASSUMPTION_KEYS
from .generic import expand, read_instances
from .limits import MAX_FILES
from .model import BASE
from .place import Place, shorten, strings, table
from .source import (
    LIBRARY_LABEL,
    ROOT_TABLES,
    SECTIONS,
    SHIPPED,
    Source,
    check_size,
    read_shipped,
    read_source,
    toml_files,
)

EXPORT_KEYS = ("layouts", "arrays", "pin", "unreduced")
_FORMULA_KEYS = ("doc", "inputs", "outputs", "operator", "body", "equals", *ASSUMPTION_KEYS, *EXPORT_KEYS)


@dataclass(frozen=True)
class Entry:
    """One named part of a section. `changed` holds the keys that another file set, and where."""

    value: Any
    place: Place
    changed: Mapping[str, Place] = field(default_factory=dict)

    def place_of(self, key: str) -> Place:
        return self.changed.get(key, self.place).at(key)


@dataclass(frozen=True)
class Document:
    root: Source
    constants: Mapping[str, Entry]
    fields: Mapping[str, Entry]
    formulas: Mapping[str, Entry]
    programs: Mapping[str, Entry]
    procedures: Mapping[str, Entry]
    extensions: Mapping[str, Entry]
    answers: Mapping[str, Entry]


def merge(root: Source) -> Document:
    """A file may replace what its libraries define. Two unrelated libraries may not disagree."""
    sources = _in_order(root)
    # Only a shipped spec can have these and be used. They hold unless the spec has its own.
    inherited = {key: s.keys[key] for s, _ in sources for key in ("targets", *ROOT_TABLES) if key in s.keys}
    root = replace(root, keys={**root.keys, **inherited})
    if "ring" in root.keys:
        del sources[0]
    else:
        fields = _merged(sources, ["fields"])["fields"]
        others = [n for n, f in fields.items() if n != BASE and is_prime_field(n, table(f.value, f.place))]
        sources[0] = _for_fields(sources[0][0], others), set()
    return Document(root, **_merged(sources, SECTIONS))


def is_prime_field(name: str, keys: Mapping[str, Any]) -> bool:
    return name == BASE or ("over" not in keys and "parts" not in keys)


def _for_fields(library: Source, names: Sequence[str]) -> Source:
    """The library of fp, with its formulas again for other prime fields. They export only arrays."""
    formulas = library.keys["formulas"]
    plain = {name: value | {"layouts": []} for name, value in formulas.items()}
    copies = dict(expand(plain, [{BASE: name} for name in names])) if names else {}
    return replace(library, keys={**library.keys, "formulas": formulas | copies})


def _merged(sources: Sequence[tuple[Source, set[str]]], wanted: Sequence[str]) -> dict[str, dict[str, Entry]]:
    sections: dict[str, dict[str, Entry]] = {section: {} for section in wanted}
    for source, libraries in sources:
        instances = read_instances(source.keys.get("for_each", {}), Place(source.label, "for_each"))
        for section, entries in sections.items():
            place = Place(source.label, section)
            for name, value in expand(table(source.keys.get(section, {}), place), instances):
                new, old = Entry(value, place.at(name)), entries.get(name)
                if _only_exports(section, new):
                    if old is None:
                        raise new.place.unknown(
                            f"library {section[:-1]} (it has no body here)", name, entries
                        )
                    changed = {**old.changed, **dict.fromkeys(value, new.place)}
                    entries[name] = replace(old, value={**old.value, **value}, changed=changed)
                elif old is None or old.place.file in libraries:
                    entries[name] = new
                elif old.value != value:
                    raise new.place.error(f"{old.place.file} also defines this, and differently")
    return sections


def _only_exports(section: str, entry: Entry) -> bool:
    if section != "formulas":
        keys = table(entry.value, entry.place) if section == "programs" else {}
        return bool(keys) and all(key in ("exports", "internal") for key in keys)
    keys = table(entry.value, entry.place, _FORMULA_KEYS)
    return bool(keys) and all(key in EXPORT_KEYS for key in keys)


def _in_order(root: Source) -> list[tuple[Source, set[str]]]:
    """Each file once, after its libraries, with the labels of all that it uses, however indirectly."""
    shipped = toml_files(SHIPPED) | toml_files(SHIPPED / "lib")
    base = read_shipped(shipped["fp"])
    # A library that is used under [for_each] is there once for each file that does so.
    done: dict[tuple[Path | None, str], tuple[Source, set[str]]] = {(base.path, ""): (base, set())}

    def visit(chain: list[Source], filled_by: str) -> None:
        source, used = chain[-1], {base.label}
        for name, place, columns in _uses(source):
            path, label = _locate(name, source, shipped, place)
            if path in (user.path for user in chain):
                cycle = " -> ".join([*(user.label for user in chain), label])
                raise place.error(f"libraries use each other: {cycle}")
            key = path, source.label if columns else ""
            if key not in done:
                library = _with_columns(read_source(path, label), columns, place)
                _check_library(library, [*chain, *(other for other, _ in done.values())], place)
                visit([*chain, library], key[1])
            used |= {done[key][0].label, *done[key][1]}
        done[source.path, filled_by] = (source, used)

    visit([root], "")
    return list(done.values())


def _uses(source: Source) -> Iterator[tuple[str, Place, Mapping[str, Any]]]:
    """Each library's name, where it is named, and the placeholders that it is given."""
    place = Place(source.label, "use")
    yield from ((name, place, {}) for name in strings(source.keys.get("use", []), place))
    place = Place(source.label, "for_each")
    columns = dict(table(source.keys.get("for_each", {}), place))
    names = strings(columns.pop("use", []), place.at("use"))
    if names and not read_instances(columns, place):
        raise place.at("use").error(
            "there is no placeholder to give them; move this line above the first [table]"
        )
    yield from ((name, place.at("use"), columns) for name in names)


def _with_columns(library: Source, columns: Mapping[str, Any], place: Place) -> Source:
    if columns and "for_each" in library.keys:
        raise place.error(f"{library.label} has a [for_each] of its own; name it in the file's first `use`")
    return replace(library, keys={**library.keys, "for_each": columns}) if columns else library


def _locate(name: str, user: Source, shipped: Mapping[str, Path], place: Place) -> tuple[Path, str]:
    if not name.lower().endswith(".toml"):
        if name.lower() not in shipped:
            raise place.unknown("library (a file's name ends in .toml)", name, shipped)
        path = shipped[name.lower()]
        return path.resolve(), LIBRARY_LABEL + path.relative_to(SHIPPED).as_posix()
    assert user.path is not None
    path = user.path.parent / name
    if not os.path.isfile(path):
        raise place.error(f"there is no file '{shorten(name)}' beside this one")
    return path.resolve(), os.path.normpath(os.path.join(os.path.dirname(user.label), name))


def _check_library(library: Source, others: list[Source], place: Place) -> None:
    is_shipped = library.label.startswith(LIBRARY_LABEL)
    if "targets" in library.keys and not is_shipped:
        raise Place(library.label, "targets").error("a library cannot choose targets; the spec does")
    for key in ROOT_TABLES:
        if key in library.keys and not is_shipped:
            raise Place(library.label, key).error(f"a library cannot state a {key}; the spec does")
    if len(others) >= MAX_FILES:
        raise place.error(f"the spec has more than {MAX_FILES} files")
    check_size(library.size + sum(other.size for other in others), place)
