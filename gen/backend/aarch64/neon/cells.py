"""Makes quads, each only once, and gathers cells into them.

A cell is 16 bits of a quad, or a number. The selector knows a vector only as its cells, so a shuffle, a
transposition or a change between 64-bit and 32-bit lanes makes no code. When arithmetic needs some cells
side by side, `gathered` finds the permutation that all those steps come to.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

from ....limb.ir import Address
from .code import CONSTANT, LOAD, QUAD_BYTES, Item, Quad

CELLS = 8
ONES = 0xFFFF
# None is a cell whose value does not matter.
Cell = tuple[Quad, int] | int | None
Cells = tuple[Cell, ...]

# By the cells in a lane.
WHOLE = {1: "8h", 2: "4s", 4: "2d"}
ELEMENT = {1: "h", 2: "s", 4: "d"}
BYTES = "16b"

# Each cell's source, by its number, and its place there. Zero is the source _ZERO, at any place.
_Shape = tuple[tuple[int, int] | None, ...]
_ZERO = -1
# A mnemonic, its arrangements, its immediate, whether it is tied, and its picks from sources laid end to end.
_Permutation = tuple[str, tuple[str, ...], int | None, bool, tuple[int, ...]]


def cells_of(quad: Quad) -> Cells:
    return tuple((quad, place) for place in range(CELLS))


class Quads:
    """`items` is the block so far. Much of it is never used."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self._ages: dict[Quad, int] = {}
        self._made: dict[object, Quad] = {}
        self._loads: dict[tuple[Address, int], Quad] = {}
        self._gathered: dict[Cells, Quad] = {}
        self._factors = Quad(CONSTANT)
        self._elements: dict[Cells, tuple[Quad, int]] = {}

    def make(
        self,
        mnemonic: str,
        sources: tuple[Quad, ...],
        shapes: tuple[str, ...] | str,
        immediate: int | None = None,
        tied: bool = False,
    ) -> Quad:
        """One shape stands for all."""
        each = (shapes,) * (len(sources) + (not tied)) if isinstance(shapes, str) else shapes
        key = mnemonic, sources, each, immediate
        if key not in self._made:
            self._made[key] = Quad(mnemonic, sources, each, immediate, tied)
            self._add(self._made[key])
        return self._made[key]

    def constant(self, cells: tuple[int, ...]) -> Quad:
        return self._made.setdefault(cells, Quad(CONSTANT, cells=cells))

    def load(self, address: Address, size: int = QUAD_BYTES, fragile: bool = False) -> Quad:
        if (address, size) not in self._loads:
            self._loads[address, size] = Quad(LOAD, address=address, size=size)
            self._add(self._loads[address, size])
        self._loads[address, size].fragile |= fragile
        return self._loads[address, size]

    def effect(self, item: Item) -> None:
        self.items.append(item)
        self._loads.clear()

    def element(self, cells: Cells) -> tuple[Quad, int] | None:
        """The 32-bit lane that holds these two cells. Constants share a quad four at a time."""
        low, high = cells
        if isinstance(low, int) and isinstance(high, int):
            if cells not in self._elements:
                if len(self._factors.cells) == CELLS:
                    self._factors = Quad(CONSTANT)
                self._elements[cells] = self._factors, len(self._factors.cells) // 2
                self._factors.cells += low, high
            return self._elements[cells]
        if isinstance(low, tuple) and low[1] % 2 == 0 and high == (low[0], low[1] + 1):
            return low[0], low[1] // 2
        return None

    def at_hand(self, cells: Cells) -> bool:
        """Whether gathering them takes no new instruction."""
        sources = _sources(cells)
        return not sources or cells in self._gathered or cells == cells_of(sources[0])

    def gathered(self, cells: Cells) -> Quad:
        if cells not in self._gathered:
            self._gathered[cells] = self._gather(cells)
        return self._gathered[cells]

    def _add(self, quad: Quad) -> None:
        self._ages[quad] = len(self.items)
        self.items.append(quad)

    def _gather(self, cells: Cells) -> Quad:
        numbers = tuple(cell if isinstance(cell, int) else 0 for cell in cells)
        if not _sources(cells):
            return self.constant(numbers)
        if any(numbers):
            constant = self.constant(numbers)
            cells = tuple((constant, i) if isinstance(c, int) else c for i, c in enumerate(cells))
        quad = self._widened(cells) or self._permuted(cells) or self._by_unzipping(cells)
        return quad or self._by_halves(cells) or self._by_table(cells)

    def _widened(self, cells: Cells) -> Quad | None:
        """Two 32-bit lanes, each with zeros or with its sign above it."""
        first, above = cells[0], cells[2]
        if not isinstance(first, tuple) or first[1] % 4:
            return None
        quad, start = first
        if (*cells[:2], *cells[4:6]) != cells_of(quad)[start : start + 4]:
            return None
        upper = (*cells[2:4], *cells[6:])
        if upper == (0,) * 4:
            mnemonic = "uxtl"
        elif isinstance(above, tuple) and above[0] is self._made.get(("cmlt", (quad,), ("4s", "4s"), 0)):
            if upper != cells_of(above[0])[start : start + 4]:
                return None
            mnemonic = "sxtl"
        else:
            return None
        return self.make(mnemonic + "2" * (start > 0), (quad,), ("2d", "4s" if start else "2s"))

    def _permuted(self, cells: Cells) -> Quad | None:
        """By one instruction at most."""
        sources = _sources(cells)
        if len(sources) > 2:
            return None
        shape = tuple(
            None if c is None else (_ZERO, 0) if isinstance(c, int) else (sources.index(c[0]), c[1])
            for c in cells
        )
        if all(cell in (None, (0, place)) for place, cell in enumerate(shape)):
            return sources[0]
        if found := _permutation(shape):
            (mnemonic, shapes, immediate, tied, _), order = found
            if tied and len(sources) == 1 and None not in cells:
                return self._by_table(cells)
            operands = tuple(self.constant((0,) * CELLS) if n == _ZERO else sources[n] for n in order)
            return self.make(mnemonic, operands, shapes, immediate, tied)
        return self._by_table(cells) if len(sources) == 1 and None not in cells else None

    def _by_unzipping(self, cells: Cells) -> Quad | None:
        """The low halves of two quads' lanes, or the high ones, are joined first: other orders share that."""
        sources = _sources(cells)
        halves = {cell[1] & 2 for cell in cells if isinstance(cell, tuple)}
        if len(sources) != 2 or len(halves) > 1:
            return None
        sources.sort(key=lambda quad: self._ages.get(quad, -1))
        joined = self.make("uzp2" if 2 in halves else "uzp1", tuple(sources), "4s")
        return self.gathered(
            tuple(
                (joined, 4 * sources.index(c[0]) + c[1] // 4 * 2 + c[1] % 2) if isinstance(c, tuple) else c
                for c in cells
            )
        )

    def _by_halves(self, cells: Cells) -> Quad | None:
        """Each 64 bits by one instruction, in either half of its result, and a third to join them."""
        joined: list[Cell] = []
        free = (None,) * 4
        for half in (cells[:4], cells[4:]):
            if not _sources(half):
                joined += half
                continue
            options = ((self._permuted(each), at) for each, at in ((half + free, 0), (free + half, 4)))
            found = [(quad, at) for quad, at in options if quad]
            if not found:
                return None
            # A zip's other half is often wanted too.
            quad, at = min(found, key=lambda f: (f[0] not in _sources(half), "zip" not in f[0].mnemonic))
            joined += cells_of(quad)[at : at + 4]
        return self._permuted(tuple(joined))

    def _by_table(self, cells: Cells) -> Quad:
        """A table of two registers would need them to be neighbours, so each source has its own."""
        result = None
        for source in _sources(cells):
            places = [cell[1] if isinstance(cell, tuple) and cell[0] is source else None for cell in cells]
            indices = tuple(ONES if place is None else 0x0202 * place + 0x0100 for place in places)
            part = self.make("tbl", (source, self.constant(indices)), BYTES)
            result = self.make("orr", (result, part), BYTES) if result else part
        assert result
        return result


def _sources(cells: Sequence[Cell]) -> list[Quad]:
    return list(dict.fromkeys(cell[0] for cell in cells if isinstance(cell, tuple)))


@cache
def _permutation(shape: _Shape) -> tuple[_Permutation, tuple[int, ...]] | None:
    """The first that fits, and its operands."""
    sources = sorted({cell[0] for cell in shape if cell})
    for permutation in _permutations():
        picks = permutation[-1]
        for order in product(sources, repeat=1 + max(picks) // CELLS):
            if all(
                cell is None
                or (order[pick // CELLS] == cell[0] and (cell[0] == _ZERO or pick % CELLS == cell[1]))
                for cell, pick in zip(shape, picks, strict=True)
            ):
                return permutation, order
    return None


def _permutations() -> Iterator[_Permutation]:
    """Those that overwrite a source come last, as they may need a copy of it."""

    def spread(lanes: Sequence[int], size: int) -> tuple[int, ...]:
        return tuple(size * lane + cell for lane in lanes for cell in range(size))

    for size in (4, 2, 1):
        count, shapes = CELLS // size, (WHOLE[size],) * 3
        for second in (0, 1):
            half = range(second * count // 2, (second + 1) * count // 2)
            lanes = {
                "zip": [lane + side for lane in half for side in (0, count)],
                "uzp": list(range(second, 2 * count, 2)),
                "trn": [lane + side for lane in range(second, count, 2) for side in (0, count)],
            }
            for name, picks in lanes.items():
                yield f"{name}{second + 1}", shapes, None, False, spread(picks, size)
    for start in range(1, CELLS):
        yield "ext", (BYTES,) * 3, 2 * start, False, tuple(range(start, start + CELLS))
    yield "rev64", ("4s", "4s"), None, False, spread((1, 0, 3, 2), 2)
    for lane in range(4):
        yield "dup", ("4s", f"s[{lane}]"), None, False, spread([lane] * 4, 2)
    for size in (4, 2):
        count = CELLS // size
        for to, of in product(range(count), repeat=2):
            picks = [count + of if lane == to else lane for lane in range(count)]
            yield "mov", (f"{ELEMENT[size]}[{to}]", f"{ELEMENT[size]}[{of}]"), None, True, spread(picks, size)
