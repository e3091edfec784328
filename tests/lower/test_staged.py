"""Kernels of shared rounds compute their field DAG in both storages, and follow their schedules."""

import random
import re
from dataclasses import replace
from unittest.mock import patch

import pytest
from sympy import prevprime

from lanegen.gen.errors import UserError
from lanegen.gen.kernels.shared import demands
from lanegen.gen.limb.folding.columns import can_fold
from lanegen.gen.limb.interpret import Violation
from lanegen.gen.limb.ir import Call, Function, Op, Scalar, Value, walk
from lanegen.gen.limb.order import order
from lanegen.gen.lower.radix import radices
from lanegen.gen.plan import Plan
from lanegen.gen.schedule.replay import Replay
from lanegen.gen.spec.model import Spec
from lanegen.gen.target import TARGETS
from lanegen.gen.unit.buffers import Buffer, place_buffers

from .formulas import formula, load, random_formula, random_prime, sampled, spec_text
from .oracle import check_plan, lower, recorded

# A target, and the layout that takes shared rounds there in each storage.
KINDS = {"ifma rows": "1x8x1", "ifma sliced": "8x1", "avx2 rows": "1x4x1", "avx2 sliced": "4x1"}
ODD_RADICES = {"ifma": (52, 51, 48, 30, 20), "avx2": (31, 30, 29, 28, 27, 20)}
BODIES = {
    "heavy products": "return " + " - ".join(f"64*((a + {i})*(b - c))" for i in range(8)),
    "heavy factors": "x = 64*a + 64*b - 63*c\ny = 2*x + a\nreturn y*y, x*(c - y), 64*(x*x)",
    "growing factors": "return " + ", ".join(f"({k}*a + b)*({k}*c + b)" for k in (1, 2, 3, 6, 7, 14, 15)),
    "cancelling": "return (a + b)*(b + c) - a*b - b*c, (3*a + 3*b)*(a + c) - 3*(a*a) - 3*(b*c)",
    "addends": "return a*b + c, a*c - 64*b - 63*a, 64*(a*a) - c, a - b, -(b*b)",
    "moves": "return b, a, a*b, a*b, 5, c - c",
    "inverses": "return 1/(a*b - c) + 1/b, 1/(7*a - 9*c)",
}


def spec_of(kind: str, prime: int, text: str, radix: int | None = None) -> Spec:
    text = re.sub("layouts = .*\narrays = .*", f'layouts = ["{KINDS[kind]}"]', text)
    return load(spec_text(prime, text), targets=[kind.split()[0]], radix=radix)


def staged(spec: Spec, kind: str, decisions: dict[str, str] | None = None) -> Plan:
    """Lowers `f` to shared rounds, however short it is."""
    target, layout = kind.split()[0], KINDS[kind]
    given = {f"f_{layout}": dict(decisions or {})}
    if "rows" in kind:
        given[f"layout_{layout}"] = {"storage": "rows"}
    else:
        given[f"f_{layout}"]["code"] = "shared"
        if can_fold(spec.prime):
            given[f"layout_{layout}"] = {"reduction": "montgomery"}

    class Given(Replay):
        def decisions(self, kernel, subject):
            made = super().decisions(kernel, subject)
            made.given = given.get(kernel, {})
            return made

    with patch("lanegen.gen.plan.Replay", Given):
        plan = Plan(spec, TARGETS[target], None, reschedule=False)
    for operation in plan.select(["f"]):
        plan.lower(operation)
    # Not every prime of that shape gets the choice to fold.
    given.get(f"layout_{layout}", {}).pop("reduction", None)
    plan.finish()
    return plan


def calls(plan: Plan, kind: str) -> list[Call]:
    body = plan.module.exports[f"f_{KINDS[kind]}"].function.body
    return [step for step in walk(body) if isinstance(step, Call)]


def routine_ops(function: Function) -> list[Op]:
    return [step.op for step in order(function).body if isinstance(step, Value)]


def assert_replays(plan: Plan) -> None:
    again = lower(plan.module.spec, plan.module.target.name, ["f"], recorded(plan))
    assert recorded(again) == recorded(plan)
    assert list(again.module.functions()) == list(plan.module.functions())


