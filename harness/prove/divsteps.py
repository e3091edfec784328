"""Proves one round of an inversion: 30 divsteps on low words, and the update of f, g, d and e.

A divstep takes (delta, f, g), with f odd, to (1 - delta, g, (g - f) / 2) if delta > 0 and g is odd, and else
to (1 + delta, f, (g + (g mod 2) f) / 2). The code keeps zeta = -delta - 1/2. After n steps, 2^n f and 2^n g
are two rows of a matrix times the first f and g, and the matrix depends only on their low n bits. Each step
adds or subtracts the rows, and doubles one. So the sizes of a row's entries add up to at most 2^n, each entry
is above -2^n, and f and g never outgrow the larger of the first two.

The code takes 15 steps at a time, on F = (f mod 2^15) + 2^31 and G = (g mod 2^15) + 2^47. As steps are
linear, each ends as a small number, plus 2^16 and 2^32 times its row's entries. The words are right modulo
2^49, as each halving loses their top bit.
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
_HALF, _FIELD = 15, 16
_STARTS = 1 << _FIELD + _HALF, 1 << 2 * _FIELD + _HALF
_SAMPLES = 40
_ROLES = ("zeta", "f", "g")
# Between two steps: zeta, the complement of F, and G.
_Cut = tuple[int, ...]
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
    *cuts, entries = _find_cuts(terms, before, after)
    halves = cuts[: _HALF + 1], cuts[_HALF + 1 :]
    if (cuts[0][0], halves[0][-1][0], cuts[-1][0]) != (before.zeta, halves[1][0][0], after.zeta):
        raise NotProved("zeta may not follow the divsteps")
    for number, (old, new) in enumerate((*pairwise(halves[0]), *pairwise(halves[1])), 1):
        for positive, odd in product((False, True), repeat=2):
            if role := _wrong_role(terms, old, new, positive, odd):
                raise NotProved(f"{role} may not follow divstep {number}")
    _prove_matrix(terms, before, halves, entries)
    atoms = Atoms()
    numbers = Numbers(terms, atoms, _no_input, {})
    matrix = [atoms.new(Atom(-1 << STEPS, 1 << STEPS)) for _ in entries]
    for term, entry in zip(entries, matrix, strict=True):
        numbers.give(term, entry)
    rows = matrix[:2], matrix[2:]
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
    atoms = Atoms()
    numbers = Numbers(terms, atoms, _no_input, {})
    zeta = atoms.new(Atom(-1 << 31, -1) if positive else Atom(0, 1 << 31))
    half_f, half_g = (atoms.new(Atom(0, (1 << 63) - 1)) for _ in range(2))
    f, g = exactly(1).plus(half_f, 2), exactly(int(odd)).plus(half_g, 2)
    for term, number in zip(old, (zeta, _complement(f), g), strict=True):
        numbers.give(term, number)
    if positive and odd:
        wanted = _complement(zeta).offset(-1), _complement(g), half_g.plus(half_f, -1)
    else:
        wanted = zeta.offset(-1), _complement(f), half_g.plus(half_f).offset(1) if odd else half_g
    for name, found, number in zip(_ROLES, numbers.congruent(new), wanted, strict=True):
        if not numbers.vanishes(found.plus(number, -1), 63 if name == "g" else 64):
            return name
    return None


def _prove_matrix(terms: Terms, before: State, halves: Sequence[Sequence[_Cut]], entries: _Cut) -> None:
    """Each half starts from the low bits of its f and g, and `entries` are their matrices' product."""
    atoms = Atoms()
    numbers = Numbers(terms, atoms, _no_input, {})
    f, g = (atoms.new(Atom(-1 << STEPS, 1 << STEPS)) for _ in range(2))
    numbers.give(before.f[0], f)
    numbers.give(before.g[0], g)
    # The half's f and g, times 2^shift.
    scaled, shift, matrices = [f, g], 0, []
    for half in halves:
        not_f, g_word = numbers.congruent(half[0][1:])
        for word, start, number in zip((_complement(not_f), g_word), _STARTS, scaled, strict=True):
            low = word.offset(-start)
            # What is dropped is zero, as the number is a multiple of 2^shift.
            difference = number.plus(numbers.remainder(number, shift), -1).plus(low, -1 << shift)
            if not (0 <= low.low <= low.high < 1 << _HALF and numbers.vanishes(difference, shift + _HALF)):
                raise NotProved("the divsteps may not start from the low bits of f and g")
        rows = []
        for term, complemented in zip(half[-1][1:], (True, False), strict=True):
            rest, u, v = (atoms.new(Atom(1 - (1 << _HALF), 1 << _HALF)) for _ in range(3))
            spoilt = atoms.new(Atom(0, (1 << _HALF) - 1))
            word = rest.plus(u, 1 << _FIELD).plus(v, 1 << 2 * _FIELD).plus(spoilt, 1 << 64 - _HALF)
            numbers.give(term, _complement(word) if complemented else word)
            rows.append((u, v))
        scaled, shift = [u.times(f).plus(v.times(g)) for u, v in rows], _HALF
        matrices.append(rows)
    first, second = matrices
    wanted = (u.times(x).plus(v.times(y)) for u, v in second for x, y in zip(*first, strict=True))
    for found, entry in zip(numbers.congruent(entries), wanted, strict=True):
        if atoms.expand(found.plus(entry, -1)).form:
            raise NotProved("the matrix may not be that of the divsteps")


def _complement(number: Number) -> Number:
    return exactly(-1).plus(number, -1)


def _find_cuts(terms: Terms, before: State, after: State) -> list[_Cut]:
    """Guesses the terms for what `_trace` gives, by their values on samples. Nothing rests on the guess."""
    rng = Random(0)
    cone = terms.cone([*after.f, *after.g, after.zeta])
    runs, traces = [], []
    for _ in range(_SAMPLES):
        zeta, f, g = rng.randint(-4, 3), rng.getrandbits(STEPS) | 1, rng.getrandbits(STEPS)
        runs.append(terms.evaluate(cone, {before.zeta: zeta, before.f[0]: f, before.g[0]: g}))
        traces.append([tuple(map(signed, values)) for values in _trace(zeta, f, g)])
    by_values = {tuple(run[term] for run in runs): term for term in reversed(cone)}
    cuts: list[_Cut] = []
    for samples in zip(*traces, strict=True):
        columns = list(zip(*samples, strict=True))
        if not all(values in by_values for values in columns):
            number = min(len(cuts) - (len(cuts) > _HALF), STEPS)
            raise NotProved(f"nothing holds what should follow from divstep {number}")
        cuts.append(tuple(by_values[values] for values in columns))
    return cuts


def _trace(zeta: int, f: int, g: int) -> Iterator[tuple[int, ...]]:
    """The words before and after each step of each half, and at last the entries of the matrix."""
    u, v, q, r = 1, 0, 0, 1
    for _ in range(2):
        f_word, g_word = (x % (1 << _HALF) + start for x, start in zip((f, g), _STARTS, strict=True))
        yield zeta, ~f_word, g_word
        for _ in range(_HALF):
            if g & 1 and zeta < 0:
                zeta, f, g, f_word, g_word, u, v, q, r = ~zeta, g, -f, g_word, -f_word, q, r, -u, -v
            if g & 1:
                g, g_word, q, r = g + f, g_word + f_word, q + u, r + v
            zeta, g, g_word, u, v = zeta - 1, g >> 1, g_word % (1 << 64) >> 1, 2 * u, 2 * v
            yield zeta, ~f_word, g_word
    yield u, v, q, r
