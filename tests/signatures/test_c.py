"""The plain C of hashing and signatures: under the sanitizers, and with each form of SHA-256."""

import hashlib
import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest
from py_ecc.bls.hash import expand_message_xmd

pytestmark = pytest.mark.full

STRICT = "-fno-sanitize-recover=all"
# The compiler, what runs its program, and the counts of signatures.
BUILDS = {
    "address, undefined": (f"clang-19 -fsanitize=address,undefined {STRICT}", "setarch -R", "0 1 2 4 33"),
    "memory": (f"clang-19 -fsanitize=memory {STRICT}", "setarch -R", "0 3"),
    "arm with SHA2": ("aarch64-linux-gnu-gcc -static -march=armv8-a+crypto", "qemu-aarch64", ""),
    "arm": ("aarch64-linux-gnu-gcc -static", "qemu-aarch64", ""),
}


@pytest.fixture(scope="module", params=BUILDS)
def exercise(request, checkout, tmp_path_factory):
    compiler, launcher, counts = (part.split() for part in BUILDS[request.param])
    for tool in compiler[0], launcher[0]:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
    folder, program = checkout / "out" / "bls12-381", tmp_path_factory.mktemp("exercise") / "program"
    sources = [Path(__file__).with_name("exercise.c"), *folder.glob("*.S")]
    subprocess.run([*compiler, f"-I{folder}", *sources, "-o", program], check=True)

    def run(cases, signs=False):
        lines = "".join(f"{len(out)} x{msg.hex()} x{dst.hex()}\n" for msg, dst, out in cases)
        command = [*launcher, program, *(counts if signs else [])]
        done = subprocess.run(command, input=lines, capture_output=True, text=True, timeout=600)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout[-200:]
        assert done.stdout.split() == [out.hex() for _, _, out in cases for _ in range(2)]

    return run


def test_every_function_and_every_length_of_a_last_block(exercise):
    texts = [(Random(n).randbytes(n), Random(-n).randbytes(n // 3)) for n in range(200)]
    exercise([(msg, dst, expand_message_xmd(msg, dst, 96, hashlib.sha256)) for msg, dst in texts], signs=True)


def test_the_rfcs_expansions(exercise, vectors):
    cases = vectors("expand-message-xmd")
    exercise([[bytes.fromhex(case[key]) for key in ("msg", "dst", "out")] for case in cases])
