"""NEON's selector and registers on random vector code, and the commands that work on its schedules."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from lanegen.gen.backend.aarch64.build import build_aarch64
from lanegen.gen.backend.common.names import Names
from lanegen.gen.emit.files import assembly_files
from lanegen.gen.limb.builder import WORD, Builder
from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.limb.interval import signed, unsigned
from lanegen.gen.limb.ir import Address, Scalar
from lanegen.gen.request import Options
from lanegen.gen.spec.load import load_spec
from lanegen.gen.target import NEON
from lanegen.gen.unit.module import Export, Module, Parameter

from ..lower.formulas import sampled
from .test_routines import DRIVER

needs_qemu = pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and shutil.which("aarch64-linux-gnu-gcc")),
    reason="qemu-aarch64 or the cross compiler is not installed",
)
SPEC = load_spec("101", targets=["neon"])
POINTERS = [Scalar(name, pointer=True) for name in "pqr"]
VECTORS = 16


def random_vector(b, rng, values):
    """From values old and new, so that more are alive than there are registers."""
    x, y, z = (rng.choice(rng.choice([values, values[-4:]])) for _ in range(3))
    half = rng.choice([signed(32), unsigned(32)])
    pattern = tuple(rng.choice([None, *range(8)]) for _ in range(4))
    repeated = rng.choice([pattern[:1] * 4, pattern[:2] * 2])

    def whole(value, bound=WORD):
        return b.truncate(value, bound)

    def product(*factors):
        return b.mul(*(whole(factor, half) for factor in factors))

    shifted = rng.choice([whole(x), whole(x, signed(64)), product(x, b.constant(1, "one"))])
    return rng.choice(
        [
            lambda: rng.choice([b.add, b.sub])(x, y),
            lambda: rng.choice([b.add, b.sub])(z, product(x, y)),
            lambda: product(x, rng.choice([b.shuffle(repeated, y, z), b.constant(rng.choice([1, 19]), "k")])),
            lambda: product(b.shuffle(repeated, x, y), b.shuffle(repeated, y, z)),
            lambda: b.add(y, b.shift_right(shifted, rng.randrange(1, 64))),
            lambda: b.shift_left(x, rng.choice([1, 5, 31, 32, 33])),
            lambda: b.mask(x, rng.choice([1, 26, 32, 52])),
            lambda: b.shuffle(pattern, x, y),
            lambda: b.choose(b.sign(whole(x, signed(64))), whole(y), whole(z)),
        ]
    )()


def random_block(b, rng):
    def place():
        return Address(rng.choice(POINTERS), b.vector_bytes * rng.randrange(VECTORS))

    values = [b.load(place()) for _ in range(12)]
    for _ in range(250):
        value = b.load(place()) if rng.random() < 0.1 else random_vector(b, rng, values)
        values += [value] * (value.bits == 64 and value.bound.low < value.bound.high)
        if rng.random() < 0.1:
            b.store(place(), values[-1], pair=rng.choice([None, None, 0, 1]))
    total = b.zero
    for value in rng.sample(values, 60):
        total = b.add(b.shift_left(total, 1), value)
    b.store(place(), total)


@needs_qemu
@pytest.mark.parametrize("seed", sampled(range(40), 2))
def test_vector_code_agrees_with_the_limb_level(seed, tmp_path):
    rng, b, module = Random(seed), Builder(NEON), Module(SPEC, NEON)
    random_block(b, rng)
    with b.loop(2):
        random_block(b, rng)
    parameters = tuple(Parameter(pointer.name, "out", contents="words") for pointer in POINTERS)
    module.exports["f"] = Export("program", b.finish("f", POINTERS), parameters, "")
    built = build_aarch64(module)
    assert any(i.mnemonic == "stp" and i.sources[0].startswith("q") for i in built.code["f"].instructions)
    built = replace(built, stack={name: built.costs.stack_bytes(name) for name in module.exports})
    (text,) = assembly_files(built, Options("lg", "")).values()
    size = b.vector_bytes * VECTORS
    contents, sharing = [bytearray(rng.randbytes(size)) for _ in range(4)], rng.choices(range(3), k=3)
    arguments, symbol = ", ".join(f"b[{i}]" for i in sharing), Names("lg", NEON).symbol("f")
    (tmp_path / "code.S").write_text(text)
    (tmp_path / "main.c").write_text(DRIVER % {"symbol": symbol, "size": size, "arguments": arguments})
    subprocess.run(["aarch64-linux-gnu-gcc", "-static", "main.c", "code.S"], cwd=tmp_path, check=True)
    given = b"".join(contents)
    ran = subprocess.run(
        ["qemu-aarch64", "a.out"], cwd=tmp_path, input=given, capture_output=True, check=True
    )
    Interpreter(NEON.lanes, module.functions()).call("f", *(contents[i] for i in sharing))
    assert ran.stdout[1:] == b"".join(contents)


WORDS = ("2^255 - 19", "--name", "t", "--target", "neon", "--only", "fp_mul_array")
SCHEDULE = Path("out/t/schedules/neon.toml")


def test_show_prints_neons_code(lanegen):
    assert re.search(r"[su]mlal2 v\d+\.2d", lanegen("show", *WORDS, "--level", "text").ok().out)


@needs_qemu
@pytest.mark.full
def test_an_edited_schedule_replays_diff_sees_it_and_tune_mends_it(lanegen):
    def cycles():
        return int(re.search(r"kernels\.fp_mul_array\]\n(?:.+\n)*?.*cycles = (\d+)", SCHEDULE.read_text())[1])

    lanegen("gen", *WORDS, "--no-run").ok()
    shutil.copytree("out/t", "before")
    usual = cycles()
    SCHEDULE.write_text(re.sub("(?m)^method = .*", 'method = "plain karatsuba 2"', SCHEDULE.read_text()))
    lanegen("gen", *WORDS).ok()
    slow = cycles()
    assert slow > usual
    assert "plain karatsuba 2" in lanegen("diff", "before", "out/t").out
    lanegen("tune", *WORDS, "--budget", "20").ok()
    assert cycles() < slow
