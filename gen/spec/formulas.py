"""Types each formula's body and meaning. A callee is typed on first use, so files need no order."""

import ast
import re
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .assumptions import ASSUMPTION_KEYS, read_assumptions
from .document import Entry
from .expressions import Scope, Value, as_element, read_values
from .limits import (
    MAX_BODY_OPERATIONS,
    MAX_CALL_DEPTH,
    MAX_FORMULAS,
    MAX_MEANING_OPERATIONS,
    MAX_OPERATORS,
    MAX_PARAMETERS,
)
from .model import Formula
from .parse import parse_expression, parse_statements
from .place import Place, require_short, string, symbol_name, table, variable_name
from .size import Size, measure
from .slips import Slips, hinting_at_commas
from .syntax import Assignment, Body, Constant, Expr, Name
from .tower import Tower
from .unused import DISCARD, check_used

_OPERAND_COUNTS = {"product": 2, "square": 1, "inverse": 1}
_LONG_CHAIN = f"formulas call each other more than {MAX_CALL_DEPTH} deep"


def read_formulas(
    entries: Mapping[str, Entry], scope: Scope, slips: Slips
) -> tuple[dict[str, Formula], dict[str, Size]]:
    """The formulas, not yet exported, and the size of each body."""
    if len(entries) > MAX_FORMULAS:
        raise scope.place.at("formulas").error(f"there are more than {MAX_FORMULAS:,} formulas")
    # Parsing is the slow part, so this is counted on the text.
    texts = (entry.value.get(key) for entry in entries.values() for key in ("body", "equals"))
    if sum(len(re.findall(r"[-+*/^,=(\[]", text)) for text in texts if isinstance(text, str)) > MAX_OPERATORS:
        raise scope.place.at("formulas").error(f"together they have more than {MAX_OPERATORS:,} operators")
    tower = scope.field_tower()
    for name, entry in entries.items():
        if symbol_name(name, entry.place) in tower.fields:
            raise entry.place.error(f"'{name}' is already the name of a field")
    reader = _Reader(entries, scope, read_operators(entries, tower), slips)
    return {name: reader.get(name, entry.place, 0) for name, entry in entries.items()}, reader.sizes


