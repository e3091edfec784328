"""A formula's combinations as straight-line code, which spares their calls and shares their constants.

Unreduced sums stay in registers. Each reduced result is stored, and loaded by its readers: that keeps
registers free for the products, and is how a proof finds the results, to take them one at a time.
"""

from collections.abc import Mapping, Sequence

from ...limb.builder import Builder
from ...limb.exact.combination import Combination, combine
from ...limb.exact.number import ExactRepresentation
from ...limb.interval import Interval
from ...limb.ir import Address, Scalar, Value
from ...limb.number import Number
from .steps import Place, Step

# A product's readers wait for this many other products, if there are so many to go first.
_LATENCY = 5


def straight_code(
    b: Builder, rep: ExactRepresentation, steps: Mapping[int, Step], results: Mapping[Address, int]
) -> None:
    """`steps` are by their positions, and each is a combination. Any output may be any input's buffer."""
    order = _ordered(steps)
    places: dict[Place, Address] = {}
    made: dict[Place, Sequence[Value]] = {}
    loaded: dict[Place, Sequence[Value]] = {}  # since the last product
    waiting = dict(results)

    def operand(place: Place, limit: int) -> Number:
        bounds = rep.limb_bounds(whole := Interval(0, limit))
        if isinstance(place, int) and place not in places:
            return Number(tuple(map(b.assume, made[place], bounds)), whole)
        if len(loaded.get(place, ())) < len(bounds):
            address = places[place] if isinstance(place, int) else place
            loaded[place] = b.load_vectors(address, rep.register_bounds[: len(bounds)])
        return Number(tuple(map(b.assume, loaded[place], bounds)), whole)

    for done, i in enumerate(order, 1):
        step, shape = steps[i], _shape(steps[i])
        if step.name:
            b.comment(step.name)
        made[i] = combine(b, rep, shape, list(map(operand, step.operands, shape.limits)))
        if shape.factors:
            loaded.clear()
        later = {place for j in order[done:] for place in steps[j].operands}
        if not shape.wraps and i in later:
            places[i] = b.buffer(8 * rep.limbs)
            b.store_vectors(places[i], made[i])
        busy = {at.offset for at in later if isinstance(at, Address) and isinstance(at.base, Scalar)}
        for output in [at for at, j in waiting.items() if j in made and at.offset not in busy]:
            b.store_vectors(output, made[waiting.pop(output)])


def _shape(step: Step) -> Combination:
    assert isinstance(step.operation, Combination)
    return step.operation


def _ordered(steps: Mapping[int, Step]) -> list[int]:
    """Of the steps that can start soonest, that with the most products after it."""
    heights: dict[int, int] = {}
    for i in reversed(list(steps)):
        readers = (heights[j] for j in heights if i in steps[j].operands)
        heights[i] = bool(_shape(steps[i]).factors) + max(readers, default=0)
    ready: dict[int, int] = {}
    now = 0
    while len(ready) < len(steps):
        needs = {i: [at for at in steps[i].operands if isinstance(at, int)] for i in steps if i not in ready}
        start, _, i = min(
            (max([now, *(ready[at] for at in needed)]), -heights[i], i)
            for i, needed in needs.items()
            if ready.keys() >= set(needed)
        )
        multiplies = bool(_shape(steps[i]).factors)
        ready[i], now = start + multiplies * _LATENCY, now + multiplies
    return list(ready)
