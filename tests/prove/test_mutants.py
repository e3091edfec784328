"""No seeded mutant that changes a result is proved."""

import json
import re
import shutil
from pathlib import Path
from random import Random

import pytest

from lanegen.harness.check import check_folder
from lanegen.harness.prove import execute
from lanegen.harness.prove.folder import RESULTS, prove_folder

KERNELS = [
    f"{operation}_{layout}"
    for operation in ("fp_pack", "fp_unpack", "fp_add", "fp_sub", "fp_mul", "fp_sqr")
    for layout in ("8x1_ifma", "4x2_ifma", "4x1_avx2", "2x2_avx2")
]
PROGRAMS = [
    f"{name}_{target}"
    for name in ("power", "squares", "slide_vartime", "twins", "power_batch", "fp_sub_array")
    for target in ("avx2", "ifma")
]
# Specs that need a named factor, a search, or a sign that fixes a value, each with a function.
HARD = {
    "negation": "f_array_avx2",
    "triple-product": "f_array_ifma",
    "dropped-top-limb": "f_array_ifma",
    "unread-top-limb": "f_2x4x1_ifma",
    "zero-top-limb": "f_1x4x2_ifma",
    "fixed-factor": "f_array_avx2",
    "constant-carry": "f_array_ifma",
    "two-inverses": "f_array_avx2",
    "tidied-factors": "f_4x1_avx2",
    "dropped-top-product": "f_array_avx2",
    "shrunk-factor": "f_4x1_avx2",
}
SWAPS = {"vpaddq": "vpsubq", "vpsubq": "vpaddq", "52luq": "52huq", "52huq": "52luq", "lqdq": "hqdq"}
SWAPS |= {"vpand": "vpor", "vpor": "vpxor", "vpxor": "vpand", "\tadd": "\tsub"}
SWAPS |= {"jl ": "jge ", "jge ": "jl ", "je ": "jne ", "jne ": "je "}
ANY = r"\t(?!vzero|ret|endbr)[a-z]"
NEIGHBOURS = {"rdi": "rsi", "rsi": "rdx", "rdx": "rcx", "rcx": "r8", "r8": "r9", "r9": "rdi"}


@pytest.fixture(autouse=True)
def _give_up_on_endless_loops_sooner(monkeypatch):
    monkeypatch.setattr(execute, "MAX_STEPS", 30_000)


@pytest.fixture(autouse=True)
def _let_a_manifest_list_one_function(monkeypatch):
    for module in ("runs", "prove.folder"):
        monkeypatch.setattr(f"lanegen.harness.{module}.check_object", lambda *_: None)


@pytest.fixture(autouse=True)
def _leave_wiping_out_as_the_proof_of_results_does(monkeypatch):
    monkeypatch.setattr("lanegen.harness.runs.wiping", lambda *_: [])


def vector_variants(line, body, rng):
    """A dropped instruction, swapped operands, or a wrong operation, shift, shuffle, register or constant."""
    yield ""
    yield re.sub(r"\b([XYZ]\d+),([XYZ]\d+),", r"\2,\1,", line) if "vpsub" in line or "unpck" in line else line
    yield re.sub("|".join(SWAPS), lambda found: SWAPS[found[0]], line)
    yield re.sub(r"\$(-?\w+)", lambda found: f"${int(found[1], 0) ^ 1 << rng.randrange(3)}", line)
    yield re.sub(r"(?<=[ ,][XYZ])\d+", lambda found: str(int(found[0]) ^ 1), line, count=1)
    if "K(" in line:
        yield re.sub(r"K\(\w+\)", rng.choice(re.findall(r"K\(\w+\)", body)), line)


def program_variants(line, body, rng):
    """Those, and a missing call, or a wrong callee, operand, offset, count or branch."""
    yield from vector_variants(line, body, rng)
    if line.startswith("\tcall"):
        yield rng.choice(re.findall(r"\tcall.*\n", body))
    yield re.sub(r"(?<=%)(rdi|rsi|rdx|rcx|r8|r9)\b", lambda found: NEIGHBOURS[found[0]], line, count=1)
    step = rng.choice((-64, -32, -8, 8, 32, 64))
    yield re.sub(r"(-?\d*)(?=\(%r(?!ip))", lambda found: str(int(found[0] or 0) + step), line, count=1)


