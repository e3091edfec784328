"""Small generated folders, and copies of them with one routine's text changed."""

import itertools
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from ..plain import main
from ..targets import X86


@pytest.fixture(autouse=True)
def _no_forced_runner(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("LANEGEN_RUNNER", raising=False)


def _generated(factory: pytest.TempPathFactory, spec: str) -> Path:
    out = factory.mktemp("prove")
    words = ("--name", "t", "--out", str(out), "--no-run", *X86)
    assert main(["gen", str(Path(__file__).with_name(spec)), *words]) == 0
    return out / "t"


@pytest.fixture(scope="session")
def small(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return _generated(tmp_path_factory, "small.toml")


@pytest.fixture(scope="session")
def programs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return _generated(tmp_path_factory, "programs.toml")


@pytest.fixture
def edited(request: pytest.FixtureRequest, tmp_path: Path) -> Callable[..., Path]:
    """`edit` gets the text of the routine with this name, which lacks `lg_t_`, from its start to its ret."""
    numbers = itertools.count()

    def copy(name: str, edit: Callable[[str], str], original: Path | None = None) -> Path:
        original = original or request.getfixturevalue("small")
        folder = Path(shutil.copytree(original, tmp_path / f"copy{next(numbers)}"))
        source = folder / f"t_{name.rpartition('_')[2]}.S"
        text = source.read_text()
        body = re.search(rf"^LG_(?:EXPORT|ROUTINE)\(lg_t_{name}[,)].*?\n(.*?\tret\n)", text, re.S | re.M)
        changed = edit(body[1])
        assert changed != body[1]
        source.write_text(text[: body.start(1)] + changed + text[body.end(1) :])
        return folder

    return copy
