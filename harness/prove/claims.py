"""Proves what the contract claims of the words that a call leaves in its outputs."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from ..errors import NotProved
from .algebra import Algebra, Polynomial
from .forms import Atom, Atoms, Expansion, Number, exactly, plus
from .integers import Columns, columns, prove_below, prove_shifted, weighed
from .numbers import Impossible, Numbers, deciders, product_depths
from .residues import Residues
from .terms import Term, Terms
from .tidied import Tidied, multiplied_limbs

# Each sign that a result depends on doubles the cases.
MAX_SIGNS = 8


class Way(Enum):
    """How bounds are found. Any way is sound."""

    HASTY = auto()  # A product of what products made is bounded limb by limb.
    FACTORED = auto()  # Each factor is named, and bounded as a whole.
    SEARCHING = auto()  # The same, with every cut bounded as well as can be.
    PARTNERED = auto()  # The same, with another guess at which limbs make up a factor.
    THOROUGH = auto()  # All products are multiplied out.


@dataclass(frozen=True)
class Shape:
    """A coefficient as limbs of `bits` bits. Their sum, each at its position, is it times 2^`scale_bits`."""

    bits: int
    is_signed: bool
    positions: tuple[int, ...]
    limb_bounds: tuple[tuple[int, int], ...]
    value_bounds: tuple[int, int]
    scale_bits: int

    @property
    def tightened(self) -> tuple[tuple[int, int], ...]:
        """The limbs' bounds, of which the top one's follow from the others and the sum's too."""
        *lower, (low, high) = self.limb_bounds
        least, most = (
            sum(b[side] << at for b, at in zip(lower, self.positions, strict=False)) for side in (0, 1)
        )
        top = self.positions[-1]
        return *lower, (
            max(low, -(most - self.value_bounds[0] >> top)),
            min(high, self.value_bounds[1] - least >> top),
        )


@dataclass(frozen=True)
class Leaf:
    """An input term: a limb of one of the formula's variables, in one instance."""

    instance: int
    variable: int
    limb: int


@dataclass(frozen=True)
class Claim:
    """Each of `copies` has these limbs of an output's coefficient. With no `result`, only their bounds count.

    If it is `exact`, their sum is the product of the first and last variables' sums, and not only modulo p.
    """

    shape: Shape
    copies: tuple[tuple[Term, ...], ...]
    result: tuple[int, int] | None
    exact: bool = False


@dataclass(frozen=True)
class _Stored:
    """A number in `shape` that is congruent to `value`."""

    shape: Shape
    value: Polynomial


