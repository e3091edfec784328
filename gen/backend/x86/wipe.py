"""Makes exported routines clear the stack and the registers that they used.

Most get a wrapper, which does that once after all the work. A routine on words may run for a few dozen cycles
in all, so it and its callees clear in place.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from ...target import Target
from ..common.built import unwiped
from ..common.wipe import few_items, wrapped
from .build import X86Built
from .code import Callee, Instruction, Label, Line, Memory, Routine
from .cost import Costs
from .frame import ENTER, LEAVE
from .scalars import ARGUMENT_REGISTERS
from .wipe_in_place import clear_scratch, clear_vectors, wiping_in_place

_STORES_A_TURN = 4


def wiped_x86(built: X86Built, wiping: Collection[str]) -> X86Built:
    target, functions = built.module.target, built.functions
    on_words = [name for name in wiping if functions[name].lanes == 1]
    in_place = {callee for name in on_words for callee in built.costs.reached(name)}
    routines = {
        name: wiping_in_place(replace(target, lanes=functions[name].lanes), r) if name in in_place else r
        for name, r in built.routines.items()
    }
    routines = wrapped(routines, set(wiping) - in_place, partial(_wrapper, built))
    return replace(built, routines=routines, costs=Costs(target, routines))


def _wrapper(built: X86Built, name: str) -> Routine:
    target, routine = built.module.target, built.routines[name]
    depth, few = built.costs.stack_bytes(name), few_items(built, name)

    def argument(position: int) -> str | Memory:
        stacked = position - len(ARGUMENT_REGISTERS)
        return Memory("rbp", 16 + 8 * stacked) if stacked >= 0 else ARGUMENT_REGISTERS[position]

    passed = [argument(i) for i in reversed(range(len(ARGUMENT_REGISTERS), routine.parameters))]
    kept = [argument(few[0])] if few else []
    # rbp is padding, which keeps rsp aligned.
    pushed = [*kept, *["rbp"] * ((len(kept) + len(passed)) % 2), *passed]
    call = [*(Instruction("push", (word,)) for word in pushed), Instruction("call", (Callee(unwiped(name)),))]

    size = 8 * target.lanes

    def turns(used: int) -> int:
        return max(-(-(8 * len(pushed) + used - size) // (_STORES_A_TURN * size)), 1)

    count: list[Line] = [Instruction("mov", ("rcx", turns(depth)))]
    if few:
        many = Label(2)
        count += [Instruction("cmp", (Memory("rbp", -8), few[1])), Instruction("jae", (many,))]
        count += [Instruction("mov", ("rcx", turns(few[2]))), many]
    returns = built.functions[name].result is not None
    clear = (*clear_vectors(target), *count, *_clear_stack(target, turns(depth)), *clear_scratch(returns))
    lines = (
        Instruction("endbr64"),
        *ENTER,
        *call,
        *clear,
        Instruction("vzeroupper"),
        *LEAVE,
        Instruction("ret"),
    )
    # Its own depth is what the stores may reach beyond the callee's.
    reach = 16 + 2 * size + turns(depth) * _STORES_A_TURN * size
    return Routine(name, routine.parameters, lines, reach - depth, routine.frame_start)


def _clear_stack(target: Target, turns: int) -> Sequence[Line]:
    """From rbp, for rcx turns. It goes down and stays above rsp: a guard page is met in order, and Win64
    has no red zone."""
    size, again = 8 * target.lanes, Label(1)
    store, zero = ("vmovdqu64", "zmm0") if size == 64 else ("vmovdqu", "ymm0")

    def clear(offset: int, runs: int = 1) -> Instruction:
        return Instruction(store, (Memory("rsp", offset, size=size), zero), runs)

    return (
        Instruction("lea", ("rsp", Memory("rbp", -size))),
        clear(0),
        Instruction("and", ("rsp", -size)),
        clear(0),
        again,
        Instruction("sub", ("rsp", _STORES_A_TURN * size), turns),
        *(clear(i * size, turns) for i in reversed(range(_STORES_A_TURN))),
        Instruction("sub", ("rcx", 1), turns),
        Instruction("cmp", ("rcx", 0), turns),
        Instruction("jne", (again,), turns),
    )
