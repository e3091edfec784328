"""Orders each block to keep few values alive, and drops the values that nothing uses.

Out-of-order cores hide latency themselves, so the lowering's order stands but for a few moves. A value
rises to an operand whose register it frees. It sinks to its first use if that costs no register, so limbs
are unpacked among the products, which leave the shuffle port idle. A store rises to the value that it stores.
"""

from dataclasses import replace

from .estimate import MULTIPLYING
from .ir import Block, Branch, Comment, Function, Location, Loop, Op, Step, Store, Value

# What brings limbs into lanes. Longer chains of other work would undo the lowering's order.
_MOVING = (Op.SHUFFLE, Op.SHIFT_LEFT, Op.SHIFT_RIGHT)
_MAX_CHAIN = 5


def order(function: Function) -> Function:
    return replace(function, body=_order_block(function.body, function.in_order))


def reads(step: Step) -> tuple[Value, ...]:
    if isinstance(step, Value):
        return step.sources
    return (step.value.source,) if isinstance(step, Store) else ()


def _order_block(block: Block, in_order: bool) -> Block:
    live = live_steps(block, in_order)
    return tuple(live if in_order else _raise_stores(_sink_values(_raise_values(live))))


def live_steps(block: Block, in_order: bool) -> list[Step]:
    used: set[Value] = set()
    kept: list[Step] = []
    for step in reversed(block):
        if isinstance(step, Value) and step not in used:
            continue
        if isinstance(step, Loop):
            step = replace(step, body=_order_block(step.body, in_order))
        elif isinstance(step, Branch):
            then, otherwise = (_order_block(part, in_order) for part in (step.then, step.otherwise))
            step = replace(step, then=then, otherwise=otherwise)
        used.update(reads(step))
        kept.append(step)
    return kept[::-1]


def _raise_values(steps: list[Step]) -> list[Step]:
    """Moves a value up to its operands, if it is the only user of one, but for a twin."""
    users: dict[Value, list[Step]] = {}
    for step in steps:
        for value in dict.fromkeys(reads(step)):
            users.setdefault(value, []).append(step)
    places: dict[Value, int] = {}
    floor, keyed = -1, []
    for position, step in enumerate(steps):
        at = position
        if not isinstance(step, Value | Comment | Store):
            floor = position
        elif isinstance(step, Value):
            operands = [value for value in reads(step) if value.op is not Op.CONST]
            computed = (value for value in operands if value.op is not Op.LOAD)
            ends = any(all(user is step or _twins(user, step) for user in users[v]) for v in computed)
            if ends and step.op not in MULTIPLYING:
                at = max(floor, *(places[value] for value in operands))
            places[step] = at
        keyed.append((at, step))
    return [step for _, step in sorted(keyed, key=lambda item: item[0])]


def _twins(a: Step, b: Value) -> bool:
    """The two halves of a transposing step, which together free both operands."""
    return isinstance(a, Value) and a.op is b.op is Op.SHUFFLE and len(b.args) == 2 and reads(a) == reads(b)


def _sink_values(steps: list[Step]) -> list[Step]:
    """Holds a value back until its first use, if its operands are in memory, held back, or alive anyway."""
    users: dict[Value, list[Step]] = {}
    first: dict[Value, int] = {}
    last: dict[Value, int] = {}
    for position, step in enumerate(steps):
        for value in reads(step):
            users.setdefault(value, []).append(step)
            first.setdefault(value, position)
            last[value] = position
    waiting: dict[Value, int] = {}  # with the length of the chain that waits with it
    gathers: list[Value] = []
    ordered: list[Step] = []

    def release(value: Value) -> None:
        if waiting.pop(value, None) is None:
            return
        for operand in reads(value):
            release(operand)
        ordered.append(value)
        if value.op is Op.SHUFFLE:
            for twin in users[reads(value)[0]]:
                if isinstance(twin, Value) and _twins(twin, value):
                    release(twin)

    for step in steps:
        if isinstance(step, Value) and step.op is not Op.LOAD:
            operands = reads(step)
            depth = 1 + max((waiting.get(value, 0) for value in operands), default=0)
            free = (v in waiting or v.op in (Op.CONST, Op.LOAD) or last[v] >= first[step] for v in operands)
            joins = step.op is Op.ADD and all(v in waiting and v.op in _MOVING for v in operands)
            if all(free) and (depth == 1 or ((step.op in _MOVING or joins) and depth <= _MAX_CHAIN)):
                waiting[step] = depth
                if step.op is Op.GATHER:
                    gathers.append(step)
                continue
        elif not isinstance(step, Value | Comment):
            # What is gathered must be read before anything can change it.
            while gathers:
                release(gathers.pop())
        for value in reads(step):
            release(value)
        ordered.append(step)
    return ordered


def _raise_stores(steps: list[Step]) -> list[Step]:
    """A store passes no step that might read its place, nor any but values, comments and stores."""
    after: dict[int, list[Step]] = {}
    defined: dict[Value, int] = {}
    touched: dict[Location, int] = {}
    floor = -1
    for position, step in enumerate(steps):
        at = position
        if isinstance(step, Value):
            defined[step] = position
            if step.op is Op.GATHER:
                floor = position
        elif isinstance(step, Store):
            if step.pair is not None or step.size:
                floor = position
            elif step.value.source.args:
                at = max(floor, defined[step.value.source], touched.get(step.address.location, -1))
            touched[step.address.location] = at
        elif not isinstance(step, Comment):
            floor = position
        for value in (step, *reads(step)):
            if isinstance(value, Value) and value.op is Op.LOAD:
                touched[value.address.location] = position
        after.setdefault(at, []).append(step)
    return [step for position in sorted(after) for step in after[position]]
