"""The prover's AArch64 instructions agree with qemu, in each form of arithmetic that three folders have."""

import re
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random

import pytest

from lanegen.harness import calls
from lanegen.harness.arch.registry import read_code
from lanegen.harness.build import Builder
from lanegen.harness.manifest import Target
from lanegen.harness.prove.execute import Execution
from lanegen.harness.prove.memory import Pointer, Region
from lanegen.harness.prove.terms import Terms
from lanegen.harness.runners import Runners

from .test_semantics import evaluate, word

COMPILER = "aarch64-linux-gnu-gcc"
pytestmark = pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and shutil.which(COMPILER)),
    reason="qemu-user or the AArch64 cross compiler is not installed",
)
TARGET = Target("neon", "f.S", frozenset({"armv8a", "neon"}), ())
# Memory, control and the stack, which proofs of whole functions and the check both run.
OTHER = re.compile(r"^(ld|st|b\b|b\.|bl|bti|cb|tb[nz]|ret|adr|pac|aut|nop|hint|udf|\.)|\b(sp|x29|x30)\b")
WORDS = 12
FRAME = """ldp x2,x3,[x1]; ldp x4,x5,[x1,#16]; ldp q0,q1,[x1,#32]; ldp q2,q3,[x1,#64]
adds x6,x4,x5; {}
stp x2,x3,[x0]; stp x4,x5,[x0,#16]; stp q0,q1,[x0,#32]; stp q2,q3,[x0,#64]; {}"""
CARRY = "adc x6,xzr,xzr; str x6,[x0,#96]"
# No shipped prime is that small.
ONE_WORD_FORMS = ["umin v0.4s, v1.4s, v2.4s", "umin v0.2s, v0.2s, v1.2s"]

# For the instructions that are modelled only with a constant as their last operand.
CONSTANTS = {"tbl": (0x0F0E0D0C03020100, 0xFFFFFFFF07060504), "ushl": (13, -29)}


def with_constant(line):
    if (words := CONSTANTS.get(line.split()[0])) is None:
        return line
    last = re.search(r"v(\d+)\.\w+$", line)[1]
    return f"adr x7,1f; ldr q{last},[x7]; b 2f; .p2align 4; 1: .quad {words[0]}, {words[1]}; 2: {line}"


def renamed(line):
    """With the frame's registers, in the order of their first use."""
    general, vector = {}, {}

    def register(found):
        known, first = (general, 2) if found[1] in "xw" else (vector, 0)
        return f"{found[1]}{known.setdefault(found[2], first + len(known))}"

    return re.sub(r"\b([xwvqdsh])(\d+)\b", register, line)


def shipped_forms(checkout, scratch):
    """Up to four choices of immediates for each."""
    forms = {}
    for name in ("curve25519", "p256", "poly1305"):
        for target in ("aarch64", "neon"):
            source = checkout / "out" / name / f"{name}_{target}.S"
            subprocess.run([COMPILER, "-c", source, "-o", scratch / "o"], check=True)
            dump = ["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", scratch / "o"]
            for line in re.findall(r"(?m)^ +\w+:\t([^/\n]*)", subprocess.check_output(dump, text=True)):
                if not OTHER.search(line):
                    form = renamed(" ".join(line.split()))
                    forms.setdefault(re.sub(r"#\S+", "#", form), set()).add(form)
    return [form for each in forms.values() for form in Random(0).sample(sorted(each), min(4, len(each)))]


@pytest.mark.full
def test_each_instruction_agrees_with_qemu(checkout, tmp_path):
    rng, lines, source = Random(0), shipped_forms(checkout, tmp_path), tmp_path / "f.S"
    assert {"adcs", "umulh", "csel", "smlal2", "tbl"} <= {line.split()[0] for line in lines}
    lines += ONE_WORD_FORMS
    symbols = [f"f{number}" for number in range(len(lines))]
    bodies = [
        FRAME.format(with_constant(line), CARRY if re.match(r"(ad|sb|sub)\w*s ", line) else "")
        for line in lines
    ]
    source.write_text(
        "".join(f".globl {s}\n{s}: {body}\nret\n" for s, body in zip(symbols, bodies, strict=True))
    )
    trials = [(number, [word(rng) for _ in range(WORDS)]) for number in range(len(lines)) for _ in range(8)]
    batch = [
        calls.Call(
            symbols[number],
            (
                calls.Buffer(bytes(8 * WORDS + 16), True),
                calls.Buffer(struct.pack(f"<{WORDS}q", *inputs), True),
            ),
            (calls.Pointer(0), calls.Pointer(1)),
        )
        for number, inputs in trials
    ]
    with ExitStack() as cleanup:
        builder = Builder(tmp_path, cleanup.enter_context(ThreadPoolExecutor(1)))
        code = read_code(builder.for_target(TARGET).bare(source, []), ())
        outcomes = Runners(builder, cleanup, None, None).open(TARGET, [source], symbols, ()).run(batch)
    for (number, inputs), outcome in zip(trials, outcomes, strict=True):
        terms = Terms()
        words = {8 * i: terms.intern(("input", (), i)) for i in range(WORDS)}
        given, taken = Region("r", range(8 * WORDS + 16), True), Region("a", range(8 * WORDS), False, words)
        Execution(code, terms, 0).call(symbols[number], [Pointer(given, 0), Pointer(taken, 0)])
        values, actual = evaluate(terms, inputs), struct.unpack(f"<{WORDS + 2}q", outcome.buffers[0])
        assert len(given.words) >= WORDS
        assert all(values[term] == actual[at // 8] for at, term in given.words.items()), lines[number]
