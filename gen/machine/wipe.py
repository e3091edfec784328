"""Wraps each exported routine in one that clears the stack and the registers after it."""

from collections.abc import Collection
from dataclasses import replace

from ..target import Target
from .build import Built
from .code import Callee, Instruction, Label, Line, Memory, Routine
from .cost import Costs
from .frame import ENTER, LEAVE
from .scalars import ARGUMENT_REGISTERS
from .select import is_evex

_STEP = 32
_SCRATCH = ("ecx", "edx", "esi", "edi", "r8d", "r9d", "r10d", "r11d")


def wiped(built: Built) -> Built:
    """The portable target is left to its emitter."""
    if built.costs is None:
        return built
    target, exports = built.module.target, built.module.exports
    routines = {}
    for name, routine in built.routines.items():
        if name in exports:
            returns = exports[name].function.result is not None
            routines[name] = _wrapper(target, routine, built.costs.stack_bytes(name), returns)
            routine = replace(routine, name=unwiped(name))
        lines = tuple(_skip_wrappers(line, exports) for line in routine.lines)
        routines[routine.name] = replace(routine, lines=lines)
    return replace(built, routines=routines, costs=Costs(target, routines))


def unwiped(name: str) -> str:
    """No name in a spec has two underscores in a row."""
    return f"{name}__unwiped"


def _skip_wrappers(line: Line, exports: Collection[str]) -> Line:
    match line:
        case Instruction(operands=(Callee(name),)) if name in exports:
            return replace(line, operands=(Callee(unwiped(name)),))
    return line


def _wrapper(target: Target, routine: Routine, depth: int, returns: bool) -> Routine:
    stacked = max(routine.parameters - len(ARGUMENT_REGISTERS), 0)
    outgoing = 8 * (stacked + stacked % 2)
    call = [Instruction("push", ("rbp",))] * (stacked % 2)  # Padding, to keep rsp aligned.
    call += [Instruction("push", (Memory("rbp", 16 + 8 * i),)) for i in reversed(range(stacked))]
    call.append(Instruction("call", (Callee(unwiped(routine.name)),)))
    # Downwards and never below rsp: a guard page is met in order, and Win64 has no red zone.
    again = Label(1)
    stack: list[Line] = [
        Instruction("vzeroall"),
        Instruction("lea", ("rcx", Memory("rbp", -outgoing - depth))),
        Instruction("mov", ("rsp", "rbp")),
        again,
        Instruction("sub", ("rsp", _STEP)),
        Instruction("vmovdqu", (Memory("rsp", size=_STEP), "ymm0")),
        Instruction("cmp", ("rsp", "rcx")),
        Instruction("ja", (again,)),
    ]
    registers = [Instruction("vpxorq", (f"zmm{number}",) * 3) for number in range(16, target.registers)]
    registers += [Instruction("kxorw", (f"k{number}",) * 3) for number in range(8) if is_evex(target)]
    registers += [Instruction("xor", (name, name)) for name in (*_SCRATCH, *["eax"] * (not returns))]
    exit_ = (Instruction("vzeroupper"), *LEAVE, Instruction("ret"))
    lines = (Instruction("endbr64"), *ENTER, *call, *stack, *registers, *exit_)
    return Routine(routine.name, routine.parameters, lines, 16 + outgoing + _STEP, routine.frame_start)
