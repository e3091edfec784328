import time
from pathlib import Path

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec, shipped_specs
from lanegen.harness import meaning
from lanegen.harness.meaning import check_meanings

from ..meanings import assert_each_has_its_meaning

FP_FORMULAS = 5
TOWER = """
[constants]
z = "-0xd201000000010000"
xi = "1 + u"
[fields]
fp = { modulus = "(z - 1)^2 * (z^4 - z^2 + 1) / 3 + z" }
fp2 = { over = "fp", modulus = "u^2 + 1" }
fp6 = { over = "fp2", modulus = "v^3 - xi" }
fp12 = { over = "fp6", modulus = "w^2 - v" }
"""


def formula(name: str, field: str, body: str, equals: str, rest: str = "", inputs: str = "a") -> str:
    parameters = ", ".join(f'{letter} = "{field}"' for letter in inputs)
    return (
        f'[formulas.{name}]\ninputs = {{ {parameters} }}\nbody = """{body}"""\nequals = "{equals}"\n{rest}\n'
    )


def check(folder: Path, text: str, fields: str = TOWER) -> int:
    (folder / "mine.toml").write_text(f"format = 1\n{text}\n{fields}")
    return check_meanings(load_spec(str(folder / "mine.toml")))


KARATSUBA = formula(
    "fp12_mul",
    "fp12",
    "s, t = a[0]*b[0], a[1]*b[1]\nreturn fp12(s + v*t, (a[0] + a[1])*(b[0] + b[1]) - s - t)",
    "a * b",
    inputs="ab",
)
INVERSE = 'operator = "inverse"'
FP2_INV = formula("fp2_inv", "fp2", "fp2(a[0], -a[1]) / (a[0]^2 + a[1]^2)", "1/a", INVERSE)
FP6_INV = formula(
    "fp6_inv",
    "fp6",
    "c = fp6(a[0]^2 - xi*a[1]*a[2], xi*a[2]^2 - a[0]*a[1], a[1]^2 - a[0]*a[2])\n"
    "return c / (a[0]*c[0] + xi*(a[2]*c[1] + a[1]*c[2]))",
    "1/a",
    INVERSE,
)
FP12_INV = formula("fp12_inv", "fp12", "fp12(a[0], -a[1]) / (a[0]^2 - v*a[1]^2)", "1/a", INVERSE)


@pytest.fixture
def only_proofs(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delattr(meaning, "_compare_at_points")


@pytest.fixture(params=["expanded", "at points"])
def either_way(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    if request.param == "expanded":
        request.getfixturevalue("only_proofs")
    else:
        monkeypatch.setattr(meaning, "MAX_TERM_OPERATIONS", 0)


@pytest.mark.parametrize("name", shipped_specs())
def test_every_shipped_formula_has_its_meaning(name: str) -> None:
    spec = load_spec(name)
    assert_each_has_its_meaning(spec, check_meanings(spec))


@pytest.mark.usefixtures("only_proofs")
@pytest.mark.parametrize(("prime", "modulus"), [(3, "i^2 + 1"), (101, "i^2 - 2"), (2**255 - 19, "i^2 + 2")])
def test_the_fp2_library_is_proved_for_any_beta(tmp_path: Path, prime: int, modulus: str) -> None:
    fields = f'[fields]\nfp = {{ modulus = {prime} }}\nfp2 = {{ over = "fp", modulus = "{modulus}" }}'
    assert check(tmp_path, 'use = ["fp2"]', fields) == FP_FORMULAS + 4


@pytest.mark.usefixtures("either_way")
def test_right_formulas_pass(tmp_path: Path) -> None:
    text = (
        KARATSUBA
        + FP2_INV
        + FP6_INV
        + formula("pair", "fp", "1/a + 1/b, a/2", "(a + b)/(a*b), a - a/2", inputs="ab")
        + formula("unpack", "fp", "s, t = pair(a, a)\nreturn s*t, 1/(a - a)", "1, 0")
    )
    assert check(tmp_path, text) == FP_FORMULAS + 5


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (KARATSUBA.replace("- s - t", "- s - t + u*v*a[0][0][0]"), r"r, coefficient r\[1\]\[1\]\[1\]$"),
        (FP2_INV.replace("-a[1]", "a[1]"), r"fp2_inv: the body differs .* r\[1\]$"),
        (formula("f", "fp", "a, 1/a + 1", "a, 1/(a + 1)"), "result r1$"),
        (formula("f", "fp", "1/(a - a)", "1"), "result r$"),
        (formula("f", "fp", "g(a)", "a^2") + formula("g", "fp", "a^3", "a^2"), "formulas.g:"),
    ],
    ids=["tower", "inverse", "second result", "inverse of zero", "the callee is to blame"],
)
def test_a_wrong_formula_is_named_with_its_coefficient(tmp_path: Path, text: str, cause: str) -> None:
    with pytest.raises(UserError, match=cause):
        check(tmp_path, text)


@pytest.mark.usefixtures("either_way")
def test_small_primes_have_fermats_identity_and_many_poles(tmp_path: Path) -> None:
    fields = '[fields]\nfp = { modulus = 3 }\nk = { over = "fp", modulus = "x^4 + x + 2" }'
    text = (
        formula("fermat", "fp", "a^p", "a")
        + formula("poles", "fp", "a * b / b", "a", inputs="ab")
        + formula("quartic", "k", "a", "a * (1/a) * a")
    )
    assert check(tmp_path, text, fields) == FP_FORMULAS + 3


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        (formula("f", "fp", "a = a + 1\n" + "a = a^2\n" * 200 + "a", "(a + 1)^(2^200)"), "2^200", "2^199"),
        (FP2_INV + FP6_INV + FP12_INV, "- v*a[1]^2", "+ v*a[1]^2"),
        (formula("frobenius", "fp2", "fp2(a[0], -a[1])", "a^p"), "-a[1]", "a[1]"),
    ],
    ids=["200 squarings", "fp12 inverse", "frobenius"],
)
def test_huge_expansions_are_still_judged_quickly(tmp_path: Path, text: str, right: str, wrong: str) -> None:
    start = time.process_time()
    assert check(tmp_path, text) > FP_FORMULAS
    with pytest.raises(UserError, match="differs"):
        check(tmp_path, text.replace(right, wrong))
    assert time.process_time() - start < 10