def random_wishes(rng: random.Random, plan: Plan, kind: str) -> dict[str, str]:
    """Decisions that are always legal, and that reach the rarer subroutines."""
    packed = plan.module.packings[f"f_{KINDS[kind]}"].packed
    wishes = {"method": "karatsuba"} if "avx2" in kind and rng.random() < 0.6 and limbs(plan) > 1 else {}
    for round_ in packed.rounds:
        options = {
            "products": [("", "carry"), (" left", "shrink"), (" right", "shrink")],
            "reductions": [("", "shrink")],
        }
        for side, how in options.get(round_.kind, []):
            if rng.random() < 0.15:
                wishes[f"tidy {round_.name}{side}"] = how
        if f"spread {round_.name}" in plan.entries[f"f_{KINDS[kind]}"][1].made:
            wishes[f"spread {round_.name}"] = rng.choice("12")
    return wishes


def limbs(plan: Plan) -> int:
    return next(
        x.type for export in plan.module.exports.values() for x in export.parameters if x.type
    ).rep.limbs


@pytest.mark.parametrize("seed", sampled(range(240), 24))
def test_random_formulas(seed):
    rng = random.Random(seed)
    kind, prime = list(KINDS)[seed % 4], random_prime(rng)
    target = kind.split()[0]
    radix = rng.choice([None, rng.choice(ODD_RADICES[target]), rng.choice(radices(TARGETS[target]))])
    spec = spec_of(kind, prime, random_formula(rng, prime), radix)
    plan = staged(spec, kind)
    if rng.random() < 0.6:
        plan = staged(spec, kind, random_wishes(rng, plan, kind))
    check_plan(plan, seed)
    assert_replays(plan)


@pytest.mark.parametrize("seed", sampled(range(280), 28))
def test_heavy_formulas_on_primes_that_fill_their_limbs(seed):
    rng = random.Random(seed)
    kind, body = list(KINDS)[seed % 4], list(BODIES.values())[seed % 7]
    radix = rng.choice(ODD_RADICES[kind.split()[0]])
    spare = rng.choice([2, 2, 5, 6] if "ifma" in kind else [3, 3, 4])
    bits = radix * rng.choice([1, 2, 3, 3, 4, 5] if "ifma" in kind else [1, 2, 3, 5, 8, 9]) - spare
    spec = spec_of(kind, int(prevprime(1 << bits)), formula(body, "a b c"), radix)
    plan = staged(spec, kind)
    if seed % 3 == 0:
        plan = staged(spec, kind, random_wishes(rng, plan, kind))
    check_plan(plan, seed, trials=4)


@pytest.mark.parametrize("radix", [30, 31])
def test_a_heavy_sum_of_spread_products_fits_an_odd_number_of_limbs(radix):
    spec = spec_of("avx2 rows", 2**86 - 35, formula("return 64*(a*b) - 64*(a*a)"), radix)
    plan = staged(spec, "avx2 rows")
    assert any(call.function.endswith("carried_spread") for call in calls(plan, "avx2 rows"))
    check_plan(plan, trials=6)


@pytest.mark.parametrize("kind", ["ifma rows", "avx2 rows"])
def test_sums_in_place_keep_the_widths_apart_when_both_fill_one_vector(kind):
    body = "x = 1/c\nreturn a*b - 64*c + x, a*c + 3*x"
    check_plan(staged(spec_of(kind, 521, formula(body, "a b c")), kind), trials=4)


def test_a_round_that_only_shrinks_is_not_spread():
    with pytest.raises(UserError, match="spread reductions 1: this kernel has no such decision"):
        staged(spec_of("avx2 rows", 103, formula("return a + b")), "avx2 rows", {"spread reductions 1": "2"})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "body",
    ["a*b, b", "fp4(a[1], a[0]), a", "a*b, a*b, a + b", "fp4(a[0]*b[0], b[0])", "a*a[0][0], b*a[0][0]"],
)
def test_an_output_may_be_any_input(kind, body):
    check_plan(staged(spec_of(kind, 2**61 - 1, formula(f"return {body}", "a:fp4 b:fp4")), kind), trials=8)


def test_the_last_round_writes_straight_into_the_output():
    plan = staged(spec_of("avx2 rows", 103, formula("return a*b", "a:fp4 b:fp4")), "avx2 rows")
    assert calls(plan, "avx2 rows")[-1].arguments[0].base == Scalar("out_r", pointer=True)


