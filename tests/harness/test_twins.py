"""NASM's object is spared the cases only if it has the very code of the other."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lanegen.harness.arch.x86.twins import same_code
from lanegen.harness.build import Builder
from lanegen.harness.cases import BUILDERS
from lanegen.harness.manifest import read_manifest

CODE = """.intel_syntax noprefix
.globl f
f: test rdi, rdi
   jz 2f
1: vpaddq ymm0, ymm0, [rip + first]
   call g
   dec rdi
   jnz 1b
2: ret
g: add rax, 1
   mov rcx, 4
   mov rdx, -1
   ret
.section .rodata
first: .quad 1, 2, 3, 4
second: .quad 5, 6, 7, 8
"""


@pytest.fixture
def builder(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        yield Builder(tmp_path, pool)


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("1: ", ".p2align 6\n1: ", True),
        ("jz", "{disp32} jz", True),
        ("rcx, 4", "ecx, 4", True),
        ("rdx, -1", "edx, -1", False),
        ("add rax, 1", "add rax, 2", False),
        ("jnz 1b", "jnz f", False),
        ("jz", "jnz", False),
        ("rip + first", "rip + second", False),
        ("3, 4", "3, 5", False),
        ("   ret\n.section", ".section", False),
    ],
)
def test_only_padding_and_encodings_may_differ(builder, old, new, same):
    programs = (builder.bare(builder.source(text, ".S"), ["f"]) for text in (CODE, CODE.replace(old, new)))
    assert same_code(*programs, ["f"]) == same


def test_an_indirect_call_is_never_taken_on_trust(builder):
    program = builder.bare(builder.source(CODE.replace("call g", "call rsi"), ".S"), ["f"])
    assert not same_code(program, program, ["f"])


@pytest.mark.parametrize("target", ["avx2", "ifma"])
def test_both_syntaxes_give_the_same_code(builder, generated, target):
    symbols = [function.symbol for function in read_manifest(generated, BUILDERS).targets[target].functions]
    programs = (builder.bare(generated / f"t_{target}{suffix}", symbols) for suffix in (".S", ".asm"))
    assert same_code(*programs, symbols)
