"""Proves one round of an inversion: two runs of divsteps, the matrix that they give, and one update.

Steps are linear. So if a run starts from low bits plus multiples of 2^15, it ends with a field that comes
of the low bits, and is smaller in size than their limit, plus its matrix over 2^15 times the multiples.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

from ..errors import NotProved
from .divsteps import RUN, STEPS, Cut, Samples, Triple, divsteps, fresh_numbers, prove_runs
from .forms import Atom, Atoms, Number, exactly
from .terms import Term, Terms
from .updates import State, prove_update

_SAMPLES = 40
_FIELD = RUN + 1
# What a lane of its own adds to the low bits of f and of g.
_STARTS = 1 << _FIELD + RUN, 1 << 2 * _FIELD + RUN
# Where a lone element's entry lies after the first run.
_ENTRY_AT = STEPS + 1
_Runs = Sequence[tuple[Cut, Cut]]


def prove_round(terms: Terms, prime: int, most: int, before: State, after: State) -> None:
    """For an element in one lane, with f odd: zeta takes STEPS divsteps, and the numbers take their matrix.

    Each run starts from 15 low bits, plus 2^31 for F and 2^47 for G. So it ends with its row's entries at
    bits 16 and 32.
    """
    rng, cone = Random(0), terms.cone([*after.f, *after.g, *after.zetas])
    firsts = [
        (rng.randint(-4, 3), rng.getrandbits(STEPS) | 1, rng.getrandbits(STEPS)) for _ in range(_SAMPLES)
    ]
    inputs = *before.zetas, before.f[0], before.g[0]
    samples = Samples(cone, [terms.evaluate(cone, dict(zip(inputs, first, strict=True))) for first in firsts])
    starts = [
        [(zeta, f % (1 << RUN) + _STARTS[0], g % (1 << RUN) + _STARTS[1]) for zeta, f, g in triples]
        for triples in (firsts, map(_after, firsts))
    ]
    runs = prove_runs(terms, samples, (before.zetas[0], after.zetas[0]), starts)
    entries = [samples.term(values, STEPS) for values in zip(*map(_matrix, firsts), strict=True)]
    _prove_product(terms, before, runs, entries)
    prove_update(terms, prime, most, entries, before, after)


def _prove_product(terms: Terms, before: State, runs: _Runs, entries: Sequence[Term]) -> None:
    """Each run starts from the low bits of its f and g, and `entries` are their matrices' product."""
    atoms, numbers = fresh_numbers(terms)
    f, g = (atoms.new(Atom(-1 << STEPS, 1 << STEPS)) for _ in range(2))
    numbers.give(before.f[0], f)
    numbers.give(before.g[0], g)
    # The run's f and g, times 2^shift.
    scaled, shift, matrices = [f, g], 0, []
    for first, last in runs:
        for word, start, number in zip(first.words, _STARTS, scaled, strict=True):
            halved = word.halved
            word.require_start(atoms, numbers, exactly(start >> halved), RUN - halved, number, shift + halved)
        rows = [(_run_entry(atoms), _run_entry(atoms)) for _ in last.words]
        for word, (u, v) in zip(last.words, rows, strict=True):
            word.give_end(atoms, numbers, RUN, u.plus(v, 1 << _FIELD))
        scaled, shift = [u.times(f).plus(v.times(g)) for u, v in rows], RUN
        matrices.append(rows)
    wanted = (u.times(x).plus(v.times(y)) for u, v in matrices[1] for x, y in zip(*matrices[0], strict=True))
    _require_entries(atoms, numbers.congruent(entries), list(wanted))


