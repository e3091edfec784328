"""The parts of the ARM model that need neither qemu nor llvm-mca."""

import pytest

from bench.__main__ import main
from bench.arm import model, profile, results

LOG = """\
IN: main
0x1000:  94000002  bl #0x1008
Trace 0: 0x7f00 [00000000/0000000000001000/00000001/00000000] main
Trace 0: 0x7f00 [00000000/0000000000001008/00000001/00000000] mark
IN: f
0x2000:  0ea1c000  smull v0.2d, v0.2s, v1.2s
0x2004:  54ffffe1  b.ne #0x2000
Trace 0: 0x7f00 [00000000/0000000000002000/00000001/00000000] f
Trace 0: 0x7f00 [00000000/0000000000002000/00000001/00000000] f
Trace 0: 0x7f00 [00000000/0000000000001008/00000001/00000000] mark
Trace 0: 0x7f00 [00000000/0000000000001000/00000001/00000000] main
"""


def test_a_trace_has_each_run_of_a_block_between_the_marks() -> None:
    assert model.read_log(LOG.splitlines(keepends=True)) == [0x2000, 0x2004] * 2


def test_a_profile_counts_by_routine_and_unit() -> None:
    code = {0: "umulh x0, x1, x2", 8: "smlal2 v0.2d, v1.4s, v2.4s", 12: "stp q0, q1, [sp]", 16: "usra v0.2d"}
    counts = profile.by_routine([0, 8, 12, 8, 16], code, {0: "f", 8: "g"})
    assert list(counts.items()) == [
        ("g", {"Vector products": 2, "Stores": 1, "Other vector": 1}),
        ("f", {"Word products": 1}),
    ]


@pytest.mark.parametrize(("goal", "met"), [(2.0, True), (2.1, False), (None, None)])
def test_a_record_is_of_the_faster_target(goal: float | None, met: bool | None) -> None:
    record = results.record(results.Figure("f", "call", "N1", {"neon": 50, "aarch64": 80}, "peer", 100, goal))
    assert (record["target"], record["code"], record["ratio"], record["met"]) == ("n1", "neon", 2, met)


def test_the_option_reaches_the_arm_command(capsys: pytest.CaptureFixture[str]) -> None:
    assert main(["--arm", "--profile", "--record", "--", "poly1305"]) == 1
    assert "--profile: gives no figures" in capsys.readouterr().err
