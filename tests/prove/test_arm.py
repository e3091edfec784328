"""On aarch64 and neon, no mutant that changes a result, leaks a secret or breaks a convention is proved."""

import re
import subprocess
from pathlib import Path
from random import Random

import pytest

from lanegen.harness.check import check_folder
from lanegen.harness.errors import CheckFailure
from lanegen.harness.prove.folder import CONVENTIONS, RESULTS, TIMING, prove_folder

from ..lower.formulas import sampled
from ..plain import main
from ..targets import ARM
from .test_conventions import SPEC as DEEP
from .test_mutants import (  # noqa: F401
    _give_up_on_endless_loops_sooner,
    _leave_wiping_out_as_the_proof_of_results_does,
    _let_a_manifest_list_one_function,
    survives,
)

HERE = Path(__file__).parent
# For each kind of spec: its source, the functions to prove, and how many mutants the full tests make of them.
KINDS = {
    "field": (HERE / "small.toml", ("fp_mul_array", "fp_sub_array", "fp_mul_mont", "fp_sqr_mont"), 60),
    "folding": ("2^127 - 1", ("fp_mul_array", "fp_add_array", "fp_inv_array"), 30),
    "programs": (HERE / "programs.toml", ("power", "squares", "twins", "power_batch"), 60),
    "hash": ("poly1305", ("mac",), 12),
    "ring": (HERE.parent / "vendoring/ring.toml", ("mul", "mul_small"), 20),
}
# A routine, a constant and a label. A label is found forwards or backwards.
NAMES = (r"\bR\(\w+\)", r"\bLOW\(\w+\)", r"(?<=[ ,])\d+f$", r"(?<=[ ,])\d+b$")
each_target = pytest.mark.parametrize("target", ARM)


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    made = {}

    def folder(source, only, target):
        if (key := (source, only, target)) not in made:
            out = tmp_path_factory.mktemp("arm")
            words = ["--name", "t", "--target", target, "--only", ",".join(only), "--no-run"]
            assert main(["gen", str(source), *words, "--out", str(out)]) == 0
            made[key] = out / "t"
        return made[key]

    return folder


def bodies(folder, name):
    """The routine and all that it calls, without the wrapper that only wipes."""
    target = name.rpartition("_")[2]
    text, names, found = (folder / f"t_{target}.S").read_text(), [name], {}
    for caller in names:
        found[caller] = re.search(rf"^LG_\w+\(lg_t_{caller}\).*?\n(.*?\tret\n)", text, re.S | re.M)[1]
        callees = dict.fromkeys(f"{n}_{target}" for n in re.findall(r"bl R\((\w+)\)", found[caller]))
        names += [callee for callee in callees if callee not in names]
    return {name: body for name, body in found.items() if "__unwiped)" not in body}


def with_a_bit_flipped(line, rng, scratch):
    """That gives another register, offset, shift, lane, width or operation."""
    subprocess.run(["aarch64-linux-gnu-as", "-o", scratch / "line.o"], input=line.encode(), check=True)
    word = int.from_bytes((scratch / "line.o").read_bytes()[64:68], "little")  # just after the ELF header
    return f"\t.inst {word ^ 1 << rng.randrange(32):#x}\n"


def mutated(body, rng, scratch):
    lines = body.splitlines(keepends=True)
    at = rng.choice([i for i, line in enumerate(lines) if re.match(r"\t(?!ret)[a-z]", line)])
    old, choices = lines[at], [""]
    if name := next((pattern for pattern in NAMES if re.search(pattern, old)), None):
        near = "".join(lines[at:] if name.endswith("f$") else lines[:at] if name.endswith("b$") else lines)
        choices += [re.sub(name, other, old) for other in re.findall(name, near, re.M)]
        choices += [re.sub(r"b\.\w\w", f"b.{c}", old) for c in ("eq", "ne", "lt", "ge", "le", "hi")]
        choices += [old.replace("bnz", "bz") if "bnz" in old else old.replace("bz", "bnz")]
    elif "PAGE(" not in old:
        choices += [with_a_bit_flipped(old, rng, scratch)] * 5
    lines[at] = rng.choice([line for line in choices if line != old])
    print(f"line {at}: {old.strip()!r} became {lines[at].strip()!r}")
    return "".join(lines)


