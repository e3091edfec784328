"""Radix 2^64, for a machine with a carry flag, where adding with a carry takes one instruction.

A row of products is added in two chains of carries, so each half of a product costs one addition, and only
one product is alive at a time. With two flags the chains take turns: one adds the low halves, and one the
high. With one flag they follow each other: the products by the even limbs do not overlap, so they are one
long number, and so are those by the odd limbs.

Between two steps of a chain comes nothing but a product, which leaves the flag alone.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import zip_longest

from ..builder import WORD, Builder
from ..interval import Interval, point
from ..ir import Chain, Value
from ..number import Number, Row
from .number import FULL_RADIX, ExactRepresentation, bounded, prime_limbs

_Halves = tuple[Value, Value]


def _most(words: Sequence[Value]) -> int:
    return sum(word.bound.high << FULL_RADIX * k for k, word in enumerate(words))


def _halves(b: Builder, x: Value, y: Value) -> _Halves:
    return b.truncate(b.mul_low(x, y), WORD), b.mul_high(x, y)


class RunningSum:
    """A running sum of at most `most`, which says how far up a carry can go."""

    def __init__(self, b: Builder, words: Sequence[Value]) -> None:
        self._b = b
        self.words, self.most = list(words), _most(words)

    def add_row(
        self, column: int, multiplier: Value, factors: Sequence[Value], lowest: Value | None = None
    ) -> None:
        """`lowest` is the low half of the first product, if that is known."""
        b = self._b
        self.most += multiplier.bound.high * _most(factors) << FULL_RADIX * column
        placed = {k: factor for k, factor in enumerate(factors, column) if factor is not b.zero}
        # Shifts change the flag, so they go first.
        products = {f: pair for f in dict.fromkeys(placed.values()) if (pair := _shifted(b, multiplier, f))}
        if lowest and factors[0] not in products:
            products[factors[0]] = lowest, b.mul_high(multiplier, factors[0])

        def halves(k: int) -> _Halves:
            """Equal words of p, such as a run of ones has, share one product."""
            if placed[k] not in products:
                products[placed[k]] = _halves(b, multiplier, placed[k])
            return products[placed[k]]

        parities = [each for parity in (0, 1) if (each := [k for k in placed if (k - column) % 2 == parity])]
        if len(parities) > 1 and b.target.carry_flags > 1:
            self._add_in_turns(placed, halves)
        else:
            for columns in parities:
                self._add_apart(columns, halves)

    def add_multiple(self, multiplier: Value, factors: Sequence[Value]) -> None:
        """Where either may be 1."""
        if multiplier.bound == point(1):
            self.add(factors, _most(factors))
        else:
            self.add_row(0, multiplier, factors)

    def _add_apart(self, columns: Collection[int], halves: Callable[[int], _Halves]) -> None:
        """Of products that do not overlap."""
        b = self._b
        carry = high = b.zero
        for k in range(min(columns), self._widen()):
            addend, high = halves(k) if k in columns else (high, b.zero)
            self.words[k], carry = b.add_word(self.words[k], addend, carry)

    def _add_in_turns(self, columns: Collection[int], halves: Callable[[int], _Halves]) -> None:
        b, words, count = self._b, self.words, self._widen()
        first = second = b.zero
        for k in range(min(columns), count):
            low, high = halves(k) if k in columns else (b.zero, b.zero)
            # The last addition has the flags to itself.
            words[k], first = b.add_word(words[k], low, first, Chain.FIRST if k + 1 < count else None)
            if k + 1 < count:
                words[k + 1], second = b.add_word(words[k + 1], high, second, Chain.SECOND)

    def add(self, words: Sequence[Value], most: int) -> None:
        self.most += most
        b, count = self._b, self._widen()
        carry = b.zero
        for k, word in zip(range(count), [*words, *[b.zero] * count], strict=False):
            self.words[k], carry = b.add_word(self.words[k], word, carry)

    def add_squares(self, limbs: Sequence[Value]) -> None:
        """Limb k's goes to column 2 k, and the sum is then the square of them all."""
        self.most = _most(limbs) ** 2
        self._add_apart(range(0, 2 * len(limbs), 2), lambda k: _halves(self._b, limbs[k // 2], limbs[k // 2]))

    def reduce(self, rep: ExactRepresentation) -> None:
        """Adds the multiple of p that clears the low word, and drops that."""
        b = self._b
        low = self.words[0] if self.words else b.zero
        if rep.montgomery_factor == 1:
            # p + 1 ends in a zero word, and the quotient is the low word itself.
            above = [b.constant(word, "p_above") for word in rep.digits(rep.prime + 1, rep.steps + 1)[1:]]
            self._drop()
            self.add_row(0, low, above)
        else:
            quotient = b.truncate(b.mul_low(low, b.constant(rep.montgomery_factor, "factor")), WORD)
            # The row starts with what clears the low word, which spares a multiplication where it is apart.
            lowest = None if b.target.whole_products else b.truncate(b.sub(b.zero, low), WORD)
            self.add_row(0, quotient, prime_limbs(b, rep), lowest)
            self._drop()

    def _drop(self) -> None:
        self.words, self.most = self.words[1:], self.most >> FULL_RADIX

    def _widen(self) -> int:
        count = -(-self.most.bit_length() // FULL_RADIX)
        self.words += [self._b.zero] * (count - len(self.words))
        return count


def _shifted(b: Builder, x: Value, factor: Value) -> _Halves | None:
    """The halves of a product by a power of two, which are ready sooner than a multiplier's."""
    least, most = factor.bound
    if least != most or most.bit_count() != 1:
        return None
    count = most.bit_length() - 1
    return b.truncate(b.shift_left(x, count), WORD), b.shift_right(x, FULL_RADIX - count)


def accumulate(
    b: Builder,
    rep: ExactRepresentation,
    start: Sequence[Value],
    rows: Sequence[Row],
    steps: int,
    whole: Interval,
) -> Number:
    """(start + rows + q p) / 2^(64 steps), for the q that makes it exact. `whole` bounds the result.

    Each step follows its row, so the sum is never much longer than p. The top half of a whole product waits
    until the end, so that no carry has to run through it.
    """
    kept = steps if steps and not rows else len(start)
    total = RunningSum(b, start[:kept])
    for turn in range(max(steps, *(row.turn + 1 for row in rows), 0)):
        for row in rows:
            if row.turn == turn:
                total.add_row(row.column - min(turn, steps), row.multiplier, row.factors)
        if turn < steps:
            total.reduce(rep)
    total.add(start[kept:], _most(start[kept:]))
    return bounded(b, rep, total.words, whole)


def rows(x: Number, y: Number) -> list[Row]:
    return [Row(i, i, y.limbs, limb) for i, limb in enumerate(x.limbs)]


def product(b: Builder, rep: ExactRepresentation, x: Number, y: Number) -> Number:
    """Unreduced. A square makes each product of two limbs once."""
    whole, total = x.whole.times(y.whole), RunningSum(b, ())
    if x is not y:
        return accumulate(b, rep, (), rows(*sorted((x, y), key=lambda number: len(number.limbs))), 0, whole)
    for i, limb in enumerate(x.limbs[:-1]):
        total.add_row(2 * i + 1, limb, x.limbs[i + 1 :])
    total.add(total.words, total.most)
    total.add_squares(x.limbs)
    return bounded(b, rep, total.words, whole)


def square(b: Builder, rep: ExactRepresentation, x: Number, whole: Interval) -> Number:
    """(x^2 + q p) / 2^(64 steps), which `whole` bounds. Each product of two limbs is made once."""
    limbs, total = x.limbs, RunningSum(b, ())
    if limbs[-1].bound.high >> FULL_RADIX - 1:
        # Twice x would take another word, so the products are doubled instead, and reduced after that.
        return accumulate(b, rep, product(b, rep, x, x).limbs, (), rep.steps, whole)
    twice = RunningSum(b, limbs[1:])
    twice.add(twice.words, twice.most)
    for i, limb in enumerate(limbs):
        # Twice the number above this limb. Its lowest word lacks the carry from below.
        above = twice.words[i:]
        if i and above:
            above[0] = b.truncate(b.shift_left(limbs[i + 1], 1), WORD)
        total.add_row(i, limb, [limb, *above])
        total.reduce(rep)
    return bounded(b, rep, total.words, whole)


def chain(b: Builder, x: Sequence[Value], y: Sequence[Value], subtracts: bool) -> tuple[list[Value], Value]:
    """The words of x + y or x - y, and the carry or the borrow out."""
    step, words, carry = b.sub_word if subtracts else b.add_word, [], b.zero
    for left, right in zip_longest(x, y, fillvalue=b.zero):
        word, carry = step(left, right, carry)
        words.append(word)
    return words, carry
