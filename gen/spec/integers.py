"""Exact integer arithmetic that refuses a huge result before it computes one."""

import ast

from .limits import MAX_INTEGER_BITS, Budget, product_steps
from .place import Place


def checked(value: int, place: Place) -> int:
    _check_bits(value.bit_length(), place)
    return value


def add(terms: list[int], budget: Budget, place: Place) -> int:
    """Even a cheap operation pays for the length of its numbers, which bounds the memory that they take."""
    budget.spend(sum(term.bit_length() >> 8 for term in terms), place)
    return checked(sum(terms), place)


def apply(operator: ast.operator, left: int, right: int, budget: Budget, place: Place) -> int | None:
    """Any operator but + and -. Gives None where the result is a fraction."""
    if isinstance(operator, ast.Pow):
        return _power(left, right, budget, place)
    if isinstance(operator, ast.LShift):
        if right < 0:
            raise place.error("a shift count is negative")
        _check_bits(left.bit_length() + right, place)
        budget.spend(right >> 8, place)
        return left << right
    budget.spend(product_steps(left, right) + (left.bit_length() + right.bit_length() >> 8), place)
    if isinstance(operator, ast.Mult):
        return checked(left * right, place)
    if right == 0:
        raise place.error("division by zero")
    quotient, remainder = divmod(left, right)
    if isinstance(operator, ast.Mod):
        return remainder
    return None if remainder and isinstance(operator, ast.Div) else quotient


def describe(value: int) -> str:
    """For messages: Python refuses to print a long integer in decimal, and nobody would read it."""
    return str(value) if value.bit_length() <= 64 else f"a number of {value.bit_length():,} bits"


def _power(base: int, exponent: int, budget: Budget, place: Place) -> int | None:
    if exponent < 0:
        return None
    if abs(base) <= 1:
        exponent = min(exponent, 2 + exponent % 2)
    _check_bits((base.bit_length() - 1) * exponent, place)
    result: int = base**exponent
    budget.spend(product_steps(result, result) // 8 + (result.bit_length() >> 8), place)
    return checked(result, place)


def _check_bits(bits: int, place: Place) -> None:
    if bits > MAX_INTEGER_BITS:
        raise place.error(f"a number is too large: the limit is {MAX_INTEGER_BITS:,} bits along the way")
