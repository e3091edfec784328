"""Puts a routine's frame round its code.

A routine that calls or saves anything signs its return address, pushes a frame record with the saved
registers above it, and only then points x29 at the record. That one order suits every unwinder, and leaves
sp free to move afterwards. A leaf that saves nothing only lowers sp, if it needs any room.
"""

from collections.abc import Iterator, Sequence

from ..common.code import BUFFERS, INCOMING, UNWIND, Instruction, Routine
from ..common.frames import frame_layout, probes
from .code import SAVED, SAVED_VECTORS, ZERO
from .reach import within_reach

# One instruction each, which the file's template chooses for the system.
_LAND, _SIGN, _AUTHENTICATE = map(Instruction, ("LG_LAND", "LG_SIGN", "LG_AUTHENTICATE"))
# No routine leaves more than this untouched below its last access, so none can step over a guard page.
_UNPROBED = 1024
# Windows unwinds only pairs of consecutive registers.
_PAIRS = (*zip(SAVED[::2], SAVED[1::2], strict=True), *((f"d{n}", f"d{n + 1}") for n in SAVED_VECTORS[::2]))


class Frame:
    """From sp upwards: outgoing arguments, homes, spills, buffers, the frame record, the saved registers."""

    def __init__(self, code: Sequence[Instruction], buffer_bytes: int, saved: Sequence[str]) -> None:
        self._starts, self.own_bytes = frame_layout(code, buffer_bytes, 16)
        self._saved = [pair for pair in _PAIRS if not set(pair).isdisjoint(saved)]
        has_record = saved or self.own_bytes > _UNPROBED or any(instruction.is_call for instruction in code)
        self._pushed = 16 + 16 * len(self._saved) if has_record else 0
        self.bytes = self._starts[INCOMING] = self.own_bytes + self._pushed

    def around(
        self, name: str, code: Sequence[Instruction], anchors: Sequence[str], exported: bool
    ) -> Routine:
        body = within_reach(code, self._starts, anchors)
        lines = (*self._entry(exported), *body, *self._exit(), Instruction("ret"))
        return Routine(name, lines, self.bytes, self._starts[BUFFERS])

    def _entry(self, exported: bool) -> Iterator[Instruction]:
        if not self._pushed:
            if exported:
                yield _LAND
            if self.own_bytes:
                yield from (_lower(self.own_bytes), _event("allocated", self.own_bytes))
            yield _event("ready")
            return
        # Signing is a landing pad too.
        yield _SIGN
        yield Instruction("stp", None, ("x29", "x30", f"[sp, #-{self._pushed}]!"))
        yield _event("pushed", self._pushed)
        for position, registers in enumerate(self._saved, 1):
            yield Instruction("stp", None, (*registers, f"[sp, #{16 * position}]"))
            yield _event(
                "saved", "reg" if registers[0] in SAVED else "freg", 16 * position, self._pushed, *registers
            )
        yield from (Instruction("mov", "x29", ("sp",)), _event("anchored"))
        steps, rest = probes(self.own_bytes, _UNPROBED)
        for step in steps:
            yield from (_lower(step), Instruction("str", None, (ZERO, "[sp]")))
        if rest:
            yield _lower(rest)

    def _exit(self) -> Iterator[Instruction]:
        if not self._pushed:
            if self.own_bytes:
                yield _event("leaving")
                yield from (
                    Instruction("add", "sp", ("sp",), self.own_bytes),
                    _event("freed", self.own_bytes),
                )
            return
        if self.own_bytes:
            yield Instruction("mov", "sp", ("x29",))
        for position, registers in enumerate(self._saved, 1):
            yield Instruction("ldp", None, (*registers, f"[sp, #{16 * position}]"))
            yield _event("restored", *registers)
        yield _event("leaving")
        yield Instruction("ldp", None, ("x29", "x30", "[sp]"), self._pushed)
        yield from (_event("popped", self._pushed), _AUTHENTICATE)


def _lower(size: int) -> Instruction:
    return Instruction("sub", "sp", ("sp",), size)


def _event(name: str, *details: str | int) -> Instruction:
    """Tells an unwinder what the instruction before it did, as a macro of the file's template."""
    return Instruction(
        UNWIND, name=f"LG_{name.upper()}" + (f"({','.join(map(str, details))})" if details else "")
    )
