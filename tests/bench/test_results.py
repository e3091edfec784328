import pytest

from bench.host import Host
from bench.report import as_markdown, record, tables
from bench.results import Cost, Result, applied_goal
from bench.rows import Goal, Job, Row

ZEN = Host("Zen", intel=False, features=frozenset())
INTEL = Host("Xeon", intel=True, features=frozenset())


def result(
    ours: Cost, peer_cycles: float, goal: Goal | None, modelled: bool = False, host: Host = ZEN
) -> Result:
    row = Row("mul", "ifma", "element", Job("ours", (), {}, ""), Job("rival", (), {}, ""), goal)
    cpu = "a model" if modelled else host.name
    return Result(row, modelled, cpu, ours, Cost(peer_cycles), applied_goal(goal, modelled, host))


@pytest.mark.parametrize(("peer_cycles", "met"), [(200, True), (199.9, False)])
def test_a_ratio_is_not_rounded_up_to_its_goal(peer_cycles: float, met: bool) -> None:
    assert result(Cost(100), peer_cycles, Goal(2)).met is met


def test_a_row_without_a_goal_has_a_ratio_and_no_verdict() -> None:
    outcome = result(Cost(100), 150, None)
    assert (outcome.ratio, outcome.met) == (1.5, None)


def test_cycles_decide_in_the_model_and_the_ratio_on_hardware() -> None:
    goal = Goal(2, cycles=90)
    assert result(Cost(100), 300, goal, modelled=True).met is False
    assert result(Cost(100), 300, goal).met is True
    assert result(Cost(80), 100, goal, modelled=True).met is True
    assert result(Cost(80), 100, goal).met is False


def test_too_many_instructions_miss_the_goal() -> None:
    goal = Goal(2, cycles=100, instructions=500)
    assert result(Cost(50, instructions=501), 300, goal, modelled=True).met is False


def test_only_a_goal_set_on_zen_is_lower_on_intel() -> None:
    assert result(Cost(100), 150, Goal(2, for_zen=True), host=INTEL).met is True
    assert result(Cost(100), 150, Goal(2, for_zen=True), host=ZEN).met is False
    assert result(Cost(100), 150, Goal(2), host=INTEL).met is False


def test_reports_keep_measured_and_modelled_rows_apart_and_name_their_cpus() -> None:
    results = [
        result(Cost(100), 150, Goal(2)),
        result(Cost(50, instructions=70), 150, Goal(2), modelled=True),
    ]
    measured, modelled = map(as_markdown, tables(results))
    assert measured.startswith("Measured on Zen")
    assert "| mul_ifma | measured | element | 100.0 | rival | 150.0 | 1.50x | 2x | MISSED |" in measured
    assert modelled.startswith("Modelled on a model")
    assert "| mul_ifma | modelled | element | 50.0 | 70.0 | rival | 150.0 | 3.00x | 2x | met |" in modelled
    assert [(r["method"], r["met"]) for r in map(record, results)] == [
        ("measured", False),
        ("modelled", True),
    ]
