"""Brings loads of neighbouring words together, so that `reach.py` can make one instruction of two."""

from collections.abc import Sequence

from ..common.code import Instruction

# How far a load may rise to meet its neighbour. It holds a register all that way.
_RISE = 96


def with_loads_paired(code: Sequence[Instruction]) -> list[Instruction]:
    risen: set[int] = set()
    paired = []
    for position, instruction in enumerate(code):
        if position not in risen:
            paired.append(instruction)
            if _loads_word(instruction) and (other := _neighbour(code, position, risen)):
                risen.add(other)
                paired.append(code[other])
    return paired


def _loads_word(instruction: Instruction) -> bool:
    access = instruction.access
    return isinstance(instruction.result, int) and instruction.is_load and bool(access and access.size == 8)


def _neighbour(code: Sequence[Instruction], position: int, risen: set[int]) -> int | None:
    """The other word of the same aligned two, or else the one on its other side."""
    load, found = code[position], {}
    assert load.access and load.immediate is not None
    stored = []
    for at in range(position + 1, min(position + _RISE, len(code))):
        other = code[at]
        if other.is_barrier or other.result == load.sources[0]:
            break
        if other.access and other.is_store:
            stored.append(other.access)
        elif other.access and other.sources == load.sources and _loads_word(other) and at not in risen:
            alike = other.access.region == load.access.region
            if alike and not any(map(other.access.may_overlap, stored)):
                found[other.immediate] = at
    return found.get(load.immediate ^ 8) or found.get(2 * load.immediate - (load.immediate ^ 8))
