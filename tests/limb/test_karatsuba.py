"""Karatsuba's forms over the integers."""

import operator
from collections import Counter
from random import Random

import pytest

from lanegen.gen.limb.karatsuba import Parts, Ring, Sums, factor_pairs, join_reduced, karatsuba


def convolution(x, y):
    return [sum(a * y[k - i] for i, a in enumerate(x) if 0 <= k - i < len(y)) for k in range(2 * len(x) - 1)]


def counting_ring(counts, subtractive=False):
    def counted(operation):
        def run(a, b):
            counts["additions"] += 1
            return operation(a, b)

        return run

    sums = Sums(counted(operator.add), counted(operator.sub), 0)
    return Ring(sums.sub if subtractive else sums.add, convolution, sums, subtractive)


@pytest.mark.parametrize("refined", [False, True])
@pytest.mark.parametrize("subtractive", [False, True])
def test_every_length_and_level_gives_the_convolution(refined, subtractive):
    rng = Random(1)
    for length in range(1, 20):
        for levels in range(5):
            x, y = ([rng.randrange(-99, 99) for _ in range(length)] for _ in range(2))
            ring = counting_ring(Counter(), subtractive)
            assert karatsuba(ring, x, y, levels, refined) == convolution(x, y)
            assert karatsuba(ring, x, x, levels, refined) == convolution(x, x)


@pytest.mark.parametrize("n", [2, 5, 8])
@pytest.mark.parametrize("subtractive", [False, True])
def test_one_level_takes_the_textbook_additions(n, subtractive):
    x, y = list(range(2 * n)), list(range(7, 7 + 2 * n))
    for refined, expected in ((False, 8 * n - 4), (True, 7 * n - 3)):
        counts = Counter()
        karatsuba(counting_ring(counts, subtractive), x, y, 1, refined)
        assert counts["additions"] == expected
    counts = Counter()
    ring = counting_ring(counts, subtractive)
    parts = Parts(*(convolution(*pair) for pair in factor_pairs(ring.mix, x, y, n)), n, subtractive)
    found = join_reduced(ring.sums, parts, lambda k, c: [(k - 2 * n, 17 * c)] if k >= 2 * n else None)
    whole = [*convolution(x, y), 0]
    assert found == [whole[k] + 17 * whole[k + 2 * n] for k in range(2 * n)]
    assert counts["additions"] == 6 * n - 2 + 2 * n - 1
