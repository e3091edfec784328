"""The Makefile and the set-up script, with stand-ins for what they call."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

AWKWARD = [
    "2^255 - 19",
    "2**127-1",
    "*",
    "-1+2^61",
    'it\'s "so"',
    "$(shell touch expanded)",
    "$(error expanded)",
    "`touch expanded`",
    "$$(touch expanded) ${HOME} $HOME",
    "a; touch expanded # b \\",
    "(a,b",
    "a\nb",
]


def script(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def make(checkout, tmp_path):
    """Runs the Makefile with a Python that only prints its arguments."""
    shutil.copy(checkout / "Makefile", tmp_path)
    script(tmp_path / "scripts/setup", "#!/bin/sh\n")
    script(
        tmp_path / ".venv/bin/python",
        f"#!{sys.executable} -S\nimport json, os, sys\nprint(json.dumps(sys.argv[2:]))\n"
        "sys.exit(int(os.environ.get('STATUS', 0)))\n",
    )

    def run(*words: str, **environment: str) -> subprocess.CompletedProcess[str]:
        environment["PATH"] = os.environ["PATH"]
        return subprocess.run(["make", *words], cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("text", AWKWARD)
def test_variables_arrive_as_typed(make, tmp_path, text):
    names = ("NAME", "OUT", "TARGET", "RADIX", "LAYOUT", "PREFIX")
    options = [f"--{name.lower()}={text}" for name in names]
    variables = [f"{name}={text}" for name in ("PRIME", *names)]
    for goal in ("gen", "check"):
        assert json.loads(make(goal, *variables).stdout) == ["lanegen", goal, *options, "--", text]
    assert json.loads(make("bench", f"PRIME={text}").stdout) == ["bench", "--", text]
    assert json.loads(make("diff", f"PRIME={text}").stdout) == [
        "lanegen",
        "diff",
        f"--prime={text}",
        "--",
        "HEAD",
    ]
    assert not (tmp_path / "expanded").exists()


def test_the_environment_does_not_count(make):
    ambient = {
        "NAME": "host",
        "PREFIX": "/usr",
        "OUT": "$(error expanded)",
        "RESCHEDULE": "1",
        "ARG_RADIX": "9",
    }
    assert json.loads(make("gen", "PRIME=7", **ambient).stdout) == ["lanegen", "gen", "--", "7"]
    assert "give a prime" in make("gen", PRIME="7").stderr


def test_switches(make):
    words = json.loads(make("gen", "PRIME=7", "RESCHEDULE=1", "WIPE=0", "NO_RUN=yes", "SYNTAX=nasm").stdout)
    assert words[2:-2] == ["--reschedule", "--no-run", "--syntax=nasm"]
    assert "--wipe" in json.loads(make("tune", "PRIME=7", "WIPE=1").stdout)


def test_bench_flags_are_split_but_not_expanded(make):
    assert json.loads(make("bench", "PRIME=7", "BENCH_FLAGS=--only *").stdout)[1:3] == ["--only", "*"]


def test_diff_fails_only_for_trouble_or_a_regression(make):
    assert make("diff", STATUS="1").returncode == 0
    assert make("diff", STATUS="2").returncode != 0
    assert make("diff", "FAIL_ON_REGRESSION=0", STATUS="1").returncode != 0


@pytest.fixture
def setup(checkout, tmp_path):
    """Runs the set-up script as a given user, and returns its result and what it called."""
    shutil.copytree(checkout / "scripts", tmp_path / "scripts")
    (tmp_path / "scripts/packages.txt").write_text(
        "# note\nhere sh gen test\none absent1 test\ntwo absent2 gen test\n"
    )
    (tmp_path / "pyproject.toml").write_text("first")
    log = tmp_path / "log"
    for name in ("bin/apt-get", ".venv/bin/python"):
        script(tmp_path / name, f'#!/bin/sh\necho "$*" >>"{log}"\n')
    script(tmp_path / "bin/sudo", "#!/bin/sh\nexit 1\n")

    def run(goal: str, user: int = 0) -> tuple[subprocess.CompletedProcess[str], str]:
        script(tmp_path / "bin/id", f"#!/bin/sh\necho {user}\n")
        log.write_text("")
        path = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
        result = subprocess.run([tmp_path / "scripts/setup", goal], env=path, capture_output=True, text=True)
        return result, log.read_text()

    return run


def test_root_installs_only_the_goals_missing_packages(setup):
    result, calls = setup("gen")
    assert result.returncode == 0 and " two\n" in calls and " one" not in calls and " here" not in calls


@pytest.mark.parametrize(("host", "other"), [("arm9", "x99"), ("x99", "arm9")])
def test_a_host_installs_only_the_other_cross_compilers(setup, tmp_path, host, other):
    rows = "gcc-{0} {0}-linux-gnu-gcc gen\nlibc-{0} /usr/{0}-linux-gnu/include/stdio.h gen\n"
    (tmp_path / "scripts/packages.txt").write_text(rows.format(host) + rows.format(other))
    script(tmp_path / "bin/uname", f"#!/bin/sh\necho {host}\n")
    script(tmp_path / "bin/dpkg", "#!/bin/sh\n")
    calls = setup("gen")[1]
    assert f" gcc-{other} libc-{other}\n" in calls and host not in calls


def test_another_user_is_told_the_packages_in_one_line(setup):
    result, calls = setup("test", user=1000)
    assert (result.returncode, calls) == (1, "")
    assert result.stderr == "lanegen: make test needs these system packages (Debian's names): one two\n"


def test_the_venv_is_redone_only_when_pyproject_changes(setup, tmp_path):
    assert "--editable .[dev]" in setup("lint")[1]
    assert setup("lint")[1] == setup("diff")[1] == ""
    (tmp_path / "pyproject.toml").write_text("second")
    assert "--editable .\n" in setup("diff")[1]
    assert "--editable .[dev]" in setup("lint")[1]
