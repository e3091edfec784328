"""Fixtures for any test that needs the checkout or the command."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
RECURSION_LIMIT = sys.getrecursionlimit()


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    def ok(self) -> "Outcome":
        assert self.status == 0, self.out + self.err
        return self

    def refusal(self) -> str:
        """The one line that a user's mistake gets."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self
        assert self.err.startswith("lanegen: ")
        return self.err


@pytest.fixture(autouse=True)
def _usual_recursion_limit():
    """Importing py_ecc raises it so far that deep nesting overflows the C stack, where users get an error."""
    sys.setrecursionlimit(RECURSION_LIMIT)


@pytest.fixture(scope="session")
def checkout() -> Path:
    return ROOT


@pytest.fixture
def lanegen(tmp_path, monkeypatch, capsys) -> Callable[..., Outcome]:
    """Runs the command in this process, in an empty folder."""
    from lanegen.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*words: object) -> Outcome:
        capsys.readouterr()
        status = main([str(word) for word in words])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def snapshot() -> Callable[[Path | str], dict[str, bytes | None]]:
    """Everything under a folder, hidden files and empty folders included."""

    def take(folder: Path | str) -> dict[str, bytes | None]:
        assert Path(folder).is_dir()
        return {
            path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
            for path in Path(folder).rglob("*")
        }

    return take


@pytest.fixture(scope="session")
def git() -> Callable[..., str]:
    def run(*words: str, cwd: Path | None = None) -> str:
        settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.run(
            ["git", *settings, *words], cwd=cwd, check=True, capture_output=True, text=True
        ).stdout

    return run


@pytest.fixture(scope="session")
def copy_checkout() -> Callable[[Path], Path]:
    """Copies what it takes to build and run lanegen, uncommitted work included."""

    def copy(destination: Path) -> Path:
        for name in ("lanegen", "gen", "harness", "specs", "scripts"):
            shutil.copytree(ROOT / name, destination / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", "README.md", "LICENSE", "Makefile", ".gitignore"):
            shutil.copy(ROOT / name, destination)
        return destination

    return copy
