"""What the arrangement of four slots spares where every product needs a carry."""

import random

from lanegen.gen.limb.ir import Op, Value

from ..lower.formulas import formula, load
from ..lower.oracle import lower
from ..lower.programs import check_export, program, program_text
from ..lower.test_slotted import check_kernels, record_text

PRIME, LIMBS = 2**255 - 19, 5
# The second round has a slot to spare, and the third reads a square from the first.
THREE_ROUNDS = """\
P, Q, R, S = a[0]*b[0], a[1]*b[1], a[2]*b[2], a[3]*b[3]
E = P - Q
return r4(P*Q, E*(P + 9999*E), (S + R)^2, x*(S - R)^2), x"""


def test_a_spare_slot_carries_a_later_factor_and_an_idle_one_adds_nothing():
    body = formula(THREE_ROUNDS, "a:r4 b:r4 x", ())
    calls = "a, b, x, _ = decode(s, r4, r4, fp)\na, x = f(a, b, x)\nencode(r, a, x)"
    caller = program("main", "s:bytes[9*fp]", "r:bytes[5*fp]", calls, ["single"])
    plan = lower(load(record_text(PRIME, [4], body, caller), targets=["ifma"]), "ifma", ["main"])
    steps = plan.module.functions()["kernel_f_across_256"].body
    operations = [step.op for step in steps if isinstance(step, Value)]
    assert operations.count(Op.SHUFFLE) <= 5 * LIMBS
    assert operations.count(Op.CHOOSE) == LIMBS
    for seed in range(4):
        check_kernels(plan, "f", random.Random(seed))


def test_ifma_keeps_four_squarings_of_a_power_in_registers():
    body = "x, _ = decode(a, fp)\nencode(r, x^(2^20 - 1))"
    text = program_text(PRIME, program("main", "a:bytes[fp]", "r:bytes[fp]", body, ["single"]))
    plan = lower(load(text, targets=["ifma"]), "ifma", ["main"])
    assert max(len(packing.packed.rounds) for packing in plan.module.packings.values()) == 4
    check_export(plan, "main", random.Random(0))
