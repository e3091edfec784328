"""Operands are found for a chosen result, with no knowledge of the formula."""

from random import Random

import pytest

from lanegen.harness.aiming import Aimer, square_root

P = 2**64 - 2**32 + 1


def hits(compute, operands: list[range], roots: int = 100) -> list[int]:
    """For each of 40 wanted results, how many of its coefficients were met."""
    rng = Random(0)

    def reduced(values):
        return tuple(value % P for value in compute(*values))

    aimer, counts = Aimer(reduced, operands, P, rng, roots), []
    for _ in range(40):
        start = tuple(rng.randrange(P) for operand in operands for _ in operand)
        wanted = tuple(rng.randrange(P) for _ in reduced(start))
        found = aimer.aim(start, wanted)
        counts.append(sum(a == b for a, b in zip(reduced(found), wanted, strict=True)) if found else 0)
    return counts


def test_a_product_in_an_extension_is_met_whole() -> None:
    assert set(hits(lambda a, b, c, d: (a * c + 7 * b * d, a * d + b * c), [range(2), range(2, 4)])) == {2}


def test_the_one_affine_input_is_found() -> None:
    assert set(hits(lambda a, b, unused: (a**3 * b + a**5,), [range(1), range(1, 2), range(2, 3)])) == {1}


def test_too_many_outputs_are_met_in_part() -> None:
    assert set(hits(lambda a, b: (a * b, a + b), [range(1), range(1, 2)])) == {1}


def test_an_inverse_is_met() -> None:
    assert set(hits(lambda a: (pow(a, -1, P),), [range(1)])) == {1}


def test_a_square_is_met_when_the_result_is_one_until_the_roots_run_out() -> None:
    assert 10 < sum(hits(lambda a: (3 * a * a + a + 5,), [range(1)])) < 30
    assert sum(hits(lambda a: (a * a,), [range(1)], roots=3)) == 3


def test_a_formula_of_higher_degree_is_left_alone() -> None:
    assert set(hits(lambda a: (a**5,), [range(1)])) == {0}


@pytest.mark.parametrize("prime", [3, 5, 7, 13, 17, 97, 257, P, 2**255 - 19])
def test_square_roots(prime: int) -> None:
    for root in range(min(prime, 300)):
        assert square_root(root * root % prime, prime) in (root, prime - root)
