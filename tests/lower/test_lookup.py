"""Both lookups give each lane the entry of its own index, and only one of them may show that index."""

import random

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.limb.builder import Builder
from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.limb.ir import Address, Function, Scalar
from lanegen.gen.lower.programs.lookup import copy_by_lane, lookup_routine
from lanegen.gen.target import TARGETS

from .formulas import load
from .oracle import lower
from .programs import check_export, program, program_text
from .test_bits import TABLE
from .test_programs import PRIME

LANES = 4
BODY = """\
constants, k = precompute(odd()), decode_integer(a, size=1)
x, _ = decode(a, fp, at=1)
own: fp[4]
for i in range(4):
    x += x
    own[i] = x
encode(r, lookup_vartime(constants, k & 3), lookup_vartime(own, k >> 6))"""


def text(body: str = BODY, exports: str = 'f_vartime = "single", each_vartime = "batch"') -> str:
    main = program("main", "a:bytes[1+fp]", "r:bytes[3*fp]", body)
    return program_text(PRIME, TABLE, main.replace("exports = {  }", f"exports = {{ {exports} }}"))


def words(*values: int) -> bytearray:
    return bytearray(b"".join(value.to_bytes(8, "little", signed=True) for value in values))


def run(function: Function, array: bytearray, indices: list[int], vectors: int) -> bytearray:
    result = bytearray(b"\xa5" * 8 * LANES * vectors)
    Interpreter(LANES, {function.name: function}).call(function.name, result, array, words(*indices))
    return result


@pytest.mark.parametrize(("length", "vectors"), [(3, 2), (3, 9), (17, 18)])
def test_a_lookup_takes_the_size_of_the_index_and_gives_zero_past_the_end(length, vectors):
    module = lower(load(text(), targets=["avx2"]), "avx2", ["fp_add_4x1"]).module
    function = module.subroutines[lookup_routine(module, length, 8 * LANES * vectors)]
    entry, indices = LANES * vectors, [length - 1, -1, 0, -length]
    found = run(function, words(*range(1, 1 + length * entry)), indices, vectors)
    taken = ((abs(indices[word % LANES]), word) for word in range(entry))
    assert found == words(*(1 + index * entry + word if index < length else 0 for index, word in taken))


@pytest.mark.parametrize(
    ("sliced", "expected"), [(True, [16, 1, 10, 19, 20, 5, 14, 23]), (False, [4, 0, 2, 4, 5, 1, 3, 5])]
)
def test_each_lane_is_copied_from_its_own_entry(sliced, expected):
    b, pointers = Builder(TARGETS["avx2"]), [Scalar(name, pointer=True) for name in ("r", "a", "index")]
    copy_by_lane(b, *map(Address, pointers), 2 * b.vector_bytes, sliced)
    array = words(*range(24 if sliced else 6))
    assert run(b.finish("f", pointers), array, [2, 0, 1, 2], 2) == words(*expected)


@pytest.mark.parametrize(
    "target", [name if name == "avx2" else pytest.param(name, marks=pytest.mark.full) for name in TARGETS]
)
def test_a_variable_time_lookup_in_constants_and_in_variables(target):
    plan, rng = lower(load(text(), targets=[target]), target, ["f_vartime", "each_vartime"]), random.Random(0)
    check_export(plan, "f_vartime", rng)
    check_export(plan, "each_vartime", rng, 2 * TARGETS[target].lanes)


@pytest.mark.parametrize("mode", ["single", "batch"])
def test_a_constant_time_export_may_not_reach_it(mode):
    with pytest.raises(UserError, match="line 7: this reads at a secret address, so `f` must end in"):
        load(text(exports=f'f = "{mode}"'))
    outer = program("outer", "a:bytes[1+fp]", "r:bytes[3*fp]", "r = main(a)", [mode])
    with pytest.raises(UserError, match=r"outer\.body: line 1: this reads at a secret address"):
        load(text() + outer)


@pytest.mark.parametrize(("index", "kind"), [("k >> 5", r"uint\[3\]"), ("wrap(k, int[2])", r"int\[2\]")])
def test_an_index_whose_type_can_leave_the_array_is_refused(index, kind):
    with pytest.raises(UserError, match=f"an index of type {kind} can leave `own`, which has 4 entries"):
        load(text(BODY.replace("k >> 6", index)))