@each_target
@pytest.mark.parametrize(
    ("kind", "count"),
    [("field", 6), *(pytest.param(kind, row[2], marks=pytest.mark.full) for kind, row in KINDS.items())],
)
def test_a_mutant_that_is_proved_passes_the_check_too(generated, edited, tmp_path, target, kind, count):
    source, operations, _ = KINDS[kind]
    original = generated(source, operations, target)
    assert {verdict.status for verdict in prove_folder(original, run=False)} == {"proved"}
    survivors = 0
    for seed in range(count):
        name, rng = f"{operations[seed % len(operations)]}_{target}", Random(f"{kind} {count} {seed}")
        routine = rng.choice(list(bodies(original, name)))
        print(seed, routine, end=", ")
        survivors += survives(edited(routine, lambda b, rng=rng: mutated(b, rng, tmp_path), original), name)
    assert survivors <= count // 3 + 1


LEAKS = [
    ("ldr x9,[x1]; cbz x9,999f; 999:", "a branch"),
    ("ldr q0,[x1]; umov x9,v0.d[1]; ldrb w9,[x1,x9]", "from a vector to a general register"),
    ("ldr x9,[x1]; tbnz x9,#3,999f; 999:", "a branch|unknown instruction"),
    ("ldr x9,[x1]; adds x9,x9,x9; mov x9,#0; b.eq 999f; 999:", "a branch"),
    ("ldr x9,[x1]; cmp x9,#1; csel x9,x0,x1,lo; ldr x9,[x9]", "an address"),
    ("ldr x9,[x1]; cmp x9,#1; adc x9,x1,xzr; ldr q0,[x9]", "an address"),
    ("ldp x9,x10,[x1]; str xzr,[x10]", "an address"),
    ("ldr x9,[x1]; movk x9,#0; cbnz x9,999f; 999:", "a branch|unknown instruction"),
    ("ldr x9,[x1]; add x9,x1,x9,lsr #60; ld1r {v0.2d},[x9]", "an address"),
    ("ldr q0,[x1]; str q0,[sp,#-16]!; ldr x9,[sp,#8]; add sp,sp,#16; cbz x9,999f; 999:", "a branch"),
    ("ldr q8,[x1]; stp d8,d9,[sp,#-16]!; ldr x9,[sp],#16; cbz x9,999f; 999:", "a branch"),
    ("ldr x9,[x1]; br x9", "unknown instruction"),
    ("ldr x30,[x1]; ret", "the return address"),
    ("ldr x9,[x1]; udiv x9,x9,x9", "unknown instruction"),
    ("ldr d0,[x1]; fsqrt d0,d0", "unknown instruction"),
    ("msr s3_3_c4_c2_5,xzr", "unknown instruction"),
]


@pytest.mark.parametrize(("lines", "reason"), LEAKS)
def test_a_planted_leak_is_found(generated, edited, lines, reason):
    original, name = generated(*KINDS["field"][:2], "neon"), "fp_sub_array_neon"
    folder = edited(name, lambda body: body.replace("\tLG_SIGN\n", f"\tLG_SIGN\n\t{lines}\n"), original)
    (verdict,) = prove_folder(folder, only=[name], claims=[TIMING])
    assert verdict.status == "not proved" and re.search(reason, verdict.reason), verdict


@each_target
@pytest.mark.parametrize("kind", sampled(list(KINDS), 1))
def test_a_branch_on_any_product_is_found(generated, edited, target, kind):
    source, (operation, *_), _ = KINDS[kind]
    original = generated(source, KINDS[kind][1], target)
    name, rng = f"{operation}_{target}", Random(kind)
    product = r"\t(?:umulh|[su]maddl|[su]ml[as]l2?) ([xv]\d+).*\n"
    places = [(n, m) for n, body in bodies(original, name).items() for m in re.finditer(product, body)]
    for routine, found in rng.sample(places, 3):
        held = found[1].replace("v", "q")
        leak = f"\tstr {held},[sp,#-16]!; ldr x16,[sp],#16; cbz x16,999f; 999:\n"
        folder = edited(routine, lambda b, at=found.end(), leak=leak: b[:at] + leak + b[at:], original)  # noqa: B008
        manifest = folder / "manifest.json"  # The leak needs 16 bytes more.
        roomier = re.sub(r'(?<="stack":)\d+', lambda size: str(int(size[0]) + 16), manifest.read_text())
        manifest.write_text(roomier)
        (verdict,) = prove_folder(folder, only=[name], claims=[TIMING], run=False)
        assert verdict.status == "not proved" and "cbz" in verdict.reason, verdict


