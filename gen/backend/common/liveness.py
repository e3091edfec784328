"""Which variables may yet be read, at each line of a routine with loops and branches."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Effect:
    """Of one line, which may be one that only `copies` what it reads.

    It may be a `label`, or jump to a `target`: always, unless it `falls` through too.
    """

    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    copies: bool = False
    label: Hashable = None
    target: Hashable = None
    falls: bool = True


def alive_after(effects: Sequence[Effect]) -> list[frozenset[str]]:
    """Goes backwards over the code, again and again until no label learns of another variable."""
    at_label: dict[Hashable, frozenset[str]] = {}
    while True:
        before, alive, after = dict(at_label), frozenset[str](), []
        for effect in reversed(effects):
            if effect.target is not None:
                there = at_label.get(effect.target, frozenset())
                alive = alive | there if effect.falls else there
            after.append(alive)
            if effect.label is not None:
                at_label[effect.label] = alive
            elif effect.reads or effect.writes:
                alive = alive.difference(effect.writes).union(effect.reads)
        if at_label == before:
            return after[::-1]
