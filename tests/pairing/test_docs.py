"""The examples in the manual do what it says."""

import re

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec
from lanegen.harness.interpret import Interpreter
from lanegen.harness.meaning import check_meanings
from lanegen.harness.oracle import oracle_for


def example(checkout, page, word):
    blocks = re.findall(r"```toml\n(.*?)```", (checkout / "docs" / page).read_text(), re.S)
    return next(block for block in blocks if word in block)


def loaded(tmp_path, text):
    (tmp_path / "my.toml").write_text(text)
    return load_spec(str(tmp_path / "my.toml"))


def test_the_program_that_raises_to_a_power(checkout, tmp_path):
    text = example(checkout, "programs.md", "programs.power")
    run, p = Interpreter(loaded(tmp_path, text)).run, 2**255 - 19
    for k in (0, 1, 3**160, 2**256 - 1):
        result = run("power", (7).to_bytes(32, "big"), k.to_bytes(32, "big"))
        assert result == (pow(7, k, p).to_bytes(32, "big"), True)
    assert run("power", b"\xff" * 32, bytes(32)) == (bytes(32), False)
    with pytest.raises(UserError) as caught:
        loaded(tmp_path, text.replace("range(8)", "range(9)"))
    assert caught.value.cause in (checkout / "docs" / "programs.md").read_text()


def test_the_formula_with_assumptions(checkout, tmp_path):
    head = 'format = 1\n[constants]\nb = 7\n[fields]\nfp = { modulus = "2^255 - 19" }\n'
    assert check_meanings(loaded(tmp_path, head + example(checkout, "spec.md", "assume"))) == 6


def test_the_new_curve_is_the_one_that_the_other_tests_run(checkout):
    assert example(checkout, "pairings.md", "bls12") == (checkout / "examples" / "bls12-377.toml").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0x8508c00000000001", "0x8508c00000000004", "is composite"),
        ("u^2 + 5", "u^2 + 1", "the modulus is reducible"),
        ('xi = "u"', 'xi = "u^2"', "the modulus is reducible"),
        ("b = 1", "b = 2", "g1_sample: gave no sample"),
        ("twist-d", "twist-m", "g2_sample: gave no sample"),
    ],
)
def test_constants_that_do_not_fit_together_are_noticed(checkout, tmp_path, old, new, cause):
    text = example(checkout, "pairings.md", "bls12").replace(old, new)
    assert cause in (checkout / "docs" / "pairings.md").read_text()
    with pytest.raises(UserError, match=cause):
        oracle_for(loaded(tmp_path, text), 0).sample("sample_cancelling", 0)


@pytest.mark.full
@pytest.mark.parametrize(
    ("family", "z", "b", "xi", "twist"),
    [("bn", "-(2^62 + 2^55 + 1)", 2, "1 + u", "d"), ("bls12", "-2^77 + 2^50 + 2^33", 4, "1 + u", "m")],
)
def test_other_curves_of_the_families_are_bilinear(tmp_path, family, z, b, xi, twist):
    """The first has a negative loop count, and the second digits of both signs."""
    text = f'format = 1\nuse = ["{family}", "twist-{twist}"]\n[constants]\nz = "{z}"\nb = {b}\nxi = "{xi}"\n'
    spec = loaded(tmp_path, text + '[fields]\nfp2 = { over = "fp", modulus = "u^2 + 1" }\n')
    check_meanings(spec)
    g1, g2 = oracle_for(spec, 0).sample("sample_cancelling", 0)
    assert [Interpreter(spec).run("pairing_check", g1, g2, n) for n in (1, 2)] == [(False,), (True,)]
