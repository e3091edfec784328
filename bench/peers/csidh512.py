"""CSIDH-512's multiplication on x86: against GMP, and against AVX-CSIDH's count of instructions."""

from dataclasses import replace
from math import prod

from sympy import primerange

from lanegen.gen.spec.model import Spec

from ..folder import Code
from ..rows import Goal, Row
from .gmp import product_job

PRIME = 4 * prod([*primerange(3, 374), 587]) - 1
AVX_CSIDH_INSTRUCTIONS = 636  # for eight products
GOALS = {
    "fp_mul_4x1_avx2": Goal(2.8, for_zen=True),
    "fp_mul_8x1_ifma": Goal(1, instructions=(AVX_CSIDH_INSTRUCTIONS - 1) // 8),
}


def suite(spec: Spec, code: Code, own: list[Row]) -> list[Row]:
    return [
        replace(row, peer=product_job(spec, row.ours.units, "montgomery"), goal=GOALS[row.title])
        if row.title in GOALS
        else row
        for row in own
    ]