def mutate(body, rng, variants, pattern):
    lines = body.splitlines(keepends=True)
    at = rng.choice([i for i, line in enumerate(lines) if re.match(pattern, line)])
    old = lines[at]
    lines[at] = rng.choice([line for line in variants(old, body, rng) if line != old])
    print(f"line {at}: {old.strip()!r} became {lines[at].strip()!r}")
    return "".join(lines)


def reached(text, name):
    """The routine and all that it calls."""
    names, target = [name], name.rpartition("_")[2]
    for caller in names:
        body = re.search(rf"^LG_\w+\(lg_t_{caller}[,)].*?\tret\n", text, re.S | re.M)[0]
        callees = dict.fromkeys(f"{n}_{target}" for n in re.findall(r"call R\((\w+)\)", body))
        names += [callee for callee in callees if callee not in names]
    return names


def survives(folder, name):
    """A mutant that is proved must then pass the check."""
    manifest = json.loads((folder / "manifest.json").read_text())
    for target in manifest["targets"].values():
        target["functions"] = [f for f in target["functions"] if f["symbol"] == f"lg_t_{name}"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (verdict,) = prove_folder(folder, claims=[RESULTS], run=False)
    if verdict.status == "proved":
        print("  which is proved")
        check_folder(folder, targets=[name.rpartition("_")[2]], effort=2)
    shutil.rmtree(folder)
    return verdict.status == "proved"


@pytest.mark.parametrize("seeds", [range(24), pytest.param(range(24, 500), marks=pytest.mark.full)], ids=len)
def test_a_mutant_of_a_kernel_that_is_proved_passes_the_check_too(edited, seeds):
    survivors = 0
    for seed in seeds:
        name, rng = KERNELS[seed % len(KERNELS)], Random(seed)
        folder = edited(name, lambda body, rng=rng: mutate(body, rng, vector_variants, r"\tv(?!zero)"))
        survivors += survives(folder, name)
    # Few edits leave the results alone, such as clearing a register that is already zero.
    assert survivors <= len(seeds) // 8


@pytest.mark.parametrize("seeds", [range(24), pytest.param(range(24, 500), marks=pytest.mark.full)], ids=len)
def test_a_mutant_of_a_program_that_is_proved_passes_the_check_too(edited, programs, seeds):
    assert {v.status for v in prove_folder(programs, only=PROGRAMS, claims=[RESULTS], run=False)} == {
        "proved"
    }
    survivors = 0
    for seed in seeds:
        name, rng = PROGRAMS[seed % len(PROGRAMS)], Random(seed)
        routines = reached((programs / f"t_{name.rpartition('_')[2]}.S").read_text(), name)
        # Two in three are in the code that steers, and the others in any subroutine.
        entry = next((routine for routine in routines if "__unwiped" in routine), name)
        steering = [entry, *(routine for routine in routines * 2 if routine.startswith("program_"))]
        routine = rng.choice(steering if rng.randrange(3) else routines)
        print(seed, routine, end=", ")
        folder = edited(routine, lambda body, rng=rng: mutate(body, rng, program_variants, ANY), programs)
        survivors += survives(folder, name)
    # The code reloads arguments that are still in their registers, and in rows most lanes repeat another.
    assert survivors <= len(seeds) // 4


@pytest.mark.parametrize(
    ("case", "count"), [("dropped-top-limb", 3), *(pytest.param(c, 12, marks=pytest.mark.full) for c in HARD)]
)
def test_a_mutant_of_a_hard_formula_that_is_proved_passes_the_check_too(
    lanegen, edited, tmp_path, case, count
):
    name, spec = HARD[case], Path(__file__).with_name("hard") / f"{case}.toml"
    lanegen("gen", spec, "--name", "t", "--target", name.rpartition("_")[2], "--only", "f", "--no-run").ok()
    original = tmp_path / "out" / "t"
    text = (original / f"t_{name.rpartition('_')[2]}.S").read_text()
    tidying = [routine for routine in reached(text, name) if re.match("products_.*(left|right)", routine)]
    assert prove_folder(original, only=[name], claims=[RESULTS], run=False)[0].status == "proved"
    survivors = 0
    for seed in range(count):
        rng = Random(f"{case} {seed}")
        routine = rng.choice(tidying or [name.replace("array", "array_block")])
        folder = edited(routine, lambda b, rng=rng: mutate(b, rng, vector_variants, r"\tv(?!zero)"), original)
        survivors += survives(folder, name)
    assert survivors <= count // 2
