"""Values that each lie at a bit of their own, and are shifted only when a sum needs it."""

from collections.abc import Sequence
from typing import NamedTuple

from .builder import Builder
from .ir import Value
from .number import Representation


class Term(NamedTuple):
    """value * 2^bit"""

    value: Value
    bit: int


def combined(b: Builder, left: Term, right: Term, subtract: bool = False) -> Term:
    bit = min((term.bit for term in (left, right) if term.value is not b.zero), default=0)
    values = [v if v is b.zero else b.shift_left(v, at - bit) for v, at in (left, right)]
    return Term(b.sub(*values) if subtract else b.add(*values), bit)


def aligned(b: Builder, rep: Representation, terms: Sequence[Term]) -> list[Value]:
    return [v if v is b.zero else b.shift_left(v, bit - rep.position(k)) for k, (v, bit) in enumerate(terms)]
