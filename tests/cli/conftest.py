import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SMALL = ("2^61 - 1", "--name", "p61", "--target", "avx2")


@pytest.fixture(scope="session")
def _generated(tmp_path_factory) -> Path:
    out = tmp_path_factory.mktemp("generated")
    subprocess.run([sys.executable, "-m", "lanegen", "gen", *SMALL, "--out", out, "--no-run"], check=True)
    return out / "p61"


@pytest.fixture
def folder(_generated, lanegen) -> Path:
    """`out/p61`, as `gen` leaves it."""
    return Path(shutil.copytree(_generated, "out/p61"))


@pytest.fixture
def gen(lanegen):
    """Generates `out/p61` without running it. Later options win."""
    return lambda *words: lanegen("gen", *SMALL, "--no-run", *words)
