"""The consensus specs' reference tests, on Ethereum's own setup."""

import hashlib
import json

import pytest

from bench.peers.kzg import SETUP_IN_CRATE, c_kzg_folder

ARGUMENTS = ("blob", "blobs", "commitment", "commitments", "z", "y", "proof", "proofs")


@pytest.fixture(scope="module")
def vectors(checkout):
    paths = [
        checkout.parent / "shared" / "vectors" / f"kzg-{name}.json" for name in ("blobs", "verify-proof")
    ]
    if not all(path.is_file() for path in paths):
        pytest.skip("there is no kzg-*.json among the shared vectors")
    return [json.loads(path.read_text()) for path in paths]


def decoded(value, blobs):
    if isinstance(value, list):
        return [decoded(item, blobs) for item in value]
    if isinstance(value, dict):
        return tuple(decoded(value[key], blobs) for key in ("proof", "y"))
    if not isinstance(value, str):
        return value
    return bytes.fromhex("".join(count * text for count, text in blobs[value]) if value in blobs else value)


@pytest.mark.full
def test_all_six_functions_give_the_published_results(load_kzg, vectors, tmp_path):
    of_blobs, of_proofs = vectors
    path = c_kzg_folder(tmp_path) / SETUP_IN_CRATE
    assert hashlib.sha256(path.read_bytes()).hexdigest() == of_blobs["setup_sha256"]
    kzg, blobs = load_kzg(path), of_blobs["blobs"]
    cases = [case for case in of_blobs["cases"] if "cells" not in case["op"]]
    cases += [{**case, "op": "verify_kzg_proof"} for case in of_proofs["cases"]]
    assert len({case["op"] for case in cases}) == 6
    for case in cases:
        arguments = {key: decoded(case[key], blobs) for key in ARGUMENTS if key in case}
        assert getattr(kzg, case["op"])(**arguments) == decoded(case["out"], blobs), (
            case["op"],
            case["name"],
        )
