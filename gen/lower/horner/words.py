"""Horner's rule in 64-bit words, modulo p = 2^k - c.

The accumulator stays an unreduced product. A step adds the next block to its low k bits while the rest is
still being multiplied by c, which takes the addition off the chain of dependencies.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from ...limb.builder import WORD, Builder
from ...limb.estimate import stand_ins
from ...limb.interval import ZERO, Interval, hull, unsigned
from ...limb.ir import Op, Value
from ...spec.model import KeyPart, Polynomial
from ...target import PORTABLE

Words = Sequence[Value]


@dataclass(frozen=True)
class Point:
    """`wrapped[j]` is c * word j / 2^(k mod 64), where the mask makes that one whole word."""

    words: Words
    wrapped: Sequence[Value | None]


def add(b: Builder, x: Words, y: Words) -> list[Value]:
    words, carry = [], b.zero
    for left, right in zip_longest(x, y, fillvalue=b.zero):
        word, carry = b.add_word(left, right, carry)
        words.append(word)
    return _trimmed(b, [*words, carry])


def split_words(number: int) -> list[int]:
    return [number >> bit & WORD.high for bit in range(0, number.bit_length(), 64)]


def masked(b: Builder, words: Words, part: KeyPart) -> list[Value]:
    return [_and(b, word, mask) for word, mask in zip(words, split_words(part.mask), strict=False)]


def mask_bounds(part: KeyPart) -> list[Interval]:
    return [Interval(0, mask) for mask in split_words(part.mask)]


@dataclass(frozen=True)
class Horner:
    prime: int
    polynomial: Polynomial

    @property
    def bits(self) -> int:
        return self.prime.bit_length()

    @property
    def excess(self) -> int:
        return (1 << self.bits) - self.prime

    @property
    def length(self) -> int:
        """Words in the accumulator."""
        return self.bits // 64 + 1

    @cached_property
    def bounds(self) -> tuple[Interval, ...]:
        """The accumulator's: the least that a step keeps, from those of a sum that was folded once."""
        block = self.polynomial.padding + 1 << 8 * self.polynomial.block_bytes
        *lower, top = split_words(block - 1)
        bounds = (*[WORD] * (self.length - 1), unsigned(min(self.bits % 64 + 2, 64)))
        while True:
            b = Builder(PORTABLE)
            point = self.point(b, stand_ins(b, mask_bounds(self.polynomial.point)))
            message = stand_ins(b, [WORD] * len(lower) + [Interval(0, top)])
            last = [*self.step(b, stand_ins(b, bounds), message, point), *[b.zero] * self.length]
            reach = hull([bounds[-1], last[self.length - 1].bound])
            if reach == bounds[-1]:
                return bounds
            bounds = (*bounds[:-1], unsigned(reach.high.bit_length()))

    def point(self, b: Builder, words: Words) -> Point:
        shift = self.bits % 64
        wrapped: list[Value | None] = []
        for j, (word, mask) in enumerate(zip(words, split_words(self.polynomial.point.mask), strict=True)):
            whole = j and mask and mask % (1 << shift) == 0 and (mask >> shift) * self.excess <= WORD.high
            wrapped.append(self._wrapped(b, [word], exact=True)[0] if whole else None)
        return Point(words, wrapped)

    def step(self, b: Builder, total: Words, block: Words, point: Point) -> list[Value]:
        """(total + block) * point"""
        return self.times(b, self.fold(b, total, block), point)

    def fold(self, b: Builder, x: Words, addend: Words = ()) -> list[Value]:
        whole, shift = divmod(self.bits, 64)
        wrapped = self._wrapped(b, x[whole:])
        low = [*x[:whole], *(b.mask(word, shift) for word in x[whole : whole + bool(shift)])]
        return add(b, add(b, low, addend), wrapped)

    def times(self, b: Builder, x: Words, point: Point) -> list[Value]:
        """In no more words than the accumulator's."""
        whole = self.bits // 64
        # Products of one word, and then each column of the wider ones.
        narrow: list[Value] = []
        columns: dict[int, list[Value]] = {}
        for i, left in enumerate(x):
            factors = [
                (i + j - whole, wrapped) if wrapped and i + j >= whole else (i + j, word)
                for j, (word, wrapped) in enumerate(zip(point.words, point.wrapped, strict=True))
            ]
            for k, right in sorted(factors, key=lambda factor: factor[0]):
                if len(product := _product(b, left, right)) > 1:
                    columns[k] = add(b, columns.get(k, []), product)
                else:
                    narrow = add(b, narrow, [b.zero] * k + product)
        total = narrow
        for k, column in sorted(columns.items()):
            total = add(b, total, [b.zero] * k + column)
        while len(total) > self.length:
            total = self.fold(b, total)
        return total

    def within_bounds(self, b: Builder, x: Words) -> list[Value]:
        """As an accumulator."""
        while len(x) > self.length or (len(x) == self.length and not x[-1].bound.within(self.bounds[-1])):
            x = self.fold(b, x)
        return [*x, *[b.zero] * (self.length - len(x))]

    def below_twice_prime(self, b: Builder, x: Words) -> list[Value]:
        most = sum(word.bound.high << 64 * i for i, word in enumerate(x))
        while most >= 2 * self.prime:
            x, most = self.fold(b, x), (1 << self.bits) - 1 + (most >> self.bits) * self.excess
        return list(x)

    def tag(self, b: Builder, total: Words, addend: Words) -> list[Value]:
        """Only the low k bits count. In those, to take p off is to add c."""
        x = self.below_twice_prime(b, total)
        above = add(b, x, [b.constant(self.excess, "excess")])[self.bits // 64 :]
        correction = self._wrapped(b, above)
        return add(b, add(b, x, addend), correction)

    def _wrapped(self, b: Builder, top: Words, exact: bool = False) -> list[Value]:
        """c * (top >> k mod 64). With `exact`, no bit that is shifted out is set."""
        shift = self.bits % 64
        high = [b.shift_right(word, shift) for word in top]
        if len(top) == 1 and self.excess == (1 << shift) + 1:
            return add(b, high, top if exact else [_and(b, top[0], WORD.high >> shift << shift)])
        for i, word in enumerate(top[1:] if shift else ()):
            high[i] = b.truncate(b.add(high[i], b.shift_left(word, 64 - shift)), WORD)
        if self.excess == 1:
            return _trimmed(b, high)
        total: list[Value] = []
        for i, word in enumerate(high):
            total = add(b, total, [b.zero] * i + _product(b, word, b.constant(self.excess, "excess")))
        return total


def _product(b: Builder, x: Value, y: Value) -> list[Value]:
    return _trimmed(b, [b.truncate(b.mul_low(x, y), WORD), b.mul_high(x, y)])


def _and(b: Builder, word: Value, mask: int) -> Value:
    kept = mask & (1 << word.bound.high.bit_length()) - 1
    if not kept or kept & kept + 1 == 0:
        return b.mask(word, kept.bit_length()) if kept else b.zero
    return b.bitwise(Op.AND, word, b.constant(mask, "mask"), Interval(0, min(kept, word.bound.high)))


def _trimmed(b: Builder, words: list[Value]) -> list[Value]:
    while words and (words[-1] is b.zero or words[-1].bound == ZERO):
        words.pop()
    return words
