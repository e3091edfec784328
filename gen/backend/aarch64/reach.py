"""Gives each access a form that AArch64 has, once the frame is laid out.

An offset counts units of the access's size, up to 4,095 of them, or else bytes, up to 256 either way. Two
neighbours take one instruction if they lie within 64 units. What lies further is reached from an anchor: a
register that is set to a place near it, and then serves until its base changes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..common.code import JUMP, LABEL, Instruction, Register
from .code import OPPOSITE, PAGE

_PAIRS = {"ldr": "ldp", "str": "stp"}
# An anchor is set for the sake of pairs alone if this many, among the next so many lines, can use it.
_WORTH_AN_ANCHOR, _LOOKAHEAD = 6, 32
_BRANCH_REACH = 1 << 20
_LARGEST_ADDEND = (PAGE - 1) * PAGE


def is_near(instruction: Instruction) -> bool:
    """Whether it surely needs no anchor."""
    access = instruction.access
    return access is None or access.size == 0 or _reaches(instruction, instruction.immediate or 0)


def within_reach(
    code: Sequence[Instruction], starts: Mapping[str, int], anchors: Sequence[str]
) -> list[Instruction]:
    placed = [
        replace(i, immediate=starts[i.access.region] + (i.immediate or 0))
        if i.access and i.sources[-1] == "sp"
        else i
        for i in _with_sums_joined(code)
    ]
    return _with_far_branches(list(_Reacher(placed, anchors).run()))


def _with_sums_joined(code: Sequence[Instruction]) -> list[Instruction]:
    """A call's argument is first copied, and its offset added after the others are. One `add` does both."""
    joined: list[Instruction] = []
    copies: dict[Register | None, int] = {}
    for instruction in code:
        result = instruction.result
        if not instruction.barrier or result is None:
            copies = {}
        elif instruction.mnemonic == "mov" and instruction.sources:
            copies[result] = len(joined)
        elif instruction.mnemonic == "add" and result in copies:
            at = copies.pop(result)
            joined[at] = replace(instruction, sources=joined[at].sources)
            continue
        if instruction.mnemonic != "mov" or instruction.sources != (result,):
            joined.append(instruction)
    return joined


class _Reacher:
    def __init__(self, code: Sequence[Instruction], anchors: Sequence[str]) -> None:
        self._code = code
        # What each anchor holds, as a base and an offset. The one that was used last is last.
        self._held: dict[str, tuple[Register, int] | None] = dict.fromkeys(anchors)

    def run(self) -> Iterator[Instruction]:
        position = 0
        while position < len(self._code):
            instruction, taken = self._code[position], 1
            if instruction.is_load or instruction.is_store:
                made, taken = self._access(position)
                yield from made
            elif instruction.mnemonic == "add" and instruction.immediate is not None:
                yield from _sum(instruction)
            else:
                yield instruction
            written = [i.result for i in self._code[position : position + taken]]
            for anchor, held in self._held.items():
                if held and (held[0] in written or instruction.mnemonic == LABEL or instruction.is_call):
                    self._held[anchor] = None
            position += taken

    def _access(self, position: int) -> tuple[list[Instruction], int]:
        """The instructions, and how many of the code's they stand for."""
        single = self._code[position]
        pair = _pair(*self._code[position : position + 2])
        if pair and (near := self._near(pair)):
            return [near], 2
        near = self._near(single)
        if near and not (pair and self._held and self._neighbours(position) >= _WORTH_AN_ANCHOR):
            return [near], 1
        far, anchor = pair or single, next(iter(self._held))
        base, offset = far.sources[-1], far.immediate or 0
        self._held[anchor] = base, offset
        near = self._near(far)
        assert near
        return [*_sum(Instruction("add", anchor, (base,), offset, runs=far.runs)), near], 2 if pair else 1

    def _near(self, access: Instruction) -> Instruction | None:
        base, offset = access.sources[-1], access.immediate or 0
        if _reaches(access, offset):
            return access
        for anchor, held in self._held.items():
            if held and held[0] == base and _reaches(access, offset - held[1]):
                self._held[anchor] = self._held.pop(anchor)
                return replace(access, sources=(*access.sources[:-1], anchor), immediate=offset - held[1])
        return None

    def _neighbours(self, position: int) -> int:
        first, count = self._code[position], 0
        assert first.access
        for other in self._code[position : position + _LOOKAHEAD]:
            if other.is_barrier:
                break
            if other.mnemonic in _PAIRS and other.sources[-1] == first.sources[-1]:
                count += abs((other.immediate or 0) - (first.immediate or 0)) < 64 * first.access.size
        return count


def _pair(first: Instruction, second: Instruction | None = None) -> Instruction | None:
    if not (second and first.access and second.access and first.mnemonic == second.mnemonic in _PAIRS):
        return None
    base, size = first.sources[-1], first.access.size
    low, high = sorted((first, second), key=lambda i: i.immediate or 0)
    registers = [str(i.result or i.sources[0]) for i in (low, high)]
    neighbours = second.sources[-1] == base and (high.immediate or 0) - (low.immediate or 0) == size
    alike = size == second.access.size >= 4 and registers[0][0] == registers[1][0]
    if not (neighbours and alike) or (first.is_load and first.result in (base, second.result)):
        return None
    if first.is_load:
        return replace(low, mnemonic="ldp", partner=high.result)
    return replace(low, mnemonic="stp", sources=(*registers, base))


def _reaches(instruction: Instruction, offset: int) -> bool:
    assert instruction.access
    units, rest = divmod(offset, instruction.access.size)
    if instruction.mnemonic in _PAIRS.values():
        return not rest and -64 <= units < 64
    if instruction.mnemonic[:3] in _PAIRS:
        return (not rest and 0 <= units < PAGE) or -256 <= offset < 256
    return offset == 0


def _sum(add: Instruction) -> Iterator[Instruction]:
    """Twelve bits at a time."""
    number, sources = add.immediate or 0, add.sources
    strides, rest = divmod(abs(number), _LARGEST_ADDEND)
    parts = (*[_LARGEST_ADDEND] * strides, rest - rest % PAGE, rest % PAGE)
    for part in [part for part in parts if part] or [0]:
        yield replace(add, mnemonic="sub" if number < 0 else "add", sources=sources, immediate=part)
        assert add.result is not None
        sources = (add.result,)


def _with_far_branches(code: list[Instruction]) -> list[Instruction]:
    """In a routine that a conditional branch cannot span, each becomes the opposite one over a jump."""
    if 4 * sum(instruction.length for instruction in code) < _BRANCH_REACH:
        return code
    far = []
    for position, instruction in enumerate(code):
        if instruction.mnemonic in OPPOSITE:
            skip = Instruction(LABEL, name=f"past{position}")
            opposite = replace(instruction, mnemonic=OPPOSITE[instruction.mnemonic], name=skip.name)
            far += [opposite, Instruction(JUMP, name=instruction.name, runs=instruction.runs), skip]
        else:
            far.append(instruction)
    return far
