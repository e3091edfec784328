"""What NEON's instructions compute on a ring's cells of 16 bits. A 32-bit element is two cells."""

from collections.abc import Callable, Sequence
from functools import partial

from ...prove.instruction import CellRule
from ...prove.ring.values import Arithmetic, Cell, Cells
from .syntax import Vector

_Pair = tuple[Cell, Cell]
_LEAST = -1 << 15


def is_piece(run: Sequence[int | None]) -> bool:
    """Whether these picks are all zeros, or one aligned piece of a source."""
    first, size = run[0] or 0, len(run)
    return set(run) == {None} or (first % size == 0 and list(run) == list(range(first, first + size)))


def picked(picks: Sequence[int | None], rules: Arithmetic, sources: Sequence[Cells], _: int) -> Cells:
    cells = [cell for source in sources for cell in (*source, *[0] * 8)[:8]]

    def cell(low: int | None, high: int | None) -> Cell:
        if is_piece((low, high)):
            return 0 if low is None else cells[low // 2]
        halves = (0 if pick is None else rules.chars(cells[pick // 2])[pick % 2] for pick in (low, high))
        return rules.of_chars(*halves)

    return [cell(*picks[i : i + 2]) for i in range(0, 16, 2)]


def looked_up(rules: Arithmetic, sources: Sequence[Cells], count: int) -> Cells:
    *table, indices = sources
    known = [index for index in indices if isinstance(index, int)]
    if len(known) < len(indices):
        return [rules.unknown("a shuffle's indices are not constant")] * count
    picks = b"".join(index.to_bytes(2, "little", signed=True) for index in known)
    return picked([pick if pick < 16 * len(table) else None for pick in picks], rules, table, count)


def _doubling(part: str, rules: Arithmetic, a: Cell, b: Cell) -> Cell:
    """It saturates only where both factors are the least that there is."""
    if all(not isinstance(x, int) or x == _LEAST for x in (a, b)) and _LEAST in (a, b):
        return (1 << 15) - 1 if a == b else rules.unknown("a product may saturate", a, b)
    return rules.multiply(part, a, b)


def _long(rules: Arithmetic, a: Cell, b: Cell) -> _Pair:
    return rules.dot((a, 0), (b, 0))


# By the mnemonic and the bytes in an element of the result and of the last source.
RULES: dict[tuple[str, int, int], Callable[..., Cell | _Pair]] = {
    ("add", 2, 2): lambda r, a, b: r.add(a, b, 1),
    ("sub", 2, 2): lambda r, a, b: r.add(a, b, -1),
    ("neg", 2, 2): lambda r, a: r.add(0, a, -1),
    ("mul", 2, 2): lambda r, a, b: r.multiply("low", a, b),
    ("mla", 2, 2): lambda r, old, a, b: r.add(old, r.multiply("low", a, b), 1),
    ("mls", 2, 2): lambda r, old, a, b: r.add(old, r.multiply("low", a, b), -1),
    ("sqdmulh", 2, 2): partial(_doubling, "doubled"),
    ("sqrdmulh", 2, 2): partial(_doubling, "rounded"),
    ("sshr", 2, 2): lambda r, a, count: r.shifted(a, count),
    ("sshll", 2, 1): lambda r, a, count: r.multiply("low", a, 1 << count) if count else a,
    ("add", 4, 4): lambda r, a, b: r.add_wide(a, b, 1),
    ("sub", 4, 4): lambda r, a, b: r.add_wide(a, b, -1),
    ("smull", 4, 2): _long,
    ("smlal", 4, 2): lambda r, old, a, b: r.add_wide(old, _long(r, a, b), 1),
    ("smlsl", 4, 2): lambda r, old, a, b: r.add_wide(old, _long(r, a, b), -1),
}


def rule(
    name: str,
    target: Vector,
    vectors: Sequence[Vector],
    places: Sequence[Sequence[int]],
    numbers: Sequence[int],
) -> CellRule | None:
    """`places` has the element of each source that goes into each of the result's."""
    if (name, target.size, target.count) == ("addp", 4, 4):
        return _pairwise
    if not vectors or not (each := RULES.get((name, target.size, vectors[-1].size))):
        return None

    def apply(rules: Arithmetic, sources: Sequence[Cells], count: int) -> Cells:
        columns = [
            [_element(rules, source, vector.size, i) for i in indices]
            for vector, indices, source in zip(vectors, places, sources, strict=False)
        ]
        cells: list[Cell] = []
        for row in zip(*columns, strict=True):
            result = each(rules, *row, *numbers)
            cells += result if isinstance(result, tuple) else [result]
        return [*cells, *[0] * (count - len(cells))]

    return apply


def _element(rules: Arithmetic, cells: Cells, size: int, index: int) -> Cell | _Pair:
    if size == 1:
        return rules.chars(cells[index // 2])[index % 2]
    return cells[index] if size == 2 else (cells[2 * index], cells[2 * index + 1])


def _pairwise(rules: Arithmetic, sources: Sequence[Cells], _: int) -> Cells:
    cells = [*sources[0], *sources[1]]
    sums = (
        rules.add_wide((cells[i], cells[i + 1]), (cells[i + 2], cells[i + 3]), 1) for i in range(0, 16, 4)
    )
    return [cell for pair in sums for cell in pair]
