"""Narrow lanes in general registers, one in each, as code for a machine without vectors has them.

Only a register's low 32 bits are followed. Code leaves the bits above a cell unclean wherever it can, so each
value says what they are known to be. A rule that needs more than is known gives `Unknown`.
"""

from dataclasses import dataclass

from ..memory import Opaque
from ..terms import signed
from .values import Arithmetic, Cell, Correction, Estimate, Number, Upper

_ROUNDING = 1 << 14


@dataclass(frozen=True, slots=True)
class Lane(Opaque):
    """`low` and `upper` are bits 0 to 15 and 16 to 31. With `extended`, the upper ones repeat bit 15.

    With `whole`, all 32 are those of the integer that `low` stands for. For an estimate that is its last
    product, uncut. With `product`, all 64 are those of two cells' signed product plus a number.
    """

    name: str = "a lane"
    low: Cell = 0
    upper: Cell | None = None
    extended: bool = False
    whole: bool = False
    product: tuple[Cell, int, int] | None = None


def of_cells(low: Cell, upper: Cell) -> Lane:
    if isinstance(low, int) and isinstance(upper, int):
        return Lane(low=low, upper=upper, extended=upper == low >> 15, whole=upper == low >> 15)
    return Lane(low=low, upper=upper, whole=isinstance(upper, Upper) and upper.of is low)


def of_number(number: int) -> Lane:
    return of_cells(signed(number, 16), signed(number >> 16, 16))


class Scalars:
    def __init__(self, rules: Arithmetic) -> None:
        self._rules = rules

    def upper(self, a: Lane) -> Cell:
        if a.upper is not None:
            return a.upper
        if isinstance(a.low, int) and a.extended:
            return a.low >> 15
        if isinstance(a.low, Number) and self._is_whole(a):
            return Upper(a.low)
        return self._rules.unknown("the upper half of a 32-bit lane is not known", a.low)

    def field(self, a: Lane, start: int, width: int) -> Lane:
        """With its sign extended."""
        match start, width:
            case 0, 32:
                return of_cells(a.low, self.upper(a))
            case 0, 16:
                return _extended(a.low)
            case 16, 16:
                return _extended(self.upper(a))
            case 0, 8:
                return _extended(self._rules.chars(a.low)[0])
        return self._unknown("this field of a register is no lane", a)

    def add(self, a: Lane, b: Lane, sign: int) -> Lane:
        """Each rule for a sum gives the sum of the integers that the two stand for."""
        if isinstance(a.low, int) and isinstance(b.low, int):
            return Lane(low=self._rules.add(a.low, b.low, sign))
        whole = self._is_whole(a) and self._is_whole(b)
        return Lane(low=self._rules.add(a.low, b.low, sign), whole=whole)

    def multiply_add(self, a: Lane, b: Lane, addend: Lane, known: int | None) -> Lane:
        """The signed product of the low halves of two registers. `known` is the addend, if it is constant."""
        if isinstance(a.low, int):
            a, b = b, a
        rules, exact = self._rules, self._is_extended(a) and self._is_extended(b)
        if not isinstance(b.low, int):
            low = rules.dot((a.low, 0), (b.low, 0))[0]
            if not exact:
                low = rules.unknown("a factor may not be extended by its sign", low)
            return self.add(addend, Lane(low=low, whole=True), 1)
        low = rules.multiply("low", a.low, b.low)
        whole = exact and (isinstance(a.low, Estimate) or (isinstance(a.low, Number) and rules.fits(a.low)))
        if a.low == 0 or b.low == 0:
            low, whole = 0, exact
        if known == _ROUNDING:
            low, whole = rules.unknown("a sum is of unlike things", low), False
        elif known != 0:
            return self.add(addend, Lane(low=low, whole=whole), 1)
        return Lane(low=low, whole=whole, product=(a.low, b.low, known) if exact else None)

    def shifted(self, a: Lane, count: int) -> Lane:
        """To the right. Only the square of the least cell, rounded, would not fit 16 bits."""
        match a.product, count:
            case (x, int(y), 0), 16:
                return _extended(self._rules.multiply("high", x, y))
            case (x, int(y), addend), 15 if addend == _ROUNDING and y != -1 << 15:
                return _extended(self._rules.multiply("rounded", x, y))
        return self._unknown("a shift takes no part of a product", a)

    def _is_extended(self, a: Lane) -> bool:
        return a.extended or (a.whole and self._fits(a.low))

    def _is_whole(self, a: Lane) -> bool:
        return a.whole or (a.extended and self._fits(a.low))

    def _fits(self, cell: Cell) -> bool:
        """Whether the integer that it stands for is what its 16 bits hold."""
        if isinstance(cell, Number):
            return self._rules.fits(cell)
        return isinstance(cell, int | Upper | Correction)

    def _unknown(self, reason: str, cause: Lane) -> Lane:
        return Lane(low=self._rules.unknown(reason, cause.low))


def _extended(cell: Cell) -> Lane:
    return Lane(low=cell, extended=True)
