"""Runs calls on the Bochs CPU, with the same guards and measurements as driver.c."""

from collections.abc import Sequence

from ...calls import MAX_ARGUMENTS, STACK_SIZE, Buffer, Call, Crash, Outcome, Pointer
from . import bochs
from .abi import ARGUMENT_REGISTERS, PRESERVED, SAVED_REGISTERS

FEATURES = frozenset({"avx2", "bmi2", "adx", "avx512f", "avx512dq", "avx512bw", "avx512vl", "avx512ifma"})

_PAINT = b"\xa5"
_CALLER_FRAME = 256
_DIRECTION_FLAG = 1 << 10
_SEEDS = {name: 0x9E3779B97F4A7C15 + index for index, name in enumerate(SAVED_REGISTERS)}


class BochsRunner:
    how = "on the Bochs CPU"

    def __init__(self, machine: bochs.Machine, seconds: float) -> None:
        self._machine, self._seconds = machine, seconds
        self._regions: dict[int, tuple[int, int]] = {}

    def run(self, calls: Sequence[Call]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        try:
            for call in calls:
                outcomes.append(self._call(call))
        except bochs.Fault as fault:
            raise Crash(len(outcomes), str(fault)) from None
        return outcomes

    def _call(self, call: Call) -> Outcome:
        machine = self._machine
        addresses = [self._place(index, buffer) for index, buffer in enumerate(call.buffers)]
        arguments = [addresses[a.buffer] + a.offset if isinstance(a, Pointer) else a for a in call.arguments]
        rsp = bochs.STACK_TOP - _CALLER_FRAME - 8 * MAX_ARGUMENTS - call.skew
        frame = rsp + 8 * len(arguments[len(ARGUMENT_REGISTERS) :])
        watch = min(call.watch, rsp - (bochs.STACK_TOP - STACK_SIZE))
        machine.write(rsp - watch, _PAINT * (watch + frame - rsp + _CALLER_FRAME))

        result = machine.call(call.symbol, arguments, registers=_SEEDS, stack=rsp, seconds=self._seconds)

        changed = (
            *(machine.register(name) != seed for name, seed in _SEEDS.items()),
            machine.register("rsp") != rsp,
            machine.register("rflags") & _DIRECTION_FLAG,
            machine.read(frame, _CALLER_FRAME) != _PAINT * _CALLER_FRAME,
        )
        return Outcome(
            tuple(machine.read(at, len(b.data)) for at, b in zip(addresses, call.buffers, strict=True)),
            result.value,
            _depth(machine.read(rsp - watch, watch)),
            tuple(name for name, lost in zip(PRESERVED, changed, strict=True) if lost),
        )

    def _place(self, index: int, buffer: Buffer) -> int:
        start, size = self._regions.get(index, (0, -1))
        if size < len(buffer.data):
            size = (2 * len(buffer.data) // bochs.PAGE + 1) * bochs.PAGE
            start = self._machine.allocate(size)
            self._regions[index] = start, size
        address = start + size - len(buffer.data) if buffer.at_end else start
        self._machine.write(address, buffer.data)
        return address


def _depth(stack: bytes) -> int:
    """How much is left after the untouched paint. Skipping whole pages is much faster than `lstrip`."""
    page, at = _PAINT * bochs.PAGE, 0
    while stack.startswith(page, at):
        at += len(page)
    return len(stack[at:].lstrip(_PAINT))
