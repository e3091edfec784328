"""What is known of each 16 bits of a register, and the rules that carry it through arithmetic.

A `Number` is an integer that its lane holds modulo the lane's size: a linear or bilinear form in atoms, with
a bound. Sums may wrap. A factor must fit 16 bits, and a sum that is reduced must fit 32. An atom is an input
coefficient or the result of a reduction, of which only a bound and a residue modulo q are kept. Whatever
no rule covers is `Unknown`, which does no harm unless it reaches the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from ...errors import NotProved
from ..terms import signed

# Which operands a form is linear in.
F, G, BOTH = 1, 2, 3
# A key is an atom's number, or that of one in f shifted by this, plus that of one in g.
PAIR_SHIFT = 32
Form = dict[int, int]

_RADIX = 1 << 16
# What is added to a product, and the bits that are then dropped.
_PARTS = {"low": (0, 0), "high": (0, 16), "doubled": (0, 15), "rounded": (1 << 14, 15)}
_MAX_WORK = 200_000_000


@dataclass(eq=False, slots=True)
class Number:
    """`multiple_of` is set where this is a constant times another number."""

    form: Form
    bound: int
    side: int
    multiple_of: "tuple[int, Number] | None" = None


@dataclass(eq=False, slots=True)
class Upper:
    """Bits 16 to 31 of a number."""

    of: Number


@dataclass(eq=False, slots=True)
class Correction:
    """Bits 16 to 31 of the multiple m q that agrees with a number in the bits below, where m is signed."""

    of: Number


@dataclass(eq=False, slots=True)
class Estimate:
    """What a chain of products with constants makes of a number that fits 16 bits."""

    of: Number
    steps: tuple[tuple[str, int], ...]


@dataclass(eq=False, slots=True)
class Unknown:
    """`origin` is the address of the instruction that no rule covered."""

    reason: str
    origin: int | None = None


@dataclass(eq=False, slots=True)
class Doubled:
    """Bits 15 to 30 of a cell's product with a constant. One more shift makes that the high part."""

    of: "Cell"
    factor: int


@dataclass(eq=False, slots=True)
class Chars:
    """Two numbers that each fit a signed byte."""

    low: Number | int
    high: Number | int


Cell = int | Number | Upper | Correction | Estimate | Doubled | Chars | Unknown
Cells = Sequence[Cell]


@dataclass(frozen=True, slots=True)
class Atom:
    """It is `factor` times `form` modulo q. An input has no form, and is coefficient `factor`."""

    bound: int
    side: int
    factor: int
    form: Form | None


def product_part(part: str, a: Any, b: int) -> Any:
    """Of integers or of arrays, before it is cut to 16 bits."""
    offset, shift = _PARTS[part]
    return a * b + offset >> shift


@lru_cache(maxsize=64)
def _remainders(steps: tuple[tuple[str, int], ...]) -> Any:
    """At index m, the most that |x - estimate| can be for |x| up to m. The last product is not cut."""
    import numpy as np  # Every decoder imports this module, and only rings need NumPy.

    xs = estimates = np.arange(-(1 << 15) + 1, 1 << 15, dtype=np.int64)
    for part, factor in steps:
        estimates = product_part(part, (estimates + (1 << 15)) % _RADIX - (1 << 15), factor)
    sizes, middle = np.abs(xs - estimates), len(xs) // 2
    return np.maximum.accumulate(np.maximum(sizes[middle:], sizes[middle::-1]))