def test_the_oracle_catches_columns_that_overflow(monkeypatch):
    monkeypatch.setattr(demands._Analysis, "_make_fit", lambda *_: False)
    spec = spec_of("avx2 sliced", 2**89 - 1, formula(BODIES["heavy products"], "a b c"), radix=31)
    with pytest.raises((Violation, AssertionError)):
        check_plan(staged(spec, "avx2 sliced"))


@pytest.fixture(scope="module")
def small() -> Spec:
    return spec_of("avx2 rows", 2**89 - 1, formula("return a*b + c*c, (a + b)*c", "a b c"))


@pytest.mark.parametrize(
    ("decisions", "routine"),
    [
        ({"method": "karatsuba"}, "products_rows28_karatsuba"),
        ({"tidy products 1": "carry"}, "products_rows28_left_carry_carried"),
        ({"tidy products 1 left": "carry"}, "products_rows28_left_carry"),
        ({"tidy products 1 right": "shrink"}, "products_rows28_right_shrink"),
        ({"tidy reductions 1": "shrink"}, "reductions_rows28_shrink"),
        ({"spread reductions 1": "2"}, "reductions_rows28_carry_spread"),
        ({"products 1": "c*c"}, "products_rows28_spread"),
    ],
)
def test_an_edited_decision_is_obeyed(small, decisions, routine):
    plan = staged(small, "avx2 rows", decisions)
    assert routine in {call.function for call in calls(plan, "avx2 rows")}
    assert routine not in staged(small, "avx2 rows").module.subroutines
    check_plan(plan)
    assert_replays(plan)


@pytest.mark.parametrize(
    ("kernel", "key", "value", "cause"),
    [
        ("f_1x4x1", "method", "looped", "possible: schoolbook, karatsuba)"),
        ("f_1x4x1", "code", "inline", "no such decision"),
        ("f_1x4x1", "spread products 1", "2", "no such decision"),
        ("f_1x4x1", "spread reductions 1", "4", "possible: 1, 2)"),
        ("f_1x4x1", "tidy products 1", "shrink", "possible: none, carry)"),
        ("f_1x4x1", "tidy products 1 left", "polish", "possible: none, carry, shrink)"),
        ("f_1x4x1", "tidy reductions 1", "none", "possible: carry, shrink)"),
        ("layout_1x4x1", "storage", "columns", "possible: sliced, rows)"),
    ],
)
def test_an_illegal_decision_names_its_line(small, kernel, key, value, cause):
    schedule = recorded(staged(small, "avx2 rows"))
    entry = schedule.kernels[kernel]
    kernels = {**schedule.kernels, kernel: replace(entry, decisions={**entry.decisions, key: value})}
    with pytest.raises(UserError, match=f"{kernel}: {key}: ") as caught:
        lower(small, "avx2", ["f"], replace(schedule, kernels=kernels))
    assert cause in caught.value.cause


@pytest.mark.parametrize("key", ["tidy products 1", "tidy products 1 left"])
def test_tidying_that_the_bounds_need_cannot_be_refused(key):
    spec = spec_of("avx2 sliced", 2**89 - 1, formula(BODIES["heavy products"], "a b c"), radix=31)
    with pytest.raises(UserError, match=f"{key}: 'none' is not possible"):
        staged(spec, "avx2 sliced", {"products 1": "(a+1)*(b-c)", key: "none"})


@pytest.mark.parametrize("seed", range(5))
def test_buffers_share_room_only_at_different_times(seed):
    rng = random.Random(seed)
    starts = [rng.randrange(40) for _ in range(60)]
    buffers = [Buffer(32 * rng.randint(1, 9), first, first + rng.choice([0, 1, 2, 9])) for first in starts]
    needed = place_buffers(buffers)
    assert needed == max(x.offset + x.size for x in buffers) < sum(x.size for x in buffers) / 2
    for i, x in enumerate(buffers):
        for y in buffers[:i]:
            if x.first <= y.last and y.first <= x.last:
                assert x.offset + x.size <= y.offset or y.offset + y.size <= x.offset


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("times", "small"), [(-2, True), (7, False)])
def test_a_small_addend_has_a_routine_of_its_own(kind, times, small):
    spec = spec_of(kind, 2**241 - 39, formula(f"return a*b + {times}*c", "a b c"), 28)
    plan = staged(spec, kind, {"spread reductions 1": "1"} if "rows" in kind else {})
    reductions = [call.function for call in calls(plan, kind) if call.function.startswith("reductions")]
    assert [name.endswith("small_addend") for name in reductions] == [small]
    check_plan(plan, trials=2)


