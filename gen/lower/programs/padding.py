"""The last items of a batch, too few to fill the lanes.

Each can run alone, across the lanes. But a whole set of lanes takes less time than a few of those, so from
some count on they are copied to the frame, repeated until they fill a set, and run at once. Repeats, unlike
zeros, cannot change the batch's verdict.
"""

from collections.abc import Sequence
from functools import cache
from math import ceil
from typing import Literal

from ...limb.builder import Builder
from ...limb.ir import Address, Assign, Block, Branch, Call, Function, Loop, Move, Scalar, Value
from ...program.ir import Program
from ...schedule.decisions import Decisions
from ...unit.module import Module

PAD_FROM = "pad from"
# For the copies of all the buffers: words, or bytes where an item is not whole words. It bounds the stack.
_MAX_MOVES = 4096
# One instance alone waits on its own results, which a count of instructions does not show.
WAITING = 1.15
# The time of a step on words, in vector instructions. A split multiplier's are the slower.
_WORD_STEP = {False: 0.85, True: 0.35}


def always_pads(module: Module, program: Program, sizes: Sequence[int]) -> bool:
    """Whether the program is only for procedures that have a quicker way with a few items.

    It then needs no code for one instance.
    """
    roles = (role for procedure in module.spec.procedures.values() for role in procedure.roles.values())
    asked = {role.operation for role in roles if role.padded}
    return program.exports.keys() <= asked and _can_pad(module, sizes)


def _can_pad(module: Module, sizes: Sequence[int]) -> bool:
    return sum(module.target.lanes * size // _unit(size) for size in sizes) <= _MAX_MOVES


def choose_padding(module: Module, each: str, single: str, sizes: Sequence[int], decisions: Decisions) -> int:
    """The fewest last items that are padded; the number of lanes means never. `sizes` are an item's."""
    lanes = module.target.lanes
    if not _can_pad(module, sizes):
        return lanes
    for_each, for_single = run_lengths(module, (each, single))
    least = ceil(for_each / (WAITING * for_single))
    return decisions.choose_number(PAD_FROM, min(least, lanes), range(1, lanes + 1))


def run_lengths(module: Module, names: Sequence[str]) -> list[float]:
    """About how many instructions each runs."""
    on_words = _WORD_STEP[module.target.split_multiplier]

    @cache
    def of_function(name: str) -> float:
        function = module.subroutines[name]
        return (1 + of_block(function.body)) * (on_words if function.in_order else 1)

    def of_block(block: Block) -> float:
        length = 0.0
        for step in block:
            if isinstance(step, Loop):
                length += of_block(step.body) * step.runs
            elif isinstance(step, Branch):
                odds = step.likelihood
                length += odds * of_block(step.then) + (1 - odds) * of_block(step.otherwise)
            elif isinstance(step, Call):
                length += of_function(step.function)
            else:
                length += not isinstance(step, Value) or step.source is step
        return length

    return list(map(of_function, names))


def _unit(size: int) -> Literal[1, 8]:
    return 1 if size % 8 else 8


def repeat_routine(module: Module, item: int) -> str:
    """Takes the target, the source, and their sizes in bytes, which are multiples of `item`."""
    unit = _unit(item)
    name = "repeat_bytes" if unit == 1 else "repeat_words"

    def build() -> Function:
        b = Builder(module.target)
        target, source = Scalar("r", pointer=True), Scalar("a", pointer=True)
        total, period = Scalar("total"), Scalar("period")
        read = b.assign("copy", 0)
        with b.loop(total, unit) as written:
            b.emit(Move(Address(target, 0, written), Address(source, 0, read), unit))
            b.emit(Assign(read, "add", read, unit))
            b.emit(Branch(read, ">=", period, (Assign(read, "copy", 0),), likelihood=0))
        return b.finish(name, [target, source, total, period])

    return module.subroutine(name, build, "Fills total bytes at r by repeating the period bytes at a.")
