"""The libraries' formulas, in the cases that their meanings leave out, and the checks of those meanings."""

import dataclasses
import re
from random import Random

import pytest
from sympy.ntheory import sqrt_mod

from lanegen.gen.errors import UserError
from lanegen.gen.program import ir
from lanegen.gen.spec.load import load_spec
from lanegen.harness.interpret import Interpreter
from lanegen.harness.meaning import check_meanings
from lanegen.harness.reference import evaluate

from ..meanings import assert_each_has_its_meaning


def edited(spec, tmp_path, old, new):
    assert old in spec.resolved
    path = tmp_path / "edited.toml"
    path.write_text(spec.resolved.replace(old, new, 1))
    return load_spec(str(path))


def test_every_formula_states_its_meaning_and_has_it(spec):
    assert_each_has_its_meaning(spec, check_meanings(spec))


def test_the_resolved_spec_reads_back_the_same(spec, tmp_path):
    again = edited(spec, tmp_path, "format", "format")
    for ours, theirs in ((spec.programs, again.programs), (spec.formulas, again.formulas)):
        assert ours == {
            name: dataclasses.replace(item, file=ours[name].file) for name, item in theirs.items()
        }


@pytest.mark.parametrize("curve", ["bls12-381"], indirect=True)
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("fp12_compressed_sqr", "fp4_thrice_sqr(b) - 2*", "fp4_thrice_sqr(b) + 2*"),
        ("fp12_cyclotomic_sqr", "fp4_thrice_sqr(a) - 2*", "2*a^2 - 2*"),
        ("fp12_cyclotomic_sqr", 'assume = ["f^(p^4) * f = f^(p^2)"]', 'assume = ["f^(p^6) * f = 1"]'),
        ("fp12_decompress", "c1^2 - 2*b1[1]", "c1^2 - 2*b1[0]"),
        ("g1_double", "8*(B*YZ)", "4*(B*YZ)"),
        ("g1_add", "T*XZ", "XX*XZ"),
        ("line_dbl", "B - E, A*", "E - B, A*"),
        ("line_add", "-(N*xP)", "N*xP"),
        ("miller_dbl", "_scaled(f^2, l0", "_scaled(w*f^2, l0"),
        ("miller_dbl", "_scaled(f^2, l0", "_scaled(0, l0"),
        ("fp12_mul_sparse", "a, b + c)", "a + c, b)"),
    ],
)
def test_a_wrong_body_is_refused(spec, tmp_path, name, old, new):
    with pytest.raises(UserError, match=re.escape(f"formulas.{name}: the body differs from `equals`")):
        check_meanings(edited(spec, tmp_path, old, new))


def test_a_kernel_with_assumptions_is_compared_with_its_body(spec):
    f = tuple(range(1, 13))
    (result,) = evaluate(spec, spec.formulas["fp12_cyclotomic_sqr"], [f])
    assert (
        (result,)
        == Interpreter(spec).formula("fp12_cyclotomic_sqr", f)
        != Interpreter(spec).formula("fp12_sqr", f)
    )


def degenerate(curve):
    """A cyclotomic a + b w + c w^2 other than 1 that has b[0] = 0, as its six coefficients over fp2.

    With a = b^2 / c - conjugate(c) / c, the relation a b = c^2 s + conjugate(b) is c^3 s + b conjugate(c)
    + conjugate(b) c = b^3. For b = t s and c = t k, that is linear in t.
    """
    field, rng, p = curve.g2, Random(0), curve.g2.p

    def add(a, b):
        return field.minus(a, field.minus((0, 0), b))

    def mul(a, b):
        first = add(field.times(a[0], b[0]), field.times(curve.xi, field.times(a[1], b[1])))
        return first, add(field.times(a[0], b[1]), field.times(a[1], b[0]))

    def conjugate(a):
        return a[0], field.minus((0, 0), a[1])

    zero, one = (0, 0), (1, 0)
    s = zero, one
    cube = mul(s, mul(s, s))
    while True:
        # The s part of k^3 s - s^3 must vanish: k0^3 + 3 xi k0 k1^2 = xi, a quadratic in k1.
        k0 = rng.randrange(p), rng.randrange(p)
        rest = field.minus(cube[1], field.times(k0, field.times(k0, k0)))
        square = field.over(rest, field.times((3, 0), field.times(curve.xi, k0)))
        if sqrt_mod(square[0] ** 2 - field.beta * square[1] ** 2, p):
            break
    k = k0, next(field.roots(square))
    trace = field.times((2, 0), mul(s, conjugate(k))[0])
    t = field.over(trace, field.minus(cube[0], mul(s, mul(k, mul(k, k)))[0])), zero
    b, c = mul(t, s), mul(t, k)
    above = mul(tuple(map(field.minus, mul(b, b), conjugate(c))), conjugate(c))
    a = [field.over(part, mul(c, conjugate(c))[0]) for part in above]
    return a[0] + c[0] + b[1] + b[0] + a[1] + c[1]


def test_decompression_where_karabinas_first_formula_divides_by_zero(curve, spec):
    run = Interpreter(spec).formula
    f = degenerate(curve)
    powers = [f]
    for _ in range(4):
        powers += run("fp12_frobenius", powers[-1])
    assert run("fp12_mul", powers[4], f) == (powers[2],)
    b, _ = run("fp12_compress", f)
    assert (any(b[:2]), any(b[2:])) == (False, True)
    (square,) = run("fp12_sqr", f)
    for place in range(3):
        elements = tuple(f if k == place else square for k in range(3))
        assert (
            run("fp12_decompress", *(part for g in elements for part in run("fp12_compress", g))) == elements
        )


def test_decompression_of_one(spec):
    assert Interpreter(spec).formula("fp12_decompress", *[(0,) * 4] * 6) == ((1,) + (0,) * 11,) * 3


@pytest.mark.parametrize("name", ["g1", "g2"])
def test_the_group_law_is_complete_in_the_subgroup(curve, spec, name):
    interpreter, group = Interpreter(spec), getattr(curve, name)

    def projective(k):
        both = curve.coefficients(group.point(k))
        return interpreter.run(f"{name}_projective", both[: group.degree], both[group.degree :])

    for a, b in [(1, 1), (1, -1), (0, 1), (1, 0), (0, 0), (2, 3)]:
        total = interpreter.formula(f"{name}_add", *projective(a), *projective(b))
        assert any(total[1])
        assert sum(interpreter.formula(f"{name}_affine", *total), ()) == curve.coefficients(
            group.point(a + b)
        )


def test_one_pairing_needs_few_formulas(spec):
    def reached(body):
        for statement in body:
            match statement:
                case ir.Compute():
                    yield statement.formula
                case ir.Run():
                    yield from reached(spec.programs[statement.program].body)
                case ir.Repeat():
                    yield from reached(statement.body)
                case ir.Branch():
                    yield from reached(statement.then + statement.otherwise)

    assert len(set(reached(spec.programs["pairing_unchecked"].body))) <= 16
