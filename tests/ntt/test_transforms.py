"""Whole transforms from C, at sizes past those of `check`, against the definition at a few points."""

import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest

from bench.peers.transforms import GNARK_NTT
from lanegen.gen.spec.load import load_spec

from ..targets import X86

SANITIZED = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
GENERATORS = {"bls12-381": 7, "bn254": 5}
ONLY = "fp_ntt,fp_intt,fp_ntt_bitrev,fp_intt_bitrev,fp_coset_shift,fp_batch_inv"


def build(folder, field, flags, program, source="user.c", objects=()):
    spec = load_spec(str(folder / "spec.toml")).over(field)
    macros = [f'-DHEADER="{spec.id}.h"', f"-DWORDS={spec.words}", f"-DF(name)=lg_{spec.id}_{field}_##name"]
    sources = [Path(__file__).with_name(source), *(objects or folder.glob("*.[cS]"))]
    subprocess.run(["gcc", *flags, *macros, "-I", folder, *sources, "-o", program], check=True)
    return spec


def judge(program, spec, generator, log):
    p, width, n, rng = spec.prime, 8 * spec.words, 1 << log, Random(log)
    g, a = rng.randrange(p), [rng.choice([0, p - 1, *[rng.randrange(p)] * 6]) for _ in range(n)]
    given = b"".join(x.to_bytes(width, "little") for x in (g, *a))
    # The sanitizer cannot cope with some kernels' wider address randomization.
    output = subprocess.check_output(["setarch", "-R", program, str(log)], input=given)
    values = [int.from_bytes(output[at : at + width], "little") for at in range(0, len(output), width)]
    plain, coset, inverses = (values[i * n : (i + 1) * n] for i in range(3))

    def at(point):
        total = 0
        for coefficient in reversed(a):
            total = (total * point + coefficient) % p
        return total

    for k in {0, 1 % n, n - 1, rng.randrange(n)}:
        point = pow(generator, (p - 1 >> log) * k, p)
        assert (plain[k], coset[k]) == (at(point), at(g * point % p)), (log, k)
    assert all(y < p and (x * y % p == 1 if x else y == 0) for x, y in zip(a, inverses, strict=True))


def test_goldilocks_under_the_sanitizers(lanegen, checkout, tmp_path):
    example = checkout / "examples" / "goldilocks.toml"
    lanegen("gen", example, "--target", "avx2", "--only", ONLY, "--no-run").ok()
    spec = build(tmp_path / "out" / "goldilocks", "fp", SANITIZED, tmp_path / "user")
    for log in (0, 1, 2, 3, 4, 5, 6, 7, 13, 14):
        judge(tmp_path / "user", spec, 7, log)


@pytest.mark.full
def test_goldilocks_is_checked_and_proved(lanegen, checkout):
    lanegen("gen", checkout / "examples" / "goldilocks.toml", "--only", ONLY, *X86).ok()
    lanegen("prove", "out/goldilocks").ok()


@pytest.fixture(scope="module", params=GENERATORS)
def shipped(request, checkout, tmp_path_factory):
    """A committed folder, and its objects."""
    folder, scratch = checkout / "out" / request.param, tmp_path_factory.mktemp("objects")
    subprocess.run(["gcc", "-c", *folder.glob("*.[cS]")], cwd=scratch, check=True)
    return folder, list(scratch.glob("*.o"))


@pytest.mark.full
def test_a_shipped_folder(shipped, tmp_path):
    folder, objects = shipped
    spec = build(folder, "fr", [], tmp_path / "user", objects=objects)
    for log in (0, 3, 12, 15):
        judge(tmp_path / "user", spec, GENERATORS[folder.name], log)


@pytest.mark.full
def test_gnark_crypto_agrees(shipped, tmp_path):
    if not shutil.which("go"):
        pytest.skip("Go builds the peer")
    (folder, objects), peer = shipped, GNARK_NTT.build(tmp_path)
    flags = [
        "-pthread",
        f"-DIS_BN254={int(folder.name == 'bn254')}",
        *(f"-I{path}" for path in peer.includes),
    ]
    build(folder, "fr", flags, tmp_path / "peer", "peer.c", [*objects, *peer.objects])
    logs = [str(log) for log in (*range(15), 20)]
    assert subprocess.check_output([tmp_path / "peer", *logs], text=True).split() == logs
