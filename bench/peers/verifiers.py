"""The rows of any signature scheme: one signature at a time, and each of 64."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..folder import Code
from ..rows import Goal, Job, Library, Row

BATCH = 64
VERDICT = "((uint8_t *)answer)[k] = "
# One call takes this many items, so that branches are not learnt from one of them.
_MIXED = 8

# For one, and for each of a batch, by target.
Goals = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Side:
    """In C: `one` does item k, after `setup`."""

    library: Library
    one: str
    setup: str = ""


@dataclass(frozen=True)
class Task:
    """`one` and `many` are our operations, and their calls of `{}`. An item's result has `size` bytes."""

    one: tuple[str, str]
    many: tuple[str, str]
    buffers: Mapping[str, bytes]
    size: int
    unit: str
    goals: Goals


def task_rows(code: Code, task: Task, peer: Side, suffix: str = "") -> list[Row]:
    symbols = {**{name: function.symbol for name, function in code.functions.items()}, **code.procedures}
    rows = []
    for index, (operation, call) in enumerate((task.one, task.many)):
        if operation not in symbols:
            continue
        symbol, count = symbols[operation], BATCH if index else _MIXED
        side = Side(code.dispatched, call.format(symbol))
        if index:
            buffers = {**task.buffers, "answer": bytes(task.size * count)}
            ours = Job(symbol, (side.library,), buffers, side.one, units=count)
        else:
            ours = _one_by_one(symbol, code, task, side, count)
        ratios = task.goals.get(code.target)
        goal = Goal(ratios[index], for_zen=code.target == "avx2") if ratios else None
        name = operation + (f"_{BATCH}" if index else "") + suffix
        theirs = _one_by_one(peer.library.name, code, task, peer, count)
        rows.append(Row(name, code.target, task.unit, ours, theirs, goal))
    return rows


def _one_by_one(name: str, code: Code, task: Task, side: Side, count: int) -> Job:
    """IFMA is most often modelled from a trace of one call, which should be short."""
    buffers = {**task.buffers, "answer": bytes(task.size * count)}
    if code.target == "ifma":
        return Job(name, (side.library,), buffers, f"size_t k = i; {side.one}", side.setup, rounds=count)
    call = f"for (size_t k = 0; k < {count}; k++) {side.one}"
    return Job(name, (side.library,), buffers, call, side.setup, units=count)


def with_forgery(messages: list[bytes]) -> bytes:
    """One is not what was signed, so no constant verdict passes. It costs as much to refuse as to accept."""
    return b"".join(bytes(reversed(message)) if k == 5 else message for k, message in enumerate(messages))
