"""NEON code in SSA form, before it has registers."""

from __future__ import annotations

from dataclasses import dataclass

from ....limb.ir import Address, Assign, Branch, Call, Comment, Loop, Move

QUAD_BYTES = 16
LOAD, CONSTANT = "(load)", "(constant)"


@dataclass(eq=False, slots=True)
class Quad:
    """A value of 128 bits, and the instruction that makes it.

    `shapes` has the arrangement of each register that the instruction names, the result's first. One that is
    `tied` overwrites its first source, and so does not name it. A load takes `size` bytes and clears the
    rest. If it is `fragile`, a store through another pointer may change them. A constant has 16-bit `cells`.
    """

    mnemonic: str
    sources: tuple[Quad, ...] = ()
    shapes: tuple[str, ...] = ()
    immediate: int | None = None
    tied: bool = False
    address: Address | None = None
    size: int = QUAD_BYTES
    fragile: bool = False
    cells: tuple[int, ...] = ()

    @property
    def is_zero(self) -> bool:
        return self.mnemonic == CONSTANT and not any(self.cells)

    @property
    def is_computed(self) -> bool:
        return bool(self.sources)


@dataclass(eq=False, slots=True)
class Write:
    """Stores the first `size` bytes of a quad."""

    address: Address
    value: Quad
    size: int = QUAD_BYTES


Statement = Comment | Assign | Move | Loop | Branch | Call
Item = Quad | Write | Statement


def sources_of(item: Item) -> tuple[Quad, ...]:
    return item.sources if isinstance(item, Quad) else (item.value,) if isinstance(item, Write) else ()


def live_items(items: list[Item]) -> list[Item]:
    used: set[Quad] = set()
    kept = []
    for item in reversed(items):
        if not isinstance(item, Quad) or item in used:
            used.update(sources_of(item))
            kept.append(item)
    return kept[::-1]
