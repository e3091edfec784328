"""lanegen as an installed package, and as a fresh clone."""

import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

PIP = ("-m", "pip", "--disable-pip-version-check")


def run(*command: object, cwd: Path, **environment: str) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def source(copy_checkout, git, tmp_path_factory) -> Path:
    folder = copy_checkout(tmp_path_factory.mktemp("source"))
    for words in (("init",), ("add", "."), ("commit", "-m", "Copy")):
        git(*words, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, *PIP, "wheel", "--no-deps", source, cwd=folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_is_whole_and_runs_without_writing_in_itself(wheel, source, git, tmp_path, snapshot):
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["lanegen"]
    before = snapshot(site)
    for name in git("ls-files", "gen", "harness", "specs", cwd=source).splitlines():
        assert f"lanegen/{name}" in before, f"add {name} to package-data in pyproject.toml"

    # -S keeps the editable install out of sight; its dependencies are still on the path.
    path = os.pathsep.join((str(site), sysconfig.get_path("purelib")))
    words = ("gen", "bls12-381", "--target", "avx2", "--only", "fp_add", "--reschedule")
    assert "passed" in run(sys.executable, "-SB", "-m", "lanegen", *words, cwd=tmp_path, PYTHONPATH=path)
    assert (tmp_path / "out/bls12-381/schedules/avx2.toml").is_file()
    assert snapshot(site) == before


@pytest.mark.full
@pytest.mark.parametrize(("origin", "name"), [("wheel", "curve25519"), ("git", "poly1305")])
def test_an_install_generates_the_committed_folder(origin, name, wheel, source, checkout, tmp_path, snapshot):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    run(python, *PIP, "install", wheel if origin == "wheel" else f"git+{source.as_uri()}", cwd=tmp_path)
    probe = "from importlib.util import find_spec; print(*map(find_spec, ('gen', 'harness', 'specs')))"
    assert run(python, "-c", probe, cwd=tmp_path) == "None None None\n"
    run(tmp_path / "venv/bin/lanegen", "gen", name, cwd=tmp_path)
    assert snapshot(tmp_path / "out" / name) == snapshot(checkout / "out" / name)


@pytest.mark.full
def test_a_fresh_clone_sets_itself_up_and_builds_the_readmes_program(source, git, tmp_path):
    clone = tmp_path / "a clone"
    git("clone", str(source), str(clone))
    readme = (clone / "README.md").read_text(encoding="utf-8")
    *_, spec, program, commands = re.findall(r"```\w+\n(.*?)```", readme, re.DOTALL)
    (clone / "mine.toml").write_text(spec)
    (clone / "main.c").write_text(program)
    printed = run("sh", "-ec", commands, cwd=clone)
    assert "passed" in printed and "results proved" in printed
