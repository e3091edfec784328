"""Orders a file's routines so that a loop lies next to those that it calls.

A cache finds code by the low bits of its address. One stretch of code spreads evenly over the sets, wherever
a linker puts it. Scattered routines may meet in the same sets, and a loop that nearly fills the micro-op
cache then runs at the speed of the decoders. Linkers keep the order of a file's sections.
"""

from collections import Counter

from .build import X86Built

# Smaller loops fit however they lie, and larger ones never do.
_CROWDED_BYTES = range(8 << 10, 32 << 10)


def with_neighbours(built: X86Built) -> list[str]:
    """Exports keep their places. Of two loops that call one routine, the larger gets it."""
    costs, exports = built.costs, built.module.exports
    loops = {name: _called_often(built, name) for name in built.routines if name not in exports}
    sizes = {name: sum(map(costs.own_bytes, callees)) for name, callees in loops.items()}
    groups: dict[str, list[str]] = {}
    placed = set(exports)
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if sizes[name] in _CROWDED_BYTES and name not in placed:
            groups[name] = [*(callee for callee in loops[name] if callee not in placed), name]
            placed.update(groups[name])
    return [
        each
        for name in built.routines
        for each in groups.get(name, [name] if name in exports or name not in placed else [])
    ]


def _called_often(built: X86Built, name: str) -> list[str]:
    """What its loops reach, with the busiest last."""
    turns: Counter[str] = Counter()
    for callee, runs in built.routines[name].calls:
        if runs > 1:
            turns.update(dict.fromkeys(sorted(built.costs.reached(callee)), round(runs)))
    return sorted(turns, key=turns.__getitem__)
