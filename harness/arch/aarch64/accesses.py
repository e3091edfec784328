"""AArch64's loads and stores, as one step for each register and one for a base that moves."""

from collections.abc import Sequence

from ...errors import NotProved
from ...prove.instruction import Instruction, Memory, Register
from .neon import load, store
from .scalar import signed_field, step, written
from .syntax import Address, Field, General, Vector

# The bytes that each moves, where its register does not say.
_NARROW = {"b": 1, "h": 2, "sb": 1, "sh": 2, "sw": 4}
MNEMONICS = frozenset(
    {"ldp", "stp", "ld1r"}
    | {f"ld{form}{size}" for form in ("r", "ur") for size in ("", *_NARROW)}
    | {f"st{form}{size}" for form in ("r", "ur") for size in ("", "b", "h")}
)


def access_steps(mnemonic: str, fields: Sequence[Field]) -> list[Instruction]:
    match fields:
        case [*registers, Address() as at]:
            before, after = at.offset * at.updates, 0
        case [*registers, Address() as at, int(after)]:
            before = 0
        case _:
            raise NotProved("unknown instruction")
    base = Register(at.base, 8)
    moves = [_move(mnemonic, register, at, at.offset - before, n) for n, register in enumerate(registers)]
    named = [r.whole for r in registers if isinstance(r, General | Vector)]
    if ((before or after) and base in named) or (mnemonic == "ldp" and named[0] == named[1]):
        raise NotProved("the architecture leaves its result open")
    if mnemonic == "ldp" and named[0] == base:
        moves.reverse()
    first, last = ([step("add", base, base, by)] if by else [] for by in (before, after))
    return [*first, *(each for move in moves for each in move), *last]


def _move(mnemonic: str, register: Field, at: Address, offset: int, position: int) -> list[Instruction]:
    loads, suffix = mnemonic.startswith("ld"), mnemonic.partition("r")[2]
    if not isinstance(register, General | Vector):
        raise NotProved("unknown instruction")
    size = _NARROW.get(suffix, register.size)
    place = Memory(at.base, at.index, at.scale, offset + position * size, size, False)
    if isinstance(register, General):
        if not loads:
            source = register.whole
            return [
                step("mov", place, Register(source.name, size) if isinstance(source, Register) else source)
            ]
        fetch = step("mov" if size == 8 else "movzx", written(register), place)
        if not suffix.startswith("s"):
            return [fetch]
        if register.size == 8:
            return [fetch, signed_field(written(register), written(register), 0, 8 * size)]
        raise NotProved("unknown instruction")
    if mnemonic in ("ldp", "stp") and size == 8 and 8 <= register.number < 16:
        # The half that a function must preserve is followed apart from the lanes, as a scalar is.
        half = Register(f"d{register.number}", 8)
        return [
            Instruction("mov", (half, place), 0, (register.whole.name,))
            if loads
            else step("mov", place, half)
        ]
    return [load(register, place) if loads else store(place, register)]
