"""Orders a file's routines so that a loop lies next to those that it calls.

A cache finds code by the low bits of its address. One stretch of code spreads evenly over the sets, wherever
a linker puts it. Scattered routines may meet in the same sets, and a loop that nearly fills the micro-op
cache then runs at the speed of the decoders. Linkers keep the order of a file's sections.
"""

from collections import Counter

from ...unit.contracts import Round
from .build import X86Built

# Smaller loops fit however they lie, and larger ones never do.
_CROWDED_BYTES = range(8 << 10, 32 << 10)
# A round or a kernel with less than this share of the calls of rounds lies anywhere.
_BUSY_SHARE = 0.02


def with_neighbours(built: X86Built) -> list[str]:
    """Exports keep their places. Of two loops that call one routine, the larger gets it."""
    costs, exports = built.costs, built.module.exports
    loops = {name: _called_often(built, name) for name in built.routines if name not in exports}
    sizes = {name: sum(map(costs.own_bytes, callees)) for name, callees in loops.items()}
    rounds = _around_rounds(built)
    groups = {name: rounds for name in rounds[:1]}
    placed = {*exports, *rounds}
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if sizes[name] in _CROWDED_BYTES and name not in placed:
            groups[name] = [*(callee for callee in loops[name] if callee not in placed), name]
            placed.update(groups[name])
    return [
        each
        for name in built.routines
        for each in groups.get(name, [name] if name in exports or name not in placed else [])
    ]


def _around_rounds(built: X86Built) -> list[str]:
    """Many loops share the rounds in rows. So the busiest lies in the middle, and the next on either side in
    turn. Then each kernel, busiest first, goes to the side that is nearer to what it calls."""
    module = built.module
    rounds = {name for name, c in module.contracts.items() if isinstance(c, Round) and c.storage.rows}
    runs = dict.fromkeys(built.routines, 0.0) | dict.fromkeys(module.exports, 1.0)
    calls: dict[str, dict[str, float]] = {}  # of each round, by kernel
    for name in sorted(runs, key=lambda name: -len(built.costs.reached(name))) if rounds else ():
        for callee, times in built.routines[name].calls:
            runs[callee] += runs[name] * times
            if callee in rounds and name not in module.exports:
                made = calls.setdefault(name, {})
                made[callee] = made.get(callee, 0) + runs[name] * times
    load = {name: sum(made.values()) for name, made in calls.items()}
    least = _BUSY_SHARE * sum(load.values())
    busy = sorted((name for name in rounds if 0 < least <= runs[name]), key=lambda name: (-runs[name], name))
    core = [*reversed(busy[1::2]), *busy[::2]]
    line = list(core)
    for name in sorted((name for name in load if load[name] >= least), key=lambda name: -load[name]):
        lean = sum(calls[name].get(each, 0) * (core.index(each) - core.index(busy[0])) for each in core)
        line.insert(0 if lean <= 0 else len(line), name)
    return line


def _called_often(built: X86Built, name: str) -> list[str]:
    """What its loops reach, with the busiest last."""
    turns: Counter[str] = Counter()
    for callee, runs in built.routines[name].calls:
        if runs > 1:
            turns.update(dict.fromkeys(sorted(built.costs.reached(callee)), round(runs)))
    return sorted(turns, key=turns.__getitem__)
