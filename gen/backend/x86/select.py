"""Chooses an instruction for each vector operation.

Most operations have just one, and `Selected` tells the allocator which operands may swap or lie in memory.
The choice is in the shuffles: a pattern is tried against the forms that take an immediate or stay within a
pair of lanes, before a general permute.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...limb.builder import WORD
from ...limb.interval import ZERO
from ...limb.ir import Block, Constant, Narrow, Op, Pattern, Step, Value
from ...limb.modular.words import interleave
from ...target import Target
from . import narrow

_ZERO = Value(Op.CONST, (), ZERO, Constant("zero", (0,)))
_COMMUTING = {Op.ADD: "vpaddq", Op.MUL: "vpmuldq", Op.MUL_UNSIGNED: "vpmuludq"}
_COMMUTING_HALVES = {Op.ADD_HALVES: "vpaddd", Op.MIN_HALVES: "vpminud"}
_SIGNS = (0, 1, (1 << 32) - 1)
_BITWISE = {Op.AND: "vpand", Op.OR: "vpor", Op.XOR: "vpxor"}
_SUBTRACTING = {Op.SUB: "vpsubq", Op.SUB_HALVES: "vpsubd"}
_ACCUMULATING = {Op.MADD_LOW: "vpmadd52luq", Op.MADD_HIGH: "vpmadd52huq"}
_SHIFTING = {
    Op.SHIFT_LEFT: "vpsllq",
    Op.SHIFT_RIGHT: "vpsrlq",
    Op.SHIFT_SIGNED: "vpsraq",
    Op.ROTATE_RIGHT: "vprorq",
    Op.SHIFT_LEFT_HALVES: "vpslld",
}


@dataclass(frozen=True, slots=True)
class Selected:
    """`tied` overwrites the first source. `commutes` lets the last two swap.

    With `memory` the last source may be there, and with `broadcast` it may be one word of memory. With
    `half`, only its low 128 bits are an operand.
    """

    mnemonic: str
    result: Value
    sources: tuple[Value, ...]
    immediate: int | None = None
    tied: bool = False
    commutes: bool = False
    memory: bool = True
    broadcast: bool = True
    half: bool = False


def is_evex(target: Target) -> bool:
    return "avx512f" in target.features


def select(target: Target, block: Block) -> list[Selected | Step]:
    selected: list[Selected | Step] = []
    for step in block:
        if isinstance(step, Value) and step.args:
            selected += _select_value(target, step)
        else:
            selected.append(step)
    return selected


def _select_value(target: Target, value: Value) -> Iterator[Selected]:
    op, sources, evex = value.op, value.sources, is_evex(target)
    if op in _COMMUTING:
        yield Selected(_COMMUTING[op], value, sources, commutes=True)
    elif op in _COMMUTING_HALVES:
        yield Selected(_COMMUTING_HALVES[op], value, sources, commutes=True, broadcast=False)
    elif op in _BITWISE:
        yield Selected(_BITWISE[op] + ("q" if evex else ""), value, sources, commutes=True)
    elif op in _SUBTRACTING:
        yield Selected(_SUBTRACTING[op], value, sources, broadcast=op is Op.SUB)
    elif op in _ACCUMULATING:
        yield Selected(_ACCUMULATING[op], value, sources, tied=True, commutes=True)
    elif op in _SHIFTING:
        yield Selected(_SHIFTING[op], value, sources, value.count, memory=evex, broadcast=False)
    elif isinstance(value.detail, Narrow):
        mnemonic, sources, commutes = narrow.instruction(value.detail, sources, target.lanes)
        yield Selected(mnemonic, value, sources, commutes=commutes, broadcast=False)
    elif op is Op.SHIFT_LEFT_EACH:
        yield Selected("vpsllvq", value, sources)
    elif op is Op.MUL_HALVES:
        yield Selected("vpsignd" if _only_signs(sources[1]) else "vpmulld", value, sources)
    elif op is Op.CHOOSE:
        yield Selected("vpternlogq", value, sources, 0xB8, tied=True)
    elif op is Op.TERNARY:
        yield Selected("vpternlogq", value, sources, value.count, tied=True)
    elif op is Op.BLEND:
        yield Selected("vblendvpd", value, sources, memory=False)
    elif op is Op.BLEND_HALVES:
        yield Selected("vpblendd", value, sources, 0b10101010)
    elif op is Op.SIGN:
        yield (
            Selected("vpsraq", value, sources, 63) if evex else Selected("vpcmpgtq", value, (_ZERO, *sources))
        )
    else:
        assert op is Op.SHUFFLE and isinstance(value.detail, tuple)
        yield from _select_shuffle(target, value, value.detail, sources)


def _only_signs(factor: Value) -> bool:
    return isinstance(factor.detail, Constant) and all(
        half in _SIGNS for word in factor.detail.words for half in divmod(word, 1 << 32)
    )


def _within_pairs(pattern: Pattern) -> bool:
    return all(pick is None or pick // 2 == lane // 2 for lane, pick in enumerate(pattern))


def _select_shuffle(
    target: Target, result: Value, pattern: Pattern, sources: tuple[Value, ...]
) -> Iterator[Selected]:
    lanes, evex = target.lanes, is_evex(target)
    if None in pattern:
        for odd in (0, 1):
            if pattern == tuple(None if lane % 2 == 0 else lane - 1 + odd for lane in range(lanes)):
                yield Selected(("vpunpcklqdq", "vpunpckhqdq")[odd], result, (_ZERO, *sources))
                return
        moves = tuple(lane if pick is None else pick for lane, pick in enumerate(pattern))
        if not evex and _within_pairs(pattern) and moves != tuple(range(lanes)):
            picked = tuple(
                WORD.high if p is None else _fields([*range(p % 2 * 8, p % 2 * 8 + 8)], 8) for p in pattern
            )
            yield Selected(
                "vpshufb", result, (*sources, Value(Op.CONST, (), WORD, Constant("bytes", picked)))
            )
            return
        if evex and lanes == 4 and moves != tuple(range(lanes)):
            filled = tuple(lanes if pick is None else pick for pick in pattern)
            yield from _select_shuffle(target, result, filled, (*sources, _ZERO))
            return
        kept = Value(
            Op.CONST, (), WORD, Constant("lanes", tuple(0 if p is None else WORD.high for p in pattern))
        )
        moved = sources[0]
        if moves != tuple(range(lanes)):
            moved = Value(Op.SHUFFLE, sources, WORD, moves)
            yield from _select_shuffle(target, moved, moves, sources)
        yield Selected("vpandq" if evex else "vpand", result, (moved, kept), commutes=True)
        return
    picks = [pick for pick in pattern if pick is not None]
    indices = Value(Op.CONST, (), WORD, Constant("shuffle", tuple(picks)))
    if len(sources) == 2:
        yield _select_pair_shuffle(target, result, picks, sources, indices)
    elif max(picks[:2]) < 2 and all(
        pick == lane - lane % 2 + picks[lane % 2] for lane, pick in enumerate(picks)
    ):
        halves = [2 * pick + half for pick in picks[:2] for half in (0, 1)]
        yield Selected("vpshufd", result, sources, _fields(halves, 2), broadcast=False)
    elif lanes > 4:
        yield Selected("vpermq", result, (indices, *sources))
    elif _within_pairs(pattern):
        yield Selected("vpermilpd", result, sources, _fields([pick % 2 for pick in picks], 1))
    elif not evex and picks == [picks[0] // 2 * 2, picks[0] + 1, picks[2] // 2 * 2, picks[2] + 1]:
        yield Selected("vperm2i128", result, sources * 2, _fields([pick // 2 for pick in picks[::2]], 4))
    else:
        yield Selected("vpermq", result, sources, _fields(picks, 2))


def _select_pair_shuffle(
    target: Target, result: Value, picks: list[int], sources: tuple[Value, ...], indices: Value
) -> Selected:
    for odd, mnemonic in enumerate(("vpunpcklqdq", "vpunpckhqdq")):
        if tuple(picks) == interleave(target.lanes, odd):
            return Selected(mnemonic, result, sources)
    pairs = [pick // 2 for pick in picks[::2]]
    whole_pairs = picks == [2 * pair + half for pair in pairs for half in (0, 1)]
    if not is_evex(target):
        if all(pick % 4 == lane for lane, pick in enumerate(picks)):
            return Selected("vpblendd", result, sources, _fields([3 * (pick // 4) for pick in picks], 2))
        assert whole_pairs, "AVX2 has no such shuffle"
        if pairs == [0, 2]:
            return Selected("vinserti128", result, sources, 1, half=True)  # twice as quick on AMD
        return Selected("vperm2i128", result, sources, _fields(pairs, 4))
    if target.lanes == 4 and all(pick % 4 == lane for lane, pick in enumerate(picks)):
        second = Constant("lanes", tuple(WORD.high * (pick // 4) for pick in picks))
        return Selected("vpternlogq", result, (Value(Op.CONST, (), WORD, second), *sources), 0xAC, tied=True)
    if whole_pairs and [pair // 4 for pair in pairs] == [0, 0, 1, 1]:
        return Selected("vshufi64x2", result, sources, _fields([pair % 4 for pair in pairs], 2))
    return Selected("vpermi2q", result, (indices, *sources), tied=True)


def _fields(values: list[int], bits: int) -> int:
    return sum(value << bits * position for position, value in enumerate(values))
