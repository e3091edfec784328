"""Conversions over a long prime share their multiplication and their reduction."""

import pytest
from sympy import prevprime

from lanegen.gen.limb.ir import Call, walk

from .formulas import formula, load, sampled, spec_text
from .oracle import check_plan, lower


@pytest.mark.parametrize("bits", sampled([381, 384, 389, 330], 1))
@pytest.mark.parametrize(("target", "layouts"), [("ifma", ["8x1", "4x2"]), ("avx2", ["4x1", "2x2"])])
def test_two_lane_types_unpack_by_one_routine(bits, target, layouts):
    text = spec_text(int(prevprime(3 << bits - 2)), formula("return a + b", "a b", layouts))
    spec = load(text, targets=[target], radix=52 if target == "ifma" else 28)
    plan = lower(spec, target, [f"f_{layout}" for layout in layouts])

    def callees(name):
        return {s.function for s in walk(plan.module.exports[name].function.body) if isinstance(s, Call)}

    assert set() < callees(f"fp_unpack_{layouts[0]}") == callees(f"fp_unpack_{layouts[1]}")
    assert callees(f"fp_pack_{layouts[0]}")
    check_plan(plan, trials=3)
