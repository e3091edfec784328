"""Narrow lanes in general registers, one in each, so that a shuffle costs nothing.

A register holds its lane in its low bits. It is sign-extended only where a product needs that and the bounds
do not show that it already is. Lanes that nothing reads are dropped with the rest of the dead code.
"""

from collections.abc import Sequence

from ...limb.ir import Address, Block, Constant, Function, Narrow, Op, Part, Store, Value, walk
from ...limb.narrow import SHORT, split
from ..common.code import Instruction, Register
from .listing import ArmListing
from .select import Selector

_LOADS = {1: "ldrsb", 2: "ldrsh", 4: "ldrsw"}


def has_narrow_lanes(function: Function) -> bool:
    values = (step.value if isinstance(step, Store) else step for step in walk(function.body))
    return any(isinstance(value, Value) and value.width < 64 for value in values)


class NarrowSelector(Selector):
    def __init__(self, listing: ArmListing) -> None:
        super().__init__(listing)
        self._lanes: dict[Value, Sequence[Register]] = {}
        self._extended: set[Register] = set()  # the registers that hold a signed 16-bit number exactly
        self._loaded: dict[tuple[Address, int], Register] = {}  # since memory last changed

    def block(self, block: Block) -> None:
        self._note_readers(block)
        self._loaded = {}
        for step in block:
            if isinstance(step, Value):
                if step.source is step and step.op is not Op.CONST:
                    self._lanes[step] = self._computed(step)
                continue
            if isinstance(step, Store):
                size = step.value.width // 8
                for position, lane in enumerate(self._read(step.value, 8 * size)[: (step.size or 8) // size]):
                    self._out.store(step.address.plus(position * size), lane, size)
            else:
                self.statement(step)
            self._loaded = {}

    def _computed(self, value: Value) -> Sequence[Register]:
        detail, out = value.detail, self._out
        if isinstance(detail, Part):
            return self._fetched(detail, value.width // 8)
        assert isinstance(detail, Narrow)
        if detail.name == "shuffle":
            joined = [lane for source in value.args for lane in self._read(source, 16)]
            return [joined[pick] for pick in detail.picks]
        if detail.name == "dot":
            return self._dot(value, None)
        left, right = value.args
        if (
            detail.name == "add32"
            and right.source.detail == Narrow("dot")
            and self._readers[right.source] == 1
        ):
            return self._dot(right.source, self._read(left, 32))
        lanes: list[Register] = []
        for x, y in zip(self._read(left, value.width), self._read(right, value.width), strict=True):
            if detail.name in ("high", "rounded"):
                lane, exact = self._upper(x, y, rounds=detail.name == "rounded"), True
            else:
                lane = out.compute("smull" if detail.name == "low" else detail.name[:3], x, y)
                exact = self._extended.issuperset((x, y)) and all(a.bound.within(SHORT) for a in value.args)
            if exact and value.width == 16 and value.bound.within(SHORT):
                self._extended.add(lane)
            lanes.append(lane)
        return lanes

    def _upper(self, x: Register, y: Register, rounds: bool) -> Register:
        out, factors = self._out, (self._signed(x), self._signed(y))
        if rounds:
            return out.compute("asr", out.compute("smaddl", *factors, out.constant(1 << 14)), immediate=15)
        return out.compute("asr", out.compute("smull", *factors), immediate=16)

    def _dot(self, dot: Value, sums: Sequence[Register] | None) -> list[Register]:
        left, right = ([self._signed(lane) for lane in self._read(factor, 16)] for factor in dot.args)
        lanes = list(sums or [self._machine.zero] * 2)
        for position, pair in enumerate(zip(left, right, strict=True)):
            lanes[position // 2] = self._out.compute("smaddl", *pair, lanes[position // 2])
        return lanes

    def _fetched(self, part: Part, size: int) -> list[Register]:
        (address,) = part.addresses
        if part.fill == "widen":
            return [self._load(address.plus(at), 1) for at in range(4)]
        read = [self._load(address.plus(at), size) for at in range(0, part.size, size)]
        return (4 * read if part.fill == "repeat" else [*read, *self._numbers([0] * 3)])[: 8 // size]

    def _load(self, address: Address, size: int) -> Register:
        if (address, size) not in self._loaded:
            access = self._out.access(address, size)
            lane = self._out.define(Instruction(_LOADS[size], None, (access.origin,), access.offset, access))
            self._loaded[address, size] = lane
            self._extended.update([lane] if size < 4 else [])
        return self._loaded[address, size]

    def _read(self, value: Value, width: int) -> Sequence[Register]:
        source = value.source
        if isinstance(source.detail, Constant):
            return self._numbers(split(source.detail.words, width))
        if source.width == width:
            return self._lanes[source]
        assert width == 16, "no 32-bit lane is made of two narrower ones"
        return [half for lane in self._lanes[source] for half in (lane, self._short(lane, 16))]

    def _numbers(self, numbers: Sequence[int]) -> list[Register]:
        lanes = [self._out.constant(number) for number in numbers]
        self._extended.update(
            lane for lane, n in zip(lanes, numbers, strict=True) if SHORT.low <= n <= SHORT.high
        )
        return lanes

    def _signed(self, lane: Register) -> Register:
        return lane if lane in self._extended else self._short(lane, 0)

    def _short(self, register: Register, bit: int) -> Register:
        lane = self._out.once(Instruction("sbfx", None, (register,), bit, suffix="#16"))
        self._extended.add(lane)
        return lane
