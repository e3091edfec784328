"""A pairing and X25519, generated for RV64 and run under qemu, against outside values."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from lanegen.gen.spec.load import load_spec
from lanegen.harness.build import Builder
from lanegen.harness.runners import Runners

from ..exported import generated


@pytest.fixture
def library(lanegen, tool, tmp_path):
    with ExitStack() as cleanup:
        runners = Runners(
            Builder(tmp_path, cleanup.enter_context(ThreadPoolExecutor(2))), cleanup, None, None
        )

        def generate(name, only, *flags):
            lanegen("gen", name, "--target", "rv64", "--only", only, "--no-run", *flags).ok()
            return generated(load_spec(name), Path("out", name).resolve(), "rv64", runners)

        yield generate


@pytest.fixture
def vectors(checkout):
    def read(name):
        path = checkout.parent / "shared" / "vectors" / f"{name}.json"
        if not path.is_file():
            pytest.skip(f"there is no {path.name} among the shared vectors")
        return json.loads(path.read_text())["cases"]

    return read


@pytest.mark.parametrize("radix", [64, pytest.param(51, marks=pytest.mark.full)])
def test_x25519_gives_the_known_answers(library, vectors, radix):
    call, nine = library("curve25519", "x25519", "--radix", radix), (9).to_bytes(32, "little")
    first_iteration = bytes.fromhex("422c8e7a6227d7bca1350b3e2bb7279f7897b87bb6854b783c60e80311ae3079")
    assert call("x25519", nine, nine) == (first_iteration, 1)
    for case in vectors("x25519"):
        k, u, out = (bytes.fromhex(case[key]) for key in ("scalar", "u", "out"))
        assert call("x25519", k, u) == (out, 1), case["name"]


@pytest.mark.full
@pytest.mark.parametrize("radix", [64, 55])
def test_the_pairing_gives_the_known_answers(library, vectors, radix):
    values, checks = vectors("bls12-381-gt"), vectors("bls12-381-pairing-check")
    call = library("bls12-381", "pairing,pairing_check", "--radix", radix)
    for case in values:
        g1, g2, gt = (bytes.fromhex(case[key]) for key in ("g1", "g2", "gt"))
        assert call("pairing", g1, g2) == (gt, 1), case["name"]
    for case in checks:
        g1, g2 = (bytes.fromhex("".join(pair[key] for pair in case["pairs"])) for key in ("g1", "g2"))
        assert call("pairing_check", g1, g2, len(case["pairs"])) == case["is_one"], case["name"]
