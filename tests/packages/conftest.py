import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from lanegen.cli import main

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def package(tmp_path_factory) -> Callable[..., Path]:
    """A folder that is both a crate and a module, made once for each list of arguments."""
    made = {}

    def make(*words: object) -> Path:
        if words not in made:
            out = tmp_path_factory.mktemp("package")
            assert main(["gen", *map(str, words), "--out", str(out), "--no-run", "--package", "rust,go"]) == 0
            (made[words],) = out.iterdir()
        return made[words]

    return make


@pytest.fixture(scope="session")
def tool(tmp_path_factory) -> Callable[..., str]:
    """Runs cargo or go in a folder. Crates share their builds of cc and rayon."""
    shared = {"CARGO_TARGET_DIR": str(tmp_path_factory.mktemp("target")), "CGO_ENABLED": "1"}

    def run(folder: Path, line: str, status: int = 0, **environment: str) -> str:
        words = line.split()
        if not shutil.which(words[0]):
            pytest.skip(f"{words[0]} is not installed")
        variables = os.environ | shared | environment
        done = subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True, timeout=900)
        assert done.returncode == status, f"{line}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
        return done.stdout + done.stderr

    return run
