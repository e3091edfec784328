"""Limbs are chosen within a contract, and reach its limits."""

import itertools
from random import Random

from lanegen.harness.limbs import Contract, canonical
from lanegen.harness.storage import Storage

SMALL = Contract(3, ((-2, 9), (-4, 4), (-1, 2)), (-70, 100))


def test_fit_finds_limbs_for_exactly_the_sums_that_have_some() -> None:
    possible = set(itertools.product(*(range(least, most + 1) for least, most in SMALL.limb_bounds)))
    totals, rng = set(map(SMALL.total, possible)), Random(0)
    for total in range(-200, 200):
        limbs = SMALL.fit(SMALL.extreme_wishes(rng), total, total)
        assert (limbs is not None) == (total in totals)
        assert limbs is None or (limbs in possible and SMALL.total(limbs) == total)


def test_extreme_limbs_touch_every_bound_and_cross_none() -> None:
    storage, rng = Storage(61, "fp", 1, 0, SMALL, (SMALL,), object()), Random(0)
    chosen = [storage.extreme(rng) for _ in range(100)]
    assert tuple((min(limb), max(limb)) for limb in zip(*chosen, strict=True)) == SMALL.limb_bounds
    assert (min(map(SMALL.total, chosen)), max(map(SMALL.total, chosen))) == SMALL.value_bounds


def test_every_representative_of_a_value_is_used() -> None:
    storage, rng = Storage(61, "fp", 1, 2, SMALL, (SMALL,), object()), Random(0)
    assert {SMALL.total(storage.represent(3, rng)) for _ in range(100)} == {12 - 61, 12, 12 + 61}


def test_canonical_digits_stay_below_the_prime() -> None:
    prime = 2**130 - 5
    digits = canonical(prime, 52)
    assert digits.total(digits.fit([2**52] * 3, *digits.reach) or ()) == prime - 1
