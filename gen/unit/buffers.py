"""Frame room for values whose lifetimes are known, reusing what has been left.

It is first fit, in the order in which the lifetimes begin. Among those that begin together the longest goes
lowest, so that the room which is freed first lies together at the top.
"""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(eq=False)
class Buffer:
    """Alive from step `first` to step `last`, both included.

    If its first step goes over its elements column by column, it is `summed`, and may take the very place
    of a like buffer that this step is the last to read. `wide` elements have a pass of their own, so they
    are never like the others, even where a short number makes them the same size.
    """

    size: int
    first: int
    last: int
    wide: bool = False
    summed: bool = False
    offset: int = 0


def place_buffers(buffers: Sequence[Buffer]) -> int:
    """Gives each the lowest offset that is free, and returns the bytes needed."""
    alive: list[Buffer] = []
    needed = 0
    for buffer in sorted(buffers, key=lambda b: (b.first, -b.last)):
        alive = sorted((other for other in alive if other.last >= buffer.first), key=lambda b: b.offset)
        dying = (o for o in alive if (o.last, o.size, o.wide) == (buffer.first, buffer.size, buffer.wide))
        if buffer.summed and (overwritten := next(dying, None)):
            alive.remove(overwritten)
            buffer.offset = overwritten.offset
        else:
            buffer.offset = _lowest_gap(alive, buffer.size)
        alive.append(buffer)
        needed = max(needed, buffer.offset + buffer.size)
    return needed


def _lowest_gap(alive: Sequence[Buffer], size: int) -> int:
    offset = 0
    for other in alive:
        if offset + size <= other.offset:
            break
        offset = other.offset + other.size
    return offset
