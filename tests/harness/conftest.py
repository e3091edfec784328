"""One small generated folder, and copies of it to damage."""

import itertools
import json
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from ..plain import main
from ..targets import X86


@pytest.fixture(autouse=True)
def _no_forced_runner(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("LANEGEN_RUNNER", raising=False)


@pytest.fixture(scope="session")
def generated(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """For a 191-bit prime with no special shape, in both syntaxes."""
    out = tmp_path_factory.mktemp("generated")
    words = ("--name", "t", "--out", str(out), "--syntax", "nasm", "--no-run", *X86)
    assert main(["gen", "3^120 + 56", *words]) == 0
    return out / "t"


@pytest.fixture
def copy_with(generated: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., Path]:
    """A copy whose manifest lists only the named functions, without `lg_t_`, or all if none is named.

    The check is kept from missing the others.
    """
    monkeypatch.setattr("lanegen.harness.runs.check_object", lambda *_: None)
    numbers = itertools.count()

    def copy(*names: str, nasm: bool = False) -> Path:
        ignore = None if nasm else shutil.ignore_patterns("*.asm")
        folder = Path(shutil.copytree(generated, tmp_path / f"copy{next(numbers)}", ignore=ignore))
        manifest = json.loads((folder / "manifest.json").read_text())
        for target in manifest["targets"].values() if names else ():
            target["functions"] = [
                f for f in target["functions"] if f["symbol"].removeprefix("lg_t_") in names
            ]
        (folder / "manifest.json").write_text(json.dumps(manifest))
        return folder

    return copy
