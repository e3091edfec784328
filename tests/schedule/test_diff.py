from dataclasses import replace

import pytest

from lanegen.gen.schedule.diff import as_json, as_lines, compare, regressed
from lanegen.gen.schedule.model import KernelSchedule, Schedule

COUNTS = {"multiplies": 40, "shuffles": 8, "spills": 0, "stack": 64, "bytes": 900, "cycles": 1000}
OLD = KernelSchedule("aa", {"radix": "28", "products 1": "a0*b0 a1*b1", "tidy": "carry"}, COUNTS)
NEW = KernelSchedule(
    "aa", {"radix": "28", "products 1": "a0*b0 a0*b1"}, COUNTS | {"spills": 2, "cycles": 1011}
)


def diff(old, new):
    same = {"add": OLD, "sub": OLD}
    return compare("", Schedule("avx2", same | old), Schedule("avx2", same | new))


def test_a_changed_kernel_shows_its_decisions_and_counts_and_the_rest_take_one_line():
    assert [" ".join(line.split()) for line in as_lines([diff({"mul": OLD}, {"mul": NEW})], None)] == [
        "avx2 mul: changed",
        "products 1: a0*b0 a1*b1 -> a0*b0 a0*b1",
        "tidy: carry -> (none)",
        "multiplies 40",
        "shuffles 8",
        "spills 0 -> 2 (+2)",
        "stack bytes 64",
        "code bytes 900",
        "estimated cycles 1000 -> 1011 (+11, +1.1%)",
        "",
        "2 kernels unchanged",
    ]


def test_a_new_fingerprint_alone_is_a_change():
    lines = list(as_lines([diff({"mul": OLD}, {"mul": replace(OLD, fingerprint="bb")})], None))
    assert lines[0] == "avx2 mul: changed" and "its formula" in lines[1]


def test_added_and_removed_kernels_are_not_regressions():
    result = as_json([diff({"gone": OLD}, {"fresh": NEW})], 0)
    assert [(entry["kernel"], entry["status"], entry["regression"]) for entry in result["changed"]] == [
        ("fresh", "added", False),
        ("gone", "removed", False),
    ]
    assert result["changed"][0]["counts"]["cycles"] == {"old": None, "new": 1011}


@pytest.mark.parametrize(("percent", "expected"), [(0, True), (1.09, True), (1.1, False), (5, False)])
def test_the_gate_is_exact(percent, expected):
    assert regressed(diff({"mul": OLD}, {"mul": NEW}).kernels[0], percent) is expected


def test_an_improvement_is_not_a_regression():
    assert not regressed(diff({"mul": NEW}, {"mul": OLD}).kernels[0], 0)