class Prover:
    """Proves one function's claims, for inputs in `shapes`, which has one for each variable."""

    def __init__(self, prime: int, shapes: Sequence[Shape]) -> None:
        self.algebra = Algebra(prime)
        self.variables = [self.algebra.variable() for _ in shapes]
        self._expected: Sequence[Sequence[Polynomial]] = ()
        self._stored = [
            _Stored(shape, variable * pow(2, shape.scale_bits, prime))
            for shape, variable in zip(shapes, self.variables, strict=True)
        ]
        self._quotients: dict[tuple[int, int, Claim], int] = {}
        self.terms = Terms()
        self._leaves: list[Leaf] = []
        self._leaf_terms: dict[Leaf, Term] = {}
        self._renamed: dict[int, dict[Term, Term]] = {}
        self._columns: dict[tuple[Term, ...], tuple[Columns, tuple[Tidied | None, ...]]] = {}
        self._proved: set[Hashable] = set()
        self._unsplit = {way: self._case({}, way) for way in Way}
        self._last_way: Way | None = None
        self._untied = _Case(self.terms, self.algebra, self._stored, self._leaves, {}, tied=False)
        self.overflows: list[int] = []

    def expect(self, expected: Sequence[Sequence[Polynomial]]) -> None:
        """Each coefficient of each result, in its `variables`."""
        self._expected = expected

    def input(self, leaf: Leaf) -> Term:
        if leaf not in self._leaf_terms:
            self._leaf_terms[leaf] = self.terms.intern(("input", (), len(self._leaves)))
            self._leaves.append(leaf)
        return self._leaf_terms[leaf]

    def prove(self, claim: Claim, instance: int | None) -> None:
        """Raises NotProved. The claim is about `instance`, or about none if it has no result."""
        claim = self._renumbered(
            claim, self.instance_of(*itertools.chain(*claim.copies)) if instance is None else instance
        )
        if claim not in self._proved:
            self._derive(claim, self._expected[claim.result[0]][claim.result[1]] if claim.result else None)
            self._proved.add(claim)

    def integers(self) -> "_Case":
        """For a claim about whole integers, in the first instance."""
        return self._unsplit[Way.THOROUGH]

    def prove_below(self, term: Term, instance: int, limit: int) -> None:
        """That the term is negative just if the first variable's sum is below the limit."""
        ((term,),) = self._renumbered(Claim(self._stored[0].shape, ((term,),), None), instance).copies
        if (term, limit) not in self._proved:
            prove_below(self._unsplit[Way.THOROUGH], term, limit)
            self._proved.add((term, limit))

    def prove_shifted(
        self, claim: Claim, instance: int, factors: Sequence[int], constant: int, shift: int, bits: int
    ) -> None:
        """That its sum has the low `bits` bits of (constant + factors times the variables' sums) >> shift."""
        key = self._renumbered(claim, instance), tuple(factors), constant, shift, bits
        if key not in self._proved:
            limbs = self._untied.numbers.read(key[0].copies[0], claim.shape.bits, claim.shape.is_signed)
            prove_shifted(self._untied, limbs, claim.shape.positions, *key[1:])
            self._proved.add(key)

    def columns(
        self,
        limbs: tuple[Term, ...],
        instance: int,
        shape: Shape,
        variables: tuple[int, int],
        tidies: Sequence[bool],
        recipes: Terms,
    ) -> tuple[Columns, tuple[Tidied | None, ...]]:
        """Shows that the limbs are, modulo 2^64, polynomials whose sum is the product of two numbers.

        Each is one of these variables, or what the routine `tidies` that into.
        """
        (limbs,) = self._renumbered(Claim(shape, (limbs,), None), instance).copies
        if limbs not in self._columns:
            case = _Case(self.terms, self.algebra, self._stored, self._leaves, {}, tied=False)
            factors, tidied = (
                [case.variable(side)[1] for side in variables],
                list[Tidied | None]([None, None]),
            )
            for side in itertools.compress((0, 1), tidies):
                own = multiplied_limbs(self.terms, limbs[: len(factors[side])], partial(self._is_of, side))
                bits, found = self._tidied(own, side, recipes)
                tidied[side] = found
                factors[side] = [case.atoms.new(Atom(*bounds)) for bounds in found.limb_bounds]
                for term, number in zip(own, factors[side], strict=True):
                    above = case.atoms.new(Atom(0, (1 << 64 - bits) - 1)) if bits < 64 else exactly(0)
                    case.numbers.give(term, number.plus(above, 1 << bits))
            sides = [self._stored[side].shape.positions for side in variables]
            self._columns[limbs] = columns(case, limbs, shape.positions, factors, sides), tuple(tidied)
        return self._columns[limbs]

    def _is_of(self, variable: int, term: Term) -> bool:
        """Whether it depends on that variable alone, in the first instance."""
        nodes = map(self.terms.nodes.__getitem__, self.terms.cone([term]))
        leaves = (self._leaves[number] for name, _, number in nodes if name == "input")
        return all((leaf.instance, leaf.variable) == (0, variable) for leaf in leaves)

    def _tidied(self, limbs: Sequence[Term], variable: int, recipes: Terms) -> tuple[int, Tidied]:
        """And how many bits of each limb count: code for 32-bit lanes leaves anything above those."""
        first, second = (32, 64) if self.terms.narrowing else (64, 32)
        with suppress(NotProved):
            return first, self._tidied_in(first, limbs, variable, recipes)
        return second, self._tidied_in(second, limbs, variable, recipes)

    def _tidied_in(self, bits: int, limbs: Sequence[Term], variable: int, recipes: Terms) -> Tidied:
        case, stored = self._case({}, Way.SEARCHING), self._stored[variable]
        numbers = case.numbers.read(limbs, bits, True)
        total = weighed(numbers, stored.shape.positions)
        if not self.algebra.equal(case.residues.of(total.form), stored.value):
            raise NotProved("a factor may differ from its operand modulo p")
        copied: dict[Term, Term] = {}
        for term in self.terms.cone(limbs):
            name, operands, number = self.terms.nodes[term]
            number = self._leaves[number].limb if name == "input" else number
            copied[term] = recipes.intern((name, tuple(copied[operand] for operand in operands), number))
        *each, value = ((bound.low, bound.high) for bound in map(case.atoms.expand, (*numbers, total)))
        exact = not case.atoms.expand(total.plus(case.variable(variable)[0], -1)).form
        return Tidied(tuple(each), value, exact, (bits, *(copied[limb] for limb in limbs)))

    def instance_of(self, *roots: Term) -> int:
        """The first that they depend on."""
        nodes = map(self.terms.nodes.__getitem__, self.terms.cone(roots))
        return min((self._leaves[number].instance for name, _, number in nodes if name == "input"), default=0)

    def quotient(
        self, routine: int, numerator: int, limbs: Sequence[Term], taken: Shape, given: Shape
    ) -> list[Term]:
        """The limbs that `routine` gives, which is proved to divide `numerator` by what is in `taken`.

        If these limbs are not shown to be that, the result is undefined, which an unused lane may be.
        """
        claim = Claim(taken, (tuple(limbs),), (0, 0))
        instance = self.instance_of(*limbs)
        key = routine, numerator, self._renumbered(claim, instance)
        if key not in self._quotients:
            try:
                inverse = self.algebra.inverse(self._derive(key[2], None))
            except NotProved as reason:
                return [self.terms.undefined(f"what it inverts: {reason}") for _ in given.positions]
            self._quotients[key] = len(self._stored)
            self._stored.append(_Stored(given, inverse * numerator))
        return [
            self.input(Leaf(instance, self._quotients[key], limb)) for limb in range(len(given.positions))
        ]

    def named(self, limbs: Sequence[Term], shape: Shape) -> list[Term]:
        """Inputs to stand for these limbs of the first instance, which are shown to be within the shape."""
        value = self._derive(Claim(shape, (tuple(limbs),), (0, 0)), None)
        self._stored.append(_Stored(shape, value * pow(2, shape.scale_bits, self.algebra.prime)))
        return [self.input(Leaf(0, len(self._stored) - 1, limb)) for limb in range(len(limbs))]

    def _derive(self, claim: Claim, expected: Polynomial | None) -> Polynomial:
        """The polynomial that it is in every case, modulo p."""
        signs = deciders(self.terms, list(itertools.chain(*claim.copies)))
        if len(signs) > MAX_SIGNS:
            raise NotProved(f"depends on more than {MAX_SIGNS} signs")
        choices = itertools.product((False, True), repeat=len(signs))
        cases = [dict(zip(signs, choice, strict=True)) for choice in choices]
        if expected is not None:
            self._in_cases(cases, claim, expected)
            return expected
        # A case that fixes a value may give a polynomial that holds in it alone.
        found = self._in_cases(cases, claim, None)
        candidates = list({frozenset(each.form.items()): each for each in found}.values())
        if len(candidates) < 2:
            return candidates[0] if candidates else self.algebra.zero
        for candidate in candidates:
            with suppress(NotProved):
                return self._derive(claim, candidate)
        raise NotProved("it may differ from the formula modulo p")

    def _in_cases(
        self, cases: Sequence[Mapping[Term, bool]], claim: Claim, expected: Polynomial | None
    ) -> list[Polynomial]:
        """Its polynomial in each case that can occur, if it has a result."""
        found = []
        for negative in cases:
            with suppress(Impossible):
                found.append(self._in_case(negative, claim, expected))
        return [polynomial for polynomial in found if polynomial]

    def _in_case(
        self, negative: Mapping[Term, bool], claim: Claim, expected: Polynomial | None
    ) -> Polynomial | None:
        """In each way until one works, starting with that which last did."""
        *ways, last = sorted(self._ways(claim), key=lambda way: way != self._last_way)
        for way in ways:
            with suppress(NotProved):
                return self._in_way(way, negative, claim, expected)
        return self._in_way(last, negative, claim, expected)

    def _ways(self, claim: Claim) -> list[Way]:
        if claim.exact:
            # An integer's identity is shown by its expansion, which stops at a named factor.
            return [Way.HASTY, Way.THOROUGH]
        if max(product_depths(self.terms, self.terms.cone(claim.copies[0])).values()) > 1:
            return [Way.FACTORED, Way.HASTY, Way.SEARCHING, Way.PARTNERED]
        return [Way.HASTY, Way.FACTORED, Way.THOROUGH, Way.SEARCHING, Way.PARTNERED]

    def _in_way(
        self, way: Way, negative: Mapping[Term, bool], claim: Claim, expected: Polynomial | None
    ) -> Polynomial | None:
        case = self._case(negative, way) if negative else self._unsplit[way]
        self.overflows = case.numbers.overflows
        found = case.prove(claim, expected)
        self._last_way = way
        return found

    def _case(self, negative: Mapping[Term, bool], way: Way) -> "_Case":
        return _Case(self.terms, self.algebra, self._stored, self._leaves, negative, way=way)

    def _renumbered(self, claim: Claim, instance: int) -> Claim:
        """With instances counted from its own. All have one contract, so equal claims need one proof."""
        terms = self.terms
        if instance == 0:
            return claim
        renamed = self._renamed.setdefault(instance, {})
        for term in terms.cone(itertools.chain(*claim.copies), renamed):
            if term not in renamed:
                operation, operands, number = terms.nodes[term]
                terms.origin = terms.origins[term]
                if operation == "input":
                    leaf = self._leaves[number]
                    renamed[term] = self.input(Leaf(leaf.instance - instance, leaf.variable, leaf.limb))
                else:
                    renamed[term] = terms.intern((operation, tuple([renamed[o] for o in operands]), number))
        copies = tuple(tuple(renamed[term] for term in copy) for copy in claim.copies)
        return replace(claim, copies=copies)


