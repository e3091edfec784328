"""What a 64-bit lane holds, as a graph of operations on the inputs.

Equal terms get equal numbers. That is how two lanes, or two runs, are seen to compute the same.

An *exact* term is an integer of any size, such as the whole sum of two words. That is how carries and the
high halves of products are written. Where a word is wanted, it stands for its low 64 bits.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence

Term = int
# An operation, its operands, and a number: a constant's value, an input's index, or a count of bits.
Node = tuple[str, tuple[Term, ...], int]

_WORD, _HALF, _LIMB = (1 << 64) - 1, (1 << 32) - 1, (1 << 52) - 1
_COMMUTING = frozenset({"add", "mul", "low52", "high52", "and", "or", "xor"})


def signed(value: int, bits: int = 64) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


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
    "byte": lambda a, index: a >> 8 * index & 0xFF,
    "bytes": lambda *pieces: sum(piece << 8 * index for index, piece in enumerate(pieces[:-1])),
    "select": lambda mask, a, b, _: a & mask | b & ~mask,
}
# The first two make a word exact, and the others take exact operands.
EXACT: dict[str, Callable[..., int]] = {
    "unsigned": lambda a, _: a & _WORD,
    "signed": lambda a, _: signed(a),
    "plus": lambda a, b, _: a + b,
    "minus": lambda a, b, _: a - b,
    "times": lambda a, b, _: a * b,
    "floor": lambda a, bits: a >> bits,
    "low": lambda a, bits: a & (1 << bits) - 1,
}
_NARROW = {"plus": "add", "minus": "sub", "times": "mul"}


class Terms:
    """`origins` has the address of the instruction that first made each term, which is `origin` then."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.origins: list[int] = []
        self.origin = 0
        self.causes: dict[Term, str] = {}
        # A hint, on which no proof's truth rests: the counts of right shifts that keep only 32 bits.
        self.narrowing: set[int] = set()
        # Those that are known to be 0 or 1, because a carry flag has held them.
        self.bits: set[Term] = set()
        # Those that are known to be all ones or all zeros, because they are a program's flags.
        self.masks: set[Term] = set()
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

    def undefined(self, cause: str | None = None) -> Term:
        """Each is a term of its own, so that two never cancel. `cause` says why, if a result needs it."""
        if cause:
            self.causes[len(self.nodes)] = cause
        return self.intern(("undefined", (), len(self.nodes)))

    def value(self, term: Term) -> int | None:
        operation, _, number = self.nodes[term]
        return number if operation == "constant" else None

    def unary(self, operation: str, a: Term, bits: int = 0) -> Term:
        inner, operands, number = self.nodes[a]
        if inner == "constant":
            return self.constant(MEANINGS[operation](number, bits))
        if operation == "sar" and bits >= 63:
            return self.unary("sign", a)
        if bits == 0 and operation in ("shl", "shr", "sar"):
            return a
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
        if operation == "xor" and y == -1:
            return self.binary("sub", b, a)
        if operation == "and" and y is not None:
            if y == -1:
                return a
            if self.nodes[a][0] == "join":
                return self.by_halves("and", a, b)
            if self.nodes[a][::2] == ("mask", 32) and y > _HALF:
                return self.binary("and", a, self.constant(y & _HALF))
            if y & y + 1 == 0:
                return self.unary("mask", a, y.bit_length())
        if operation == "xor" and (chosen := self._chosen(a, b) or self._chosen(b, a)):
            return chosen
        return self.intern((operation, (a, b), 0))

    def _chosen(self, a: Term, masked: Term) -> Term | None:
        """a ^ ((a ^ b) & mask) is a choice between a and b."""
        name, operands, _ = self.nodes[masked]
        for difference, mask in (operands, operands[::-1]) if name == "and" else ():
            inner, pair, _ = self.nodes[difference]
            if inner == "xor" and a in pair:
                return self.select(mask, pair[1] if pair[0] == a else pair[0], a)
        return None

    def select(self, mask: Term, one: Term, zero: Term) -> Term:
        """Bit by bit."""
        if (known := self.value(mask)) in (0, -1):
            return one if known else zero
        if {self.value(one), self.value(zero)} <= {0, -1}:
            return self.binary("xor", self.binary("and", mask, self.binary("xor", one, zero)), zero)
        return self.intern(("select", (mask, one, zero), 0))

    def choose(self, bit: Term, one: Term, zero: Term) -> Term:
        operation, operands, _ = self.nodes[bit]
        of_mask = operation == "sub" and operands[0] == self.zero and operands[1] in self.masks
        return self.select(operands[1] if of_mask else self.binary("sub", self.zero, bit), one, zero)

    def funnel(self, low: Term, high: Term, count: int) -> Term:
        """The word that starts at this bit of the two."""
        return self.binary("add", self.unary("shr", low, count), self.unary("shl", high, 64 - count))

    def multiply_halves(self, a: Term, b: Term, is_signed: bool) -> Term:
        """The whole product of their low 32 bits."""
        widen = "extend" if is_signed else "mask"
        return self.binary("mul", *(self.unary(widen, self.half(factor, 0), 32) for factor in (a, b)))

    def exact(self, operation: str, *operands: Term, bits: int = 0) -> Term:
        """A small result of constants is a constant, and so a constant is also an exact term."""
        known = [value for value in map(self.value, operands) if value is not None]
        if len(known) == len(operands) and signed(result := EXACT[operation](*known, bits)) == result:
            return self.constant(result)
        if operation in ("plus", "minus") and operands[1] == self.zero:
            return operands[0]
        return self.intern((operation, operands, bits))

    def integer(self, value: int) -> Term:
        """An exact term for a number of any size."""
        if signed(value) == value:
            return self.constant(value)
        upper = self.exact("times", self.integer(value >> 32), self.constant(1 << 32))
        return self.exact("plus", upper, self.constant(value & _HALF))

    def word(self, exact: Term) -> Term:
        """Its low 64 bits, by operations on words as far as can be."""
        operation, operands, _ = self.nodes[exact]
        if operation in _NARROW:
            return self.binary(_NARROW[operation], *map(self.word, operands))
        return operands[0] if operation in ("unsigned", "signed") else exact

    def add_words(self, a: Term, b: Term, carry: Term) -> tuple[Term, Term]:
        """The sum, and the carry out."""
        return self._halves("plus", a, b, carry)

    def subtract_words(self, a: Term, b: Term, borrow: Term) -> tuple[Term, Term]:
        """The difference, and the borrow out, which is 0 or 1."""
        low, high = self._halves("minus", a, b, borrow)
        return low, self.binary("sub", self.zero, high)

    def multiply_words(self, a: Term, b: Term) -> tuple[Term, Term]:
        """The low and the high half."""
        return self._halves("times", a, b)

    def below(self, a: Term, b: Term) -> Term:
        """1 if a < b, unsigned. A sum that is below one of its addends has carried."""
        name, operands, _ = self.nodes[a]
        if name == "add" and b in operands:
            return self.add_words(operands[0], operands[1], self.zero)[1]
        name, operands, _ = self.nodes[b]
        return self.subtract_words(a, operands[1] if name == "sub" and operands[0] == a else b, self.zero)[1]

    def _halves(self, operation: str, *words: Term) -> tuple[Term, Term]:
        known = [value for value in map(self.value, words) if value is not None]
        if len(known) == len(words):
            result = known[0] & _WORD
            for value in known[1:]:
                result = EXACT[operation](result, value & _WORD, 0)
            return self.constant(result), self.constant(result >> 64)
        whole, *others = (self.exact("unsigned", word) for word in words)
        for other in others:
            whole = self.exact(operation, whole, other)
        return self.word(whole), self.exact("floor", whole, bits=64)

    def half(self, term: Term, upper: int) -> Term:
        """A term whose low 32 bits are that half of this one. Its other bits mean nothing."""
        operation, operands, bits = self.nodes[term]
        if operation == "join":
            return operands[upper]
        if operation == "constant":
            return self.constant(signed(bits >> 32 * upper, 32))
        if (operation, bits, upper) == ("mask", 32, 1):
            return self.zero
        if (operation, bits) == ("shl" if upper else "mask", 32):
            return operands[0]
        return self.unary("shr", term, 32) if upper else term

    def by_halves(self, operation: str, a: Term, b: Term) -> Term:
        low, high = (self.binary(operation, self.half(a, upper), self.half(b, upper)) for upper in (0, 1))
        return self.binary("join", low, high)

    def lesser(self, a: Term, b: Term, bits: int) -> Term:
        """Of their low bits, unsigned. Those are fewer than 64, so a difference's sign tells which."""
        if a == b:
            return a
        for plain, moved in ((a, b), (b, a)):
            operation, operands, _ = self.nodes[moved]
            if operation == "add" and operands[0] == plain and (added := self.value(operands[1])):
                # x - m is the lesser unless it wraps. Put so, the sign also bounds x.
                x = self.unary("mask", plain, bits)
                less = self.binary("sub", x, self.constant(-added % (1 << bits)))
                return self.select(self.unary("sign", less), x, less)
        a, b = (self.unary("mask", term, bits) for term in (a, b))
        return self.select(self.unary("sign", self.binary("sub", a, b)), a, b)

    def byte(self, term: Term, index: int) -> Term:
        operation, operands, number = self.nodes[term]
        if operation == "bytes":
            return operands[index]
        if operation == "byte":
            return self.zero if index else term
        if operation == "shr" and number % 8 == 0 and index + number // 8 < 8:
            return self.byte(operands[0], index + number // 8)
        return self.unary("byte", term, index)

    def from_bytes(self, pieces: Sequence[Term]) -> Term:
        """Up to eight results of `byte`, lowest first."""
        pieces = (*pieces, *[self.zero] * (8 - len(pieces)))
        nodes = [self.nodes[piece] for piece in pieces]
        if all(operation == "constant" for operation, _, _ in nodes):
            return self.constant(MEANINGS["bytes"](*(number for _, _, number in nodes), 0))
        if all(node == ("byte", nodes[0][1], index) for index, node in enumerate(nodes)):
            return nodes[0][1][0]
        if set(pieces[1:]) == {self.zero}:
            return pieces[0]
        return self.intern(("bytes", tuple(pieces), 0))

    def low_bytes(self, term: Term, count: int) -> Term:
        if count == 1 or self.nodes[term][0] == "bytes":
            return self.from_bytes([self.byte(term, index) for index in range(count)])
        return self.unary("mask", term, 8 * count)

    def cone(self, roots: Iterable[Term], known: Container[Term] = ()) -> list[Term]:
        """The roots and all that they depend on, operands first. It stops short of those that are `known`."""
        pending = [root for root in roots if root not in known]
        seen = set(pending)
        while pending:
            for operand in self.nodes[pending.pop()][1]:
                if operand not in seen and operand not in known:
                    seen.add(operand)
                    pending.append(operand)
        return sorted(seen)

    def evaluate(self, cone: Iterable[Term], inputs: Mapping[Term, int]) -> dict[Term, int]:
        """The value of each term, which is signed unless it is exact. A leaf that is not given is 0."""
        values = dict(inputs)
        for term in cone:
            operation, operands, number = self.nodes[term]
            if operation in MEANINGS:
                values[term] = signed(MEANINGS[operation](*[signed(values[o]) for o in operands], number))
            elif operation in EXACT:
                values[term] = EXACT[operation](*[values[o] for o in operands], number)
            else:
                values.setdefault(term, number if operation == "constant" else 0)
        return values
