"""examples/bls-signature, built from a copy of itself and of a generated crate."""

import os
import shutil
import subprocess

import pytest
from py_ecc.bls import G2ProofOfPossession as Scheme

from lanegen.cli import main

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def cargo(checkout, tmp_path_factory):
    if not shutil.which("cargo"):
        pytest.skip("cargo is not installed")
    copy = tmp_path_factory.mktemp("example") / "bls-signature"
    ignored = shutil.ignore_patterns("target", "Cargo.lock", "bls12-381")
    shutil.copytree(checkout / "examples" / "bls-signature", copy, ignore=ignored)
    options = "--out", str(copy), "--target", "avx2", "--no-run", "--package", "rust"
    assert main(["gen", "bls12-381", *options]) == 0
    environment = os.environ | {"CARGO_TARGET_DIR": str(copy / "target")}

    def run(command, *words, status=0):
        line = ["cargo", command, "--quiet", "--", *words]
        done = subprocess.run(line, cwd=copy, env=environment, capture_output=True, text=True, timeout=900)
        assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    return run


def test_the_built_in_signature_holds_only_for_its_message(cargo):
    assert cargo("run") == "hello, pairing: valid\nanother message: refused\n"


def test_a_fresh_signature_is_accepted_and_wrong_ones_are_refused(cargo):
    key, signature = Scheme.SkToPk(7**80).hex(), Scheme.Sign(7**80, b"text").hex()
    assert cargo("run", key, "text", signature) == "text: valid\n"
    negated = f"{int(signature[0], 16) ^ 2:x}{signature[1:]}"
    for wrong_key, wrong_signature in [
        (Scheme.SkToPk(5).hex(), signature),
        (key, negated),
        ("c0".ljust(96, "0"), "c0".ljust(192, "0")),  # Infinity twice, whose pairings do multiply to 1.
        (key, signature[:-1]),
        (key, ""),
        ("not hex", signature),
    ]:
        assert cargo("run", wrong_key, "text", wrong_signature, status=1) == "text: refused\n"


def test_the_montgomery_functions_agree_with_blst(cargo):
    assert "2 passed; 0 failed" in cargo("test", "blsts")


def test_mutated_keys_and_signatures_fare_as_with_blst(cargo):
    assert "4 passed; 0 failed" in cargo("test", "--skip", "blsts")
