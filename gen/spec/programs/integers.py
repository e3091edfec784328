"""Arithmetic on public and on secret integers, and the recodings of scalars that are made from it."""

import ast
from collections.abc import Callable, Sequence

from .. import program as ir
from .lattice import splitting
from .scope import Scope
from .values import FLAG, Linear, Mistake, Pending, Steering, Value, integer_type, single

MAX_PARTS = 8
MAX_WINDOW = 12


def mapped(scope: Scope, value: Value, function: Callable[[int], int]) -> Value | None:
    """Any function of a table's entry is an entry of another table."""
    if type(value) is int:
        return function(value)
    if isinstance(value, Steering) and isinstance(value.value, ir.PublicEntry):
        table = tuple(map(function, value.value.table))
        for entry in table:
            scope.public(entry, "a table's entry")
        return Steering(ir.PublicEntry(table, value.value.index))
    return None


def public_arithmetic(scope: Scope, left: Value, operator: ast.operator, right: Value) -> Value:
    result = None
    if isinstance(right, int):
        result = mapped(scope, left, lambda entry: scope.context.integer(entry, operator, right))
    elif isinstance(left, int):
        result = mapped(scope, right, lambda entry: scope.context.integer(left, operator, entry))
    if result is not None:
        return result
    if not isinstance(operator, ast.Add | ast.Sub):
        raise Mistake("public variables can only be added and subtracted")
    first, second = (scope.public(value, "a term") for value in (left, right))
    return Steering(ir.PublicSum(first, 1 if isinstance(operator, ast.Add) else -1, second))


def is_secret_integer(scope: Scope, value: Value) -> bool:
    if isinstance(value, ir.Ref):
        return scope.type_of(value).kind == "integer" and scope.type_of(value).length is None
    return isinstance(value, Linear)


def linear(scope: Scope, value: Value) -> Linear:
    if type(value) is int:
        return Linear((), value)
    if not is_secret_integer(scope, value):
        raise Mistake(f"a secret integer is needed here, but this is {scope.describe(value)}")
    return value if isinstance(value, Linear) else Linear(((1, scope.stored(value)),))


def stored_integer(scope: Scope, value: Value) -> ir.Ref:
    match linear(scope, value):
        case Linear(((1, ref),), 0):
            return ref
        case total:
            return scope.stored(total)


def secret_arithmetic(scope: Scope, left: Value, operator: ast.operator, right: Value) -> Value:
    match operator:
        case ast.Add() | ast.Sub():
            sign = 1 if isinstance(operator, ast.Add) else -1
            return _combination([(1, linear(scope, left)), (sign, linear(scope, right))])
        case ast.Mult() if isinstance(left, int):
            return _combination([(left, linear(scope, right))])
        case ast.Mult() if isinstance(right, int):
            return _combination([(right, linear(scope, left))])
        case ast.LShift() if isinstance(right, int):
            return _combination([(scope.context.integer(1, operator, right), linear(scope, left))])
        case ast.RShift() if isinstance(right, int) and 0 <= right <= 2**14:
            return scope.shifted(linear(scope, left), right)
    raise Mistake("secret integers can be added and subtracted, and multiplied or shifted by constants")


def _combination(parts: Sequence[tuple[int, Linear]]) -> Linear:
    factors: dict[ir.Ref, int] = {}
    for scale, part in parts:
        for factor, ref in part.terms:
            factors[ref] = factors.get(ref, 0) + scale * factor
    result = Linear(
        tuple((factor, ref) for ref, factor in factors.items() if factor),
        sum(scale * part.constant for scale, part in parts),
    )
    integer_type(0, max(map(abs, (result.constant, *factors.values()))))  # Refuses a huge factor.
    return result


def negative(scope: Scope, value: Value) -> Value:
    if scope.range_of(linear(scope, value))[0] >= 0:
        return False
    ref = stored_integer(scope, value)
    return single(FLAG, [ref], lambda target: ir.IsNegative(target, ref))


def split(scope: Scope, scalar: Value, order: Value, eigenvalue: Value, parts: Value) -> Pending:
    if not (type(order) is int and type(eigenvalue) is int and type(parts) is int):
        raise Mistake("the order, the eigenvalue and the number of parts must be constants")
    if not 2 <= parts <= MAX_PARTS or not 2 <= order < 2**1024:
        raise Mistake(f"a split has 2 to {MAX_PARTS} parts, and an order from 2 to 2^1024")
    k = stored_integer(scope, scalar)
    scope.context.spend(parts**3 * order.bit_length())
    plan = splitting(order, eigenvalue, parts, max(map(abs, scope.range_of(linear(scope, k)))))
    half = 1 << (plan.shift - 1)
    with scope.keeping([k]):
        nearest = [
            scope.stored(
                scope.shifted(_combination([(m, Linear(((1, k),))), (half, Linear((), 1))]), plan.shift)
            )
            for m in plan.multipliers
        ]

    def build(targets: Sequence[ir.Ref]) -> list[ir.Statement]:
        statements: list[ir.Statement] = []
        for i, target in enumerate(targets):
            terms = [(int(i == 0), k), *((-row[i], c) for row, c in zip(plan.basis, nearest, strict=True))]
            statements.append(ir.Arithmetic(target, tuple(term for term in terms if term[0]), 0, 0))
        return statements

    ranges = tuple((-bound, bound) for bound in plan.bounds)
    types = tuple(integer_type(*interval) for interval in ranges)
    return Pending(types, (k, *nearest), build, in_place=False, ranges=ranges)


def window_states(scope: Scope, width: Value, scalars: Sequence[Value]) -> tuple[int, int, list[ir.Ref]]:
    """The width, the count of windows, and for each scalar the state from which `next_window` takes them.

    The state is the scalar plus half a window in every place. Its plain digits, each less that half, are
    signed digits of the scalar, with no carries to pass along.
    """
    if type(width) is not int or not 2 <= width <= MAX_WINDOW or not scalars:
        raise Mistake(f"`windows` takes a constant width from 2 to {MAX_WINDOW}, and then secret integers")
    totals = [linear(scope, scalar) for scalar in scalars]
    ends = [end for total in totals for end in scope.range_of(total)]
    integer_type(min(ends), max(ends))  # Refuses a huge scalar.
    count, offset = 1, 1 << (width - 1)
    while min(ends) + offset < 0 or (max(ends) + offset) >> (width * count):
        count, offset = count + 1, offset << width | 1 << (width - 1)
    state = ir.Variable("integer", bits=width * count)
    with scope.keeping([ref for total in totals for _, ref in total.terms]):
        shifted = [Linear(total.terms, total.constant + offset) for total in totals]
        return width, count, [scope.stored(scope.shifted(total, wrap=state)) for total in shifted]


def next_window(scope: Scope, width: int, state: ir.Ref, digit: ir.Ref) -> None:
    bits = scope.type_of(state).bits
    scope.emit(
        ir.Arithmetic(digit, ((1, state),), -(1 << (bits - 1)), bits - width),
        ir.Arithmetic(state, ((1 << width, state),), 0, 0),
    )
