import json

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.schedule.compact import compact
from lanegen.gen.schedule.model import KernelSchedule, Schedule
from lanegen.manifest import parse_manifest
from lanegen.schedules import read_shipped

ROUNDS = {"products 1": "a*b", "products 2": "a*a#2"}
DECISIONS = {"avx2": {**ROUNDS, "tidy products 2 left": "carry"}, "c": {**ROUNDS, "radix": "28"}}
SCHEDULES = {
    target: Schedule(target, {"f": KernelSchedule("ab", decisions, {"stack": 8})}, "m")
    for target, decisions in DECISIONS.items()
}
# As releases wrote them, by the manifest's format. Never edit these.
RECORDED = {
    1: """{"avx2": {"f": {"fingerprint": "ab", "products 1": "a*b", "products 2": "a*a#2",
        "tidy products 2 left": "carry", "counts": {"stack": 8}}},
        "c": {"f": {"fingerprint": "ab", "products 1": "a*b", "products 2": "a*a#2", "radix": "28",
        "counts": {"stack": 8}}}}""",
    2: """{"avx2": {"f": {"fingerprint": "ab", "products #": ["a*b", "a*a#2"],
        "tidy products # left": [null, "carry"], "counts": {"stack": 8}}},
        "c": {"f": {"fingerprint": "ab", "products #": {"as": "avx2"}, "radix": "28",
        "counts": {"stack": 8}}}}""",
}


def read(schedules, format_=2):
    head = {"format": format_, "version": "", "name": "", "prefix": "", "options": {}, "files": {}}
    return parse_manifest(json.dumps({**head, "targets": {}, "schedules": schedules}).encode(), "m").schedules


@pytest.mark.parametrize("format_", RECORDED)
def test_each_format_of_manifest_gives_every_decision(format_):
    assert read(json.loads(RECORDED[format_]), format_) == SCHEDULES


def test_rounds_are_listed_and_shared():
    assert compact(SCHEDULES) == json.loads(RECORDED[2])


def in_order(schedules):
    return {
        (target, name): (kernel.fingerprint, list(kernel.decisions.items()), kernel.counts)
        for target, schedule in schedules.items()
        for name, kernel in schedule.kernels.items()
    }


@pytest.mark.parametrize(
    "lines",
    [
        ("products 1", "reductions 1", "products 2", "reductions 2"),
        ("products 2", "radix", "products 1"),
        tuple(f"{kind} {n} of {i}" for n in (1, 2) for i in range(30) for kind in "ab"),
    ],
)
def test_lines_keep_the_order_in_which_their_rounds_run(lines):
    schedules = {"c": Schedule("c", {"f": KernelSchedule("ab", {line: line for line in lines}, {})}, "m")}
    assert in_order(read(compact(schedules))) == in_order(schedules)


@pytest.mark.parametrize("name", ["bn254", "curve25519", "poly1305"])
def test_shipped_schedules_come_back_whole(name):
    shipped = read_shipped(name)
    assert shipped and in_order(read(compact(shipped))) == in_order(shipped)


@pytest.mark.parametrize(
    "kernel",
    [
        7,
        [],
        {"fingerprint": "ab", "counts": [1]},
        *({"fingerprint": "ab", "x #": x} for x in ({}, {"as": "c"}, {"as": "z"}, [[]])),
        *({"fingerprint": "ab", "x #": ["1"], "#": order} for order in ("ab", "abbd", "a?b", 7)),
    ],
)
def test_a_damaged_record_is_refused(kernel):
    with pytest.raises(UserError):
        read({"c": {"f": kernel}})
