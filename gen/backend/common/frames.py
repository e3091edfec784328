"""Where the parts of a frame lie, and how a large one is entered without stepping over a guard page."""

from collections.abc import Iterable

from .code import BUFFERS, HOMES, OUTGOING, SPILLS, Instruction

PAGE = 4096


def probes(size: int, unprobed: int) -> tuple[list[int], int]:
    """Steps down the stack, after each of which it is touched, and a last one of `unprobed` bytes at most."""
    steps = []
    while size > unprobed:
        steps.append(min(size, PAGE))
        size -= steps[-1]
    return steps, size


def frame_layout(
    code: Iterable[Instruction], buffer_bytes: int, alignment: int
) -> tuple[dict[str, int], int]:
    """Where each of the frame's own regions starts, and where the last ends."""
    sizes = {OUTGOING: 0, HOMES: 0, SPILLS: 0}
    for instruction in code:
        if instruction.access and (region := instruction.access.region) in sizes:
            sizes[region] = max(sizes[region], (instruction.immediate or 0) + 8)
    starts, end = {}, 0
    for region, size in sizes.items():
        starts[region], end = end, end + size
    starts[BUFFERS] = end + -end % alignment
    return starts, starts[BUFFERS] + buffer_bytes + -buffer_bytes % alignment