@pytest.fixture
def damaged(generated, tmp_path_factory, tmp_path):
    def copy(target, pattern, replacement):
        spec = tmp_path_factory.getbasetemp() / "deep.toml"
        spec.write_text(DEEP)
        original, folder = generated(spec, ("deep",), target), tmp_path / "t"
        folder.mkdir()
        for file in original.glob("*.*"):
            head, mark, text = file.read_text().partition("\nLG_")
            changed = re.sub(pattern, replacement, text) if file.suffix == ".S" else text
            assert (changed != text) == (file.suffix == ".S")
            (folder / file.name).write_text(head + mark + changed)
        return folder

    return copy


@pytest.mark.parametrize(
    ("pattern", "replacement", "reason"),
    [
        (r"\tstr xzr,\[sp\]\n", "", "guard page"),
        (r"sub sp,sp,#0x1000", "sub sp,sp,#4088", "misaligned"),
        (r"\tLG_(SIGN|AUTHENTICATE)\n", "", "landing pad"),
        (r"\tLG_AUTHENTICATE\n", "", "do not pair up"),
    ],
)
def test_a_broken_convention_is_not_proved(damaged, pattern, replacement, reason):
    (verdict,) = prove_folder(damaged("aarch64", pattern, replacement), claims=[CONVENTIONS])
    assert reason in verdict.reason


def test_an_unknown_instruction_in_a_callee_is_blamed_and_not_the_call(damaged):
    folder = damaged("aarch64", r"ROUTINE\(lg_t_reduced_sum.*\n", r"\g<0>\tudiv x9,x9,x9\n")
    verdicts = prove_folder(folder, run=False)
    assert len(verdicts) == 3
    for verdict in verdicts:
        assert "unknown instruction: `udiv x9, x9, x9` at lg_t_reduced_sum" in verdict.reason, verdict
        assert verdict.reason.count("udiv") == 1


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        # A subroutine that stands for its contract, and one that simply runs.
        (r"\tbl R\(reduced_sum\)\n", r"\tmov x17,sp\n\g<0>\tldr xzr,[x17]\n"),
        (r"\tbl R\(reduced_sum\)\n", r"\tmov x16,sp; bl 998f; b 999f; 998: ldr xzr,[x16]; ret; 999:\n\g<0>"),
    ],
)
def test_a_call_carries_nothing_in_a_register_that_a_veneer_may_change(damaged, pattern, replacement):
    (verdict,) = prove_folder(damaged("aarch64", pattern, replacement), claims=[RESULTS], run=False)
    assert "an address is not in a known buffer: `ldr xzr" in verdict.reason


BEFORE_RETURN = r"(?s)(EXPORT\(.*?)(?=\tLG_LEAVING)"


@pytest.mark.parametrize(
    ("line", "lost"),
    [
        ("mov x18,#0", "x18"),
        ("movi v15.2d,#0", "d15"),
        pytest.param("mov x27,#0", "x27", marks=pytest.mark.full),
    ],
)
def test_a_lost_register_is_neither_proved_nor_passed(damaged, line, lost):
    folder = damaged("neon", BEFORE_RETURN, rf"\1\t{line}\n")
    assert "not proved" in {verdict.status for verdict in prove_folder(folder, run=False)}
    with pytest.raises(CheckFailure, match=f"did not preserve {lost}"):
        check_folder(folder, targets=["neon"])


@pytest.mark.full
@pytest.mark.parametrize(
    ("target", "pattern", "replacement", "fault"),
    [
        ("aarch64", r"(\tmov x\d+,#0\n){8,}", "", r"secret in x\d+"),
        ("aarch64", r"\tstp xzr,xzr,\[sp, #[1-9]\d*\]\n", "", "secret in its stack"),
        ("neon", r"(?<=\tmovi v0.16b,#0\n)(\tmovi v\d+.16b,#0\n){6,}", "", r"secret in v\d+"),
        ("neon", BEFORE_RETURN, r"\1\tmsr s3_3_c4_c2_5,xzr\n", "did not preserve FPCR or DIT"),
    ],
)
def test_what_is_left_behind_fails_the_check(damaged, monkeypatch, target, pattern, replacement, fault):
    monkeypatch.undo()
    with pytest.raises(CheckFailure, match=fault):
        check_folder(damaged(target, pattern, replacement), targets=[target])
