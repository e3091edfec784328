"""Registers for variables, by colouring the graph of those that are alive together.

This is Chaitin's method with Briggs's optimistic colouring. A machine says what each line reads and writes,
and what a variable would cost in memory. A real register is a name whose colour is itself.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from .liveness import Effect

Graph = dict[str, set[str]]


def interference(
    effects: Sequence[Effect], alive: Sequence[frozenset[str]], registers: Sequence[str]
) -> Graph:
    """The two ends of a copy hold the same word, so they may share a register."""
    graph: Graph = {name: set() for name in registers}
    for effect, after in zip(effects, alive, strict=True):
        for name in (*effect.writes, *effect.reads):
            graph.setdefault(name, set())
        for name in effect.writes:
            graph[name] |= after.union(effect.writes).difference([name], effect.reads * effect.copies)
    for name, others in graph.items():
        for other in others:
            graph[other].add(name)
    return graph


def coalesce(graph: Graph, copies: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Merges the two ends of each copy in turn, where it can. Gives the name that now stands for each."""
    merged = {name: name for name in graph}
    members = {name: [name] for name in graph}
    for pair in copies:
        kept, gone = (merged[name] for name in pair)
        if kept != gone and gone not in graph[kept]:
            for other in graph.pop(gone):
                graph[other].remove(gone)
                graph[other].add(kept)
                graph[kept].add(other)
            merged.update(dict.fromkeys(members[gone], kept))
            members[kept] += members.pop(gone)
    return merged


def colours(
    graph: Graph,
    costs: Mapping[str, float],
    partners: Mapping[str, Counter[str]],
    registers: Sequence[str],
    most: int,
) -> tuple[dict[str, str], list[str]]:
    """A register for each name that finds one, and the names whose removal would best help the rest.

    A name takes the register of its closest partner, or else the first that is free. They use `most` in all.
    """
    found = {name: name for name in registers}
    used: set[str] = set()
    losers: list[str] = []
    for name in reversed(_simplified(graph, costs, registers, most)):
        taken = {found.get(other) for other in graph[name]}
        if free := [r for r in registers if r not in taken and (r in used or len(used) < most)]:
            liked = (found.get(partner) for partner, _ in partners.get(name, Counter()).most_common())
            found[name] = next((register for register in liked if register in free), None) or free[0]
            used.add(found[name])
        elif name not in losers and graph[name].isdisjoint(losers):
            rivals = [name, *sorted(graph[name].difference(registers))]
            losers.append(min(rivals, key=lambda rival: costs[rival] / len(graph[rival])))
    return found, losers


def _simplified(graph: Graph, costs: Mapping[str, float], registers: Sequence[str], most: int) -> list[str]:
    """The order in which names leave the graph: one that is sure of a register, or else the cheapest."""
    degrees = {name: len(others) for name, others in sorted(graph.items()) if name not in registers}
    stack = []
    while degrees:
        easy = next((name for name, degree in degrees.items() if degree < most), None)
        stack.append(easy or min(degrees, key=lambda name: costs[name] / degrees[name]))
        del degrees[stack[-1]]
        for other in graph[stack[-1]].intersection(degrees):
            degrees[other] -= 1
    return stack
