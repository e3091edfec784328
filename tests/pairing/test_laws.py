"""What holds on every curve: bilinearity, infinity in any position, and the refusal of invalid points."""

import itertools
from random import Random

import pytest

TWINS = ("", "_unchecked")


def cancelling(curve, count):
    """Pairs whose pairings multiply to 1, though those of no first few do."""
    pairs = [(k % 5 + 1, k % 3 + 1) for k in range(count - 1)]
    pairs.append((-sum(a * b for a, b in pairs), 1))
    return [curve.g1.point(a) for a, _ in pairs], [curve.g2.point(b) for _, b in pairs]


def check(library, suffix, g1, g2):
    return library.call(f"pairing_check{suffix}", b"".join(g1), b"".join(g2), len(g1))


def test_the_pairing_is_bilinear_and_not_degenerate(library):
    g1, g2 = library.curve.g1, library.curve.g2
    a, b = 2**40 + 3, 5**20
    gt, valid = library.call("pairing", g1.point(a), g2.point(b))
    assert valid == 1
    assert gt != library.curve.one
    assert library.call("pairing_unchecked", g1.point(a * b), g2.point(1)) == (gt, 1)
    assert library.call("pairing_unchecked", g1.point(-1), g2.point(-a * b)) == (gt, 1)


def test_a_pairing_with_infinity_is_one(library):
    g1, g2 = library.curve.g1, library.curve.g2
    for suffix, (a, b) in library.few(itertools.product(TWINS, [(0, 1), (1, 0), (0, 0)]), 2):
        assert library.call(f"pairing{suffix}", g1.point(a), g2.point(b)) == (library.curve.one, 1)


def test_a_batch_equals_single_pairings_with_infinity_in_each_lane(library):
    g1, g2 = library.curve.g1, library.curve.g2
    pairs = [(g1.point(a), g2.point(b)) for a, b in [(2, 3), (0, 1), (1, 0), (3, 1)]]
    values = [library.call("pairing_unchecked", *pairs[0])[0], library.curve.one, library.curve.one]
    values.append(library.call("pairing_unchecked", *pairs[3])[0])
    for suffix, count in (
        [("", 0), ("_unchecked", 11)] if library.thin else itertools.product(TWINS, range(20))
    ):
        chosen = [(k + count) % 4 for k in range(count)]
        inputs = [b"".join(pairs[k][side] for k in chosen) for side in (0, 1)]
        assert library.call(f"pairing_batch{suffix}", *inputs, count) == (
            b"".join(values[k] for k in chosen),
            1,
        )


def test_a_lone_infinity_spoils_no_other_lane(library):
    g1, g2 = library.curve.g1, library.curve.g2
    gt, _ = library.call("pairing_unchecked", g1.point(2), g2.point(3))
    for lane, side in library.few(itertools.product(range(8), (0, 1)), 1):
        points = [[g1.point(2)] * 8, [g2.point(3)] * 8]
        points[side][lane] = (g1, g2)[side].zero
        expected = b"".join(library.curve.one if k == lane else gt for k in range(8))
        operation = f"pairing_batch{TWINS[(lane + side) % 2]}"
        assert library.call(operation, *map(b"".join, points), 8) == (expected, 1), (lane, side)


def test_unchecked_twins_survive_garbage_and_keep_it_in_its_lane(library):
    g1, g2, rng = library.curve.g1, library.curve.g2, Random(2)
    good = g1.point(2), g2.point(3)
    gt, _ = library.call("pairing_unchecked", *good)
    garbage = [(bad, good[1]) for bad in g1.invalid.values()] + [
        (good[0], bad) for bad in g2.invalid.values()
    ]
    garbage = [tuple(rng.randbytes(len(point)) for point in good), *library.few(garbage, 2)]
    for pair in garbage:
        assert library.call("pairing_unchecked", *pair)[1] == 1
    mixed = [b"".join(pair[side] + good[side] for pair in garbage) for side in (0, 1)]
    count = 2 * len(garbage)
    values, returned = library.call("pairing_batch_unchecked", *mixed, count)
    assert (returned, {values[k * len(gt) :][: len(gt)] for k in range(1, count, 2)}) == (1, {gt})
    assert library.call("pairing_check_unchecked", *mixed, count) in (0, 1)
    # As words, these bytes are mostly above p.
    assert len(library.call("miller_loop_mont", *mixed, count)) == len(gt)
    assert len(library.call("final_exp_mont", b"\xff" * len(gt))) == len(gt)


def test_an_output_may_be_its_input(library):
    curve, scalar = library.curve, (77).to_bytes(32, "big")
    for name, suffix in library.few(itertools.product(("g1", "g2"), TWINS), 2):
        group = getattr(curve, name)
        assert library.call(f"{name}_mul{suffix}", group.point(2), scalar, over=0) == (group.point(154), 1)
    assert library.call("g1_mul", curve.g1.invalid["off the curve"], scalar, over=0) == (curve.g1.zero, 0)
    f = library.call("miller_loop_mont", curve.mont(curve.g1.point(1)), curve.mont(curve.g2.point(1)), 1)
    assert library.call("final_exp_mont", f, over=0) == library.call("final_exp_mont", f) != f


