"""Small multiples by shifts and additions."""

from collections.abc import Sequence

from .builder import Builder
from .ir import Value


def scaled_sum(b: Builder, terms: Sequence[tuple[int, Value]], halves: bool = False) -> Value:
    """By Horner's rule on the coefficients' signed bits, so that the terms share their doublings."""
    add, sub, shift = b.linear_operations(halves)
    by_bit: dict[int, list[tuple[int, Value]]] = {}
    for coefficient, value in terms:
        for bit, sign in signed_bits(coefficient):
            by_bit.setdefault(bit, []).append((sign, value))
    result, position = b.zero, max(by_bit, default=0)
    for bit in sorted(by_bit, reverse=True):
        result, position = shift(result, position - bit), bit
        for sign, value in sorted(by_bit[bit], key=lambda term: -term[0]):
            result = add(result, value) if sign > 0 else sub(result, value)
    return shift(result, position)


def signed_bits(value: int) -> list[tuple[int, int]]:
    bits, position = [], 0
    while value:
        if value % 2:
            sign = value // 3 if abs(value) == 3 else 2 - value % 4
            bits.append((position, sign))
            value -= sign
        value, position = value // 2, position + 1
    return bits
