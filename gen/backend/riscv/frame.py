"""Puts a routine's frame round its code, and brings far offsets and far labels within reach.

Until the spills are known, an access names only a region of the frame and an offset in it. A load's offset
reaches 2 KiB and a branch 4 KiB, which a long routine outgrows. A far access then goes through the scratch
register, and a far branch becomes the opposite one over a jump.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..common.code import CALL, DIRECTIVE, FAR_JUMP, INCOMING, JUMP, LABEL, Instruction
from ..common.frames import PAGE, frame_layout
from .code import BRANCHES, SCRATCH, is_immediate, split_immediate, upper_immediate

# The largest multiple of 16 that an immediate can both add and subtract.
_NEAR = 2032
JUMP_REACH = 1 << 20
_BRANCH_REACH = 1 << 12
# Free on entry and at the end: it is neither an argument nor saved.
_LIMIT = "t0"


class Frame:
    """From sp upwards: outgoing arguments, homes, spills, buffers and the saved registers."""

    def __init__(self, code: Sequence[Instruction], buffer_bytes: int, saved: Sequence[str]) -> None:
        self._saved = saved
        self.starts, end = frame_layout(code, buffer_bytes, 8)
        self.bytes = self.starts[INCOMING] = -(-(end + 8 * len(saved)) // 16) * 16
        incoming = (i.access.offset + 8 for i in code if i.access and i.access.region == INCOMING)
        self.is_far = self.bytes + max(incoming, default=0) > _NEAR
        # A large frame is made in two steps, so that the saved registers are near sp for a moment.
        self._first = self.bytes if self.bytes <= _NEAR else -(-len(saved) // 2) * 16

    def around(self, code: Sequence[Instruction]) -> list[Instruction]:
        return _within_reach([*self._entry(), *self._placed(code), *self._exit()])

    def _entry(self) -> Iterator[Instruction]:
        if self._first:
            yield Instruction("addi", "sp", ("sp",), -self._first)
            yield directive(f".cfi_def_cfa_offset {self._first}")
        for position, register in enumerate(self._saved, 1):
            yield Instruction("sd", None, (register, "sp"), self._first - 8 * position)
        for position, register in enumerate(self._saved, 1):
            yield directive(f".cfi_offset {register}, {-8 * position}")
        if self.bytes > self._first:
            # Each page is touched in turn, so that a guard page cannot be skipped.
            yield from descend(self._first, self.bytes - self._first, PAGE // 2, "probe")

    def _exit(self) -> Iterator[Instruction]:
        if self.bytes > self._first:
            yield from ascend(self._first, self.bytes - self._first)
        # ra is the last to be saved, and so has arrived by the time of the return.
        for position, register in reversed(list(enumerate(self._saved, 1))):
            yield Instruction("ld", register, ("sp",), self._first - 8 * position)
        if self._saved:
            yield directive("; ".join(f".cfi_restore {register}" for register in self._saved))
        if self._first:
            yield Instruction("addi", "sp", ("sp",), self._first)
            yield directive(".cfi_def_cfa_offset 0")
        yield Instruction("ret", None, ("ra",))

    def _placed(self, code: Sequence[Instruction]) -> Iterator[Instruction]:
        reached = None  # SCRATCH holds sp plus this
        for instruction in code:
            if instruction.mnemonic in (LABEL, CALL):
                reached = None
            if not instruction.access or instruction.sources[-1] != "sp":
                yield instruction
                continue
            high, low = split_immediate(self.starts[instruction.access.region] + (instruction.immediate or 0))
            if high and high != reached:
                yield Instruction("lui", SCRATCH, (), upper_immediate(high), runs=instruction.runs)
                yield Instruction("add", SCRATCH, (SCRATCH, "sp"), runs=instruction.runs)
                reached = high
            yield replace(
                instruction, sources=(*instruction.sources[:-1], SCRATCH if high else "sp"), immediate=low
            )


def directive(text: str) -> Instruction:
    return Instruction(DIRECTIVE, name=text)


def _from_sp(register: str, offset: int) -> Iterator[Instruction]:
    if is_immediate(offset):
        yield Instruction("addi", register, ("sp",), offset)
        return
    high, low = split_immediate(offset)
    yield Instruction("lui", _LIMIT, (), upper_immediate(high))
    yield Instruction("addi", _LIMIT, (_LIMIT,), low)
    yield Instruction("add", register, (_LIMIT, "sp"))


def descend(depth: int, size: int, step: int, label: str) -> Iterator[Instruction]:
    """Lowers sp by `size` from `depth` below the caller's, clearing the two words at each step's end."""

    def lower(amount: int, runs: int) -> Iterator[Instruction]:
        yield Instruction("addi", "sp", ("sp",), -amount, runs=runs)
        yield from (Instruction("sd", None, ("zero", "sp"), offset, runs=runs) for offset in (8, 0))

    yield from _from_sp(_LIMIT, -size)
    yield directive(f".cfi_def_cfa {_LIMIT}, {depth + size}")
    if size % step:
        yield from lower(size % step, 1)
    if size >= step:
        yield Instruction(LABEL, name=label)
        yield from lower(step, size // step)
        yield Instruction("bne", None, ("sp", _LIMIT), name=label, runs=size // step)
    yield directive(".cfi_def_cfa_register sp")


def ascend(depth: int, size: int) -> Iterator[Instruction]:
    """Undoes `descend`."""
    yield from _from_sp("sp", size)
    yield directive(f".cfi_def_cfa_offset {depth}")


def _within_reach(code: Sequence[Instruction]) -> list[Instruction]:
    """Not every assembler lengthens a branch. Distances are taken as if all had their longest form."""
    places, labels, place = [], {}, 0
    for instruction in code:
        places.append(place)
        if instruction.mnemonic == LABEL:
            labels[instruction.name] = place
        place += 12 if instruction.mnemonic in (*BRANCHES, JUMP) else 4 * instruction.length
    out = []
    for position, (instruction, place) in enumerate(zip(code, places, strict=True)):
        mnemonic, runs = instruction.mnemonic, instruction.runs
        distance = abs(labels[instruction.name] - place) + 12 if mnemonic in (*BRANCHES, JUMP) else 0
        if distance < _BRANCH_REACH:
            out.append(instruction)
            continue
        jump = Instruction(JUMP if distance < JUMP_REACH else FAR_JUMP, name=instruction.name, runs=runs)
        skip = Instruction(LABEL, name=f"past{position}")
        if mnemonic == JUMP:
            out.append(jump)
        else:
            out += [replace(instruction, mnemonic=BRANCHES[mnemonic], name=skip.name), jump, skip]
    return out
