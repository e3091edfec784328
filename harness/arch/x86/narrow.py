"""What vector instructions compute on a ring's cells of 16 bits. No one's time depends on its data."""

from collections.abc import Sequence
from functools import partial

from ...prove.instruction import CellRule, Operand
from ...prove.ring.values import Arithmetic, Cell, Cells

_GROUP = 8
_MOVES = ("vmovdqu", "vmovdqu64", "vmovd", "vmovq")
_BROADCASTS = {"vpbroadcastd": 2, "vpbroadcastq": 4}
_ZEROING = ("vpxor", "vpxorq")
_SUMS = {"vpaddw": 1, "vpsubw": -1}
_WIDE_SUMS = {"vpaddd": 1, "vpsubd": -1}
_PRODUCTS = {"vpmullw": "low", "vpmulhw": "high", "vpmulhrsw": "rounded"}
# How many cells each source gives in turn, and where in a group they start.
_INTERLEAVINGS = {"vpunpcklwd": (1, 0), "vpunpckhwd": (1, 4), "vpunpcklqdq": (4, 0), "vpunpckhqdq": (4, 4)}
MNEMONICS = frozenset(
    {*_MOVES, *_BROADCASTS, *_ZEROING, *_SUMS, *_WIDE_SUMS, *_PRODUCTS, *_INTERLEAVINGS}
    | {"vpmaddwd", "vpshufb", "vpmovsxbw"}
)


def rule(mnemonic: str, operands: Sequence[Operand]) -> CellRule | None:
    """An exclusive or is modelled only where it clears a register."""
    if mnemonic not in MNEMONICS or (mnemonic in _ZEROING and operands[1] != operands[2]):
        return None
    return partial(_compute, mnemonic)


def _compute(mnemonic: str, rules: Arithmetic, sources: Sequence[Cells], count: int) -> Cells:
    a, *others = sources
    if mnemonic in _ZEROING:
        return [0] * count
    if mnemonic == "vpmovsxbw":
        return [char for cell in a[: count // 2] for char in rules.chars(cell)]
    if mnemonic in _MOVES:
        return a[: {"vmovd": 2, "vmovq": 4}.get(mnemonic, count)]
    if size := _BROADCASTS.get(mnemonic):
        return [*a[:size]] * (count // size)
    (b,) = others
    if mnemonic in _SUMS:
        return [rules.add(x, y, _SUMS[mnemonic]) for x, y in zip(a, b, strict=True)]
    if mnemonic in _PRODUCTS:
        return [rules.multiply(_PRODUCTS[mnemonic], x, y) for x, y in zip(a, b, strict=True)]
    if mnemonic in _INTERLEAVINGS:
        run, first = _INTERLEAVINGS[mnemonic]
        starts = (group + first + i for group in range(0, count, _GROUP) for i in range(0, 4, run))
        return [cell for start in starts for source in (a, b) for cell in source[start : start + run]]
    if mnemonic == "vpshufb":
        return [_picked(rules, a, lane, pick) for lane, pick in enumerate(b)]
    pairs = [((a[i], a[i + 1]), (b[i], b[i + 1])) for i in range(0, count, 2)]
    if mnemonic == "vpmaddwd":
        return [cell for x, y in pairs for cell in rules.dot(x, y)]
    return [cell for x, y in pairs for cell in rules.add_wide(x, y, _WIDE_SUMS[mnemonic])]


def _picked(rules: Arithmetic, cells: Cells, lane: int, pick: Cell) -> Cell:
    if isinstance(pick, int):
        high, low = divmod(pick & 0x8F8F, 256)
        if low < 16 and low % 2 == 0 and high == low + 1:
            return cells[lane - lane % _GROUP + low // 2]
    return rules.unknown("a shuffle of bytes does not move whole lanes")
