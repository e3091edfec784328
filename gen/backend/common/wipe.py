"""Puts wrappers that wipe round exports, on every architecture.

A wrapper clears as deep as the routine and all its callees can reach. Calls from other routines skip the
wrappers, so one call from outside wipes only once.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Protocol, Self, TypeVar

from ...limb.ir import Call, Function
from ...limb.reach import reached
from .built import Built, unwiped

# A test of the count is not worth less than this many bytes.
_WORTH_A_TEST = 2048


class _Routine(Protocol):
    def renamed(self, names: Mapping[str, str]) -> Self: ...


_R = TypeVar("_R", bound=_Routine)


def wrapped(
    routines: Mapping[str, _R], wiping: Collection[str], wrapper: Callable[[str], _R]
) -> dict[str, _R]:
    inner = {name: unwiped(name) for name in wiping}
    made = {}
    for name, routine in routines.items():
        if name in inner:
            made[name] = wrapper(name)
        made[inner.get(name, name)] = routine.renamed(inner)
    return made


def forwarding(inner: Function) -> Function:
    """The start of a wrapper: it hands its arguments to the routine that does the work."""
    return Function(inner.name, inner.parameters, 0, (Call(unwiped(inner.name), inner.parameters),), lanes=1)


def few_items(built: Built, name: str) -> tuple[int, int, int] | None:
    """If a small count keeps out of the deepest routines, as a batch that fills no set of lanes does: that
    argument's position, the first count that is not small, and the stack that those below it use."""
    assert built.costs
    shallow = min(built.costs.stack_bytes(name) - _WORTH_A_TEST, built.costs.stack_bytes(name) // 2)
    for position, parameter in enumerate(built.functions[name].parameters):
        depths: list[int] = []
        for count in range(0 if parameter.pointer or shallow < 0 else built.module.target.lanes):
            depth = built.costs.stack_bytes_among(name, reached(built.functions, name, {parameter: count}))
            if depth > shallow:
                break
            depths.append(depth)
        if len(depths) > 1:
            return position, len(depths), max(depths)
    return None
