"""Which formulas of a library must state what they equal."""

import re

# A program's own arithmetic, and formulas that only move values, call another, or are one short expression.
_OWN_MEANING = re.compile(
    r"inline_.*|fr_copy.*|fr_ntt_(two|one_layer)|g[12]_msm_(times_gap|tangent|invert|gaps|images|enter|leave)"
    r"|point_(add|double)|\w+_(negate|endomorphism)|jacobian_add_affine|rung_(exchange|turn)"
)


def assert_each_has_its_meaning(spec, checked):
    """`checked` is how many were shown to have theirs."""
    bare = [name for name, formula in spec.formulas.items() if formula.equals is None]
    assert [name for name in bare if not _OWN_MEANING.fullmatch(name)] == []
    assert checked == len(spec.formulas) - len(bare)
