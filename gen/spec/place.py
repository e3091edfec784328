"""Where in a spec something stands, and the checks that every key and name goes through."""

import keyword
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..errors import UserError, did_you_mean

MAX_NAME_LENGTH = 48


@dataclass(frozen=True)
class Place:
    """`line` counts within a text of several lines, and is 0 elsewhere."""

    file: str
    key: str = ""
    line: int = 0

    def at(self, key: str) -> "Place":
        return Place(self.file, f"{self.key}.{shorten(key)}" if self.key else shorten(key))

    def on_line(self, line: int) -> "Place":
        return replace(self, line=line)

    def error(self, cause: str) -> UserError:
        return UserError(self.file, self.key, f"line {self.line}: {cause}" if self.line else cause)

    def unknown(self, kind: str, word: str, known: Iterable[str]) -> UserError:
        return self.error(f"unknown {kind} '{shorten(word)}'{suggestion(word, known)}")


def shorten(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:40]}...{text[-12:]}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message: the nearest known word, or else all of them if they are few."""
    choices = sorted(set(known))
    listed = f"; the choices are {', '.join(choices)}" if 0 < len(choices) <= 12 else ""
    return did_you_mean(shorten(word), choices) or listed


def table(value: object, place: Place, keys: Collection[str] | None = None) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise place.error("expected a table, as in { key = value }")
    if keys is not None:
        for key in value:
            if key not in keys:
                raise place.unknown("key", key, keys)
    return value


def string(value: object, place: Place) -> str:
    if value is None:
        raise place.error("this key is missing")
    if not isinstance(value, str):
        raise place.error("expected text in quotes")
    return value


def number(value: object, allowed: range, place: Place) -> int:
    if value is None:
        raise place.error("this key is missing")
    if type(value) is not int or value not in allowed:
        raise place.error(f"expected a number from {allowed.start} to {allowed.stop - 1}, without quotes")
    return value


def strings(value: object, place: Place) -> tuple[str, ...]:
    """A list without repeats. One string stands for a list of one."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise place.error('expected a list of names in quotes, as in ["a", "b"]')
    return tuple(dict.fromkeys(items))


def variable_name(name: str, place: Place) -> str:
    """The name of a constant or a parameter. Capitals are allowed, since papers write X1 and Z2."""
    return _name(name, r"[A-Za-z][A-Za-z0-9_]*", "ASCII letters, digits and _", place, in_formulas=True)


def symbol_name(name: str, place: Place) -> str:
    """The name of a field or a formula, which becomes part of C symbols."""
    rule = "lower-case ASCII letters and digits, joined by single _"
    return _name(name, r"[a-z][a-z0-9]*(_[a-z0-9]+)*", rule, place, in_formulas=True)


def spec_name(name: str, place: Place) -> str:
    """The name of a spec, which also names a folder and its files."""
    if re.fullmatch(r"con|prn|aux|nul|(com|lpt)[0-9]", name):
        raise place.error(f"'{name}' cannot name a folder on Windows; choose another name")
    rule = "lower-case ASCII letters and digits, joined by single - or _"
    return _name(name, r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", rule, place, in_formulas=False)


def require_short(name: str, place: Place) -> None:
    if len(name) > MAX_NAME_LENGTH:
        raise place.error(f"the name '{shorten(name)}' is longer than {MAX_NAME_LENGTH} characters")


def _name(name: str, pattern: str, rule: str, place: Place, *, in_formulas: bool) -> str:
    require_short(name, place)
    if not re.fullmatch(pattern, name):
        raise place.error(f"'{name}' cannot be a name: use {rule}, and begin with a letter")
    if in_formulas and keyword.iskeyword(name):
        raise place.error(f"'{name}' is a reserved word; choose another name")
    return name
