"""What a run may replace or remove, and what it never may."""

import hashlib
import json
import os
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lanegen.folder import publish
from lanegen.gen.errors import UserError


def list_in_manifest(folder: Path, files: dict[str, bytes]) -> None:
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["files"] |= {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_a_run_removes_what_it_no_longer_makes_and_keeps_the_users_files(gen, folder, snapshot):
    (folder / "notes.txt").write_text("mine")
    before = snapshot(folder)
    gen("--syntax", "nasm", "--target", "ifma").ok()
    assert {"p61_ifma.S", "p61_ifma.asm", "p61_avx2.asm"} <= set(os.listdir(folder))
    assert "p61_ifma.S: no longer generated" in gen("--check").out
    gen().ok()
    after = snapshot(folder)
    assert after.pop("schedules/ifma.toml") and after == before


def test_an_unchanged_file_is_not_rewritten(gen, folder):
    os.utime(folder / "p61.c", (1, 1))
    gen().ok()
    assert (folder / "p61.c").stat().st_mtime == 1


def test_an_edited_file_is_replaced_with_a_note(gen, folder, snapshot):
    before = snapshot(folder)
    (folder / "p61.h").write_text("edited")
    assert "p61.h had been edited" in gen().ok().err
    assert snapshot(folder) == before


def test_no_manifest_can_have_other_files_removed(gen, folder):
    outside = Path("out/victim").resolve()
    outside.write_bytes(b"mine")
    (folder / "up").symlink_to("..")
    (folder / "link").symlink_to(outside)
    (folder / "notes.txt").write_bytes(b"not what was hashed")
    names = ("../victim", str(outside), "up/victim", "link", "up", "notes.txt", "", ".", "a\0b")
    list_in_manifest(folder, dict.fromkeys(names, b"mine"))
    assert "notes.txt is no longer generated, but was edited" in gen().ok().err
    assert outside.read_bytes() == b"mine"
    assert {"up", "link", "notes.txt"} <= set(os.listdir(folder))


@pytest.mark.parametrize("name", ["p61.h", "spec.toml", "manifest.json", "schedules"])
def test_a_file_that_lanegen_did_not_make_is_not_overwritten(gen, snapshot, name):
    Path("out/p61").mkdir(parents=True)
    Path("out/p61", name).write_text("{}")
    assert f"out/p61/{name}: " in gen().refusal()
    assert snapshot("out/p61") == {name: b"{}"}


@pytest.mark.parametrize("name", ["p61.h", "schedules", "schedules/avx2.toml", "manifest.json"])
def test_a_run_does_not_write_through_a_link(gen, folder, snapshot, name):
    Path("elsewhere").mkdir()
    (folder / name).symlink_to((folder / name).rename("elsewhere/moved").resolve())
    before = snapshot(".")
    assert "symbolic link" in gen("--prefix", "other").refusal()
    assert snapshot(".") == before


def test_a_users_own_spec_in_the_folder_is_not_overwritten(lanegen, folder, snapshot):
    text = (folder / "spec.toml").read_text() + "# mine\n"
    shutil.rmtree(folder)
    folder.mkdir()
    (folder / "spec.toml").write_text(text)
    assert "move it out" in lanegen("gen", folder / "spec.toml").refusal()
    assert snapshot(folder) == {"spec.toml": text.encode()}


def test_comments_in_a_generated_spec_survive_when_it_is_the_input(lanegen, folder):
    text = (folder / "spec.toml").read_text() + "# mine\n"
    (folder / "spec.toml").write_text(text)
    lanegen("gen", folder, "--no-run").ok()
    assert (folder / "spec.toml").read_text() == text
    lanegen("gen", folder, "--check").ok()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 3}, "upgrade lanegen"),
        ({"files": []}, "damaged"),
        ({"options": {"radix": "28"}}, "damaged"),
        ({"options": {"shipped": "*/ x"}}, "is not a name"),
        ({"prefix": "a b"}, "C identifier"),
    ],
)
def test_a_bad_manifest_gets_one_line(lanegen, folder, change, cause):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert cause in lanegen("gen", folder).refusal()


@pytest.mark.parametrize("destination", ["out/p61", "fresh/p61"])
def test_a_failure_at_any_rename_is_undone(folder, snapshot, monkeypatch, destination):
    before, real = snapshot("."), os.replace
    files = {"p61.h": b"new", "added.S": b"new", "schedules/ifma.toml": b"new", "manifest.json": b"new"}
    remaining = 0

    def failing(source, target):
        nonlocal remaining
        remaining -= 1
        if remaining == -1:
            raise OSError("disk trouble")
        real(source, target)

    monkeypatch.setattr(os, "replace", failing)
    for allowed in range(len(files) if destination == "fresh/p61" else len(files) + 5):
        remaining = allowed
        with pytest.raises(UserError, match=f"^{destination}/.*: cannot be written: disk trouble"):
            publish(Path(destination), files, {})
        assert snapshot(".") == before


@pytest.mark.parametrize(("options", "file"), [(["--no-run"], "out/p61/"), ([], ".*lanegen-stage-.*/p61/")])
def test_a_failed_write_names_its_file_and_changes_nothing(lanegen, folder, snapshot, options, file):
    before, limits = snapshot("."), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        outcome = lanegen("gen", folder, "--only", "fp_add", *options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert re.match(rf"lanegen: {file}p61\w*\.\w: cannot be written: File too large", outcome.refusal())
    assert snapshot(".") == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no /dev/full")
def test_a_failed_write_of_the_output_says_so():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([sys.executable, "-m", "lanegen", "list"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"lanegen: standard output: No space left on device\n")