@dataclass(frozen=True)
class _Reader:
    entries: Mapping[str, Entry]
    scope: Scope
    operators: Mapping[tuple[str, str], str]
    slips: Slips
    done: dict[str, Formula] = field(default_factory=dict)
    sizes: dict[str, Size] = field(default_factory=dict)
    active: list[str] = field(default_factory=list)

    def names(self) -> list[str]:
        return list(self.entries)

    def operator(self, kind: str, field: str) -> str | None:
        return self.operators.get((kind, field))

    def find(self, name: str, place: Place, depth: int) -> Formula | None:
        return self.get(name, place, depth) if name in self.entries else None

    def get(self, name: str, place: Place, depth: int) -> Formula:
        if name not in self.done:
            if name in self.active:
                cycle = " -> ".join([*self.active[self.active.index(name) :], name])
                raise place.error(f"a formula cannot call itself: {cycle}")
            if len(self.active) > MAX_CALL_DEPTH:
                raise place.error(_LONG_CHAIN)
            self.active.append(name)
            self.done[name] = self._read(name, depth)
            self.active.pop()
        return self.done[name]

    def _read(self, name: str, depth: int) -> Formula:
        keys, place = self.entries[name].value, self.entries[name].place
        tower = self.scope.field_tower()
        inputs = _parameters(keys.get("inputs"), place.at("inputs"), tower)
        parameters: dict[str, Value] = {key: Name(field, key) for key, field in inputs.items()}
        assert isinstance(self.scope.names, dict)
        scope = replace(self.scope, names=ChainMap(parameters, self.scope.names), callees=self)
        scope = scope.over(next(iter(inputs.values())))
        _check_base(inputs, scope.at(place.at("inputs")))

        text = string(keys.get("body"), place.at("body"))
        inner = replace(scope, body_of=name).at(place.at("body"))
        statements = parse_statements(text, inner.place, scope.names, self.slips, counted="outputs" in keys)
        with hinting_at_commas(text, inner.place):
            body = _read_body(statements, inner, depth, numbered="\n" in text)
        # A body that has the stated meaning is right, whatever else it computes.
        if "equals" not in keys:
            check_used(statements, inputs, (), inner.place, self.slips)
        values = [*(value for step in body.assignments for value in step.values), *body.results]
        self.sizes[name] = self._measure(values, MAX_BODY_OPERATIONS, place.at("body"))
        outputs = _outputs(keys.get("outputs"), inputs, body.results, place, tower)
        with hinting_at_commas(text, inner.place):
            _check_results(body.results, outputs, inner.place, tower)
        if "operator" in keys and list(outputs.values()) != list(inputs.values())[:1]:
            raise place.at("operator").error("an operator has one result, in the field of its inputs")

        equals = assumptions = None
        if qualifiers := [key for key in ASSUMPTION_KEYS if key in keys]:
            if "equals" not in keys:
                raise place.at(qualifiers[0]).error("this qualifies 'equals', which is missing")
            given = _parameters(keys["given"], place.at("given"), tower) if "given" in keys else {}
            _check_base(given, scope.at(place.at("given")))
            assumptions, scope = read_assumptions(
                keys,
                inputs,
                outputs,
                given,
                scope.at(place),
                lambda value: self._measure([value], MAX_MEANING_OPERATIONS, place.at("assume")),
            )
        if "equals" in keys:
            scope = scope.at(place.at("equals"))
            meaning = string(keys["equals"], scope.place)
            tree = parse_expression(meaning, scope.place, counted=True)
            with hinting_at_commas(meaning, scope.place):
                equals = tuple(as_element(value, scope) for value in read_values(tree, scope, depth))
                self._measure(list(equals), MAX_MEANING_OPERATIONS, scope.place)
                _check_results(equals, outputs, scope.place, tower)
        doc = string(keys.get("doc", ""), place.at("doc"))
        formula = Formula(name, place.file, doc, inputs, outputs, body, equals, (), (), assumptions)
        return replace(formula, divides=self.sizes[name].divides)

    def _measure(self, values: list[Expr], limit: int, place: Place) -> Size:
        size = measure(values, self.scope.field_tower().fields, self.sizes, place)
        if size.calls > MAX_CALL_DEPTH:
            raise place.error(_LONG_CHAIN)
        # Copies count too, or a callee of nothing but copies could be inlined without limit.
        size = replace(size, operations=size.operations + len(values))
        if size.operations > limit:
            raise place.error(
                f"with its calls and powers expanded, this is {size.operations:,} base-field operations;"
                f" the limit is {limit:,}"
            )
        return size


def read_operators(entries: Mapping[str, Entry], tower: Tower) -> dict[tuple[str, str], str]:
    operators: dict[tuple[str, str], str] = {}
    for name, entry in entries.items():
        if "operator" not in entry.value:
            continue
        place = entry.place.at("operator")
        kind = string(entry.value["operator"], place)
        if kind not in _OPERAND_COUNTS:
            raise place.unknown("operator", kind, _OPERAND_COUNTS)
        fields = list(_parameters(entry.value.get("inputs"), entry.place.at("inputs"), tower).values())
        if fields != fields[:1] * _OPERAND_COUNTS[kind]:
            wanted = "two inputs in one field" if kind == "product" else "one input"
            raise place.error(f"the {kind} operator takes {wanted}")
        if (other := operators.setdefault((kind, fields[0]), name)) != name:
            raise place.error(f"{other} is already the {kind} of {fields[0]}")
    return operators


