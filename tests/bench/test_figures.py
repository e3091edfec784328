"""The figures page keeps one current figure for each job and method, beside the fastest peer."""

import json
import shutil

from bench import report
from bench.figures import END, PAGE, START, record_run
from bench.results import Cost, Result
from bench.rows import Goal, Job, Row


def figure(name, cycles, peer="blst 0.3", modelled=False):
    row = Row(name, "ifma", "call", Job(name, (), {}, ""), Job(peer, (), {}, ""))
    return report.record(Result(row, modelled, "a CPU", Cost(cycles), Cost(600), Goal(2)))


def test_a_run_replaces_its_own_rows_and_keeps_the_others_and_the_text(tmp_path):
    page = tmp_path / "figures.md"
    page.write_text(f"before\n{START}\nstale\n{END}\nafter\n")
    msm = [figure("g1_msm_128_blst", 100), figure("g1_msm_128_gnark", 400, "gnark")]
    record_run(
        page, "bls12-381", "first", [figure("sig_sign", 111), figure("sig_sign", 240, modelled=True), *msm]
    )
    record_run(page, "bls12-381", "second", [figure("sig_sign", 200), figure("fp_mul", 50)])
    text = page.read_text()
    assert text.startswith("before\n") and text.endswith("\nafter\n") and "stale" not in text
    assert "| Job | Peer | IFMA, measured | IFMA, modelled |" in text
    assert "| Sign | blst | 3.00 | 2.50 |" in text
    assert "| Its G1 MSM, 2^7 | gnark | 1.50 |" in text
    rows = json.loads(page.with_suffix(".json").read_text())["rows"]
    assert [row["command"] for row in rows] == ["second", "first", "first", "first", "second"]


def test_the_committed_page_says_what_its_data_does(tmp_path):
    for source in (PAGE, PAGE.with_suffix(".json")):
        shutil.copy(source, tmp_path)
    record_run(tmp_path / PAGE.name, "", "", [])
    assert "| blst |" in PAGE.read_text() and (tmp_path / PAGE.name).read_text() == PAGE.read_text()
