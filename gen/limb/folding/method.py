"""Multiplies on a prime that folds, by whichever method is named, and finds the cheapest.

Whether Karatsuba fits and pays depends on the prime, the radix and the target together. So each candidate
is built on stand-in limbs and priced, and levels are added for as long as the price falls.
"""

from collections.abc import Sequence
from functools import lru_cache

from ...target import INTERLEAVED, KARATSUBAS
from ..builder import BoundsError, Builder
from ..estimate import price, stand_ins
from ..ir import Op, Value
from ..number import Number, Representation, constant_number
from .columns import FoldingColumns, folded_number
from .karatsuba import karatsuba_columns
from .product import bounds_of, multipliable, schoolbook_terms
from .weighted import aligned

# Karatsuba's partial products wait in memory, which the count of its instructions does not show.
_LEVEL_SURCHARGE = 1.04
# Where schoolbook sums come free with their products, and a number's columns fill the registers. The
# interleaved form's products have only half as many.
_CROWDED_SURCHARGE, _SPARE_REGISTERS = 1.3, 4


def folded_product(
    b: Builder, rep: Representation, x: Number, y: Number, method: str, nested: bool = True
) -> Number:
    """One column for each limb, still to be carried. Large factors may get fewer of Karatsuba's levels."""
    left, right = x.limbs, x.limbs if x is y else y.limbs
    if all(limb.op is Op.CONST for limb in left):
        left, right = right, left
    if (negated := _short_negation(b, rep, right)) and left is not right:
        product = folded_product(b, rep, folded_number(rep, left), negated, "schoolbook", nested)
        return folded_number(rep, [b.sub(b.zero, column) for column in product.limbs])
    if not multipliable(rep, bounds_of(left), bounds_of(right)):
        raise BoundsError("a column of products does not fit")
    form, levels = karatsuba_shape(method)
    whole = len(left) == len(right) == rep.limbs and b.zero not in (*left, *right)
    attempts = (
        karatsuba_columns(b, rep, left, right, attempt, count)
        for count in range(levels if whole else 0, 0, -1)
        for attempt in ((form, "refined") if form == "reduced" else (form,))
    )
    columns = next(filter(None, attempts), None) or aligned(
        b, rep, schoolbook_terms(b, rep, left, right, nested)
    )
    return folded_number(rep, FoldingColumns(b, rep, columns).fold())


def _short_negation(b: Builder, rep: Representation, limbs: Sequence[Value]) -> Number | None:
    """Of a constant that is just below p, and so is one limb once negated."""
    value = rep.weighed(bounds_of(limbs))
    short = value.low == value.high and 0 < rep.prime - value.low < 1 << rep.widths[0]
    return constant_number(b, rep, rep.prime - value.low, "negated") if short else None


def karatsuba_shape(name: str) -> tuple[str, int]:
    """The form and the levels. A bare `karatsuba` is one refined level."""
    if name in KARATSUBAS:
        form, _, levels = name.split()
        return form, int(levels)
    return "refined", int(name == "karatsuba")


def cheapest_method(rep: Representation, square: bool) -> str:
    """The later forms only save additions, so only the last that fits is tried."""
    prices = {"schoolbook": method_price(rep, "schoolbook", square) or 0}
    for levels in (1, 2, 3):
        names = (f"{form} karatsuba {levels}" for form in ("reduced", "refined"))
        name = next((name for name in names if method_price(rep, name, square)), None)
        found = name and method_price(rep, name, square)
        if not name or not found or found >= min(prices.values()):
            break
        prices[name] = found
    prices[INTERLEAVED] = method_price(rep, INTERLEAVED, square) or float("inf")
    return min(prices, key=prices.__getitem__)


@lru_cache(maxsize=1024)
def method_price(rep: Representation, name: str, square: bool) -> float | None:
    """None if it cannot multiply stored elements."""
    b, (form, levels) = Builder(rep.target), karatsuba_shape(name)
    x, y = (folded_number(rep, stand_ins(b, rep.register_bounds)) for _ in range(2))
    y = x if square else y
    if not levels:
        return price(rep.target, folded_product(b, rep, x, y, name).limbs)
    columns = karatsuba_columns(b, rep, x.limbs, y.limbs, form, levels)
    if columns is None:
        return None
    crowded = rep.target.accumulates and rep.limbs + _SPARE_REGISTERS > rep.target.registers
    surcharge = _CROWDED_SURCHARGE if crowded and name != INTERLEAVED else _LEVEL_SURCHARGE
    return price(rep.target, FoldingColumns(b, rep, columns).fold()) * surcharge**levels
