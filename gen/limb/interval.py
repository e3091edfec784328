"""Closed integer intervals."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Interval(NamedTuple):
    low: int
    high: int

    def plus(self, other: Interval) -> Interval:
        return Interval(self.low + other.low, self.high + other.high)

    def minus(self, other: Interval) -> Interval:
        return Interval(self.low - other.high, self.high - other.low)

    def times(self, other: Interval) -> Interval:
        corners = (self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high)
        return Interval(min(corners), max(corners))

    def scaled(self, factor: int) -> Interval:
        low, high = self.low * factor, self.high * factor
        return Interval(low, high) if factor >= 0 else Interval(high, low)

    def floor_shifted(self, bits: int) -> Interval:
        return Interval(self.low >> bits, self.high >> bits)

    def exact_shifted(self, bits: int) -> Interval:
        """The quotients of those members that 2^bits divides."""
        return Interval(-(-self.low >> bits), self.high >> bits)

    def meet(self, other: Interval) -> Interval:
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def within(self, other: Interval) -> bool:
        return other.low <= self.low and self.high <= other.high

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)


def point(value: int) -> Interval:
    return Interval(value, value)


def unsigned(bits: int) -> Interval:
    return Interval(0, (1 << bits) - 1)


def signed(bits: int) -> Interval:
    return Interval(-(1 << bits - 1), (1 << bits - 1) - 1)


def hull(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return Interval(min(lows), max(highs))


def total(intervals: Iterable[Interval]) -> Interval:
    low = high = 0
    for interval in intervals:
        low, high = low + interval.low, high + interval.high
    return Interval(low, high)


ZERO = point(0)
