"""Orders a round of products for a core with one port that multiplies and shifts, and one that shuffles.

A core looks ahead by about a hundred instructions, and takes the oldest first. So the multiplier idles while
a round's operands are transposed, unless the first products come between those shuffles. This fills both
ports cycle by cycle, each with the step that the earliest product waits for.
"""

from dataclasses import replace

from ..target import Target
from .ir import Function, Op, Step, Store, Value
from .order import live_steps
from .readiness import ACCUMULATING, Readiness

# What each port takes, best first. Either one adds.
_PORTS = (({"shuffle", "sum"},), ({"product"}, {"sum"}), ({"store"},))
_SPARE_REGISTERS = 3


def by_ports(function: Function, target: Target) -> Function:
    """For straight code that reads none of what it stores. Its products keep their order of urgency."""
    steps = live_steps(function.body, in_order=True)
    loads = [step for step in steps if isinstance(step, Value) and step.op is Op.LOAD]
    work = [step for step in steps if isinstance(step, Store) or (isinstance(step, Value) and step.args)]
    assert len(loads) + len(work) == len(steps)
    books, kinds = Readiness(work), list(map(_kind, work))
    due = [len(work)] * len(work)  # the first product that needs it
    for i, step in reversed(list(enumerate(work))):
        is_product = isinstance(step, Value) and step.op in ACCUMULATING
        due[i] = i if is_product else min((due[user] for user in books.users[i]), default=len(work))
    ordered: list[Step] = [*loads]
    now = 0
    while books.ready:
        for port in _PORTS:
            free = max(target.registers - _SPARE_REGISTERS - books.alive, 0)
            allowed = [i for i in books.ready if books.growth(i) <= free] or books.ready
            choices = ([i for i in allowed if kinds[i] in taken and books.starts[i] <= now] for taken in port)
            if candidates := next(filter(None, choices), None):
                i = min(candidates, key=lambda i: (due[i], i))
                ordered.append(work[i])
                books.take(i, now)
        now += 1
    return replace(function, body=tuple(ordered), in_order=True)


def _kind(step: Step) -> str:
    if not isinstance(step, Value):
        return "store"
    return "shuffle" if step.op is Op.SHUFFLE else "sum" if step.op in (Op.ADD, Op.SUB, Op.AND) else "product"
