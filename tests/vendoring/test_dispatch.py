"""Dispatch picks only code that can run, and the fastest of it."""

import itertools
import re
import subprocess
from pathlib import Path

import pytest

from lanegen.harness.arch.x86.bochs import Machine

HERE = Path(__file__).parent
# Each bit as Intel's manual gives it: in leaf 1's ecx, in leaf 7's ebx, or in XCR0.
BITS = {
    **{"osxsave": (0, 27), "avx": (0, 28)},
    **{"avx2": (1, 5), "bmi2": (1, 8), "avx512f": (1, 16), "adx": (1, 19), "avx512ifma": (1, 21)},
    **{"avx512vl": (1, 31), "xmm": (2, 1), "ymm": (2, 2), "masks": (2, 5), "zmm": (2, 6), "zmm16": (2, 7)},
}
SUPPORT = """
#include <stdio.h>
#include "small.h"
int main(void) {
    const char *names[] = {"ifma", "avx2", "c", "avx", "avx2x", ""};
    uint64_t a[2] = {6}, b[2] = {7};
    for (int i = 0; i < 6; i++) if (lg_small_supports(names[i])) printf("<%s>", names[i]);
    lg_small_fp_mul_array(a, a, b, 1);
    return a[0] != 42 || !lg_small_selftest();
}
"""
# Modulo 2^89 - 1, Montgomery's 2^128 is 2^39.
PRODUCT = """
#include <stdio.h>
#include "small.h"
int main(void) {
    uint64_t a[2] = {6ull << 39}, b[2] = {7};
    lg_small_fp_mul_mont(a, a, b);
    return a[0] != 42 || a[1];
}
"""
SPY = """
void __real_lg_small_fp_mul_mont_TARGET(void *, void *, void *);
void __wrap_lg_small_fp_mul_mont_TARGET(void *r, void *a, void *b) {
    printf("<TARGET>");
    __real_lg_small_fp_mul_mont_TARGET(r, a, b);
}
"""


def needs(features: list[str]) -> set[str]:
    wide = {"masks", "zmm", "zmm16"} if "avx512f" in features else set()
    return {*features, "osxsave", "avx", "xmm", "ymm", *wide}


def test_the_selector_is_right_for_every_combination(small, run, tmp_path):
    run("gcc", "-w", "-I", small.path, HERE / "selector.c", *small.files("*.S"))
    wanted = {2: needs(small.target("ifma")["features"]), 8: needs(small.target("avx2")["features"])}
    wanted[4] = {*wanted[8], "adx"}
    lines, expected = [], []
    for highest, others, chosen in itertools.product((6, 7), (0, 2**32 - 1), range(1 << len(BITS))):
        present = {name for i, name in enumerate(BITS) if chosen >> i & 1}
        words = [others] * 3
        for name, (word, bit) in BITS.items():
            words[word] = words[word] & ~(1 << bit) | (name in present) << bit
        lines.append(" ".join(map(str, (highest, *words))))
        expected.append(1 + sum(bit for bit, names in wanted.items() if highest >= 7 and names <= present))
    done = subprocess.run(
        tmp_path / "a.out", input="\n".join(lines), capture_output=True, text=True, check=True
    )
    found = list(map(int, done.stdout.split()))
    assert [line for line, a, b in zip(lines, found, expected, strict=True) if a != b][:5] == []
    assert set(found) == {1, 9, 13, 15}


@pytest.mark.parametrize("cpu", [None, "Nehalem", "SandyBridge", "Haswell,-xsave", "Haswell"])
def test_real_and_emulated_cpus_get_what_they_have(small, run, portable, tmp_path, cpu_flags, cpu):
    (tmp_path / "main.c").write_text(SUPPORT)
    run("gcc", "-I", small.path, "main.c", portable(small), *small.files("*.S"))
    flags = cpu_flags if cpu is None else {"avx2", "bmi2"} if cpu == "Haswell" else set()
    expected = [name for name in ("ifma", "avx2", "c") if flags.issuperset(small.target(name)["features"])]
    assert re.findall(r"<(\w*)>", run(*(("qemu-x86_64", "-cpu", cpu) if cpu else ()), "./a.out")) == expected


@pytest.mark.parametrize(("cpu", "target"), [("Nehalem", ""), ("Haswell", "avx2"), ("Broadwell", "avx2_adx")])
def test_a_product_runs_in_assembly_with_adx_and_without(small, run, portable, tmp_path, cpu, target):
    names = ("ifma", "avx2", "avx2_adx")
    spies = (SPY.replace("TARGET", name) for name in names)
    (tmp_path / "main.c").write_text("".join((PRODUCT, *spies)))
    wrapped = (f"-Wl,--wrap=lg_small_fp_mul_mont_{name}" for name in names)
    run("gcc", "-I", small.path, *wrapped, "main.c", portable(small), *small.files("*.S"))
    assert "".join(re.findall(r"<(\w*)>", run("qemu-x86_64", "-cpu", cpu, "./a.out"))) == target


@pytest.mark.parametrize(("flags", "target"), [((), "ifma"), (("-DLG_SMALL_NO_IFMA",), "avx2")])
def test_a_call_reaches_the_fastest_target_in_a_few_instructions(small, run, tmp_path, flags, target):
    bare = ("-static", "-no-pie", "-nostdlib", "-Wl,-e,0,--unresolved-symbols=ignore-all")
    # Only dispatch is kept, so that the rest need not be optimized.
    text = (
        (small.path / "small.c").read_text().replace("((noinline, unused))", '((noinline, optimize("O0")))')
    )
    (tmp_path / "quick.c").write_text(text)
    run("gcc", "-O2", *bare, *flags, "-I", small.path, "quick.c", *small.files("*.S"))
    with Machine(tmp_path / "a.out") as machine:
        machine.call("lg_small_fp_mul_array", [0] * 4)
        # As on a CPU that needs no change to MXCSR.
        machine.write(machine.symbols["offered"] + 2, machine.read(machine.symbols["offered"], 2))
        trace = list(machine.call("lg_small_fp_mul_array", [0] * 4, trace=True).trace)
        assert trace.index(machine.symbols[f"lg_small_fp_mul_array_{target}"]) <= 12


@pytest.mark.full
def test_first_calls_from_several_threads_do_not_race(small, run):
    run("gcc", "-fsanitize=thread", "-I", small.path, HERE / "threads.c", *small.files("*.c", "*.S"))
    # The sanitizer cannot cope with some kernels' wider address randomization.
    assert run("setarch", "-R", "./a.out") == ""


def all_features(folder, target: str) -> list[str]:
    """That a function keeps to its own is for the prover to show."""
    entry = folder.target(target)
    return [*entry["features"], *{name for f in entry["functions"] for name in f.get("features", ())}]


def assemble_with(run, source: Path, features: list[str], status: int = 0) -> None:
    run("gcc", "-c", "-DLG_WIN64", f"-Wa,-march={'+'.join(['generic64', *features])}", source, status=status)


@pytest.mark.parametrize("target", ["ifma", "avx2"])
def test_the_code_uses_only_the_features_that_dispatch_tests(either, run, target):
    source, features = either.path / f"small_{target}.S", all_features(either, target)
    assemble_with(run, source, features)
    assemble_with(run, source, [f for f in features if not f.endswith(target)], status=1)


@pytest.mark.full
@pytest.mark.parametrize("target", ["ifma", "avx2"])
def test_shipped_code_uses_only_those_features(shipped, run, target):
    assemble_with(run, *shipped.files(f"*_{target}.S"), all_features(shipped, target))
