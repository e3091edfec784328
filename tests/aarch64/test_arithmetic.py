"""Deferred reduction on whole words: every bound holds, and it saves what it should."""

from random import Random

import pytest
from sympy import nextprime

from lanegen.gen.backend.aarch64.build import build_aarch64
from lanegen.gen.errors import UserError
from lanegen.gen.schedule.model import KernelSchedule, Schedule
from lanegen.gen.spec.load import load_spec

from ..lower.formulas import formula, load, random_formula, random_prime, sampled, spec_text
from ..lower.oracle import check_plan, lower, recorded

PRIMES = [
    2**255 - 19,
    2**256 - 2**224 + 2**192 + 2**96 - 1,
    2**256 - 2**32 - 977,
    2**521 - 1,
    2**414 - 17,
    2**130 - 5,
    2**192 - 237,
    2**254 - 2**127 + 11,
    2**64 - 59,
    3,
]
TOWER = formula(
    "t0, t1 = a[0]*b[0], a[1]*b[1]\n"
    "c = fp4(t0 + 5*t1, (a[0] + a[1])*(b[0] - b[1]) - t0 - t1)\n"
    "return 3*c^2 - 2*a, 121665*c[0] + b[1], 500*a - 37*b",
    "a:fp4 b:fp4",
    arrays=["plain", "mont"],
)


def lowered(spec, only, **decisions):
    field = recorded(lower(spec, "aarch64", ["fp_add_1x1"])).kernels["field"]
    assert decisions.keys() <= field.decisions.keys()
    kernels = {"field": KernelSchedule(field.fingerprint, field.decisions | decisions, {})}
    return lower(spec, "aarch64", only, Schedule("aarch64", kernels, "mine.toml"))


@pytest.mark.parametrize("prime", sampled(PRIMES, 3))
def test_a_tower_keeps_its_bounds(prime):
    check_plan(lower(load(spec_text(prime, TOWER), targets=["aarch64"]), "aarch64", ["f"]), trials=4)


@pytest.mark.parametrize("seed", sampled(range(60), 3))
def test_a_random_formula_keeps_its_bounds_and_its_scale(seed):
    rng = Random(seed)
    prime = rng.choice([random_prime(rng), random_prime(rng), rng.choice(PRIMES)])
    spec = load(spec_text(prime, random_formula(rng, prime)), targets=["aarch64"])
    check_plan(lowered(spec, ["f"], deferral="apart" if seed % 4 == 3 else "fused"), trials=6)


@pytest.mark.parametrize("reduction", ["folding", "montgomery"])
@pytest.mark.parametrize("deferral", sampled(["none", "apart", "fused"], 1))
def test_every_decision_gives_right_code(deferral, reduction):
    spec = load(spec_text(PRIMES[0], TOWER), targets=["aarch64"])
    check_plan(lowered(spec, ["f_1x1", "fp_inv"], deferral=deferral, reduction=reduction))


def test_unreduced_parameters_work_with_folding():
    spec = load('format = 1\nuse = ["fp-steps"]\nfields.fp.modulus = "2^255 - 19"\n', targets=["aarch64"])
    check_plan(lower(spec, "aarch64", ["fp_mul_wide", "fp_sqr_wide", "fp_reduce_wide", "fp_reduce_sum"]))


def test_a_product_in_fp2_takes_one_reduction_for_each_coefficient():
    """Of 6 words: a product takes 72 multiplications, and so does a reduction."""
    body = "t0, t1 = a[0]*b[0], a[1]*b[1]\nreturn fp2(t0 - t1, (a[0] + a[1])*(b[0] + b[1]) - t0 - t1)"
    spec = load(spec_text(nextprime(3**240), formula(body, "a:fp2 b:fp2")), targets=["aarch64"])

    def multiplies(deferral):
        built = build_aarch64(lowered(spec, ["f_1x1"], deferral=deferral).module)
        return built.costs.counts("f_1x1")["multiplies"]

    assert (multiplies("fused"), multiplies("none")) == ((3 + 2) * 72, (3 + 3) * 72)


def test_only_whole_words_are_a_radix():
    with pytest.raises(UserError, match="aarch64 works on whole words"):
        load_spec("101", targets=["aarch64"], radix=57)
