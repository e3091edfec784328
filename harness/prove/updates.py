"""Proves how an inversion's f, g, d and e take a matrix of divsteps, and how d takes its sign."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import NotProved
from .divsteps import STEPS, fresh_numbers
from .forms import Atom, Atoms, Number, exactly, modulo
from .numbers import Numbers
from .terms import Term, Terms

_Limbs = tuple[Term, ...]


@dataclass(frozen=True)
class State:
    """One element's numbers, each in unsigned limbs of STEPS bits under a signed top one.

    `zetas` are copies. `matrix` is (u, v, q, r), if the state holds one, in the words' low halves.
    """

    f: _Limbs
    g: _Limbs
    d: _Limbs
    e: _Limbs
    zetas: tuple[Term, ...]
    matrix: tuple[Term, ...] = ()


def limb_bounds(count: int, low: int, high: int) -> tuple[tuple[int, int], ...]:
    top = STEPS * (count - 1)
    return (*[(0, (1 << STEPS) - 1)] * (count - 1), (low >> top, high >> top))


def prove_update(
    terms: Terms, prime: int, most: int, entries: Sequence[Term], before: State, after: State
) -> tuple[Atoms, Numbers]:
    """For f and g at most p in size, d and e at most `most`, and a matrix of `entries` that takes f and g to
    multiples of 2^STEPS: f and g take the matrix over 2^STEPS, d and e take it modulo p, and they outgrow the
    larger by at most p. Gives the numbers that showed it."""
    atoms, numbers = fresh_numbers(terms)
    matrix = [atoms.new(Atom(-1 << STEPS, 1 << STEPS)) for _ in entries]
    for term, entry in zip(entries, matrix, strict=True):
        numbers.give(term, entry.plus(atoms.new(Atom(0, (1 << 32) - 1)), 1 << 32) if before.matrix else entry)
    rows = matrix[:2], matrix[2:]
    for names, size in (("fg", prime), ("de", most)):
        x, y = (_give_limbs(atoms, numbers, getattr(before, name), size) for name in names)
        for name, (u, v) in zip(names, rows, strict=True):
            total = _read_limbs(numbers, getattr(after, name), name)
            excess = atoms.expand(u.times(x).plus(v.times(y)).plus(total, -1 << STEPS))
            # For f and g, both sides are multiples of 2^STEPS, so a smaller difference is none.
            limit = (1 << STEPS) - 1 if name in "fg" else prime << STEPS
            congruent = name in "fg" or not modulo(excess.form, prime)
            if not (congruent and -limit <= excess.low <= excess.high <= limit):
                raise NotProved(f"{name} may not follow the matrix of the divsteps")
    return atoms, numbers


def prove_ending(terms: Terms, most: int, before: State, after: State) -> None:
    """Each limb of d takes the sign of f, which is at most p in size and so has a short top limb."""
    for sign in (1, -1):
        atoms, numbers = fresh_numbers(terms)
        _give_top(
            terms,
            atoms,
            numbers,
            before.f[-1],
            atoms.new(Atom(0, 1 << STEPS) if sign > 0 else Atom(-1 << STEPS, -1)),
        )
        limbs = [atoms.new(Atom(*bounds)) for bounds in limb_bounds(len(before.d), -most, most)]
        for term, limb in zip(before.d, limbs, strict=True):
            numbers.give(term, limb)
        _give_top(terms, atoms, numbers, before.d[-1], limbs[-1])
        for limb, result in zip(limbs, numbers.read(after.d, 64, True), strict=True):
            if atoms.expand(result.plus(limb, -sign)).form:
                raise NotProved("d may not take the sign of f")


def _give_top(terms: Terms, atoms: Atoms, numbers: Numbers, top: Term, number: Number) -> None:
    """Code that needs only its low half may make it by the logical shift, which differs in the high bits."""
    numbers.give(top, number)
    operation, operands, count = terms.nodes[top]
    if operation == "sar":
        spoilt = atoms.new(Atom(0, (1 << count) - 1))
        numbers.give(terms.unary("shr", operands[0], count), number.plus(spoilt, 1 << 64 - count))


def _give_limbs(atoms: Atoms, numbers: Numbers, limbs: _Limbs, size: int) -> Number:
    positions = range(0, STEPS * len(limbs), STEPS)
    whole, parts = atoms.in_limbs((-size, size), positions, limb_bounds(len(limbs), -size, size))
    for term, part in zip(limbs, parts, strict=True):
        numbers.give(term, part)
    return whole


def _read_limbs(numbers: Numbers, limbs: _Limbs, name: str) -> Number:
    total = exactly(0)
    for index, limb in enumerate(numbers.read(limbs, 64, True)):
        if index < len(limbs) - 1 and not 0 <= limb.low <= limb.high < 1 << STEPS:
            raise NotProved(f"limb {index} of {name} may not fit")
        total = total.plus(limb, 1 << STEPS * index)
    return total
