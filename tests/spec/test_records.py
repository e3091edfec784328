"""Records: named tuples of elements, with no product."""

import pytest

from lanegen.gen.errors import UserError
from lanegen.harness.interpret import Interpreter
from lanegen.harness.meaning import check_meanings

FIELDS = """
[fields]
fp = { modulus = "103" }
fp2 = { over = "fp", modulus = "u^2 + 1" }
pair = { over = "fp", parts = ["X", "Y"] }
wide = { over = "fp2", parts = ["X", "Y"] }
"""


def formula(body, more=""):
    return f'[formulas.f]\ninputs = {{ P = "pair", a = "fp" }}\nbody = "return {body}"\n{more}\n{FIELDS}'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("pair(P.Y, P[0] * a)", (3, 10)),
        ("a*P - P*2 + pair(1, 0)", (7, 9)),
        ("-P / a * 5", (101, 100)),
        ("(u * wide(P.X, u + P.Y)).Y", (102, 3)),
    ],
)
def test_records_are_built_read_summed_and_scaled_in_formulas_and_programs(load, body, expected):
    output = "fp2" if "wide" in body else "pair"
    program = f'[programs.main]\ninputs = {{ P = "pair", a = "fp" }}\noutputs = {{ r = "{output}" }}\n'
    interpreter = Interpreter(load(f'{program}body = "return {body}"\n{formula(body)}'))
    assert interpreter.formula("f", (2, 3), (5,)) == interpreter.run("main", (2, 3), (5,)) == (expected,)


def test_a_record_can_be_equal_up_to_a_factor(load):
    meaning = 'equals = "pair(P.X / P.Y, 1)"\nup_to = { r = "fp" }'
    check_meanings(load(formula("a*P", meaning)))
    with pytest.raises(UserError, match="by more than a factor in fp"):
        check_meanings(load(formula("pair(a*P.X, P.Y)", meaning)))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("P * P", "cannot multiply pair by pair: pair is a record"),
        ("P * u", "cannot multiply pair by fp2"),
        ("P^2", "cannot take a power"),
        ("a / P", "cannot divide"),
        ("P + 1", "cannot combine pair with fp"),
        ("P.Z", "unknown part of pair 'Z'"),
        ("a.X", "fp is not a record"),
        ("P.__class__", "the character '.' has no meaning"),
        ("pair(a)", "takes 2 coefficients"),
        ("fp_sqr(P)", "takes a in fp, not in pair"),
    ],
)
def test_a_record_is_no_field(load, body, cause):
    with pytest.raises(UserError, match=cause):
        load(formula(body))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('over = "fp", parts = ["X"]', "two or more parts"),
        ('over = "fp", parts = ["X", "X"]', "each with its own name"),
        ('over = "fp", parts = ["X", "2"]', "fields.bad.parts"),
        ('over = "fp", parts = 4', "fields.bad.parts"),
        ('over = "fp", parts = ["X", "Y"], modulus = "v^2 + 1"', "give only one"),
        ('over = "pair", modulus = "v^2 + 1"', "nothing is built over one"),
        (f'over = "fp2", parts = {[f"x{i}" for i in range(33)]}', "at most 64 elements"),
    ],
)
def test_a_bad_record_is_refused(load, keys, cause):
    with pytest.raises(UserError, match=cause):
        load(f"{FIELDS}bad = {{ {keys} }}")
