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


@pytest.mark.parametrize("name", ["bn254", "curve25519", "poly1305"])
def test_shipped_schedules_come_back_whole(name):
    shipped = read_shipped(name)
    again = read(compact(shipped))
    assert shipped and {t: s.kernels for t, s in again.items()} == {t: s.kernels for t, s in shipped.items()}


@pytest.mark.parametrize(
    "kernel",
    [
        7,
        [],
        {"fingerprint": "ab", "counts": [1]},
        *({"fingerprint": "ab", "x #": x} for x in ({}, {"as": "c"}, {"as": "z"}, [[]])),
    ],
)
def test_a_damaged_record_is_refused(kernel):
    with pytest.raises(UserError):
        read({"c": {"f": kernel}})
