"""What a program's public control flow tells before it runs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from random import Random

from ...program.ir import (
    COMPARISONS,
    Arithmetic,
    Branch,
    Compute,
    Fold,
    Lookup,
    Program,
    Public,
    PublicSum,
    Ref,
    Repeat,
    Reveal,
    Run,
    SetPublic,
    Statement,
    Variable,
)
from ...spec.model import BASE, Formula, Spec
from ...unit.buffers import Buffer


def local_buffers(program: Program, size: Callable[[Variable], int]) -> dict[str, Buffer]:
    """A variable lives from the first outermost statement that names it to the last."""
    buffers: dict[str, Buffer] = {}
    for position, statement in enumerate(program.body):
        for name in (name for inner in simple_statements([statement]) for name in _names(inner)):
            variable = program.variables[name]
            passed = name in (*program.inputs, *program.outputs)
            if variable.kind != "public" and not passed and not variable.values:
                buffers.setdefault(name, Buffer(size(variable), position, position)).last = position
    return buffers


def live_before(block: Sequence[Statement], after: Set[str]) -> set[str]:
    """The variables that may be read before a formula overwrites them."""
    live = set(after)
    for statement in reversed(block):
        if isinstance(statement, Compute):
            live -= {ref.name for ref in statement.outputs if ref.index is None}
            live |= {ref.name for ref in statement.inputs}
        elif isinstance(statement, Repeat):
            live |= live_before(statement.body, live)
        elif isinstance(statement, Branch):
            live = live_before(statement.then, live) | live_before(statement.otherwise, live)
        else:
            live.update(_names(statement))
    return live


def computed_formulas(program: Program) -> list[str]:
    return [s.formula for s in simple_statements(program.body) if isinstance(s, Compute)]


def called_formulas(spec: Spec) -> list[Formula]:
    """Over the prime field in view."""
    names = {name for program in called_programs(spec) for name in computed_formulas(program)}
    return sorted((f for f in spec.base_formulas if f.name in names), key=lambda formula: formula.name)


def called_bases(spec: Spec) -> list[str]:
    """fp, and the other prime fields that the programs use."""
    variables = (variable for program in called_programs(spec) for variable in program.variables.values())
    used = {spec.fields[variable.field].base for variable in variables if variable.field}
    return [base for base in spec.bases if base == BASE or base in used]


def called_programs(spec: Spec) -> list[Program]:
    """Those that are exported, and all that they reach."""
    programs = [name for name, program in spec.programs.items() if program.exports]
    for name in programs:
        for statement in simple_statements(spec.programs[name].body):
            if isinstance(statement, Run | Fold):
                called = (
                    [statement.program]
                    if isinstance(statement, Run)
                    else [statement.group, statement.combine]
                )
                programs += [callee for callee in called if callee not in programs]
    return [spec.programs[name] for name in programs]


def simple_statements(statements: Sequence[Statement]) -> Iterator[Statement]:
    for statement in statements:
        if isinstance(statement, Repeat):
            yield from simple_statements(statement.body)
        elif isinstance(statement, Branch):
            yield from simple_statements(statement.then + statement.otherwise)
        else:
            yield statement


def used_whole(program: Program) -> set[str]:
    """The variables that something other than `lookup_vartime` uses."""
    others = (s for s in simple_statements(program.body) if not (isinstance(s, Lookup) and s.vartime))
    return {name for statement in others for name in _names(statement)}


def _names(statement: Statement) -> Iterator[str]:
    if isinstance(statement, Lookup):
        yield statement.array
    if isinstance(statement, Arithmetic):
        yield from (ref.name for _, ref in statement.terms)
    for part in vars(statement).values():
        yield from (
            ref.name for ref in (part if isinstance(part, tuple) else (part,)) if isinstance(ref, Ref)
        )


def branch_odds(program: Program) -> dict[int, float]:
    """How often each branch is taken, by its identity, when every public input is 1.

    What is revealed is taken to be random.
    """
    random = Random(0)
    values = dict.fromkeys(program.variables, 1)
    met: Counter[int] = Counter()
    taken: Counter[int] = Counter()

    def value(public: Public) -> int:
        if isinstance(public, int | str):
            return public if isinstance(public, int) else values[public]
        if isinstance(public, PublicSum):
            return value(public.left) + public.sign * value(public.right)
        return public.table[value(public.index) % len(public.table)]

    def run(statements: Sequence[Statement]) -> None:
        for statement in statements:
            if isinstance(statement, SetPublic):
                values[statement.name] = value(statement.value)
            elif isinstance(statement, Reveal):
                source = program.variables[statement.source.name]
                bits = source.bits or 1
                values[statement.name] = random.getrandbits(bits) - (source.signed << bits - 1)
            elif isinstance(statement, Repeat):
                for turn in range(value(statement.count)):
                    values[statement.counter] = turn
                    run(statement.body)
            elif isinstance(statement, Branch):
                holds = COMPARISONS[statement.comparison](value(statement.left), value(statement.right))
                met[id(statement)] += 1
                taken[id(statement)] += holds
                run(statement.then if holds else statement.otherwise)

    run(program.body)
    return {branch: taken[branch] / count for branch, count in met.items()}
