"""Curve41417 against the textbook law and the shared vectors."""

import functools
from random import Random

from .textbook import CURVE41417 as CURVE


def big(*numbers):
    return b"".join(n.to_bytes(52, "big") for n in numbers)


@functools.cache
def known_multiples():
    point, order = CURVE.of_full_order(), CURVE.order
    scalars = [0, 1, order, 8 * order, 2**416 - 1, 2**415 // 31 * 16, Random(41417).getrandbits(416)]
    cases = [(k, point, CURVE.mul(k, point)) for k in scalars]
    return cases + [(2**416 - 3, small, CURVE.mul(5, small)) for small in CURVE.torsion()]


def test_the_shared_vectors(curve41417, vectors):
    for k, x, y, *result in vectors("curve41417", "scalar", "x", "y", "out_x", "out_y"):
        assert curve41417("ed_mul", k, x + y) == (b"".join(result), 1), k.hex()


def test_all_416_bits_count_on_points_of_any_order(curve41417):
    for k, point, multiple in known_multiples():
        assert curve41417("ed_mul", big(k), big(*point), over=1) == (big(*multiple), 1), hex(k)


def test_a_point_off_the_curve_or_past_p_gives_zeros_and_returns_0(curve41417):
    (x, y), p = known_multiples()[0][1], CURVE.p
    for point in [(x, y + 1), (0, 0), (x + p, y), (x, y + p), (p, 1), (2**416 - 1, 2**416 - 1)]:
        assert curve41417("ed_mul", big(5), big(*point)) == (bytes(104), 0), point
