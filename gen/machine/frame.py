"""Entry and exit code. A frame is anchored at rbp, with rsp aligned for whole vectors."""

from dataclasses import dataclass

from ..target import Target
from .code import Instruction, Line, Memory, Unwind

PAGE = 4096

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


def make_frame(target: Target, size: int) -> Frame:
    alignment = 8 * target.lanes
    entry = list(ENTER)
    # Touch each page in turn, so that no access, a callee's included, can step over a guard page.
    rest = size
    while rest > PAGE - 2 * alignment:
        step = min(rest, PAGE)
        entry += [Instruction("sub", ("rsp", step)), Instruction("mov", (Memory("rsp"), "rbp"))]
        rest -= step
    if rest:
        entry.append(Instruction("sub", ("rsp", rest)))
    entry.append(Instruction("and", ("rsp", -alignment)))
    return Frame(tuple(entry), LEAVE, 16 + size + alignment)
