"""Frame room for values whose lifetimes are known, reusing what has been left."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(eq=False)
class Buffer:
    """Alive from step `first` to step `last`, both included."""

    size: int
    first: int
    last: int
    offset: int = 0


def place_buffers(buffers: Sequence[Buffer]) -> int:
    """Gives each the lowest offset that is free, and returns the bytes needed."""
    alive: list[Buffer] = []
    needed = 0
    for buffer in sorted(buffers, key=lambda b: (b.first, -b.last)):
        alive = sorted((other for other in alive if other.last >= buffer.first), key=lambda b: b.offset)
        buffer.offset = 0
        for other in alive:
            if buffer.offset + buffer.size <= other.offset:
                break
            buffer.offset = other.offset + other.size
        alive.append(buffer)
        needed = max(needed, buffer.offset + buffer.size)
    return needed