class Arithmetic:
    """`origin` is the address of the instruction at hand."""

    def __init__(self, q: int) -> None:
        self.q = q
        # Number 0 is unused, so that no pair has the key of an atom.
        self.atoms = [Atom(0, F, 0, {})]
        self.origin: int | None = None
        self._work = 0
        self._key_bound = cache(self._bound_of_key)

    def input(self, side: int, index: int, bound: int) -> Number:
        return self._atom(Atom(bound, side, index, None))

    def unknown(self, reason: str, *causes: Cell) -> Unknown:
        return next((c for c in causes if isinstance(c, Unknown)), None) or Unknown(reason, self.origin)

    def tight(self, x: Number) -> int:
        """The bound of the expanded form, in which Karatsuba's terms have cancelled."""
        self._spend(len(x.form))
        x.bound = min(x.bound, sum(abs(c) * self._key_bound(key) for key, c in x.form.items()))
        return x.bound

    def fits(self, x: Number) -> bool:
        return x.bound < 1 << 15 or self.tight(x) < 1 << 15

    def add(self, a: Cell, b: Cell, sign: int) -> Cell:
        """Of 16-bit lanes."""
        if isinstance(a, int) and isinstance(b, int):
            return signed(a + sign * b, 16)
        if sign < 0 and isinstance(b, Correction) and isinstance(a, Upper) and a.of is b.of:
            return self._montgomery(a.of)
        if sign < 0 and isinstance(b, Estimate) and a is b.of:
            part, factor = b.steps[-1]
            if part == "low" and factor % self.q == 0:
                return self._atom(Atom(int(_remainders(b.steps)[b.of.bound]), b.of.side, 1, b.of.form))
        return self._sum(a, b, sign)

    def add_wide(self, a: tuple[Cell, Cell], b: tuple[Cell, Cell], sign: int) -> tuple[Cell, Cell]:
        return _halves(self._sum(self._whole(*a), self._whole(*b), sign))

    def multiply(self, part: str, a: Cell, b: Cell) -> Cell:
        """One of the parts of a product of 16-bit lanes."""
        if isinstance(a, int):
            a, b = b, a
        if not isinstance(b, int):
            return self.unknown("two variables are multiplied into 16 bits", a, b)
        if isinstance(a, int):
            return signed(product_part(part, a, b), 16)
        if part == "doubled":
            return Doubled(a, b)
        if isinstance(a, Estimate) and len(a.steps) < 4:
            return Estimate(a.of, (*a.steps, (part, b)))
        if not isinstance(a, Number):
            return self.unknown("a factor is no polynomial in the inputs", a)
        if part == "low":
            return self._scaled(a, b)
        if part == "high" and b == self.q and a.multiple_of and a.multiple_of[0] * b % _RADIX == 1:
            return Correction(a.multiple_of[1])
        return Estimate(a, ((part, b),)) if self.fits(a) else self.unknown("a factor may overflow 16 bits")

    def shifted(self, a: Cell, count: int) -> Cell:
        """To the right, with its sign."""
        if isinstance(a, Doubled):
            high = self.multiply("high", a.of, a.factor)
            return self.shifted(high, count - 1) if count > 1 else high
        return self.multiply("high", a, _RADIX >> count)

    def chars(self, cell: Cell) -> tuple[Cell, Cell]:
        """Its two bytes, as signed numbers."""
        if isinstance(cell, int):
            return signed(cell, 8), cell >> 8
        if isinstance(cell, Chars):
            return cell.low, cell.high
        return (self.unknown("only the bytes of a small operand can be taken apart", cell),) * 2

    def of_chars(self, low: Cell, high: Cell) -> Cell:
        """Of two numbers that fit a signed byte."""
        if isinstance(low, int) and isinstance(high, int):
            return (high << 8) + low % 256
        if isinstance(low, Number | int) and isinstance(high, Number | int):
            return Chars(low, high)
        return self.unknown("a shuffle of bytes does not move whole lanes", low, high)

    def dot(self, a: tuple[Cell, Cell], b: tuple[Cell, Cell]) -> tuple[Cell, Cell]:
        return _halves(self._sum(self._product(a[0], b[0]), self._product(a[1], b[1]), 1))

    def _montgomery(self, x: Number) -> Cell:
        """x - m q has no low bits, so the difference of the upper halves is exactly that over 2^16."""
        if self.tight(x) >= 1 << 31:
            return self.unknown("a sum may overflow 32 bits")
        bound = x.bound + (self.q << 15) >> 16
        return self._atom(Atom(bound, x.side, pow(_RADIX, -1, self.q), x.form))

    def _product(self, a: Cell, b: Cell) -> Cell:
        if isinstance(a, int):
            a, b = b, a
        if b == 0 or a == 0:
            return 0
        if isinstance(a, int) and isinstance(b, int):
            return a * b
        if not isinstance(a, Number) or not isinstance(b, Number | int):
            return self.unknown("a factor is no polynomial in the inputs", a, b)
        if not self.fits(a) or not (isinstance(b, int) or self.fits(b)):
            return self.unknown("a factor may overflow 16 bits")
        if isinstance(b, int):
            return self._scaled(a, b)
        if {a.side, b.side} != {F, G}:
            return self.unknown("a product is not of a form in f by a form in g")
        f, g = (a.form, b.form) if a.side == F else (b.form, a.form)
        self._spend(len(f) * len(g))
        form = {i << PAIR_SHIFT | j: c * d for i, c in f.items() for j, d in g.items()}
        return Number(form, a.bound * b.bound, BOTH)

    def _sum(self, a: Cell, b: Cell, sign: int) -> Cell:
        if isinstance(a, int) and isinstance(b, int):
            return a + sign * b
        if isinstance(a, Number) and b == 0:
            return a
        if isinstance(b, Number) and a == 0:
            return b if sign > 0 else self._scaled(b, -1)
        if not isinstance(a, Number) or not isinstance(b, Number) or a.side != b.side:
            return self.unknown("a sum is of unlike things", a, b)
        if sign > 0 and len(b.form) > len(a.form):
            a, b = b, a
        self._spend(len(a.form) // 8 + len(b.form))
        form = a.form.copy()
        for key, c in b.form.items():
            if total := form.get(key, 0) + sign * c:
                form[key] = total
            else:
                form.pop(key, None)
        return self._limited(Number(form, a.bound + b.bound, a.side))

    def _scaled(self, x: Number, factor: int) -> Cell:
        self._spend(len(x.form))
        form = {key: factor * c for key, c in x.form.items()}
        return self._limited(Number(form, abs(factor) * x.bound, x.side, (factor, x)))

    def _limited(self, x: Number) -> Cell:
        return self.unknown("a value grows without limit") if x.bound >> 64 else x

    def _whole(self, low: Cell, high: Cell) -> Cell:
        if isinstance(low, int) and isinstance(high, int):
            return (high << 16) + low % _RADIX
        if isinstance(high, Upper) and high.of is low:
            return low
        return self.unknown("the halves of a 32-bit lane do not belong together", low, high)

    def _atom(self, atom: Atom) -> Number:
        self.atoms.append(atom)
        return Number({len(self.atoms) - 1: 1}, atom.bound, atom.side)

    def _bound_of_key(self, key: int) -> int:
        first, second = divmod(key, 1 << PAIR_SHIFT)
        return self.atoms[second].bound * (self.atoms[first].bound if first else 1)

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MAX_WORK:
            raise NotProved("its polynomials are too large")


def _halves(x: Cell) -> tuple[Cell, Cell]:
    if isinstance(x, int):
        return signed(x, 16), signed(x >> 16, 16)
    return x, Upper(x) if isinstance(x, Number) else x
