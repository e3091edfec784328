"""Liveness and colouring, which x86-64 and AArch64 share."""

from collections import Counter
from random import Random

import pytest

from lanegen.gen.backend.common.colouring import colours, interference
from lanegen.gen.backend.common.liveness import Effect, alive_after

REGISTERS = ("r0", "r1", "r2", "r3", "r4")


def test_a_variable_lives_round_a_loop():
    code = [
        Effect(writes=("a",)),
        Effect(label=1),
        Effect(("a",), ("b",)),
        Effect(("b",), target=1),
        Effect(),
    ]
    assert alive_after(code) == [{"a"}, {"a"}, {"a", "b"}, {"a"}, set()]


@pytest.mark.parametrize("most", [2, len(REGISTERS)])
def test_no_write_spoils_a_variable_that_is_still_to_be_read(most):
    for rng in map(Random, range(50)):
        names = [f"%{n}" for n in range(rng.randrange(1, 8))]
        code = [Effect(writes=(name,)) for name in names]
        code += [Effect((rng.choice(names),), (rng.choice([*names, "r0"]),)) for _ in range(12)]
        graph = interference(code, alive_after(code), REGISTERS)
        found, _ = colours(graph, Counter(names), {}, REGISTERS, most)
        assert 0 < len({found[name] for name in names if name in found}) <= most
        held = {}
        for effect in code:
            assert all(held[found[name]] == name for name in effect.reads if name in found)
            held |= {found[name]: name for name in effect.writes if name in found}