def _parameters(value: object, place: Place, tower: Tower) -> dict[str, str]:
    if not value:
        raise place.error('name at least one, with its field, as in { a = "fp" }')
    parameters = table(value, place)
    if len(parameters) > MAX_PARAMETERS:
        raise place.error(f"there are more than {MAX_PARAMETERS}")
    for name, field_name in parameters.items():
        variable_name(name, place)
        if string(field_name, place.at(name)) not in tower.fields:
            raise place.at(name).unknown("field", field_name, tower.fields)
    return dict(parameters)


def _check_base(parameters: Mapping[str, str], scope: Scope) -> None:
    for name, field_name in parameters.items():
        scope.at(scope.place.at(name)).require_base(field_name)


def _outputs(
    stated: object, inputs: Mapping[str, str], results: tuple[Expr, ...], place: Place, tower: Tower
) -> dict[str, str]:
    if stated is None:
        stem = "r"
        while True:
            names = [stem] if len(results) == 1 else [f"{stem}{i}" for i in range(len(results))]
            if inputs.keys().isdisjoint(names):
                break
            stem += "r"
        stated = {name: result.field for name, result in zip(names, results, strict=True)}
    outputs = _parameters(stated, place.at("outputs"), tower)
    for name in outputs:
        if name in inputs:
            raise place.at("outputs").error(f"'{name}' is already the name of an input")
    return outputs


def _check_results(results: tuple[Expr, ...], outputs: Mapping[str, str], place: Place, tower: Tower) -> None:
    if len(results) != len(outputs):
        raise place.error(f"this gives {len(results)} results, but the formula has {len(outputs)} outputs")
    for result, (name, field_name) in zip(results, outputs.items(), strict=True):
        if not tower.contains(field_name, result.field):
            raise place.error(f"this gives {name} in {result.field}, but that output is in {field_name}")


def _read_body(statements: Sequence[ast.stmt], outer: Scope, depth: int, *, numbered: bool) -> Body:
    assert isinstance(outer.names, ChainMap)
    bound: dict[str, Value] = {}
    outer = replace(outer, names=outer.names.new_child(bound))
    assignments: list[Assignment] = []
    for statement in statements:
        scope = outer.at(outer.place.on_line(statement.lineno)) if numbered else outer
        match statement:
            case ast.Return(ast.expr() as tree) | ast.Expr(tree) if statement is statements[-1]:
                results = [as_element(value, scope) for value in read_values(tree, scope, depth)]
                if results:
                    return Body(tuple(assignments), tuple(results))
                break
            case ast.Assign([target], tree):
                pass
            case ast.AugAssign(target, operator, operand):
                tree = ast.BinOp(target, operator, operand)
            case _:
                raise scope.place.error("expected 'name = value', or 'return value' on the last line")
        names, values = _targets(target, scope.place), read_values(tree, scope, depth)
        if len(names) != len(values):
            raise scope.place.error(f"{len(values)} values are assigned to {len(names)} names")
        if assignment := _bind(zip(names, values, strict=True), bound):
            assignments.append(assignment)
    raise outer.place.error("the body must end with 'return' and its results")


def _targets(target: ast.expr, place: Place) -> list[str]:
    items = target.elts if isinstance(target, ast.Tuple) else [target]
    names = [item.id for item in items if isinstance(item, ast.Name)]
    if len(names) != len(items):
        raise place.error("only names can be assigned to; build an element from all its coefficients")
    if any(names.count(name) > 1 for name in names if name != DISCARD):
        raise place.error("a name is assigned twice in one statement")
    for name in names:
        require_short(name, place)
    return names


def _bind(values: Iterable[tuple[str, Value]], bound: dict[str, Value]) -> Assignment | None:
    """A name for a constant leaves no assignment: its uses simplify as the constant itself would."""
    names, computed = [], []
    for name, value in values:
        if isinstance(value, int | Constant):
            bound[name] = value
        else:
            bound[name] = Name(value.field, name)
            names.append(name)
            computed.append(value)
    return Assignment(tuple(names), tuple(computed)) if computed else None
