"""The libraries serve curves that are not shipped."""

import hashlib
import re

import pytest
from Crypto.Signature import eddsa

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec
from lanegen.harness.interpret import Interpreter
from lanegen.harness.meaning import check_meanings

from ..exported import interpreted


def load(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return load_spec(str(tmp_path / "mine.toml"))


def test_the_manuals_ed448_makes_the_public_keys_of_pycryptodome(checkout, tmp_path):
    (text,) = re.findall(r"(?s)```toml\n(format.*?)```", (checkout / "docs" / "curves.md").read_text())
    call, seed = interpreted(load(tmp_path, text)), bytes(range(57))
    public = eddsa.import_private_key(seed).public_key().export_key(format="raw")
    k = int.from_bytes(hashlib.shake_256(seed).digest(56), "little") & -4 | 2**447
    k, one, zero = (n.to_bytes(57, "little") for n in (k, 1, 0))
    assert call("ed_double_mul_vartime", zero, public, k) == (public, 1)
    base, _ = call("ed_double_mul_vartime", zero, public, one)
    assert call("ed_mul", k, base) == (public, 1)
    assert call("ed_mul", k, base[:56] + bytes([base[56] | 1])) == (zero, 0)


@pytest.mark.parametrize("p", [3, 5, 7, 13, 17, 19, 29, 41])
def test_sqrt_ratio_finds_a_root_exactly_where_there_is_one(tmp_path, p):
    interpreter = Interpreter(load(tmp_path, f'format = 1\nuse = ["sqrt"]\nfields.fp.modulus = {p}'))
    for a in range(p):
        for b in range(p):
            (root,), ok = interpreter.run("sqrt_ratio", (a,), (b,))
            assert ok == (b * root**2 % p == a) == any(b * x * x % p == a for x in range(p))


@pytest.mark.parametrize(
    "p", [2**224 - 2**96 + 1, 2**251 + 17 * 2**192 + 1, pytest.param(13 * 2**316 + 1, marks=pytest.mark.full)]
)
def test_sqrt_ratio_takes_a_prime_with_many_twos_in_its_group(tmp_path, p):
    interpreter = Interpreter(load(tmp_path, f'format = 1\nuse = ["sqrt"]\nfields.fp.modulus = "{p}"'))
    other = next(n for n in range(2, 99) if pow(n, p // 2, p) != 1)
    assert interpreter.run("sqrt_ratio", (5 * other**2,), (5,)) in [((r,), True) for r in (other, p - other)]
    assert not interpreter.run("sqrt_ratio", (5 * other,), (5,))[1]


@pytest.mark.parametrize(("p", "beta"), [(3, -1), (7, -1), (7, 3), (13, 2), (17, -5)])
def test_fp2_sqrt_finds_a_root_exactly_where_there_is_one(tmp_path, p, beta):
    fields = f'fields.fp.modulus = {p}\nfields.fp2 = {{ over = "fp", modulus = "u^2 - {beta}" }}'
    interpreter = Interpreter(load(tmp_path, f'format = 1\nuse = ["fp2-sqrt"]\n{fields}'))
    squares = {(x, y): ((x * x + beta * y * y) % p, 2 * x * y % p) for x in range(p) for y in range(p)}
    for a in squares:
        root, ok = interpreter.run("fp2_sqrt", a)
        assert ok == (squares[root] == a) == (a in squares.values())


def test_fp2_sqrt_refuses_a_modulus_with_a_middle_term(tmp_path):
    fields = 'fields.fp.modulus = 5\nfields.fp2 = { over = "fp", modulus = "u^2 + u + 1" }'
    with pytest.raises(UserError, match="does not hold"):
        load(tmp_path, f'format = 1\nuse = ["fp2-sqrt"]\n{fields}')


@pytest.mark.parametrize(
    ("name", "right", "wrong"), [("curve41417", "ed_d = 3617", "ed_d = 4"), ("curve25519", "fp(4) / 5", "3")]
)
def test_an_incomplete_curve_and_a_base_point_off_the_curve_are_refused(
    checkout, tmp_path, name, right, wrong
):
    with pytest.raises(UserError, match="does not hold"):
        load(tmp_path, (checkout / "specs" / f"{name}.toml").read_text().replace(right, wrong))


@pytest.mark.parametrize("name", ["curve25519", "curve41417"])
def test_every_formula_has_its_meaning_and_a_slip_in_the_group_law_is_caught(tmp_path, name):
    spec = load_spec(name)
    assert check_meanings(spec) == sum(not formula.startswith("inline_") for formula in spec.formulas)
    for right, wrong in [("G - 2*C", "G - C"), ("D - C, D + C", "D + C, D - C")]:
        assert right in spec.resolved
        with pytest.raises(UserError, match="the body differs from `equals`"):
            check_meanings(load(tmp_path, spec.resolved.replace(right, wrong)))


@pytest.mark.parametrize("formula", ["ed_double", "ed_add"])
def test_the_packer_finds_two_full_rounds_of_products(lanegen, formula):
    shown = lanegen("show", "curve25519", "--target", "avx2", "--function", f"{formula}_1x4x1").ok().out
    rounds = [line.split("|")[1:] for line in shown.splitlines() if line.startswith("products")]
    assert [len({cell.strip() for cell in cells if "*" in cell}) for cells in rounds] == [4, 4]
