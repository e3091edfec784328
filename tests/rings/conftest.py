"""Ring specs from a few words, and one small generated folder."""

from collections.abc import Callable
from pathlib import Path

import pytest

from ..plain import main
from ..targets import or_x86

SMALL_STEPS = '[{ toom = 3, points = [0, 1, -1, 1500, "inf"] }, { karatsuba = 2 }]'


@pytest.fixture(autouse=True)
def _no_forced_runner(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("LANEGEN_RUNNER", raising=False)


@pytest.fixture(scope="session")
def ring_spec(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., str]:
    def write(q=4591, modulus="x^89 - x - 1", steps=SMALL_STEPS, more="") -> str:
        path = tmp_path_factory.mktemp("ring") / "r.toml"
        ring = f'[ring]\nmodulus = "{modulus}"\nsteps = {steps}\n{more}\n'
        path.write_text(f"format = 1\n[fields]\nfp = {{ modulus = {q} }}\n{ring}")
        return str(path)

    return write


@pytest.fixture(scope="session")
def generate(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Path]:
    def make(spec: object, *words: str) -> Path:
        out = tmp_path_factory.mktemp("out")
        assert main(["gen", str(spec), "--name", "r", "--out", str(out), "--no-run", *or_x86(words)]) == 0
        return out / "r"

    return make


@pytest.fixture(scope="session")
def small_ring(ring_spec, generate) -> Path:
    return generate(ring_spec())
