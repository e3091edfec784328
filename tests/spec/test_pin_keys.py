"""The `pin` key of a formula."""

import pytest

from lanegen.gen.errors import UserError

MINE = '[formulas.f]\ninputs = { a = "fp2" }\nbody = """\nx, y = a*a, a + a\nz = x*y\nreturn z*a"""\n'


def pins(spec, formula="f"):
    return {names: layout.name for names, layout in spec.formulas[formula].pins.items()}


@pytest.mark.parametrize(
    ("pin", "expected"),
    [
        ('"2x2x2"', {("x", "z", "r"): "2x2x2"}),
        ('{ "x, r" = "4X2X1", z = "1x2x2" }', {("x", "r"): "4x2x1", ("z",): "1x2x2"}),
        ("{}", {}),
    ],
)
def test_pins_are_read_and_survive_in_the_resolved_spec(load, pin, expected):
    spec = load(f"{MINE}pin = {pin}")
    assert pins(spec) == expected
    assert pins(load(spec.resolved.replace("format = 1\n", ""))) == expected


def test_a_library_formula_can_be_pinned(load):
    spec, plain = (load(f'use = ["fp2"]\n{text}') for text in ('[formulas.fp2_mul]\npin = "2x2x2"', ""))
    assert set(pins(spec, "fp2_mul").values()) == {"2x2x2"}
    assert spec.formulas["fp2_mul"].layouts == plain.formulas["fp2_mul"].layouts


@pytest.mark.parametrize(
    ("pin", "cause"),
    [
        ('"4x2"', "a pin has three factors"),
        ('"2x2x2x1"', "a pin has three factors"),
        ('"auto"', "a pin has three factors"),
        ('"wide"', "is not a layout"),
        ('"3x2x1"', "needs 6 lanes"),
        ('"1x2x4"', "the last factor must be 1 or 2"),
        ('{ y = "4x2x1" }', "statement 'y'"),
        ('{ "x," = "4x2x1" }', "statement ''"),
        ('{ x = "4x2x1", "z, x" = "2x2x2" }', "'x' is pinned twice"),
        ("{ x = 8 }", "expected"),
        ('["4x2x1"]', "expected"),
    ],
)
def test_a_wrong_pin_is_refused(load, pin, cause):
    with pytest.raises(UserError, match=rf"formulas\.f\.pin: .*{cause}"):
        load(f"{MINE}pin = {pin}")
