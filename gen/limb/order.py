"""Orders each block to keep few values alive, and drops the values that nothing uses.

Out-of-order cores hide latency themselves, so the lowering's order stands but for two moves: a value
sinks to its first use when that frees a register, and a store rises to the value that it stores.
"""

from dataclasses import replace

from .ir import Block, Branch, Comment, Function, Location, Loop, Op, Step, Store, Value


def order(function: Function) -> Function:
    return replace(function, body=_order_block(function.body))


def reads(step: Step) -> tuple[Value, ...]:
    if isinstance(step, Value):
        return tuple(argument.source for argument in step.args)
    return (step.value.source,) if isinstance(step, Store) else ()


def _order_block(block: Block) -> Block:
    return tuple(_raise_stores(_sink_values(_live_steps(block))))


def _live_steps(block: Block) -> list[Step]:
    used: set[Value] = set()
    kept: list[Step] = []
    for step in reversed(block):
        if isinstance(step, Value) and step not in used:
            continue
        if isinstance(step, Loop):
            step = replace(step, body=_order_block(step.body))
        elif isinstance(step, Branch):
            step = replace(step, then=_order_block(step.then), otherwise=_order_block(step.otherwise))
        used.update(reads(step))
        kept.append(step)
    return kept[::-1]


def _sink_values(steps: list[Step]) -> list[Step]:
    """Moves a value down if all its operands are in memory, or are wanted after its first use anyway."""
    first: dict[Value, int] = {}
    last: dict[Value, int] = {}
    for position, step in enumerate(steps):
        for value in reads(step):
            first.setdefault(value, position)
            last[value] = position
    waiting: set[Value] = set()
    ordered: list[Step] = []
    for step in steps:
        if isinstance(step, Value) and step.args:
            operands = reads(step)
            free = (v.op in (Op.CONST, Op.LOAD) or last[v] >= first[step] for v in operands)
            if waiting.isdisjoint(operands) and all(free):
                waiting.add(step)
                continue
        for value in reads(step):
            if value in waiting:
                waiting.remove(value)
                ordered.append(value)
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
            if step.pair is None and step.value.source.args:
                at = max(floor, defined[step.value.source], touched.get(step.address.location, -1))
            touched[step.address.location] = at
        elif not isinstance(step, Comment):
            floor = position
        for value in (step, *reads(step)):
            if isinstance(value, Value) and value.op is Op.LOAD:
                touched[value.address.location] = position
        after.setdefault(at, []).append(step)
    return [step for position in sorted(after) for step in after[position]]
