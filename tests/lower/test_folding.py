"""Primes 2^k - c of many shapes: what is chosen for them, and that it is right within every claimed bound."""

import itertools
import random
from dataclasses import replace
from fractions import Fraction

import pytest
from sympy import prevprime

from lanegen.gen.errors import UserError
from lanegen.gen.limb.estimate import MULTIPLYING, operations
from lanegen.gen.limb.folding.columns import can_fold
from lanegen.gen.limb.ir import Store
from lanegen.gen.limb.number import radix_text
from lanegen.gen.lower.folding import exact_radix
from lanegen.gen.spec.load import load_spec
from lanegen.gen.target import INTERLEAVED, KARATSUBAS

from .formulas import formula, load, sampled, spec_text
from .oracle import check_plan, lower, recorded
from .test_inline import BODIES

SLICED = {"ifma": "8x1", "avx2": "4x1", "c": "array"}
SHAPES = [
    "2^255 - 19",
    "2^448 - 2^224 - 1",
    "2^130 - 5",
    "2^256 - 2^32 - 977",
    "2^521 - 1",
    "2^414 - 17",
    "2^127 - 1",
    "2^61 - 1",
    "2^64 - 2^32 + 1",
    "2^192 - 2^64 - 1",
    "2^260 - 149",
    "2^480 - 2^240 - 1",
    "2^607 - 1",
]


def decided(spec, target, changes, only):
    """Lowers with these decisions, wherever a kernel has them. A new one may bring others."""
    schedule = recorded(lower(spec, target, only))
    kernels = {
        name: replace(kernel, decisions={k: v for k, v in changes.items() if is_for(k, kernel.decisions)})
        for name, kernel in schedule.kernels.items()
    }
    kernels = {name: kernel for name, kernel in kernels.items() if kernel.decisions}
    return lower(spec, target, only, replace(schedule, kernels=kernels))


def is_for(key, decisions):
    return ("radix" if key in ("reduction", "carry chains") else key) in decisions


def representation(plan, name):
    return plan.module.exports[name].parameters[0].type.rep


@pytest.mark.parametrize("target", SLICED)
@pytest.mark.parametrize("prime", sampled(SHAPES, 3))
def test_every_function_of_a_special_prime_is_right(prime, target):
    only = [f"fp_{name}_{SLICED[target]}" for name in ("mul", "sqr", "sub")]
    check_plan(lower(load_spec(prime), target, [*only, "fp_mul_array"]), trials=4)


@pytest.mark.parametrize("target", SLICED)
@pytest.mark.parametrize("shape", sampled(list(BODIES), 3))
def test_awkward_formulas_fold(shape, target):
    text = spec_text(2**130 - 5, formula(BODIES[shape], layouts=["8x1", "4x1"], arrays=["plain"]))
    check_plan(lower(load(text, targets=[target], radix=43.4 if target == "ifma" else 26), target, ["f"]))


