"""examples/csidh512 computes the group action: natively, and in the four RV64 variants under qemu."""

import functools
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest
from sympy import primerange

from lanegen.cli import main
from lanegen.gen.spec.load import load_spec
from lanegen.harness.arch.riscv.architecture import Riscv
from lanegen.harness.build import Builder

VECTORS = Path(__file__).resolve().parents[3] / "shared" / "vectors" / "csidh512.json"
DEGREES = [*primerange(3, 374), 587]
ZERO = [0] * 74
SLOW = [pytest.param(name, marks=pytest.mark.full) for name in ("c", "rv64-ise64", "rv64 at radix 64")]
VARIANTS = ["rv64", "rv64-ise57", *SLOW]


@pytest.fixture(scope="module")
def spec():
    return load_spec("csidh512")


@pytest.fixture(scope="module")
def action(checkout, spec, tmp_path_factory):
    """Applies each (curve, exponents) on a variant; an invalid curve gives None."""

    @functools.cache
    def command(variant):
        scratch, folder = tmp_path_factory.mktemp("csidh"), checkout / "out" / "csidh512"
        target, _, radix = variant.partition(" at radix ")
        if target != "c" and not (shutil.which("qemu-riscv64") and shutil.which("riscv64-linux-gnu-gcc")):
            pytest.skip("qemu-user or the RISC-V cross compiler is not installed")
        if radix:
            assert main(["gen", "csidh512", "--target", target, "--radix", radix, "--out", str(scratch)]) == 0
            folder = scratch / "csidh512"
        words = [
            "-O1",
            "-Wall",
            "-Werror",
            "-o",
            scratch / "action",
            *(checkout / "examples/csidh512").glob("*.c"),
        ]
        words += [f"-I{folder}"] * bool(radix) + [*folder.glob("*.S")]
        if target == "c":
            subprocess.run(["cc", *words, folder / "csidh512.c"], check=True)
            return [scratch / "action"]
        if custom := spec.extensions.get(target):
            words += Riscv().emulation(custom, Builder(scratch, ThreadPoolExecutor()).source)
            words.append(f"-DCSIDH512_TARGET={target.replace('-', '_')}")
        subprocess.run(["riscv64-linux-gnu-gcc", "-static", *words], check=True)
        return ["qemu-riscv64", scratch / "action"]

    def run(variant, *jobs):
        lines = "".join(f"{curve:0128x} {' '.join(map(str, exponents))}\n" for curve, exponents in jobs)
        done = subprocess.run(command(variant), input=lines, capture_output=True, text=True, check=True)
        return [None if line == "invalid" else int(line, 16) for line in done.stdout.split()]

    return run


def velu(p, a, degree, sign):
    """One isogeny from the affine curve a, by the sums of Costello and Hisil's Theorem 1."""

    def add(first, second):
        if first is None or second is None:
            return first or second
        (x1, y1), (x2, y2) = first, second
        if x1 == x2 and (y1 + y2) % p == 0:
            return None
        rise, run = (3 * x1 * x1 + 2 * a * x1 + 1, 2 * sign * y1) if x1 == x2 else (y2 - y1, x2 - x1)
        slope = rise * pow(run, -1, p)
        x3 = (sign * slope * slope - a - x1 - x2) % p
        return x3, (slope * (x1 - x3) - y1) % p

    for x in range(1000, 2000):
        square = sign * (x**3 + a * x * x + x) % p
        y, kernel = pow(square, (p + 1) // 4, p), None
        for bit in f"{(p + 1) // degree:b}" if y * y % p == square else "":
            kernel = add(add(kernel, kernel), (x, y) if bit == "1" else None)
        if kernel:
            break
    total, product, point = 0, 1, None
    for _ in range(degree // 2):
        point = add(point, kernel)
        total, product = total + pow(point[0], -1, p) - point[0], product * point[0]
    return (6 * total + a) * product**2 % p


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_short_key_gives_velus_curve(action, spec, variant):
    curve, exponents = 0, list(ZERO)
    for index, sign in ((0, 1), (0, 1), (3, -1), (73, 1)):
        curve = velu(spec.prime, curve, DEGREES[index], sign)
        exponents[index] += sign
    assert action(variant, (0, exponents)) == [curve]


def test_two_parties_agree_and_a_key_can_be_undone(action):
    first, second = ([Random(seed).randint(-5, 5) for seed in range(s, s + 74)] for s in (0, 100))
    one, other = action("rv64", (0, first), (0, second))
    shared, again, start = action("rv64", (one, second), (other, first), (one, [-e for e in first]))
    assert shared == again and len({0, one, other, shared}) == 4 and start == 0


@pytest.mark.parametrize("variant", ["rv64", SLOW[0]])
def test_only_canonical_supersingular_curves_are_taken(action, spec, variant):
    p = spec.prime
    invalid = [1, 3, 2, p - 2, p, p + 6, (1 << 512) - 1, Random(0).randrange(p)]
    assert action(variant, *((curve, ZERO) for curve in (*invalid, 6, p - 6))) == [None] * 8 + [6, p - 6]


def vectors(action, variant, step):
    if not VECTORS.is_file():
        pytest.skip("there is no csidh512.json among the shared vectors")
    cases = json.loads(VECTORS.read_text())["cases"][::-step]
    found = action(variant, *((int(case["A_in"], 16), case["exponents"]) for case in cases))
    assert found == [int(case["A_out"], 16) for case in cases]


def test_some_outside_vectors(action):
    vectors(action, "rv64", 14)


@pytest.mark.full
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_outside_vectors(action, variant):
    """An emulated custom instruction is slow, so those variants get a part."""
    vectors(action, variant, 14 if "ise" in variant else 1)
