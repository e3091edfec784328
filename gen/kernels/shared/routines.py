"""The subroutines that run one round, shared by all the kernels of a target.

Each variant is made for the widest operands that it may meet, so that few are needed. `demands` chooses
the variant whose limits a round's operands keep.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from ...limb.builder import Builder
from ...limb.carry import Columns, carry, carry_once
from ...limb.interval import Interval, hull, point, signed
from ...limb.ir import Address, Function, Scalar, Value
from ...limb.modular.columnwise import reduce_by_columns
from ...limb.modular.linear import combine, shrink, tidy, tidy_to_store
from ...limb.modular.montgomery import default_rows_per_pass, run_rows
from ...limb.modular.multiply import (
    multiplied_out,
    reduce,
    reduce_by_rows,
    schoolbook,
    square_rows,
    wrapping_product,
    wrapping_square,
)
from ...limb.number import Number, Representation, Row, columns_of, reread, spread_out, top_bound
from ...limb.ports import by_ports
from ...unit.contracts import Limits, Round
from ...unit.inverse import inverse
from ...unit.module import Module
from ...unit.storage import Storage, lowest_first
from .limits import column_limit, operand_limits, product_limit, result_limits, small_limits, sum_limits

_RESULT, _FIRST, _SECOND = (Scalar(name, pointer=True, exclusive=True) for name in ("r", "a", "b"))


@dataclass(frozen=True)
class Multiplying:
    """How each side is tidied. With `carried`, the product's columns are made small."""

    left: str
    right: str
    karatsuba: bool
    carried: bool
    spread: int


@dataclass(frozen=True)
class Reducing:
    """With `addend` it takes a single-width operand too. That may be of any size, unless it is `small`."""

    tidying: str
    addend: bool
    small: bool
    spread: int


@cache
def product_columns(storage: Storage, variant: Multiplying) -> Interval:
    """A bound on every column that the variant gives, whatever its operands."""
    b = Builder(storage.rep.target)
    return hull(column.bound for column in _columns(b, storage, variant, _product(b, storage, variant)))


def product_routine(module: Module, storage: Storage, variant: Multiplying) -> str:
    words = [
        f"{side}_{how}" for side, how in (("left", variant.left), ("right", variant.right)) if how != "none"
    ]
    traits = {"karatsuba": variant.karatsuba, "carried": variant.carried, "spread": variant.spread == 2}
    words += [word for word, holds in traits.items() if holds]
    name = "_".join(["products", storage.name, *words])

    def build() -> Function:
        b = Builder(module.target)
        product = _product(b, storage, variant)
        columns = _columns(b, storage, variant, product)
        if variant.spread == 2 and not variant.carried:
            storage.store_spread(b, Address(_RESULT), product.limbs, wide=True)
        else:
            places = storage.consecutive(Address(_RESULT), True, variant.spread)
            storage.store_columns(b, places, columns, storage.vectors(True))
        module.promise(name, _product_contract(storage, variant, columns))
        function = b.finish(name, [_RESULT, _FIRST, _SECOND])
        return by_ports(function, module.target) if _is_interleaved(storage) else function

    summary = "A round of products: r = a * b in each slot, as columns that are not reduced."
    return module.subroutine(name, build, summary)


def has_square(storage: Storage, variant: Multiplying) -> bool:
    """In rows a round is seldom all squares, and another routine would crowd the micro-op cache."""
    if storage.rows or variant != _squared_variant(storage):
        return False
    return not storage.rep.split or _square_columns(storage).within(product_columns(storage, variant))


@cache
def _square_columns(storage: Storage) -> Interval:
    return hull(column.bound for column in _square(Builder(storage.rep.target), storage))


def _squared_variant(storage: Storage) -> Multiplying:
    return Multiplying("none", "none", karatsuba=not storage.rep.split, carried=False, spread=1)


def square_routine(module: Module, storage: Storage) -> str:
    """It takes what the variant that `has_square` does, and keeps within the bounds of its columns."""
    name = f"squares_{storage.name}"

    def build() -> Function:
        b = Builder(module.target)
        columns = _square(b, storage)
        storage.store_columns(b, storage.consecutive(Address(_RESULT), True), columns, storage.vectors(True))
        product = _product_contract(storage, _squared_variant(storage), columns)
        module.promise(name, replace(product, operation="square", limits=product.limits[:2]))
        return b.finish(name, [_RESULT, _FIRST])

    summary = "A round of squares: r = a^2 in each slot, as columns that are not reduced."
    return module.subroutine(name, build, summary)


