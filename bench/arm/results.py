"""What a row came to on one core, as a line of a table and as a record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean

from .. import report
from .model import CORES, LLVM_VERSION

# In place of a target's name.
FASTER = "faster"


@dataclass(frozen=True)
class Figure:
    """`ours` has the cycles of each target for one `unit`. The fastest counts."""

    row: str
    unit: str
    core: str
    ours: Mapping[str, float]
    peer: str
    peer_cycles: float | None
    goal: float | None

    @property
    def ratio(self) -> float | None:
        return self.peer_cycles and self.peer_cycles / min(self.ours.values())

    @property
    def met(self) -> bool | None:
        return None if self.goal is None or self.ratio is None else self.ratio >= self.goal


def mean(name: str, figures: Sequence[Figure]) -> Figure:
    """The geometric one, of one core's figures. Each counts with its faster target."""
    ours = geometric_mean([min(each.ours.values()) for each in figures])
    theirs = geometric_mean([each.peer_cycles for each in figures if each.peer_cycles])
    return replace(figures[0], row=name, ours={FASTER: ours}, peer_cycles=theirs)


def table(figures: Sequence[Figure]) -> report.Table:
    targets = list(dict.fromkeys(target for each in figures for target in each.ours))
    numeric = (*targets, "Its cycles", "Ratio", "Goal")
    lines = tuple(
        (
            *(each.row, each.core, each.peer),
            *map(report.number, (*map(each.ours.get, targets), each.peer_cycles)),
            f"{each.ratio:.2f}x" if each.ratio else "",
            f"{each.goal:g}x" if each.goal else "",
            report.VERDICTS[each.met],
        )
        for each in figures
    )
    caption = f"Cycles, modelled by llvm-mca {LLVM_VERSION}"
    return report.Table(caption, ("Row", "Core", "Peer", *numeric, ""), lines, frozenset(numeric))


def record(figure: Figure) -> dict[str, object]:
    """As `report.record` gives, with the core for the target. `code` names our target that was fastest."""
    return {
        "row": figure.row,
        "target": figure.core.lower(),
        "code": min(figure.ours, key=figure.ours.__getitem__),
        "per": figure.unit,
        "method": "modelled",
        "cpu": f"llvm-mca {LLVM_VERSION}, {CORES[figure.core].name}",
        "ours": {"cycles": min(figure.ours.values())},
        "peer": figure.peer_cycles and {"name": figure.peer, "cycles": figure.peer_cycles},
        "ratio": figure.ratio,
        "goal": figure.goal and {"ratio": figure.goal, "cycles": None, "instructions": None},
        "met": figure.met,
    }
