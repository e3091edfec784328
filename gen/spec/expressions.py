"""Syntax trees to typed expressions, for constants, moduli, bodies and meanings alike.

Integers stay exact until they meet a field element, so that `(p - 1) / 6` can be an exponent.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from . import integers, typed
from .limits import MAX_DEPTH, MAX_TERMS, Budget
from .model import Formula
from .parse import names_in
from .place import Place
from .syntax import Call, Constant, Expr, Inverse, Power, Product
from .tower import Tower

Value = int | Expr


BIT_LENGTH = "bit_length"


class Callees(Protocol):
    """The formulas that an expression may call."""

    def names(self) -> list[str]: ...

    def find(self, name: str, place: Place, depth: int) -> Formula | None: ...

    def operator(self, kind: str, field: str) -> str | None: ...


@dataclass(frozen=True)
class Scope:
    """`tower` is None until the prime is known. Where `exact`, a quotient of integers must be an integer.

    `body_of` names the formula whose body this is: only there do operators become calls.
    """

    place: Place
    budget: Budget
    names: Mapping[str, Value]
    tower: Tower | None
    exact: bool = False
    callees: Callees | None = None
    body_of: str | None = None

    def field_tower(self) -> Tower:
        if self.tower is None:
            raise self.place.error("the prime must be an integer")
        return self.tower

    def at(self, place: Place) -> "Scope":
        return replace(self, place=place, tower=self.tower and self.tower.at(place))

    def over(self, field: str) -> "Scope":
        """In which an integer that meets an element is taken modulo this field's prime."""
        return replace(self, tower=self.field_tower().over(field))

    def suiting(self, node: ast.expr) -> "Scope":
        """Over the prime field of the first element or field that the expression names, if any."""
        for name in names_in(node) if self.tower else ():
            if name in self.field_tower().fields:
                return self.over(name)
            if not isinstance(value := self.names.get(name, 0), int):
                return self.over(value.field)
        return self

    def require_base(self, field: str) -> None:
        tower = self.field_tower()
        if tower.fields[field].base != tower.base:
            raise self.place.error(
                f"cannot combine {tower.base} with {field}, which has a prime field of its own;"
                f" a program converts through an integer, as in {tower.base}(integer(x))"
            )


def read_values(node: ast.expr, scope: Scope, depth: int = 0) -> tuple[Value, ...]:
    """A tuple, the results of a call, or one value."""
    if isinstance(node, ast.Tuple):
        return tuple(read_value(item, scope, depth) for item in node.elts)
    if isinstance(node, ast.Call):
        return _call(node, scope, depth + 1)
    return (read_value(node, scope, depth),)


def read_value(node: ast.expr, scope: Scope, depth: int = 0) -> Value:
    depth += 1
    check_depth(depth, scope.place)
    match node:
        case ast.Name(name):
            if name not in scope.names:
                raise scope.place.unknown("name", name, scope.names)
            if not isinstance(named := scope.names[name], int):
                scope.require_base(named.field)
            return named
        case ast.Constant(int(value)):
            return integers.checked(value, scope.place)
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            chain = _chain(node, (ast.Add, ast.Sub), scope)
            return _sum([(_sign(op), read_value(term, scope, depth)) for op, term in chain], scope)
        case ast.UnaryOp(op, operand):
            return _sum([(_sign(op), read_value(operand, scope, depth))], scope)
        case ast.BinOp(left, ast.Pow(), right):
            base = read_value(left, scope, depth)
            return _binary(node.op, base, _integer(right, "an exponent", scope, depth), scope, depth)
        case ast.BinOp():
            (_, first), *rest = _chain(node, (ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.LShift), scope)
            result = read_value(first, scope, depth)
            for operator, factor in rest:
                result = _binary(operator, result, read_value(factor, scope, depth), scope, depth)
            return result
        case ast.Subscript(of, index):
            element = as_element(read_value(of, scope, depth), scope)
            return typed.coefficient(scope.field_tower(), element, _integer(index, "an index", scope, depth))
        case ast.Attribute(of, name):
            return typed.part(scope.field_tower(), as_element(read_value(of, scope, depth), scope), name)
        case ast.Call():
            results = _call(node, scope, depth)
            if len(results) != 1:
                raise scope.place.error(f"this call gives {len(results)} results; assign each to a name")
            return results[0]
    raise scope.place.error("expected one value, not a list with commas")


def as_element(value: Value, scope: Scope) -> Expr:
    if not isinstance(value, int):
        return value
    prime = scope.field_tower().prime
    if value.bit_length() > prime.bit_length():
        scope.budget.spend(value.bit_length() * (prime.bit_length() + 256) >> 18, scope.place)
    return Constant(scope.field_tower().base, (value % prime,))


def check_depth(depth: int, place: Place) -> None:
    if depth > MAX_DEPTH:
        raise place.error(f"an expression is nested more than {MAX_DEPTH} deep, counting formulas it calls")


def _chain(
    node: ast.expr, operators: tuple[type[ast.operator], ...], scope: Scope
) -> list[tuple[ast.operator, ast.expr]]:
    """The operands of `a + b - c`, each with the operator before it. Length must not count as depth."""
    links: list[tuple[ast.operator, ast.expr]] = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, operators):
        links.append((node.op, node.right))
        node = node.left
    if len(links) >= MAX_TERMS:
        raise scope.place.error(f"an expression has more than {MAX_TERMS:,} terms")
    return [(ast.Add(), node), *reversed(links)]


