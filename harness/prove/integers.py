"""Claims about whole integers, where `claims.py` has those modulo p."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

from ..errors import NotProved
from .forms import Atoms, Form, Number, exactly, plus
from .numbers import Numbers
from .terms import Term

# For each limb of a product: its terms, each a limb of one factor, a limb of the other, and a coefficient.
Columns = tuple[tuple[tuple[int, int, int], ...], ...]


class Case(Protocol):
    atoms: Atoms
    numbers: Numbers

    def variable(self, variable: int) -> tuple[Number, list[Number]]: ...


def weighed(limbs: Sequence[Number], positions: Sequence[int]) -> Number:
    total = exactly(0)
    for limb, position in zip(limbs, positions, strict=True):
        total = total.plus(limb, 1 << position)
    return total


def prove_below(case: Case, term: Term, limit: int) -> None:
    """The term is (c x + rest) / 2^scale, so its sign bounds x once the rest is bounded."""
    (tested,) = case.numbers.read([term], 64, True)
    value, x = case.atoms.expand(tested), case.variable(0)[0]
    factor = value.form.get(next(iter(x.form)), 0)
    rest = case.atoms.bounded(plus(value.form, x.form, -factor))
    if factor <= 0 or factor * limit + rest.low <= -1 << value.scale or factor * (limit - 1) + rest.high >= 0:
        raise NotProved("it may not tell whether the number is below its limit")


def prove_shifted(
    case: Case,
    limbs: Sequence[Number],
    positions: Sequence[int],
    factors: Sequence[int],
    constant: int,
    shift: int,
    bits: int,
) -> None:
    """What the limbs leave of the whole sum must be only its low `shift` bits, modulo 2^(shift + bits)."""
    left = exactly(constant)
    for variable, factor in enumerate(factors):
        left = left.plus(case.variable(variable)[0], factor)
    left = left.plus(weighed(limbs, positions), -1 << shift)
    rest = case.atoms.expand(case.numbers.low_bits(left, shift + bits))
    if rest.low < 0 or rest.high >> shift:
        raise NotProved("it may differ from the integer that the program computes")


def columns(
    case: Case,
    limbs: Sequence[Term],
    positions: Sequence[int],
    factors: Sequence[Sequence[Number]],
    sides: Sequence[Sequence[int]],
) -> Columns:
    """Each factor has an atom for each limb, and `sides` has their positions.

    In a square two pairs of limbs give one monomial, and each gets half of its coefficient.
    """
    pairs = defaultdict(list)
    for (i, a), (j, b) in itertools.product(*map(enumerate, factors)):
        pairs[next(iter(a.times(b).form))].append((i, j))
    values = map(case.atoms.expand, case.numbers.congruent(limbs))
    scaled = [(value.form, 1 << value.scale) for value in values]
    if any(
        not pairs[each] or c % (scale * len(pairs[each]))
        for form, scale in scaled
        for each, c in form.items()
    ):
        raise NotProved("its columns may not be those of the product")
    forms = [{monomial: c // scale for monomial, c in form.items()} for form, scale in scaled]
    total: Form = {each: -sum(1 << sides[0][i] + sides[1][j] for i, j in own) for each, own in pairs.items()}
    for form, position in zip(forms, positions, strict=True):
        total = plus(total, form, 1 << position)
    if total:
        raise NotProved("its columns may not be those of the product")
    return tuple(
        tuple(sorted((*pair, c // len(pairs[each])) for each, c in form.items() for pair in pairs[each]))
        for form in forms
    )
