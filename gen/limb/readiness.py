"""The books of a list scheduler, which is left to choose the next step among those that are ready."""

from collections.abc import Sequence

from .ir import Op, Step, Value
from .order import reads

ACCUMULATING = (Op.MADD_LOW, Op.MADD_HIGH)


def latency(step: Step) -> int:
    if not isinstance(step, Value):
        return 0
    if step.op is Op.SHUFFLE and isinstance(step.detail, tuple):
        lanes = len(step.detail)
        across_pairs = any(p is not None and p % lanes // 2 != i // 2 for i, p in enumerate(step.detail))
        return 3 if across_pairs else 1
    return 4 if step.op in ACCUMULATING else 1


class Readiness:
    """Steps go by their places in `work`. `starts` has the cycle from which each has its operands.

    `alive` counts the results that wait to be read.
    """

    def __init__(self, work: Sequence[Step]) -> None:
        places = {id(step): i for i, step in enumerate(work)}
        self._work = work
        self._operands = [[places[id(v)] for v in dict.fromkeys(reads(s)) if id(v) in places] for s in work]
        self.users: list[list[int]] = [[] for _ in work]
        for i, operands in enumerate(self._operands):
            for operand in operands:
                self.users[operand].append(i)
        self._missing, self._unread = list(map(len, self._operands)), list(map(len, self.users))
        self.ready = {i for i, count in enumerate(self._missing) if not count}
        self.starts = [0.0] * len(work)
        self.alive = 0

    def growth(self, i: int) -> int:
        """How many more results are alive once the step is taken."""
        return bool(self.users[i]) - sum(self._unread[operand] == 1 for operand in self._operands[i])

    def take(self, i: int, now: float) -> None:
        self.ready.remove(i)
        self.alive += self.growth(i)
        for operand in self._operands[i]:
            self._unread[operand] -= 1
        for user in self.users[i]:
            self.starts[user] = max(self.starts[user], now + latency(self._work[i]))
            self._missing[user] -= 1
            if not self._missing[user]:
                self.ready.add(user)
