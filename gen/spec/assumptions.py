"""Reads the keys that qualify a formula's `equals`: `given`, `assume` and `up_to`."""

import ast
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .expressions import Scope, Value, as_element, read_value
from .limits import MAX_PARAMETERS
from .model import Assumptions
from .parse import names_in, parse_expression
from .place import string, strings, table
from .syntax import Expr, Name

ASSUMPTION_KEYS = ("given", "assume", "up_to")


def read_assumptions(
    keys: Mapping[str, Any],
    inputs: Mapping[str, str],
    outputs: Mapping[str, str],
    given: Mapping[str, str],
    scope: Scope,
    check_size: Callable[[Expr], object],
) -> tuple[Assumptions, Scope]:
    """The assumptions, and the scope in which `equals` is read. The scope's place is the formula's."""
    place = scope.place
    if both := [name for name in given if name in inputs]:
        raise place.at("given").error(f"'{both[0]}' is already the name of an input")
    variables: dict[str, Value] = {name: Name(field, name) for name, field in given.items()}
    scope = replace(scope, names=ChainMap(variables, dict(scope.names))).at(place.at("assume"))
    equations = strings(keys.get("assume", []), scope.place)
    if len(equations) > MAX_PARAMETERS:
        raise scope.place.error(f"there are more than {MAX_PARAMETERS} equations")
    unused = {**inputs, **given}
    definitions: dict[str, Expr] = {}
    relations = []
    for equation in equations:
        sides = equation.replace("==", "=").split("=")
        if len(sides) != 2:
            raise scope.place.error("each assumption is one equation, as in y^2 = x^3 + b")
        left, right = (parse_expression(side, scope.place) for side in sides)
        for name in names_in(right):
            unused.pop(name, None)
        if isinstance(left, ast.Name) and left.id in unused:
            value = definitions[left.id] = as_element(read_value(right, scope), scope)
            if not scope.field_tower().contains(unused[left.id], value.field):
                raise scope.place.error(f"{left.id} is in {unused[left.id]}, not in {value.field}")
        else:
            value = as_element(read_value(ast.BinOp(left, ast.Sub(), right), scope), scope)
            relations.append(value)
        check_size(value)
        for name in names_in(left):
            unused.pop(name, None)
    scales = _scales(keys.get("up_to", {}), outputs, scope.at(place.at("up_to")))
    return Assumptions(given, definitions, tuple(relations), scales), scope


def _scales(value: object, outputs: Mapping[str, str], scope: Scope) -> dict[tuple[str, ...], str]:
    place, tower = scope.place, scope.field_tower()
    scales = {}
    left = dict(outputs)
    for key, field in table(value, place).items():
        if string(field, place.at(key)) not in tower.fields:
            raise place.at(key).unknown("field", field, tower.fields)
        names = tuple(name.strip() for name in key.split(","))
        for name in names:
            if name not in left:
                raise place.unknown("output (each has one factor)", name, left)
            if not tower.scales(left.pop(name), field):
                raise place.at(key).error(f"{name} is in {outputs[name]}, which does not contain {field}")
        scales[names] = field
    return scales
