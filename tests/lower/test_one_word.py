"""Array functions over a prime of one word multiply the caller's words as they are."""

import itertools
import random
from pathlib import Path

import pytest
from sympy import nextprime, prevprime

from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.plan import Plan
from lanegen.gen.schedule.model import KernelSchedule, Schedule
from lanegen.gen.spec.load import load_spec
from lanegen.gen.target import AVX2

from ..targets import X86
from .formulas import formula, load, sampled, spec_text
from .oracle import check_plan, lower

BABY_BEAR, MERSENNE, GOLDILOCKS = 2**31 - 2**27 + 1, 2**31 - 1, 2**64 - 2**32 + 1
PRIMES = [BABY_BEAR, GOLDILOCKS, MERSENNE, 3, 3329, nextprime(2**30), 2**61 - 1, 2**64 - 59]
BODIES = [
    ("return a * b", "a:fp4 b:fp4"),
    ("return a*b - 5*b + 7, 100000*a - b, 4", "a b"),
    ("return (a - b) * (a + 3*b)", "a b"),
]


def elements(plan, name):
    return plan.entries[name][1].made.get("elements", "limbs")


@pytest.mark.parametrize("prime", sampled([*PRIMES, *(prevprime(1 << bits) for bits in range(4, 65, 3))], 3))
def test_products_are_right_at_the_edges(prime):
    edges = [0, 1, 2, prime // 2, prime - 2, prime - 1, (2**32 - 1) % prime, 2**32 % prime]
    pairs = list(itertools.product(edges, repeat=2))[1:]
    for target, (name, scale) in itertools.product(
        ("ifma", "avx2", "c"), (("fp_mul_array", 1), ("fp_mul_mont_array", pow(2, -64, prime)))
    ):
        module = lower(load_spec(hex(prime), targets=[target]), target, [name]).module
        assert module.exports[name].details["radix"] == 32 or prime not in PRIMES[:6]
        a, b = (
            bytearray(b"".join(x.to_bytes(8, "little") for x in side)) for side in zip(*pairs, strict=True)
        )
        Interpreter(module.target.lanes, module.functions()).call(name, a, a, b, len(pairs))
        assert a == b"".join((x * y * scale % prime).to_bytes(8, "little") for x, y in pairs)


@pytest.mark.parametrize("prime", sampled(PRIMES, 2))
@pytest.mark.parametrize(("body", "inputs"), BODIES)
def test_formulas_keep_their_bounds(prime, body, inputs):
    spec = load(spec_text(prime, formula(body, inputs, [], ["plain", "mont"])))
    plan = lower(spec, random.Random(prime).choice(["ifma", "avx2"]), ["f"])
    check_plan(plan, trials=1)
    assert elements(plan, "f_array") == "one word" or prime not in (BABY_BEAR, MERSENNE)


@pytest.mark.parametrize(
    ("prime", "body"),
    [
        (2**32 - 5, "return a * b"),
        (nextprime(3**40), "return a * b"),
        (BABY_BEAR, "return a / b"),
        (BABY_BEAR, "return a * a * b"),
    ],
)
def test_what_does_not_suit_stays_in_limbs(prime, body):
    plan = lower(load(spec_text(prime, formula(body, "a b", [], ["plain"]))), "avx2", ["f"])
    assert elements(plan, "f_array") == "limbs"


def test_a_schedule_that_was_made_for_limbs_replays():
    spec, name = load_spec(hex(BABY_BEAR)), "fp_mul_array"
    fingerprint, _ = lower(spec, "avx2", [name]).entries[name]
    stored = KernelSchedule(fingerprint, {"code": "inline", "radix": "29"}, {})
    plan = Plan(spec, AVX2, Schedule("avx2", {name: stored}), False)
    plan.lower(name)
    plan.finish()
    assert (elements(plan, name), plan.module.exports[name].details["radix"]) == ("limbs", 29)


@pytest.mark.parametrize("prime", sampled(PRIMES[:3], 0))
def test_it_is_checked_and_proved(lanegen, prime):
    formulas = [formula(*each, [], ["plain", "mont"], f"f{i}") for i, each in enumerate(BODIES)]
    Path("t.toml").write_text(spec_text(prime, *formulas))
    lanegen("gen", "t.toml", "--only", "f0,f1,f2,fp_mul_array,fp_sub_array", "--syntax", "gas", *X86).ok()
    lanegen("prove", "out/t").ok()
