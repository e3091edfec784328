"""Little-endian encodings, conversions, constant arrays and revealed values are lowered to what they mean."""

import random

import pytest
from sympy import prevprime

from lanegen.gen.target import TARGETS

from .formulas import load, sampled
from .oracle import lower
from .programs import check_export, program, program_text
from .test_programs import BOTH, PRIME, check

TABLE = program(
    "odd", "", "t:fp2[4]", "t[0] = fp2(1, 0)\nfor i in range(3):\n    t[i + 1] = t[i] + fp2(2, 5)"
)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("bits", sampled([65, 130, 2, 8, 9, 50, 56, 63, 64, 128, 255], 2))
def test_little_endian_encodings_and_conversions(bits, target):
    size = -(-bits // 8)
    body = f"""\
x, ok = decode_le(a, fp)
k = decode_integer_le(a, at={size})
y = fp(k & {2**bits - 2} | 1)
x, y = swap_if(is_odd(x) != ok, x, y)
encode_le(r, x, y)
encode_integer(r, integer(x), at={2 * size}, size={size + 3})
encode_integer_le(r, integer(y) + k, at={3 * size + 3})"""
    text = program("main", "a:bytes[2*fp]", "r:bytes[4*fp+4] ok:flag", body, BOTH)
    check(program_text(int(prevprime(1 << bits)), text), target, bits, 3)


@pytest.mark.parametrize("target", TARGETS)
def test_bits_long_powers_and_a_lookup_in_a_constant_array(target):
    body = """\
t, k = precompute(odd()), decode_integer(a)
x = lookup(t, k & 3)
for bit in bits(k):
    x = x + select(bit, x, t[1])
encode(r, x, x[0]^1000)"""
    check(program_text(PRIME, TABLE, program("main", "a:bytes[4]", "r:bytes[3*fp]", body, BOTH)), target)


@pytest.mark.parametrize("target", TARGETS)
def test_revealed_values_steer(target):
    body = """\
t, k = precompute(odd()), decode_integer(a)
x = t[reveal(k & 3)]
if reveal(wrap(k >> 2, int[2])) < 0:
    x = -x
if reveal(k < 2^31) == 1:
    x += x
for d in sliding(4, k):
    x += x
    if d != 0:
        x += t[abs(d) // 2]
encode(r, x)"""
    text = program_text(PRIME, TABLE, program("f_vartime", "a:bytes[4]", "r:bytes[2*fp]", body, ["single"]))
    plan, rng = lower(load(text, targets=[target]), target, ["f_vartime"]), random.Random(0)
    for _ in range(6):
        check_export(plan, "f_vartime", rng)
