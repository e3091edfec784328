"""A round of four Montgomery products as a subroutine, for the kernels in slots to share.

A few such kernels in straight-line code outgrow the micro-op cache, and lose more by that than by the calls.
The routine bounds the product of its factors' weights, not each weight, so that one serves almost every
round. A weight counts stored elements.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from ..limb.builder import Builder
from ..limb.carry import carry
from ..limb.interval import Interval, hull, point
from ..limb.ir import Address, Function, Scalar, Value
from ..limb.modular.linear import combine, tidy
from ..limb.modular.montgomery import quick_multiple, reduced_bound
from ..limb.modular.multiply import Method, column_bounds, multiply, reduce
from ..limb.number import Number, Representation
from ..unit.module import Module
from ..unit.storage import Storage
from .mixing import Bounds

_MAX_LIGHT_WEIGHT = 64


@dataclass(frozen=True)
class Product:
    """`results` bounds each slot of what the routine stores."""

    routine: str
    results: tuple[Bounds, ...]


def allows_shared_product(storage: Storage) -> bool:
    return storage.halves and not storage.rep.folds and storage.rep.scale == "lanes"


def shared_product(
    module: Module,
    storage: Storage,
    method: Method,
    pairs: Sequence[tuple[Bounds, Bounds]],
    stored: Sequence[bool],
) -> Product:
    """Each slot has two factors that need no tidying. A result that is not `stored` may be larger."""
    rep = storage.rep
    weight = light_weight(rep)
    while weight < max(_weight(rep, x) * _weight(rep, y) for x, y in pairs):
        weight *= 2
    steps = rep.scale_limbs
    # A quick step never lowers the bound, so this holds however many the routine takes.
    products = (x.whole.times(y.whole).plus(point(_centring(rep))) for x, y in pairs)
    wholes = [reduced_bound(rep, whole, steps, max(0, steps - 2)) for whole in products]
    shrinks = not all(map(Interval.within, wholes, (rep.value_bounds if s else _loose(rep) for s in stored)))
    if shrinks:
        wholes = [rep.value_bounds] * len(pairs)
    words = [storage.name, f"weight{weight}"]
    if method != Method("schoolbook", 1):
        words += [*method.name.split(), f"by{method.rows_per_pass}"]
    name = "_".join(["round", *words, *(["shrinking"] if shrinks else [])])
    summary = f"r = a * b modulo p in each slot, where the factors' weights multiply to at most {weight}."
    routine = module.subroutine(name, lambda: _function(name, storage, method, weight, shrinks), summary)
    return Product(routine, tuple(Bounds(rep.limb_bounds(whole), whole) for whole in wholes))


def _centring(rep: Representation) -> int:
    """A reduction adds from 0 to p. After this multiple of p, it adds from -p / 2 to p / 2."""
    return -rep.prime << rep.scale_bits - 1


def _loose(rep: Representation) -> Interval:
    return rep.value_bounds.scaled(2).meet(rep.capacity)


def _weight(rep: Representation, x: Bounds) -> int:
    pairs = zip((*x.limbs, x.whole), (*rep.register_bounds, rep.value_bounds), strict=True)
    return max(-(-bound.magnitude // unit.magnitude) for bound, unit in pairs)


def _around_zero(magnitude: int) -> Interval:
    return Interval(-magnitude, magnitude)


@cache
def light_weight(rep: Representation) -> int:
    """The most for which no column needs a carry before the end."""
    widest = hull(column_bounds(rep.register_bounds, rep.register_bounds)).magnitude
    digits = (rep.digits(multiple, rep.limbs) for multiple in (rep.prime, quick_multiple(rep)))
    share = max(sum(map(abs, own)) for own in digits) << rep.radix
    weights = range(1, _MAX_LIGHT_WEIGHT + 1)
    return max((w for w in weights if rep.column_fits(_around_zero(w * widest + share))), default=1)


class _Narrowing(Builder):
    """Knows a closer bound for some products than their factors' bounds give."""

    products: dict[tuple[Value, Value], Interval]

    def mul(self, a: Value, b: Value) -> Value:
        product = super().mul(a, b)
        return self.assume(product, self.products.get((a, b), product.bound))


def _function(name: str, storage: Storage, method: Method, weight: int, shrinks: bool) -> Function:
    rep = storage.rep
    b, units = _Narrowing(rep.target), [bound.magnitude for bound in rep.register_bounds]
    result, *pointers = (Scalar(letter, pointer=True) for letter in "rab")
    limits = [_around_zero(weight * unit).meet(rep.factor) for unit in units]
    x, y = (
        Number(tuple(storage.load(b, [Address(pointer)], limits, False)), rep.value_bounds.scaled(weight))
        for pointer in pointers
    )
    b.products = {
        (first, second): _around_zero(weight * first_unit * second_unit)
        for first, first_unit in zip(x.limbs, units, strict=True)
        for second, second_unit in zip(y.limbs, units, strict=True)
    }
    product = multiply(b, rep, method, x, y)
    whole = _around_zero(weight * rep.value_bounds.magnitude**2)
    digits = (b.constant(digit, "centring") for digit in rep.digits(_centring(rep), 2 * rep.limbs))
    terms = Number(product.limbs, whole, product.rows), Number(tuple(digits), point(_centring(rep)))
    reduced = reduce(b, rep, method, combine(b, rep, [(1, term) for term in terms]))
    if shrinks:
        reduced = tidy(b, rep, reduced, "shrink")
    else:
        reduced = carry(b, rep, Number(reduced.limbs, reduced.whole.meet(_loose(rep))))
    b.store_vectors(Address(result), storage.packed(b, reduced.limbs))
    return b.finish(name, [result, *pointers])