def prove_lone_round(terms: Terms, prime: int, most: int, before: State, after: State) -> None:
    """The numbers take the state's matrix. Then, with f odd, each copy of zeta takes STEPS divsteps, and the
    state takes their matrix.

    The lane of each copy follows one column. Its first run starts from 30 low bits, plus 2^46 times that
    column of the identity, and so ends with the run's column at bit 31. The second starts from that and 15
    low bits, and so ends with the column of the two runs' product at bit 16.
    """
    atoms, numbers = prove_update(terms, prime, most, before.matrix, before, after)
    lows = numbers.congruent([after.f[0], after.g[0]])
    values = list(islice(_odd_samples(terms, before, after), _SAMPLES))
    for column, zeta in enumerate(after.zetas):
        entries, starts = after.matrix[column::2], [int(row == column) << _ENTRY_AT + RUN for row in (0, 1)]
        firsts = [(v[before.zetas[0]], v[after.f[0]] + starts[0], v[after.g[0]] + starts[1]) for v in values]
        seconds = [(z, _restarted(f), _restarted(g)) for z, f, g in map(_after, firsts)]
        samples = Samples(terms.cone([zeta, *entries]), values)
        runs = prove_runs(terms, samples, (before.zetas[0], zeta), [firsts, seconds])
        for word, start, low in zip(runs[0][0].words, starts, lows, strict=True):
            halved = word.halved
            word.require_start(atoms, numbers, exactly(start >> halved), STEPS - halved, low, halved)
        _prove_column(terms, runs, entries)


def _prove_column(terms: Terms, runs: _Runs, entries: Sequence[Term]) -> None:
    """The second run starts where the first ends, and the low halves of `entries` are its column."""
    atoms, numbers = fresh_numbers(terms)
    (_, middle), (restart, last) = runs
    column = [_run_entry(atoms) for _ in entries]
    fields = [word.give_end(atoms, numbers, STEPS, e) for word, e in zip(middle.words, column, strict=True)]
    for word, entry, field in zip(restart.words, column, fields, strict=True):
        upper = exactly(0).plus(entry, 1 << _ENTRY_AT - word.halved)
        word.require_start(atoms, numbers, upper, RUN - word.halved, field, 0)
    column = [atoms.new(Atom(-1 << STEPS, 1 << STEPS)) for _ in entries]
    for word, entry in zip(last.words, column, strict=True):
        word.give_end(atoms, numbers, RUN, entry)
    _require_entries(atoms, numbers.read(entries, 32, True), column)


def _run_entry(atoms: Atoms) -> Number:
    return atoms.new(Atom(1 - (1 << RUN), 1 << RUN))


def _require_entries(atoms: Atoms, found: Sequence[Number], wanted: Sequence[Number]) -> None:
    if any(atoms.expand(ours.plus(theirs, -1)).form for ours, theirs in zip(found, wanted, strict=True)):
        raise NotProved("the matrix may not be that of the divsteps")


def _odd_samples(terms: Terms, before: State, after: State) -> Iterator[dict[Term, int]]:
    """The values of a lone element's round, with inputs that make the new f odd."""
    rng, cone = Random(0), terms.cone([after.f[0], after.g[0], *after.zetas, *after.matrix])
    for _ in range(10 * _SAMPLES):
        inputs = {term: rng.getrandbits(STEPS) for term in (*before.f[:2], *before.g[:2], *before.matrix)}
        values = terms.evaluate(cone, {**inputs, before.zetas[0]: rng.randint(-4, 3)})
        if values[after.f[0]] & 1:
            yield values
    raise NotProved("f may not be odd")


def _after(first: Triple, count: int = RUN) -> Triple:
    return list(divsteps(*first, count))[-1]


def _restarted(word: int) -> int:
    return word % (1 << RUN) + (word + (1 << STEPS) >> _ENTRY_AT << _ENTRY_AT)


def _matrix(first: Triple) -> list[int]:
    """(u, v, q, r), from what adding 2^STEPS to f or to g does to the ends."""
    zeta, f, g = first
    ends, one = _after(first, STEPS), 1 << STEPS
    moved = _after((zeta, f + one, g), STEPS), _after((zeta, f, g + one), STEPS)
    return [column[row] - ends[row] for row in (1, 2) for column in moved]
