"""`check` runs the C of procedures, so a wrong answer, binding or template stops `gen`."""

import ctypes
import subprocess
from pathlib import Path

import pytest

from lanegen.gen.emit import linking

from .test_mistakes import INVERT, NTT


def generate(lanegen, spec, only, *words, target="c"):
    return lanegen("gen", spec, "--target", target, "--only", only, *words)


def failure(outcome):
    assert outcome.status == 1 and not Path("out/my").exists(), outcome
    return outcome.err


def selftest():
    name = f"./{len(list(Path().glob('*.so')))}.so"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-Wpedantic", "-Werror", "out/my/my.c", "-o", name], check=True
    )
    return ctypes.CDLL(Path(name).resolve()).lg_my_selftest()


def test_right_procedures_pass(lanegen, changed):
    spec = changed(more='[answers.invert_mont."no elements"]\na = ""\nr = ""')
    assert (
        "calls agreed with the spec's arithmetic"
        in generate(lanegen, spec, "invert,invert_mont,hash").ok().out
    )
    assert selftest() == 1


def test_a_wrong_known_answer_fails_check_and_the_selftest(lanegen, changed):
    spec = changed("0100003c", "0200003c")
    error = failure(generate(lanegen, spec, "invert"))
    assert "two, zero and one" in error and "expected 0200003c" in error and "found    0100003c" in error
    generate(lanegen, spec, "invert", "--no-run").ok()
    assert selftest() == 0


def test_a_wrong_known_flag_fails(lanegen, changed):
    spec = changed(more=f'[answers.hash.x]\nmsg = ""\ndst = ""\np = "{"00" * 32}"\nreturns = 0')
    assert "the flag is wrong" in failure(generate(lanegen, spec, "hash"))


def test_a_binding_that_fits_but_means_something_else_fails(lanegen, changed):
    spec = changed(INVERT, INVERT + '\nmul = "fp_add"')
    assert "lg_my_invert_mont_c" in failure(generate(lanegen, spec, "invert_mont"))


def break_templates(monkeypatch, old, new):
    render = linking.render_part

    def broken(template, context):
        text = render(template, context)
        assert old in text
        return text.replace(old, new)

    monkeypatch.setattr(linking, "render_part", broken)


@pytest.mark.full
def test_a_template_that_is_wrong_only_in_place_fails(lanegen, changed, monkeypatch):
    start = "$load(on, unit, set);"
    break_templates(monkeypatch, start, f"if (n) r[0] = 0; {start}")
    error = failure(generate(lanegen, changed(), "invert_mont", target="avx2"))
    assert "r, in the memory of a, is wrong" in error


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.full)


@pytest.mark.parametrize(
    ("only", "old", "new"),
    [
        slow("invert_mont", "& mask;", "| (mask & 0);"),
        ("invert_mont", "lane < lanes && j < count", "lane < lanes && j <= count"),
        slow("invert_mont", "n -= count, a += count", "n -= count, a += 0 * count"),
        slow("fp_intt_bitrev", "(column != 0)", "1"),
        slow("fp_ntt", "((size_t)2 << log)", "((size_t)1 << log)"),
        slow("fp_coset_shift", "$mul(on, power, power, step);", ""),
    ],
    ids=["zeros", "overrun", "second table", "order", "work size", "shift"],
)
def test_a_broken_template_fails(lanegen, changed, monkeypatch, only, old, new):
    break_templates(monkeypatch, old, new)
    assert f"lg_my_{only.split('_')[0]}" in failure(generate(lanegen, changed(more=NTT), only, target="avx2"))