@pytest.mark.parametrize("seed", sampled(range(100), 12))
def test_random_primes_at_random_radices(seed):
    rng = random.Random(seed)
    bits, target = rng.randrange(60, 330), rng.choice(["ifma", "avx2"])
    offset = rng.choice([0, 1 << rng.randrange(bits // 2), rng.getrandbits(rng.randrange(1, bits // 2))])
    prime = prevprime((1 << bits) - offset)
    assert can_fold(prime)
    radix = rng.randrange(30, 51) if target == "ifma" else rng.randrange(20, 28)
    body = "x = (a - b)*(a + b) - b^2\nreturn 121666*x - a, x*x - 3*a*b"
    text = spec_text(prime, formula(body, layouts=[SLICED[target]], arrays=["plain"]))
    plan = lower(load(text, targets=[target], radix=radix + rng.choice([0.3, 0.5, 0.9])), target, ["f"])
    assert representation(plan, f"f_{SLICED[target]}").folds
    check_plan(plan, seed, trials=4)


@pytest.mark.parametrize("method", ["schoolbook", *KARATSUBAS])
@pytest.mark.parametrize(
    "case",
    sampled(
        [
            ("2^255 - 19", "avx2", 25.5),
            ("2^414 - 17", "avx2", 25.875),
            ("2^414 - 17", "ifma", 46),
            ("2^448 - 2^224 - 1", "avx2", 28),
        ],
        1,
    ),
)
def test_every_karatsuba_is_right_or_refused(case, method):
    prime, target, radix = case
    spec = load_spec(prime, targets=[target], radix=radix)
    only = [f"fp_{name}_{SLICED[target]}" for name in ("mul", "sqr")]
    if method == INTERLEAVED and not radix % 1:
        # Nine limbs do not pair up, and 2^224 + 1 is not one limb.
        with pytest.raises(UserError, match="no room"):
            decided(spec, target, {"method": method}, only)
        return
    check_plan(decided(spec, target, {"method": method, "squaring": method}, only), trials=3)


@pytest.mark.parametrize("chains", range(1, 11))
def test_any_number_of_carry_chains_is_right(chains):
    spec = load_spec("2^255 - 19", targets=["avx2"], radix=25.5)
    plan = decided(spec, "avx2", {"carry chains": str(chains)}, ["fp_mul_4x1"])
    assert representation(plan, "fp_mul_4x1").chains == chains
    check_plan(plan)


@pytest.mark.parametrize("target", ["ifma", "avx2"])
@pytest.mark.parametrize(
    ("prime", "folds"),
    [
        ("2^255 - 19", True),
        ("2^256 - 2^224 + 2^192 + 2^96 - 1", False),
        ("2^256 - 0x14551231950b75fc4402da1732fc9bebf", False),
    ],
)
def test_folding_is_chosen_where_it_pays(prime, folds, target):
    name = f"fp_mul_{SLICED[target]}"
    assert representation(lower(load_spec(prime), target, [name]), name).folds == folds


def test_a_schedule_may_ask_for_montgomery_form():
    plan = decided(load_spec("2^255 - 19"), "avx2", {"reduction": "montgomery"}, ["fp_mul_4x1"])
    assert not representation(plan, "fp_mul_4x1").folds
    check_plan(plan)


def test_limbs_lie_where_the_paper_puts_them():
    plan = lower(load_spec("2^414 - 17", targets=["avx2"], radix=25.875), "avx2", ["fp_add_4x1"])
    positions = representation(plan, "fp_add_4x1").positions
    assert positions == (0, 26, 52, 78, 104, 130, 156, 182, 207, 233, 259, 285, 311, 337, 363, 389)


def test_a_radix_reads_back_from_its_text():
    for limbs in range(2, 25):
        for span in (521, 522, 530):
            radix = Fraction(span, limbs)
            if radix * (limbs - 1) < 521:
                assert exact_radix(2**521 - 1, float(radix_text(radix))) == radix


@pytest.mark.parametrize(
    ("prime", "radix"), [("2^256 - 2^224 + 2^192 + 2^96 - 1", 25.6), ("2^521 - 1", 30.7)]
)
def test_a_fractional_radix_that_cannot_work_is_refused(prime, radix):
    with pytest.raises(UserError, match=r"targets\.avx2\.radix.*cannot work"):
        lower(load_spec(prime, targets=["avx2"], radix=radix), "avx2", ["fp_mul_4x1"])


@pytest.mark.parametrize("method", [name for name in KARATSUBAS if name.startswith(("plain", "refined"))])
def test_karatsuba_is_right_in_montgomery_form(method):
    spec = load_spec("2^256 - 2^224 + 2^192 + 2^96 - 1", targets=["avx2"], radix=24)
    check_plan(decided(spec, "avx2", {"method": method}, ["fp_mul_4x1"]))


def pinned(prime, settings):
    return load(spec_text(prime, f"[targets]\n{settings}\n"))


def test_a_spec_pins_the_method_and_the_resolved_spec_keeps_it():
    spec = load(pinned(2**255 - 19, 'avx2 = { radix = 25.5, method = "plain karatsuba 2" }').resolved)
    plan = lower(spec, "avx2", ["fp_mul"])
    assert plan.entries["layout_4x1"][1].made["radix"] == "25.5"
    methods = {
        name: plan.entries[f"fp_mul_{name}"][1].made["method"] for name in ("4x1", "2x2", "mont_array")
    }
    assert methods == {"4x1": "plain karatsuba 2", "2x2": "schoolbook", "mont_array": "plain karatsuba 2"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('ifma = { radix = 51, method = "refined karatsuba 1" }', r"ifma\.method.*cannot work"),
        ('ifma = { method = "refined karatsuba 4" }', r"ifma\.method.*did you mean"),
        ("ifma = { method = 2 }", r"ifma\.method"),
        ("ifma = { radix = nan }", r"ifma\.radix.*16 to 52"),
        ("ifma = { radix = 52.5 }", r"ifma\.radix.*16 to 52"),
        ("rv64 = { radix = 25.5 }", r"rv64\.radix.*whole number"),
    ],
)
def test_a_pin_that_cannot_work_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        lower(pinned(2**255 - 19, settings), "ifma", ["fp_mul_8x1"])


def test_a_schedule_with_no_word_of_folding_replays_in_montgomery_form():
    plan = decided(load_spec("2^255 - 19"), "avx2", {"radix": "29"}, ["fp_mul_4x1"])
    assert not representation(plan, "fp_mul_4x1").folds


@pytest.mark.parametrize("target", ["ifma", "avx2"])
@pytest.mark.parametrize("constant", [121666, -121665])
def test_a_short_constant_costs_one_row(constant, target):
    name = f"f_{SLICED[target]}"
    plan = lower(
        load(spec_text(2**255 - 19, formula(f"return {constant}*a", layouts=[SLICED[target]]))),
        target,
        [name],
    )
    check_plan(plan, trials=4)
    stored = (step.value for step in plan.module.exports[name].function.body if isinstance(step, Store))
    assert sum(value.op in MULTIPLYING for value in operations(stored)) <= 11


def test_both_orders_of_a_split_multipliers_halves_are_right():
    for prime, halves in itertools.product(("2^255 - 19", "2^130 - 5"), ("nested", "apart")):
        check_plan(decided(load_spec(prime), "ifma", {"halves": halves}, ["fp_mul_8x1"]), trials=3)
