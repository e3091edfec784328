"""The prover's RV64 instructions agree with qemu, and generated RV64 code is proved."""

import re
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random

import pytest

from lanegen.cli import main
from lanegen.gen.spec.load import load_spec
from lanegen.harness import calls
from lanegen.harness.arch.registry import read_code
from lanegen.harness.arch.riscv.decoder import ARITHMETIC, BRANCHES, COMPUTED
from lanegen.harness.build import Builder
from lanegen.harness.check import check_folder
from lanegen.harness.errors import NotProved
from lanegen.harness.manifest import Target
from lanegen.harness.prove.execute import Execution
from lanegen.harness.prove.folder import RESULTS, prove_folder
from lanegen.harness.prove.memory import Pointer, Region
from lanegen.harness.prove.secrecy import Secrecy
from lanegen.harness.prove.terms import Terms, signed
from lanegen.harness.runners import Runners

from .test_semantics import evaluate, word

pytestmark = pytest.mark.skipif(
    not (shutil.which("qemu-riscv64") and shutil.which("riscv64-linux-gnu-gcc")),
    reason="qemu-user or the RISC-V cross compiler is not installed",
)
TARGET = Target("rv64", "f.S", frozenset({"rv64gc"}), ())
HEADER = ".option norvc\n.option norelax\n"
FOOTER = "leaf: addi t0,t0,9; ret\nrude: li s3,0; ret\n.p2align 3\ntable: .quad 5, -3\n"
SOURCES = ("a2,a3", "a2,a2", "zero,a3", "a2,zero")
# Each has the shape of a carry, a borrow or a choice, which the terms rewrite.
IDIOMS = [
    "add t1,a2,a3; sltu t0,t1,a2",
    "add t1,a2,a3; sltu t0,t1,a3",
    "add t1,a2,a3; sltu t0,a2,t1",
    "sub t1,a2,a3; sltu t0,a2,t1",
    "sub t1,a2,a3; sltu t0,a3,t1",
    "xor t1,a2,a3; and t1,t1,a4; xor t0,t1,a2",
    "xor t1,a2,a3; and t1,a4,t1; xor t0,a3,t1",
    "lui t0,0x80001",
    "lbu t0,11(a1)",
    "sd a2,8(a0); srli t0,a3,40; sb t0,13(a0); sb zero,8(a0)",
    "lla t0,table; ld t0,8(t0)",
    "mv t2,ra; call leaf; jal leaf; mv ra,t2",
    "j 1f; li t0,3; 1: nop",
]


def base_lines():
    """With each, whether its operands must be known numbers."""
    for mnemonic in (*ARITHMETIC, *COMPUTED):
        shifts = mnemonic[:3] in ("sll", "srl", "sra")
        if mnemonic.rstrip("wu").endswith("i"):
            numbers = (0, 1, 57, 63) if shifts else (0, 1, -1, 255, -2048)
            yield from ((f"{mnemonic} t0,{a},{n}", False) for n in numbers for a in ("a2", "zero"))
        else:
            yield from ((f"{mnemonic} t0,{sources}", shifts) for sources in SOURCES)
    yield from ((f"{branch} {sources},1f; li t0,-77; 1:", True) for branch in BRANCHES for sources in SOURCES)
    yield from ((line, False) for line in IDIOMS)


def custom_lines(instructions):
    for custom in instructions:
        for sources in SOURCES:
            if custom.sources == 3:
                yield f".insn r4 {custom.opcode},{custom.funct3},{custom.funct},t0,{sources},a4", False
            for immediate in (0, 1, 57, 63) if custom.sources == 2 else ():
                yield (
                    f".insn r {custom.opcode},{custom.funct3},{custom.funct + immediate},t0,{sources}",
                    False,
                )


