"""Inversion is proved on its machine code, and a fault in any part of it is not."""

import re
import shutil
from functools import partial
from random import Random

import pytest

from lanegen.harness.check import check_folder
from lanegen.harness.prove.folder import RESULTS, prove_folder

from ..plain import main
from ..targets import X86
from .test_mutants import mutate, vector_variants

SPEC = '''format = 1
description = "Quotients in a small field and its extension"
[fields]
fp = { modulus = "2^89 - 1" }
fp2 = { over = "fp", modulus = "u^2 + 1" }
[formulas.fp_inv]
inputs = { a = "fp" }
body = "return 1 / a"
layouts = ["8x1", "4x1"]
[formulas.ratios]
inputs = { a = "fp", b = "fp" }
body = "return a / (3*b + 1) + 1 / (a*b)"
layouts = ["8x1", "4x1"]
[formulas.reciprocal]
inputs = { a = "fp2" }
body = "return fp2(a[0], -a[1]) * (1 / (a[0]^2 + a[1]^2))"
equals = "a^-1"
layouts = ["8x1", "4x1"]
[programs.lone]
inputs = { a = "bytes[fp]" }
outputs = { r = "bytes[fp]", ok = "flag" }
exports = { lone = "single" }
body = """
x, ok = decode(a, fp)
encode(r, 1 / x)
"""
'''
KERNELS = {"ifma": "fp_inv_8x1", "avx2": "fp_inv_4x1"}


def generate(directory, *options):
    (directory / "t.toml").write_text(SPEC)
    assert main(["gen", str(directory / "t.toml"), "--out", str(directory), "--no-run", *X86, *options]) == 0
    return directory / "t"


@pytest.fixture(scope="module")
def inverse(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("inversion"), "--only", "fp_inv,lone")


def verdict_after(folder, copy, target, edit, lone=False):
    source = shutil.copytree(folder, copy) / f"t_{target}.S"
    text = source.read_text()
    body = re.search(
        rf"^LG_ROUTINE\(lg_t_divsteps_{'lone_' if lone else target}.*?\n(.*?\tret\n)", text, re.S | re.M
    )
    assert edit(body[1]) != body[1]
    source.write_text(text[: body.start(1)] + edit(body[1]) + text[body.end(1) :])
    only = ["lone" if lone else KERNELS[target]]
    (verdict,) = prove_folder(copy, targets=[target], only=only, claims=[RESULTS], run=False)
    return verdict


def test_quotients_of_polynomials_and_in_an_extension_are_proved(tmp_path):
    verdicts = prove_folder(generate(tmp_path), only=["8x1", "4x1", "lone"], claims=[RESULTS], run=False)
    assert {verdict.status for verdict in verdicts} == {"proved"}, verdicts
    assert sum(bool(re.search("inv|ratios|reciprocal|lone", verdict.symbol)) for verdict in verdicts) >= 8


def test_the_inverse_of_something_else_is_not_proved(inverse, tmp_path):
    spec = shutil.copytree(inverse, tmp_path / "t") / "spec.toml"
    spec.write_text(spec.read_text().replace("1 / a", "1 / (a + 1)"))
    (verdict,) = prove_folder(spec.parent, only=["fp_inv_8x1"], claims=[RESULTS], run=False)
    assert verdict.status == "not proved" and "may differ from the formula" in verdict.reason


def last(old, new):
    return lambda body: new.join(body.rsplit(old, 1))


def narrow_sign_of_zeta(body):
    """Of the first step's two signs, one is zeta's, and the other that of the rotated g."""
    rotated = re.findall(r"vprorq \$1,\S+,(\S+)", body)[0]
    return re.sub(rf"vpsraq \$63,(?!{rotated},)", "vpsraq $8,", body, count=1)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        # Random inputs need far fewer steps than the worst one, so no test would notice.
        (lambda body: re.sub(r"cmp \$7,", "cmp $6,", body), "180 divsteps are not known to be enough"),
        (lambda body: body.replace("K(ones", "8+K(ones", 1), "does not start from"),
        (lambda body: body.replace("vprorq $1,", "vprorq $2,", 1), "what should follow from divstep 1"),
        # The samples that find the steps have a small zeta, so only the proof of each step sees this.
        (narrow_sign_of_zeta, "not modelled"),
        (lambda body: body.replace("vpsraq $30,", "vpsrlq $30,", 1), "may not follow the matrix"),
        (last("vpsraq $30,", "vpsrlq $30,"), "e may not follow the matrix"),
        (last("vpsraq $63,", "vpsrlq $63,"), "d may not take the sign of f"),
        (last("\tret", "\tmovq $0,1208(%rdi)\n\tret"), "outside the state"),
        (last("\tret", "\tmovq $0,408(%rdi)\n\tret"), "lanes of the inversion are not all alike"),
        (last("\tadd $1,", "\tcmp $3,%rsi; jne 99f; movq $0,(%rdi); 99: add $1,"), "rounds of the inversion"),
    ],
)
def test_a_fault_is_named(inverse, tmp_path, edit, reason):
    verdict = verdict_after(inverse, tmp_path / "t", "ifma", edit)
    assert verdict.status == "not proved" and reason in verdict.reason, verdict


def first(old, new):
    return lambda body: body.replace(old, new, 1)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (first("cmp $7,", "cmp $6,"), "180 divsteps are not known to be enough"),
        (first("K(identity", "8+K(identity"), "a matrix that changes nothing"),
        (last("vprorq $1,", "vprorq $2,"), "what should follow from divstep 30"),
        (narrow_sign_of_zeta, "not modelled"),
        (first("vpsraq $30,", "vpsrlq $30,"), "f may not follow the matrix"),
        (last("vpsrlq $16,", "vpsrlq $18,"), "the matrix may not be that of the divsteps"),
        (last("vpsraq $30,", "vpsrlq $30,"), "d may not take the sign of f"),
        (last("vpsraq $63,", "vpsrlq $63,"), "d may not take the sign of f"),
    ],
)
def test_a_fault_in_inverting_a_lone_element_is_named(inverse, tmp_path, edit, reason):
    verdict = verdict_after(inverse, tmp_path / "t", "ifma", edit, lone=True)
    assert verdict.status == "not proved" and reason in verdict.reason, verdict


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 120), marks=pytest.mark.full)], ids=len)
def test_a_mutant_that_is_proved_passes_the_check_too(inverse, tmp_path, seeds):
    survivors = 0
    for seed in seeds:
        target, copy = list(KERNELS)[seed % 2], tmp_path / str(seed)
        edit = partial(mutate, rng=Random(seed), variants=vector_variants, pattern=r"\tv")
        verdict = verdict_after(inverse, copy, target, edit, lone=seed % 4 > 1)
        if verdict.status == "proved":
            survivors += 1
            check_folder(copy, targets=[target], effort=4)
        shutil.rmtree(copy)
    assert survivors <= len(seeds) // 8