def test_an_invalid_point_zeroes_only_its_own_result_in_a_batch(library):
    groups = library.curve.g1, library.curve.g2
    gt, _ = library.call("pairing_unchecked", groups[0].point(2), groups[1].point(3))
    count = 3 if library.thin else 9
    for lane in library.few(range(count), 1):
        points = [[groups[0].point(2)] * count, [groups[1].point(3)] * count]
        points[lane % 2][lane] = Random(lane).choice(list(groups[lane % 2].invalid.values()))
        expected = b"".join(bytes(len(gt)) if k == lane else gt for k in range(count))
        assert library.call("pairing_batch", *map(b"".join, points), count) == (expected, 0)


def test_products_of_any_length(library):
    assert [check(library, suffix, [], []) for suffix in library.few(TWINS, 1)] in ([1], [1, 1])
    for count in (7,) if library.thin else (*range(2, 18), 24, 25, 48, 49, 64, 100):
        g1, g2 = cancelling(library.curve, count)
        assert check(library, TWINS[count % 2], g1, g2) == 1, count
        assert check(library, TWINS[1 - count % 2], g1[1:], g2[1:]) == 0, count


def test_infinity_or_an_invalid_point_in_each_position_of_a_product(library):
    groups = library.curve.g1, library.curve.g2
    count = 2 if library.thin else 10
    for place in library.few(range(count + 1), 1):
        points, side = cancelling(library.curve, count), place % 2
        points[side].insert(place, groups[side].zero)
        points[1 - side].insert(place, groups[1 - side].point(1))
        assert check(library, TWINS[place // 2 % 2], *points) == 1, place
        # Beside infinity it would change no product, so only validation can notice.
        points[1 - side][place] = Random(place).choice(list(groups[1 - side].invalid.values()))
        assert check(library, "", *points) == 0, place


@pytest.mark.parametrize("name", ["g1", "g2"])
def test_only_canonical_points_of_the_subgroup_are_valid(library, name):
    curve, group = library.curve, getattr(library.curve, name)
    assert [library.call(f"{name}_is_valid", group.point(k)) for k in (0, 1, -7)] == [1, 1, 1]
    assert [why for why, point in group.invalid.items() if library.call(f"{name}_is_valid", point)] == []
    scalar = (5).to_bytes(32, "big")
    for why, point in library.few(group.invalid.items(), 1):
        pair = (point, curve.g2.point(1)) if name == "g1" else (curve.g1.point(1), point)
        assert library.call("pairing", *pair) == (bytes(len(curve.one)), 0), why
        assert library.call(f"{name}_mul", point, scalar) == (group.zero, 0), why
        assert library.call(f"{name}_mul_unchecked", point, scalar)[1] == 1, why


@pytest.mark.parametrize("name", ["g1", "g2"])
def test_multiplication_by_any_scalar(library, name):
    group, z, rng = getattr(library.curve, name), abs(library.curve.z), Random(1)
    edges = [
        1,
        2,
        15,
        16,
        17,
        z,
        z // 2,
        z**2,
        z**2 // 2,
        z**3,
        group.r - 1,
        group.r + 1,
        group.r // 2,
        2**255,
    ]
    scalars = [0, group.r, 2**256 - 1, *library.few([*edges, *(rng.getrandbits(256) for _ in range(16))], 3)]
    for suffix, k in zip(itertools.cycle(TWINS), scalars):
        assert library.call(f"{name}_mul{suffix}", group.point(1), k.to_bytes(32, "big")) == (
            group.point(k),
            1,
        ), k
    assert library.call(f"{name}_mul", group.zero, b"\xff" * 32) == (group.zero, 1)


def test_the_montgomery_halves_make_up_the_pairing(library):
    curve, g1, g2 = library.curve, library.curve.g1, library.curve.g2
    cases = [[(2, 3), (0, 1), (-1, 2)]]
    if not library.thin:
        cases += [[], [(2, 2)], [(1, 0)], [(1, 1)] * 11 + [(5, 0)]]
    for pairs in cases:
        inputs = [curve.mont(b"".join(g.point(pair[k]) for pair in pairs)) for k, g in enumerate((g1, g2))]
        gt, _ = library.call("pairing_unchecked", g1.point(sum(a * b for a, b in pairs)), g2.point(1))
        assert library.call(
            "final_exp_mont", library.call("miller_loop_mont", *inputs, len(pairs))
        ) == curve.mont(gt)


def test_the_final_exponentiation_of_zero_and_of_subfields(library):
    curve = library.curve
    zero = bytes(len(curve.one))
    assert library.call("final_exp_mont", zero) == zero
    assert library.call(
        "final_exp_mont", curve.mont(curve.g1.point(1)).ljust(len(zero), b"\0")
    ) == curve.mont(curve.one)
