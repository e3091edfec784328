"""The exact claims about terms: that they are a power of the point, a later accumulator, or the tag.

A number that is proved congruent to r^e becomes opaque from then on, so that every identity stays short.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from ....gen.spec.model import Polynomial
from ...errors import NotProved
from ..forms import Atom, Atoms, Form, Monomial, Number, exactly
from ..integers import weighed
from ..numbers import Numbers
from ..splits import twos
from ..terms import Term, Terms

# Right code needs little of the allowance, and wrong code should use it up in seconds.
_WORK_A_TERM = 50


class Part(NamedTuple):
    """term * 2^bit * r^exponent, where the term is an unsigned word of at most `limit`."""

    term: Term
    bit: int
    exponent: int
    limit: int


@dataclass(frozen=True)
class Power:
    """Its parts sum to r^exponent modulo p. The low `zeros` bits of each are clear."""

    exponent: int
    parts: tuple[Part, ...]
    zeros: tuple[int, ...]


class Identities:
    """`limits` bounds the terms that are free, and `powers` has each term that is part of a known power."""

    def __init__(self, terms: Terms, prime: int, polynomial: Polynomial) -> None:
        self._terms, self._prime, self._polynomial = terms, prime, polynomial
        self.limits: dict[Term, int] = {}
        self.powers: dict[Term, Power] = {}
        self._proved: set[object] = set()
        self._zeros: dict[Term, bool] = {}

    def name_point(self, words: Sequence[Term], masks: Sequence[int]) -> None:
        kept = [
            (Part(word, 64 * i, 0, mask), twos(mask))
            for i, (word, mask) in enumerate(zip(words, masks, strict=True))
            if mask
        ]
        parts, zeros = zip(*kept, strict=True)
        self.powers |= dict.fromkeys((part.term for part in parts), Power(1, parts, zeros))

    def prove_power(self, parts: Sequence[Part], exponent: int) -> None:
        algebra = self._algebra([part.term for part in parts])
        words = algebra.words([part.term for part in parts])
        total = weighed(words, [part.bit for part in parts])
        if algebra.residue({0: total, exponent: exactly(-1)}):
            raise NotProved(f"a number may differ from r^{exponent} modulo p")
        bounded = tuple(part._replace(limit=word.high) for part, word in zip(parts, words, strict=True))
        self.powers |= dict.fromkeys(
            (part.term for part in parts), Power(exponent, bounded, (0,) * len(parts))
        )

    def prove_sum(self, found: Sequence[Part], expected: Sequence[Part]) -> None:
        """That the two agree modulo p, and that each part that was found keeps to its limit."""
        if (claim := (tuple(found), tuple(expected))) in self._proved:
            return
        algebra = self._algebra([part.term for part in (*found, *expected)])
        sums: dict[int, Number] = {}
        for parts, sign in ((found, 1), (expected, -1)):
            for part, word in zip(parts, algebra.words([part.term for part in parts]), strict=True):
                if word.high > part.limit and (high := algebra.atoms.expand(word).high) > part.limit:
                    raise NotProved(f"a word of the accumulator may reach {high:#x}, beyond {part.limit:#x}")
                sums[part.exponent] = sums.get(part.exponent, exactly(0)).plus(word, sign << part.bit)
        if algebra.residue(sums):
            raise NotProved("the accumulator may differ from the polynomial modulo p")
        self._proved.add(claim)

    def is_zero(self, term: Term) -> bool:
        """Whether its bounds show that it always is."""
        if term not in self._zeros:
            self._zeros[term] = False
            with suppress(NotProved):
                self._zeros[term] = self._algebra([term]).words([term])[0].high == 0
        return self._zeros[term]

    def prove_tag(self, tag: Sequence[Term], total: Sequence[Part], addend: Sequence[Term]) -> None:
        """That it is (total mod p) + addend, cut short.

        With h = total - q p in [0, 2p), and h + c - b 2^k in [0, 2^k), b says whether h has reached p. So
        h - b p is the remainder, whichever integers q and b are. They are sought among the code's own terms.
        """
        if (claim := (tuple(tag), tuple(total))) in self._proved:
            return
        prime, bits = self._prime, self._prime.bit_length()
        quotients = self._quotients(tag)
        algebra = self._algebra([*tag, *addend, *(part.term for part in total)])
        difference = exactly(0)
        for words, sign in ((tag, 1), (addend, -1)):
            for i, word in enumerate(algebra.words(words)):
                difference = difference.plus(word, sign << 64 * i)
        folded = weighed(algebra.words([part.term for part in total]), [part.bit for part in total])
        for last in (*algebra.words(quotients), exactly(0)):
            whole = algebra.atoms.expand(folded)
            low = algebra.atoms.expand(folded.offset((1 << bits) - prime).plus(last, -1 << bits))
            fits = min(whole.low, low.low) >= 0 and whole.high < 2 * prime and low.high < 1 << bits
            folded = folded.plus(last, -prime)
            if fits and algebra.numbers.vanishes(difference.plus(folded, -1), 8 * self._polynomial.tag_bytes):
                self._proved.add(claim)
                return
        raise NotProved("the tag may differ from the remainder modulo p plus the addend")

    def _quotients(self, tag: Sequence[Term]) -> list[Term]:
        """What lies above bit k in some number: a shifted top word, or a whole one that is multiplied."""
        terms, shift = self._terms, self._prime.bit_length() % 64
        found = []
        for term in terms.cone(tag, self.limits):
            operation, operands, count = terms.nodes[term]
            if shift and (operation, count) == ("shr", shift):
                found.append(term)
            elif not shift and operation == "mul":
                found += [operand for operand in operands if terms.value(operand) is None]
        return list(dict.fromkeys(found))

    def _algebra(self, roots: Sequence[Term]) -> "_Algebra":
        terms, algebra = self._terms, _Algebra(self._terms, self._prime)
        given = self.limits.keys() | self.powers.keys()
        reached = {
            *roots,
            *(operand for term in terms.cone(roots, given) for operand in terms.nodes[term][1]),
        }
        for power in dict.fromkeys(self.powers[term] for term in sorted(reached.intersection(self.powers))):
            algebra.give_power(power)
        for term in sorted(reached.intersection(self.limits).difference(self.powers)):
            algebra.numbers.give(term, algebra.atoms.new(Atom(0, self.limits[term])))
        return algebra


class _Algebra:
    def __init__(self, terms: Terms, prime: int) -> None:
        self._prime = prime
        self.atoms = Atoms()
        self.numbers = Numbers(terms, self.atoms, _no_input, {})
        self._exponents: dict[int, int] = {}

    def words(self, terms: Sequence[Term]) -> list[Number]:
        return self.numbers.read(terms, 64, False)

    def give_power(self, power: Power) -> None:
        shifted = list(zip(power.parts, power.zeros, strict=True))
        self._exponents[len(self.atoms.all)] = power.exponent
        _, limbs = self.atoms.in_limbs(
            (0, sum(part.limit << part.bit for part in power.parts)),
            [part.bit + zeros for part, zeros in shifted],
            [(0, part.limit >> zeros) for part, zeros in shifted],
        )
        for (part, zeros), limb in zip(shifted, limbs, strict=True):
            self.numbers.give(part.term, exactly(0).plus(limb, 1 << zeros))

    def residue(self, sums: Mapping[int, Number]) -> bool:
        """Whether anything is left modulo p of the sum of each number times its power of r.

        As `Atoms.expand` does, it puts definitions in from the latest atom down. Modulo p that is quicker.
        """
        atoms, prime = self.atoms.all, self._prime
        # By the latest atom that has a definition: the coefficient of each monomial and power of r.
        filed: dict[int, dict[tuple[Monomial, int], int]] = defaultdict(dict)

        def add(form: Form, cofactor: Monomial, exponent: int, factor: int) -> None:
            self.atoms.spend(_WORK_A_TERM * len(form))
            for monomial, coefficient in form.items():
                others = tuple(sorted(atom for atom in monomial + cofactor if atom not in self._exponents))
                key = others, exponent + sum(self._exponents.get(atom, 0) for atom in monomial)
                terms = filed[max((atom for atom in others if atoms[atom].definition), default=-1)]
                terms[key] = (terms.get(key, 0) + coefficient * factor) % prime

        for exponent, number in sums.items():
            add(number.form, (), exponent, 1)
        for index in reversed(range(len(atoms))):
            while (definition := atoms[index].definition) and (terms := filed.pop(index, None)):
                unscale = pow(2, -definition[1], prime)
                for (monomial, exponent), coefficient in terms.items():
                    if coefficient:
                        at = monomial.index(index)
                        add(
                            definition[0], monomial[:at] + monomial[at + 1 :], exponent, coefficient * unscale
                        )
        return any(any(terms.values()) for terms in filed.values())


def _no_input(_: int) -> Number:
    raise NotProved("a result depends on bytes of the key that the spec leaves out")
