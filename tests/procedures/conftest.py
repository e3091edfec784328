"""A small spec with two procedures, which each test changes a little."""

from pathlib import Path

import pytest

TINY = Path(__file__).with_name("tiny.toml")


@pytest.fixture
def changed(tmp_path):
    """Writes my.toml, with each old text replaced by the new one after it, and `more` at the end."""

    def write(*texts, more=""):
        spec = TINY.read_text()
        for old, new in zip(texts[::2], texts[1::2], strict=True):
            assert old in spec
            spec = spec.replace(old, new)
        (tmp_path / "my.toml").write_text(f"{spec}\n{more}\n")
        return "my.toml"

    return write
