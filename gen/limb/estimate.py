"""A rough price for straight-line limb code, by which to choose between ways to compute one thing.

The caller builds each way on stand-in values, and this counts the instructions that the results need. That
knows nothing of registers or latency, but is quick enough to try every radix and method.
"""

from collections.abc import Iterable, Sequence

from ..target import Target
from .builder import Builder
from .interval import Interval
from .ir import Address, Op, Value

MULTIPLYING = (Op.MUL, Op.MUL_UNSIGNED, Op.MADD_LOW, Op.MADD_HIGH)
_SHIFTING = (Op.SHIFT_LEFT, Op.SHIFT_RIGHT, Op.SHIFT_SIGNED)
# What a product costs beyond its instruction, where one unit of two multiplies.
_SECOND_TURN = 1


def stand_ins(b: Builder, bounds: Sequence[Interval]) -> tuple[Value, ...]:
    """Values to try a computation on."""
    return tuple(b.load_vectors(Address(None), bounds))


def operations(results: Iterable[Value]) -> set[Value]:
    """The instructions that lead to the results."""
    found: set[Value] = set()
    pending = [value.source for value in results]
    while pending:
        value = pending.pop()
        if value.args and value not in found:
            found.add(value)
            pending += (argument.source for argument in value.args)
    return found


def price(target: Target, results: Iterable[Value]) -> float:
    """In simple instructions. A split multiplier has one port of two, and shares it with the shifts."""
    found = operations(results)
    products = sum(value.op in MULTIPLYING for value in found)
    if target.accumulates:
        sums = (value for value in found if value.op in (Op.ADD, Op.SUB))
        fused = sum(any(each.source.op in MULTIPLYING for each in value.args) for value in sums)
        return len(found) - fused + products * _SECOND_TURN
    if not target.split_multiplier:
        return len(found) + products / 4
    busiest = 2 * (products + sum(value.op in _SHIFTING for value in found))
    return max(busiest, len(found)) * 0.75 + len(found) * 0.25
