"""The subroutines that run one round, shared by all the kernels of a target.

Each variant is made for the widest operands that it may meet, so that few are needed. `demands` chooses
the variant whose limits a round's operands keep.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from ..field.dag import MAX_WEIGHT
from ..limb.builder import Builder
from ..limb.carry import carry, product_share, relieve
from ..limb.columnwise import addend_room, column_room, product_room, reduce_by_columns
from ..limb.interval import Interval, hull, point, signed, unsigned
from ..limb.ir import Address, Function, Scalar, Value
from ..limb.linear import combine, settle, shrink, tidy
from ..limb.montgomery import default_rows_per_pass, quick_multiple, run_rows
from ..limb.multiply import Method, reduce, reduce_by_rows, wrapping_product
from ..limb.number import Number, Representation, Row, columns_of, spread_out, top_bound
from .contracts import Limits, Round
from .inverse import inverse
from .module import Module
from .storage import Storage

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


def sum_limits(storage: Storage, tidying: str) -> tuple[Interval, Interval]:
    """The limbs and the value that a single-width operand may have, before that tidying."""
    rep = storage.rep
    if tidying == "none":
        return (rep.digit if rep.split else signed(32)), rep.capacity
    limb = (
        signed(32) if storage.halves else Interval(-2 * MAX_WEIGHT << rep.radix, 2 * MAX_WEIGHT << rep.radix)
    )
    most = 2 * MAX_WEIGHT * rep.contract.high
    return limb, rep.capacity if tidying == "carry" else Interval(-most, most)


def column_limit(rep: Representation) -> Interval:
    """The columns that a reduction takes. It has room above them for its own products."""
    if room := column_room(rep):
        return room
    span = 0
    for value in (rep.prime, quick_multiple(rep)):
        shares = (product_share(rep, unsigned(rep.radix), point(d)) for d in rep.digits(value, rep.limbs))
        span = max(span, sum(share.high - share.low for share in shares))
    most = (
        (1 << 63)
        - (span if rep.target.signed_shift else span // 2)
        - (1 << 68 - rep.radix)
        - (1 << rep.radix + 5)
    )
    return Interval(-max(most, 1 << 62), max(most, 1 << 62))


def product_limit(rep: Representation, tidying: str, addend: bool = False) -> Interval:
    """The double-width values that a reduction takes, if it then tidies so. It may be empty."""
    p, scale = rep.prime, 1 << rep.scale_bits
    if tidying == "shrink":
        return Interval(-p << 18, p << 18).scaled(scale)
    if addend:
        spare = p * scale // 4 if not rep.split or rep.contract.high > 3 * p else -1
        return Interval(-spare, spare)
    if column_room(rep):
        return product_room(rep)
    # The reduction adds up to p; so does the bias that an unsigned result needs, if there is room for it.
    least = rep.contract.low if not rep.split else -p if rep.contract.high > 3 * p else 0
    most = rep.contract.high - p + (least if rep.split else 0)
    return Interval(least, most - most // 16).scaled(scale)  # quick steps add a little more


def small_addends(rep: Representation) -> Interval:
    """The addends that join the columns of a reduction with no carry of their own."""
    if rep.split:
        return Interval(-4, 4).scaled(rep.contract.high)
    return addend_room(rep) if column_room(rep) else point(0)


@cache
def product_columns(storage: Storage, variant: Multiplying) -> Interval:
    """A bound on every column that the variant gives, whatever its operands."""
    return hull(column.bound for column in _product(Builder(storage.rep.target), storage, variant))


def product_routine(module: Module, storage: Storage, variant: Multiplying) -> str:
    words = [
        f"{side}_{how}" for side, how in (("left", variant.left), ("right", variant.right)) if how != "none"
    ]
    words += (
        ["karatsuba"] * variant.karatsuba + ["carried"] * variant.carried + ["spread"] * (variant.spread - 1)
    )
    name = "_".join(["products", storage.name, *words])

    def build() -> Function:
        b = Builder(module.target)
        columns = _product(b, storage, variant)
        places = storage.consecutive(Address(_RESULT), True, variant.spread)
        storage.store_columns(b, places, columns, storage.vectors(True))
        module.promise(name, _product_contract(storage, variant, columns))
        return b.finish(name, [_RESULT, _FIRST, _SECOND])

    return module.subroutine(name, build)


def reduction_routine(module: Module, storage: Storage, variant: Reducing) -> str:
    tidying, addend, spread = variant.tidying, variant.addend, variant.spread
    words = ["small"] * variant.small + ["addend"] * addend + ["spread"] * (spread - 1)
    name = "_".join(["reductions", storage.name, tidying, *words])

    def build() -> Function:
        b, rep = Builder(module.target), replace(storage.rep, spread=spread)
        wide = Limits(
            [column_limit(storage.rep)] * 2 * rep.limbs, product_limit(storage.rep, tidying, addend), True
        )
        narrow = _small_limits(storage) if variant.small else _limits(storage, "shrink")
        columns = storage.load_columns(b, storage.consecutive(Address(_FIRST), True, spread), wide.limbs)
        x, other = spread_out(b, rep, Number(tuple(columns), wide.whole)), None
        if addend:
            places = storage.consecutive(Address(_SECOND), False, spread)
            other = spread_out(
                b, rep, Number(tuple(storage.load(b, places, narrow.limbs, True)), narrow.whole)
            )
        merges = variant.small and not rep.split
        x = reduce_by_columns(b, rep, x, other) if merges else _reduced(b, rep, x, other, tidying)
        limbs = map(b.assume, columns_of(b, rep, x), rep.limb_bounds(x.whole))
        storage.store(b, storage.consecutive(Address(_RESULT), False, spread), Number(tuple(limbs), x.whole))
        limits = [_settled(storage), wide, *[narrow] * addend]
        module.promise(name, Round("sum", storage, storage.slots // spread, limits))
        return b.finish(name, [_RESULT, _FIRST, *[_SECOND] * addend])

    return module.subroutine(name, build)


def _reduced(b: Builder, rep: Representation, x: Number, addend: Number | None, tidying: str) -> Number:
    if not addend:
        return tidy(b, rep, reduce(b, rep, _method(rep), x), tidying)
    x = reduce_by_rows(b, rep, _method(rep), x)
    if tidying != "carry":
        return tidy(b, rep, combine(b, rep, [(1, x), (1, addend)]), tidying)
    # Shrinking the addend alone does not wait for the reduction.
    addend = shrink(b, rep, addend, floor=1 if rep.split else -1)
    return carry(b, rep, combine(b, rep, [(1, x), (1, addend)]), modular=rep.split)


def settling_routine(module: Module, storage: Storage, inverts: bool, lone: bool = False) -> str:
    """If it is `lone`, it takes one element instead of one for each slot."""
    name = f"{'inverse' if lone else 'inverses' if inverts else 'shrink'}_{storage.name}"
    count = 1 if lone else storage.slots

    def build() -> Function:
        b, rep = Builder(module.target), storage.rep
        x = settle(b, rep, _operand(b, storage, _FIRST, "shrink", storage.slots // count))
        if inverts:
            x = inverse(b, module, rep, x, 0 if lone else None)
        storage.store(b, storage.consecutive(Address(_RESULT))[:count], x)
        limits = _settled(storage), _limits(storage, "shrink")
        module.promise(name, Round("inverse" if inverts else "sum", storage, count, limits))
        return b.finish(name, [_RESULT, _FIRST])

    return module.subroutine(name, build)


def _settled(storage: Storage) -> Limits:
    return Limits(storage.rep.register_bounds, storage.rep.contract)


def _limits(storage: Storage, tidying: str) -> Limits:
    rep, (limb, whole) = storage.rep, sum_limits(storage, tidying)
    if tidying == "carry" and not rep.split:
        # A hair narrower, so that the carried top limb is seen to fit from the limbs' bounds alone.
        margin = 4 * limb.magnitude << rep.radix * max(0, rep.limbs - 2)
        whole = Interval(whole.low + margin, whole.high - margin) if 8 * margin < whole.high else whole
    return Limits([limb] * rep.limbs, whole)


def _small_limits(storage: Storage) -> Limits:
    rep, whole = storage.rep, small_addends(storage.rep)
    lower = [signed(rep.radix + 4 if rep.split else 32)] * (rep.limbs - 1)
    return Limits([*lower, top_bound(whole, lower, rep.radix)], whole)


def _product_contract(storage: Storage, variant: Multiplying, columns: Sequence[Value]) -> Round:
    rep, sides = storage.rep, (variant.left, variant.right)
    wraps = not rep.split and not variant.carried
    limits = [_limits(storage, tidying) for tidying in sides]
    for side in (side for side, tidying in enumerate(sides) if tidying == "none"):
        limbs = [signed(32 - variant.karatsuba) if wraps else rep.digit] * rep.limbs
        limits[side] = Limits(limbs, rep.weighed(limbs) if wraps else limits[side].whole)
    left, right = (rep.contract if how == "shrink" else x.whole for how, x in zip(sides, limits, strict=True))
    bounds = [signed(64) if wraps else column.bound for column in columns]
    result = Limits([*bounds, *[point(0)] * (2 * rep.limbs - len(bounds))], left.times(right), True)
    return Round("product", storage, storage.slots // variant.spread, [result, *limits], sides, wraps)


def _method(rep: Representation) -> Method:
    return Method("schoolbook", default_rows_per_pass(rep))


def _operand(
    b: Builder, storage: Storage, pointer: Scalar, tidying: str, spread: int = 1, exact: bool = False
) -> Number:
    """With `exact`, an operand that needs no tidying has carried limbs."""
    limb, whole = sum_limits(storage, tidying)
    bounds = [storage.rep.digit if exact and tidying == "none" else limb] * storage.rep.limbs
    places = storage.consecutive(Address(pointer), False, spread)
    return Number(tuple(storage.load(b, places, bounds, tidying != "none")), whole)


def _product(b: Builder, storage: Storage, variant: Multiplying) -> Sequence[Value]:
    rep = replace(storage.rep, spread=variant.spread)
    x, y = (
        tidy(b, storage.rep, _operand(b, storage, pointer, tidying, rep.spread, variant.carried), tidying)
        for pointer, tidying in ((_FIRST, variant.left), (_SECOND, variant.right))
    )
    factors = spread_out(b, rep, x).limbs
    columns: Sequence[Value]
    if not rep.split and not variant.carried:
        columns = wrapping_product(b, factors, y.limbs, variant.karatsuba)
    else:
        rows = [Row(j, j, factors, multiplier) for j, multiplier in enumerate(y.limbs)]
        columns = run_rows(b, rep, (), rows, 0, default_rows_per_pass(rep))
    whole = x.whole.times(y.whole)
    columns = columns_of(b, rep, Number(tuple(columns), whole))
    # Past these there is only the product of the zero that pads an odd number of limbs.
    columns = columns[: 2 * rep.limbs]
    if not variant.carried:
        return columns
    top = 2 * rep.limbs - 1
    *lower, carried = relieve(b, rep, [*columns, *[b.zero] * top][:top])
    carried = b.add(carried, columns[top]) if len(columns) > top else carried
    # Spread, the top column has the bound of the full one that shares its register.
    return [*lower, b.assume(carried, top_bound(whole, [column.bound for column in lower], rep.radix))]
