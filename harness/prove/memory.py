"""Symbolic memory. A pointer is a region and an offset in it.

Nothing can see a region's address, so one run stands for every placement of the buffers. Aligning the stack
pointer starts a region of its own, so one run also stands for every alignment of the stack.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..errors import NotProved
from .code import Code
from .terms import Term, Terms

# All that is assumed of the stack pointer on entry, so that a proof holds for any caller in the file too.
_ENTRY_ALIGNMENT = 8


@dataclass(frozen=True, slots=True)
class Opaque:
    """What the caller left in a register, or a return address. It can only be moved."""

    name: str
    address: int | None = None


@dataclass(frozen=True, slots=True)
class Pointer:
    region: "Region"
    offset: int

    def plus(self, offset: int) -> "Pointer":
        return Pointer(self.region, self.offset + offset)


# A plain integer is a term.
Word = Term | Pointer | Opaque
UNSET = Opaque("nothing")


@dataclass(frozen=True, eq=False)
class Region:
    """Words by their offset in bytes. `writers` has the address of each word's last store.

    `aliases` are the outputs that may be the very same buffer as this one.
    """

    name: str
    extent: range
    writable: bool
    words: dict[int, Word] = field(default_factory=dict)
    writers: dict[int, int] = field(default_factory=dict)
    aliases: list["Region"] = field(default_factory=list)


@dataclass
class _Frame:
    """A part of the stack, whose offset 0 is a multiple of `alignment`, at most `base` bytes below the
    caller's stack pointer. That is at or below the offset `anchor` of the frame above.

    Accesses through this frame end by `ceiling`, and those through the one above start from `floor`. While
    the two cannot meet, the frames are as good as separate.
    """

    region: Region
    alignment: int
    base: int
    anchor: int = 0
    floor: int = 0
    ceiling: int = 0


class Stack(Region):
    """Only the live ones can be reached."""


class Store:
    """The stack, the constants, and the rules for every access. `top` is the stack pointer."""

    def __init__(self, code: Code, terms: Terms, depth: int, passed: int) -> None:
        """The stack has room for `depth` bytes, below `passed` bytes of arguments."""
        self._code, self._terms, self._limit = code, terms, depth
        self.image = Region("the constants", range(0), False)
        self.stack = Stack("the stack", range(-depth, passed), True)
        self._frames = [_Frame(self.stack, _ENTRY_ALIGNMENT, 0)]
        self.top = Pointer(self.stack, 0)
        self.deepest = 0
        # Every word of data that has been stored, in order.
        self.stored: list[tuple[Pointer, Term]] = []

    @property
    def frames(self) -> list[Region]:
        return [frame.region for frame in self._frames]

    def claim(self, size: int) -> None:
        """Uses this much below the stack pointer."""
        self.deepest = max(self.deepest, self._frames[-1].base + size - self.top.offset)
        if self.deepest > self._limit:
            raise NotProved("an access lies outside the stack")

    def move_top(self, top: Word) -> None:
        """A signal may overwrite whatever lies below the stack pointer."""
        if not isinstance(top, Pointer) or top.region not in self.frames:
            raise NotProved("the stack pointer leaves the stack")
        if top.region is not self.top.region or top.offset > self.top.offset:
            _forget_below(top)
        while self._frames[-1].region is not top.region:
            left = self._frames.pop()
            _forget_below(Pointer(self._frames[-1].region, left.anchor + left.ceiling))
        self.top = top
        self._reach(len(self._frames) - 1, top.offset)
        self.claim(0)

    def aligned(self, alignment: int) -> Pointer:
        """The stack pointer, rounded down."""
        frame, anchor = self._frames[-1], self.top.offset
        if alignment <= frame.alignment:
            return Pointer(frame.region, anchor & -alignment)
        base = frame.base - (anchor & -frame.alignment) + alignment - frame.alignment
        stop = frame.region.extent.stop
        region = Stack("the stack", range(base - self._limit, stop - anchor), True)
        self._frames.append(_Frame(region, alignment, base, anchor, stop))
        return Pointer(region, 0)

    def load(self, at: Pointer, size: int) -> list[Word]:
        """Fewer than 8 bytes are one word, extended with zeros."""
        region, terms = at.region, self._terms
        if region is self.image:
            data = self._code.constant(at.offset, size)
            if data is None:
                raise NotProved("a constant is not in read-only memory")
            return [terms.constant(int.from_bytes(data[i : i + 8], "little")) for i in range(0, size, 8)]
        offsets = self.access(at, size)
        for output in region.aliases:
            if any(offset in output.words for offset in offsets):
                raise NotProved(f"{region.name} is read after {output.name}, which may share it, is written")
        if not (at.offset | size) % 8:
            return [region.words.get(offset, UNSET) for offset in offsets]
        pieces = self._bytes(region, offsets)[at.offset % 8 :][:size]
        return [terms.from_bytes(pieces[i : i + 8]) for i in range(0, size, 8)]

    def store(self, at: Pointer, words: Sequence[Word], size: int) -> None:
        region, terms = at.region, self._terms
        if not region.writable:
            raise NotProved(f"it writes to {region.name}")
        offsets = self.access(at, size)
        if (at.offset | size) % 8:
            pieces = self._bytes(region, offsets)
            given = [terms.byte(self.data(word), i) for word in words for i in range(8)]
            pieces[at.offset % 8 : at.offset % 8 + size] = given[:size]
            words = [terms.from_bytes(pieces[i : i + 8]) for i in range(0, len(pieces), 8)]
        for offset, word in zip(offsets, words, strict=True):
            region.words[offset], region.writers[offset] = word, terms.origin
            if isinstance(word, int):
                self.stored.append((Pointer(region, offset), word))

    def data(self, word: Word) -> Term:
        return word if isinstance(word, int) else self._terms.undefined()

    def _bytes(self, region: Region, offsets: range) -> list[Term]:
        words = [self.data(region.words.get(offset, UNSET)) for offset in offsets]
        return [self._terms.byte(word, i) for word in words for i in range(8)]

    def access(self, at: Pointer, size: int) -> range:
        """The offsets of the words that it touches. Refuses what lies outside a buffer or the live stack."""
        region = at.region
        if at.offset < region.extent.start or at.offset + size > region.extent.stop:
            raise NotProved(f"an access lies outside {region.name}")
        if isinstance(region, Stack):
            live = self.frames
            if region not in live or (region is self.top.region and at.offset < self.top.offset):
                raise NotProved("an access lies outside the stack")
            level = live.index(region)
            if region is not self.top.region:
                self._frames[level + 1].floor = min(self._frames[level + 1].floor, at.offset)
                self._reach(level + 1, 0)
            self._reach(level, at.offset + size)
        return range(at.offset & -8, at.offset + size, 8)

    def _reach(self, level: int, end: int) -> None:
        for frame in self._frames[level:0:-1]:
            frame.ceiling = max(frame.ceiling, end)
            end = frame.anchor + frame.ceiling
            if end > frame.floor:
                raise NotProved("an access lies outside the stack, at some alignment")
        if end > self.stack.extent.stop:
            raise NotProved("the stack pointer leaves the stack")


def _forget_below(at: Pointer) -> None:
    for offset in [offset for offset in at.region.words if offset < at.offset]:
        del at.region.words[offset]
