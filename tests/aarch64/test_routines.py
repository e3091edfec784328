"""Random limb code gives the same memory as AArch64 code, under qemu, and on the limb interpreter."""

import shutil
import subprocess
from dataclasses import replace
from random import Random

import pytest

from lanegen.gen.backend.aarch64.build import build_aarch64
from lanegen.gen.backend.aarch64.code import is_bitmask
from lanegen.gen.backend.aarch64.wipe import wiped_aarch64
from lanegen.gen.backend.common.names import Names
from lanegen.gen.emit.files import assembly_files
from lanegen.gen.limb.builder import WORD, Builder
from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.limb.ir import Address, Assign, Op, Scalar, Table
from lanegen.gen.request import Options
from lanegen.gen.spec.load import load_spec
from lanegen.gen.target import AARCH64
from lanegen.gen.unit.module import Export, Module, Parameter

from ..lower.formulas import sampled
from ..riscv.test_routines import POINTERS, WORDS, random_block, random_value

SPEC = load_spec("101", targets=["aarch64"])
SIZE = 8 * WORDS + 8
DRIVER = """
#include <stdio.h>
long %(symbol)s();
static char b[4][%(size)d];
int main(void) {
    if (fread(b, sizeof b, 1, stdin) != 1) return 2;
    putchar(%(symbol)s(%(arguments)s));
    return fwrite(b, sizeof b, 1, stdout) != 1;
}
"""


def random_carries(b, rng, place):
    """Carries of both kinds, read at once, later, twice, and as plain numbers."""
    words, bits = [b.load(place.plus(8 * i)) for i in range(4)], [b.zero]
    words += [b.constant(k, "k") for k in (0, 1, 4095, 4096, WORD.high)]
    for _ in range(60):
        x, y, bit = rng.choice(words), rng.choice(words), rng.choice([bits[-1], bits[-1], rng.choice(bits)])
        step = rng.choice([b.add_word, b.sub_word])
        word, carry = rng.choice(
            [
                lambda: step(x, y, bit),  # noqa: B023
                lambda: step(*rng.sample([x, bit], 2)),  # noqa: B023
                lambda: (b.if_carry(bit, x, y), b.zero),  # noqa: B023
                lambda: (rng.choice([b.add, b.sub])(rng.choice([x, b.zero]), bit), b.zero),  # noqa: B023
                lambda: (random_value(b, rng, words), b.zero),
            ]
        )()
        words.append(b.truncate(word, WORD))
        bits += [carry] * (carry.op is Op.CARRY)
    for position, word in enumerate(words[9:]):
        if rng.random() < 0.7:
            b.store(place.plus(8 * position), word)


def random_variables(b, rng, place, variables, callee):
    """More words than there are registers for go round a loop, and past a call."""
    b.store_vectors(variables, b.load_vectors(place, [WORD] * 16))
    with b.loop(3):
        words = b.load_vectors(variables, [WORD] * 16)
        for position in rng.sample(range(16), 12):
            b.store(variables.plus(8 * position), rng.choice([random_value(b, rng, words), *words[:2]]))
        if callee:
            b.call(callee, place)
    b.store_vectors(place.plus(8), b.load_vectors(variables, [WORD] * 16))


def exported(function):
    parameters = tuple(Parameter(pointer.name, "out", contents="words") for pointer in POINTERS)
    return Export("program", function, parameters, "")


