"""Packs a DAG's products, reductions and inverses into rounds, one node to a slot.

This is list scheduling. The node with the longest chain behind it picks the kind of the next round, and
other ready nodes fill it. A round that would leave slots idle waits if a round of another kind is full,
since that may make more nodes ready. A node takes the slot of the one that consumes it where it can,
which saves a shuffle.

Where one instance has all the lanes, each round has a layout of its own: a half-empty one may spread each
node over two lanes, and a spec may pin the layout of some statements.
"""

import heapq
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from ..errors import did_you_mean
from ..field.dag import Dag, Inverse, Pin, Product, Reduce, Sum, operands, wide_nodes
from ..schedule.decisions import Decisions

KINDS = {Product: "products", Reduce: "reductions", Inverse: "inverses"}
_ROUND_KEY = re.compile(r"(products|reductions|inverses) \d+")


@dataclass(frozen=True)
class Round:
    """`name` is the round's key in a schedule. Slots past the end of `nodes` are idle.

    With a `spread` of 2, each node takes two slots.
    """

    name: str
    nodes: tuple[int, ...]
    spread: int = 1

    @property
    def kind(self) -> str:
        return self.name.split()[0]


@dataclass(frozen=True)
class Packed:
    dag: Dag
    slots: int
    rounds: tuple[Round, ...]


def pack(
    dag: Dag,
    slots: int,
    decisions: Decisions,
    spreads: Collection[str] | None = None,
    run: int = 1,
    apart: Collection[int] = (),
) -> Packed:
    """With `spreads`, rounds may differ in layout, and those of these kinds are spread where they can be.

    Up to `run` rounds in a row are chosen to be independent of each other. With `spreads` so are all the
    full ones, since each wait costs a pass of sums over memory. Nodes that are `apart` share rounds only with
    each other.
    """
    given = list(_given_rounds(dag, slots, decisions))
    pins = {node: pin for node, pin in dag.pins.items() if spreads is not None and pin.layout.lanes == slots}
    work = _Work(dag, slots, {node for round_ in given for node in round_.nodes}, pins, apart)
    rounds: list[Round] = []
    numbers = dict.fromkeys(KINDS.values(), 0)

    def add_default() -> None:
        first = len(rounds)
        while work.has_ready() and (len(rounds) < first + run or (spreads is not None and work.has_full())):
            kind, nodes = work.choose()
            numbers[kind] += 1
            while f"{kind} {numbers[kind]}" in decisions.given:
                numbers[kind] += 1
            rounds.append(Round(f"{kind} {numbers[kind]}", nodes))
        work.complete(tuple(node for round_ in rounds[first:] for node in round_.nodes))

    for round_ in given:
        while early := [node for node in round_.nodes if work.waiting[node]]:
            if not work.has_ready():
                raise decisions.illegal(round_.name, f"{dag.names[early[0]]} comes before its operands")
            add_default()
        rounds.append(round_)
        work.complete(round_.nodes)
    while work.has_ready():
        add_default()
    wide = wide_nodes(dag.nodes)
    for position, round_ in enumerate(rounds):
        decisions.made[round_.name] = " ".join(dag.names[node] for node in round_.nodes)
        # Only work on double-width values has a spread form.
        double = any(not wide.isdisjoint((node, *operands(dag.nodes[node]))) for node in round_.nodes)
        if spreads is not None and 2 * len(round_.nodes) <= slots and double:
            pin = pins.get(round_.nodes[0])
            default = pin.layout.spread if pin else 1 + (round_.kind in spreads)
            spread = decisions.choose_number(f"spread {round_.name}", default, range(1, 3))
            rounds[position] = replace(round_, spread=spread)
    return Packed(dag, slots, tuple(rounds))


def _given_rounds(dag: Dag, slots: int, decisions: Decisions) -> Iterator[Round]:
    free = {
        kind: {dag.names[i]: i for i, node in enumerate(dag.nodes) if isinstance(node, node_type)}
        for node_type, kind in KINDS.items()
    }
    for key, text in decisions.given.items():
        if not (match := _ROUND_KEY.fullmatch(key)):
            continue
        names, known = text.split(), free[match[1]]
        if not 1 <= len(names) <= slots:
            raise decisions.illegal(key, f"a round holds 1 to {slots} {match[1]}, not {len(names)}")
        nodes = []
        for name in names:
            if name not in known:
                cause = f"{name!r} is not one of the {match[1]} still to place"
                raise decisions.illegal(key, cause + did_you_mean(name, list(known)))
            nodes.append(known.pop(name))
        yield Round(key, tuple(nodes))


