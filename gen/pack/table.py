"""Rounds as text."""

from .rounds import Packed, Round


def describe_round(packed: Packed, round_: Round) -> str:
    return f"{round_.name}: {' | '.join(packed.dag.names[node] for node in round_.nodes)}"


def describe_rounds(packed: Packed) -> str:
    return "\n".join(describe_round(packed, round_) for round_ in packed.rounds)


def draw_lanes(packed: Packed, instances: int, spread: int) -> str:
    """A table with a row for each round and a column for each lane."""
    halves = [" low", " high"] if spread == 2 else [""]
    lanes = [(i, slot, half) for i in range(instances) for slot in range(packed.slots) for half in halves]
    rows = [["lane", *map(str, range(len(lanes)))], ["instance", *(str(i) for i, _, _ in lanes)]]
    for round_ in packed.rounds:
        names = [packed.dag.names[node] for node in round_.nodes]
        rows.append([round_.name, *(names[s] + half if s < len(names) else "-" for _, s, half in lanes)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(" | ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
