"""Compiles callees before their callers, which so know the registers that each call changes.

Only exported routines preserve the saved registers, for themselves and all that they call. So a kernel of
ten multiplications saves them once.
"""

from collections.abc import Callable, Mapping

from ...limb.ir import Call, Function, walk
from .code import Routine

# By callee.
Clobbers = Mapping[str, frozenset[str]]


def callees_first(
    functions: Mapping[str, Function], compiled: Callable[[str, Clobbers], Routine]
) -> dict[str, Routine]:
    """The result is in the order of `functions`."""
    routines: dict[str, Routine] = {}

    def routine(name: str) -> Routine:
        if name not in routines:
            callees = (step.function for step in walk(functions[name].body) if isinstance(step, Call))
            routines[name] = compiled(name, {callee: routine(callee).clobbers for callee in callees})
        return routines[name]

    return {name: routine(name) for name in functions}
