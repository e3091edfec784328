"""Faults in stack probes, alignment, Win64 entries and wiping are found in the object."""

import platform
import re
import shutil
from pathlib import Path

import pytest

from lanegen.harness.check import check_folder
from lanegen.harness.errors import CheckFailure
from lanegen.harness.manifest import Function, Manifest, Target
from lanegen.harness.prove.folder import CONVENTIONS, prove_folder
from lanegen.harness.wiping import wiping

from ..plain import main

SPEC = """format = 1
fields.fp.modulus = "2^61 - 1"

[programs.deep]
inputs = { a = "bytes[fp]", b = "bytes[1]", c = "bytes[1]", d = "bytes[1]", e = "bytes[1]", k = "bytes[1]" }
outputs = { r = "bytes[fp]", ok = "flag" }
exports = { deep = "single" }
body = '''
x, ok = decode(a, fp)
table: fp[700]
for i in range(700):
    table[i] = x
    x = x + 1
encode(r, lookup(table, decode_integer(k)))
'''
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("conventions")
    (out / "t.toml").write_text(SPEC)
    words = ["--target", "avx2,ifma,rv64", "--only", "deep", "--syntax", "nasm", "--no-run"]
    assert main(["gen", str(out / "t.toml"), *words, "--out", str(out)]) == 0
    return out / "t"


@pytest.fixture
def damaged(original, tmp_path):
    def copy(file, pattern, replacement):
        ignore = None if file.endswith(".asm") else shutil.ignore_patterns("*.asm")
        folder = Path(shutil.copytree(original, tmp_path / "t", ignore=ignore))
        text, count = re.subn(pattern, replacement, (folder / file).read_text())
        assert count
        (folder / file).write_text(text)
        return folder, re.search(r"_(\w+)", file)[1]

    return copy


@pytest.mark.full
def test_generated_code_keeps_them(original):
    verdicts = prove_folder(original, claims=[CONVENTIONS])
    assert [(verdict.status, verdict.reason) for verdict in verdicts] == [("proved", "")] * 5
    assert "wiping: 3 assembly functions left no secret behind" in check_folder(original).lines()


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "reason"),
    [
        ("t_avx2.S", r"\tmov %rbp,\(%rsp\)\n", "", "may step over a guard page"),
        ("t_avx2.S", r"mov %rbp,\(%rsp\)", "prefetcht0 (%rsp)", "unknown instruction: `prefetcht0"),
        ("t_avx2.S", r"\tand \$-32,%rsp\n", r"\g<0>\txchg %rsp,%r11\n", "unknown instruction: `xchg"),
        ("t_avx2.S", r"\tand \$-32,%rsp\n", r"\g<0>99: loop 99b\n", "unknown instruction: `loop"),
        ("t_avx2.S", r"\tand \$-32,%rsp\n", r"\g<0>\timul %r11\n", "unknown instruction: `imul"),
        ("t_avx2.S", r"sub \$4096,", "sub $4112,", "may step over a guard page"),
        ("t_avx2.S", r"\tand \$-32,%rsp\n", r"\g<0>\tpush %rax\n", "misaligned at a call"),
        ("t_rv64.S", r"\tsd zero, ?\d*\(sp\)\n", "", "may step over a guard page"),
        ("t_rv64.S", r"(addi sp, ?sp, ?-)2048", r"\g<1>2040", "may be misaligned"),
        ("t_avx2.S", r"vmovaps \d*\(%rsp\),X9", "", "does not preserve xmm9"),
        ("t_avx2.S", r"pop %rdi", "pop %rax", "does not return the routine's result"),
        ("t_avx2.S", r"mov %r9,%rcx; ?|mov %r9,%rcx\n", "", "does not hand on its arguments"),
        ("t_avx2.S", r"mov %r10,\(%rsp\)", "mov %r9,(%rsp)", "does not hand on its arguments"),
        ("t_avx2.S", r"push %rsi;", "push %rsi; push %rsi;", "misaligned"),
        ("t_avx2.S", r"\tvpaddq.*\n", r"#ifndef LG_WIN64\n\g<0>#endif\n", "on Win64 it has other code"),
        ("t_avx2.S", r"(?m)^LG_CONSTANT.*\n", r"\g<0>#ifdef LG_WIN64\n.quad 1\n#endif\n", "constants differ"),
        ("t_ifma.asm", r"vmovaps xmm15, ?", "vmovaps xmm14, ", "does not preserve xmm14"),
    ],
)
def test_a_broken_convention_is_not_proved(damaged, file, pattern, replacement, reason):
    folder, target = damaged(file, pattern, replacement)
    verdicts = prove_folder(folder, targets=[target], claims=[CONVENTIONS])
    assert reason in next(verdict.reason for verdict in verdicts if verdict.file == file)


@pytest.mark.parametrize(
    "line", ["vpsrlq ${},%ymm0,%ymm0", "vpshufd ${},.Lsome(%rip),%ymm0", "shrd ${},%r10,%r11"]
)
def test_another_immediate_on_win64_is_other_code(damaged, line):
    constant = ".pushsection .rodata; .Lsome: .zero 32; .popsection"
    both = f"{constant}\n#ifdef LG_WIN64\n{line.format(1)}\n#else\n{line.format(2)}\n#endif\n"
    folder, target = damaged("t_avx2.S", r"(?s)\A.*?\n(?=\tvpaddq)", rf"\g<0>{both}")
    (verdict,) = prove_folder(folder, targets=[target], claims=[CONVENTIONS])
    assert f"on Win64 it has other code: `{line.split()[0]}" in verdict.reason


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "place"),
    [
        ("t_avx2.S", r"\tvzeroall\n", r"\tvpxor %xmm0,%xmm0,%xmm0\n", r"ymm\d+"),
        ("t_avx2.S", r"\tmov \$\d+,%rcx\n(?=\tlea -32\(%rbp\),%rsp)", r"\tmov $9,%rcx\n", "its stack"),
        ("t_ifma.S", r"\tvpxorq (X31,?){3}\n", r"\tvmovdqu64 -1024(%rsp),%zmm31\n", "zmm31"),
        pytest.param("t_rv64.S", r"\tsd zero,8\(sp\)\n", "", "its stack", marks=pytest.mark.full),
        pytest.param("t_rv64.S", r"(\taddi [at]\d,zero,0\n){14}", "", r"[at]\d", marks=pytest.mark.full),
    ],
)
def test_a_secret_that_is_left_behind_fails_the_check(damaged, file, pattern, replacement, place):
    folder, target = damaged(file, pattern, replacement)
    with pytest.raises(CheckFailure, match=f"left what depends on a secret in {place}"):
        check_folder(folder, targets=[target])


def test_only_the_end_of_a_function_s_own_name_excuses_it_from_wiping():
    def function(name, wipes):
        return Function(f"my_vartime_{name}_avx2", "program", None, False, None, (), 0, None, wipes=wipes)

    functions = function("a", True), function("b_vartime_b", False), function("c_vartime", False)
    target = Target("avx2", "my_avx2.S", frozenset(), functions)
    assert wiping(Manifest("", "my", "my_vartime", "", {"avx2": target}), target) == list(functions[:2])


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["", "clang --target=x86_64-linux-gnu -fuse-ld=lld"])
def test_proving_needs_no_particular_host(damaged, monkeypatch, compiler):
    folder, _ = damaged("t_avx2.S", r"\tvpaddq", r"\tvpsubq")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setenv("X86_CC", compiler)
    statuses = [verdict.status for verdict in prove_folder(folder, targets=["avx2"])]
    assert statuses == ["wrong", "proved", "proved"]  # qemu finds the failing input
