"""Mistakes in what a spec gives a shipped library, named by the spec's key and not by the library's line.

A bad constant fails only where a library uses it, in text that the user never wrote. So the names on the
failing line are traced back, through the library's variables and constants, to those that the spec defines.
"""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from ..errors import UserError
from .document import Document, Entry, merge
from .model import BASE
from .source import LIBRARY_LABEL, SHIPPED, read_shipped, toml_files


@contextmanager
def blaming_the_spec(document: Document) -> Iterator[None]:
    """A shipped library is right, so an error in one comes from a value that the spec gave it, or did not."""
    try:
        yield
    except UserError as error:
        if not error.file.startswith(LIBRARY_LABEL):
            raise
        raise _unfilled(document, error) or _missing(document, error) or _unsuited(document, error) from None


def check_spelling(document: Document) -> None:
    """A misspelt setting would be a new constant that nothing reads, and the default would stay in force."""
    defaults = [name for name, entry in document.constants.items() if _is_shipped(entry)]
    if not defaults:
        return
    entries = (entry.value for section in _sections(document).values() for entry in section.values())
    used = set(_words([*entries, document.root.keys.get("polynomial"), document.root.keys.get("ring")]))
    for name, entry in document.constants.items():
        unused = name not in used and not _is_shipped(entry)
        if unused and (nearest := difflib.get_close_matches(name, defaults, n=1, cutoff=0.9)):
            raise entry.place.error(f"nothing uses this; did you mean '{nearest[0]}'?")


def _unfilled(document: Document, error: UserError) -> UserError | None:
    """A library that is written for placeholders, and was named in the first `use`."""
    if not (placeholder := re.match(r"(?:formulas|programs|procedures)\.([A-Z]{2,})_", error.key)):
        return None
    cause = f"{error.file} needs {placeholder[1]}; name it in the `use` of a [for_each] that lists that"
    return UserError(document.root.label, "use", cause)


def _missing(document: Document, error: UserError) -> UserError | None:
    unknown = re.search(r"unknown [a-z ]+ '(\w+)'", error.cause)
    if not unknown:
        return None
    name = unknown[1]
    cause = f"{error.file} needs '{name}', which the spec does not define"
    if providers := [library for library in toml_files(SHIPPED / "lib") if _defines(library, name)]:
        cause += f"; one of these libraries does: {', '.join(providers)}"
    return UserError(document.root.label, "use", cause)


def _defines(library: str, name: str) -> bool:
    source = read_shipped(SHIPPED / "lib" / f"{library}.toml")
    found = (section.get(name) for section in _sections(merge(source)).values())
    return any(entry and entry.place.file == source.label for entry in found)


def _unsuited(document: Document, error: UserError) -> UserError:
    section, name, key, *_ = (*error.key.split("."), "", "")
    entry = _sections(document).get(section, {}).get(name)
    whole = entry.value if entry else ""
    part = whole.get(key, whole) if isinstance(whole, Mapping) else whole
    variables: dict[str, list[str]] = {}
    if (line := re.match(r"line (\d+):", error.cause)) and isinstance(part, str):
        *above, part = part.split("\n")[: int(line[1])]
        for left, _, right in (text.partition(" = ") for text in above):
            for variable in _words(left):
                variables.setdefault(variable, []).extend(_words(right))
    given = _given(document, _words(part), variables)
    file = given[0].place.file if given else document.root.label
    keys = ", ".join(entry.place.key for entry in given if entry.place.file == file)
    return UserError(file, keys or "use", f"does not suit {error}")


def _given(document: Document, names: Iterable[str], variables: Mapping[str, list[str]]) -> list[Entry]:
    """The spec's own constants, and its prime, that these names stand on. `variables` are a body's."""
    entries = {**document.constants, "p": document.fields[BASE]}
    pending, seen, given = list(names), set(), []
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        pending += variables.get(name, [])
        if name in entries and _is_shipped(entries[name]):
            pending += _words(entries[name].value)
        elif name in entries:
            given.append(entries[name])
    return sorted(given, key=lambda entry: entry.place.key)


def _words(value: object) -> Iterator[str]:
    """Every name in the expressions of a TOML value."""
    pending = [value]
    while pending:
        match pending.pop():
            case str(text):
                yield from re.findall(r"[A-Za-z]\w*", re.sub(r"#.*", "", text), re.ASCII)
            case list(items):
                pending += items
            case dict(keys):
                pending += [item for key, item in keys.items() if key != "doc"]


def _sections(document: Document) -> dict[str, Mapping[str, Entry]]:
    names = ("constants", "fields", "formulas", "programs", "procedures")
    return {name: getattr(document, name) for name in names}


def _is_shipped(entry: Entry) -> bool:
    return entry.place.file.startswith(LIBRARY_LABEL)
