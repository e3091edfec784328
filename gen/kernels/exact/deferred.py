"""A formula as a list of combinations, with its reductions deferred.

A sum or a product that has one reader is not stored: it waits, and becomes part of that reader's combination.
What is stored unreduced knows its integer as a polynomial in reduced numbers. So its bounds are those of what
is left once Karatsuba's terms have cancelled, and a multiple of p is added only just before a reduction.

Modulo 2^k - c a reduction costs little more than storing a whole product, so none is stored.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import gcd, prod

from ...field.dag import Const, Dag, Input, Inverse, Product, Reduce, Sum, operands
from ...field.defer import defer_reductions
from ...limb.exact.combination import Combination, Linear
from ...limb.exact.number import FULL_RADIX, ExactRepresentation
from ...limb.interval import Interval, point, total
from ...limb.ir import Address, Table
from .combinations import widened
from .steps import Place, Step

# With its result, a combination then takes all its arguments in registers.
_MAX_OPERANDS = 7
# A coefficient for each product of none, one or two reduced numbers.
_Polynomial = Mapping[tuple[int, ...], int]


@dataclass(frozen=True, eq=False)
class _Stored:
    """An integer within `bound`, modulo 2^(64 size). A `wide` one has the scale of a product."""

    place: Place
    size: int
    polynomial: _Polynomial
    bound: Interval
    wide: bool = False

    @property
    def is_exact(self) -> bool:
        return self.bound.low >= 0 and self.bound.high >> FULL_RADIX * self.size == 0


_Terms = Mapping[_Stored, int]


@dataclass(frozen=True)
class _Waiting:
    """`terms`, plus `scale` times the product of the `factors`, if there are any."""

    terms: _Terms = field(default_factory=dict)
    factors: tuple[_Terms, ...] = ()
    scale: int = 1


class _TooWide(Exception):
    """A number that is to be reduced needs more words than the sums that it is made of have."""


def deferred_steps(
    rep: ExactRepresentation, dag: Dag, inputs: Mapping[Input, Address]
) -> tuple[list[Step], dict[str, list[Place]]]:
    """The steps, and where each output's coefficients then are. Inputs and outputs are elements."""
    dag, size = defer_reductions(dag, one_slot=True, at_once=bool(rep.excess)), 2 * rep.steps
    while True:
        try:
            lowering = _Lowering(rep, size)
            return lowering.steps, lowering.outputs(dag, inputs)
        except _TooWide:
            size += 1


