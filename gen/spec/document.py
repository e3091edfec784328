"""Finds a spec's files, reads them as TOML, and merges its libraries into it."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ... import specs
from .assumptions import ASSUMPTION_KEYS
from .generic import expand, read_instances
from .integers import describe
from .limits import MAX_FILES, MAX_KEY_PARTS, MAX_SPEC_BYTES
from .model import BASE
from .place import Place, shorten, string, strings, table

FORMAT = 1
SHIPPED = Path(specs.__file__).parent
# Not a bare path, which a user's own library could have too.
LIBRARY_LABEL = "lanegen's specs/"
EXPORT_KEYS = ("layouts", "arrays", "pin", "unreduced")

_SECTIONS = ("constants", "fields", "formulas", "programs", "procedures", "extensions", "answers")
_ROOT_TABLES = ("ring", "polynomial")
_KEYS = ("format", "name", "description", "license", "use", "targets", "for_each", *_ROOT_TABLES, *_SECTIONS)
_FORMULA_KEYS = ("doc", "inputs", "outputs", "operator", "body", "equals", *ASSUMPTION_KEYS, *EXPORT_KEYS)
# For a line that is not TOML.
_HINTS = (
    (r"\r", "its lines end in CR alone; save the file with LF or CRLF"),
    (r"\A: ```", "delete the lines of ``` round the spec"),
    (r"(?![ \t])\s|[\u200b\ufeff]", "type a plain space in place of the special one"),
    (r"[\u2018\u2019\u201c\u201d]", 'type straight quotes (") in place of curly ones'),
    (r"\A[^\"']*=[^\"']*[*^+][^\"']*\Z", "an expression goes in quotes"),
)


@dataclass(frozen=True)
class Source:
    """One file. `label` is what messages call it; `path` is None for a bare prime."""

    label: str
    path: Path | None
    keys: Mapping[str, Any]
    size: int = 0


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


def toml_files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_shipped(path: Path) -> Source:
    return read_source(path, ("specs/" if path.parent == SHIPPED else f"{LIBRARY_LABEL}lib/") + path.name)


def read_source(path: Path, label: str) -> Source:
    place = Place(label)
    data = _read_bytes(path, place)
    keys = _decode(data, place)
    version = keys.get("format")
    if type(version) is not int or version < 1:
        problem = "this key is missing" if version is None else "expected a version number, with no quotes"
        raise place.at("format").error(f"{problem}; begin the file with format = {FORMAT}")
    if version > FORMAT:
        raise place.at("format").error(
            f"format {describe(version)} needs a newer lanegen; this one reads format {FORMAT}"
        )
    _check_placement(keys, place)
    table(keys, place, _KEYS)
    string(keys.get("description", ""), place.at("description"))
    return Source(label, path.resolve(), keys, len(data))


def _check_placement(keys: Mapping[str, Any], place: Place) -> None:
    """The usual first mistakes, for which a message about an unknown key or a wrong type would not help."""
    for key in sorted(keys.keys() & {"prime", "modulus"}):
        raise place.at(key).error('the prime goes under [fields], as fp = { modulus = "..." }')
    for section, entries in keys.items():
        if section != "for_each" and isinstance(entries, dict) and isinstance(entries.get("use"), list):
            raise place.at(section).at("use").error("move this line above the first [table]")


def merge(root: Source) -> Document:
    """A file may replace what its libraries define. Two unrelated libraries may not disagree."""
    sources = _in_order(root)
    # Only a shipped spec can have these and be used. They hold unless the spec has its own.
    inherited = {key: s.keys[key] for s, _ in sources for key in ("targets", *_ROOT_TABLES) if key in s.keys}
    root = replace(root, keys={**root.keys, **inherited})
    if "ring" in root.keys:
        del sources[0]
    else:
        fields = _merged(sources, ["fields"])["fields"]
        others = [n for n, f in fields.items() if n != BASE and is_prime_field(n, table(f.value, f.place))]
        sources[0] = _for_fields(sources[0][0], others), set()
    return Document(root, **_merged(sources, _SECTIONS))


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
    for key in _ROOT_TABLES:
        if key in library.keys and not is_shipped:
            raise Place(library.label, key).error(f"a library cannot state a {key}; the spec does")
    if len(others) >= MAX_FILES:
        raise place.error(f"the spec has more than {MAX_FILES} files")
    check_size(library.size + sum(other.size for other in others), place)


def check_size(size: int, place: Place) -> None:
    if size > MAX_SPEC_BYTES:
        raise place.error(f"the spec, with its libraries, is larger than {MAX_SPEC_BYTES // 1024} KiB")


def _read_bytes(path: Path, place: Place) -> bytes:
    if os.path.isdir(path):
        raise place.error("this is a folder, not a spec file")
    # Opening a pipe or a device could wait for ever.
    if not os.path.isfile(path):
        raise place.error("this is not a regular file" if os.path.exists(path) else "there is no such file")
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_SPEC_BYTES + 1)
    except OSError as error:
        raise place.error(f"cannot read the file: {error.strerror}") from None
    check_size(len(data), place)
    return data


def _decode(data: bytes, place: Place) -> dict[str, Any]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise place.on_line(line).error("this is not UTF-8 text; save the file as UTF-8") from None
    check_keys(text, place)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The line itself, since a message shows what an editor hides, such as a no-break space.
        where = re.search(r"at line (\d+), column \d+\)$", str(error))
        culprit = ": " + shorten(text.split("\n")[int(where[1]) - 1].strip(" \r")) if where else ""
        hint = next((f"; {hint}" for pattern, hint in _HINTS if re.search(pattern, culprit)), "")
        raise place.error(f"invalid TOML: {str(error)[-200:]}{culprit}{hint}") from None
    except ValueError:
        raise place.error("a decimal number has too many digits") from None
    except RecursionError:
        raise place.error("tables or lists are nested too deeply") from None


def check_keys(text: str, place: Place) -> None:
    """tomllib takes quadratic time and memory in the parts of a dotted key."""
    for number, line in enumerate(text.split("\n"), 1):
        if len(re.findall(r"""\.[ \t]*[\w"'-]""", line)) > MAX_KEY_PARTS:
            raise place.on_line(number).error(f"a line has more than {MAX_KEY_PARTS} parts between dots")
