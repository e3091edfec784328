"""The figures page keeps one current figure for each row and method."""

import json

from bench import report
from bench.figures import PAGE, record_run
from bench.results import Cost, Result
from bench.rows import Goal, Job, Row


def figure(name, cycles, modelled=False):
    row = Row(name, "ifma", "call", Job(name, (), {}, ""), Job("peer", (), {}, ""))
    return report.record(Result(row, modelled, "a CPU", Cost(cycles), Cost(600), Goal(2)))


def test_a_run_replaces_its_own_rows_and_keeps_the_others(tmp_path):
    page = tmp_path / "figures.md"
    record_run(page, "s", "first", [figure("mul", 111), figure("sqr", 400), figure("mul", 220, True)])
    record_run(page, "s", "second", [figure("mul", 200)])
    text = page.read_text()
    assert "111" not in text and "by `second`" in text
    assert "| mul_ifma | call | 200.0 | +10% | peer | 600.0 | 3.00x | 2x | met |" in text
    assert "| sqr_ifma | call | 400.0 | peer | 600.0 | 1.50x | 2x | MISSED |" in text
    assert "s sqr_ifma" in page.with_suffix(".svg").read_text()


def test_the_committed_page_says_what_its_data_does(tmp_path):
    data = PAGE.with_suffix(".json").read_text()
    page = tmp_path / PAGE.name
    page.with_suffix(".json").write_text(data)
    record_run(page, "", "", [])
    assert json.loads(data)["rows"] and page.read_text() == PAGE.read_text()
