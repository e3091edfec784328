from collections.abc import Callable
from typing import Any

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec
from lanegen.gen.spec.model import Layout, Spec

Load = Callable[..., Spec]
MINE = '[formulas.f]\ninputs = { a = "fp2" }\nbody = "a"\n'


def layouts(spec: Spec, formula: str) -> list[str]:
    return [layout.name for layout in spec.formulas[formula].layouts]


@pytest.mark.parametrize(
    ("text", "options", "radices"),
    [
        ("", {}, {"ifma": None, "avx2": None, "neon": None, "aarch64": None, "c": None}),
        ("", {"radix": 28}, {"ifma": 28, "avx2": 28, "neon": 28, "aarch64": None, "c": None}),
        ("", {"targets": ["c", "AVX2", "ifma"], "radix": 28}, {"ifma": 28, "avx2": 28, "c": None}),
        ("", {"targets": ["c"], "radix": 30}, {"c": 30}),
        ("[targets]\nifma = { radix = 48 }", {}, {"ifma": 48, "c": None}),
        ("[targets]\nifma = {}\navx2 = { radix = 26 }", {"targets": ["avx2"]}, {"avx2": 26, "c": None}),
    ],
)
def test_targets_and_radices(load: Load, text: str, options: Any, radices: dict[str, int | None]) -> None:
    assert list(load(text, **options).radices.items()) == list(radices.items())


def test_a_users_formula_is_exported_by_default(load: Load) -> None:
    spec = load(MINE)
    assert (layouts(spec, "f"), spec.formulas["f"].arrays) == (["8x1", "4x1", "1x1"], ("plain",))
    assert layouts(load(MINE, targets=["ifma", "avx2"]), "f") == ["8x1", "4x1"]


def test_layout_names_give_instances_slots_and_spread(load: Load) -> None:
    formula = load(MINE + 'layouts = ["4x2", "1x4x2", "2x2x2x1", "auto", "4X1"]').formulas["f"]
    assert formula.arrays == ()
    assert formula.layouts == (
        Layout("4x2", 4, 1, 2),
        Layout("1x4x2", 1, 4, 2),
        Layout("2x2x2x1", 2, 4, 1),
        Layout("8x1", 8, 1, 1),
        Layout("4x1", 4, 1, 1),
        Layout("1x1", 1, 1, 1),
    )


def test_a_pinned_layout_replaces_those_of_its_kind_and_lane_count() -> None:
    spec, plain = load_spec("bls12-381", layout="4x2"), load_spec("bls12-381")
    assert layouts(spec, "fp_mul") == ["4x2", "4x1", "2x2", "1x1"]
    assert layouts(spec, "fp2_mul") == layouts(plain, "fp2_mul")
    spec = load_spec("bls12-381", layout="2x2x2", targets=["ifma"])
    assert (layouts(spec, "fp_mul"), layouts(spec, "fp2_mul")) == (["8x1", "4x2"], ["2x2x2"])


def test_choosing_fewer_targets_leaves_the_files_other_layouts_unused(load: Load) -> None:
    assert layouts(load(MINE + 'layouts = ["8x1", "2x2"]', targets=["avx2"]), "f") == ["2x2"]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("[targets]\nimfa = {}", {}, "did you mean 'ifma'"),
        ("[targets]\nifma = { radix = 53 }", {}, "16 to 52"),
        ("[targets]\navx2 = { radix = 32 }", {}, "16 to 31"),
        ("[targets]\navx2 = { radix = true }", {}, "number of bits"),
        ("[targets]\navx2 = 28", {}, "expected a table"),
        ("", {"targets": ["avx"]}, "did you mean 'avx2'"),
        ("", {"radix": 48}, "on avx2 is 16 to 31 bits, not 48; choose the targets"),
        ("", {"radix": 0}, "not 0"),
        ("", {"layout": "4x2", "targets": ["avx2"]}, "needs 8 lanes, but avx2 has 4"),
        ("", {"layout": "4x2x1"}, "this spec has none"),
        ("", {"layout": "2x4"}, "1 or 2"),
        ("", {"layout": "8"}, "not a layout"),
        (MINE + 'layouts = ["3x1"]', {}, "f.layouts: 3x1 needs 3 lanes"),
        ('[targets]\navx2 = {}\n[formulas.fp_mul]\nlayouts = ["8x1"]', {}, "mine.toml.*needs 8 lanes"),
        (MINE + 'arrays = ["montgomery"]', {}, "unknown array form"),
    ],
)
def test_a_choice_that_cannot_work_is_explained(load: Load, text: str, options: Any, cause: str) -> None:
    with pytest.raises(UserError, match=cause):
        load(text, **options)
