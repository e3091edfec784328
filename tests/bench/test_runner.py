"""The runner on jobs of one line. No test here depends on how long anything takes."""

import platform
from pathlib import Path

import pytest

from bench.host import Host
from bench.rows import Built, Job, Library, Row
from bench.runner import Settings, run_rows
from lanegen.gen.errors import UserError

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="the benchmark needs Linux on x86-64",
)

SETTINGS = Settings(Host("test", intel=False, features=frozenset()), seconds=0)
NATIVE = Library("native", "", (), lambda _: Built((), ()))
EMULATED = Library("emulated", "", ("avx512ifma",), lambda _: Built((), ()))


def row(ours: str, library: Library = NATIVE) -> Row:
    """`ours` against a peer whose answer is 6."""
    buffers = {"x": bytes([3]), "answer": bytes(1)}
    peer = Job("rival", (NATIVE,), buffers, "*(volatile uint8_t *)answer = 6;")
    call = f"*(volatile uint8_t *)answer = {ours};"
    return Row("double", "t", "call", Job("ours", (library,), buffers, call), peer)


def test_a_right_answer_is_timed() -> None:
    (result,) = run_rows([row("2 * *(uint8_t *)x")], SETTINGS)
    assert not result.modelled
    assert result.ratio is not None


@pytest.mark.parametrize("library", [NATIVE, EMULATED], ids=lambda library: library.name)
def test_a_wrong_answer_is_refused(library: Library) -> None:
    with pytest.raises(UserError, match="double_t: its answer differs from rival's"):
        run_rows([row("3 * *(uint8_t *)x", library)], SETTINGS)


@pytest.mark.parametrize("library", [NATIVE, EMULATED], ids=lambda library: library.name)
def test_a_crash_is_one_line_that_names_the_job(library: Library) -> None:
    with pytest.raises(UserError, match="ours"):
        run_rows([row("*(volatile uint8_t *)8", library)], SETTINGS)


def test_a_missing_compiler_is_named(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="cc is not installed"):
        run_rows([row("6")], SETTINGS)
