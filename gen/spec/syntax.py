"""Typed formula text. Each expression knows the name of the field that it lies in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Constant:
    """Anything known when the spec is read: base-field coefficients in [0, p), lowest first."""

    field: str
    coefficients: tuple[int, ...]


@dataclass(frozen=True)
class Name:
    field: str
    name: str


@dataclass(frozen=True)
class Sum:
    """Terms with signs of 1 or -1. A term from a subfield adds to the lowest coefficients."""

    field: str
    terms: tuple[tuple[Literal[1, -1], Expr], ...]


@dataclass(frozen=True)
class Product:
    """One operand may lie in a subfield, and then scales each coefficient of the other."""

    field: str
    left: Expr
    right: Expr


@dataclass(frozen=True)
class Power:
    """The exponent is at least 2."""

    field: str
    base: Expr
    exponent: int


@dataclass(frozen=True)
class Inverse:
    """Zero gives zero. In a body, the operand lies in the base field."""

    field: str
    operand: Expr


@dataclass(frozen=True)
class Coefficient:
    """`a[index]`: one coefficient of an extension element, in the field just below."""

    field: str
    element: Expr
    index: int


@dataclass(frozen=True)
class Element:
    """`fp2(r0, r1)`: all coefficients, each in the field just below or in one of its subfields."""

    field: str
    coefficients: tuple[Expr, ...]


@dataclass(frozen=True)
class Call:
    """Result number `result` of another formula. An argument may lie in a subfield of its input."""

    field: str
    formula: str
    arguments: tuple[Expr, ...]
    result: int


Expr = Constant | Name | Sum | Product | Power | Inverse | Coefficient | Element | Call


@dataclass(frozen=True)
class Assignment:
    """The values are all computed before any name is bound. A name may be bound again later."""

    names: tuple[str, ...]
    values: tuple[Expr, ...]


@dataclass(frozen=True)
class Body:
    assignments: tuple[Assignment, ...]
    results: tuple[Expr, ...]
