"""Curve41417's field against GMP: the rows and their goals."""

from dataclasses import replace

from lanegen.gen.spec.model import Spec

from ..folder import Code
from ..rows import Goal, Row
from .gmp import product_job

PRIME = 2**414 - 17
GOALS = {"fp_mul_8x1": Goal(4.5), "fp_mul_4x1": Goal(2.2, for_zen=True)}
COMPARED = (*GOALS, "fp_sqr_8x1", "fp_sqr_4x1", "fp_mul_array")


def suite(spec: Spec, code: Code, own: list[Row]) -> list[Row]:
    def compared(row: Row) -> Row:
        peer = product_job(spec, row.ours.units, "fold", square="sqr" in row.name)
        return replace(row, peer=peer, goal=GOALS.get(row.name))

    return [compared(row) if row.name in COMPARED else row for row in own]