def _sign(operator: ast.AST) -> typed.Sign:
    return -1 if isinstance(operator, ast.Sub | ast.USub) else 1


def _integer(node: ast.expr, role: str, scope: Scope, depth: int) -> int:
    value = read_value(node, scope if isinstance(node, ast.Constant) else replace(scope, exact=True), depth)
    if not isinstance(value, int):
        raise scope.place.error(f"{role} must be a constant integer, not an element of {value.field}")
    return value


def _sum(terms: list[tuple[typed.Sign, Value]], scope: Scope) -> Value:
    known = [sign * term for sign, term in terms if isinstance(term, int)]
    if len(known) == len(terms):
        return integers.add(known, scope.budget, scope.place)
    return typed.add(scope.field_tower(), [(sign, as_element(term, scope)) for sign, term in terms])


def _binary(operator: ast.operator, left: Value, right: Value, scope: Scope, depth: int) -> Value:
    if isinstance(left, int) and isinstance(right, int):
        result = integers.apply(operator, left, right, scope.budget, scope.place)
        if result is not None:
            return result
        if scope.exact:
            raise scope.place.error(_inexact(operator, left, right, scope))
    tower, first = scope.field_tower(), as_element(left, scope)
    if isinstance(operator, ast.Pow) and isinstance(right, int):
        base = _desugar(typed.invert(tower, first), scope, depth) if right < 0 else first
        return base if abs(right) == 1 else _desugar(typed.power(tower, base, abs(right)), scope, depth)
    if not isinstance(operator, ast.Mult | ast.Div):
        raise scope.place.error("//, % and << apply to integers only")
    second = as_element(right, scope)
    if isinstance(operator, ast.Div):
        second = _desugar(typed.invert(tower, second), scope, depth)
    product = typed.multiply(tower, first, second)
    return product if product is first or product is second else _desugar(product, scope, depth)


def _inexact(operator: ast.operator, left: int, right: int, scope: Scope) -> str:
    hint = "; for a quotient modulo p, write fp(a) / b" if scope.tower else ""
    if isinstance(operator, ast.Pow):
        return f"a negative power of an integer is not an integer{hint}"
    shown = [integers.describe(value) for value in (left, right, left % right)]
    return f"inexact division: {shown[0]} divided by {shown[1]} leaves {shown[2]}{hint}"


def _desugar(value: Expr, scope: Scope, depth: int) -> Expr:
    """Hands a product, a square or an inverse in a body to the formula that is that operator."""
    if scope.body_of is None or scope.callees is None:
        return value
    arguments: tuple[Expr, ...]
    match value:
        case Product(_, Constant(), _) | Product(_, _, Constant()):
            return value  # Karatsuba would hide the constant's zero and small coefficients.
        case Product(_, left, right) if left.field == right.field:
            kind, arguments = "product", (left, right)
        case Power(_, base, 2):
            kind, arguments = "square", (base,)
        case Inverse(_, operand):
            kind, arguments = "inverse", (operand,)
        case _:
            return value
    name = scope.callees.operator(kind, value.field)
    if name is not None and name != scope.body_of:
        scope.callees.find(name, scope.place, depth)
        return Call(value.field, name, arguments, 0)
    if kind == "inverse" and value.field != scope.field_tower().base:
        raise scope.place.error(f'dividing in {value.field} needs another formula with operator = "inverse"')
    return value


def _call(node: ast.Call, scope: Scope, depth: int) -> tuple[Value, ...]:
    if not isinstance(node.func, ast.Name):
        raise scope.place.error("only a field or a formula can be called; write * between factors")
    name, tower = node.func.id, scope.tower
    formula = scope.callees.find(name, scope.place, depth) if scope.callees else None
    if tower is None or (formula is None and name not in tower.fields):
        if name == BIT_LENGTH and len(node.args) == 1:
            return (_integer(node.args[0], "the argument of bit_length", scope, depth).bit_length(),)
        if name in scope.names:
            raise scope.place.error(f"'{name}' cannot be called; write * between factors")
        known = [*(tower.fields if tower else ()), *(scope.callees.names() if scope.callees else ())]
        raise scope.place.unknown("field or formula" if scope.callees else "field", name, known)
    scope.require_base(formula.first_field if formula else name)
    inner = replace(scope, exact=False) if scope.exact else scope
    arguments = tuple([as_element(read_value(argument, inner, depth), scope) for argument in node.args])
    if formula is None:
        return (typed.element(tower, name, arguments),)
    if len(arguments) != len(formula.inputs):
        raise scope.place.error(f"{name} takes {len(formula.inputs)} arguments, not {len(arguments)}")
    for argument, (parameter, field) in zip(arguments, formula.inputs.items(), strict=True):
        if not tower.contains(field, argument.field):
            raise scope.place.error(f"{name} takes {parameter} in {field}, not in {argument.field}")
    return tuple(Call(field, name, arguments, i) for i, field in enumerate(formula.outputs.values()))
