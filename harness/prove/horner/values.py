"""The secrets of a proof as terms, and one random sample of them.

The sample only finds where the code keeps a power or the accumulator. `identities` then proves it.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from random import Random

from ....gen.spec.model import KeyPart, Polynomial
from ...polynomial import WORD, mask_words
from ..terms import Term, Terms
from .identities import Identities, Part

_MAX_EXPONENT = 256


class Values:
    """All of a file's functions share these, and so what has been proved of them."""

    def __init__(self, prime: int, polynomial: Polynomial) -> None:
        self.prime, self.polynomial, self.terms = prime, polynomial, Terms()
        self.identities = Identities(self.terms, prime, polynomial)
        self._rng = Random(0)
        self._sample: dict[Term, int] = {}
        self._leaves: dict[object, Term] = {}
        # Whether each term depends on the key alone, and so outlasts a move of the origin.
        self._lasting: dict[Term, bool] = {}
        self.key = [self._byte(("key", i), lasting=True) for i in range(polynomial.key_bytes)]
        self.point, self.addend = self._key_part(polynomial.point), self._key_part(polynomial.addend)
        self.identities.name_point(self.point, mask_words(polynomial.point))
        addend = zip(self.addend, mask_words(polynomial.addend), strict=True)
        self.identities.limits |= {word: mask for word, mask in addend if mask}
        self._r = sum(word << 64 * i for i, word in enumerate(self.sampled(self.point))) % prime
        self._exponents = {pow(self._r, e, prime): e for e in reversed(range(1, _MAX_EXPONENT))}

    def byte(self, offset: int) -> Term:
        """Of the message, from the origin on."""
        return self._byte(("message", offset), lasting=False)

    def free(self, part: Part) -> Part:
        """In its place, any word within its limit."""
        if part.term == self.terms.zero:
            return part
        term = self._leaf(part[1:], part.limit, lasting=False)
        self.identities.limits[term] = part.limit
        return part._replace(term=term)

    def after(self, total: Sequence[Part], length: int) -> list[Part]:
        """By the spec: the accumulator, once it has taken in `length` more bytes."""
        size, padding = self.polynomial.block_bytes, self.terms.constant(self.polynomial.padding)
        blocks = -(-length // size)
        parts = [part._replace(exponent=part.exponent + blocks) for part in total]
        for block in range(blocks):
            pieces = [*map(self.byte, range(block * size, min(block * size + size, length))), padding]
            parts += [Part(piece, 8 * i, blocks - block, 255) for i, piece in enumerate(pieces)]
        return parts

    def lasts(self, term: Term) -> bool:
        for each in self.terms.cone([term], self._lasting):
            operation, operands, _ = self.terms.nodes[each]
            self._lasting[each] = operation != "undefined" and all(self._lasting[o] for o in operands)
        return self._lasting[term]

    def sampled(self, terms: Sequence[Term]) -> list[int]:
        if cone := self.terms.cone(terms, self._sample):
            known = {o: self._sample[o] for t in cone for o in self.terms.nodes[t][1] if o in self._sample}
            self._sample |= self.terms.evaluate(cone, known)
        return [self._sample[term] & WORD for term in terms]

    def unwidened(self, term: Term) -> Term:
        """The 32-bit element that a word was made from, if that seems to be the same number.

        Of two elements, it is the lower.
        """
        operation, operands, bits = self.terms.nodes[term]
        if operation == "join":
            return self.unwidened(self.terms.unary("mask", operands[0], 32))
        if operation in ("mask", "extend") and bits == 32 and self.lasts(term):
            return operands[0] if self.sampled(operands) == self.sampled([term]) else term
        return term

    def zeros(self, terms: Sequence[Term]) -> set[Term]:
        """Those that are proved to be zero, though they are not constants."""
        pairs = zip(terms, self.sampled(terms), strict=True)
        return {t for t, word in pairs if not word and t != self.terms.zero and self.identities.is_zero(t)}

    def residue(self, parts: Sequence[Part]) -> int:
        words = self.sampled([part.term for part in parts])
        weighed = (
            (w << p.bit) * pow(self._r, p.exponent, self.prime) for w, p in zip(words, parts, strict=True)
        )
        return sum(weighed) % self.prime

    def exponent(self, parts: Sequence[Part]) -> int | None:
        """Of the power of r that they seem to be."""
        return self._exponents.get(self.residue(parts))

    def arrangements(
        self, terms: Sequence[Term], limits: Sequence[int], residue: int
    ) -> Iterator[list[Part]]:
        """The ways in which some of the terms seem to be the words of this number."""
        sampled = dict(zip(terms, self.sampled(terms), strict=True))

        def sums(first: int, stop: int) -> Iterator[tuple[int, tuple[Term, ...]]]:
            for words in product(terms, repeat=stop - first):
                yield sum(sampled[word] << 64 * i for i, word in enumerate(words, first)) % self.prime, words

        half, lower = len(limits) // 2, dict[int, list[tuple[Term, ...]]]()
        for value, words in sums(0, half):
            lower.setdefault(value, []).append(words)
        for value, upper in sums(half, len(limits)):
            for words in lower.get((residue - value) % self.prime, ()):
                yield [Part(word, 64 * i, 0, limits[i]) for i, word in enumerate((*words, *upper))]

    def _key_part(self, part: KeyPart | None) -> list[Term]:
        words = []
        for i, mask in enumerate(mask_words(part)):
            assert part
            pieces = self.key[part.at : part.at + part.size][8 * i : 8 * i + 8]
            word, whole = self.terms.from_bytes(pieces), mask == 256 ** len(pieces) - 1
            words.append(word if whole else self.terms.binary("and", word, self.terms.constant(mask)))
        return words

    def _byte(self, name: object, lasting: bool) -> Term:
        term = self.terms.byte(self._leaf(name, 255, lasting), 0)
        if not lasting:
            self.identities.limits[term] = 255
        return term

    def _leaf(self, name: object, limit: int, lasting: bool) -> Term:
        if name not in self._leaves:
            term = self._leaves[name] = self.terms.intern(("input", (), len(self._leaves)))
            self._sample[term], self._lasting[term] = self._rng.randint(0, limit), lasting
        return self._leaves[name]
