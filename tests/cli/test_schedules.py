"""Where schedules are kept, and that none is lost or replaced in silence."""

import re
import shutil
from pathlib import Path

import pytest

from lanegen import schedules
from lanegen.gen.schedule.file import parse_schedule

OWN = Path("out/p61/schedules/avx2.toml")

SPEC = """
format = 1
[fields]
fp = { modulus = "2^61 - 1" }
[formulas.mine]
inputs = { a = "fp", b = "fp" }
body = "return FORMULA"
layouts = ["4x1"]
"""


def kernels(path: Path):
    return parse_schedule(path.read_bytes(), str(path)).kernels


def switch_method(path: Path, kernel: str = "fp_mul_4x1") -> str:
    """Edits one decision as a person would, and returns the new line."""
    old = kernels(path)[kernel].decisions["method"]
    line = f'method = "{"schoolbook" if old != "schoolbook" else "refined karatsuba 1"}"  # mine'
    head, title, rest = path.read_text().partition(f"[kernels.{kernel}]")
    path.write_text(head + title + rest.replace(f'method = "{old}"', line, 1))
    return line


def test_an_edit_is_replayed_and_its_counts_follow(gen, folder):
    before, code = kernels(OWN), (folder / "p61_avx2.S").read_text()
    line = switch_method(OWN)
    assert gen("--check").status == 1
    gen().ok()
    after = kernels(OWN)
    assert line in OWN.read_text() and (folder / "p61_avx2.S").read_text() != code
    assert [name for name in after if after[name].counts != before[name].counts] == ["fp_mul_4x1"]
    gen("--check").ok()


def test_deleted_decisions_and_files_come_back_as_the_defaults(gen, folder, snapshot):
    before = snapshot(folder)
    OWN.write_text(re.sub(r"(?m)^method.*\n", "", OWN.read_text()))
    (folder / "schedules/c.toml").unlink()
    gen().ok()
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("edit", "way_out"),
    [
        (lambda text: text[: text.rindex("[kernels.")], "cut short"),
        (lambda text: text.replace("format = 1", "format = 2"), "upgrade"),
        (lambda text: text.replace('method = "', 'method = "not'), "delete"),
        (lambda text: text.replace('target = "avx2"', 'target = "ifma"'), "rename"),
    ],
)
def test_a_bad_schedule_is_never_replaced(gen, folder, snapshot, edit, way_out):
    OWN.write_text(edit(OWN.read_text()))
    before = snapshot("out")
    for words in ((), ("--reschedule",)):
        line = gen(*words).refusal()
        assert str(OWN) in line and way_out in line
    assert snapshot("out") == before


def test_an_edited_formula_is_stale_until_it_alone_is_rescheduled(lanegen, snapshot):
    words = ("gen", "p61.toml", "--target", "avx2", "--only", "mine,fp_mul", "--no-run")
    Path("p61.toml").write_text(SPEC.replace("FORMULA", "a * b + a"))
    lanegen(*words).ok()
    line = switch_method(OWN)
    lanegen(*words).ok()
    before, old = snapshot("out"), kernels(OWN)

    Path("p61.toml").write_text(SPEC.replace("FORMULA", "a * b + b * b"))
    error = lanegen(*words).refusal()
    assert "--reschedule" in error and "RESCHEDULE=1" in error
    assert snapshot("out") == before

    assert "rescheduled mine_4x1" in lanegen(*words, "--reschedule").ok().err
    assert [name for name, kernel in kernels(OWN).items() if kernel != old[name]] == ["mine_4x1"]
    assert line in OWN.read_text()


def test_trials_need_no_flag_and_lose_no_edit(gen, folder, snapshot):
    switch_method(OWN)
    gen().ok()
    edited = OWN.read_text()
    assert "schedules/unpinned" in gen("--radix", "20").ok().err
    assert "schedules/radix-20" in gen("--radix", "22").ok().err
    assert kernels(OWN)["fp_mul_array"].decisions["radix"] == "22"
    gen().ok()
    assert OWN.read_text() == edited
    assert {path.name for path in OWN.parent.iterdir() if path.is_dir()} == {"radix-20", "radix-22"}


def test_only_keeps_the_other_kernels_entries(gen, folder):
    before = OWN.read_text()
    gen("--only", "fp_add").ok()
    assert OWN.read_text() == before
    assert "fp_mul_array" not in (folder / "p61.h").read_text()


@pytest.fixture
def shipped(lanegen, tmp_path, monkeypatch):
    """Generates a little of a shipped spec, whose schedules are in `shipped/` for this test."""
    monkeypatch.setattr(schedules, "SHIPPED", tmp_path / "shipped")
    words = ("gen", "BLS12-381", "--target", "avx2", "--only", "fp_mul", "--no-run")
    return lambda *more: lanegen(*words, *more).ok()


def test_shipped_schedules_change_only_through_reschedule(shipped, snapshot):
    assert "--reschedule records them" in shipped().err
    assert not Path("shipped").exists()
    shipped("--reschedule")
    path = Path("shipped/bls12-381/avx2.toml")
    switch_method(path)
    before, code = snapshot("shipped"), snapshot("out")
    shipped()
    assert snapshot("out") != code and not Path("out/bls12-381/schedules").exists()
    shipped("--radix", "26", "--reschedule")
    assert Path("out/bls12-381/schedules/avx2.toml").exists()
    assert snapshot("shipped") == before


def test_a_vendored_shipped_folder_stands_alone(shipped, lanegen, snapshot):
    shipped("--reschedule")
    shutil.copytree("out/bls12-381", "older")
    switch_method(Path("shipped/bls12-381/avx2.toml"))
    assert "generate it" in lanegen("diff", "older", "--prime", "bls12-381").err
    shipped()
    shutil.rmtree("shipped")
    vendored = Path("out/bls12-381").rename("vendored")
    before = snapshot(vendored)
    assert "lanegen gen bls12-381 --target avx2 --only fp_mul" in (vendored / "bls12_381.h").read_text()
    (vendored / "bls12_381_avx2.S").unlink()
    lanegen("gen", vendored, "--no-run").ok()
    assert snapshot(vendored) == before
    assert "method: " in lanegen("diff", "older", vendored).out


@pytest.mark.full
def test_an_installed_package_reschedules_into_the_folder(shipped, monkeypatch):
    monkeypatch.setattr(schedules, "in_checkout", lambda: False)
    shipped("--reschedule")
    assert not Path("shipped").exists()
    line = switch_method(Path("out/bls12-381/schedules/avx2.toml"))
    shipped()
    assert line in Path("out/bls12-381/schedules/avx2.toml").read_text()
