"""Products of numbers, and their reduction to single width.

A schoolbook product in Montgomery form makes no code at first. It is a list of rows, which sums pass along,
so that `reduce` can interleave them with its own steps and keep few columns alive. Karatsuba and the looped
method give columns instead. For a prime that folds, the product comes back single width, and `reduce` has
nothing to do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap, zip_longest

from ...schedule.decisions import Decisions
from ...target import KARATSUBAS
from ..builder import Builder
from ..carry import carry_limbs
from ..folding.method import cheapest_method, folded_product, karatsuba_shape, method_price
from ..folding.weighted import has_one_multiplier
from ..interval import Interval, point, signed, total, unsigned
from ..ir import Value
from ..karatsuba import Ring, Sums
from ..karatsuba import karatsuba as karatsuba_product
from ..number import Number, Representation, Row, columns_of, constant_number, scaled_constant
from .columnwise import column_room, reduce_by_columns, suits_columns
from .linear import biased, tidy_to_store
from .looped import looped_product, looped_steps
from .montgomery import default_rows_per_pass, quick_steps, reduced_bound, run_rows
from .words import regroup

# Past this many limbs unrolled code overflows the instruction cache, and is slow to compile as C.
MAX_UNROLLED_LIMBS = 24
_RESIDUE_STEPS = 2


@dataclass(frozen=True)
class Method:
    """The last two are for a prime that folds: the method for squares, and `summed_halves`'s choice."""

    name: str
    rows_per_pass: int
    squaring: str = "schoolbook"
    nested: bool = True


def schoolbook(rep: Representation) -> Method:
    return Method("schoolbook", default_rows_per_pass(rep))


def choose_method(rep: Representation, decisions: Decisions) -> Method:
    if rep.folds:
        product, square = (_folded_method(rep, decisions, key) for key in ("method", "squaring"))
        # With two multipliers a product waits on their latency instead.
        usual = "nested" if has_one_multiplier(rep.target) else "apart"
        sums = decisions.choose("halves", usual, ("nested", "apart")) if rep.split else usual
        return Method(product, 1, square, sums == "nested")
    allowed = _montgomery_methods(rep)
    # Columns that outnumber the registers go through memory anyway, so Karatsuba's cost little more.
    long = "karatsuba" in allowed and default_rows_per_pass(rep) > 1
    default = "refined karatsuba 2" if long else "schoolbook"
    default = "looped" if rep.limbs > MAX_UNROLLED_LIMBS else default
    name = decisions.choose("method", rep.method if rep.method in allowed else default, allowed)
    rows = rep.target.registers // 4 if name == "looped" else 2 if long else default_rows_per_pass(rep)
    return Method(name, decisions.choose_number("rows per pass", rows, range(1, 17)))


def _folded_method(rep: Representation, decisions: Decisions, key: str) -> str:
    square, allowed = key == "squaring", ["schoolbook", *KARATSUBAS]
    fits = rep.method and method_price(rep, rep.method, square)
    name = decisions.choose(key, rep.method if fits else cheapest_method(rep, square), allowed)
    if not method_price(rep, name, square):
        raise decisions.illegal(key, f"the limbs leave {name!r} no room")
    return name


def takes_method(rep: Representation, name: str) -> bool:
    return bool(method_price(rep, name, False)) if rep.folds else name in _montgomery_methods(rep)


def _montgomery_methods(rep: Representation) -> list[str]:
    """Nothing is reduced before the whole product is known, so no form that folds is allowed."""
    allowed = ["schoolbook", "looped"]
    if not rep.split and rep.spread == 1 and rep.limbs > 1:
        allowed += ["karatsuba", *(name for name in KARATSUBAS if name.startswith(("plain", "refined")))]
    return allowed


def multiply(b: Builder, rep: Representation, method: Method, x: Number, y: Number) -> Number:
    """The product may keep its rows, for `reduce` to interleave with its own."""
    if rep.folds:
        return folded_product(b, rep, x, y, method.squaring if x is y else method.name, method.nested)
    if excess := rep.scale_limbs * rep.radix - rep.scale_bits:
        x = _shifted_up(b, rep, x, excess)
    whole = x.whole.times(y.whole)
    multipliers = columns_of(b, rep, y)[: rep.limbs] if rep.spread == 2 else list(y.limbs)
    columns = None
    if method.name == "looped":
        columns = looped_product(b, rep, x.limbs, multipliers, method.rows_per_pass)
    elif x is y and rep.spread == 1:
        return square_rows(b, rep, method, x)
    elif method.name != "schoolbook":
        columns = _karatsuba(b, rep, x.limbs, y.limbs, method.name)
    if columns is not None:
        return Number(columns, whole)
    return Number((), whole, tuple(Row(j, j, x.limbs, digit) for j, digit in enumerate(multipliers)))


def multiplied_out(b: Builder, rep: Representation, method: Method, x: Number) -> Number:
    if not x.rows:
        return x
    return Number(run_rows(b, rep, x.limbs, x.rows, 0, method.rows_per_pass), x.whole)


