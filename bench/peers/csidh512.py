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


def suite(spec: Spec, code: Code, own: list[Row]) -> list[Row]:
    def with_goal(row: Row) -> Row:
        if row.title == "fp_mul_4x1_avx2":
            return replace(row, peer=product_job(spec, 4, "montgomery"), goal=Goal(2.8, for_zen=True))
        if row.title == "fp_mul_8x1_ifma":
            return replace(row, goal=Goal(None, instructions=(AVX_CSIDH_INSTRUCTIONS - 1) // 8))
        return row

    return list(map(with_goal, own))
