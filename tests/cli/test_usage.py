"""What people type, and how a run ends."""

import os
import pty
import signal
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

import pytest

from lanegen import __version__

COMMAND = [sys.executable, "-m", "lanegen"]


def test_version(tmp_path):
    assert (
        subprocess.check_output([*COMMAND, "--version"], cwd=tmp_path, text=True)
        == f"lanegen {__version__}\n"
    )


@pytest.mark.parametrize("prime", ["-1+2^61", "+2^61-1", "\u22121 + 2^61", "-(1-2^61)", "-0x1+2**61"])
def test_a_prime_may_start_with_a_sign(lanegen, prime):
    options = ("--level", "spec", "--name", "p")
    expected = lanegen("show", "2^61 - 1", *options).ok().out
    assert lanegen("show", prime, *options).ok().out == expected
    assert lanegen("show", *options, "--", prime).ok().out == expected


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "COMMAND"),
        (["gne", "7"], "did you mean 'gen'?"),
        (["gen"], "PRIME"),
        (["gen", ""], "is empty"),
        (["gen", "2^61", "-", "1"], "needs quotes"),
        (["gen", "2^61-1", "--raddix=3"], "did you mean '--radix'?"),
        (["gen", "2^61-1", "--radix", "-5"], "'-5' is not a number of bits"),
        (["gen", "2^61-1", "--syntax", "masm"], "neither gas nor nasm"),
        (["gen", "2^61-1", "--target", "avx2,ifmaa"], "ifma"),
        (["gen", "2^61-1", "--prefix", "1x"], "C identifier"),
        (["gen", "2^61-1", "--prefix", "x\n"], "C identifier"),
        (["gen", "2^61-1", "--only", "*/"], "is not a name"),
        (["gen", "2^61-1", "--name", "../up"], "name"),
        (["gen", "2^61-1", "--check", "--reschedule"], "writes nothing"),
        (["gen", "2^61+1", "--name", "p"], "prime"),
        (["gen", "absent.toml"], "absent.toml"),
        (["gen", "."], "not a generated folder"),
        (["check", "2^61-1", "--name", "p"], "not a generated folder"),
        (["show", "2^61-1", "--level", "lane"], "did you mean 'lanes'?"),
        (["diff", "a", "b", "--fail-on-regression", "nan"], "percentage"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(lanegen, words, cause):
    assert cause in lanegen(*words).refusal()
    assert not os.listdir()


def test_an_error_of_the_system_gets_one_line(gen):
    Path("file").touch()
    assert "file: is not a folder" in gen("--out", "file/below").refusal()
    assert "too long" in gen("--out", "x" * 300).refusal()


def test_list_starts_each_line_with_a_name_that_loads(lanegen):
    names = [line.split()[0] for line in lanegen("list").ok().out.splitlines()]
    assert "bls12-381" in names
    for name in names:
        lanegen("show", name.upper(), "--level", "spec").ok()


def test_show_prints_every_level_and_writes_nothing(lanegen):
    from lanegen.gen.show import LEVELS

    words = ("show", "2^61-1", "--name", "p", "--target", "avx2", "--function", "fp_mul", "--level")
    assert len({lanegen(*words, level).ok().out for level in LEVELS}) == len(LEVELS)
    assert not os.listdir()


def test_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, "list"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.parametrize(("number", "word"), [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated")])
def test_a_signal_gets_one_line_and_leaves_the_earlier_output(folder, snapshot, tmp_path, number, word):
    before, scratch = snapshot("out"), tmp_path / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [*COMMAND, "gen", folder, "--prefix", "other"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(scratch.glob("lanegen-check-*/*")):
            time.sleep(0.005)
        process.send_signal(number)
        assert process.communicate()[1] == f"lanegen: {word}\n"
    assert process.returncode == 128 + number
    assert snapshot("out") == before
    assert not list(scratch.glob("lanegen-*"))


def test_progress_shows_on_a_terminal_and_nowhere_else(folder, gen):
    assert gen().ok().err == ""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    shown = b""
    with subprocess.Popen([*COMMAND, "gen", folder, "--no-run"], stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0 and b"generating" in shown
