"""Gives each term a number that equals it modulo 2^64.

Sums and products may therefore wrap on the way. A number is cut down to what the register holds only where
that shows: in a right shift, a multiplier's operand, a sign, or an output.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from ..errors import NotProved
from .factors import Factors, Operand
from .forms import Atom, Atoms, Monomial, Number, exactly
from .splits import Splitter, twos
from .terms import EXACT, Node, Term, Terms, signed

# A longer factor gets an atom of its own, so that its products stay short.
_LONGEST_FACTOR = 12
# How many numbers are tried as carries, and how many values more than one such a number may take.
_LAST_CARRIES, _FEW = 16, 4
_PRODUCTS = frozenset({"mul", "times", "low52", "high52"})


class Impossible(Exception):
    """No input has the signs that were assumed."""


def deciders(terms: Terms, roots: Sequence[Term]) -> list[Term]:
    """The terms whose signs split a proof into cases."""
    found: dict[Term, None] = {}
    carries: set[Term] = set()
    for term in terms.cone(roots):
        operation, operands, count = terms.nodes[term]
        if operation == "sign":
            found[operands[0]] = None
        elif operation == "floor" and count == 64 and terms.nodes[operands[0]][0] in ("plus", "minus"):
            carries.add(term)
        elif operation in ("add", "sub", "or", "xor"):
            if all(operand in carries or terms.value(operand) in (-1, 0, 1) for operand in operands):
                carries.add(term)
        elif operation in ("and", "mask", "select"):
            # A mask that is made of carries.
            found |= dict.fromkeys(operand for operand in operands[:2] if operand in carries)
    return list(found)


def product_depths(terms: Terms, cone: Sequence[Term]) -> dict[Term, int]:
    """The most products of two unknowns on a path to each term, within the cone."""
    depths: dict[Term, int] = {}
    for term in cone:
        below = [depths.get(operand, 0) for operand in terms.nodes[term][1]]
        depths[term] = _is_product(terms, term) + max(below, default=0)
    return depths


def _is_product(terms: Terms, term: Term) -> bool:
    operation, operands, _ = terms.nodes[term]
    return operation in _PRODUCTS and all(terms.value(operand) is None for operand in operands)


class Numbers:
    """`negative` assumes a sign for each term whose sign is taken. `overflows` lists suspect instructions."""

    def __init__(
        self,
        terms: Terms,
        atoms: Atoms,
        inputs: Callable[[int], Number],
        negative: Mapping[Term, bool],
        factored: bool = False,
        searches: bool = False,
        by_partners: bool = False,
    ) -> None:
        self._terms, self._atoms, self._inputs, self._negative = terms, atoms, inputs, negative
        self._splitter, self._searches = Splitter(atoms, searches), searches
        self._numbers: dict[Term, Number] = {}
        self._names: dict[frozenset[tuple[Monomial, int]], Number] = {}
        self._shifted: set[tuple[Term, int]] = set()
        self._high_halves: set[frozenset[Term]] = set()
        self._exact: set[Term] = set()
        self._tested: set[Term] = set()
        self.overflows: list[int] = []
        self._factors = Factors(atoms, by_partners) if factored else None
        self._products: dict[Term, tuple[Number, Number]] = {}

    def give(self, term: Term, number: Number) -> None:
        """Starts from here, instead of from what the term is made of."""
        self._numbers[term] = number

    def read(self, roots: Sequence[Term], bits: int, is_signed: bool) -> list[Number]:
        """The low bits of each term, as the integer that they stand for."""
        window = self._splitter.signed if is_signed else self._splitter.unsigned
        return [window(number, bits) for number in self.congruent(roots)]

    def congruent(self, roots: Sequence[Term]) -> list[Number]:
        """Numbers that equal the terms modulo 2^64."""
        terms = self._terms
        cone = terms.cone(roots, self._numbers)
        nodes = [self._terms.nodes[term] for term in cone]
        self._shifted |= {(operands[0], count) for name, operands, count in nodes if name in ("shr", "sar")}
        self._high_halves |= {frozenset(operands) for name, operands, _ in nodes if name == "high52"}
        self._exact |= {operands[0] for name, operands, _ in nodes if name == "unsigned"}
        self._tested |= {operands[0] for name, operands, _ in nodes if name == "sign"}
        self._shifted |= {
            (terms.word(operands[0]), count) for name, operands, count in nodes if name == "floor"
        }
        factors = set() if self._factors else _factors(terms, nodes)
        for term in self._in_order(cone) if self._factors else cone:
            number = self._evaluate(term)
            if term in factors:
                # At once, so that Karatsuba's sums are sums of the same atoms.
                number = self._positive(number)
            if terms.nodes[term][0] in (*EXACT, "constant"):
                # Other exact terms may need all of its bits.
                if term in self._negative and not -1 << 63 <= number.low <= number.high < 1 << 63:
                    raise Unmodelled("the sign of this is not modelled", terms.origins[term])
            elif term in self._exact:
                # At once, so that a product's halves, or a sum and its carry, are of the same numbers.
                number = self._splitter.unsigned(number, 64, settle=(term, 64) not in self._shifted)
            self._atoms.spend(len(number.form) // 16)
            if term in self._negative:
                number = self._assume(number, self._negative[term])
                self._settle_carries(term)
            self._numbers[term] = number
        return [self._numbers[root] for root in roots]

    def _in_order(self, cone: Sequence[Term]) -> Iterator[Term]:
        """By how many products deep they lie, so that all limbs of a factor are known before it is used."""
        levels: dict[int, list[Term]] = {}
        for term, depth in product_depths(self._terms, cone).items():
            levels.setdefault(depth, []).append(term)
        for _, level in sorted(levels.items()):
            self._name_factors([term for term in level if _is_product(self._terms, term)])
            yield from level

    def _name_factors(self, products: Sequence[Term]) -> None:
        assert self._factors
        nodes, operands, pairs = self._terms.nodes, dict[tuple[Term, bool], Operand](), {}
        for product in products:
            operation, sides, _ = nodes[product]
            narrow = operation.endswith("52")
            for side in sides:
                if (side, narrow) not in operands:
                    number = self._low_bits(side, 52) if narrow else self._numbers[side]
                    source = nodes[side][1][0] if nodes[side][0] in ("extend", "mask") else side
                    operands[side, narrow] = Operand(number, source, nodes[source][1])
            left, right = (operands[side, narrow] for side in sides)
            if any(left.number.form) and any(right.number.form):
                pairs[product] = left, right
        named = self._factors.named(pairs.values())
        self._products |= {product: (named[a], named[b]) for product, (a, b) in pairs.items()}

    def low_bits(self, number: Number, bits: int) -> Number:
        return self._splitter.unsigned(number, bits)

    def remainder(self, number: Number, bits: int) -> Number:
        return self._splitter.unsigned(number, bits, settle=False)

    def vanishes(self, number: Number, bits: int) -> bool:
        """Whether it is shown to be a multiple of 2^bits."""
        return self._splitter.vanishes(number, bits)

    def residue(self, number: Number, bits: int) -> Number:
        """A number that is congruent to it modulo 2^bits, in atoms as early as can be."""
        return self._atoms.bounded(self._splitter.residue(number.form, bits))

    def _assume(self, number: Number, negative: bool) -> Number:
        number = self._splitter.signed(number, 64)
        bound = self._atoms.expand(number)
        number = number.within(bound.low, bound.high)
        number = number.within(number.low, -1) if negative else number.within(0, number.high)
        if number.low > number.high:
            raise Impossible
        named = self._atoms.new(Atom(number.low, number.high, (number.form, 0)))
        self._atoms.assume(replace(bound, low=number.low, high=number.high))
        self._splitter.note_top(named, number.form)
        return named

    def _settle_carries(self, decider: Term) -> None:
        """A known sign may decide the last carries that went into it, such as the bit above a full word."""
        numbers = (self._numbers.get(term) for term in self._terms.cone([decider]))
        small = {frozenset(x.form.items()): x for x in numbers if x and 0 < x.high - x.low <= _FEW}
        for number in reversed(list(small.values())[-_LAST_CARRIES:]):
            bound = self._atoms.expand(number)
            if bound.low == bound.high and any(bound.form):
                self._atoms.assume(bound)

    def _evaluate(self, term: Term) -> Number:
        operation, operands, count = self._terms.nodes[term]
        terms, splitter = self._terms, self._splitter
        match operation, [self._numbers[operand] for operand in operands]:
            case "constant", []:
                return exactly(count)
            case "input", []:
                return self._inputs(count)
            case "add" | "plus", [a, b]:
                return a.plus(b)
            case "sub", [a, b]:
                return splitter.as_remainder(a.plus(b, -1))
            case "minus", [a, b]:
                return a.plus(b, -1)
            case "mul", [a, _] if (term, 64) in self._shifted and (known := terms.value(operands[1])):
                # As its high half takes the constant, so that both come from one cut.
                return self._product(a, exactly(known % (1 << 64)))
            case "mul" | "times", [a, b]:
                return self._product(*self._products.get(term, (a, b)))
            case "low52" | "high52", _:
                a, b = self._products.get(term) or (self._low_bits(operand, 52) for operand in operands)
                settle = frozenset(operands) not in self._high_halves
                high, low = splitter.split(self._product(a, b), 52, settle)
                return low if operation == "low52" else high
            case "shl", [a]:
                return exactly(0).plus(a, 1 << count)
            case "shr" | "sar", [a]:
                whole = self._to_shift(a, count) if operation == "shr" else splitter.signed(a, 64)
                if whole.high - whole.low + 1 == 1 << 64 < a.high - a.low and len(a.form) > 2:
                    self.overflows.append(self._terms.origins[term])
                # By way of each shorter shift, so that the fields of one word are seen to make it up.
                for start, stop in pairwise(
                    (0, *(k for k in range(1, count) if (operands[0], k) in self._shifted), count)
                ):
                    whole = splitter.split(whole, stop - start)[0]
                return whole
            case "mask", [a] if count == 1 and _constant(a) == -1 and self._is_flag(operands[0]):
                # A word of p that is 1, under a flag. It is as constant as p's other words.
                return exactly(1)
            case "mask", [_]:
                return self._low_bits(operands[0], count)
            case "extend", [a]:
                return splitter.signed(a, count)
            case "join", [a, b]:
                return splitter.unsigned(a, 32).plus(b, 1 << 32)
            case "unsigned", [_]:
                return self._low_bits(operands[0], 64)
            case "signed", [a]:
                return splitter.signed(a, 64)
            case "floor", [a]:
                return splitter.split(a, count)[0]
            case "low", [a]:
                return splitter.unsigned(
                    a, count, settle=(terms.word(operands[0]), count) not in self._shifted
                )
            case "byte", [a]:
                # The top byte of a number may seem to carry once more than it can.
                above = splitter.split(a, 8 * count)[0]
                return splitter.unsigned(above, 8, settle=above.high - above.low < 1 << 9)
            case "bytes", pieces:
                total = exactly(0)
                for index, piece in enumerate(pieces):
                    total = total.plus(splitter.unsigned(piece, 8), 1 << 8 * index)
                return total
            case "sign", [a]:
                if operands[0] in self._negative:
                    return exactly(-self._negative[operands[0]])
                return splitter.split(splitter.signed(a, 64), 63)[0]
            case "select", [mask, one, zero] if _constant(mask) in (0, -1):
                return one if _constant(mask) else zero
            case "and" | "or" | "xor", [a, b]:
                if found := self._bitwise(operation, a, b) or self._bitwise(operation, b, a):
                    return found
            case "undefined", []:
                cause = self._terms.causes.get(term, "an output depends on data that nothing has set")
                raise Unmodelled(cause, self._terms.origins[term])
        raise Unmodelled("this bitwise operation is not modelled", self._terms.origins[term])

    def _is_flag(self, term: Term) -> bool:
        """Made of carries. A number whose sign is taken may be fixed too, but its form says what it is."""
        return term in self._negative and term not in self._tested

    def _to_shift(self, a: Number, count: int) -> Number:
        """As unsigned. A shift that keeps 32 bits may take a signed number, whose wrap must drop out."""
        if count in self._terms.narrowing and -1 << 63 <= a.low < 0 <= a.high < 1 << 63:
            bound = self._atoms.expand(a)
            if bound.low < 0 <= bound.high:
                return a.plus(self._atoms.new(Atom(0, 1)), 1 << 64).within(0, (1 << 64) - 1)
        return self._splitter.unsigned(a, 64)

    def _bitwise(self, operation: str, a: Number, b: Number) -> Number | None:
        known, splitter = _constant(b), self._splitter
        if operation == "and":
            if known is None or known in (0, -1):
                return None if known is None else a if known else b
            # A run of ones, from the bit `start` to the bit `stop`.
            start, stop = twos(known), (known % (1 << 64)).bit_length()
            if known % (1 << 64) != (1 << stop) - (1 << start):
                return None
            kept = a if stop == 64 else splitter.unsigned(a, stop, settle=False)
            cleared = kept.plus(splitter.unsigned(kept, start, settle=False), -1)
            return cleared.within(kept.low >> start << start, kept.high >> start << start)
        if known in (0, -1):
            return a if not known else exactly(-1).plus(a, -1) if operation == "xor" else b
        if (operation, known) == ("xor", 1) and 0 <= a.low <= a.high <= 1:
            return exactly(1).plus(a, -1)
        if operation == "or" and known and known == -1 << twos(known):
            # Ones from some bit to the top.
            return splitter.unsigned(a, twos(known), settle=False).offset(known % (1 << 64))
        # With no bit in common, either is a sum.
        if a.form and 0 <= b.low <= b.high < 1 << min(map(twos, a.form.values())):
            return a.plus(b)
        if min(a.low, b.low) >= 0 and max(a.high, b.high) <= 1 and self._atoms.expand(a.plus(b)).high <= 1:
            return a.plus(b).within(0, 1)
        return None

    def _low_bits(self, term: Term, bits: int) -> Number:
        # Where the rest is carried on, nothing is dropped.
        return self._splitter.unsigned(self._numbers[term], bits, settle=(term, bits) not in self._shifted)

    def _product(self, a: Number, b: Number) -> Number:
        if any(a.form) and any(b.form):
            a, b = (a, b) if self._factors else (self._short(a), self._short(b))
        elif not self._atoms.hasty:
            a, b = self._top_limb(a), self._top_limb(b)
        self._atoms.spend(len(a.form) * len(b.form))
        return a.times(b)

    def _top_limb(self, factor: Number) -> Number:
        """A product's top limb is bounded by the whole product. A multiple of it would lose the rounding."""
        is_plain = not self._searches and all(len(monomial) < 2 for monomial in factor.form)
        if factor.high - factor.low >> 32 or is_plain:
            return factor
        bound = self._atoms.expand(factor)
        if (bound.low, bound.high) == (factor.low, factor.high):
            return factor
        return self._named(factor.within(bound.low, bound.high))

    def _short(self, factor: Number) -> Number:
        if len(factor.form) <= _LONGEST_FACTOR and all(len(monomial) < 2 for monomial in factor.form):
            return self._positive(factor)
        return self._named(factor)

    def _positive(self, factor: Number) -> Number:
        """Term by term, a product of centred remainders or of differences would seem to go negative."""
        atoms = {atom for monomial in factor.form for atom in monomial}
        tops = atoms & self._atoms.tops
        if tops and len(atoms) == 2 and all(self._atoms.all[atom].definition for atom in atoms):
            # A limb that is cut from an input's top words is bounded by the whole input.
            bound = self._atoms.expand(factor)
            if (bound.low, bound.high) != (factor.low, factor.high):
                return self._named(factor.within(bound.low, bound.high))
        return self._named(factor) if factor.low >= 0 and self._atoms.is_mixed(factor.form) else factor

    def _named(self, number: Number) -> Number:
        key = frozenset(number.form.items())
        if key not in self._names:
            self._names[key] = self._atoms.new(Atom(number.low, number.high, (number.form, 0)))
        return self._names[key]


def _factors(terms: Terms, nodes: Sequence[Node]) -> set[Term]:
    """What the 32-bit multiplier takes, unless it is to multiply it by a constant."""
    found: set[Term] = set()
    for operation, operands, _ in nodes:
        if operation == "mul" and terms.value(operands[1]) is None:
            for name, inner, bits in map(terms.nodes.__getitem__, operands):
                found.update(inner if name in ("extend", "mask") and bits == 32 else ())
    return found


def _constant(number: Number) -> int | None:
    return signed(number.low) if number.low == number.high else None


class Unmodelled(NotProved):
    """The instruction at `address` made a term that has no number."""

    def __init__(self, cause: str, address: int) -> None:
        super().__init__(cause)
        self.address = address
