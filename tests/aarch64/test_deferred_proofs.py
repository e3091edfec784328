"""Kernels with deferred reductions are proved, and not once a routine, a call or a contract is wrong."""

import json
import re
import shutil
from pathlib import Path
from random import Random

import pytest

from ..lower.formulas import formula, random_formula, random_prime, sampled, save_as_vendored, spec_text
from .test_arithmetic import PRIMES

pytestmark = pytest.mark.skipif(
    not shutil.which("aarch64-linux-gnu-gcc"), reason="the AArch64 cross compiler is not installed"
)

KARATSUBA = formula(
    "t0, t1 = a[0]*b[0], a[1]*b[1]\nreturn fp2(t0 - t1, (a[0] + a[1])*(b[0] + b[1]) - t0 - t1)", "a:fp2 b:fp2"
)
SOURCE, MANIFEST = Path("out/mine/mine_aarch64.S"), Path("out/mine/manifest.json")


def generate(lanegen, prime, text):
    save_as_vendored(Path("mine.toml"), spec_text(prime, text))
    lanegen("gen", "mine.toml", "--target", "aarch64", "--only", "f_1x1", "--no-run").ok()


def prove(lanegen):
    return lanegen("prove", "out/mine", "--only", "f_1x1", "--claim", "results", "--no-run")


def in_routine(summary, old, new):
    def mutate():
        before, found, after = SOURCE.read_text().partition(summary)
        assert found and re.search(old, after.partition("\tret")[0])
        SOURCE.write_text(before + found + re.sub(old, new, after, count=1))

    return mutate


def in_contracts(change):
    def mutate():
        def visit(node):
            if node.get("kind") == "words":
                change(node)
            return node

        MANIFEST.write_text(json.dumps(json.loads(MANIFEST.read_text(), object_hook=visit)))

    return mutate


def without_offset():
    """The routine and its contract still agree, and the sum is the same modulo p. But it may be negative."""
    in_routine("r = a - b + 2^128 p", r"adds (x\d+,x\d+),x\d+", r"adds \1,xzr")()
    in_routine("r = a - b + 2^128 p", r"adc (x\d+,x\d+),x\d+", r"adc \1,xzr")()
    in_contracts(lambda entry: entry["terms"].__setitem__(-1, "0x0"))()


def narrow_operands(entry):
    for operand in entry["operands"] if not entry["wraps"] else ():
        operand[1] = hex(int(operand[1], 16) >> 8)


MUTATIONS = {
    "a sum that may be negative": (without_offset, "it may have wrapped"),
    "a lost borrow": (in_routine("r = a - b - c modulo", "sbcs", "subs"), "may differ from its contract"),
    "a lost carry in a factor": (
        in_routine("(a + b) * (c + d) modulo", "adc ", "add "),
        "may differ from its contract",
    ),
    "a lost carry in a reduction": (in_routine("/ 2^128 modulo p", "adcs", "adds"), "in lg_mine_reduced"),
    "an operand beyond its contract": (in_contracts(narrow_operands), "an operand of a round"),
    "a wrong scale": (in_contracts(lambda e: e.update(shift=e["shift"] // 2)), "in lg_mine_reduced"),
}


@pytest.mark.parametrize("mutation", sampled(list(MUTATIONS), 1))
def test_karatsuba_is_proved_and_its_mutant_is_not(lanegen, mutation):
    generate(lanegen, 3**78 + 44, KARATSUBA)
    prove(lanegen).ok()
    mutate, reason = MUTATIONS[mutation]
    mutate()
    assert reason in prove(lanegen).out


@pytest.mark.parametrize("seed", sampled(range(10), 0))
def test_a_random_formula_is_proved(lanegen, seed):
    rng = Random(seed)
    prime = PRIMES[seed // 2] if seed % 2 else random_prime(rng)
    generate(lanegen, prime, re.sub(r"layouts = .*", 'layouts = ["1x1"]', random_formula(rng, prime)))
    prove(lanegen).ok()


def test_a_square_less_an_element_is_proved_where_the_fold_splits_a_word(lanegen):
    text = formula("return a^2 + b^2 - (3617*c*d + 1)", "a:fp b:fp c:fp d:fp")
    generate(lanegen, 2**414 - 17, text)
    prove(lanegen).ok()


STRAIGHT = """format = 1
fields.fp.modulus = "{}"

[formulas.step]
inputs = {{ a = "fp", b = "fp" }}
outputs = {{ r = "fp", s = "fp" }}
body = '''
aa, d = (a + b)^2, (a - b)*a
return aa*d, (aa - d)*(aa + 121665*d) - b
'''

[programs.run]
inputs = {{ x = "bytes[{size}]", y = "bytes[{size}]" }}
outputs = {{ r = "bytes[{size}]" }}
exports = {{ run = "single" }}
body = '''
a, b = fp(decode_integer(x)), fp(decode_integer(y))
for _ in range(2):
    a, b = step(a, b)
encode(r, select(a == 0, a, b))
'''
"""


def generate_straight(lanegen, prime):
    save_as_vendored(Path("mine.toml"), STRAIGHT.format(prime, size=-(-prime.bit_length() // 8)))
    words = "gen", "mine.toml", "--target", "aarch64", "--only", "run"
    lanegen(*words, "--no-run").ok()
    (schedule,) = Path("out/mine").rglob("aarch64.toml")
    schedule.write_text(schedule.read_text().replace('code = "calls"', 'code = "inline"'))
    lanegen(*words, *([] if shutil.which("qemu-aarch64") else ["--no-run"])).ok()
    assert "reduced_" not in SOURCE.read_text()


@pytest.mark.full
@pytest.mark.parametrize("prime", [2**191 - 19, 2**221 - 3])
def test_straight_code_is_proved_and_a_lost_carry_in_it_is_not(lanegen, prime):
    generate_straight(lanegen, prime)
    words = "prove", "out/mine", "--claim", "results", "--no-run"
    lanegen(*words).ok()
    in_routine("kernel_step_each_aarch64):", "adcs", "adds")()
    assert "not proved" in lanegen(*words).out
