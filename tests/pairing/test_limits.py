"""What one pairing may cost. These are counts on the Bochs CPU, so they are the same on any machine."""

import operator
import subprocess
from random import Random

import pytest

from lanegen.harness.arch.x86.bochs import Machine
from lanegen.harness.cases import BUILDERS
from lanegen.harness.manifest import read_manifest

LINE, LONGEST_INSTRUCTION = 64, 15

pytestmark = [
    pytest.mark.parametrize("target", ["ifma", "avx2"]),
    pytest.mark.parametrize("curve", ["bls12-381", "bn254"], indirect=True),
]


@pytest.fixture
def trace(curve, spec, target, folder_of, tmp_path):
    """Gives the address of each instruction that a pairing executes."""
    source = folder_of(curve.name) / f"{spec.id}_{target}.S"
    subprocess.run(
        ["cc", "-static", "-no-pie", "-nostdlib", "-Wl,-e,0", source, "-o", tmp_path / "bare"], check=True
    )
    with Machine(tmp_path / "bare") as machine:
        buffers = [machine.allocate(len(curve.one)) for _ in range(3)]

        def run(operation, g1, g2):
            machine.write(buffers[1], g1)
            machine.write(buffers[2], g2)
            return machine.call(f"lg_{spec.id}_{operation}_{target}", buffers, trace=True).trace

        yield run


def code_bytes(addresses):
    """An upper bound: every cache line that one of the instructions could touch."""
    return LINE * len(
        {(at + reach) // LINE for at in set(addresses) for reach in (0, LONGEST_INSTRUCTION - 1)}
    )


def busiest_stretch(addresses):
    """The fewest adjoining bytes in which nine tenths of the instructions were executed."""
    ordered = sorted(addresses)
    return min(map(operator.sub, ordered[len(ordered) * 9 // 10 :], ordered))


def test_one_pairing_is_short_and_small(curve, target, trace):
    executed = trace("pairing_unchecked", curve.g1.point(2), curve.g2.point(3))
    print(len(executed), "instructions in", code_bytes(executed), "bytes")
    assert 10_000 < code_bytes(executed) <= 128_000
    assert target != "ifma" or len(executed) <= 1_400_000
    # Scattered, the busy routines would meet in the same sets of Zen 3's instruction cache.
    assert target != "avx2" or busiest_stretch(executed) <= 32 * 1024


@pytest.mark.full
@pytest.mark.parametrize("operation", ["pairing", "pairing_unchecked"])
def test_no_point_changes_the_path(curve, trace, operation):
    g1, g2 = curve.g1.point(2), curve.g2.point(3)
    usual = trace(operation, g1, g2)
    print(len(usual), "instructions in", code_bytes(usual), "bytes")
    for pair in [(curve.g1.zero, g2), (g1, curve.g2.zero), (g1, Random(0).randbytes(len(g2)))]:
        same = trace(operation, *pair) == usual  # Apart, or a failure would print millions of addresses.
        assert same, pair


def test_every_stated_stack_fits_in_112_kib(curve, target, folder_of):
    functions = read_manifest(folder_of(curve.name), BUILDERS).targets[target].functions
    assert sum(function.kind == "program" for function in functions) >= 14
    assert {f.symbol: f.stack for f in functions if f.stack > 112 * 1024} == {}
