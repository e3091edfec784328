"""Rounds compute the DAG, fill their slots, and follow a schedule."""

import random

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.field.dag import Dag, Inverse, Product, Reduce, Sum, operands
from lanegen.gen.field.defer import defer_reductions
from lanegen.gen.field.flatten import flatten
from lanegen.gen.pack.rounds import Packed, pack
from lanegen.gen.pack.table import describe_rounds, draw_lanes
from lanegen.gen.schedule.decisions import Decisions

from ..lower.formulas import formula, load, random_spec, spec_text

KINDS = {"products": Product, "reductions": Reduce, "inverses": Inverse}


@pytest.fixture(scope="module")
def dag() -> Dag:
    spec = load(spec_text(103, formula("x = a*b + c*d\nreturn x*a, b*c", "a b c d")))
    return defer_reductions(flatten(spec, spec.formulas["f"]))


def assert_computes_the_dag(packed: Packed) -> None:
    """Rounds only order the DAG's nodes, so they are right if each runs once, after its operands."""
    nodes = packed.dag.nodes
    done_at = {node: time for time, round_ in enumerate(packed.rounds) for node in round_.nodes}
    placed = sorted(node for round_ in packed.rounds for node in round_.nodes)
    assert placed == [i for i, node in enumerate(nodes) if isinstance(node, tuple(KINDS.values()))]
    for round_ in packed.rounds:
        assert 1 <= len(round_.nodes) <= packed.slots
        assert all(isinstance(nodes[node], KINDS[round_.kind]) for node in round_.nodes)
    for index, node in enumerate(nodes):
        ready = max((done_at[operand] for operand in operands(node)), default=-1)
        if isinstance(node, Sum) or not operands(node):
            done_at[index] = ready
        else:
            assert ready < done_at[index]


@pytest.mark.parametrize("seed", range(30))
def test_rounds_compute_the_dag_and_replay_whole_or_in_part(seed):
    rng = random.Random(seed)
    spec = random_spec(rng)
    dag, slots = defer_reductions(flatten(spec, spec.formulas["f"])), rng.choice([1, 2, 4, 8])
    first = Decisions()
    packed = pack(dag, slots, first)
    assert_computes_the_dag(packed)
    assert pack(dag, slots, Decisions(given=first.made)) == packed

    kept = {key: text for key, text in first.made.items() if rng.random() < 0.5}
    again = Decisions(given=kept)
    assert_computes_the_dag(pack(dag, slots, again))
    assert kept.items() <= again.made.items()


def test_the_longest_chain_goes_first_and_other_work_fills_idle_slots(dag):
    rounds = [{dag.names[node] for node in round_.nodes} for round_ in pack(dag, 2, Decisions()).rounds]
    assert rounds[0] == {"a*b", "c*d"}
    assert len(rounds) == 4


def test_pinned_rounds_keep_their_order_and_slots(dag):
    packed = pack(dag, 2, Decisions(given={"products 7": "b*c c*d", "products 2": "a*b"}))
    assert_computes_the_dag(packed)
    assert describe_rounds(packed).splitlines()[:2] == ["products 7: b*c | c*d", "products 2: a*b"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"products 1": "a*b c*d b*c"}, "holds 1 to 2 products, not 3"),
        ({"products 1": ""}, "not 0"),
        ({"products 1": "a*b a*b"}, "still to place"),
        ({"products 1": "c*dd"}, "did you mean 'c*d'"),
        ({"reductions 1": "a*b"}, "not one of the reductions"),
        ({"products 1": "x*a", "products 2": "a*b"}, "x*a comes before its operands"),
        ({"products 1": "a*b x*a"}, "comes before its operands"),
    ],
)
def test_an_illegal_round_is_named(dag, given, cause):
    with pytest.raises(UserError) as caught:
        pack(dag, 2, Decisions("s.toml", "f", given))
    assert caught.value.key == f"f: {next(iter(given))}"
    assert cause in caught.value.cause


def test_the_table_has_a_column_for_each_lane(dag):
    table = draw_lanes(pack(dag, 2, Decisions(given={"products 1": "c*d"})), instances=2, spread=2)
    rows = [[cell.strip() for cell in line.split("|")] for line in table.splitlines()]
    assert rows[1] == ["instance", *"00001111"]
    assert rows[2] == ["products 1", *["c*d low", "c*d high", "-", "-"] * 2]
