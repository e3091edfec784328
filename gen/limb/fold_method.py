"""What each way to multiply costs, on a prime that folds."""

from functools import lru_cache

from ..target import KARATSUBAS
from .builder import Builder
from .estimate import price, stand_ins
from .fold import FoldingColumns, folded_number
from .fold_product import folded_product, karatsuba_columns
from .number import Representation

# Karatsuba's partial products wait in memory, which the count of its instructions does not show.
_LEVEL_SURCHARGE = 1.04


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
    return min(prices, key=prices.__getitem__)


@lru_cache(maxsize=1024)
def method_price(rep: Representation, name: str, square: bool) -> float | None:
    """None if it cannot multiply stored elements."""
    b, (form, levels) = Builder(rep.target), karatsuba_shape(name)
    x, y = (folded_number(rep, stand_ins(b, rep.register_bounds)) for _ in range(2))
    y = x if square else y
    if not levels:
        return price(rep.target, folded_product(b, rep, x, y, form, 0).limbs)
    columns = karatsuba_columns(b, rep, x.limbs, y.limbs, form, levels)
    if columns is None:
        return None
    return price(rep.target, FoldingColumns(b, rep, columns).fold()) * _LEVEL_SURCHARGE**levels
