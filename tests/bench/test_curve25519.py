"""The Curve25519 rows, on the committed folder."""

import json
import shutil
import subprocess
import sys

import pytest


@pytest.mark.full
def test_each_function_agrees_with_its_peer_and_has_a_goal(checkout, tmp_path):
    if not shutil.which("cargo"):
        pytest.skip("cargo is not installed, and it fetches the peers")
    options = ["--target", "avx2", "--goals", "--seconds", "0", "--json", tmp_path / "rows.json"]
    subprocess.run([sys.executable, "-m", "bench", "curve25519", *options], cwd=checkout, check=True)
    peers = {
        row["row"]: row["peer"]["name"] for row in json.loads((tmp_path / "rows.json").read_text())["rows"]
    }
    assert {row: name.split()[0] for row, name in peers.items()} == {
        "ed_mul": "curve25519-dalek",
        "ed_double_mul_vartime": "curve25519-dalek",
        "ed_verify_vartime": "curve25519-dalek",
        "ed_verify_each_vartime_64": "curve25519-dalek",
        "x25519": "s2n-bignum",
        "x25519_batch": "s2n-bignum",
    }
