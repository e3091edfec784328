"""The builder refuses what does not fit, and the interpreter catches what the builder takes on trust."""

import struct

import pytest

from lanegen.gen.limb.builder import WORD, BoundsError, Builder
from lanegen.gen.limb.interpret import Interpreter, Violation
from lanegen.gen.limb.interval import Interval, signed, unsigned
from lanegen.gen.limb.ir import Address, Op, Scalar
from lanegen.gen.target import AVX2, IFMA

DATA = Scalar("data", pointer=True)


def run(compute, words: list[int]) -> list[int]:
    b = Builder(AVX2)
    b.store(Address(DATA), compute(b, Address(DATA)))
    data = bytearray(struct.pack("<4q", *words))
    Interpreter(4, {"f": b.finish("f", [DATA])}).call("f", data)
    return list(struct.unpack("<4q", data))


def test_a_product_takes_the_signed_low_halves():
    def square(b, at):
        low = b.truncate(b.load(at), signed(32))
        return b.mul(low, low)

    assert run(square, [3, -5, 7 << 32 | 2, 1 << 31]) == [9, 25, 4, 1 << 62]


EDGES = [0, 1, -1, -(1 << 63)]


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda b, x: b.mul_high(x, x), [0, 0, -2, 1 << 62]),
        (lambda b, x: b.mul_low(x, x), [0, 1, 1, 0]),
        (lambda b, x: b.add_word(x, x, b.constant(1, "one"))[0], [1, 3, -1, 1]),
        (lambda b, x: b.add_word(x, x)[1], [0, 0, 1, 1]),
        (lambda b, x: b.sub_word(x, x, b.constant(1, "one"))[1], [1, 1, 1, 1]),
        (lambda b, x: b.sub_word(b.constant(1, "one"), x)[1], [0, 0, 1, 1]),
    ],
)
def test_whole_words_carry_and_borrow(compute, expected):
    assert run(lambda b, at: compute(b, b.load(at)), EDGES) == expected


@pytest.mark.parametrize(
    "claim",
    [
        lambda b, at: b.load(at, Interval(0, 9)),
        lambda b, at: b.assume(b.load(at), Interval(0, 9)),
        lambda b, at: b.assume(b.truncate(b.load(at), signed(32)), Interval(-9, 9)),
        lambda b, at: b.bitwise(Op.OR, b.load(at), b.zero, Interval(0, 9)),
    ],
)
def test_a_bound_that_is_one_too_tight_is_caught_in_its_lane(claim):
    def compute(b, at):
        return b.mask(claim(b, at), 32)

    assert run(compute, [0, 9, 9, 1]) == [0, 9, 9, 1]
    with pytest.raises(Violation, match="0xa in lane 2"):
        run(compute, [0, 9, 10, 1])


@pytest.mark.parametrize("offset", [-8, 8])
def test_an_access_outside_a_buffer_is_caught(offset):
    with pytest.raises(Violation, match="outside their buffer"):
        run(lambda b, at: b.load(at.plus(offset)), [0] * 4)


@pytest.mark.parametrize(
    ("target", "fits", "too_large", "use"),
    [
        (AVX2, signed(32), Interval(-1, 1 << 31), lambda b, x: b.mul(x, x)),
        (AVX2, unsigned(32), Interval(0, 1 << 32), lambda b, x: b.mul(x, x)),
        (AVX2, WORD, Interval(-1, 1), lambda b, x: b.shift_right(x, 1)),
        (AVX2, WORD, Interval(0, 1 << 64), lambda b, x: b.shift_right(x, 1)),
        (AVX2, signed(64), WORD, lambda b, x: b.sign(x)),
        (AVX2, Interval(-1, 0), Interval(0, 1), lambda b, x: b.keep_if(x, x)),
        (AVX2, unsigned(32), WORD, lambda b, x: b.store(Address(DATA), b.truncate(x, unsigned(32)))),
        (IFMA, signed(64), Interval(-1, 1 << 63), lambda b, x: b.shift_right(x, 1)),
        (IFMA, unsigned(52), Interval(0, 1 << 52), lambda b, x: b.madd(b.zero, x, x, high=True)),
        (IFMA, unsigned(52), Interval(-1, 1), lambda b, x: b.madd(b.zero, x, x, high=False)),
    ],
)
def test_the_builder_refuses_a_value_that_does_not_fit(target, fits, too_large, use):
    b = Builder(target)
    use(b, b.load(Address(DATA), fits))
    with pytest.raises(BoundsError):
        use(b, b.load(Address(DATA), too_large))
