"""Planted leaks are found by the analysis, and by two outside checks that pass the generated code."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from lanegen.harness.arch.x86.bochs import Machine
from lanegen.harness.build import Builder
from lanegen.harness.cases import BUILDERS
from lanegen.harness.manifest import read_manifest
from lanegen.harness.prove.folder import TIMING, prove_folder
from lanegen.harness.tools import find_tool

BRANCH = "mov (%rsi),%rax; and $1,%rax; cmp $0,%rax; je 9f; mov %rax,%r11; 9:"
LOAD = "mov (%rsi),%rax; and $8,%rax; mov (%rsi,%rax),%rax; mov %rax,(%rdi)"
BYTES, COUNT = 4096, 11


def planted(edited, name, lines):
    return edited(name, lambda body: body.replace("\tendbr64\n", f"\tendbr64\n\t{lines}\n"))


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (BRANCH, "a branch may depend on a secret: `je"),
        (LOAD, "an address may depend on a secret: `mov (%rsi,%rax)"),
        ("mov (%rsi),%rax; vmovdqu %ymm0,(%rax)", "an address"),
        ("mov (%rsi),%rax; push %rax; pop %r11; lea 1(%r11),%rax; cmp $0,%rax; jl 9f; 9:", "a branch"),
        ("mov (%rsi),%rax; mov $0,%al; cmp $0,%rax; je 9f; 9:", "a branch"),
        ("mov (%rsi),%rax; cmp $0,%rax; mov $1,%r11; shr $0,%r11; je 9f; 9:", "a branch"),
        ("push $0; push $0; vmovdqu %xmm0,(%rsp); pop %rax; pop %rax; mov (%rsi,%rax),%rax", "an address"),
        ("push $0; mov (%rsi),%rax; mov %al,7(%rsp); pop %rax; mov (%rsi,%rax),%rax", "an address"),
        ("mov $0,%rax; 9: mov (%rsi,%rax),%rax; cmp $1000,%rdx; je 9b", "an address"),
        ("cmp $1000,%rdx; jne 9f; mov (%rsi),%rax; mov (%rax),%rax; 9:", "an address"),
        ("jmp 9f; 8: cmp $0,%r9; je 7f; 7: ret; 9: mov (%rsi),%r9; call 8b", "a branch"),
        ("jmp 9f; 8: mov %r10,8(%rsp); ret; 9: push $0; call 8b; pop %rax; mov (%rax),%rax", "an address"),
        ("mov (%rsi),%rax; push %rax; ret", "the return address"),
        ("mov (%rsi),%rax; jmp *%rax", "unknown instruction: `jmp"),
        ("divq (%rsi)", "unknown instruction: `div"),
        ("vpgatherqq %ymm2,(%rsi,%ymm0),%ymm1", "not modelled: `vpgatherqq"),
    ],
)
def test_a_planted_leak_is_found(edited, lines, reason):
    (verdict,) = prove_folder(planted(edited, "squares_avx2", lines), only=["squares_avx2"], claims=[TIMING])
    assert verdict.status == "not proved" and reason in verdict.reason, verdict


def functions(folder, target):
    return read_manifest(folder, BUILDERS).targets[target].functions


def unequal_traces(folder, scratch, chosen):
    """Bochs gives the address of each instruction, so this sees branches and not loads."""
    rng = Random(0)
    with (
        ThreadPoolExecutor(1) as pool,
        Machine(Builder(scratch, pool).bare(folder / "t_ifma.S", [])) as machine,
    ):
        for function in chosen:
            arguments = [COUNT if p.role == "count" else machine.allocate(BYTES) for p in function.parameters]
            traces = []
            for data in (bytes(BYTES), b"\xff" * BYTES, rng.randbytes(BYTES)):
                for address in set(arguments) - {COUNT}:
                    machine.write(address, data)
                traces.append(machine.call(function.symbol, arguments, trace=True).trace)
            if any(trace != traces[0] for trace in traces):
                yield function.symbol


def test_bochs_traces_on_ifma_differ_only_for_a_planted_branch(edited, tmp_path):
    folder = planted(edited, "fp_sqr_8x1_ifma", BRANCH)
    assert list(unequal_traces(folder, tmp_path, functions(folder, "ifma"))) == ["lg_t_fp_sqr_8x1_ifma"]


@pytest.mark.parametrize(
    ("leak", "report"), [(None, ""), (BRANCH, "Conditional jump"), (LOAD, "Use of uninitialised value")]
)
def test_valgrind_on_avx2_reports_only_a_planted_leak(small, edited, tmp_path, leak, report):
    folder = planted(edited, "fp_sqr_4x1_avx2", leak) if leak else small
    lines = ["#include <stdlib.h>", '#include "t.h"', "int main(void) {"]
    # To valgrind, fresh memory from malloc is undefined.
    for function in functions(folder, "avx2"):
        arguments = (str(COUNT) if p.role == "count" else f"malloc({BYTES})" for p in function.parameters)
        lines.append(f"{function.symbol}({', '.join(arguments)});")
    (tmp_path / "main.c").write_text("\n".join([*lines, "return 0; }\n"]))
    sources = [tmp_path / "main.c", folder / "t_avx2.S"]
    subprocess.run([*find_tool("cc"), "-w", f"-I{folder}", *sources, "-o", tmp_path / "main"], check=True)
    done = subprocess.run(
        ["valgrind", "-q", "--error-exitcode=9", tmp_path / "main"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == (9 if leak else 0) and report in done.stderr, done.stderr
