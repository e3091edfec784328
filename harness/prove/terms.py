"""What a 64-bit lane holds, as a graph of operations on the inputs.

Equal terms get equal numbers. That is how two lanes, or two runs, are seen to compute the same.
"""

from collections.abc import Callable, Iterable

from .code import signed

Term = int
# An operation, its operands, and a number: a constant's value, an input's index, or a count of bits.
Node = tuple[str, tuple[Term, ...], int]

_WORD, _HALF, _LIMB = (1 << 64) - 1, (1 << 32) - 1, (1 << 52) - 1
_COMMUTING = frozenset({"add", "mul", "low52", "high52", "and", "or", "xor"})

# What each operation means, on signed operands and then the number. Results count modulo 2^64.
MEANINGS: dict[str, Callable[..., int]] = {
    "add": lambda a, b, _: a + b,
    "sub": lambda a, b, _: a - b,
    "mul": lambda a, b, _: a * b,
    "and": lambda a, b, _: a & b,
    "or": lambda a, b, _: a | b,
    "xor": lambda a, b, _: a ^ b,
    "low52": lambda a, b, _: (a & _LIMB) * (b & _LIMB) & _LIMB,
    "high52": lambda a, b, _: (a & _LIMB) * (b & _LIMB) >> 52,
    "join": lambda a, b, _: a & _HALF | b << 32,
    "shl": lambda a, bits: a << bits,
    "shr": lambda a, bits: (a & _WORD) >> bits,
    "sar": lambda a, bits: a >> bits,
    "mask": lambda a, bits: a & (1 << bits) - 1,
    "extend": signed,
    "sign": lambda a, _: a >> 63,
}


class Terms:
    """`origins` has the address of the instruction that first made each term, which is `origin` then."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.origins: list[int] = []
        self.origin = 0
        self._numbers: dict[Node, Term] = {}
        self.zero = self.constant(0)

    def intern(self, node: Node) -> Term:
        term = self._numbers.get(node)
        if term is None:
            term = self._numbers[node] = len(self.nodes)
            self.nodes.append(node)
            self.origins.append(self.origin)
        return term

    def constant(self, value: int) -> Term:
        return self.intern(("constant", (), signed(value)))

    def value(self, term: Term) -> int | None:
        operation, _, number = self.nodes[term]
        return number if operation == "constant" else None

    def unary(self, operation: str, a: Term, bits: int = 0) -> Term:
        inner, operands, number = self.nodes[a]
        if inner == "constant":
            return self.constant(MEANINGS[operation](number, bits))
        if (operation, inner, bits) == ("shr", "join", 32):
            return self.unary("mask", operands[1], 32)
        return self.intern((operation, (a,), bits))

    def binary(self, operation: str, a: Term, b: Term) -> Term:
        x, y = self.value(a), self.value(b)
        if x is not None and y is not None:
            return self.constant(MEANINGS[operation](x, y, 0))
        if x is not None and operation in _COMMUTING:
            a, b, y = b, a, x
        if y == 0 and operation != "join":
            return a if operation in ("add", "sub", "or", "xor") else b
        if a == b and operation in ("xor", "sub"):
            return self.zero
        if operation == "and" and y is not None:
            if y == -1:
                return a
            if self.nodes[a][0] == "join":
                return self.by_halves("and", a, b)
            if y & y + 1 == 0:
                return self.unary("mask", a, y.bit_length())
        return self.intern((operation, (a, b), 0))

    def half(self, term: Term, upper: int) -> Term:
        """A term whose low 32 bits are that half of this one. Its other bits mean nothing."""
        operation, operands, bits = self.nodes[term]
        if operation == "join":
            return operands[upper]
        if operation == "constant":
            return self.constant(signed(bits >> 32 * upper, 32))
        if (operation, bits) == ("shl" if upper else "mask", 32):
            return operands[0]
        return self.unary("shr", term, 32) if upper else term

    def by_halves(self, operation: str, a: Term, b: Term) -> Term:
        low, high = (self.binary(operation, self.half(a, upper), self.half(b, upper)) for upper in (0, 1))
        return self.binary("join", low, high)

    def cone(self, roots: Iterable[Term]) -> list[Term]:
        """The roots and all that they depend on, operands first."""
        pending = list(roots)
        seen = set(pending)
        while pending:
            for operand in self.nodes[pending.pop()][1]:
                if operand not in seen:
                    seen.add(operand)
                    pending.append(operand)
        return sorted(seen)
