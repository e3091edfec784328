"""Users' curves so small that points meet their equals and opposites all the time, under the sanitizers."""

import pytest

from lanegen.cli import main

from .user import SANITIZED, Group, User, compile_folder, exceptional_cases, mixed_cases, prime_field_law

CURVES = {
    "cofactor": {"p": 65519, "a": -3, "b": 3, "order": 32611, "base_x": 49140, "base_y": 51271},
    "split": {"p": 70351, "a": 0, "b": 3, "order": 70141, "base_x": 1, "base_y": 2}
    | {"beta": 2002, "eigenvalue": 9734},
}
OF_ORDER_TWO = (5683, 0)


def write_spec(folder, name, **changes):
    constants = CURVES[name] | changes
    lines = ["format = 1", 'use = ["curve-msm"]', "[fields]", f'fp = {{ modulus = "{constants.pop("p")}" }}']
    lines += ["[constants]", *(f"{key} = {value}" for key, value in constants.items() if value is not None)]
    (folder / f"{name}.toml").write_text("\n".join(lines))
    return folder / f"{name}.toml"


@pytest.fixture(scope="module", params=["cofactor", pytest.param("split", marks=pytest.mark.full)])
def users(request, tmp_path_factory):
    scratch, name, curve = tmp_path_factory.mktemp("msm"), request.param, CURVES[request.param]
    spec = write_spec(scratch, name)
    assert main(["gen", str(spec), "--out", str(scratch), "--target", "avx2", "--no-run"]) == 0
    base, law = (curve["base_x"], curve["base_y"]), prime_field_law(curve["p"], curve["a"])
    scalar_bytes = -(-curve["order"].bit_length() // 8)
    group = Group(curve["p"], curve["order"], base, law, scalar_bytes, curve.get("eigenvalue", 1))
    extra = [*SANITIZED, *compile_folder(scratch / name, SANITIZED, scratch)]
    return [User(group, scratch / name, "g1", target, extra, scratch) for target in ("avx2", "c")]


def test_every_small_size(users):
    for user in users:
        user.judge(mixed_cases(user.group, [*range(70), 127, 128, 300]))


@pytest.mark.parametrize("n", [1, 2, 3, 32, 33, 1100])
def test_exceptional_sums(users, n):
    for user in users:
        user.judge(exceptional_cases(user.group, n))


@pytest.mark.full
def test_every_size_to_300_and_the_widest_windows(users):
    users[0].judge(mixed_cases(users[0].group, [*range(70, 301), 1024, 1025, 2**12, 2**14 + 1, 2**17]))


def test_an_invalid_point_is_refused_wherever_it_stands(users):
    group = users[0].group
    good = [group.point(k) for k in range(1, 41)]
    invalid = [(good[0][0], good[0][1] ^ 1), (0, 1), (group.p, 0)]
    if group.p == CURVES["cofactor"]["p"]:
        invalid += [OF_ORDER_TWO, group.add(OF_ORDER_TWO, good[0])]
    places = [(1, 0), (2, 1), (40, 0), (40, 16), (40, 39)]
    requests = [([*good[:at], bad, *good[at + 1 : n]], [0] * n) for bad in invalid for n, at in places]
    requests += [(points, [1] * len(points)) for points, _ in requests]
    for user in users:
        assert {(found.valid, found.encoded) for found in user.ask(requests)} == {(0, group.encoded(None))}


@pytest.mark.parametrize("users", ["cofactor"], indirect=True)
def test_the_plain_sum_takes_points_outside_the_subgroup(users):
    group = users[0].group
    outside = group.add(OF_ORDER_TWO, group.generator)
    cases = [
        ([OF_ORDER_TWO], OF_ORDER_TWO),
        ([OF_ORDER_TWO] * 40, None),
        ([outside, group.point(-1)], OF_ORDER_TWO),
        ([outside] * 40, group.point(40)),
    ]
    for user in users:
        found = user.ask([(points, [1] * len(points)) for points, _ in cases])
        assert [each.plain_sum for each in found] == [group.words(total) for _, total in cases]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"order": None}, "order"), ({"b": 0}, "b % p"), ({"eigenvalue": 0}, "eigenvalue")],
)
def test_unusable_constants_are_refused(lanegen, tmp_path, changes, cause):
    assert cause in lanegen("gen", write_spec(tmp_path, "split", **changes), "--target", "c").refusal()


@pytest.mark.full
@pytest.mark.parametrize("changes", [{"order": 70139}, {"eigenvalue": 9734**2}])
def test_constants_that_do_not_fit_together_publish_nothing(lanegen, tmp_path, changes):
    outcome = lanegen("gen", write_spec(tmp_path, "split", **changes), "--target", "c")
    assert outcome.status and "g1_sample" in outcome.err and not (tmp_path / "out" / "split").exists()


def test_a_scalar_may_fill_its_words_where_its_bytes_do_not(lanegen, tmp_path):
    """The order has 16 bits, and the check draws scalars of 64."""
    spec = write_spec(tmp_path, "cofactor")
    assert "procedures: " in lanegen("gen", spec, "--target", "c", "--only", "g1_msm").ok().out
