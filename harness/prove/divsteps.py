"""Proves that machine words follow divsteps, in runs of 15.

A divstep takes (delta, f, g), with f odd, to (1 - delta, g, (g - f) / 2) if delta > 0 and g is odd, and else
to (1 + delta, f, (g + (g mod 2) f) / 2). The code keeps zeta = -delta - 1/2. After n steps, 2^n f and 2^n g
are two rows of a matrix times the first f and g, and the matrix depends only on their low n bits. Each step
adds or subtracts the rows, and doubles one. So the sizes of a row's entries add up to at most 2^n, each entry
is above -2^n, and f and g never outgrow the larger of the first two.

A run takes its steps on integers F and G that have the low 15 bits of f and g, and so have the same matrix.
One word holds F >> 1 and another G, or their complements. A step is shown to be right modulo 2^63. As it
halves, it loses one bit of what the step before had right, so a run ends right modulo 2^49.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from ..errors import NotProved
from .forms import Atom, Atoms, Number, exactly
from .numbers import Numbers
from .terms import Term, Terms

RUN = 15
STEPS = 2 * RUN
_RIGHT_BITS = 64 - RUN
# zeta, F and G.
Triple = tuple[int, int, int]


@dataclass(frozen=True)
class Word:
    """A term for an integer, which is shifted right by `halved` bits, and perhaps complemented."""

    term: Term
    halved: int
    complemented: bool

    def give(self, numbers: Numbers, number: Number) -> None:
        numbers.give(self.term, _complement(number) if self.complemented else number)

    def read(self, numbers: Numbers) -> Number:
        (number,) = numbers.congruent([self.term])
        return _complement(number) if self.complemented else number

    def give_end(self, atoms: Atoms, numbers: Numbers, bits: int, upper: Number) -> Number:
        """After a run, the integer is 2^(bits + 1) `upper`, plus a field that is below 2^bits in size.

        Gives that field, halved as the word is.
        """
        most = (1 << bits) - 1
        field = atoms.new(Atom(-most >> self.halved, most >> self.halved))
        spoilt = atoms.new(Atom(0, (1 << RUN) - 1))
        self.give(numbers, field.plus(upper, 2 << bits - self.halved).plus(spoilt, 1 << _RIGHT_BITS))
        return field

    def require_start(
        self, atoms: Atoms, numbers: Numbers, upper: Number, bits: int, source: Number, dropped: int
    ) -> None:
        """The word is `upper`, plus the `bits` bits of `source` that lie above its lowest `dropped`."""
        low = self.read(numbers).plus(upper, -1)
        bound = atoms.expand(low)
        difference = source.plus(numbers.remainder(source, dropped) if dropped else exactly(0), -1)
        same = numbers.vanishes(difference.plus(low, -1 << dropped), dropped + bits)
        if not (same and 0 <= bound.low <= bound.high < 1 << bits):
            raise NotProved("the divsteps may not start from the low bits of f and g")


@dataclass(frozen=True)
class Cut:
    """What lies between two steps."""

    zeta: Term
    f: Word
    g: Word

    @property
    def words(self) -> tuple[Word, Word]:
        return self.f, self.g


class Samples:
    """Guesses terms by their values on a few inputs. Nothing rests on a guess."""

    def __init__(self, cone: Sequence[Term], values: Sequence[Mapping[Term, int]]) -> None:
        self._terms = {_key([each[term] for each in values]): term for term in reversed(cone)}

    def term(self, values: Sequence[int], step: int) -> Term:
        if _key(values) not in self._terms:
            raise NotProved(f"nothing holds what should follow from divstep {step}")
        return self._terms[_key(values)]

    def word(self, values: Sequence[int], halved: int, step: int) -> Word:
        plain = [value >> halved for value in values]
        if _key(plain) in self._terms:
            return Word(self.term(plain, step), halved, False)
        return Word(self.term([~value for value in plain], step), halved, True)


def _key(values: Sequence[int]) -> tuple[int, ...]:
    return tuple(value % (1 << _RIGHT_BITS) for value in values)


def divsteps(zeta: int, f: int, g: int, count: int = RUN) -> Iterator[Triple]:
    """Before and after each."""
    yield zeta, f, g
    for _ in range(count):
        if g & 1 and zeta < 0:
            zeta, f, g = ~zeta, g, -f
        zeta, g = zeta - 1, g + (g & 1) * f >> 1
        yield zeta, f, g


def prove_runs(
    terms: Terms, samples: Samples, zetas: tuple[Term, Term], starts: Sequence[Sequence[Triple]]
) -> list[tuple[Cut, Cut]]:
    """Gives each run's first and last cut. `starts` has what each should start from, in each sample."""
    runs, zeta = [], zetas[0]
    for run, triples in enumerate(starts):
        cuts = []
        for step, states in enumerate(zip(*(divsteps(*t) for t in triples), strict=True), run * RUN):
            zs, fs, gs = zip(*states, strict=True)
            cuts.append(Cut(samples.term(zs, step), samples.word(fs, 1, step), samples.word(gs, 0, step)))
        if cuts[0].zeta != zeta:
            raise NotProved("zeta may not follow the divsteps")
        for step, (old, new) in enumerate(pairwise(cuts), run * RUN + 1):
            for positive, odd in product((False, True), repeat=2):
                if role := _wrong_role(terms, old, new, positive, odd):
                    raise NotProved(f"{role} may not follow divstep {step}")
        runs.append((cuts[0], cuts[-1]))
        zeta = cuts[-1].zeta
    if zeta != zetas[1]:
        raise NotProved("zeta may not follow the divsteps")
    return runs


def fresh_numbers(terms: Terms) -> tuple[Atoms, Numbers]:
    """They know only the terms that they are given."""
    atoms = Atoms()
    return atoms, Numbers(terms, atoms, _no_input, {})


def _no_input(_: int) -> Number:
    raise NotProved("a step of the inversion reads what it should not")


def _wrong_role(terms: Terms, old: Cut, new: Cut, positive: bool, odd: bool) -> str | None:
    atoms, numbers = fresh_numbers(terms)
    zeta = atoms.new(Atom(-1 << 31, -1) if positive else Atom(0, 1 << 31))
    half_f, half_g = atoms.new(Atom(0, (1 << 64) - 1)), atoms.new(Atom(0, (1 << 63) - 1))
    numbers.give(old.zeta, zeta)
    old.f.give(numbers, half_f)
    old.g.give(numbers, exactly(int(odd)).plus(half_g, 2))
    if positive and odd:
        wanted = _complement(zeta).offset(-1), half_g, half_g.plus(half_f, -1)
    else:
        wanted = zeta.offset(-1), half_f, half_g.plus(half_f).offset(1) if odd else half_g
    found = *numbers.congruent([new.zeta]), new.f.read(numbers), new.g.read(numbers)
    for name, ours, theirs in zip(("zeta", "f", "g"), found, wanted, strict=True):
        if not numbers.vanishes(ours.plus(theirs, -1), 64 if name == "zeta" else 63):
            return name
    return None


def _complement(number: Number) -> Number:
    return exactly(-1).plus(number, -1)
