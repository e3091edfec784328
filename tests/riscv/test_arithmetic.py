"""Fully reduced arithmetic at every radix, and what it costs for CSIDH-512."""

from random import Random

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec

from ..lower.formulas import load, random_formula, random_prime, sampled, spec_text
from ..lower.oracle import check_plan, lower
from .machine import Machine

ROWS = (
    "fp_mul_wide",
    "fp_sqr_wide",
    "fp_reduce_wide",
    "fp_reduce_sum",
    "fp_add",
    "fp_sub",
    "fp_mul",
    "fp_sqr",
)
# The published cycles of the first six rows, and then the goals for the last two.
LIMITS = {
    ("rv64", 64): (608, 440, 730, 107, 163, 143, 1120, 940),
    ("rv64-ise64", 64): (371, 371, 469, 107, 163, 143, 640, 570),
    ("rv64", 57): (625, 398, 818, 112, 148, 139, 1000, 830),
    ("rv64-ise57", 57): (303, 216, 389, 104, 132, 123, 520, 440),
}
PRIMES = [
    "3",
    "2^57 - 13",
    "2^64 - 59",
    "2^64 + 13",
    "2^114 - 11",
    "2^128 - 159",
    "2^256 - 2^32 - 977",
    "2^521 - 1",
]
VARIANTS = [("rv64", 64), ("rv64", 57), ("rv64-ise57", 57), ("rv64", 60), ("rv64", 16), ("rv64", 33)]


def with_steps(prime, target, radix):
    text = f'format = 1\nuse = ["fp-steps"]\nfields.fp.modulus = "{prime}"\n'
    return load(text, targets=[target], radix=radix)


@pytest.mark.parametrize(("target", "radix"), LIMITS)
def test_csidh_512_is_within_its_cycles_and_its_integer_products_are_exact(built, target, radix):
    spec = load_spec("csidh512", targets=[target], radix=radix)
    made = built(spec, target, *ROWS)
    counts = [made.costs.counts(f"{row}_1x1") for row in ROWS]
    assert [
        row for row, c, most in zip(ROWS, counts, LIMITS[target, radix], strict=True) if c["cycles"] > most
    ] == []

    def limbs(value, count):
        return bytearray(
            b"".join((value >> radix * k & 2**radix - 1).to_bytes(8, "little") for k in range(count))
        )

    machine, n = Machine(made.code), -(-511 // radix)
    for a, b in ((spec.prime - 1, spec.prime - 1), (2**510 - 1, Random(0).randrange(spec.prime))):
        product, reduced = limbs(0, 2 * n), limbs(0, n)
        machine.call("fp_mul_wide_1x1", product, limbs(a, n), limbs(b, n))
        assert product == limbs(a * b, 2 * n)
        machine.call("fp_mul_1x1", reduced, limbs(a, n), limbs(b, n))
        assert reduced == limbs(a * b * pow(2, -radix * n, spec.prime) % spec.prime, n)
        assert machine.executed == counts[ROWS.index("fp_mul")]["instructions"]


@pytest.mark.parametrize("variant", sampled(VARIANTS, 2))
@pytest.mark.parametrize("prime", PRIMES)
def test_every_operation_keeps_its_bounds(prime, variant):
    target, radix = variant
    # Columns of radix 60 overflow, so it multiplies in a loop, as does radix 16 on a long prime.
    only = (*ROWS[3 if radix in (16, 60) else 0 :], "fp_add_wide", "fp_inv_1x1")
    check_plan(lower(with_steps(prime, target, radix), target, only), trials=3)


@pytest.mark.parametrize("variant", sampled(VARIANTS[:4], 1))
def test_a_large_prime_multiplies_in_a_loop(built, variant):
    target, radix = variant
    spec = load_spec("2^1279 - 1", targets=[target], radix=radix)
    check_plan(lower(spec, target, ["fp_mul", "fp_sqr"]))
    assert built(spec, target, "fp_mul_1x1").costs.counts("fp_mul_1x1")["bytes"] < 6000


@pytest.mark.parametrize("seed", sampled(range(24), 3))
def test_a_random_formula_keeps_its_bounds_and_its_scale(seed):
    rng = Random(seed)
    prime, (target, radix) = random_prime(rng), VARIANTS[seed % len(VARIANTS)]
    spec = load(spec_text(prime, random_formula(rng, prime)), targets=[target], radix=radix)
    check_plan(lower(spec, target, ["f"]), trials=4)


def test_any_formula_may_have_unreduced_parameters():
    text = """format = 1
        fields.fp.modulus = "2^127 - 1"
        [formulas.f]
        inputs = { t = "fp", a = "fp" }
        outputs = { r = "fp", s = "fp", u = "fp" }
        body = "return t*a - 3, a, (t + a)^2"
        unreduced = { t = "product", r = "product", s = "sum", u = "product" }
    """
    check_plan(lower(load(text, targets=["rv64"]), "rv64", ["f"]), trials=6)
    assert lower(load(text, targets=["rv64"]), "c", ["f"]).module.exports == {}
    for old, new, cause in [
        ('s = "sum"', 's = "half"', "unknown kind 'half'"),
        ('s = "sum"', 'x = "sum"', "unknown key 'x'"),
        ("unreduced", 'arrays = ["plain"]\nunreduced', "no arrays"),
    ]:
        with pytest.raises(UserError, match=cause):
            load(text.replace(old, new), targets=["rv64"])


@pytest.mark.parametrize("radix", [15, 61, 63, 65, 25.5])
def test_a_radix_that_cannot_work_is_refused(radix):
    with pytest.raises(UserError, match="the radix on rv64 is"):
        load_spec("101", targets=["rv64"], radix=radix)


def test_an_unreduced_product_that_needs_a_loop_is_refused():
    with pytest.raises(UserError, match=r"fp_mul_wide.unreduced: .* 9 limbs of 60 bits"):
        lower(with_steps("2^521 - 1", "rv64", 60), "rv64", ["fp_sqr_wide"])


def test_a_pinned_method_is_refused():
    with pytest.raises(UserError, match="only one way to multiply"):
        load('format = 1\nfields.fp.modulus = "101"\ntargets.rv64.method = "plain karatsuba 1"')