def widen(b: Builder, rep: Representation, x: Number) -> Number:
    """The same element at the scale of a product."""
    return Number((*[b.zero] * rep.scale_limbs, *x.limbs), x.whole.scaled(1 << rep.radix * rep.scale_limbs))


def reduce(b: Builder, rep: Representation, method: Method, x: Number) -> Number:
    """A product, or a sum of them, as a single-width number whose limbs may be still to carry."""
    if "karatsuba" in method.name and column_room(rep):
        x = multiplied_out(b, rep, method, x)  # a square has rows even then
    if method.name != "looped" and suits_columns(rep, x):
        return reduce_by_columns(b, rep, x)
    return reduce_by_rows(b, rep, method, x)


def reduce_by_rows(b: Builder, rep: Representation, method: Method, x: Number) -> Number:
    if rep.folds:
        return x
    if rep.scale != "plain":
        return _divide(b, rep, method, x, rep.scale_limbs)
    if method.name != "looped":
        return _divide(
            b, rep, method, _by_residues(b, rep, multiplied_out(b, rep, method, x)), _RESIDUE_STEPS
        )
    # A table of residues grows with the square of the limbs, so divide by R and multiply by it again.
    lanes = replace(rep, scale="lanes")
    divided = tidy_to_store(b, lanes, reduce(b, lanes, method, x))
    restore = constant_number(b, lanes, scaled_constant(lanes, 1 << lanes.scale_bits), "r_squared")
    return reduce(b, lanes, method, multiply(b, lanes, method, divided, restore))


def rescaled(b: Builder, rep: Representation, x: Number, bits: int) -> Number:
    """x * 2^bits modulo p, with its limbs still to carry."""
    if rep.folds:
        if not bits:
            return x
        factor = constant_number(b, rep, pow(2, bits, rep.prime), "rescale")
        return folded_product(b, rep, tidy_to_store(b, rep, x), factor, "schoolbook")
    steps = len(x.limbs)
    multiple = pow(2, bits + rep.radix * steps, rep.prime)
    limbs = constant_number(b, rep, multiple, "rescale").limbs
    start, rows = (
        (x.limbs, []) if multiple == 1 else ((), [Row(j, j, limbs, limb) for j, limb in enumerate(x.limbs)])
    )
    columns = run_rows(b, rep, start, rows, steps, default_rows_per_pass(rep))
    return Number(columns, reduced_bound(rep, x.whole.scaled(multiple), steps))


def _divide(b: Builder, rep: Representation, method: Method, x: Number, steps: int) -> Number:
    quick = 0 if method.name == "looped" else quick_steps(rep, x.whole, steps)
    whole = reduced_bound(rep, x.whole, steps, quick)
    if method.name == "looped" and steps >= method.rows_per_pass:
        columns = multiplied_out(b, rep, method, x).limbs
        columns, steps = looped_steps(b, rep, columns, steps, method.rows_per_pass)
        x = Number(columns, x.whole)
    elif rep.spread == 2 and 3 * rep.registers + 4 <= rep.target.registers:
        # A short number is all latency. Interleaved products would queue between its quotient digits.
        x = multiplied_out(b, rep, method, x)
    limbs = run_rows(b, rep, x.limbs, x.rows, steps, method.rows_per_pass, quick)
    return Number((*limbs, *[b.zero] * (rep.registers - len(limbs))), whole)


