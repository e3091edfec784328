"""What `flow.py` knows of one program's variables at a point on its path, and the checks of each use."""

from dataclasses import dataclass
from typing import NoReturn

from ..errors import UserError
from . import ir
from .spans import Span, ends, hull

# What is known of a variable. A public's value, or an itemized buffer's count of items: None if that is
# the caller's to choose. For all else, a mask of the entries, or of an output buffer's bytes, now assigned.
Known = int | Span | None


@dataclass
class Frame:
    """`late_read` is the first line that reads input once output is written; `reveal`, that reveals;
    `leak`, that reads at a secret address.
    """

    program: ir.Program
    known: dict[str, Known]
    line: int = 0
    executed: int = 0
    reads: bool = False
    writes: bool = False
    late_read: int = 0
    reveal: int = 0
    leak: int = 0
    scanned: int = 0

    def fail(self, cause: str) -> NoReturn:
        where = f"line {self.line}: " if self.line else ""
        raise UserError(self.program.file, f"programs.{self.program.name}.body", where + cause)

    def mask(self, name: str) -> int:
        known = self.known.get(name) or 0
        assert isinstance(known, int)
        return known

    def either(self, name: str, first: Known, second: Known) -> Known:
        """What is known after one of two paths."""
        if first == second or first is None or second is None:
            return None if second is None else first
        if (
            isinstance(first, Span)
            or isinstance(second, Span)
            or self.program.variables[name].kind == "public"
        ):
            return hull((*ends(first), *ends(second)))
        return first & second

    def note_read(self) -> None:
        self.reads = True
        if self.writes and not self.late_read:
            self.late_read = self.line

    def check_item(self, ref: ir.Ref) -> None:
        if ref.index is None:
            return
        span, items = ends(self.public(ref.index)), self.mask(ref.name)
        if self.known[ref.name] is None:
            self.fail(f"`{ref.name}` can have any number of items, so only a fold may take them")
        for index in span:
            if not 0 <= index < items:
                self.fail(f"the index can be {index} when `{ref.name}` has {items} items")

    def read(self, ref: ir.Ref) -> None:
        entries = self._entries(ref)
        if missing := ~self.mask(ref.name) & (1 << entries.stop) - (1 << entries.start):
            shown = ref.name if ref.index is None else f"{ref.name}[{missing.bit_length() - 1}]"
            self.fail(f"`{shown}` can be used before it is assigned")

    def write(self, ref: ir.Ref) -> None:
        entries = self._entries(ref)
        # An index that is known only by its span assigns no entry for certain.
        assigned = 1 << entries.start if len(entries) == 1 else 0
        self.known[ref.name] = self.mask(ref.name) | assigned

    def public(self, value: ir.Public) -> int | Span:
        result: int | Span
        match value:
            case int():
                result = value
            case str():
                if value not in self.known:
                    self.fail(f"`{value}` can be used before it is assigned")
                if (known := self.known[value]) is None:
                    self.fail(f"`{value}` can be any count of items, so only a fold may take it")
                result = known
            case ir.PublicSum():
                left, right = ends(self.public(value.left)), ends(self.public(value.right))
                result = hull(x + value.sign * y for x in left for y in right)
            case ir.PublicEntry():
                entries = self._indices(value.index, len(value.table), "the table")
                self.scanned += len(entries)
                result = hull(value.table[entries.start : entries.stop])
        if not all(-(2**31) <= end < 2**31 for end in ends(result)):
            self.fail("a public integer must fit 32 signed bits")
        return result

    def _indices(self, index: ir.Public, length: int, what: str) -> range:
        span = ends(self.public(index))
        for end in span:
            if not 0 <= end < length:
                self.fail(f"the index can be {end}, but {what} has {length} entries")
        return range(span.least, span.most + 1)

    def _entries(self, ref: ir.Ref) -> range:
        if ref.index is None:
            return range(1)
        return self._indices(ref.index, self.program.variables[ref.name].length or 0, f"`{ref.name}`")
