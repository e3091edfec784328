"""Proves what the contract claims of the words that a call leaves in its outputs."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..errors import NotProved
from .forms import Atom, Atoms, Expansion, Form, Number, exactly, plus
from .numbers import Impossible, Numbers
from .terms import Term, Terms

# Each sign that a result depends on doubles the cases.
MAX_SIGNS = 6


@dataclass(frozen=True)
class Shape:
    """A coefficient as limbs of `bits` bits. Their sum, each at its position, is it times 2^`scale_bits`."""

    bits: int
    is_signed: bool
    positions: tuple[int, ...]
    limb_bounds: tuple[tuple[int, int], ...]
    value_bounds: tuple[int, int]
    scale_bits: int


@dataclass(frozen=True)
class Leaf:
    """An input term: a limb of one of the formula's variables, in one instance."""

    instance: int
    variable: int
    limb: int


@dataclass(frozen=True)
class Claim:
    """Each of `copies` has these limbs of an output's coefficient. With no `result`, all must be zero."""

    shape: Shape
    copies: tuple[tuple[Term, ...], ...]
    result: tuple[int, int] | None


class Prover:
    """Holds one function's claims to `expected`, for inputs in `shapes`, which has one for each variable."""

    def __init__(self, prime: int, shapes: Sequence[Shape], expected: Sequence[Sequence[Form]]) -> None:
        self._prime, self._shapes, self._expected = prime, shapes, expected
        self.terms = Terms()
        self._leaves: list[Leaf] = []
        self._leaf_terms: dict[Leaf, Term] = {}
        self._renamed: dict[int, dict[Term, Term]] = {}
        self._proved: set[Claim] = set()
        self._unsplit = self._case({})
        self.overflows: list[int] = []

    def input(self, leaf: Leaf) -> Term:
        if leaf not in self._leaf_terms:
            self._leaf_terms[leaf] = self.terms.intern(("input", (), len(self._leaves)))
            self._leaves.append(leaf)
        return self._leaf_terms[leaf]

    def prove(self, claim: Claim, instance: int | None) -> None:
        """Raises NotProved. The claim is about `instance`, or about none if it has no result."""
        claim = self._renumbered(claim, instance)
        if claim in self._proved:
            return
        nodes = [self.terms.nodes[term] for term in self.terms.cone(itertools.chain(*claim.copies))]
        signs = [operands[0] for operation, operands, _ in nodes if operation == "sign"]
        if len(signs) > MAX_SIGNS:
            raise NotProved(f"depends on more than {MAX_SIGNS} signs")
        for choice in itertools.product((False, True), repeat=len(signs)):
            case = self._case(dict(zip(signs, choice, strict=True))) if signs else self._unsplit
            self.overflows = case.numbers.overflows
            with suppress(Impossible):
                case.prove(claim, self._expected[claim.result[0]][claim.result[1]] if claim.result else None)
        self._proved.add(claim)

    def _case(self, negative: Mapping[Term, bool]) -> "_Case":
        return _Case(self.terms, self._prime, self._shapes, self._leaves, negative)

    def _renumbered(self, claim: Claim, instance: int | None) -> Claim:
        """With instances counted from its own. All have one contract, so equal claims need one proof."""
        terms = self.terms
        cone = terms.cone(itertools.chain(*claim.copies))
        if instance is None:
            inputs = (number for name, _, number in map(terms.nodes.__getitem__, cone) if name == "input")
            instance = min((self._leaves[number].instance for number in inputs), default=0)
        if instance == 0:
            return claim
        renamed = self._renamed.setdefault(instance, {})
        for term in cone:
            if term not in renamed:
                operation, operands, number = terms.nodes[term]
                terms.origin = terms.origins[term]
                if operation == "input":
                    leaf = self._leaves[number]
                    renamed[term] = self.input(Leaf(leaf.instance - instance, leaf.variable, leaf.limb))
                else:
                    renamed[term] = terms.intern((operation, tuple([renamed[o] for o in operands]), number))
        copies = tuple(tuple(renamed[term] for term in copy) for copy in claim.copies)
        return Claim(claim.shape, copies, claim.result)


class _Case:
    """All the inputs that give some terms the signs in `negative`."""

    def __init__(
        self,
        terms: Terms,
        prime: int,
        shapes: Sequence[Shape],
        leaves: Sequence[Leaf],
        negative: Mapping[Term, bool],
    ) -> None:
        self._prime, self._shapes, self._leaves = prime, shapes, leaves
        self._atoms = Atoms()
        self._variables: dict[tuple[int, int], tuple[int, list[Number]]] = {}
        self.numbers = Numbers(terms, self._atoms, self._limb, negative)

    def prove(self, claim: Claim, expected: Form | None) -> None:
        shape = claim.shape
        limbs, *others = (
            self.numbers.read(c, shape.bits, shape.is_signed) for c in dict.fromkeys(claim.copies)
        )
        total = exactly(0)
        for index, (limb, (low, high)) in enumerate(zip(limbs, shape.limb_bounds, strict=True)):
            if not low <= limb.low <= limb.high <= high:
                bound = self._atoms.expand(limb)
                _require_within(f"limb {index}" if expected is not None else "it", bound, low, high)
            total = total.plus(limb.within(low, high), 1 << shape.positions[index])
        for copy in others:
            if any(self._atoms.expand(a.plus(b, -1)).form for a, b in zip(limbs, copy, strict=True)):
                raise NotProved("its copies may differ")
        if expected is not None:
            value = self._atoms.expand(total)
            scaled = self._in_stored_terms(expected, shape.scale_bits + value.scale)
            if any(coefficient % self._prime for coefficient in plus(value.form, scaled, -1).values()):
                raise NotProved("it may differ from the formula modulo p")
            _require_within("its value", value, *shape.value_bounds)

    def _in_stored_terms(self, expected: Form, scale_bits: int) -> Form:
        form: Form = {}
        for variables, coefficient in expected.items():
            monomial = tuple(sorted(self._variable(0, variable)[0] for variable in variables))
            bits = scale_bits - sum(self._shapes[variable].scale_bits for variable in variables)
            form[monomial] = coefficient * pow(2, bits, self._prime)
        return form

    def _limb(self, number: int) -> Number:
        leaf = self._leaves[number]
        return self._variable(leaf.instance, leaf.variable)[1][leaf.limb]

    def _variable(self, instance: int, variable: int) -> tuple[int, list[Number]]:
        """The atom for its sum, and its limbs. The top one is defined by the sum, to tie in that bound."""
        if (instance, variable) not in self._variables:
            shape, atoms = self._shapes[variable], self._atoms
            index, rest = len(atoms.all), atoms.new(Atom(*shape.value_bounds)).form
            limbs = [atoms.new(Atom(*bounds)) for bounds in shape.limb_bounds[:-1]]
            for position, limb in zip(shape.positions, limbs, strict=False):
                rest = plus(rest, limb.form, -1 << position)
            top = atoms.new(Atom(*shape.limb_bounds[-1], (rest, shape.positions[-1])))
            self._variables[instance, variable] = index, [*limbs, top]
        return self._variables[instance, variable]


def _require_within(what: str, bound: Expansion, low: int, high: int) -> None:
    if bound.low < low or bound.high > high:
        reach = bound.low if bound.low < low else bound.high
        raise NotProved(f"{what} may reach {reach:#x}, outside {low:#x} to {high:#x}")
