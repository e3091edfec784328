"""Little-endian numbers in byte buffers, and control flow on public lengths."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from ...limb.builder import WORD, Builder
from ...limb.interval import Interval, unsigned
from ...limb.ir import Address, Assign, Branch, Op, Part, Scalar, Store, Value


@dataclass(frozen=True)
class Cursor:
    """`rest` bytes of the message lie at `at`."""

    at: Scalar
    rest: Scalar

    def advance(self, b: Builder, count: Scalar | int) -> None:
        b.emit(Assign(self.at, "add", self.at, count))
        b.emit(Assign(self.rest, "sub", self.rest, count))


@contextmanager
def when(
    b: Builder,
    left: Scalar,
    comparison: Literal["==", "!=", "<", ">="],
    right: Scalar | int,
    repeats: bool = False,
) -> Iterator[None]:
    with b.block() as body:
        yield
    b.emit(Branch(left, comparison, right, body[0], likelihood=1, repeats=repeats))


def switch(b: Builder, scalar: Scalar, values: range, case: Callable[[int], None]) -> None:
    """A binary search for the scalar's value, which is among `values`."""
    if len(values) == 1:
        case(values[0])
        return
    middle = len(values) // 2
    with b.block() as upper:
        switch(b, scalar, values[middle:], case)
    with b.block() as lower:
        switch(b, scalar, values[:middle], case)
    b.emit(Branch(scalar, ">=", values[middle], upper[0], lower[0]))


def fetch(
    b: Builder, address: Address, size: int, fill: Literal["zeros", "repeat", "little"], bound: Interval
) -> Value:
    if not bound.high:
        return b.zero
    value = Value(Op.GATHER, (), bound, Part((address,), size, fill))
    b.emit(value)
    return value


def read_number(b: Builder, address: Address, size: int, padding: int = 0) -> list[Value]:
    """The words of `size` bytes, followed by the byte `padding`. It reads no other byte."""
    words = [b.zero] * (size // 8 + 1)
    for at, count in _pieces(size):
        piece = fetch(b, address.plus(at), count, "little", unsigned(8 * count))
        words[at // 8] = b.add(words[at // 8], b.shift_left(piece, at % 8 * 8))
    words[-1] = b.offset(words[-1], padding << size % 8 * 8, "padding")
    return words[:-1] if words[-1] is b.zero else words


def write_number(b: Builder, address: Address, words: Sequence[Value], size: int) -> None:
    """The low `size` bytes."""
    for at, count in _pieces(size):
        word = words[at // 8] if at // 8 < len(words) else b.zero
        piece = b.shift_right(b.truncate(word, WORD), at % 8 * 8)
        b.emit(Store(address.plus(at), piece, size=count, little=True))


def _pieces(size: int) -> Iterator[tuple[int, int]]:
    at = 0
    for count in (8, 4, 2, 1):
        while at + count <= size:
            yield at, count
            at += count
