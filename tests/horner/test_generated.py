"""Other primes, blocks and schedules: each is run by the harness, and proved."""

import re
from pathlib import Path
from random import Random

import pytest

from lanegen.cli import main
from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.plan import Plan
from lanegen.gen.spec.load import load_spec
from lanegen.gen.target import TARGETS
from lanegen.harness.check import check_folder
from lanegen.harness.polynomial import mac
from lanegen.harness.prove.folder import prove_folder

from ..targets import ARM, X86

FULL = pytest.mark.full
SPECS = {
    "2^116 - 3": {"size": 14},
    "2^150 - 3": {"size": 18, "point": {"at": 18, "bytes": 18}, "addend": {"at": 0, "bytes": 18}},
    "2^127 - 1": {
        "size": 15,
        "padding": 3,
        "point": {"at": 0, "bytes": 16, "mask": "2^127 - 1"},
        "addend": None,
    },
    "2^128 - 159": {
        "size": 8,
        "padding": 0,
        "key_bytes": 24,
        "tag_bytes": 16,
        "point": {"at": 0, "bytes": 16},
    }
    | {"addend": {"at": 16, "bytes": 8}},
    "2^255 - 19": {"size": 31},
}


def unproved(folder: Path, *targets: str) -> list[str]:
    verdicts = prove_folder(folder, targets=targets, run=False)
    assert verdicts
    return [f"{v.symbol}: {v.reason}" for v in verdicts if v.status != "proved"]


@pytest.mark.parametrize(
    "modulus", [m if i < 1 else pytest.param(m, marks=FULL) for i, m in enumerate(SPECS)]
)
def test_another_prime_and_block_pass_the_check(write_spec, generate, modulus):
    report = check_folder(generate(write_spec(modulus, **SPECS[modulus])))
    assert [(target.target, target.cases > 400) for target in report.targets] == [
        (name, True) for name in ("ifma", "avx2", "c")
    ]


@FULL
@pytest.mark.parametrize("modulus", ["2^116 - 3", "2^150 - 3", "2^128 - 159"])
def test_another_prime_and_block_are_proved(write_spec, generate, modulus):
    assert unproved(generate(write_spec(modulus, **SPECS[modulus]), "--target", "avx2")) == []


@FULL
def test_a_short_point_and_tag_pass_the_check_and_are_proved(write_spec, generate):
    point = {"at": 1, "bytes": 7, "mask": "0xfffffffffff0"}
    spec = write_spec("2^89 - 1", 11, padding=0, key_bytes=8, point=point, addend=None, tag_bytes=5)
    folder = generate(spec)
    assert check_folder(folder).targets
    assert unproved(folder, "avx2") == []


@FULL
@pytest.mark.parametrize("modulus", SPECS)
def test_another_prime_and_block_pass_the_check_on_arm(write_spec, generate, modulus):
    folder = generate(write_spec(modulus, **SPECS[modulus]), "--target", ",".join(ARM))
    assert {target.target for target in check_folder(folder, targets=ARM).targets} == set(ARM)


@pytest.mark.parametrize("target", ["ifma", "avx2", "neon"])
@pytest.mark.parametrize(
    ("modulus", "size"), [(None, 16), ("2^255 - 19", 31), ("2^128 - 159", 15), ("2^256 - 189", 31)]
)
def test_every_value_keeps_its_bound_on_extreme_bytes(write_spec, target, modulus, size):
    """On NEON a limb shares a word with its multiple, which the wider folds make too large for that."""
    spec = load_spec(write_spec(modulus, size) if modulus else "poly1305")
    plan = Plan(spec, TARGETS[target], None, False)
    plan.lower("mac")
    interpreter = Interpreter(TARGETS[target].lanes, plan.module.functions())
    long = 2_000 if modulus else 11_111
    for key, message in (
        (b"\xff" * 2 * size, b"\xff" * long),
        (Random(0).randbytes(2 * size), b"\xff" * 529),
    ):
        interpreter.call("mac", tag := bytearray(size), bytearray(message), len(message), bytearray(key))
        assert tag == mac(spec, key, message)


@pytest.mark.parametrize(
    "decisions",
    [
        {"balancing": "off", "depth": "1", "scalar_powers": "1", "chains": "1"},
        pytest.param({"lone_first_block": "lanes", "lanes_from_blocks": "9", "depth": "2"}, marks=FULL),
    ],
    ids=["unbalanced", "no short first"],
)
def test_other_decisions_change_the_code_and_are_right(generate, committed, decisions):
    folder = generate(committed / "spec.toml", only="mac")
    before = [path.read_text() for path in sorted(folder.glob("*.S"))]
    for schedule in folder.glob("schedules/*.toml"):
        text = re.sub(r"^depth_\d_from_groups = .*\n", "", schedule.read_text(), flags=re.M)
        for key, value in decisions.items():
            text = re.sub(rf"^{key} = .*$", f'{key} = "{value}"', text, flags=re.M)
        schedule.write_text(text)
    words = ["--name", "h", "--out", str(folder.parent), "--only", "mac", *X86]
    assert main(["gen", str(committed / "spec.toml"), *words]) == 0
    for path, old in zip(sorted(folder.glob("*.S")), before, strict=True):
        assert "Depth 4" in old and "Depth 4" not in path.read_text()
        assert ("Zero blocks" in path.read_text()) == ("balancing" not in decisions)
    assert unproved(folder) == []


@FULL
def test_wiping_and_nasm_pass_the_check_and_are_proved(generate, committed):
    folder = generate(committed / "spec.toml", "--wipe", "--syntax", "nasm", "--target", "avx2", only="mac")
    assert [len(target.files) for target in check_folder(folder).targets] == [2, 1]
    assert unproved(folder) == []
