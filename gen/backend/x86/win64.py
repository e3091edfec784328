"""Lets a Win64 caller reach System V code.

An exported symbol loads its routine's address into rax and jumps to the adapter for its number of
arguments. The adapter saves what only Win64 preserves, moves the arguments and calls rax.
"""

from ..common.frames import PAGE
from .code import Instruction, Line, Memory, Routine, Unwind
from .scalars import ARGUMENT_REGISTERS

_REGISTERS = ("rcx", "rdx", "r8", "r9")
_SAVED = ("rsi", "rdi")
_SAVED_VECTORS = tuple(f"xmm{number}" for number in range(6, 16))


def adapter(parameters: int) -> Routine:
    """One adapter serves all functions whose arguments fit in registers."""
    count = max(parameters, len(_REGISTERS))
    outgoing = -(-8 * max(count - len(ARGUMENT_REGISTERS), 0) // 16) * 16
    # With the return address and the pushes, the odd word leaves rsp a multiple of 16.
    size = outgoing + 16 * len(_SAVED_VECTORS) + 8
    assert size < PAGE, "the adapter would have to probe the stack"
    stack_bytes = size + 8 * len(_SAVED) + 8
    homes = {name: Memory("rsp", outgoing + 16 * i, size=16) for i, name in enumerate(_SAVED_VECTORS)}

    lines: list[Line] = []
    for name in _SAVED:
        lines += [Instruction("push", (name,)), Unwind("pushed", name)]
    lines += [Instruction("sub", ("rsp", size)), Unwind("allocated", offset=size)]
    for name, home in homes.items():
        lines += [Instruction("vmovaps", (home, name)), Unwind("saved", name, home.offset)]
    lines.append(Unwind("ready"))
    for position in range(count):
        # The caller leaves a word above the return address for each argument, the first four included.
        source = _REGISTERS[position] if position < 4 else Memory("rsp", stack_bytes + 8 * position)
        stacked = position - len(ARGUMENT_REGISTERS)
        lines.append(Instruction("mov", ("r10" if stacked >= 0 else ARGUMENT_REGISTERS[position], source)))
        if stacked >= 0:
            lines.append(Instruction("mov", (Memory("rsp", 8 * stacked), "r10")))
    lines.append(Instruction("call", ("rax",)))
    lines += [Instruction("vmovaps", (name, home)) for name, home in homes.items()]
    lines.append(Instruction("add", ("rsp", size)))
    lines += [Instruction("pop", (name,)) for name in reversed(_SAVED)]
    return Routine(f"win64_{count}", count, (*lines, Instruction("ret")), stack_bytes)
