"""Reads the `[procedures.NAME]` tables, and adds the lane kernels that they call."""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import replace

from ...target import target_named
from ..document import Entry
from ..expressions import Scope
from ..model import Layout, Spec
from ..place import Place, string, symbol_name, table
from ..symbols import VERBS
from . import templates
from .keys import Keys
from .model import Procedure, lane_layout

MAX_PROCEDURES = 32


def with_procedures(spec: Spec, entries: Mapping[str, Entry], scope: Scope) -> Spec:
    procedures: dict[str, Procedure] = {}
    formulas = dict(spec.formulas)
    begun: set[str] = set()

    def find(name: str, place: Place) -> Procedure:
        if name not in entries:
            raise place.unknown("procedure", name, entries)
        if name not in procedures:
            if name in begun:
                raise place.error(f"procedures cannot be recursive, and {name} reaches itself")
            if len(begun) == MAX_PROCEDURES:
                raise place.error(f"there are more than {MAX_PROCEDURES} procedures")
            begun.add(name)
            keys = Keys(name, entries[name], spec, scope, find)
            procedures[name] = _read(keys, entries[name])
            formulas.update(keys.variants)
        return procedures[name]

    for name, entry in entries.items():
        find(name, entry.place)
    return _with_kernels(replace(spec, procedures=procedures, formulas=formulas))


def _read(keys: Keys, entry: Entry) -> Procedure:
    symbol_name(keys.name, entry.place)
    place = entry.place.at("template")
    known = [each.name for each in pkgutil.iter_modules(templates.__path__)]
    template = string(table(entry.value, entry.place).get("template"), place)
    if template not in known:
        raise place.unknown("template", template, known)
    exports = tuple(importlib.import_module(f"{templates.__name__}.{template}").describe(keys))
    table(entry.value, entry.place, keys.known)
    bound = keys.roles, keys.packed_fields, keys.links, keys.values, frozenset(keys.compact)
    return Procedure(keys.name, entry.place.file, template, exports, *bound)


def _with_kernels(spec: Spec) -> Spec:
    """Those that only a procedure asks for are internal, as are the conversions of their types."""
    roles = (role for procedure in spec.procedures.values() for role in procedure.roles.values())
    called = {role.operation for role in roles if role.lanes}
    widths = dict.fromkeys(target_named(name).lanes for name in spec.radices)
    layouts = [Layout(lane_layout(lanes), lanes, 1, 1) for lanes in widths]
    formulas = {
        name: replace(f, layouts=tuple(dict.fromkeys((*f.layouts, *layouts)))) if name in called else f
        for name, f in spec.formulas.items()
    }
    whole = replace(spec, formulas=formulas)
    return replace(whole, internal=spec.internal | (_lane_functions(whole) - _lane_functions(spec)))


def _lane_functions(spec: Spec) -> set[str]:
    return {
        f"{stem}_{layout.name}"
        for formula in spec.formulas.values()
        for layout in formula.layouts
        for field in (*formula.outputs.values(), *formula.inputs.values())
        for stem in (formula.name, *(f"{field}_{verb}" for verb in VERBS))
    }
