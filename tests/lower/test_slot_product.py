"""Kernels in slots that call one routine for their Montgomery products."""

import random

import pytest

from .formulas import formula, load, sampled
from .oracle import lower
from .programs import check_export, program
from .test_slotted import check_kernels, record_text, with_decisions

# Four limbs leave these five spare bits, and three.
PRIMES = (0x6A09E667F3BCC908B2FB1366EB55, 0x1B7E151628AED2A6ABF7158809D47)
KERNEL = "kernel_f_across"
BODIES = (
    "P = a[0]*b[0] - a[1]*b[1]\nreturn r4(P*a[2], (3*P)*(2*b[2]), P^2, P*b[3]), P",
    "return r4((7*a[0])*(7*b[0]), (a[1] - 5*b[1])^2, (40*a[2])*x, a[3]*b[3]), x",
    "P = (7*a[0])*(2*b[0])\nP = (7*P)*(2*P)\nreturn r4((6*P)^2, b[0], P, 1), 9*P - a[0]",
)


def plan_of(body, prime):
    calls = "a, b, x, _ = decode(s, r4, r4, fp)\na, x = f(a, b, x)\nencode(r, a, x)"
    caller = program("main", "s:bytes[9*fp]", "r:bytes[5*fp]", calls, ["single"])
    text = record_text(prime, [4], formula(body, "a:r4 b:r4 x", ()), caller)
    return lower(load(text, targets=["avx2"], radix=29), "avx2", ["main"])


def shared(plan):
    return with_decisions(plan, KERNEL, {"round code": "shared"})


def rounds(plan):
    return sorted(name for name in plan.module.functions() if name.startswith("round_"))


@pytest.mark.parametrize("case", sampled(range(6), 1))
def test_light_and_heavy_rounds_are_right_at_the_ends_of_their_bounds(case):
    plan, rng = shared(plan_of(BODIES[case % 3], PRIMES[case % 2])), random.Random(case)
    assert rounds(plan)
    check_export(plan, "main", rng)
    for _ in range(20):
        check_kernels(plan, "f", rng)


def test_a_short_spec_is_inline_and_else_light_rounds_have_one_routine():
    plan = plan_of("return r4(a[0]^2*b[0], (a[1] - b[1])^2*x, a[2], b[2]), x", PRIMES[0])
    assert len(plan.module.packings[KERNEL].packed.rounds) == 2
    assert (len(rounds(plan)), len(rounds(shared(plan)))) == (0, 1)
