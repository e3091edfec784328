"""The words that one side writes between two meeting points, at addresses that may hold unknowns."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ...errors import NotProved
from ..terms import Term, Terms
from .script import Home
from .values import Values

FRAME = "the frame"
# The frame, or a home outside it; the part with unknowns, as a normal term; and a number of bytes.
Address = tuple[Hashable, Term, int]


@dataclass(frozen=True)
class Span:
    """A place, once its indices are evaluated."""

    home: Home
    unknown: Term
    offset: int
    size: int

    @property
    def start(self) -> Address:
        if self.home.offset is None:
            return self.home, self.unknown, self.offset
        return FRAME, self.unknown, self.home.offset + self.offset

    def words(self) -> Iterator[Address]:
        if (self.offset | self.size) % 8:
            raise NotProved("only whole words of memory are modelled")
        base, unknown, start = self.start
        return ((base, unknown, offset) for offset in range(start, start + self.size, 8))

    def holds(self, address: Address, size: int) -> bool:
        base, unknown, start = self.start
        return address[:2] == (base, unknown) and start <= address[2] <= start + self.size - size


class Unknowns:
    """A term for each word that was in memory beforehand. Both sides share them."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._named: dict[Hashable, Term] = {}

    def __getitem__(self, key: Hashable) -> Term:
        if key not in self._named:
            self._named[key] = self._terms.undefined()
        return self._named[key]


class Ledger:
    """Two addresses with different unknowns may be one.

    So a write records the earlier ones that it may have replaced, and a read that may see any of several
    writes is a term of its own, which depends on them all.
    """

    def __init__(self, terms: Terms, values: Values, unknowns: Unknowns) -> None:
        self._zero, self._values, self._unknowns = terms.zero, values, unknowns
        # A word, and a term that stands for the writes that it may have replaced, if there are any.
        self.writes: dict[Address, tuple[Term, Term | None]] = {}
        self._indexed: dict[Address, Home] = {}

    def read(self, address: Address, home: Home | None) -> Term:
        """The home is needed if the address has unknowns."""
        word, replaced = self.writes.get(address, (None, None))
        rivals = self._rivals(address, home)
        if word is None or rivals != replaced:
            return self._unknowns[address, word, rivals]
        return word

    def write(self, address: Address, home: Home | None, word: Term) -> None:
        if home and address[1] != self._zero:
            self._indexed[address] = home
        self.writes[address] = self._values.bitwise(word), self._rivals(address, home)

    def _rivals(self, address: Address, home: Home | None) -> Term | None:
        base, unknown, offset = address
        if unknown == self._zero:
            found = [at for at, other in self._indexed.items() if _may_be(at, other, address)]
        else:
            assert home
            found = [
                at
                for at in self.writes
                if at[0] == base
                and at[1] != unknown
                and (
                    _may_be(address, home, at)
                    if at[1] == self._zero
                    else self._indexed[at].overlaps(home)
                    and (self._indexed[at] is not home or (at[2] - offset) % home.entry == 0)
                )
            ]
        return self._unknowns[frozenset((at, self.writes[at]) for at in found)] if found else None


def _may_be(indexed: Address, home: Home, fixed: Address) -> bool:
    inside = home.offset is None or home.offset <= fixed[2] < home.offset + home.size
    return indexed[0] == fixed[0] and inside and (indexed[2] - fixed[2]) % home.entry == 0
