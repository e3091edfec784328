"""Finds the scalars that may not be multiples of 8, so that words behind them are moved byte by byte.

Byte buffers have no alignment, and RV64 may trap on a misaligned access. Doubt starts at the exported
functions' byte pointers and counts, and spreads through assignments and calls.
"""

from collections.abc import Collection, Mapping

from ...limb.ir import Address, Assign, Call, Function, Loop, Operand, Scalar, walk
from ...unit.module import Export


def is_aligned(operand: Operand, unaligned: Collection[Scalar]) -> bool:
    if isinstance(operand, Address):
        return operand.offset % 8 == 0 and operand.base not in unaligned and operand.index not in unaligned
    return operand % 8 == 0 if isinstance(operand, int) else operand not in unaligned


def unaligned_scalars(
    functions: Mapping[str, Function], exports: Mapping[str, Export]
) -> dict[str, set[Scalar]]:
    found: dict[str, set[Scalar]] = {name: set() for name in functions}
    for name, export in exports.items():
        pairs = zip(functions[name].parameters, export.parameters, strict=True)
        found[name] = {scalar for scalar, parameter in pairs if parameter.octets or not scalar.pointer}
    steps = {
        name: [step for step in walk(function.body) if isinstance(step, Assign | Loop | Call)]
        for name, function in functions.items()
    }
    waiting = list(functions)
    while waiting:
        name = waiting.pop()
        for step in steps[name]:
            owner = step.function if isinstance(step, Call) else name
            if new := _doubtful(step, found[name], functions) - found[owner]:
                found[owner] |= new
                if owner not in waiting:
                    waiting.append(owner)
    return found


def _doubtful(
    step: Assign | Loop | Call, unaligned: Collection[Scalar], functions: Mapping[str, Function]
) -> set[Scalar]:
    if isinstance(step, Call):
        pairs = zip(functions[step.function].parameters, step.arguments, strict=True)
        return {scalar for scalar, argument in pairs if not is_aligned(argument, unaligned)}
    if isinstance(step, Loop):
        return {step.counter} if step.step % 8 else set()
    operands = [is_aligned(operand, unaligned) for operand in (step.left, step.right)]
    if step.operator in ("mul", "and"):
        return set() if any(operands) else {step.target}
    return set() if step.operator in ("copy", "add", "sub") and all(operands) else {step.target}
