"""`arrange` by itself: what it records of a long search, what it replays, and the price of a heavy round."""

import functools
from dataclasses import replace

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.field.dag import linear_forms, operands
from lanegen.gen.field.defer import defer_reductions
from lanegen.gen.field.flatten import flatten
from lanegen.gen.pack.arrange import Given, Work, arrange
from lanegen.gen.pack.recipes import PLAIN, Prices
from lanegen.gen.pack.slots import pack_slots
from lanegen.gen.schedule.decisions import Decisions

from ..lower.formulas import formula, load
from ..lower.test_slotted import record_text

PRICES = Prices(2 * PLAIN + 1, PLAIN + 1, True, False, 10 * PLAIN, 1, False, lambda *weights: True)
LONG = "return r4(a[0]^8, a[1]^8, a[2]^8, a[3]^8)"
KEYS = [f"slots of products {number}" for number in (1, 2, 3)]


@functools.cache
def packed(body):
    spec = load(record_text(2**127 - 1, [4], formula(body, "a:r4", ())), targets=["avx2"])
    dag = flatten(spec, spec.formulas["f"])
    return pack_slots(defer_reductions(dag, at_once=True), {}, Decisions())


def arranged(body, given=None, prices=PRICES):
    """Also checks that every round's factors, and the result, are where the steps say."""
    rounds, decisions = packed(body), Decisions("mine.toml", "f", given)
    (output,) = rounds.dag.outputs.values()
    found, (made,) = arrange(rounds, {}, [Given("a", (0, 1, 2, 3), 1)], [output], prices, decisions)
    sums = [tuple(sorted(form.items())) for form in linear_forms(rounds.dag.nodes)]
    assert list(found.vectors[made].sums) == [sums[node] for node in output]
    for work in (step for step in found.steps if isinstance(step, Work)):
        assert set(work.nodes) - {None} == set(work.round.nodes)
        for slot, node in enumerate(work.nodes):
            held = {found.vectors[side].sums[slot] for side in work.factors}
            assert node is None or held == {sums[operand] for operand in operands(rounds.dag.nodes[node])}
    return found, decisions.made


def test_a_long_search_is_recorded_and_replays_alike():
    found, made = arranged(LONG)
    assert made == dict.fromkeys(KEYS, "abcd") and found.price == 0
    assert arranged(LONG, made) == (found, made)


def test_an_edited_order_is_obeyed_and_the_others_are_searched():
    found, made = arranged(LONG, {KEYS[0]: "badc"})
    first = next(step for step in found.steps if isinstance(step, Work))
    assert [sorted(first.nodes).index(node) for node in first.nodes] == [1, 0, 3, 2]
    assert list(made) == KEYS and made[KEYS[0]] == "badc"
    # One shuffle within the pairs to leave the input's order, and one to come back.
    assert found.price == 2 * PLAIN


@pytest.mark.parametrize("order", ["abc-", "aabc", "abcde"])
def test_an_order_that_is_not_of_the_round_is_refused(order):
    with pytest.raises(UserError, match=r"slots of products 2.*not possible"):
        arranged(LONG, {KEYS[1]: order})


def test_nothing_is_recorded_of_a_short_search_or_in_a_schedule_without_orders():
    assert arranged("return r4(a[0]^4, a[1]^4, a[2]^4, a[3]^4)")[1] == {}
    assert arranged(LONG, {"method": "schoolbook"}) == (arranged(LONG)[0], {})


@pytest.mark.parametrize(("light", "carries"), [(9, 0), (8, 1)])
def test_a_round_is_heavy_by_the_product_of_the_weights_in_one_slot(light, carries):
    body = "return r4((3*a[0])^2, a[1]^2, a[2]^2, a[3]^2)"
    extra = arranged(body, prices=replace(PRICES, light=light))[0].price - arranged(body)[0].price
    assert extra == carries * PRICES.carry
