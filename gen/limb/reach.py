"""Which functions a call may reach, when some of its counts are known.

It follows the scalars whose values it knows, and skips the branches and loops that they rule out. Where it
does not know, it takes every way, so the answer may be too large but is never too small.
"""

from collections.abc import Mapping

from ..program.ir import COMPARISONS
from .interpret import SCALAR_OPERATORS
from .ir import Assign, Block, Branch, Call, Function, Loop, Operand, Scalar, walk

# Up to here, integers and 64-bit words agree.
_EXACT = range(1 << 31)
_Known = dict[Scalar, int]


def reached(functions: Mapping[str, Function], name: str, arguments: Mapping[Scalar, int]) -> set[str]:
    calls: set[tuple[str, frozenset[tuple[Scalar, int]]]] = set()

    def call(name: str, known: _Known) -> None:
        if (key := (name, frozenset(known.items()))) not in calls:
            calls.add(key)
            follow(functions[name].body, known)

    def follow(block: Block, known: _Known) -> None:
        for step in block:
            match step:
                case Assign(target, how, left, right):
                    a, b = _value(left, known), _value(right, known)
                    known.pop(target, None)
                    if a is None or b is None or how not in SCALAR_OPERATORS:
                        continue
                    if (result := SCALAR_OPERATORS[how](a, b)) in _EXACT:
                        known[target] = result
                case Call(callee, passed):
                    values = zip(
                        functions[callee].parameters, (_value(x, known) for x in passed), strict=True
                    )
                    call(callee, {parameter: value for parameter, value in values if value is not None})
                case Loop(counter, stop, _, body):
                    known.pop(counter, None)
                    if _value(stop, known) != 0:
                        any_times(body, known)
                case Branch(left, comparison, right, then, otherwise):
                    a, b = _value(left, known), _value(right, known)
                    taken = None if a is None or b is None else COMPARISONS[comparison](a, b)
                    if taken is None or (taken and step.repeats):
                        any_times(then, known)
                        any_times(otherwise, known)
                    else:
                        follow(then if taken else otherwise, known)

    def any_times(block: Block, known: _Known) -> None:
        for step in walk(block):
            if isinstance(step, Assign | Loop):
                known.pop(step.target if isinstance(step, Assign) else step.counter, None)
        follow(block, dict(known))

    call(name, dict(arguments))
    return {name for name, _ in calls}


def _value(operand: Operand, known: _Known) -> int | None:
    return (
        operand if isinstance(operand, int) else known.get(operand) if isinstance(operand, Scalar) else None
    )
