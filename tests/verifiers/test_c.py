"""The plain C of the verifiers, SHA-512 included, under the sanitizers."""

import shutil
import subprocess
from pathlib import Path

import pytest

from .test_ecdsa import meetings, ordinary
from .test_ed25519 import signed
from .textbook import P256

pytestmark = pytest.mark.full

CALLS = {
    "p256": ("ecdsa_verify_vartime(sigs, msgs, keys)", "ecdsa_verify_each_vartime(ok, sigs, msgs, keys, n)"),
    "curve25519": (
        "ed_verify_vartime(sigs, keys, msgs, lens[0])",
        "ed_verify_each_vartime(ok, sigs, keys, n, msgs, lens)",
    ),
}


@pytest.mark.parametrize("sanitizers", ["address,undefined", "memory"])
@pytest.mark.parametrize("name", CALLS)
def test_every_count_of_last_lanes(checkout, tmp_path, name, sanitizers):
    compiler = shutil.which("clang-19") or pytest.skip("clang-19 is not installed")
    folder, program, (one, each) = checkout / "out" / name, tmp_path / "program", CALLS[name]
    flags = [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", f"-I{folder}"]
    flags += [f'-DHEADER="{name}.h"', f"-DONE=lg_{name}_{one}", f"-DEACH=lg_{name}_{each}"]
    sources = [Path(__file__).with_name("exercise.c"), *folder.glob("*.[cS]")]
    subprocess.run([compiler, *flags, *sources, "-o", program], check=True)
    if name == "p256":
        cases = [(sig, key, digest) for sig, digest, key, _ in (ordinary(P256)[0], meetings(P256)[2])]
    else:
        cases = [signed(length)[:3] for length in (0, 48, 320)]
    for case in cases[:1] if name == "p256" and sanitizers == "memory" else cases:
        command = ["setarch", "-R", program, *(part.hex() for part in case)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
