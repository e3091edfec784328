"""Sweeps as results, tables and a plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

from ..report import Table, number
from ..results import Cost, Result
from ..rows import Goal, Job, Row
from .sides import OURS, UNBALANCED, Peers
from .sweep import MEAN_LENGTHS, PLOTTED, Sweep

_SHOWN = (1, 16, 64, *MEAN_LENGTHS)
_BALANCED = range(512, 2049)


def results(sweep: Sweep, peers: Peers | None) -> list[Result]:
    """Each is a geometric mean over some lengths."""
    ours, fastest = sweep.cycles[OURS], _fastest_peer(sweep)

    def result(
        name: str,
        unit: str,
        lengths: Sequence[int],
        rival: str,
        theirs: Mapping[int, float],
        least: float | None,
    ) -> Result:
        goal = Goal(least) if least else None
        row = Row(
            name, sweep.target, unit, Job(name, (), {}, ""), Job(rival, (), {}, "") if theirs else None, goal
        )
        costs = [Cost(geometric_mean(side[n] for n in lengths)) if side else None for side in (ours, theirs)]
        assert costs[0]
        return Result(row, sweep.modelled, sweep.cpu, costs[0], costs[1], goal)

    rival = "faster of " + " and ".join(name for name in sweep.cycles if name not in (OURS, UNBALANCED))
    goal = peers.mean_goals.get(sweep.target) if peers else None
    made = [result("mac_mean", "call, 128 B to 64 KiB", MEAN_LENGTHS, rival, fastest, goal)]
    if peers and fastest:
        worst = min(ours, key=lambda length: fastest[length] / ours[length])
        goal = peers.worst_goals.get(sweep.target)
        made.append(result("mac_worst", f"call, {worst:,} B", [worst], rival, fastest, goal))
    if UNBALANCED in sweep.cycles:
        lengths = [length for length in ours if length in _BALANCED]
        made.append(
            result(
                "mac_balanced", "call, 512 B to 2 KiB", lengths, UNBALANCED, sweep.cycles[UNBALANCED], None
            )
        )
    return made


def table(sweep: Sweep) -> Table:
    fastest, ours = _fastest_peer(sweep), sweep.cycles[OURS]
    header = ("Bytes", *sweep.cycles, *["Ratio"] * bool(fastest))
    rows = tuple(
        (
            f"{length:,}",
            *(number(side[length]) for side in sweep.cycles.values()),
            *([f"{fastest[length] / ours[length]:.2f}x"] if fastest else []),
        )
        for length in _SHOWN
        if length in ours
    )
    caption = f"Cycles a call of mac_{sweep.target}, {_method(sweep)} on {sweep.cpu}"
    return Table(caption, header, rows, frozenset(header))


def _fastest_peer(sweep: Sweep) -> dict[int, float]:
    """Empty if there is no peer."""
    peers = [cycles for name, cycles in sweep.cycles.items() if name not in (OURS, UNBALANCED)]
    return {length: min(peer[length] for peer in peers) for length in sweep.cycles[OURS] if peers}


def plot(name: str, sweep: Sweep, file: Path) -> None:
    # It takes a second to load.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.add_subplot()
    for side, cycles in sweep.cycles.items():
        shown = [length for length in cycles if length in PLOTTED]
        style = "--" if side == UNBALANCED else "-"
        axes.plot(shown, [cycles[n] / n for n in shown], style, linewidth=1, label=side)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.set(xlabel="bytes", ylabel="cycles a byte")
    title = f"{name} on {sweep.target}: {_method(sweep)} on {sweep.cpu}"
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend()
    file.parent.mkdir(parents=True, exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        figure.savefig(file, metadata={"Date": None})


def _method(sweep: Sweep) -> str:
    return "modelled" if sweep.modelled else "measured"
