"""Flattening and deferral keep a formula's value, and place reductions where they say."""

import random

import pytest

from lanegen.gen.field.dag import (
    MAX_WEIGHT,
    Dag,
    Product,
    Reduce,
    Sum,
    evaluate,
    linear_forms,
    operands,
    wide_nodes,
)
from lanegen.gen.field.defer import defer_reductions
from lanegen.gen.field.flatten import flatten

from ..lower.formulas import formula, load, random_inputs, random_spec, spec_text

P = 2**61 - 1


def dag_of(body: str, inputs: str = "a b c d") -> Dag:
    spec = load(spec_text(P, formula(body, inputs)))
    return flatten(spec, spec.formulas["f"])


def count(dag: Dag, kind: type) -> int:
    return sum(isinstance(node, kind) for node in dag.nodes)


@pytest.mark.parametrize(
    "body",
    [
        "a*b - c*d",
        "(a + 3)*(b - 70000) - 5",
        "a^5 - 64*b + 65*c",
        "(a + b) - a - b",
        "-a*(c - d)*(-513)",
        "7",
    ],
)
def test_flattening_computes_what_python_does(body):
    dag, rng = dag_of(f"return {body}"), random.Random(1)
    for _ in range(5):
        values = {name: rng.randrange(P) for name in "abcd"}
        expected = eval(body.replace("^", "**"), {}, values) % P
        assert evaluate(dag, {name: [value] for name, value in values.items()}) == {"r": (expected,)}


def test_a_tower_multiplies_by_its_modulus():
    dag = dag_of("return a*b", "a:fp2 b:fp2")
    assert evaluate(dag, {"a": [2, 3], "b": [5, 7]}) == {"r": ((10 - 21) % P, 14 + 15)}


def test_the_inverse_of_zero_is_zero():
    dag = dag_of("return 1/a", "a")
    assert [evaluate(dag, {"a": [a]})["r"] for a in (0, 2)] == [(0,), (2**60,)]


@pytest.mark.parametrize(
    ("body", "products", "reductions"),
    [
        ("return a*b + c*d + a", 2, 1),
        ("return a*b + b*a", 1, 1),
        ("return 64*a", 0, 0),
        ("return 65*a", 1, 1),
        ("unused = a*b\nreturn c + d", 0, 0),
        ("x = a*b\ny = c*d\nreturn x*y*(x + y)", 4, 4),
    ],
)
def test_only_needed_products_and_reductions_remain(body, products, reductions):
    dag = defer_reductions(dag_of(body))
    assert (count(dag, Product), count(dag, Reduce)) == (products, reductions)


@pytest.mark.parametrize("seed", range(40))
def test_deferral_keeps_the_value_and_limits_every_sum(seed):
    rng = random.Random(seed)
    spec = random_spec(rng)
    dag, narrow_limit = flatten(spec, spec.formulas["f"]), rng.choice([4, 15, MAX_WEIGHT])
    deferred = defer_reductions(dag, narrow_limit)
    inputs = random_inputs(rng, spec)
    assert evaluate(deferred, inputs) == evaluate(dag, inputs)
    assert len(set(deferred.names)) == len(deferred.names)

    wide = wide_nodes(deferred.nodes)
    assert all(wide.isdisjoint(nodes) for nodes in deferred.outputs.values())
    for index, (node, form) in enumerate(zip(deferred.nodes, linear_forms(deferred.nodes), strict=True)):
        assert isinstance(node, Sum | Reduce) or wide.isdisjoint(operands(node))
        assert sum(map(abs, form.values())) <= (MAX_WEIGHT if index in wide else narrow_limit)


def test_a_running_total_is_not_expanded_again_for_each_user():
    dag = defer_reductions(dag_of("s = b\n" + "s = s + a\na = a*s\n" * 100 + "return a"))
    assert max(map(len, linear_forms(dag.nodes))) > 100
    assert max(map(len, linear_forms(dag.nodes, max_shared=12))) == 13