class _Work:
    """Which nodes are ready, by kind and in order of urgency."""

    def __init__(
        self, dag: Dag, slots: int, given: set[int], pins: Mapping[int, Pin], apart: Collection[int]
    ) -> None:
        self._groups = dict.fromkeys(apart, "") | {node: pin.group for node, pin in pins.items()}
        self._dag, self._slots, self._given, self._pins = dag, slots, given, pins
        self._users: list[list[int]] = [[] for _ in dag.nodes]
        for index, node in enumerate(dag.nodes):
            for operand in operands(node):
                self._users[operand].append(index)
        self.waiting = [len(operands(node)) for node in dag.nodes]
        self._height = [0] * len(dag.nodes)
        self._slot = {n: i % slots for nodes in dag.outputs.values() for i, n in enumerate(nodes)}
        for index in reversed(range(len(dag.nodes))):
            above = max((self._height[user] for user in self._users[index]), default=0)
            # With one slot there is nothing to fill, and the formula's own order keeps fewest values alive.
            self._height[index] = 0 if slots == 1 else above + (not isinstance(dag.nodes[index], Sum))
            if index not in self._slot:
                self._slot[index] = self._slot[self._users[index][0]]
        self._ready: dict[tuple[str, str | None], list[tuple[int, int]]] = {}  # by kind and group
        self.complete(tuple(index for index, count in enumerate(self.waiting) if not count))

    def has_ready(self) -> bool:
        return any(self._ready.values())

    def has_full(self) -> bool:
        return any(len(ready) >= self._slots for ready in self._ready.values())

    def complete(self, nodes: tuple[int, ...]) -> None:
        done = list(nodes)
        while done:
            for user in self._users[done.pop()]:
                self.waiting[user] -= 1
                if self.waiting[user]:
                    continue
                kind = KINDS.get(type(self._dag.nodes[user]))
                if kind is None:
                    done.append(user)
                elif user not in self._given:
                    queue = kind, self._groups.get(user)
                    heapq.heappush(self._ready.setdefault(queue, []), (-self._height[user], user))

    def choose(self) -> tuple[str, tuple[int, ...]]:
        queues = [queue for queue, ready in self._ready.items() if ready]
        kind, group = min(queues, key=lambda q: (len(self._ready[q]) < self._slots, self._ready[q][0]))
        ready = self._ready[kind, group]
        return kind, self._fill_pinned(kind, ready) if group else self._fill(ready)

    def _fill_pinned(self, kind: str, ready: list[tuple[int, int]]) -> tuple[int, ...]:
        """AxBxC takes B products from each of A operations, or any A B reductions."""
        layout = self._pins[ready[0][1]].layout
        operations: dict[int, list[int]] = {}
        for _, node in sorted(ready):
            operations.setdefault(self._pins[node].operation if kind == "products" else 0, []).append(node)
        each = layout.slots if kind == "products" else layout.instances * layout.slots
        chosen = [node for nodes in list(operations.values())[: layout.instances] for node in nodes[:each]]
        ready[:] = sorted(entry for entry in ready if entry[1] not in chosen)
        return tuple(chosen)

    def _fill(self, ready: list[tuple[int, int]]) -> tuple[int, ...]:
        # Look a little past the round's size for equally urgent nodes that want a free slot.
        candidates = [heapq.heappop(ready) for _ in range(min(len(ready), 2 * self._slots))]
        size = min(len(candidates), self._slots)
        least = candidates[size - 1][0]
        placed: dict[int, tuple[int, int]] = {}
        for group in ([c for c in candidates if c[0] < least], [c for c in candidates if c[0] == least]):
            for candidate in group:
                if self._slot[candidate[1]] < size:
                    placed.setdefault(self._slot[candidate[1]], candidate)
            others = [candidate for candidate in group if candidate not in placed.values()]
            placed.update(zip([s for s in range(size) if s not in placed], others, strict=False))
        for candidate in candidates:
            if candidate not in placed.values():
                heapq.heappush(ready, candidate)
        return tuple(placed[slot][1] for slot in range(size))
