"""Radix 2^64, for a machine with no carry flag. `chains` is for one that has it.

Adding with a carry out then takes three instructions, so carries are avoided where bounds allow. The high
word of a product has room for the carry out of its low word. The high words of products by p's limbs are no
larger than those limbs, so some add with no carry.
"""

from collections.abc import Sequence
from itertools import zip_longest

from ..builder import WORD, Builder
from ..interval import Interval
from ..ir import Value
from ..number import Number, Row
from .number import ExactRepresentation, bounded, prime_limbs

_Pair = tuple[Value, Value]


class _Column:
    """A sum of three words. `small` is owed to `high`, and waits for a term that has room for it."""

    def __init__(self, b: Builder, low: Value, small: Value) -> None:
        self._b = b
        self.low, self._small = low, small
        self._high = self._top = self._group = b.zero

    def add(self, word: Value) -> None:
        self.low, carry = self._b.add_word(self.low, word)
        self._small = self._b.add(self._small, carry)

    def multiply(self, x: Value, y: Value) -> None:
        b = self._b
        low, high = b.truncate(b.mul_low(x, y), WORD), b.mul_high(x, y)
        self.low, carry = b.add_word(self.low, low)
        high = b.add(high, carry)
        if not _fit(self._group, high):
            self._flush()
        self._group = b.add(self._group, high)
        if _fit(self._group, self._small):
            self._group, self._small = b.add(self._group, self._small), b.zero
        if self._group.bound.high >= WORD.high - 1:
            self._flush()

    def following(self) -> "_Column":
        self._flush()
        self._group = self._small
        self._flush()
        return _Column(self._b, self._high, self._top)

    def _flush(self) -> None:
        self._high, carry = self._b.add_word(self._high, self._group)
        self._top, self._group = self._b.add(self._top, carry), self._b.zero


def _fit(x: Value, y: Value) -> bool:
    return x.bound.plus(y.bound).within(WORD)


def _grouped(pairs: Sequence[_Pair], last: int) -> list[_Pair]:
    """Orders products so that high words which fit one word are neighbours, by first fit decreasing.

    The last group leaves room for a high word up to `last`.
    """

    def size(pair: _Pair) -> int:
        return (pair[0].bound.high * pair[1].bound.high >> 64) + 1

    groups: list[list[_Pair]] = [[]]
    loads = [last]
    for pair in sorted(pairs, key=size, reverse=True):
        index = next((i for i, load in enumerate(loads) if load + size(pair) <= WORD.high), len(loads))
        if index == len(loads):
            groups.append([])
            loads.append(0)
        groups[index].append(pair)
        loads[index] += size(pair)
    return [pair for group in (*groups[1:], groups[0]) for pair in group]


def _by_rows(b: Builder, rows: Sequence[Row]) -> list[Value]:
    """A product and two more words fit two words, so a row needs no count of carries."""
    words: list[Value] = []
    for row in rows:
        carry, end = b.zero, row.column + len(row.factors)
        words += [b.zero] * (end + 1 - len(words))
        for k, factor in enumerate(row.factors, row.column):
            low, high = (
                b.truncate(b.mul_low(row.multiplier, factor), WORD),
                b.mul_high(row.multiplier, factor),
            )
            low, first = b.add_word(words[k], low)
            high = b.add(high, first)
            words[k], second = b.add_word(low, carry)
            carry = b.assume(b.add(high, second), WORD)
        # Only a square's last row ends on a word that is taken, and nothing lies above that.
        words[end] = b.assume(b.add(words[end], carry), WORD)
    return words


def accumulate(
    b: Builder,
    rep: ExactRepresentation,
    start: Sequence[Value],
    rows: Sequence[Row],
    steps: int,
    whole: Interval,
) -> Number:
    """(start + rows + q p) / 2^(64 steps), for the q that makes it exact. `whole` bounds the result."""
    if not steps and not start:
        return bounded(b, rep, _by_rows(b, rows), whole)
    prime = prime_limbs(b, rep)
    pairs: dict[int, list[_Pair]] = {}
    for row in rows:
        for k, factor in enumerate(row.factors, row.column):
            pairs.setdefault(k, []).append((row.multiplier, factor))
    column, limbs = _Column(b, b.zero, b.zero), []
    for k in range(steps + rep.count(whole)):
        column.add(start[k] if k < len(start) else b.zero)
        for x, y in _grouped(pairs.get(k, ()), prime[0].bound.high if k < steps else 0):
            column.multiply(x, y)
        if k < steps:
            quotient = b.truncate(b.mul_low(column.low, b.constant(rep.montgomery_factor, "factor")), WORD)
            column.multiply(quotient, prime[0])
            for above, limb in enumerate(prime[1:], k + 1):
                pairs.setdefault(above, []).append((quotient, limb))
        else:
            limbs.append(column.low)
        column = column.following()
    return bounded(b, rep, limbs, whole)


def chain(b: Builder, x: Sequence[Value], y: Sequence[Value], subtracts: bool) -> tuple[list[Value], Value]:
    """The words of x + y or x - y, and the carry or the borrow out."""
    step, words, carry = b.sub_word if subtracts else b.add_word, [], b.zero
    for left, right in zip_longest(x, y, fillvalue=b.zero):
        if _fit(right, carry):
            word, carry = step(left, b.add(right, carry))
        else:
            word, first = step(left, right)
            word, second = step(word, carry)
            carry = b.assume(b.add(second, first), Interval(0, 1))
        words.append(word)
    return words, carry
