"""Gives each term a number that equals it modulo 2^64.

Sums and products may therefore wrap on the way. A number is cut down to what the register holds only where
that shows: in a right shift, a multiplier's operand, a sign, or an output.
"""

from collections.abc import Callable, Mapping, Sequence

from ..errors import NotProved
from .code import signed
from .forms import Atom, Atoms, Monomial, Number, exactly
from .splits import Splitter
from .terms import Term, Terms

# A longer factor gets an atom of its own, so that its products stay short.
_LONGEST_FACTOR = 12


class Impossible(Exception):
    """No input has the signs that were assumed."""


class Numbers:
    """`negative` assumes a sign for each term whose sign is taken. `overflows` lists suspect instructions."""

    def __init__(
        self, terms: Terms, atoms: Atoms, inputs: Callable[[int], Number], negative: Mapping[Term, bool]
    ) -> None:
        self._terms, self._atoms, self._inputs, self._negative = terms, atoms, inputs, negative
        self._splitter = Splitter(atoms)
        self._numbers: dict[Term, Number] = {}
        self._names: dict[frozenset[tuple[Monomial, int]], Number] = {}
        self._shifted: set[tuple[Term, int]] = set()
        self._high_halves: set[frozenset[Term]] = set()
        self.overflows: list[int] = []

    def read(self, roots: Sequence[Term], bits: int, is_signed: bool) -> list[Number]:
        """The low bits of each term, as the integer that they stand for."""
        cone = [term for term in self._terms.cone(roots) if term not in self._numbers]
        nodes = [self._terms.nodes[term] for term in cone]
        self._shifted |= {(operands[0], count) for name, operands, count in nodes if name in ("shr", "sar")}
        self._high_halves |= {frozenset(operands) for name, operands, _ in nodes if name == "high52"}
        for term in cone:
            number = self._evaluate(term)
            self._atoms.spend(len(number.form) // 16)
            self._numbers[term] = (
                self._assume(number, self._negative[term]) if term in self._negative else number
            )
        window = self._splitter.signed if is_signed else self._splitter.unsigned
        return [window(self._numbers[root], bits) for root in roots]

    def _assume(self, number: Number, negative: bool) -> Number:
        number = self._splitter.signed(number, 64)
        number = number.within(number.low, -1) if negative else number.within(0, number.high)
        if number.low > number.high:
            raise Impossible
        named = self._atoms.new(Atom(number.low, number.high, (number.form, 0)))
        self._splitter.note_top(named, number.form)
        return named

    def _evaluate(self, term: Term) -> Number:
        operation, operands, count = self._terms.nodes[term]
        splitter = self._splitter
        match operation, [self._numbers[operand] for operand in operands]:
            case "constant", []:
                return exactly(count)
            case "input", []:
                return self._inputs(count)
            case "add", [a, b]:
                return a.plus(b)
            case "sub", [a, b]:
                return a.plus(b, -1)
            case "mul", [a, b]:
                return self._product(a, b)
            case "low52" | "high52", _:
                a, b = (self._low_bits(operand, 52) for operand in operands)
                settle = frozenset(operands) not in self._high_halves
                return splitter.split(self._product(a, b), 52, settle)[operation == "low52"]
            case "shl", [a]:
                return exactly(0).plus(a, 1 << count)
            case "shr" | "sar", [a]:
                whole = splitter.unsigned(a, 64) if operation == "shr" else splitter.signed(a, 64)
                if whole.high - whole.low + 1 == 1 << 64 < a.high - a.low and len(a.form) > 2:
                    self.overflows.append(self._terms.origins[term])
                return splitter.split(whole, count)[0]
            case "mask", [_]:
                return self._low_bits(operands[0], count)
            case "extend", [a]:
                return splitter.signed(a, count)
            case "join", [a, b]:
                return splitter.unsigned(a, 32).plus(b, 1 << 32)
            case "sign", [_]:
                return exactly(-self._negative[operands[0]])
            case "and", [a, b]:
                for mask, other in ((a, b), (b, a)):
                    if mask.low == mask.high and signed(mask.low) in (0, -1):
                        return other if signed(mask.low) else exactly(0)
            case "undefined", []:
                raise Unmodelled("an output depends on data that nothing has set", self._terms.origins[term])
        raise Unmodelled("this bitwise operation is not modelled", self._terms.origins[term])

    def _low_bits(self, term: Term, bits: int) -> Number:
        # Where the rest is carried on, nothing is dropped.
        return self._splitter.unsigned(self._numbers[term], bits, settle=(term, bits) not in self._shifted)

    def _product(self, a: Number, b: Number) -> Number:
        if any(a.form) and any(b.form):
            a, b = self._short(a), self._short(b)
        self._atoms.spend(len(a.form) * len(b.form))
        return a.times(b)

    def _short(self, factor: Number) -> Number:
        if len(factor.form) <= _LONGEST_FACTOR and all(len(monomial) < 2 for monomial in factor.form):
            return factor
        key = frozenset(factor.form.items())
        if key not in self._names:
            self._names[key] = self._atoms.new(Atom(factor.low, factor.high, (factor.form, 0)))
        return self._names[key]


class Unmodelled(NotProved):
    """The instruction at `address` made a term that has no number."""

    def __init__(self, cause: str, address: int) -> None:
        super().__init__(cause)
        self.address = address
