"""Entry and exit code. A frame is anchored at rbp, with rsp aligned for whole vectors."""

from dataclasses import dataclass

from ..target import Target
from .code import Instruction, Line, Memory, Unwind

_PAGE = 4096


@dataclass(frozen=True)
class Frame:
    entry: tuple[Line, ...]
    exit: tuple[Line, ...]
    stack_bytes: int


NO_FRAME = Frame((), (), 8)


def make_frame(target: Target, size: int) -> Frame:
    alignment = 8 * target.lanes
    entry: list[Line] = [
        Instruction("push", ("rbp",)),
        Unwind("pushed_rbp"),
        Instruction("mov", ("rbp", "rsp")),
        Unwind("set_rbp"),
    ]
    # Touch each page in turn, so that no access, a callee's included, can step over a guard page.
    rest = size
    while rest > _PAGE - 2 * alignment:
        step = min(rest, _PAGE)
        entry += [Instruction("sub", ("rsp", step)), Instruction("mov", (Memory("rsp"), "rbp"))]
        rest -= step
    if rest:
        entry.append(Instruction("sub", ("rsp", rest)))
    entry.append(Instruction("and", ("rsp", -alignment)))
    return Frame(tuple(entry), (Instruction("leave"), Unwind("left")), 16 + size + alignment)
