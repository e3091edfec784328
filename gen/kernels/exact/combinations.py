"""Combinations as routines on memory. Each reads all its operands before it writes its result.

Steps that differ only in their operands' bounds mostly need the same instructions. So the bounds are first
widened as far as that costs nothing, and the steps then share one routine.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from ...limb.builder import Builder
from ...limb.exact.combination import Combination, Linear, combine
from ...limb.exact.number import FULL_RADIX, ExactRepresentation
from ...limb.exact.remainder import remainder_steps
from ...limb.interval import Interval
from ...limb.ir import Address, Function, Scalar
from ...limb.number import Number
from ...unit.contracts import Combines
from ...unit.module import Module

_LETTERS = "abcdefg"


def widened(rep: ExactRepresentation, shape: Combination) -> Combination:
    """What is subtracted keeps the bound that its multiple of p was chosen for."""
    bounded = [*shape.factors, *([] if shape.wraps else [shape.terms])]
    uses = [[linear.coefficients[at] for linear in bounded] for at in range(len(shape.sizes))]
    fulls = [(1 << FULL_RADIX * size) - 1 for size in shape.sizes]
    limits = [most if any(use) else full for most, use, full in zip(shape.limits, uses, fulls, strict=True)]
    # Where a whole product is reduced, it takes all the room.
    raised = [
        at
        for at, use in enumerate(uses)
        if shape.sizes[at] >= rep.limbs and min(use, default=0) >= 0 and any(use[: len(shape.factors) or 1])
    ]

    def up_to(most: int) -> Combination:
        wider = (max(old, min(most, fulls[at])) if at in raised else old for at, old in enumerate(limits))
        return replace(shape, limits=tuple(wider))

    # Six bits of a bound are enough to tell the cases apart.
    work, most = _work(rep, shape), 0
    top = bisect_left(
        range(max(fulls).bit_length() + 1), True, key=lambda k: _work(rep, up_to((1 << k) - 1)) != work
    )
    for bit in reversed(range(max(top - 6, 0), top)):
        most += (_work(rep, up_to(most + (1 << bit) - 1)) == work) << bit
    return up_to(most - 1)


def _work(rep: ExactRepresentation, shape: Combination) -> list[int]:
    """What the length of its code depends on."""
    sizes = [
        rep.count(Interval(0, factor.most(shape.limits)))
        for factor in shape.factors[: 2 * (len(shape.factors) - 1)]
    ]
    if shape.wraps:
        return sizes
    most = shape.shortened_most(rep) + shape.terms.most(shape.limits)
    # A square doubles its operand first, if the top bit is free.
    squares = len(shape.factors) == 2 and shape.factors[0] == shape.factors[1] and not rep.excess
    doubles = squares and shape.product_most >> 2 * rep.scale_bits - 2 == 0
    return [*sizes, doubles, rep.count(Interval(0, most)), *remainder_steps(rep, most)]


def result_words(rep: ExactRepresentation, shape: Combination) -> int:
    return shape.wraps or rep.limbs


def perform_combination(
    b: Builder, rep: ExactRepresentation, shape: Combination, result: Address, operands: Sequence[Address]
) -> None:
    wholes = (Interval(0, limit) for limit in shape.limits)
    numbers = [
        Number(tuple(b.load_vectors(address, rep.limb_bounds(whole))), whole)
        for address, whole in zip(operands, wholes, strict=True)
    ]
    b.store_vectors(result, combine(b, rep, shape, numbers))


def combination_routine(module: Module, rep: ExactRepresentation, shape: Combination) -> str:
    """Takes the result, and then the operands."""
    shift = 0 if shape.wraps else rep.scale_bits
    name = f"combine__{hashlib.sha256(repr((shape, shift)).encode()).hexdigest()[:12]}"

    def build() -> Function:
        b, pointers = (
            Builder(rep.target),
            [Scalar(n, pointer=True) for n in "r" + _LETTERS[: len(shape.sizes)]],
        )
        result, *operands = map(Address, pointers)
        perform_combination(b, rep, shape, result, operands)
        module.promise(name, Combines(shape, rep.prime, shift))
        return b.finish(name, pointers)

    return module.subroutine(name, build, _summary(rep, shape, shift), _title(shape))


def _summary(rep: ExactRepresentation, shape: Combination, shift: int) -> str:
    def spelled(linear: Linear) -> str:
        terms = [(c, x) for c, x in zip(linear.coefficients, _LETTERS, strict=False) if c]
        terms += [(linear.constant // rep.prime, "p")] if linear.constant else []
        text = " ".join(f"{'-' if c < 0 else '+'} {_multiple(abs(c))}{x}" for c, x in terms)
        return text.removeprefix("+ ")

    product = " * ".join(f"({text})" if " " in text else text for text in map(spelled, shape.factors))
    parts = [product and product + (f" / 2^{shift}" if shift else ""), spelled(shape.terms)]
    modulus = f"2^{FULL_RADIX * shape.wraps}" if shape.wraps else "p"
    return f"r = {' + '.join(filter(None, parts)).replace('+ -', '-')} modulo {modulus}."


def _multiple(size: int) -> str:
    bits = ((size & -size).bit_length() - 1) // FULL_RADIX * FULL_RADIX
    return (f"{size >> bits} " if size >> bits > 1 else "") + (f"2^{bits} " if bits else "")


def _title(shape: Combination) -> str:
    kind = "sum"
    if shape.factors:
        kind = "wide" if len(shape.factors) == 1 else "square" if len(set(shape.factors)) == 1 else "product"
    return f"{'unreduced' if shape.wraps else 'reduced'}_{kind}"
