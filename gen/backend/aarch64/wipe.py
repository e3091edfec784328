"""The wrapper that clears the stack, the flags and the registers that an exported routine has written."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ...limb.ir import Function
from ..common.built import unwiped
from ..common.code import CALL, LABEL, Flags, Instruction, Routine
from ..common.spill import assign, spill
from ..common.wipe import forwarding, wrapped
from .build import ArmBuilt, measured
from .code import AARCH64, ANCHORS, ARGUMENTS, SAVED_VECTORS, TEMPORARIES, ZERO
from .frame import Frame
from .listing import ArmListing
from .select import Selector

# Pairs of registers that one turn of the loop clears, and the most that are cleared without a loop.
_A_TURN, _UNROLLED = 8, 16


def wiped_aarch64(built: ArmBuilt, wiping: Collection[str]) -> ArmBuilt:
    def wrapper(name: str) -> Routine:
        assert built.costs
        routine = _wrapper(built.functions[name], built.costs.stack_bytes(name), built.code[name].clobbers)
        return replace(routine, frame_start=built.code[name].frame_start)

    wiped = measured(built.module, built.functions, wrapped(built.code, wiping, wrapper))
    return replace(wiped, item_cycles=built.item_cycles)


def _wrapper(inner: Function, depth: int, written: frozenset[str]) -> Routine:
    """The callee restores the saved registers, and that clears the high halves of v8 to v15."""
    function = forwarding(inner)
    listing = ArmListing(function)
    code = [] if len(inner.parameters) <= len(ARGUMENTS) else Selector(listing).function(function)
    body = assign(spill(AARCH64, code, listing.parameters, len(TEMPORARIES)), listing.parameters, TEMPORARIES)
    body = body or [Instruction(CALL, name=unwiped(inner.name))]
    frame = Frame(body, 0, ())
    returned = ARGUMENTS[: inner.result is not None]
    general = (r for r in (*TEMPORARIES, *ANCHORS) if r in written and r not in returned)
    vectors = (f"v{n}" for n in range(32) if f"v{n}" in written and n not in SAVED_VECTORS)
    body += [Instruction("mov", register, (), 0) for register in general]
    body += [Instruction("movi", f"{register}.16b", (), 0) for register in vectors]
    body += _clear_stack(depth, "q0" if "v0" in written else ZERO)
    body.append(Instruction("mov", "sp", ("x29",)))
    body.append(Instruction("cmp", None, (ZERO, ZERO), flags=Flags.WRITES))
    return frame.around(inner.name, body, (), exported=True)


def _clear_stack(depth: int, zero: str) -> Iterator[Instruction]:
    """It goes down, and stays above sp: a guard page is met in order."""
    size = 16 if zero == ZERO else 32
    if depth % size:
        yield Instruction("stp", None, (ZERO, ZERO, "[sp, #-16]!"))

    def clear(pairs: int, runs: int) -> Iterator[Instruction]:
        for at in range(pairs):
            place = f"[sp, #{size * at}]" if at else f"[sp, #-{size * pairs}]!"
            yield Instruction("stp", None, (zero, zero, place), runs=runs)

    turns, rest = divmod(depth // size, _A_TURN) if depth > size * _UNROLLED else (0, depth // size)
    yield from clear(rest, 1)
    if turns:
        counter = ANCHORS[0]
        yield Instruction("mov", counter, (), turns % (1 << 16))
        if turns >> 16:
            yield Instruction("movk", counter, (), turns >> 16, suffix="lsl #16")
        yield Instruction(LABEL, name="wipe")
        yield from clear(_A_TURN, turns)
        yield Instruction("sub", counter, (counter,), 1, runs=turns)
        yield Instruction("cbnz", None, (counter,), name="wipe", runs=turns, barrier=True)
