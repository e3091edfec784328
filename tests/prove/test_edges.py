"""Primes whose limbs are full, few or tiny, where right code is hardest to prove."""

from pathlib import Path

import pytest

from lanegen.harness.prove.folder import RESULTS, prove_folder

from ..targets import X86, with_neon

HARD = Path(__file__).with_name("hard")


@pytest.mark.parametrize(
    "words",
    [
        ("2^52 - 47", "--target", "ifma", "--only", "fp_inv"),
        ("3^50 + 202", "--target", "ifma", "--radix", "48", "--only", "fp_mul"),
        ("3", "--target", "avx2", "--only", "fp_inv"),
        ("2^251 + 17 * 2^192 + 1", "--target", "rv64", "--only", "fp_mul_mont"),
        pytest.param(
            ("2^224 - 2^96 + 1", "--target", "aarch64,rv64", "--only", "fp_inv"), marks=pytest.mark.full
        ),
        pytest.param(
            ("2^448 - 2^224 - 1", "--target", "aarch64", "--only", "fp_inv"), marks=pytest.mark.full
        ),
        pytest.param(("2^255 - 19", "--target", "avx2"), marks=pytest.mark.full),
        pytest.param(("2^521 - 1", "--target", "avx2", "--only", "fp_inv"), marks=pytest.mark.full),
    ],
    ids=lambda words: words[0],
)
def test_every_result_is_proved(lanegen, tmp_path, words):
    lanegen("gen", *words, "--name", "t", "--no-run").ok()
    verdicts = prove_folder(tmp_path / "out" / "t", claims=[RESULTS], run=False)
    assert {verdict.status for verdict in verdicts} == {"proved"}, verdicts


@pytest.mark.parametrize(
    "case",
    [pytest.param(path, marks=pytest.mark.full) for path in sorted(HARD.glob("*.toml"))],
    ids=lambda path: path.stem,
)
def test_a_spec_that_is_hard_to_prove_is_proved(lanegen, tmp_path, case):
    only = "run" if "[programs.run]" in case.read_text() else "f"
    targets = () if "[targets]" in case.read_text() else X86
    lanegen("gen", case, "--name", "t", "--only", only, "--no-run", *targets).ok()
    verdicts = prove_folder(tmp_path / "out" / "t", run=False)
    assert {verdict.status for verdict in verdicts} == {"proved"}, verdicts


@pytest.mark.full
@pytest.mark.parametrize(
    "case",
    [path for path in sorted(HARD.glob("*.toml")) if "-top-limb" not in path.stem],
    ids=lambda p: p.stem,
)
def test_it_is_proved_on_arm_too(lanegen, tmp_path, case):
    """Those about a top limb need IFMA's lanes or radix."""
    text, targets = with_neon(case.read_text())
    (tmp_path / "t.toml").write_text(text)
    lanegen("gen", "t.toml", "--only", "run" if "[programs.run]" in text else "f", "--no-run", *targets).ok()
    verdicts = prove_folder(tmp_path / "out" / "t", run=False)
    assert {verdict.status for verdict in verdicts} == {"proved"}, verdicts


@pytest.mark.parametrize(
    ("body", "right", "wrong"),
    [("a * b * a", "a^2 * b", "a * b^2"), ("a * b / b", "a", "b")],
)
def test_a_body_is_held_to_its_meaning(lanegen, tmp_path, body, right, wrong):
    Path("t.toml").write_text(
        'format = 1\nfields.fp.modulus = "2^13 - 1"\n[formulas.f]\ninputs = { a = "fp", b = "fp" }\n'
        f'arrays = ["plain"]\nbody = "{body}"\nequals = "{right}"\n'
    )
    lanegen("gen", "t.toml", "--target", "avx2", "--only", "f", "--no-run").ok()
    folder = tmp_path / "out" / "t"
    assert prove_folder(folder, claims=[RESULTS], run=False)[0].status == "proved"
    text = (folder / "spec.toml").read_text()
    (folder / "spec.toml").write_text(text.replace(f'equals = "{right}"', f'equals = "{wrong}"'))
    assert "may differ from what it equals" in prove_folder(folder, claims=[RESULTS], run=False)[0].reason