class _Case:
    """All the inputs that give some terms the signs in `negative`."""

    def __init__(
        self,
        terms: Terms,
        algebra: Algebra,
        stored: Sequence[_Stored],
        leaves: Sequence[Leaf],
        negative: Mapping[Term, bool],
        tied: bool = True,
        way: Way = Way.THOROUGH,
    ) -> None:
        """Unless they are `tied`, a variable's limbs are unknowns of their own, and its sum is not."""
        self._tied = tied
        self._algebra, self._stored, self._leaves = algebra, stored, leaves
        searches = way in (Way.SEARCHING, Way.PARTNERED)
        factored = searches or way is Way.FACTORED
        self.atoms = Atoms(way is Way.HASTY, factored)
        self.residues = Residues(self.atoms, algebra, self._unknown)
        self._variables: dict[tuple[int, int], tuple[Number, list[Number]]] = {}
        # By the atom for each one's sum, in the instance that the claims are about.
        self._sums: dict[int, Polynomial] = {}
        # Any other atom that is left in a result, such as a lost carry, is a variable that no formula has.
        self._strays: dict[int, Polynomial] = {}
        self.numbers = Numbers(
            terms, self.atoms, self._limb, negative, factored, searches, way is Way.PARTNERED
        )

    def prove(self, claim: Claim, expected: Polynomial | None) -> Polynomial | None:
        """Gives its polynomial modulo p, if it has a result."""
        shape = claim.shape
        limbs, *others = (
            self.numbers.read(c, shape.bits, shape.is_signed) for c in dict.fromkeys(claim.copies)
        )
        total = exactly(0)
        for index, (limb, (low, high)) in enumerate(zip(limbs, shape.limb_bounds, strict=True)):
            if not low <= limb.low <= limb.high <= high:
                bound = self.atoms.expand(limb)
                _require_within(f"limb {index}" if claim.result else "it", bound, low, high)
            total = total.plus(limb.within(low, high), 1 << shape.positions[index])
        for copy in others:
            if any(self.atoms.expand(a.plus(b, -1)).form for a, b in zip(limbs, copy, strict=True)):
                raise NotProved("its copies may differ")
        if claim.result is None:
            return None
        (least, most), value = shape.value_bounds, None
        if claim.exact or total.low < least or total.high > most:
            value = self.atoms.expand(total)
        if value and claim.exact:
            product = self.variable(0)[0].times(self.variable(len(self._stored) - 1)[0])
            if plus(value.form, product.form, -1 << value.scale):
                raise NotProved("it may differ from the product")
        unscale = pow(2, -shape.scale_bits, self._algebra.prime)
        for residue in self._residues_of(total, value):
            found = residue * unscale
            if self._is_in_inputs(found) and (expected is None or self._algebra.equal(found, expected)):
                break
        else:
            raise NotProved("it may differ from the formula modulo p")
        if value:
            _require_within("its value", value, least, most)
        return expected or found

    def _residues_of(self, total: Number, value: Expansion | None) -> Iterator[Polynomial]:
        """Each is the total, modulo p."""
        if self.atoms.assumed:
            # A sign can fix a result, as that of -a is 0 if it is not negative. That would hide the formula.
            yield Residues(self.atoms, self._algebra, self._unknown, self.atoms.assumed).of(total.form)
        if value and self.atoms.is_normal(value.form):
            yield self.residues.plainly(value.form) * pow(2, -value.scale, self._algebra.prime)
        else:
            yield self.residues.of(total.form)

    def _unknown(self, atom: int) -> Polynomial:
        if atom not in self._sums and atom not in self._strays:
            self._strays[atom] = self._algebra.variable()
        return self._sums[atom] if atom in self._sums else self._strays[atom]

    def _is_in_inputs(self, found: Polynomial) -> bool:
        strays = {symbol for stray in self._strays.values() for (symbol,) in stray.form}
        return strays.isdisjoint(self._algebra.variables(found.form))

    def variable(self, variable: int, instance: int = 0) -> tuple[Number, list[Number]]:
        """Its sum, and its limbs."""
        key, stored = (instance, variable), self._stored[variable]
        if key not in self._variables and not self._tied:
            limbs = [self.atoms.new(Atom(*bounds)) for bounds in stored.shape.tightened]
            self._variables[key] = weighed(limbs, stored.shape.positions), limbs
        if key not in self._variables:
            if instance == 0:
                self._sums[len(self.atoms.all)] = stored.value
            shape = stored.shape
            self._variables[key] = self.atoms.in_limbs(shape.value_bounds, shape.positions, shape.tightened)
        return self._variables[key]

    def _limb(self, number: int) -> Number:
        leaf = self._leaves[number]
        return self.variable(leaf.variable, leaf.instance)[1][leaf.limb]


def _require_within(what: str, bound: Expansion, low: int, high: int) -> None:
    if bound.low < low or bound.high > high:
        reach = bound.low if bound.low < low else bound.high
        raise NotProved(f"{what} may reach {reach:#x}, outside {low:#x} to {high:#x}")
