"""Puts wrappers that wipe round the exports of a load-and-store machine.

A wrapper clears as deep as the routine and all its callees can reach. Calls from other routines skip the
wrappers, so one call from outside wipes only once.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from ...limb.ir import Call, Function
from .built import unwiped
from .code import Instruction, Routine


def wrapped(
    routines: Mapping[str, Routine], wiping: Collection[str], wrapper: Callable[[str], Routine]
) -> dict[str, Routine]:
    def direct(instruction: Instruction) -> Instruction:
        calls_wrapper = instruction.is_call and instruction.name in wiping
        return replace(instruction, name=unwiped(instruction.name)) if calls_wrapper else instruction

    made = {}
    for name, routine in routines.items():
        if name in wiping:
            made[name] = replace(wrapper(name), frame_start=routine.frame_start)
            routine = replace(routine, name=unwiped(name))
        made[routine.name] = replace(routine, instructions=tuple(map(direct, routine.instructions)))
    return made


def forwarding(inner: Function) -> Function:
    """The start of a wrapper: it hands its arguments to the routine that does the work."""
    return Function(inner.name, inner.parameters, 0, (Call(unwiped(inner.name), inner.parameters),), lanes=1)
