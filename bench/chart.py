"""The chart of the figures page: a bar for each row's ratio, and a tick at its goal."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

_COLOURS = {"measured": "#1f6fb4", "modelled": "#a9c7e3"}
_ROW_INCHES = 0.17


def ratio_chart(records: Sequence[Mapping[str, Any]]) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.2 + _ROW_INCHES * len(records)), layout="constrained")
    axes = figure.subplots()
    for method, colour in _COLOURS.items():
        if rows := [(y, record["ratio"]) for y, record in enumerate(records) if record["method"] == method]:
            bars = axes.barh([y for y, _ in rows], [ratio for _, ratio in rows], color=colour, label=method)
            axes.bar_label(bars, fmt="%.2f", padding=6, fontsize=7)
    goals = [record["goal"]["ratio"] for record in records]
    axes.plot(goals, range(len(records)), "|", color="black", label="goal")
    axes.axvline(1, color="grey", linewidth=0.5)
    axes.set_yticks(
        range(len(records)), [f"{r['spec']} {r['row']}_{r['target']}" for r in records], fontsize=7
    )
    axes.set(ylim=(len(records), -1), xlabel="times as fast as the peer")
    figure.legend(loc="outside upper right", ncols=3)
    output = io.BytesIO()
    # The same figures give the same bytes.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "lanegen"}):
        figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None})
    return output.getvalue()