def random_module(rng):
    module = Module(SPEC, AARCH64)
    b, pointer = Builder(AARCH64), Scalar("p", pointer=True)
    random_carries(b, rng, Address(pointer))
    module.subroutines["carries"] = b.finish("carries", [pointer])
    for name, callee in (("inner", None), ("outer", "inner")):
        b = Builder(AARCH64)
        variables, bases = b.buffer(128), [Address(pointer) for pointer in rng.sample(POINTERS, 3)]
        random_variables(b, rng, bases[0], variables, callee and "carries")
        b.buffer(rng.choice([0, 40000]))
        bases.append(b.buffer(SIZE))
        with b.loop(SIZE, 8) as index:
            b.store(bases[-1].indexed(index), b.load(Address(Table("t", tuple(range(WORDS + 1))), 0, index)))
        random_block(b, rng, bases, callee)
        b.emit(Assign(POINTERS[9], "add", POINTERS[9], 8))
        module.subroutines[name] = replace(b.finish(name, POINTERS, Address(POINTERS[9])), in_order=True)
    module.exports["outer"] = exported(module.subroutines.pop("outer"))
    for name, function in list(module.subroutines.items()):
        del module.subroutines[name]
        module.subroutine(name, lambda function=function: function, "Random code.")
    return module


needs_qemu = pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and shutil.which("aarch64-linux-gnu-gcc")),
    reason="qemu-aarch64 or the cross compiler is not installed",
)


@needs_qemu
@pytest.mark.parametrize("seed", sampled(range(12), 1))
def test_machine_code_agrees_with_the_limb_level(seed, tmp_path):
    rng = Random(seed)
    assert_agreement(random_module(rng), [] if seed % 2 else ["outer"], rng, tmp_path)


@needs_qemu
def test_a_frame_may_be_deeper_than_two_additions_reach(tmp_path):
    module, pointer = Module(SPEC, AARCH64), Scalar("p", pointer=True)
    b = Builder(AARCH64)
    b.store(Address(pointer, 8), b.add(b.load(Address(pointer)), b.constant(5, "k")))
    module.subroutine("inner", lambda: b.finish("inner", [pointer]), "Adds five.")
    b = Builder(AARCH64)
    frame = b.buffer(33 << 20)
    for position, offset in enumerate((0xFFF000, 1 << 24, (1 << 25) + 0x1238)):
        b.store(frame.plus(offset), b.load(Address(POINTERS[0], 8 * position)))
        b.call("inner", frame.plus(offset))
        b.store(Address(POINTERS[1], 8 * position), b.load(frame.plus(offset + 8)))
    module.exports["outer"] = exported(b.finish("outer", POINTERS, Address(POINTERS[1])))
    assert_agreement(module, ["outer"], Random(0), tmp_path)


def assert_agreement(module, wiping, rng, tmp_path):
    built = wiped_aarch64(build_aarch64(module), wiping)
    built = replace(built, stack={name: built.costs.stack_bytes(name) for name in module.exports})
    (text,) = assembly_files(built, Options("lg", "")).values()
    contents, sharing = [bytearray(rng.randbytes(SIZE)) for _ in range(4)], rng.choices(range(4), k=10)
    arguments, symbol = ", ".join(f"b[{i}]" for i in sharing), Names("lg", AARCH64).symbol("outer")
    (tmp_path / "code.S").write_text(text)
    (tmp_path / "main.c").write_text(DRIVER % {"symbol": symbol, "size": SIZE, "arguments": arguments})
    subprocess.run(["aarch64-linux-gnu-gcc", "-static", "main.c", "code.S"], cwd=tmp_path, check=True)
    given = b"".join(contents)
    ran = subprocess.run(
        ["qemu-aarch64", "-s", "64M", "a.out"], cwd=tmp_path, input=given, capture_output=True, check=True
    )
    returned = Interpreter(1, module.functions()).call("outer", *(contents[i] for i in sharing))
    assert ran.stdout == bytes([returned]) + b"".join(contents)


def test_the_bitmasks_are_the_architectures_5334():
    masks = {
        sum(((1 << ones) - 1 << turn) % ((1 << size) - 1) << at for at in range(0, 64, size))
        for size in (2, 4, 8, 16, 32, 64)
        for ones in range(1, size)
        for turn in range(size)
    }
    assert len(masks) == 5334
    near = {mask ^ 1 << bit for mask in masks for bit in (0, 31, 63)} | masks | {0, WORD.high}
    assert set(filter(is_bitmask, near)) == masks
