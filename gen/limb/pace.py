"""Orders straight-line code for a split multiplier as a core would run it.

Each product waits four cycles for the one before it in its column, and a core looks ahead by only about one
round. So the lowering's order, column by column, leaves it idle. This is list scheduling by the longest path
to the end, on a rough model of the core. When registers run short, steps that take no new one go first.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..target import Target
from .ir import Comment, Function, Op, Step, Store, Value
from .order import live_steps
from .readiness import ACCUMULATING, Readiness, latency

_STEPS_A_CYCLE = 2.5
# In cycles for each step. It keeps independent products apart, which would otherwise all be alive at once.
_PLACE_WEIGHT = 0.25
_SPARE_REGISTERS = 4


def paced(function: Function, target: Target, serial: bool) -> Function:
    """Changes only code that loads, then computes and stores. If `serial`, each round needs the last."""
    steps = live_steps(function.body, in_order=True)
    loads = [step for step in steps if isinstance(step, Value) and step.op is Op.LOAD]
    work: list[Step] = []
    comments: list[Comment | None] = []  # of the round that each step multiplies for
    comment, stored = None, False
    for step in steps:
        if isinstance(step, Comment):
            comment = step
        elif isinstance(step, Store) or (isinstance(step, Value) and step.args):
            work.append(step)
            comments.append(comment if isinstance(step, Value) and step.op in ACCUMULATING else None)
            stored |= isinstance(step, Store)
        elif stored or not isinstance(step, Value) or step.op is not Op.LOAD:
            return function
    if not any(comments):
        return function
    body: list[Step] = [*loads]
    said: set[Comment] = set()
    for i in _scheduled(work, target, 0 if serial else _PLACE_WEIGHT):
        if (comment := comments[i]) and comment not in said:
            said.add(comment)
            body.append(comment)
        body.append(work[i])
    return replace(function, body=tuple(body), in_order=True)


def _scheduled(work: Sequence[Step], target: Target, place_weight: float) -> list[int]:
    books, heights = Readiness(work), [0] * len(work)
    for i in reversed(range(len(work))):
        heights[i] = latency(work[i]) + max((heights[user] for user in books.users[i]), default=0)
    now, ordered = 0.0, []

    def urgency(i: int) -> tuple[bool, float, float, int]:
        crowds = books.alive >= target.registers - _SPARE_REGISTERS and books.growth(i) > 0
        return crowds, max(0, books.starts[i] - now), place_weight * i - heights[i], i

    while books.ready:
        ordered.append(i := min(books.ready, key=urgency))
        now = max(now, books.starts[i])
        books.take(i, now)
        now += 1 / _STEPS_A_CYCLE
    return ordered
