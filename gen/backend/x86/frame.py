"""Entry and exit code. All but a leaf on words anchor their frames at rbp, and align rsp."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...target import Target
from ..common.frames import PAGE, probes
from .code import Instruction, Line, Memory, Unwind

ENTER: tuple[Line, ...] = (
    Instruction("push", ("rbp",)),
    Unwind("pushed_rbp"),
    Instruction("mov", ("rbp", "rsp")),
    Unwind("set_rbp"),
)
# Win64's unwinder knows an epilogue by its instructions, and `leave` is not among them.
LEAVE: tuple[Line, ...] = (
    Instruction("lea", ("rsp", Memory("rbp"))),
    Instruction("pop", ("rbp",)),
    Unwind("left"),
)


@dataclass(frozen=True)
class Frame:
    entry: tuple[Line, ...]
    exit: tuple[Line, ...]
    stack_bytes: int


NO_FRAME = Frame((Unwind("ready"),), (), 8)


def word_frame(size: int) -> Frame:
    """For a function without vectors, whose frame needs only the alignment of a call."""
    size += -size % 16
    assert size < PAGE - 16, "it would have to probe the stack"
    return Frame((*ENTER, Instruction("sub", ("rsp", size))), LEAVE, 16 + size) if size else NO_FRAME


def leaf_frame(saved: Sequence[str], size: int) -> Frame:
    """For a function on words that calls nothing. It needs no alignment, and has rbp to compute with."""
    assert size + 8 * len(saved) < PAGE, "it would have to probe the stack"
    entry: list[Line] = []
    exit_: list[Line] = []
    depth = 8
    for register in saved:
        exit_[:0] = Instruction("pop", (register,)), Unwind("freed", depth=depth)
        depth += 8
        entry += Instruction("push", (register,)), Unwind("pushed", register, depth=depth)
    if size:
        exit_[:0] = Instruction("add", ("rsp", size)), Unwind("freed", depth=depth)
        depth += size
        entry += Instruction("sub", ("rsp", size)), Unwind("allocated", offset=size, depth=depth)
    return Frame((*entry, Unwind("ready")), tuple(exit_), depth)


def make_frame(target: Target, size: int) -> Frame:
    alignment = 8 * target.lanes
    entry = list(ENTER)
    # Touch each page in turn, so that no access, a callee's included, can step over a guard page.
    steps, rest = probes(size, PAGE - 2 * alignment)
    for step in steps:
        entry += [Instruction("sub", ("rsp", step)), Instruction("mov", (Memory("rsp"), "rbp"))]
    if rest:
        entry.append(Instruction("sub", ("rsp", rest)))
    entry.append(Instruction("and", ("rsp", -alignment)))
    return Frame(tuple(entry), LEAVE, 16 + size + alignment)