@pytest.fixture
def builder(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        yield Builder(tmp_path, pool)


def assemble(builder, source, bodies, custom=()):
    functions = "".join(f".globl f{number}\nf{number}: {body}\nret\n" for number, body in enumerate(bodies))
    source.write_text(f"{HEADER}{functions}{FOOTER}")
    return read_code(builder.for_target(TARGET).bare(source, []), custom)


@pytest.mark.parametrize("target", ["rv64", "rv64-ise64", "rv64-ise57"])
def test_each_instruction_agrees_with_qemu(builder, tmp_path, target):
    rng, custom = Random(0), load_spec("101", targets=[target]).extensions.get(target, ())
    lines = list(custom_lines(custom) if custom else base_lines())
    bodies = [f"ld a2,(a1); ld a3,8(a1); ld a4,16(a1); li t0,1; {line}; sd t0,(a0)" for line, _ in lines]
    code = assemble(builder, tmp_path / "f.S", bodies, custom)
    trials = [(number, [word(rng) for _ in range(3)]) for number in range(len(lines)) for _ in range(12)]
    batch = [
        calls.Call(
            f"f{number}",
            (calls.Buffer(bytes(16), True), calls.Buffer(struct.pack("<3q", *inputs), True)),
            (calls.Pointer(0), calls.Pointer(1)),
        )
        for number, inputs in trials
    ]
    with ExitStack() as cleanup:
        symbols = [f"f{number}" for number in range(len(lines))]
        outcomes = (
            Runners(builder, cleanup, None, None).open(TARGET, [tmp_path / "f.S"], symbols, custom).run(batch)
        )
    for (number, inputs), outcome in zip(trials, outcomes, strict=True):
        line, known = lines[number]
        for constant in {known, True}:
            terms = Terms()
            words = [
                terms.constant(x) if constant else terms.intern(("input", (), i))
                for i, x in enumerate(inputs)
            ]
            given, taken = (
                Region("r", range(16), True),
                Region("a", range(24), False, dict(zip((0, 8, 16), words, strict=True))),
            )
            Execution(code, terms, 0).call(f"f{number}", [Pointer(given, 0), Pointer(taken, 0)])
            values, actual = evaluate(terms, inputs), struct.unpack("<2q", outcome.buffers[0])
            assert given.words
            assert all(signed(values[term]) == actual[at // 8] for at, term in given.words.items()), (
                line,
                inputs,
            )


FAULTS = {
    "ld t0,(a0); beqz t0,1f; 1:": "a branch may depend on a secret",
    "ld t0,(a0); sltu t0,a1,t0; bne a1,t0,1f; 1:": "a branch may depend on a secret",
    "lbu t0,(a0); add t0,t0,a1; ld t0,(t0)": "an address may depend on a secret",
    "addi sp,sp,-16; ld t0,(a0); sd t0,(sp); ld t1,(sp); sb zero,(t1)": "an address may depend",
    "divu a0,a0,a1": "unknown instruction: `divu",
    ".insn r4 0x7b,7,0,t0,a0,a0,a0": "unknown instruction: `.word",
    ".half 0x0001, 0x0001": "unknown instruction",
    "jr a1": "unknown instruction",
    "auipc t0,0": "program counter",
    "li s5,0": "a register of the caller's may be lost",
    "jal leaf": "the return address",
    "addi sp,sp,-16; sd ra,(sp); jal rude; ld ra,(sp); addi sp,sp,16": "a register of the caller's",
}


def test_leaks_and_lost_registers_are_refused(builder, tmp_path):
    secrecy = Secrecy(
        assemble(builder, tmp_path / "f.S", [*FAULTS, "ld t0,(a0); mulhu t0,t0,t0; bnez a1,1f; 1:"])
    )
    for number, reason in enumerate(FAULTS.values()):
        with pytest.raises(NotProved, match=reason):
            secrecy.prove(f"f{number}", 2)
    secrecy.prove(f"f{len(FAULTS)}", 2)


# The target, the radix, and a prime that fills its words or does not.
VARIANTS = [
    ("rv64", "57", "3^120 + 56"),
    ("rv64", "64", "2^192 - 2^64 - 1"),
    ("rv64-ise64", "64", "3^120 + 56"),
    ("rv64-ise57", "57", "2^192 - 2^64 - 1"),
]
SWAPS = {
    "add": "sub",
    "sub": "add",
    "mul": "mulhu",
    "mulhu": "mul",
    "srai": "srli",
    "srli": "slli",
    "and": "or",
}


@pytest.fixture(scope="module", params=VARIANTS, ids=lambda variant: "-".join(variant[:2]))
def field(request, tmp_path_factory):
    target, radix, prime = request.param
    out = tmp_path_factory.mktemp("rv64")
    assert (
        main(
            ["gen", prime, "--name", "t", "--out", str(out), "--target", target, "--radix", radix, "--no-run"]
        )
        == 0
    )
    return out / "t"


def test_a_whole_field_is_proved(field):
    verdicts = prove_folder(field, run=False)
    assert len(verdicts) >= 24 and {verdict.status for verdict in verdicts} == {"proved"}, verdicts


def mutated(line, rng):
    """A dropped instruction, swapped operands, or a wrong operation, number or register."""
    variants = [
        "",
        re.sub(r"(\w+),(\w+)$", r"\2,\1", line) if re.match(r"\t(sub|sltu) ", line) else line,
        re.sub(r"(?<=\t)\w+", lambda found: SWAPS.get(found[0], found[0]), line),
        re.sub(r"(?<=,)\d+$", lambda found: str(int(found[0]) ^ 1), line),
        re.sub(r"(?<=,[at])[0-5]\b", lambda found: str(int(found[0]) ^ 1), line, count=1),
    ]
    return rng.choice([variant for variant in variants if variant != line])


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 64), marks=pytest.mark.full)], ids=len)
def test_a_mutant_that_is_proved_passes_the_check_too(field, tmp_path, seeds):
    survivors = 0
    for seed in seeds:
        rng, name = Random(seed), ("fp_mul_1x1", "fp_sqr_1x1", "fp_add_1x1", "fp_sub_1x1")[seed % 4]
        (source,) = shutil.copytree(field, tmp_path / str(seed)).glob("*.S")
        lines = source.read_text().split("\n")
        start = next(i for i, line in enumerate(lines) if line.startswith(f"LG_EXPORT(lg_t_{name}"))
        at = rng.choice([i for i in range(start + 1, lines.index("\tret", start)) if lines[i][1].isalpha()])
        lines[at] = mutated(lines[at], rng)
        source.write_text("\n".join(lines))
        (verdict,) = prove_folder(source.parent, only=[name], claims=[RESULTS], run=False)
        if verdict.status == "proved":
            survivors += 1
            check_folder(source.parent, effort=4)
    assert survivors <= max(1, len(seeds) // 8)
