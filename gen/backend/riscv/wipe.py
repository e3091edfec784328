"""The wrapper that clears the stack and the temporary registers after an exported routine."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...limb.ir import Function
from ..common.code import Instruction, Routine
from ..common.spill import assign, spill
from ..common.wipe import forwarding, wrapped
from .build import RiscvBuilt, linked
from .code import ARGUMENTS, RISCV, SAVED, TEMPORARIES
from .frame import Frame, ascend, descend
from .select import select


def wiped_riscv(built: RiscvBuilt, wiping: Collection[str]) -> RiscvBuilt:
    def wrapper(name: str) -> Routine:
        assert built.costs
        written = {
            i.result for reached in built.costs.reached(name) for i in built.code[reached].instructions
        }
        saved = [register for register in SAVED if register in written or register == "ra"]
        routine = _wrapper(built.functions[name], built.costs.stack_bytes(name), saved)
        return replace(routine, frame_start=built.code[name].frame_start)

    return linked(built.module, built.functions, wrapped(built.code, wiping, wrapper))


def _wrapper(inner: Function, depth: int, saved: Sequence[str]) -> Routine:
    """Its own frame holds only what its caller gave it: the arguments, and the `saved` registers."""
    code, parameters = select(forwarding(inner), (), ())
    body = assign(spill(RISCV, code, parameters, len(TEMPORARIES)), parameters, TEMPORARIES)
    frame = Frame(body, 0, saved)
    if depth:
        body += [*descend(frame.bytes, depth, 16, "wipe"), *ascend(frame.bytes, depth)]
    cleared = (register for register in TEMPORARIES if register != ARGUMENTS[0] or inner.result is None)
    body += [Instruction("addi", register, ("zero",), 0) for register in cleared]
    return Routine(inner.name, tuple(frame.around(body)), frame.bytes)
