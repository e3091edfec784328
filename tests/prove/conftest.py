"""One small generated folder, and copies of it with one function's text changed."""

import itertools
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from lanegen.cli import main


@pytest.fixture(autouse=True)
def _no_forced_runner(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("LANEGEN_RUNNER", raising=False)


@pytest.fixture(scope="session")
def small(tmp_path_factory: pytest.TempPathFactory) -> Path:
    out, spec = tmp_path_factory.mktemp("prove"), Path(__file__).with_name("small.toml")
    assert main(["gen", str(spec), "--name", "t", "--out", str(out), "--no-run"]) == 0
    return out / "t"


@pytest.fixture
def edited(small: Path, tmp_path: Path) -> Callable[[str, Callable[[str], str]], Path]:
    """`edit` gets the text of the function with this name, which lacks `lg_t_`, from endbr64 to ret."""
    numbers = itertools.count()

    def copy(name: str, edit: Callable[[str], str]) -> Path:
        folder = Path(shutil.copytree(small, tmp_path / f"copy{next(numbers)}"))
        source = folder / f"t_{name.rpartition('_')[2]}.S"
        text = source.read_text()
        body = re.search(rf"^LG_EXPORT\(lg_t_{name},.*?\n(.*?\tret\n)", text, re.S | re.M)
        changed = edit(body[1])
        assert changed != body[1]
        source.write_text(text[: body.start(1)] + changed + text[body.end(1) :])
        return folder

    return copy
