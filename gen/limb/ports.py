"""Orders a round of products for a core with one port that multiplies and shifts, and one that shuffles.

A core looks ahead by about a hundred instructions, and takes the oldest first. So the multiplier idles while
a round's operands are transposed, unless the first products come between those shuffles. This fills both
ports cycle by cycle, each with the step that the earliest product waits for.
"""

from dataclasses import replace

from ..target import Target
from .ir import Function, Op, Step, Store, Value
from .order import live_steps, reads
from .pace import ACCUMULATING, latency

# What each port takes, best first. Either one adds.
_PORTS = (({"shuffle", "sum"},), ({"product"}, {"sum"}), ({"store"},))
_SPARE_REGISTERS = 3


def by_ports(function: Function, target: Target) -> Function:
    """For straight code that reads none of what it stores. Its products keep their order of urgency."""
    steps = live_steps(function.body, in_order=True)
    loads = [step for step in steps if isinstance(step, Value) and step.op is Op.LOAD]
    work = [step for step in steps if isinstance(step, Store) or (isinstance(step, Value) and step.args)]
    assert len(loads) + len(work) == len(steps)
    places = {id(step): i for i, step in enumerate(work)}
    operands = [[places[id(v)] for v in dict.fromkeys(reads(step)) if id(v) in places] for step in work]
    users: list[list[int]] = [[] for _ in work]
    due = [len(work)] * len(work)  # the first product that needs it
    for i, step in reversed(list(enumerate(work))):
        due[i] = i if isinstance(step, Value) and step.op in ACCUMULATING else due[i]
        for operand in operands[i]:
            users[operand].append(i)
            due[operand] = min(due[operand], due[i])
    kinds, starts = list(map(_kind, work)), [0] * len(work)
    missing, unread = list(map(len, operands)), list(map(len, users))
    ready = {i for i, count in enumerate(missing) if not count}
    ordered: list[Step] = [*loads]
    now, free = 0, target.registers - _SPARE_REGISTERS

    def growth(i: int) -> int:
        return bool(users[i]) - sum(unread[operand] == 1 for operand in operands[i])

    while ready:
        for port in _PORTS:
            allowed = [i for i in ready if growth(i) <= max(free, 0)] or ready
            choices = ([i for i in allowed if kinds[i] in taken and starts[i] <= now] for taken in port)
            if not (candidates := next(filter(None, choices), None)):
                continue
            i = min(candidates, key=lambda i: (due[i], i))
            ready.remove(i)
            ordered.append(work[i])
            free -= growth(i)
            for operand in operands[i]:
                unread[operand] -= 1
            for user in users[i]:
                starts[user] = max(starts[user], now + latency(work[i]))
                missing[user] -= 1
                if not missing[user]:
                    ready.add(user)
        now += 1
    return replace(function, body=tuple(ordered), in_order=True)


def _kind(step: Step) -> str:
    if not isinstance(step, Value):
        return "store"
    return "shuffle" if step.op is Op.SHUFFLE else "sum" if step.op in (Op.ADD, Op.SUB, Op.AND) else "product"
