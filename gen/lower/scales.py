"""Changes of scale, which every conversion between words and Montgomery form needs.

Each is a long multiplication or reduction, and a module has many conversions: two for each lane type, and two
for each encoding and storage. They differ only in how they load and store, so they share the arithmetic as a
subroutine, at the price of one trip through the frame.
"""

from collections.abc import Sequence
from functools import cache

from ..limb.builder import WORD, Builder
from ..limb.carry import product_share
from ..limb.interval import Interval, hull, unsigned
from ..limb.ir import Address, Function, Scalar, Table, Value
from ..limb.modular.montgomery import default_rows_per_pass, reduced_bound, run_rows
from ..limb.modular.multiply import Method, reduce, rescaled, schoolbook
from ..limb.modular.words import canonical, regroup
from ..limb.number import Number, Representation, Row
from ..unit.module import Module

_RESULT, _SOURCE, _FACTOR = (Scalar(name, pointer=True, exclusive=True) for name in ("r", "a", "c"))
# With fewer multiplications in a reduction, the trip through the frame would show in its time.
_MIN_MULTIPLICATIONS = 80
# No more than the sums that every `shrink` takes.
_MAX_EXCESS_BITS = 11


def shares_reduction(rep: Representation, method: Method | None = None) -> bool:
    """A schedule may give a conversion a `method` of its own."""
    long = rep.limbs**2 * (2 if rep.split else 1) >= _MIN_MULTIPLICATIONS
    return long and not rep.folds and rep.spread == 1 and method in (None, schoolbook(rep))


def shares_scaling(rep: Representation, method: Method | None = None) -> bool:
    """Only where the columns hold any factor's products. Elsewhere a known factor saves carries."""
    if not shares_reduction(rep, method):
        return False
    return rep.column_fits(product_share(rep, _limb(rep), rep.digit).scaled(2 * rep.limbs))


def shifts_cheaply(rep: Representation, x: Number, bits: int) -> bool:
    """Whether x * 2^bits passes p by so little that a shrink takes it back, for one row of products."""
    excess = x.whole.magnitude.bit_length() + bits - rep.prime.bit_length()
    return bits > 0 and excess <= _MAX_EXCESS_BITS and shares_reduction(rep)


def shifted(b: Builder, rep: Representation, x: Number, bits: int) -> Number:
    """x * 2^bits, for an x that was cut from words."""
    whole = x.whole.scaled(1 << bits)
    return Number(regroup(b, x.words, 64, rep.radix, whole, bits), whole)


def scaled(b: Builder, module: Module, rep: Representation, x: Number, bits: int) -> Number:
    """x * 2^bits modulo p, with its limbs still to carry."""
    if not shares_scaling(rep):
        return rescaled(b, rep, x, bits)
    count, name = len(x.limbs), f"scale_{len(x.limbs)}_limbs_of_{rep.radix}"

    def build() -> Function:
        b = Builder(module.target)
        b.store_vectors(Address(_RESULT), _product(b, rep, count))
        return b.finish(name, [_RESULT, _SOURCE, _FACTOR])

    routine = module.subroutine(name, build, f"r = a * c / 2^{rep.radix * count} modulo p, not yet carried.")
    factor, bounds = pow(2, bits + rep.radix * count, rep.prime), _product_bounds(rep, count)
    words = (digit % (1 << 64) for digit in rep.digits(factor, rep.limbs) for _ in range(module.target.lanes))
    result = b.buffer(len(bounds) * b.vector_bytes)
    b.call(routine, result, _passed(b, x, [_limb(rep)] * count), Address(Table("rescale", tuple(words))))
    whole = reduced_bound(rep, x.whole.scaled(factor), count, count - 2)
    return Number(tuple(b.load_vectors(result, bounds)), whole)


def element_words(b: Builder, module: Module, rep: Representation, x: Number) -> tuple[Value, ...]:
    """The canonical words of the element that a storable number stands for, if `shares_reduction`."""
    name = f"words_of_{rep.limbs}_limbs_of_{rep.radix}"
    bounds = [hull((rep.digit, bound)) for bound in rep.register_bounds]

    def build() -> Function:
        b = Builder(module.target)
        x = Number(tuple(b.load_vectors(Address(_SOURCE), bounds)), rep.value_bounds)
        x = reduce(b, rep, schoolbook(rep), x)
        b.store_vectors(Address(_RESULT), canonical(b, rep, x, 64, rep.words))
        return b.finish(name, [_RESULT, _SOURCE])

    routine = module.subroutine(name, build, f"r = a / 2^{rep.scale_bits} modulo p, as canonical words.")
    assert x.whole.within(rep.value_bounds)
    result = b.buffer(rep.words * b.vector_bytes)
    b.call(routine, result, _passed(b, x, bounds))
    return tuple(b.load_vectors(result, [WORD] * rep.words))


def _limb(rep: Representation) -> Interval:
    """Of a number that was cut from words, or else carried."""
    return hull((rep.digit, unsigned(rep.radix)))


def _product(b: Builder, rep: Representation, count: int) -> tuple[Value, ...]:
    """All steps but the last two are quick ones."""
    factor = tuple(b.load_vectors(Address(_FACTOR), rep.limb_bounds(Interval(0, rep.prime))))
    limbs = b.load_vectors(Address(_SOURCE), [_limb(rep)] * count)
    rows = [Row(j, j, factor, limb) for j, limb in enumerate(limbs)]
    return run_rows(b, rep, (), rows, count, default_rows_per_pass(rep), count - 2)


@cache
def _product_bounds(rep: Representation, count: int) -> tuple[Interval, ...]:
    return tuple(column.bound for column in _product(Builder(rep.target), rep, count))


def _passed(b: Builder, x: Number, bounds: Sequence[Interval]) -> Address:
    assert all(limb.bound.within(bound) for limb, bound in zip(x.limbs, bounds, strict=True))
    place = b.buffer(len(x.limbs) * b.vector_bytes)
    b.store_vectors(place, x.limbs)
    return place
