"""Lowered functions compute their field DAG, within every bound that they claim."""

import random

import pytest

from lanegen.gen.limb import scaling
from lanegen.gen.limb.interpret import Violation
from lanegen.gen.limb.interval import Interval
from lanegen.gen.limb.ir import Op, Value, walk
from lanegen.gen.limb.modular import multiply
from lanegen.gen.lower.radix import SUM_RADIX, radices
from lanegen.gen.spec.load import load_spec
from lanegen.gen.target import TARGETS

from .formulas import LAYOUTS, formula, load, random_spec, sampled, spec_text
from .oracle import check_plan, lower

# Two bits short of two full IFMA limbs: the least room that a contract can have. It does not fold.
TIGHT = 2**102 - 2**70 - 77
BODIES = {
    "cancellation": "return (a + b)*(a - b) - a*a + b*b, a - a",
    "doubling": "x = a*b\n" + "x = x + x\n" * 40 + "return x*x",
    "heavy sum": "return " + " - ".join(f"64*((a + {i})*b)" for i in range(12)),
    "large factors": "return 121666*a - 513*b + 2^90, -a",
    "unused input": "return a, 7",
    "inverse of a sum": "return 1/(a*b - 5) + 1/b",
    "running total": "s = b\n" + "s = s + a\na = a*s\n" * 16 + "return a, s",
    "running total of products": "s = b\n" + "s = s - a*a\na = a*s\n" * 16 + "return a, s",
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("shape", BODIES)
def test_awkward_formulas(shape, target):
    layouts = random.Random(shape).sample(LAYOUTS[:7], 2) + random.Random(shape).sample(LAYOUTS[7:], 2)
    spec = load(spec_text(TIGHT, formula(BODIES[shape], layouts=layouts, arrays=["plain", "mont"])))
    check_plan(lower(spec, target, ["f"]))


@pytest.mark.parametrize("seed", sampled(range(250), 30))
def test_random_formulas(seed):
    rng = random.Random(seed)
    target = rng.choice(["ifma", "ifma", "avx2", "avx2", "c"])
    allowed = radices(TARGETS[target])
    spec = random_spec(
        rng, targets=[target], radix=rng.choice([None, None, allowed[-1], rng.choice(allowed)])
    )
    check_plan(lower(spec, target, ["f"]), seed)


@pytest.mark.parametrize("target", ["ifma", "avx2"])
def test_every_radix_works(target):
    for radix in radices(TARGETS[target]):
        spec = load_spec("2^89 - 1", targets=[target], radix=radix)
        check_plan(lower(spec, target, ["fp_mul", "fp_sub"]), radix, trials=1)


@pytest.mark.parametrize(
    ("body", "wide"), [("a + b", True), ("a - b", True), ("-a", True), ("-a - b", False), ("2*a + b", False)]
)
def test_arrays_of_light_sums_use_wide_limbs_and_no_multiplier(body, wide):
    plan = lower(load(spec_text(TIGHT, formula(f"return {body}", arrays=["plain"]))), "avx2", ["f_array"])
    check_plan(plan, trials=10)
    steps = (step for function in plan.module.functions().values() for step in walk(function.body))
    assert any(isinstance(step, Value) and step.op is Op.MUL for step in steps) != wide
    assert (plan.module.exports["f_array"].details["radix"] == SUM_RADIX) == wide


@pytest.mark.parametrize("step", ["a = a*b + a", "b = b + a\na = a*b", "b = b + a*a\na = a*b"])
def test_ten_times_the_formula_gives_about_ten_times_the_code(step):
    def size(repeats: int) -> int:
        text = spec_text(TIGHT, formula(f"{step}\n" * repeats + "return a", layouts=["4x2"]))
        return len(lower(load(text), "ifma", ["f_4x2"]).module.exports["f_4x2"].function.body)

    assert size(300) < 12 * size(30)


def test_the_oracle_catches_an_unsound_bound(monkeypatch):
    monkeypatch.setattr(multiply, "reduced_bound", lambda rep, *_: Interval(0, rep.prime // 2))
    with pytest.raises(Violation):
        check_plan(lower(load_spec(hex(TIGHT)), "ifma", ["fp_mul_8x1"]))


def test_the_oracle_catches_a_wrong_sum(monkeypatch):
    monkeypatch.setattr(scaling, "signed_bits", lambda value: [(0, 1)])
    with pytest.raises((Violation, AssertionError), match="fp_sub"):
        check_plan(lower(load_spec(hex(TIGHT)), "avx2", ["fp_sub_array"]))
