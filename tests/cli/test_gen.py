"""`gen` and `check`, from the command to the running code."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest


def test_gen_runs_both_syntaxes_and_publishes_one(lanegen, folder, snapshot, monkeypatch):
    from lanegen.harness import check

    staged, real = [], check.check_folder

    def spy(path, **options):
        staged.extend(os.listdir(path))
        return real(path, **options)

    monkeypatch.setattr(check, "check_folder", spy)
    outcome = lanegen("gen", "2^61 - 1", "--name", "p61", "--target", "avx2", "--out", "checked").ok()
    assert "checked/p61/: p61.c p61.h p61_avx2.S\n" in outcome.out
    assert {"p61_avx2.S", "p61_avx2.asm"} <= set(staged)
    assert snapshot("checked/p61") == snapshot(folder)


def test_gen_says_when_nasm_is_absent(lanegen, folder, monkeypatch):
    real = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **options: None if name == "nasm" else real(name, **options)
    )
    assert "nasm is not installed" in lanegen("gen", folder, "--syntax", "nasm", "--only", "fp_add").ok().out
    assert (folder / "p61_avx2.asm").exists()


def test_code_that_fails_its_check_is_not_published(lanegen, folder, snapshot, monkeypatch):
    from lanegen.gen import pipeline

    real = pipeline.generate

    def faulty(*arguments):
        made = real(*arguments)
        return replace(
            made, files={name: text.replace("vpaddq", "vpsubq") for name, text in made.files.items()}
        )

    monkeypatch.setattr(pipeline, "generate", faulty)
    before = snapshot("out")
    outcome = lanegen("gen", folder)
    assert outcome.status == 1 and "check failed" in outcome.err
    assert snapshot("out") == before


def test_the_manifest_hashes_every_other_file(folder, snapshot):
    files = {name: data for name, data in snapshot(folder).items() if data is not None}
    manifest = json.loads(files.pop("manifest.json"))
    assert manifest["files"] == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    assert [manifest[key] for key in ("format", "name", "id", "prefix")] == [2, "p61", "p61", "lg_p61"]
    assert set(manifest["targets"]) == {"avx2", "c"}


def test_the_bytes_owe_nothing_to_hash_seed_or_path(folder, snapshot, tmp_path):
    for seed in ("1", "2"):
        place = tmp_path / f"some place {seed}"
        place.mkdir()
        spec = shutil.copy(folder / "spec.toml", place / f"copy{seed}.toml")
        command = [sys.executable, "-m", "lanegen", "gen", spec, "--target", "avx2", "--no-run"]
        subprocess.run(command, cwd=place, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
        assert snapshot(place / folder) == snapshot(folder)


def test_a_moved_folder_regenerates_with_its_options(gen, lanegen, snapshot):
    gen("--prefix", "mine", "--only", "fp_mul", "--wipe", "--syntax", "nasm", "--radix", "26").ok()
    assert "lanegen gen spec.toml --prefix mine --only fp_mul --wipe" in Path("out/p61/p61.h").read_text()
    vendored = Path("out/p61").rename("vendored")
    before = snapshot(vendored)
    assert "up to date" in lanegen("gen", vendored, "--check").ok().out
    (vendored / "p61_avx2.asm").unlink()
    lanegen("gen", vendored, "--no-run").ok()
    assert snapshot(vendored) == before


def test_gen_check_names_each_file_and_writes_nothing(gen, folder, snapshot):
    assert "up to date" in gen("--check").ok().out
    assert "out/p61/p61.h: stale" in gen("--check", "--prefix", "other").out
    (folder / "p61.h").write_text("edited")
    (folder / "p61.c").unlink()
    before = snapshot("out")
    outcome = gen("--check")
    assert outcome.status == 1
    assert sorted(outcome.out.splitlines()[:-1]) == ["out/p61/p61.c: missing", "out/p61/p61.h: edited"]
    assert snapshot("out") == before


@pytest.mark.parametrize(("name", "addition"), [("spec.toml", "# mine\n"), ("manifest.json", "\n")])
def test_gen_check_notices_an_edit_to_the_folders_own_inputs(lanegen, folder, name, addition):
    (folder / name).write_text((folder / name).read_text() + addition)
    outcome = lanegen("gen", folder, "--check")
    assert outcome.status == 1 and name in outcome.out


def test_gen_check_fails_on_a_folder_that_is_not_there(gen):
    assert gen("--check").status == 1
    assert not os.listdir()


def test_check_finds_the_folder_from_a_prime_a_name_or_a_path(gen, lanegen):
    gen("--only", "fp_add", "--out", "there").ok()
    for words in (["2**61-1", "--name", "p61", "--out", "there"], ["p61", "--out", "there"], ["there/p61"]):
        assert "avx2" in lanegen("check", *words, "--target", "avx2").ok().out


def test_check_does_not_vouch_for_other_code(lanegen, folder):
    assert "another prime" in lanegen("check", "2^89-1", "--name", "p61").refusal()
    assert "--radix 26" in lanegen("check", folder, "--radix", "26").refusal()
    assert "no 'ifma'" in lanegen("check", folder, "--target", "ifma").refusal()


def test_check_fails_on_wrong_code(lanegen, folder):
    source = folder / "p61_avx2.S"
    source.write_text(source.read_text().replace("vpaddq", "vpsubq"))
    assert lanegen("check", folder).status == 1
