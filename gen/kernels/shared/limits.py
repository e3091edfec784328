"""The widest operands that each kind of shared round takes.

A shared subroutine is built once for all its callers, so it cannot follow the bounds of any one.
`routines.py` builds it for these limits, and `demands.py` picks for each round a variant whose limits its
operands keep.
"""

from ...field.dag import MAX_WEIGHT
from ...limb.carry import product_share
from ...limb.interval import Interval, point, signed, unsigned
from ...limb.modular.columnwise import addend_room, column_room, product_room
from ...limb.modular.montgomery import quick_multiple
from ...limb.number import Representation, top_bound
from ...unit.contracts import Limits
from ...unit.storage import Storage


def sum_limits(storage: Storage, tidying: str) -> tuple[Interval, Interval]:
    """The limbs and the value that a single-width operand may have, before that tidying."""
    rep = storage.rep
    if tidying == "none":
        return (rep.digit if rep.split else signed(32)), storage.factors
    limb = (
        signed(32) if storage.halves else Interval(-2 * MAX_WEIGHT << rep.radix, 2 * MAX_WEIGHT << rep.radix)
    )
    most = 2 * MAX_WEIGHT * rep.value_bounds.high
    return limb, storage.factors if tidying == "carry" else Interval(-most, most)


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
        spare = p * scale // 4 if not rep.split or rep.value_bounds.high > 3 * p else -1
        return Interval(-spare, spare)
    if column_room(rep):
        return product_room(rep)
    # The reduction adds up to p; so does the bias that an unsigned result needs, if there is room for it.
    least = rep.value_bounds.low if not rep.split else -p if rep.value_bounds.high > 3 * p else 0
    most = rep.value_bounds.high - p + (least if rep.split else 0)
    return Interval(least, most - most // 16).scaled(scale)  # quick steps add a little more


def small_addends(rep: Representation) -> Interval:
    """The addends that join the columns of a reduction with no carry of their own."""
    if rep.split:
        return Interval(-4, 4).scaled(rep.value_bounds.high)
    return addend_room(rep) if column_room(rep) else point(0)


def result_limits(storage: Storage) -> Limits:
    return Limits(storage.rep.register_bounds, storage.rep.value_bounds)


def operand_limits(storage: Storage, tidying: str) -> Limits:
    rep, (limb, whole) = storage.rep, sum_limits(storage, tidying)
    if tidying == "carry" and not rep.split:
        # A hair narrower, so that the carried top limb is seen to fit from the limbs' bounds alone.
        margin = 4 * limb.magnitude << rep.radix * max(0, rep.limbs - 2)
        whole = Interval(whole.low + margin, whole.high - margin) if 8 * margin < whole.high else whole
    return Limits([limb] * rep.limbs, whole)


def small_limits(storage: Storage) -> Limits:
    rep, whole = storage.rep, small_addends(storage.rep)
    lower = [signed(rep.radix + 4 if rep.split else 32)] * (rep.limbs - 1)
    return Limits([*lower, top_bound(whole, lower, rep.radix)], whole)
