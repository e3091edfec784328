"""List scheduling for an in-order core.

The order that comes in fits the registers, and is the priority. Where its next instruction would stall,
the first later one that is ready goes ahead, provided that all which it passes still fits. So scheduling
never causes a spill, and never ends in a corner.

An `urgent` schedule also lets an instruction go ahead before anything stalls, if a long chain hangs on it.
That spends registers sooner, so it is not always the better one.
"""

from collections.abc import Collection, Iterator, Sequence

from ..common.code import COMMENT, Instruction, virtual_sources
from .rocket import latency

_WINDOW = 96


def schedule(
    code: Sequence[Instruction], parameters: Collection[int], limit: int, urgent: bool = False
) -> list[Instruction]:
    ordered: list[Instruction] = []
    for run in _straight_runs(code):
        ordered += (
            _Scheduler(run, () if ordered else parameters, limit, urgent).run() if len(run) > 2 else run
        )
    return ordered


def _straight_runs(code: Sequence[Instruction]) -> Iterator[Sequence[Instruction]]:
    """Each ends with its only barrier."""
    start = 0
    for end, instruction in enumerate(code, 1):
        if instruction.is_barrier or end == len(code):
            yield code[start:end]
            start = end


class _Scheduler:
    """Instructions go by their first positions. `_live` counts the values alive after each that waits."""

    def __init__(
        self, code: Sequence[Instruction], parameters: Collection[int], limit: int, urgent: bool
    ) -> None:
        self._code, self._limit, self._urgent = code, limit, urgent
        self._sources = [virtual_sources(instruction) for instruction in code]
        self._users: dict[int, list[int]] = {}
        for position, sources in enumerate(self._sources):
            for source in sources:
                self._users.setdefault(source, []).append(position)
        self._deadlines = self._latest_starts()
        self._ready = {value: 0 for value in parameters if value in self._users}
        self._now = live = len(self._ready)
        self._live = []
        for position, instruction in enumerate(code):
            live += isinstance(instruction.result, int) - len(self._ended(position))
            self._live.append(live)

    def run(self) -> list[Instruction]:
        ordered: list[Instruction] = []
        window: list[int] = []
        clock = entered = 0
        while len(ordered) < len(self._code):
            while len(window) < _WINDOW and entered < len(self._code):
                window.append(entered)
                entered += 1
            index = self._choose(window, clock)
            if index is None:
                clock += 1
                continue
            position = window.pop(index)
            instruction = self._code[position]
            self._now, *passed = self._pressures(window[:index], position)
            for earlier, live in zip(window, passed, strict=False):
                self._live[earlier] = live
            for source in self._sources[position]:
                self._users[source].remove(position)
            if isinstance(instruction.result, int):
                self._ready[instruction.result] = clock + latency(instruction)
            clock += instruction.length
            ordered.append(instruction)
        return ordered

    def _choose(self, window: Sequence[int], clock: int) -> int | None:
        ready, chosen, deadline = self._ready, None, len(self._code)
        for index, position in enumerate(window):
            if (
                self._deadlines[position] < deadline
                and all(ready.get(source, clock + 1) <= clock for source in self._sources[position])
                and (index == 0 or self._may_pass(window[:index], position))
            ):
                chosen, deadline = index, self._deadlines[position]
                if not self._urgent:
                    break
        return chosen

    def _may_pass(self, passed: Sequence[int], position: int) -> bool:
        instruction = self._code[position]
        if instruction.is_barrier or instruction.mnemonic == COMMENT:
            return False
        if instruction.access and any(_conflict(instruction, self._code[earlier]) for earlier in passed):
            return False
        return max(self._pressures(passed, position)) <= self._limit

    def _latest_starts(self) -> list[int]:
        """Each instruction's position, or an earlier one where its readers need that to keep theirs."""
        starts = list(range(len(self._code)))
        for position, instruction in reversed(list(enumerate(self._code))):
            readers = self._users.get(instruction.result, ()) if isinstance(instruction.result, int) else ()
            starts[position] = min([position, *(starts[reader] - latency(instruction) for reader in readers)])
        return starts

    def _ended(self, position: int) -> list[int]:
        return [source for source in self._sources[position] if self._users[source][-1] == position]

    def _pressures(self, passed: Sequence[int], position: int) -> list[int]:
        """The values alive after an instruction that goes first, and after each that it passes."""
        gained = isinstance(self._code[position].result, int)
        ends = [self._users[s][-2] if len(self._users[s]) > 1 else -1 for s in self._ended(position)]
        return [
            self._now + gained - ends.count(-1),
            *(self._live[at] + gained - sum(end <= at for end in ends) for at in passed),
        ]


def _conflict(first: Instruction, second: Instruction) -> bool:
    if not (first.access and first.access.size and second.access and second.access.size):
        return False
    return (first.is_store or second.is_store) and first.access.may_overlap(second.access)
