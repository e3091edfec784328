"""Kernels that call shared products: their order, their routines, and their results in place."""

import random

import pytest
from sympy import nextprime

from lanegen.gen.field.dag import Dag, Input, Product, Sum
from lanegen.gen.kernels.stepwise import step_forms, step_order
from lanegen.gen.limb.ir import Call, Op, Value, walk
from lanegen.gen.plan import Plan
from lanegen.gen.schedule.model import KernelSchedule, Schedule

from .formulas import load
from .oracle import lower, recorded
from .programs import check_export, program
from .test_slotted import record_text

FOLDING, MONTGOMERY = 2**127 - 1, int(nextprime(3**60))
# The second call's results replace its operands.
BODY = """\
x, y, z, _ = decode(a, fp, fp, fp)
P = r3(x, y, z)
for _ in range(2):
    P = f(P)
encode(r, P.c0, P.c1, P.c2)"""


def in_steps(body: str, prime: int, target: str = "avx2") -> Plan:
    formula = f'[formulas.f]\ninputs = {{ P = "r3" }}\nbody = """\n{body}\n"""\n'
    main = program("main", "a:bytes[3*fp]", "r:bytes[3*fp]", BODY, ["batch"])
    spec = load(record_text(prime, [3], formula, main), targets=[target])
    usual = recorded(lower(spec, target, ["main_batch"]))
    steps = KernelSchedule(usual.kernels["kernel_f_each"].fingerprint, {"code": "steps"}, {})
    kernels = {"kernel_f_each": steps}
    if target == "neon":
        kernels["programs"] = KernelSchedule(
            usual.kernels["programs"].fingerprint, {"limbs in a word": "2"}, {}
        )
    return lower(spec, target, ["main_batch"], Schedule(target, kernels, usual.file))


def calls(plan: Plan) -> list[str]:
    body = plan.module.subroutines["kernel_f_each"].body
    return [step.function.split("_")[1] for step in walk(body) if isinstance(step, Call)]


@pytest.mark.parametrize(
    ("prime", "target"),
    [
        (FOLDING, "avx2"),
        pytest.param(MONTGOMERY, "avx2", marks=pytest.mark.full),
        pytest.param(MONTGOMERY, "c", marks=pytest.mark.full),
    ],
)
@pytest.mark.parametrize(
    "body",
    [
        # The first product is an output, while its input is still needed.
        "return r3(P.c1*P.c2, (P.c0 - P.c1)*P.c2^2, P.c0)",
        "X = 9*P.c0^2 - 2*P.c1\nreturn r3(X, (60*P.c2 - X)*(P.c1 - 7), X)",
        "return r3(P.c2, 5, (P.c0 + P.c1)^2*3)",
    ],
)
def test_results_may_replace_operands(body, prime, target):
    plan = in_steps(body, prime, target)
    assert calls(plan)
    check_export(plan, "main_batch", random.Random(0), plan.module.target.lanes)


def test_only_a_factor_that_no_routine_takes_is_tidied():
    light, heavy = (f"return r3(({k}*P.c0 + P.c1)*P.c2, P.c1, P.c2)" for k in (1, 60))
    assert calls(in_steps(light, FOLDING)) == ["product"]
    assert calls(in_steps(heavy, FOLDING)) == ["sum", "product"]


def dag(outputs: tuple[int, ...], *nodes: Product | Sum) -> Dag:
    """Nodes 0 and 1 are inputs."""
    every = (Input("a", 0), Input("b", 0), *nodes)
    return Dag(prime=FOLDING, nodes=every, names=tuple(map(str, every)), outputs={"r": outputs}, pins={})


def test_a_sum_that_is_an_output_is_one_term_of_later_sums():
    nodes = Sum(((9, 0), (-2, 1))), Sum(((1, 1), (-1, 2)))
    assert step_forms(dag((3,), *nodes))[3] == {0: -9, 1: 3}
    assert step_forms(dag((2, 3), *nodes))[3] == {1: 1, 2: -1}


def test_an_independent_product_comes_between_two_that_wait_for_each_other():
    chains = dag((3, 5), Product(0, 0), Product(2, 2), Product(1, 1), Product(4, 4))
    assert step_order(chains, step_forms(chains)) == [2, 4, 3, 5]


@pytest.mark.parametrize(
    "body",
    [
        "X = 9*P.c0^2 - 2*P.c1\nreturn r3(X, (6*P.c2 - X)*(P.c1 - 7), X)",
        pytest.param("return r3(P.c2, 5, (P.c0 + P.c1)^2*3)", marks=pytest.mark.full),
    ],
)
def test_sums_of_paired_limbs_are_right(body):
    plan = in_steps(body, FOLDING, "neon")
    assert any(
        step.op is Op.ADD_HALVES
        for step in plan.module.subroutines["kernel_f_each"].body
        if isinstance(step, Value)
    )
    check_export(plan, "main_batch", random.Random(0), plan.module.target.lanes)
