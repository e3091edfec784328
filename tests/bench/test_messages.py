"""How a sweep over lengths becomes figures."""

from argparse import Namespace

import pytest

from bench.folder import read_folder
from bench.messages import run, summary
from bench.messages.sides import OURS, UNBALANCED, Peers
from bench.messages.sweep import MEAN_LENGTHS, Sweep, lengths
from lanegen.job import Request


def test_each_length_counts_against_its_own_faster_peer(tmp_path):
    chosen = lengths(16, modelled=True)
    assert {1, *MEAN_LENGTHS} <= set(chosen) and (MEAN_LENGTHS[0], MEAN_LENGTHS[-1]) == (128, 65536)
    cycles = {
        OURS: {n: 4.0 * n if n == 17 else n for n in chosen},
        UNBALANCED: {n: 1.5 * n for n in chosen},
        "early": {n: (2 if n < 1000 else 9) * n for n in chosen},
        "late": {n: (9 if n < 1000 else 2) * n for n in chosen},
    }
    sweep = Sweep("avx2", True, "a model", cycles)
    results = summary.results(sweep, Peers(lambda *_: [], {"avx2": 1.15}, {"avx2": 0.9}))
    assert [(r.row.name, r.ratio, r.met) for r in results] == [
        ("mac_mean", pytest.approx(2), True),
        ("mac_worst", pytest.approx(0.5), False),
        ("mac_balanced", pytest.approx(1.5), None),
    ]
    assert results[1].row.unit == "call, 17 B"
    summary.plot("h", sweep, tmp_path / "h.svg")
    assert all(side in (tmp_path / "h.svg").read_text() for side in cycles)


def test_only_x86_code_is_swept_and_a_record_adds_no_file_to_the_docs(checkout, monkeypatch):
    plotted = {}
    monkeypatch.setattr(run, "MESSAGE_PEERS", {})
    monkeypatch.setattr(run, "sweep", lambda target, *_: Sweep(target, True, "a model", {}))
    monkeypatch.setattr(summary, "plot", lambda _, sweep, file: plotted.update({sweep.target: file.parent}))
    monkeypatch.setattr(summary, "results", lambda *_: [])
    monkeypatch.setattr(summary, "table", lambda _: None)
    folder = read_folder(Request("poly1305", None, str(checkout / "out")))
    run.sweep_messages(folder, lambda *_: True, None, Namespace(measured=False, goals=False, record=True))
    shown = checkout / "docs" / "internals"
    assert plotted == {"ifma": shown, "avx2": shown, "c": run.CACHE}