def reduction_routine(module: Module, storage: Storage, variant: Reducing) -> str:
    tidying, addend, spread = variant.tidying, variant.addend, variant.spread
    traits = {"small": variant.small, "addend": addend, "spread": spread == 2}
    words = [word for word, holds in traits.items() if holds]
    name = "_".join(["reductions", storage.name, tidying, *words])

    def build() -> Function:
        b, rep = Builder(module.target), replace(storage.rep, spread=spread)
        wide = Limits(
            [column_limit(storage.rep)] * storage.columns, product_limit(storage.rep, tidying, addend), True
        )
        narrow = small_limits(storage) if variant.small else operand_limits(storage, "shrink")
        if variant.small and _joins_in_rows(storage):
            x, other = _joined_operands(b, storage, wide, narrow)
        else:
            x, other = _operands(b, storage, spread, wide, narrow if addend else None)
        merges = variant.small and not rep.split
        x = reduce_by_columns(b, rep, x, other) if merges else _reduced(b, rep, x, other, tidying)
        limbs = tuple(map(b.assume, columns_of(b, rep, x), rep.limb_bounds(x.whole)))
        if spread == 2 and not storage.halves:
            assert storage.holds([limb.bound for limb in limbs], x.whole)
            storage.store_spread(b, Address(_RESULT), x.limbs, wide=False)
        else:
            storage.store(b, storage.consecutive(Address(_RESULT), False, spread), Number(limbs, x.whole))
        limits = [result_limits(storage), wide, *([narrow] if addend else [])]
        module.promise(name, Round("sum", storage, storage.slots // spread, limits))
        return b.finish(name, [_RESULT, _FIRST, _SECOND] if addend else [_RESULT, _FIRST])

    result = f"a / 2^{storage.rep.scale_bits}" + (" + b" if addend else "")
    summary = f"A round of reductions: r = {result} modulo p in each slot."
    return module.subroutine(name, build, summary)


def _operands(
    b: Builder, storage: Storage, spread: int, wide: Limits, narrow: Limits | None
) -> tuple[Number, Number | None]:
    rep = replace(storage.rep, spread=spread)
    columns = storage.load_columns(b, storage.consecutive(Address(_FIRST), True, spread), wide.limbs)
    x = spread_out(b, rep, Number(tuple(columns), wide.whole))
    if not narrow:
        return x, None
    limbs = storage.load(b, storage.consecutive(Address(_SECOND), False, spread), narrow.limbs, True)
    return x, spread_out(b, rep, Number(tuple(limbs), narrow.whole))


def _joins_in_rows(storage: Storage) -> bool:
    """Whether an addend's row lines up with the upper row of a product, whose last word is unused.

    The limbs below its top one are not shrunk, so they must come to a small part of p.
    """
    rep = storage.rep
    aligned = storage.long_rows and rep.limbs == storage.slots and storage.columns < 2 * rep.limbs
    return aligned and 8 * rep.weighed(small_limits(storage).limbs[:-1]).magnitude < rep.prime


def _joined_operands(
    b: Builder, storage: Storage, wide: Limits, narrow: Limits
) -> tuple[Number, Number | None]:
    """Adds the rows before they are transposed. Only the addend's top limb stays apart, to be shrunk."""
    rep, places = storage.rep, storage.consecutive(Address(_FIRST), True)
    lower = storage.load_columns(b, places, wide.limbs[: rep.limbs])
    rows = [
        b.add(b.load(place.plus(b.vector_bytes)), b.load(addend))
        for place, addend in zip(places, storage.consecutive(Address(_SECOND)), strict=True)
    ]
    bounds = map(Interval.plus, [*wide.limbs[rep.limbs :], point(0)], narrow.limbs)
    *upper, top = map(partial(reread, b), lowest_first(b, rows), bounds)
    joined = rep.weighed(narrow.limbs[:-1]).scaled(1 << rep.scale_bits)
    rest = Number((*[b.zero] * len(upper), top), top.bound.scaled(1 << rep.position(len(upper))))
    return Number((*lower, *upper), wide.whole.plus(joined)), rest


def _reduced(b: Builder, rep: Representation, x: Number, addend: Number | None, tidying: str) -> Number:
    if not addend:
        return tidy(b, rep, reduce(b, rep, schoolbook(rep), x), tidying)
    x = reduce_by_rows(b, rep, schoolbook(rep), x)
    if tidying != "carry":
        return tidy(b, rep, combine(b, rep, [(1, x), (1, addend)]), tidying)
    # Shrinking the addend alone does not wait for the reduction.
    addend = shrink(b, rep, addend, floor=1 if rep.split else -1)
    return carry(b, rep, combine(b, rep, [(1, x), (1, addend)]), modular=rep.split)


def shrink_or_invert_routine(module: Module, storage: Storage, inverts: bool, lone: bool = False) -> str:
    """If it is `lone`, it takes one element instead of one for each slot."""
    name = f"{'inverse' if lone else 'inverses' if inverts else 'shrink'}_{storage.name}"
    count = 1 if lone else storage.slots

    def build() -> Function:
        b, rep = Builder(module.target), storage.rep
        x = tidy_to_store(b, rep, _operand(b, storage, _FIRST, "shrink", storage.slots // count))
        if inverts:
            x = inverse(b, module, rep, x, 0 if lone else None)
        storage.store(b, storage.consecutive(Address(_RESULT))[:count], x)
        limits = result_limits(storage), operand_limits(storage, "shrink")
        module.promise(name, Round("inverse" if inverts else "sum", storage, count, limits))
        return b.finish(name, [_RESULT, _FIRST])

    work = "1 / a modulo p, or 0" if inverts else "a modulo p, with limbs small enough to store"
    return module.subroutine(name, build, f"r = {work}{'' if lone else ', in each slot'}.")


def _product_contract(storage: Storage, variant: Multiplying, columns: Sequence[Value]) -> Round:
    rep, sides = storage.rep, (variant.left, variant.right)
    wraps = not rep.split and not variant.carried
    limits = [operand_limits(storage, tidying) for tidying in sides]
    for side in (side for side, tidying in enumerate(sides) if tidying == "none"):
        limbs = [signed(32 - variant.karatsuba)] * rep.limbs if wraps else _carried_limbs(storage)
        limits[side] = Limits(limbs, rep.weighed(limbs) if wraps else limits[side].whole)
    left, right = (
        rep.value_bounds if how == "shrink" else x.whole for how, x in zip(sides, limits, strict=True)
    )
    bounds = [signed(64) if wraps else column.bound for column in columns]
    result = Limits([*bounds, *[point(0)] * (storage.columns - len(bounds))], left.times(right), True)
    return Round("product", storage, storage.slots // variant.spread, [result, *limits], sides, wraps)


def _carried_limbs(storage: Storage) -> list[Interval]:
    rep = storage.rep
    return list(rep.limb_bounds(storage.factors)) if rep.split else [rep.digit] * rep.limbs


def _operand(
    b: Builder, storage: Storage, pointer: Scalar, tidying: str, spread: int = 1, exact: bool = False
) -> Number:
    """With `exact`, an operand that needs no tidying has carried limbs."""
    limb, whole = sum_limits(storage, tidying)
    carried = tidying == "none" and (exact or storage.rep.split)
    bounds = _carried_limbs(storage) if carried else [limb] * storage.rep.limbs
    places = storage.consecutive(Address(pointer), False, spread)
    return Number(tuple(storage.load(b, places, bounds, tidying != "none")), whole)


def _square(b: Builder, storage: Storage) -> Sequence[Value]:
    rep, x = storage.rep, _operand(b, storage, _FIRST, "none")
    if rep.split:
        square = multiplied_out(b, rep, schoolbook(rep), square_rows(b, rep, schoolbook(rep), x))
    else:
        square = Number(tuple(wrapping_square(b, x.limbs)), x.whole.times(x.whole))
    return columns_of(b, rep, square)[: storage.columns]


def _product(b: Builder, storage: Storage, variant: Multiplying) -> Number:
    rep = replace(storage.rep, spread=variant.spread)
    x, y = (
        tidy(b, storage.rep, _operand(b, storage, pointer, tidying, rep.spread, variant.carried), tidying)
        for pointer, tidying in ((_FIRST, variant.left), (_SECOND, variant.right))
    )
    factors = spread_out(b, rep, x).limbs
    columns: Sequence[Value]
    if not rep.split and not variant.carried:
        columns = wrapping_product(b, factors, y.limbs, variant.karatsuba)
    elif _is_interleaved(storage):
        columns = _low_limbs_first(b, rep, factors, y.limbs)
    else:
        rows = [Row(j, j, factors, multiplier) for j, multiplier in enumerate(y.limbs)]
        columns = run_rows(b, rep, (), rows, 0, default_rows_per_pass(rep))
    return Number(tuple(columns), x.whole.times(y.whole))


def _is_interleaved(storage: Storage) -> bool:
    """Whether products run between the shuffles of their operands, which takes registers for them all."""
    return storage.long_rows and storage.vectors() == 1


def _low_limbs_first(
    b: Builder, rep: Representation, x: Sequence[Value], y: Sequence[Value]
) -> Sequence[Value]:
    columns = Columns(b, rep)
    for i, j in sorted(
        itertools.product(range(len(x)), range(len(y))), key=lambda pair: (max(pair), sum(pair))
    ):
        columns.accumulate(i + j, x[i], y[j])
    return columns.take_all()


def _columns(b: Builder, storage: Storage, variant: Multiplying, product: Number) -> Sequence[Value]:
    rep, whole = replace(storage.rep, spread=variant.spread), product.whole
    columns = columns_of(b, rep, product)
    # Any more are zero: products of the padding of an odd number of limbs, or the top limbs' high half.
    columns = columns[: storage.columns]
    if not variant.carried:
        return columns
    top = storage.columns - 1
    *lower, carried = carry_once(b, rep, [*columns, *[b.zero] * top][:top])
    carried = b.add(carried, columns[top]) if len(columns) > top else carried
    # Spread, the top column has the bound of the full one that shares its register.
    return [*lower, b.assume(carried, top_bound(whole, [column.bound for column in lower], rep.radix))]
