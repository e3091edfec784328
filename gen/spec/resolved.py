"""Writes a spec back as one file, with its libraries and the command line's choices inside it.

Expressions keep the text that their author gave them, so the result still reads like the paper.
"""

from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import Table

from ..target import IFMA
from ..toml import inline, section, sections
from .assumptions import ASSUMPTION_KEYS
from .document import Document, Entry
from .model import Formula, Spec
from .source import FORMAT


def write_resolved(spec: Spec, document: Document) -> str:
    head: dict[str, Any] = {"format": FORMAT, "name": spec.name}
    if "description" in document.root.keys:
        head["description"] = document.root.keys["description"]
    targets = {
        name: {key: value for key, value in (("radix", radix), ("method", spec.methods.get(name))) if value}
        | ({"narrow": True} if spec.narrow and name == IFMA.name else {})
        for name, radix in spec.radices.items()
    }
    formulas = {name: _formula(formula, document.formulas[name]) for name, formula in spec.formulas.items()}
    tables = {
        "constants": section(_values(document.constants)),
        "fields": section(_values(document.fields)),
        "targets": section(targets),
        "polynomial": section(document.root.keys.get("polynomial", {})),
        "ring": section(document.root.keys.get("ring", {})),
        "extensions": _named(_values(document.extensions)),
        "formulas": _named(formulas),
        "programs": _named(_values(document.programs)),
        "procedures": _named(_values(document.procedures)),
        "answers": sections(
            {names: _named(each) for names, each in _values(document.answers).items() if each}
        ),
    }
    text = tomlkit.document()
    for key, value in (head | {"license": spec.license}).items():
        text.add(key, inline(value))
    for key, table in tables.items():
        if table:
            text.add(key, table)
    return text.as_string()


def _formula(formula: Formula, entry: Entry) -> dict[str, Any]:
    stated, pins = entry.value, {", ".join(names): pin.name for names, pin in formula.pins.items()}
    return {
        **({"doc": formula.doc} if formula.doc else {}),
        "inputs": formula.inputs,
        "outputs": formula.outputs,
        **{key: stated[key] for key in ("operator", "body", *ASSUMPTION_KEYS, "equals") if key in stated},
        "layouts": [layout.name for layout in formula.layouts],
        "arrays": list(formula.arrays),
        **({"unreduced": formula.unreduced} if formula.unreduced else {}),
        **({"pin": pins} if pins else {}),
    }


def _named(tables: Mapping[str, Mapping[str, Any]]) -> Table:
    return sections({name: section(keys) for name, keys in tables.items() if keys})


def _values(entries: Mapping[str, Entry]) -> dict[str, Any]:
    return {name: _portable(entry.value) for name, entry in entries.items()}


def _portable(value: Any) -> Any:
    """Other readers of TOML need not take a long integer, so it becomes an expression."""
    if isinstance(value, Mapping):
        return {key: _portable(item) for key, item in value.items()}
    return hex(value) if isinstance(value, int) and value.bit_length() > 32 else value
