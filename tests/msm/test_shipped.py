"""The committed folders, and the manual's examples."""

import functools
import json
import re

import pytest

from ..pairing.conftest import CURVES
from .user import Group, User, compile_folder, exceptional_cases, mixed_cases


def group_of(curve, name):
    """The pairing tests' group, whose points are two pairs even in G1."""
    theirs = getattr(CURVES[curve], name)
    size = theirs.degree

    def paired(point):
        return point and ((*point[:size], 0)[:2], (*point[size:], 0)[:2])

    def flat(point):
        return point and (*point[0][:size], *point[1][:size])

    def add(one, other):
        return flat(theirs.add(paired(one), paired(other)))

    cube_root = next(root for k in range(2, 9) if (root := pow(k, theirs.r // 3, theirs.r)) != 1)
    return Group(theirs.p, theirs.r, flat(theirs.generator), add, 32, cube_root)


@pytest.fixture(scope="module")
def user_of(checkout, tmp_path_factory):
    @functools.cache
    def objects(curve):
        flags = [f"-DLG_{curve.replace('-', '_').upper()}_NO_IFMA"]
        return compile_folder(checkout / "out" / curve, flags, tmp_path_factory.mktemp("objects"))

    def user(curve, name, *extra):
        folder, scratch = checkout / "out" / curve, tmp_path_factory.mktemp("user")
        return User(group_of(curve, name), folder, name, "avx2", [*extra, *objects(curve)], scratch)

    return user


@pytest.mark.full
@pytest.mark.parametrize("name", ["g1", "g2"])
@pytest.mark.parametrize("curve", ["bls12-381", "bn254"])
def test_each_group_on_a_small_stack(user_of, curve, name):
    user = user_of(curve, name)
    user.judge([*mixed_cases(user.group, [0, 1, 2, 5, 32, 33, 600]), *exceptional_cases(user.group, 37)])


@pytest.mark.full
@pytest.mark.parametrize("name", ["g1", "g2"])
def test_the_vectors_of_eip_2537(user_of, checkout, name):
    path = checkout.parent / "shared" / "vectors" / "bls12-381-msm.json"
    if not path.is_file():
        pytest.skip(f"there is no {path.name} among the shared vectors")
    cases = [case for case in json.loads(path.read_text())["cases"] if case["group"] == name]
    user = user_of("bls12-381", name)

    def point(text):
        return CURVES["bls12-381"].coefficients(bytes.fromhex(text))

    requests = [([*map(point, case["points"])], [int(k, 16) for k in case["scalars"]]) for case in cases]
    assert cases
    for case, found in zip(cases, user.ask(requests), strict=True):
        total = case["out"] and point(case["out"])
        assert (found.valid, found.encoded) == (bool(total), user.group.encoded(total)), case["name"]
        assert not total or found.mont == found.tabled == user.group.words(total), case["name"]


@pytest.mark.full
def test_the_manuals_threads(user_of, checkout, tmp_path):
    blocks = re.findall(r"(?s)```c\n(.*?)```", (checkout / "docs" / "msm.md").read_text())
    (tmp_path / "threads.c").write_text(next(block for block in blocks if "threaded_msm" in block))
    user = user_of("bls12-381", "g1", "-DTHREADED", "-Wall", "-Werror", tmp_path / "threads.c")
    user.judge(mixed_cases(user.group, [0, 1, 4, 5, 17, 203]))


def test_the_manual_shows_the_example(checkout):
    example = (checkout / "examples" / "pallas.toml").read_text()
    assert example in (checkout / "docs" / "msm.md").read_text()


@pytest.mark.full
@pytest.mark.parametrize("curve", ["bls12-377", "pallas"])
def test_an_example_is_checked_and_proved(lanegen, checkout, tmp_path, curve):
    spec = checkout / "examples" / f"{curve}.toml"
    assert "procedures: " in lanegen("gen", spec, "--target", "avx2", "--only", "g1_msm").ok().out
    lanegen("prove", f"out/{curve}", "--no-run").ok()
    if curve in CURVES:
        folder = tmp_path / "out" / curve
        user = User(
            group_of(curve, "g1"), folder, "g1", "avx2", compile_folder(folder, [], tmp_path), tmp_path
        )
        user.judge([*mixed_cases(user.group, [1, 7, 100]), *exceptional_cases(user.group, 37)])
