"""Proves one round of an inversion: 30 divsteps on low words, and the update of f, g, d and e.

A divstep takes (delta, f, g), with f odd, to (1 - delta, g, (g - f) / 2) if delta > 0 and g is odd, and else
to (1 + delta, f, (g + (g mod 2) f) / 2). The code keeps zeta = -delta - 1/2. After n steps, 2^n f and 2^n g
are two rows of a matrix times the first f and g. Each step adds the rows, or doubles one, so the entries of a
row add up to at most 2^n in size. The code keeps each row as one word, with its entries 32 bits apart.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from random import Random

from ..errors import NotProved
from .forms import Atom, Atoms, Number, exactly
from .numbers import Numbers
from .terms import Term, Terms, signed

STEPS = 30
_SAMPLES = 40
_ROLES = ("zeta", "f", "g", "the first row", "the second row")
# The terms that have each role between two steps. One that no later step needs may be missing.
_Cut = Sequence[Term | None]
_Limbs = tuple[Term, ...]


@dataclass(frozen=True)
class State:
    """One lane's numbers, each in unsigned limbs of STEPS bits under a signed top one."""

    f: _Limbs
    g: _Limbs
    d: _Limbs
    e: _Limbs
    zeta: Term

    @staticmethod
    def of(words: Sequence[Term]) -> "State":
        count = len(words) // 4
        f, g, d, e = (tuple(words[i * count : (i + 1) * count]) for i in range(4))
        return State(f, g, d, e, words[-1])


def limb_bounds(count: int, low: int, high: int) -> tuple[tuple[int, int], ...]:
    top = STEPS * (count - 1)
    return (*[(0, (1 << STEPS) - 1)] * (count - 1), (low >> top, high >> top))


def prove_round(terms: Terms, prime: int, most: int, before: State, after: State) -> None:
    """For odd f, with f and g at most p in size, and d and e at most `most`: zeta, f and g take STEPS
    divsteps, d and e take the same matrix over 2^STEPS modulo p, and they outgrow the larger by at most p."""
    cuts = _find_cuts(terms, before, after)
    for number, (old, new) in enumerate(pairwise(cuts), 1):
        for positive, odd in product((False, True), repeat=2):
            if role := _wrong_role(terms, old, new, positive, odd):
                raise NotProved(f"{role} may not follow divstep {number}")
    atoms = Atoms()
    numbers = Numbers(terms, atoms, _no_input, {})
    rows = []
    for row in cuts[-1][-2:]:
        assert row is not None
        u, v = (atoms.new(Atom(-1 << STEPS, 1 << STEPS)) for _ in range(2))
        numbers.give(row, u.plus(v, 1 << 32))
        rows.append((u, v))
    for names, size in (("fg", prime), ("de", most)):
        x, y = (_give_limbs(atoms, numbers, getattr(before, name), size) for name in names)
        for name, (u, v) in zip(names, rows, strict=True):
            total = _read_limbs(numbers, getattr(after, name), name)
            excess = atoms.expand(u.times(x).plus(v.times(y)).plus(total, -1 << STEPS))
            # For f and g, both sides are multiples of 2^STEPS, so a smaller difference is none.
            limit = (1 << STEPS) - 1 if name in "fg" else prime << STEPS
            congruent = name in "fg" or not any(c % prime for c in excess.form.values())
            if not (congruent and -limit <= excess.low <= excess.high <= limit):
                raise NotProved(f"{name} may not follow the matrix of the divsteps")


def prove_ending(terms: Terms, most: int, before: State, after: State) -> None:
    """Each limb of d takes the sign of f."""
    for sign in (1, -1):
        atoms = Atoms()
        numbers = Numbers(terms, atoms, _no_input, {})
        numbers.give(before.f[-1], atoms.new(Atom(0, (1 << 63) - 1) if sign > 0 else Atom(-1 << 63, -1)))
        limbs = [atoms.new(Atom(*bounds)) for bounds in limb_bounds(len(before.d), -most, most)]
        for term, limb in zip(before.d, limbs, strict=True):
            numbers.give(term, limb)
        for limb, result in zip(limbs, numbers.read(after.d, 64, True), strict=True):
            if atoms.expand(result.plus(limb, -sign)).form:
                raise NotProved("d may not take the sign of f")


def _no_input(_: int) -> Number:
    raise NotProved("a step of the inversion reads what it should not")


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


def _wrong_role(terms: Terms, old: _Cut, new: _Cut, positive: bool, odd: bool) -> str | None:
    """The words for f and g are right only in their low bits, and in one bit fewer after each step."""
    atoms = Atoms()
    numbers = Numbers(terms, atoms, _no_input, {})
    zeta = atoms.new(Atom(-1 << 31, -1) if positive else Atom(0, 1 << 31))
    half_f, half_g, first, second = (atoms.new(Atom(0, (1 << bits) - 1)) for bits in (63, 63, 64, 64))
    given = [zeta, exactly(1).plus(half_f, 2), exactly(int(odd)).plus(half_g, 2), first, second]
    for role, term in enumerate(old):
        if term is not None and role >= 3 and (value := terms.value(term)) is not None:
            given[role] = exactly(value)
        elif term is not None:
            numbers.give(term, given[role])
    _, f, g, first, second = given
    if positive and odd:
        wanted = (
            exactly(-2).plus(zeta, -1),
            g,
            half_g.plus(half_f, -1),
            second.plus(second),
            second.plus(first, -1),
        )
    elif odd:
        wanted = zeta.offset(-1), f, half_g.plus(half_f).offset(1), first.plus(first), second.plus(first)
    else:
        wanted = zeta.offset(-1), f, half_g, first.plus(first), second
    for name, term, number in zip(_ROLES, new, wanted, strict=True):
        if term is not None:
            bits = STEPS if name in ("f", "g") else 64
            if not numbers.vanishes(numbers.congruent([term])[0].plus(number, -1), bits):
                return name
    return None


def _find_cuts(terms: Terms, before: State, after: State) -> list[_Cut]:
    """Guesses which terms have which role, by their values on samples. Nothing rests on the guess."""
    rng = Random(0)
    cone = terms.cone([*after.f, *after.g, after.zeta])
    runs, traces = [], []
    for _ in range(_SAMPLES):
        zeta, f, g = rng.randint(-4, 3), rng.getrandbits(STEPS) | 1, rng.getrandbits(STEPS)
        runs.append(terms.evaluate(cone, {before.zeta: zeta, before.f[0]: f, before.g[0]: g}))
        traces.append(list(_trace(zeta, f, g)))
    by_values = {tuple(run[term] for run in runs): term for term in reversed(cone)}
    cuts: list[_Cut] = [(before.zeta, before.f[0], before.g[0], terms.constant(1), terms.constant(1 << 32))]
    for number, samples in enumerate(zip(*traces, strict=True), 1):
        zeta_term, f_term, g_term, *rows = map(by_values.get, zip(*samples, strict=True))
        if zeta_term is None or None in rows:
            raise NotProved(f"nothing holds the result of divstep {number}")
        cuts.append((after.zeta if number == STEPS else zeta_term, f_term, g_term, *rows))
    return cuts


def _trace(zeta: int, f: int, g: int) -> Iterator[tuple[int, ...]]:
    first, second = 1, 1 << 32
    for _ in range(STEPS):
        if g & 1 and zeta < 0:
            zeta, f, g, first, second = -1 - zeta, g, -f, second, -first
        if g & 1:
            g, second = g + f, second + first
        zeta, g, first = zeta - 1, g % (1 << 64) >> 1, 2 * first
        yield tuple(map(signed, (zeta, f, g, first, second)))