def _by_residues(b: Builder, rep: Representation, x: Number) -> Number:
    """x * 2^(radix * _RESIDUE_STEPS), with each high limb's weight replaced by its residue modulo p."""
    addend = -(x.whole.low // rep.prime) * rep.prime if rep.split else 0
    count = x.whole.plus(point(addend)).magnitude.bit_length() // rep.radix + 1
    digit = unsigned(rep.radix)
    limbs, rows, parts = [b.zero] * _RESIDUE_STEPS, [], []
    for k, limb in enumerate(carry_limbs(b, x, rep.radix, count, digit, addend), _RESIDUE_STEPS):
        weight = 1 << rep.radix * k
        if weight < rep.prime:
            limbs.append(limb)
        else:
            weight %= rep.prime
            rows.append(Row(0, 0, constant_number(b, rep, weight, f"fold{k}_").limbs, limb))
        parts.append(limb.bound.scaled(weight))
    return Number(tuple(limbs), total(parts), tuple(rows))


def _shifted_up(b: Builder, rep: Representation, x: Number, bits: int) -> Number:
    """Makes up for a scale that is not a whole number of limbs. It is free on a number still in words."""
    pieces, width = x.words, 64
    if not pieces:
        x = biased(b, rep, x, -(min(x.whole.low, 0) // rep.prime) * rep.prime)
        count = x.whole.high.bit_length() // rep.radix + 1
        pieces, width = carry_limbs(b, x, rep.radix, count, unsigned(rep.radix)), rep.radix
    whole = x.whole.scaled(1 << bits)
    return Number(regroup(b, pieces, width, rep.radix, whole, bits), whole)


def square_rows(b: Builder, rep: Representation, method: Method, x: Number) -> Number:
    whole = Interval(0, x.whole.magnitude**2)
    diagonal = tuple(Row(j, 2 * j, (limb,), limb) for j, limb in enumerate(x.limbs))
    if all(limb.bound.scaled(2).within(rep.factor) for limb in x.limbs):
        crossed = (
            Row(j, 2 * j + 1, x.limbs[j + 1 :], b.shift_left(limb, 1)) for j, limb in enumerate(x.limbs)
        )
        return Number((), whole, (*diagonal, *crossed))
    # A doubled limb would not fit the multiplier, so double the sums instead.
    rows = [Row(j, 2 * j + 1, x.limbs[j + 1 :], limb) for j, limb in enumerate(x.limbs)]
    sums = run_rows(b, rep, (), rows, 0, method.rows_per_pass)
    if all(rep.column_fits(column.bound.scaled(2)) for column in sums):
        return Number(tuple(b.shift_left(column, 1) for column in sums), whole, diagonal)
    return Number(sums, whole, (*diagonal, *rows))


def column_bounds(x: Sequence[Interval], y: Sequence[Interval]) -> list[Interval]:
    """Of a product by a multiplier that does not split."""
    return [
        total(x[i].times(y[k - i]) for i in range(len(x)) if 0 <= k - i < len(y))
        for k in range(len(x) + len(y) - 1)
    ]


def _karatsuba(
    b: Builder, rep: Representation, x: Sequence[Value], y: Sequence[Value], name: str
) -> tuple[Value, ...] | None:
    """Its sums may wrap: each column ends as the schoolbook one."""
    bounds = column_bounds([limb.bound for limb in x], [limb.bound for limb in y])
    form, levels = karatsuba_shape(name)
    levels = min(levels, 31 - max(limb.bound.magnitude for limb in (*x, *y)).bit_length())
    if len(x) != len(y) or levels < 1 or not all(map(rep.column_fits, bounds)):
        return None
    return tuple(map(b.assume, karatsuba_product(_wrapping_ring(b), x, y, levels, form == "refined"), bounds))


def wrapping_product(b: Builder, x: Sequence[Value], y: Sequence[Value], karatsuba: bool) -> list[Value]:
    """The columns modulo 2^64, by a multiplier that does not split.

    Karatsuba is one level, subtractive and refined. The caller sees that differences of limbs fit 32 bits.
    """
    if not karatsuba:
        return _convolution(b, x, y)
    half, difference = (len(x) + 1) // 2, _wrapping_ring(b).mix
    # Each product is added to what is there as it is made, which keeps few columns alive.
    low = _convolution(b, x[:half], y[:half])
    shared = [*low[:half], *_convolution(b, x[half:], y[half:], low[half:])]
    left = [*map(difference, x[:half], x[half:]), *x[len(x) - half : half]]
    right = list(map(difference, [*y[half:], b.zero], y[:half]))
    upper = _convolution(b, left, right, shared[half:])
    return [*shared[:half], *starmap(b.add, zip_longest(upper, shared, fillvalue=b.zero))]


def wrapping_square(b: Builder, x: Sequence[Value]) -> list[Value]:
    """The columns modulo 2^64, with each pair of limbs once. Twice a limb must fit 32 bits."""
    columns, rows = [b.zero] * (2 * len(x) - 1), b.target.registers // 4
    for first in range(0, len(x), rows):
        block = range(first, min(first + rows, len(x)))
        twice = {j: b.truncate(b.add(x[j], x[j]), signed(32)) for j in block if j < len(x) - 1}
        for k in range(2 * first, len(columns)):
            for j in (j for j in block if j <= k - j < len(x)):
                columns[k] = b.add(columns[k], b.mul(x[k - j], x[j] if k == 2 * j else twice[j]))
    return columns


def _convolution(
    b: Builder, x: Sequence[Value], y: Sequence[Value], start: Sequence[Value] = ()
) -> list[Value]:
    """A few rows at a time, whose multipliers stay in registers while the columns pass."""
    columns = [*start, *[b.zero] * (len(x) + len(y) - 1 - len(start))]
    rows = b.target.registers // 4
    for first in range(0, len(y), rows):
        for k in range(first, len(columns)):
            for j in range(max(first, k - len(x) + 1), min(first + rows, len(y), k + 1)):
                columns[k] = b.add(columns[k], b.mul(x[k - j], y[j]))
    return columns


def _wrapping_ring(b: Builder) -> Ring[Value, Value]:
    def difference(low: Value, high: Value) -> Value:
        return b.truncate(b.sub(low, high), signed(32))

    def convolution(x: Sequence[Value], y: Sequence[Value]) -> list[Value]:
        columns = [b.zero] * (len(x) + len(y) - 1)
        for j, multiplier in enumerate(y):
            for i, factor in enumerate(x):
                columns[i + j] = b.add(columns[i + j], b.mul(factor, multiplier))
        return columns

    return Ring(difference, convolution, Sums(b.add, b.sub, b.zero), subtractive=True)
