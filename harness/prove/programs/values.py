"""Normal forms for the two kinds of value that a program handles itself: counts, and bits that it moves."""

from ..forms import Form, constant, plus
from ..terms import Term, Terms, signed

# The exclusive or of terms, each a constant mask and the bitwise and of some words.
_Bits = dict[frozenset[Term], int]
_ONES = (1 << 64) - 1
_NONE: frozenset[Term] = frozenset()
# Past this many pairs of terms, a word counts only as itself.
_MAX_PAIRS = 1 << 14


class Values:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._bits: dict[Term, _Bits] = {}
        self._alike: dict[frozenset[tuple[frozenset[Term], int]], Term] = {}
        self._plainest: dict[Term, Term] = {}
        self._forms: dict[Term, Form] = {}
        # Terms whose value a case split has fixed.
        self.fixed: dict[Term, int] = {}

    def bitwise(self, term: Term) -> Term:
        """One term for all that are the same bitwise function of the same words."""
        if term not in self._plainest:
            for inner in self._terms.cone([term], self._bits):
                bits = self._bits[inner] = self._expand(inner)
                self._plainest[inner] = self._alike.setdefault(frozenset(bits.items()), inner)
        return self._plainest[term]

    def linear(self, term: Term) -> Form:
        """A sum of multiples of other terms, modulo 2^64."""
        forms = self._forms
        for inner in self._terms.cone([term], forms):
            operation, operands, number = self._terms.nodes[inner]
            known = [forms[operand] for operand in operands]
            if operation == "constant" or inner in self.fixed:
                form = constant(self.fixed.get(inner, number))
            elif operation in ("add", "sub"):
                form = plus(known[0], known[1], 1 if operation == "add" else -1)
            elif operation == "shl":
                form = plus({}, known[0], 1 << number)
            elif operation == "mul" and not any(known[1]):
                form = plus({}, known[0], known[1].get((), 0))
            else:
                form = {(self.bitwise(inner),): 1}
            forms[inner] = wrapped(form)
        return forms[term]

    def term(self, form: Form) -> Term:
        """The same one for equal forms."""
        terms = self._terms
        total = terms.zero
        for monomial, c in sorted(wrapped(form).items()):
            part = terms.constant(c)
            if monomial:
                part = monomial[0] if c == 1 else terms.binary("mul", monomial[0], part)
            total = terms.binary("add", total, part)
        return total

    def normal(self, term: Term) -> Term:
        return self.term(self.linear(term))

    def _expand(self, term: Term) -> _Bits:
        operation, operands, number = self._terms.nodes[term]
        known = [self._bits[operand] for operand in operands]
        if max(map(len, known), default=0) ** 2 <= _MAX_PAIRS:
            match operation, known:
                case "constant", []:
                    return _xor({_NONE: number & _ONES}, {})
                case "xor", [a, b]:
                    return _xor(a, b)
                case "sub", [a, b] if a == {_NONE: _ONES}:
                    return _xor(a, b)
                case "and", [a, b]:
                    return _and(a, b)
                case "or", [a, b]:
                    return _xor(_xor(a, b), _and(a, b))
                case "mask", [a]:
                    return _and(a, {_NONE: (1 << number) - 1})
                case "select", [mask, one, zero]:
                    return _xor(zero, _and(mask, _xor(one, zero)))
                case "sar", [_] if number == 63:
                    return self._expand(self._terms.unary("sign", operands[0]))
        return {frozenset([term]): _ONES}


def wrapped(form: Form) -> Form:
    return {monomial: rest for monomial, c in form.items() if (rest := signed(c))}


def _xor(a: _Bits, b: _Bits) -> _Bits:
    return {words: mask for words in a.keys() | b.keys() if (mask := a.get(words, 0) ^ b.get(words, 0))}


def _and(a: _Bits, b: _Bits) -> _Bits:
    product: _Bits = {}
    for left, x in a.items():
        for right, y in b.items():
            product[left | right] = product.get(left | right, 0) ^ x & y
    return {words: mask for words, mask in product.items() if mask}
