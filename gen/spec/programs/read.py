"""Reads the `[programs.NAME]` tables: signatures, bodies, exports and samples."""

import ast
import graphlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ...program import ir
from ...program.flow import check_flow
from ..document import Entry
from ..parse import parse_expression, parse_program
from ..place import Place, shorten, string, symbol_name, table
from ..slips import Slips, hinting_at_commas
from ..unused import check_used
from .builtins import BUILTINS
from .context import Context
from .expressions import evaluate
from .interface import read_exports, read_samples
from .recoding import FEEDS
from .scope import Scope
from .statements import lower_body
from .values import Mistake

MAX_PROGRAMS = 256
MAX_PARAMETERS = 32
# Of expressions, and of loops, branches and calls together. Later passes recurse over both.
MAX_NESTING = 64

_KEYS = ("doc", "inputs", "outputs", "body", "exports", "internal", "samples")
_RESERVED = (
    *(name for name, builtin in BUILTINS.items() if not builtin.yields),
    *FEEDS,
    "fold",
    "precompute",
    "range",
    "enumerate",
)


def read_programs(entries: Mapping[str, Entry], context: Context, slips: Slips) -> dict[str, ir.Program]:
    """The programs, each after those that it calls. Their inline arithmetic is added to the context."""
    bodies: dict[str, list[ast.stmt]] = {}
    for name, entry in entries.items():
        table(entry.value, entry.place, _KEYS)
        if len(bodies) == MAX_PROGRAMS:
            raise entry.place.error(f"there are more than {MAX_PROGRAMS} programs")
        if symbol_name(name, entry.place) in (*_RESERVED, *context.formulas, *context.fields):
            raise entry.place.error(f"'{name}' is already the name of a built-in, a formula or a field")
        place = entry.place.at("body")
        bodies[name] = parse_program(string(entry.value.get("body"), place), place, slips)
    programs: dict[str, ir.Program] = {}
    for name in _order(bodies, entries):
        programs[name] = _read(name, entries[name], bodies[name], Scope(context, programs))
    for name, program in programs.items():
        samples = read_samples(entries[name].value.get("samples", {}), program, programs, entries[name].place)
        programs[name] = replace(program, samples=samples)
    _sorted(
        {n: [s for names in p.samples.values() for s in names] for n, p in programs.items()},
        entries,
        "samples",
    )
    check_flow(programs, context.lines, context.sizes)
    for name, program in programs.items():
        check_used(bodies[name], program.inputs, program.outputs, entries[name].place.at("body"), slips)
    return programs


def _order(bodies: Mapping[str, list[ast.stmt]], entries: Mapping[str, Entry]) -> list[str]:
    calls: dict[str, dict[str, int]] = {name: {} for name in bodies}
    depths = dict.fromkeys(bodies, 0)
    for name, body in bodies.items():
        for node, depth, blocks, line in _walk(body):
            if max(depth, blocks) > MAX_NESTING:
                place = entries[name].place.at("body").on_line(line)
                raise place.error(f"this is nested more than {MAX_NESTING} deep")
            depths[name] = max(depths[name], blocks)
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                for callee in node.args[:2] if node.func.id == "fold" else [node.func]:
                    if isinstance(callee, ast.Name) and callee.id in bodies:
                        calls[name][callee.id] = line
    order = _sorted({name: list(callees) for name, callees in calls.items()}, entries, "body", calls)
    for name in order:
        depths[name] += max((depths[callee] for callee in calls[name]), default=0)
        if depths[name] > MAX_NESTING:
            raise entries[name].place.at("body").error(f"calls and blocks nest more than {MAX_NESTING} deep")
    return order


def _sorted(
    graph: Mapping[str, list[str]],
    entries: Mapping[str, Entry],
    key: str,
    lines: Mapping[str, Mapping[str, int]] | None = None,
) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        place = entries[cycle[0]].place.at(key).on_line(lines[cycle[0]][cycle[1]] if lines else 0)
        raise place.error(f"programs cannot be recursive: {shorten(' -> '.join(cycle))}") from None


def _walk(body: list[ast.stmt]) -> Iterator[tuple[ast.AST, int, int, int]]:
    """Each node, with its depth in an expression, the number of statements around it, and its line."""
    pending: list[tuple[ast.AST, int, int, int]] = [(node, 0, 1, node.lineno) for node in reversed(body)]
    while pending:
        node, depth, blocks, line = pending.pop()
        yield node, depth, blocks, line
        pending += [
            (
                child,
                depth + isinstance(child, ast.expr),
                blocks + isinstance(child, ast.stmt),
                getattr(child, "lineno", line),
            )
            for child in ast.iter_child_nodes(node)
        ]


@contextmanager
def _blaming(context: Context, place: Place) -> Iterator[None]:
    context.place = place
    try:
        yield
    except Mistake as mistake:
        raise context.place.error(str(mistake)) from None


def _read(name: str, entry: Entry, body: list[ast.stmt], scope: Scope) -> ir.Program:
    keys, place = entry.value, entry.place
    inputs = _parameters(keys.get("inputs", {}), place.at("inputs"), scope)
    outputs = _parameters(keys.get("outputs", {}), place.at("outputs"), scope)
    if not outputs:
        raise place.at("outputs").error('name at least one, with its type, as in { r = "fp" }')
    for output, variable in outputs.items():
        if output in inputs:
            raise place.at("outputs").error(f"'{output}' is already the name of an input")
        if variable.kind == "public" or variable.itemized:
            raise place.at("outputs").at(output).error("an output cannot be public, or a list")
    scope.variables.update(inputs | outputs)
    scope.fixed.update(inputs)
    with hinting_at_commas(keys["body"], place.at("body")), _blaming(scope.context, place.at("body")):
        lower_body(scope, body, list(outputs))
    doc = string(keys.get("doc", ""), place.at("doc"))
    program = ir.Program(
        name, place.file, doc, scope.variables, tuple(inputs), tuple(outputs), tuple(scope.body), {}
    )
    exports = read_exports(keys.get("exports", {}), program, entry.place_of("exports"))
    internal = read_exports(keys.get("internal", {}), program, entry.place_of("internal"))
    internal = {name: mode for name, mode in internal.items() if name not in exports}
    derivations = tuple(scope.derivations)
    return replace(program, exports=exports | internal, internal=tuple(internal), derivations=derivations)


def _parameters(value: Any, place: Place, scope: Scope) -> dict[str, ir.Variable]:
    if len(table(value, place)) > MAX_PARAMETERS:
        raise place.error(f"there are more than {MAX_PARAMETERS}")
    parameters = {}
    for name, text in value.items():
        with _blaming(scope.context, place.at(name)):
            scope.context.check_name(name)
            node = parse_expression(string(text, place.at(name)), place.at(name))
            if any(depth > MAX_NESTING for _, depth, _, _ in _walk([ast.Expr(node, lineno=0)])):
                raise Mistake(f"this is nested more than {MAX_NESTING} deep")
            parameters[name] = scope.context.variable(node, lambda size: evaluate(scope, size))
    return parameters
