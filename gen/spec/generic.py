"""Expands `[for_each]`, by which a library states a formula or a program once for several fields."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .place import Place, string, symbol_name, table

MAX_INSTANCES = 8


def read_instances(value: object, place: Place) -> list[dict[str, str]]:
    """What each placeholder stands for, in each instance."""
    columns = {word: column for word, column in table(value, place).items() if word != "use"}
    for word, column in columns.items():
        if not re.fullmatch(r"[A-Z]{2,16}", word):
            raise place.at(word).error("a placeholder is 2 to 16 capital letters")
        if not isinstance(column, list) or not 1 <= len(column) <= MAX_INSTANCES:
            raise place.at(word).error(f"expected a list of 1 to {MAX_INSTANCES} names")
        if len(column) != len(next(iter(columns.values()))):
            raise place.at(word).error("each placeholder needs the same number of names")
        for name in column:
            symbol_name(string(name, place.at(word)), place.at(word))
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def expand(entries: Mapping[str, Any], instances: list[dict[str, str]]) -> Iterator[tuple[str, Any]]:
    """An entry with a placeholder in its name stands for one entry in each instance."""
    for name, value in entries.items():
        if instances and _fill(name, instances[0]) != name:
            yield from ((_fill(name, words), _fill(value, words)) for words in instances)
        else:
            yield name, value


def _fill(value: Any, words: Mapping[str, str], depth: int = 0) -> Any:
    """A placeholder is a whole name, or a part of one between underscores."""
    if isinstance(value, str):
        return re.sub(r"[A-Za-z0-9]+", lambda word: words.get(word[0], word[0]), value)
    if depth > 4:  # No key takes anything so deep, and its reader says so.
        return value
    if isinstance(value, list):
        return [_fill(item, words, depth + 1) for item in value]
    if isinstance(value, dict):
        return {_fill(key, words): _fill(item, words, depth + 1) for key, item in value.items()}
    return value
