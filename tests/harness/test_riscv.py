"""RV64 code runs under qemu to the same rules as x86 code, and custom instructions from their encodings."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from random import Random

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.instruction import Operation
from lanegen.gen.spec.load import load_spec
from lanegen.harness.arch.riscv.traps import execute_source
from lanegen.harness.build import Builder
from lanegen.harness.calls import Buffer, Call, Crash, Pointer
from lanegen.harness.manifest import Target
from lanegen.harness.runners import Runners

pytestmark = pytest.mark.skipif(
    not (shutil.which("qemu-riscv64") and shutil.which("riscv64-linux-gnu-gcc")),
    reason="qemu-user or the RISC-V cross compiler is not installed",
)
WORD = (1 << 64) - 1
TARGET = Target("rv64", "f.S", frozenset({"rv64gc"}), ())
SAVED = [f"s{number}" for number in range(12)]
# The authors' encodings and meanings, written out apart from specs/lib.
PUBLISHED = {
    "rv64-ise64": {
        "r4 0x7b,7,0,{},{},{},{}": lambda a, b, c: a * b + c,
        "r4 0x7b,7,1,{},{},{},{}": lambda a, b, c: (a * b + c) >> 64,
        "r4 0x7b,7,2,{},{},{},{}": lambda a, b, c: ((a + b) >> 64) + c,
    },
    "rv64-ise57": {
        "r4 0x7b,7,2,{},{},{},{}": lambda a, b, c: a * b % 2**57 + c,
        "r4 0x7b,7,3,{},{},{},{}": lambda a, b, c: (a * b >> 57) + c,
        "r 0x2b,7,64+57,{},{},{}": lambda a, b, c: a + (b - (b >> 63 << 64) >> 57),
        "r 0x2b,7,64+0,{},{},{}": lambda a, b, c: a + b,
    },
}


def custom(target):
    return load_spec("101", targets=[target]).extensions[target]


@pytest.fixture(scope="module")
def open_runner(tmp_path_factory):
    with ExitStack() as cleanup, ThreadPoolExecutor() as pool:
        runners = Runners(Builder(tmp_path_factory.mktemp("riscv"), pool), cleanup, None, None)

        def open_one(functions, instructions=()):
            source = tmp_path_factory.mktemp("source") / "f.S"
            source.write_text("".join(f".globl {name}\n{name}: {body}\n" for name, body in functions.items()))
            return runners.open(TARGET, [source], list(functions), instructions)

        yield open_one


@pytest.fixture(scope="module")
def runner(open_runner):
    return open_runner(
        {
            "copy": "ld t0, (a1); sd t0, (a0); ret",
            "tenth_less_eighth": "ld a0, 8(sp); sub a0, a0, a7; ret",
            "deep": "sd zero, -2000(sp); ret",
            "lose_frame": "sd zero, (sp); ret",
            "custom": ".insn r4 0x7b,7,0,a0,a0,a1,a2; ret",
            **{f"lose_{name}": f"addi {name}, {name}, 16; ret" for name in (*SAVED, "sp", "gp", "tp")},
        }
    )


def test_arguments_arrive_and_the_stack_is_measured(runner):
    buffers = Buffer(bytes(8), False), Buffer(b"01234567", True)
    copied, difference, deep = runner.run(
        [
            Call("copy", buffers, (Pointer(0), Pointer(1))),
            Call("tenth_less_eighth", (), (0, 0, 0, 0, 0, 0, 0, 20, 0, 300)),
            Call("deep", (), (), watch=9000),
        ]
    )
    assert (copied.buffers[0], copied.clobbered) == (b"01234567", ())
    assert (difference.value, deep.stack) == (280, 2000)
    with pytest.raises(Crash, match="crashed"):
        runner.run([Call("copy", buffers, (Pointer(0), Pointer(1, 8)))])


def test_whatever_is_not_preserved_is_named(runner):
    lost = {f"lose_{name}": name for name in (*SAVED, "sp")}
    lost |= {"lose_gp": "gp or tp", "lose_tp": "gp or tp", "lose_frame": "the caller's stack frame"}
    outcomes = runner.run([Call(symbol, (), ()) for symbol in lost])
    assert [outcome.clobbered for outcome in outcomes] == [(name,) for name in lost.values()]


def test_a_custom_instruction_crashes_on_the_plain_target(runner):
    with pytest.raises(Crash, match="Illegal instruction"):
        runner.run([Call("custom", (), ())])


@pytest.mark.parametrize("target", PUBLISHED)
def test_the_published_encodings_compute_their_meanings_before_and_after_patching(open_runner, target):
    functions, meanings = {"undeclared": ".insn r 0x0b,0,0,a0,a0,a1; ret"}, {}
    for number, (encoding, meaning) in enumerate(PUBLISHED[target].items()):
        # A stub borrows t0, so each role is tried there.
        for role, registers in enumerate(["t0 a0 a1 a2", "t6 t0 a1 a2", "a1 a0 a1 a2"]):
            rd, *sources = registers.split()
            name = f"f{number}_{role}"
            functions[name] = f"mv t0, a0; .insn {encoding.format(rd, *sources)}; mv a0, {rd}; ret"
            meanings[name] = meaning
    runner, rng = open_runner(functions, custom(target)), Random(0)
    operands = [
        tuple(rng.choice([0, 1, WORD, 1 << 63, rng.getrandbits(64), rng.getrandbits(64)]) for _ in "abc")
        for _ in range(40)
    ]
    calls = [Call(name, (), each, watch=4096) for name in meanings for each in operands]
    found = [(outcome.value, outcome.stack, outcome.clobbered) for outcome in runner.run(calls)]
    assert found == [(meanings[call.symbol](*call.arguments) & WORD, 0, ()) for call in calls]
    with pytest.raises(Crash, match="Illegal instruction"):
        runner.run([Call("undeclared", (), ())])


def test_a_meaning_too_wide_to_emulate_is_refused():
    cube = Operation(">>", (Operation("*", (Operation("*", ("a", "b")), "c")), 100))
    with pytest.raises(UserError, match="maddlu: cannot be emulated"):
        execute_source([replace(custom("rv64-ise64")[0], meaning=cube)])
