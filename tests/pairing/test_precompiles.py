"""Sums of any points of a curve, and the verdict of a product of pairings apart from its points' validity."""

import itertools


def test_sums_follow_the_textbook_in_the_subgroup_or_not(library):
    for name, group in ("g1_add", library.curve.g1), ("g2_add", library.curve.g2):
        x, y = point = group.on_curve(1)
        points = [None, group.generator, point, (x, group.minus((0, 0), y))]
        for small in (group.of_order(q) for q in (2, 3) if group.cofactor % q == 0):
            points += [small, group.add(small, point)]
        for a, b in itertools.product(points, repeat=2):
            assert library.call(name, group.encode(a), group.encode(b)) == (group.encode(group.add(a, b)), 1)
        for why, bad in group.invalid.items():
            if not why.startswith(("order", "outside")):
                for pair in (bad, group.zero), (group.point(1), bad):
                    assert library.call(name, *pair) == (group.zero, 0), why


def test_an_invalid_point_is_told_from_a_product_that_is_not_one(library):
    g1, g2 = library.curve.g1, library.curve.g2
    cases = [
        (b"", b"", 0, 1, 1),
        (g1.point(2) + g1.point(-1), g2.point(1) + g2.point(2), 2, 1, 1),
        (g1.point(2), g2.point(1), 1, 0, 1),
        # Beside infinity, an invalid point leaves the product at 1.
        (g1.zero, g2.invalid["outside the subgroup"], 1, 0, 0),
    ]
    for *inputs, is_one, valid in library.few(cases, 2):
        assert library.call("pairing_is_one", *inputs) == (bytes([is_one]), valid)
