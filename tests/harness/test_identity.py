"""Meanings with assumptions."""

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec
from lanegen.harness.meaning import check_meanings

HEAD = """format = 1
[fields]
fp = { modulus = "2^127 - 1" }
fp2 = { over = "fp", modulus = "u^2 + 1" }
[formulas.mine]
"""
CIRCLE = 'inputs = { x = "fp", y = "fp" }\nbody = "return 2*x^2 - 1"\nequals = "x^2 - y^2"\n'
UNITARY = 'inputs = { a = "fp2" }\nbody = "return fp2(a[0], -a[1])"\nequals = "1 / a"\n'
RATIO = 'inputs = { a = "fp2", b = "fp2" }\nequals = "a / b, 1"\noutputs = { X = "fp2", Z = "fp2" }\n'


@pytest.fixture
def check(tmp_path):
    def check(text):
        (tmp_path / "mine.toml").write_text(HEAD + text)
        return check_meanings(load_spec(str(tmp_path / "mine.toml")))

    return check


@pytest.mark.parametrize(
    "text",
    [
        CIRCLE + 'assume = "x^2 + y^2 = 1"',
        CIRCLE + 'given = { t = "fp" }\nassume = ["x = (1 - t^2) / (1 + t^2)", "y = 2*t / (1 + t^2)"]',
        UNITARY + 'assume = "a^p * a = 1"',
        RATIO + 'body = "return u*a, u*b"\nup_to = { "X, Z" = "fp2" }',
    ],
)
def test_a_meaning_that_holds_under_its_assumptions_is_accepted(check, text):
    assert check(text) == 6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CIRCLE, "the body differs"),
        (CIRCLE + 'assume = "x^2 + y^2 = 2"', "the body differs"),
        (CIRCLE + 'assume = ["x*y = 1", "x^2 = 0"]', "contradict"),
        (UNITARY + 'assume = "a^2 = 1"', "the body differs"),
        (UNITARY + 'assume = "2*a = 0"', "divides by zero"),
        (RATIO + 'body = "return a, 2*b"\nup_to = { "X, Z" = "fp2" }', "by more than a factor in fp2"),
        (RATIO + 'body = "return 0, 0"\nup_to = { "X, Z" = "fp2" }', "by more than a factor"),
        (
            RATIO.replace("a / b, 1", "a, b") + 'body = "return u*a, u*b"\nup_to = { "X, Z" = "fp" }',
            "a factor in fp$",
        ),
        (CIRCLE + 'assume = "(x + y + 1)^4000 = 1"', "too large to prove"),
        (CIRCLE + 'assume = "x^2 + y^2"', "one equation"),
        (CIRCLE + 'assume = "x = u"', "x is in fp, not in fp2"),
        (CIRCLE + 'given = { x = "fp" }', "already the name of an input"),
        (CIRCLE + 'up_to = { s = "fp" }', "unknown output"),
        ('inputs = { x = "fp" }\nbody = "return x"\nassume = "x = 1"', "'equals', which is missing"),
    ],
)
def test_any_other_is_refused(check, text, cause):
    with pytest.raises(UserError, match=cause):
        check(text)
