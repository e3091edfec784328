from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from lanegen.gen.spec.load import load_spec
from lanegen.gen.spec.model import Spec


@pytest.fixture
def load(tmp_path: Path) -> Callable[..., Spec]:
    """Loads TOML that follows `format = 1`. Unless it has fields of its own, it gets fp and fp2 of 103."""

    def load(text: str, **options: Any) -> Spec:
        if "[fields]" not in text:
            text += '\n[fields]\nfp = { modulus = "103" }\nfp2 = { over = "fp", modulus = "u^2 + 1" }\n'
        path = tmp_path / "mine.toml"
        path.write_text(f"format = 1\n{text}", encoding="utf-8")
        return load_spec(str(path), **options)

    return load