@pytest.mark.parametrize(
    ("bits", "joined"), [(363, False), (370, False), (371, True), (382, True), (383, False)]
)
def test_a_small_addend_joins_its_product_before_they_are_transposed(bits, joined):
    body = "return a*b - 4*c, a*c + 4*b, 3*a - b*c, a*a - b, b*b + c - 3*a"
    plan = staged(spec_of("ifma rows", int(prevprime(1 << bits)), formula(body, "a b c")), "ifma rows")
    (routine,) = (f for name, f in plan.module.subroutines.items() if name.endswith("small_addend"))
    count = routine_ops(routine).count(Op.SHUFFLE)
    assert (count == 72) == joined, count
    check_plan(plan, trials=4)


@pytest.mark.parametrize("limbs", [1, 2, 3, 5, 8, 9])
def test_half_empty_rounds_are_spread_on_ifma(limbs):
    body = "return a*b, (a + b)*(a - c), b*c + a"
    prime = int(prevprime(1 << 52 * limbs - 35))
    plan = staged(spec_of("ifma rows", prime, formula(body, "a b c")), "ifma rows")
    assert [call.function.endswith("spread") for call in calls(plan, "ifma rows")] == [True, True]
    check_plan(plan, trials=3)


def test_products_begin_before_their_operands_are_wholly_transposed():
    body = "return " + ", ".join(f"(a + {k}*b)*(c + {k}*a)" for k in range(1, 9))
    plan = staged(spec_of("ifma rows", int(prevprime(1 << 381)), formula(body, "a b c")), "ifma rows")
    (routine,) = (f for name, f in plan.module.subroutines.items() if name.startswith("products"))
    ops = routine_ops(routine)
    assert ops[: ops.index(Op.MADD_LOW)].count(Op.SHUFFLE) <= 24
    assert ops.count(Op.SHUFFLE) == 96


def test_a_term_that_several_factors_lack_is_reduced_once():
    body = "x, y = a*b, b*c\nreturn x*c + (x + y)*a + (x - y)*b + (2*x + y)*c"
    plan = staged(spec_of("avx2 sliced", 103, formula(body, "a b c")), "avx2 sliced")
    assert sum(call.function.startswith("reductions") for call in calls(plan, "avx2 sliced")) == 3
    check_plan(plan)


def test_products_too_heavy_for_karatsuba_share_a_round():
    body = "return a*b + (5*a + 5*b)*c + a*c + b*c + a*a, (5*b + 5*c)*a + b*b + c*c + (a + b)*c + (a + c)*b"
    plan = staged(spec_of("avx2 rows", 2**241 - 39, formula(body, "a b c"), 28), "avx2 rows")
    products = [call.function for call in calls(plan, "avx2 rows") if call.function.startswith("products")]
    assert sorted(products) == ["products_rows28_karatsuba"] * 2 + ["products_rows28_spread"]
    check_plan(plan, trials=1)


@pytest.mark.parametrize("kind", ["ifma rows", "ifma sliced"])
@pytest.mark.parametrize(("bits", "columns"), [(18, 1), (70, 3), (71, 4)])
def test_short_top_limbs_leave_out_the_last_column(kind, bits, columns):
    plan = staged(spec_of(kind, int(prevprime(1 << bits)), formula(BODIES["heavy factors"], "a b c")), kind)
    assert plan.module.exports[f"f_{KINDS[kind]}"].parameters[0].type.storage.columns == columns
    check_plan(plan, trials=2)


@pytest.mark.parametrize(
    "prime", sampled([0x7177FFFFFFFFFFFFFFFF, 0x33A6F36FA241813F7, 0x834D88DB7E10FB1B], 1)
)
@pytest.mark.parametrize("target", ["avx2", "c"])
def test_a_quotient_is_estimated_from_a_column_with_no_room_for_a_bias(prime, target):
    spec = load(spec_text(prime, formula("return y - y^5", "y:fp2", [], ["plain"])))
    check_plan(lower(spec, target, ["f"]))