class _Lowering:
    def __init__(self, rep: ExactRepresentation, wide_size: int) -> None:
        self.steps: list[Step] = []
        self._rep, self._wide_size, self._name = rep, wide_size, ""
        self._reduced_count = 0
        self._remainders: dict[frozenset[tuple[_Stored, int]], _Stored] = {}

    def outputs(self, dag: Dag, inputs: Mapping[Input, Address]) -> dict[str, list[Place]]:
        results = [node for nodes in dag.outputs.values() for node in nodes]
        read = [*(o for node in dag.nodes for o in dict.fromkeys(operands(node))), *set(results)]
        readers = Counter(read)
        last_sums = {node.operand for node in dag.nodes if isinstance(node, Reduce)}
        values: list[_Waiting] = []
        for index, (node, self._name) in enumerate(zip(dag.nodes, dag.names, strict=True)):
            arguments = [values[operand] for operand in operands(node)]
            match node:
                case Input():
                    value = _alone(self._element(inputs[node]))
                case Const(number):
                    value = _alone(self._constant(number))
                case Sum(terms):
                    value = self._sum([(c, values[term]) for c, term in terms], index in last_sums)
                case Product(left, right):
                    factors = {operand: self._factor(values[operand]) for operand in {left: 0, right: 0}}
                    value = _Waiting(factors=(factors[left], factors[right]))
                case Reduce():
                    value = _alone(self._reduced(arguments[0]))
                case Inverse():
                    value = _alone(self._element(self._step("inv", [self._reduced(arguments[0])])))
            if index in results:
                value = _alone(self._reduced(value))
            elif readers[index] > 1 or self._rep.deferral != "fused":
                value = _alone(self._stored(value))
            values.append(value)
        return {key: [next(iter(values[n].terms)).place for n in nodes] for key, nodes in dag.outputs.items()}

    def _element(self, place: Place) -> _Stored:
        self._reduced_count += 1
        rep = self._rep
        return _Stored(place, rep.limbs, {(self._reduced_count,): 1}, rep.value_bounds)

    def _constant(self, value: int) -> _Stored:
        """A short one stays short, and so makes a short product."""
        rep = self._rep
        number = (value << rep.scale_bits) % rep.prime
        table = Table("element", tuple(rep.digits(number, rep.limbs)))
        size = 1 if rep.excess and rep.count(point(number)) == 1 else rep.limbs
        return _Stored(Address(table), size, {(): number}, point(number))

    def _sum(self, parts: Sequence[tuple[int, _Waiting]], is_last: bool) -> _Waiting:
        """Of the products that wait, the last that is added goes on waiting.

        One that `is_last` will be reduced, so a multiple within it may as well be made positive now.
        """
        products = [at for at, (c, part) in enumerate(parts) if part.factors]
        kept = max(products, key=lambda at: (parts[at][0] * parts[at][1].scale == 1, at), default=None)
        result = _Waiting()
        for at, (c, part) in enumerate(parts):
            is_cheap = abs(c) == 1 or len(part.terms) + bool(part.factors) == 1
            fits = _operand_count(result, part) <= _MAX_OPERANDS
            if not is_cheap or not fits or (part.factors and at != kept):
                part = _alone(self._stored(part, lifted=is_last and not is_cheap and c > 0))
            if _operand_count(result, part) > _MAX_OPERANDS:
                result = _alone(self._stored(result))
            terms = Counter(result.terms)
            terms.update({x: c * own for x, own in part.terms.items()})
            result = replace(result, terms={x: own for x, own in terms.items() if own})
            if part.factors:
                result = replace(result, factors=part.factors, scale=c * part.scale)
        return result

    def _factor(self, value: _Waiting) -> _Terms:
        """In no more words than an element has."""
        terms = {self._reduced(value): 1} if value.factors else value.terms
        if self._fits_factor(terms) and len(terms) <= _MAX_OPERANDS // 2:
            return terms
        short = self._rep.count(self._lifted(terms, self._rep.prime)[1]) <= self._rep.limbs
        return {(self._stored if short else self._reduced)(_Waiting(terms)): 1}

    def _fits_factor(self, terms: _Terms) -> bool:
        most = self._plain_offset(terms) + sum(c * x.bound.high for x, c in terms.items() if c > 0)
        return self._rep.count(Interval(0, most)) <= self._rep.limbs

    def _plain_offset(self, terms: _Terms) -> int:
        """The multiple of p that keeps a sum from being negative, whatever its operands are."""
        taken = sum(-c * x.bound.high for x, c in terms.items() if c < 0)
        return taken + -taken % self._rep.prime

    def _unscaled(self, value: _Waiting) -> _Waiting:
        """A product's coefficient goes into a factor if it fits there. Otherwise the product is stored."""
        if not value.factors or value.scale == 1:
            return value
        left, right = value.factors
        scaled = {x: c * value.scale for x, c in right.items()}
        if left is not right and self._fits_factor(scaled):
            return _Waiting(value.terms, (left, scaled))
        return _Waiting({**value.terms, self._stored(_Waiting(factors=value.factors)): value.scale})

    def _stored(self, value: _Waiting, lifted: bool = False) -> _Stored:
        """Unreduced. A narrow number is never negative, and a wide one is not if it is `lifted`."""
        rep, value = self._rep, self._unscaled(value)
        if value.factors and rep.excess:
            return self._reduced(value)
        if not value.factors and list(value.terms.values()) == [1]:
            (only,) = value.terms
            if only.is_exact or not lifted:
                return only
        if value.factors and value.terms and not (_is_karatsubas(value.terms) and not lifted):
            value = _Waiting({**value.terms, self._stored(_Waiting(factors=value.factors)): 1})
        wide = bool(value.factors) or any(x.wide for x in value.terms)
        terms = {x: c << rep.scale_bits if wide and not x.wide else c for x, c in value.terms.items()}
        offset, bound, polynomial = 0, *self._integer(terms, value.factors)
        if lifted or not wide:
            unit = rep.prime << FULL_RADIX * rep.steps if wide else rep.prime
            offset, bound = self._lifted(terms, unit, value.factors)
            polynomial = _total([(1, polynomial), (offset, {(): 1})])
        size = self._wide_size if wide else max(rep.limbs, rep.count(bound))
        if value.factors and not terms:
            size = sum(
                rep.count(Interval(0, self._factor_bounds(factor)[0].high)) for factor in value.factors
            )
        if lifted and rep.count(bound) > size:
            raise _TooWide
        place = self._combine(value.factors, terms, offset, size)
        return _Stored(place, size, polynomial, bound, wide)

    def _reduced(self, value: _Waiting) -> _Stored:
        rep = self._rep
        narrow = {x: c for x, c in value.terms.items() if not x.wide}
        wide = self._unscaled(replace(value, terms={x: c for x, c in value.terms.items() if x.wide}))
        if not wide.factors and not wide.terms and list(narrow.values()) == [1]:
            (only,) = narrow
            if only.bound.high < rep.prime:
                return replace(only, size=rep.limbs)
        key = frozenset(value.terms.items())
        if not value.factors and key in self._remainders:
            return self._remainders[key]
        factors = wide.factors
        if wide.terms:
            # A common multiple is taken after the reduction, of half as many words.
            multiple = 1 if wide.factors else gcd(*wide.terms.values())
            share = replace(wide, terms={x: c // multiple for x, c in wide.terms.items()})
            factors = ({self._stored(share, lifted=True): multiple},)
        offset = self._plain_offset(narrow)
        # With a p to spare, the top words alone show that the sum is not negative, which a proof needs.
        offset += rep.prime if offset and factors and rep.excess else 0
        result = self._element(self._combine(factors, narrow, offset, 0))
        if not value.factors:
            self._remainders[key] = result
        return result

    def _combine(self, factors: Sequence[_Terms], terms: _Terms, offset: int, wraps: int) -> int:
        # In a set order, so that like steps share a routine.
        factors = sorted(factors, key=lambda part: (-len(part), sorted(part.values())))
        ordered = (sorted(part, key=lambda x: (-part[x], x.size)) for part in (*factors, terms))
        read = list(dict.fromkeys(x for part in ordered for x in part))

        def linear(part: _Terms, constant: int) -> Linear:
            return Linear(tuple(part.get(x, 0) for x in read), constant)

        shape = Combination(
            tuple(x.size for x in read),
            tuple(x.bound.high if x.is_exact else (1 << FULL_RADIX * x.size) - 1 for x in read),
            tuple(linear(factor, self._plain_offset(factor)) for factor in factors),
            linear(terms, offset),
            wraps,
        )
        return self._step(widened(self._rep, shape), read)

    def _step(self, operation: str | Combination, read: Iterable[_Stored]) -> int:
        self.steps.append(Step(operation, tuple(x.place for x in read), self._name))
        return len(self.steps) - 1

    # Bounds

    def _lifted(self, terms: _Terms, unit: int, factors: Sequence[_Terms] = ()) -> tuple[int, Interval]:
        """The least multiple of `unit` that leaves the integer not negative, and the bounds with that."""
        bound = self._integer(terms, factors)[0]
        offset = -(min(bound.low, 0) // unit) * unit
        return offset, bound.plus(point(offset))

    def _factor_bounds(self, terms: _Terms) -> tuple[Interval, _Polynomial]:
        return self._integer(terms, (), self._plain_offset(terms))

    def _integer(
        self, terms: _Terms, factors: Sequence[_Terms], offset: int = 0
    ) -> tuple[Interval, _Polynomial]:
        """The better of two bounds: from the operands' own, and from the polynomial's terms."""
        parts = [(c, x.bound, x.polynomial) for x, c in terms.items()] + [(offset, point(1), {(): 1})]
        if factors:
            (left, first), (right, second) = map(self._factor_bounds, factors)
            pairs = ((a * b, {tuple(sorted(x + y)): 1}) for x, a in first.items() for y, b in second.items())
            parts.append((1, left.times(right), _total(pairs)))
        polynomial = _total((c, each) for c, _, each in parts)
        element = self._rep.value_bounds.high
        ranges = (Interval(0 if m else 1, prod(element for _ in m)).scaled(c) for m, c in polynomial.items())
        return total(bound.scaled(c) for c, bound, _ in parts).meet(total(ranges)), polynomial


def _alone(stored: _Stored) -> _Waiting:
    return _Waiting({stored: 1})


def _is_karatsubas(terms: _Terms) -> bool:
    """Only these go with a product. Each kind that does is one more copy of it, which crowds the cache."""
    return list(terms.values()) == [-1, -1]


def _operand_count(*values: _Waiting) -> int:
    return len({x for value in values for part in (value.terms, *value.factors) for x in part})


def _total(parts: Iterable[tuple[int, _Polynomial]]) -> _Polynomial:
    result: dict[tuple[int, ...], int] = {}
    for factor, polynomial in parts:
        for monomial, c in polynomial.items():
            result[monomial] = result.get(monomial, 0) + factor * c
    return {monomial: c for monomial, c in result.items() if c}
