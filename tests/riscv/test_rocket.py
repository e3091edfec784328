"""The Rocket model and the scheduler, on sequences short enough to count by hand."""

import pytest

from lanegen.gen.backend.common.code import CALL, CALLER, TABLE, Access, Instruction, Routine
from lanegen.gen.backend.common.spill import assign, spill
from lanegen.gen.backend.riscv.code import RISCV
from lanegen.gen.backend.riscv.rocket import RocketCosts, cycles
from lanegen.gen.backend.riscv.schedule import schedule
from lanegen.gen.spec.load import load_spec

CUSTOM = {
    instruction.name: instruction
    for extension in load_spec("101", targets=["rv64-ise64", "rv64-ise57"]).extensions.values()
    for instruction in extension
}


def code(text):
    """`mul 3 1 2` sets register 3. `ld 3 1` and `sd 3 1` use the word that register 1 points to."""
    instructions = []
    for line in text.split(";"):
        mnemonic, *words = line.split()
        registers = [int(word) for word in words]
        result = None if mnemonic == "sd" else registers.pop(0)
        access = Access(CALLER, registers[-1], 0) if mnemonic in ("ld", "sd") else None
        instructions.append(
            Instruction(mnemonic, result, tuple(registers), access=access, custom=CUSTOM.get(mnemonic))
        )
    return instructions


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("add 3 1 2; add 4 3 3; sltu 5 4 3", 3),
        ("ld 2 1; add 3 2 2", 3),
        ("ld 2 1; add 4 1 1; add 3 2 2", 3),
        ("ld 2 1; sd 2 1", 3),
        ("mul 3 1 2; add 4 3 3", 4),
        ("mulhu 3 1 2; add 5 1 1; add 4 3 3", 4),
        ("mul 3 1 2; mulhu 4 1 2; mul 5 1 1; add 6 3 3", 4),
        ("mul 3 1 2; mulhu 4 1 2; add 6 3 4", 5),
        # In order: the independent addition waits behind the stalled one.
        ("mul 3 1 2; add 4 3 3; add 5 1 1", 5),
        ("maddlu 4 1 2 3; maddlu 5 1 2 4; cadd 6 1 2 5; add 7 6 6", 10),
        ("madd57lu 4 1 2 3; madd57hu 5 1 2 3; sraiadd 6 5 4; sraiadd 7 6 6", 6),
        (f"{TABLE} 2; ld 3 2", 3),
    ],
)
def test_cycles_are_as_counted_by_hand(text, expected):
    assert cycles(code(text)) == expected


def test_a_callee_counts_as_often_as_it_is_called():
    inner = Routine("inner", (*code("mul 3 1 2; add 4 3 3"), Instruction("ret")), 16)
    outer = Routine("outer", (Instruction(CALL, name="inner", runs=10), Instruction("ret")), 32)
    counts = RocketCosts({"inner": inner, "outer": outer}).counts("outer")
    assert counts == {
        "instructions": 41,
        "multiplies": 10,
        "spills": 0,
        "stack": 48,
        "bytes": 20,
        "cycles": 61,
    }


THREE_PRODUCTS = "mul 3 1 1; add 4 3 3; mul 5 1 1; add 6 4 5; mul 7 1 1; add 8 6 7; sd 8 1"


@pytest.mark.parametrize(("registers", "expected"), [(4, 7), (3, 10)])
def test_the_scheduler_hides_as_much_latency_as_the_registers_allow(registers, expected):
    assert cycles(code(THREE_PRODUCTS)) == 13
    ordered = schedule(code(THREE_PRODUCTS), [1], registers)
    assert cycles(assign(ordered, {1: "a0"}, [f"a{i}" for i in range(registers)])) == expected


def test_a_load_does_not_pass_a_store_that_may_reach_it():
    given = code("mul 3 1 1; sd 3 1; ld 4 2; sd 4 1")
    assert schedule(given, [1, 2], 8) == given


def test_a_value_is_loaded_again_from_its_place_only_if_nothing_was_stored_there():
    def spill_stores(middle):
        text = f"ld 2 1; add 3 2 2; add 4 3 3; add 5 3 4; add 7 5 1; {middle} add 6 2 7; sd 6 1"
        return sum(i.mnemonic == "sd" and i.sources[-1] == "sp" for i in spill(RISCV, code(text), [1], 3))

    assert (spill_stores(""), spill_stores("sd 7 1;")) == (0, 1)
