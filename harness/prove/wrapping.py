"""Proves and follows routines that give a product of two sums, plus a third sum, in whole words.

A result that wraps is right only modulo a power of two. Its caller's proof therefore keeps the integer that
it stands for, as a polynomial in earlier results, and takes the words for that integer once its bounds fit.
"""

from collections.abc import Sequence
from functools import reduce
from operator import mul

from ..errors import NotProved
from .algebra import Algebra, Polynomial
from .combinations import Stored, Sum, bounds_within
from .contracts import Combination, Linear
from .forms import Atom, Atoms, Number, exactly
from .integers import Case, weighed
from .kernels import Buffer, Trial
from .layouts import Layout
from .subject import Subject
from .terms import Term


def prove_combination(subject: Subject, address: int, contract: Combination) -> int:
    """Gives the stack that it uses."""
    result, *operands = contract.layouts
    buffers = [Buffer("r", result, True), *(Buffer(chr(ord("a") + i), x) for i, x in enumerate(operands))]
    trial = Trial(subject, buffers, in_place=True)
    prover = trial.prover
    stack = trial.run(address)
    if contract.wraps:
        _prove_wrapped(prover.integers(), contract, trial.outputs[0].limbs(result.places[0][0][0]))
    else:
        prover.expect([[_residue(prover.algebra, contract, prover.variables)]])
        trial.prove_output(0)
    return stack


def _prove_wrapped(case: Case, contract: Combination, words: Sequence[Term]) -> None:
    """The carries cancel first. What is left is in the factors' words, which are then multiplied out."""
    result, *layouts = contract.layouts
    bits, given = 8 * result.size, weighed(case.numbers.read(words, 64, False), result.shape.positions)
    operands = [weighed(case.variable(at)[1], layout.shape.positions) for at, layout in enumerate(layouts)]
    error = case.numbers.residue(_integer(case.atoms, contract, operands).plus(given, -1), bits)
    expanded = case.atoms.expand(error)
    if any(coefficient % (1 << bits + expanded.scale) for coefficient in expanded.form.values()):
        raise NotProved(f"it may differ from its contract modulo 2^{bits}")


class Integers:
    """The integers that one kernel's stored numbers stand for."""

    def __init__(self, algebra: Algebra) -> None:
        self._algebra, self._atoms = algebra, Atoms()
        self._numbers: dict[Stored, Number] = {}
        self._wrapped: dict[Stored, int] = {}  # with the bytes that memory has of each

    def result(self, contract: Combination, sums: Sequence[Sum]) -> Stored:
        """Raises NotProved unless the operands are within the contract."""
        layout, *layouts = contract.layouts
        operands = [
            self._operand(total, layouts[at], contract.takes_wrapped(at)) for at, total in enumerate(sums)
        ]
        value = _residue(self._algebra, contract, [x for x, _ in operands])
        shape = layout.shape
        if not contract.wraps:
            return Stored(shape.positions, shape.limb_bounds, shape.value_bounds, value)
        number = _integer(self._atoms, contract, [x for _, x in operands])
        if number.low >= 0 and number.high >> 8 * layout.size == 0:
            limbs = [(0, min(number.high >> at, (1 << 64) - 1)) for at in shape.positions]
            stored = Stored(shape.positions, limbs, (number.low, number.high), value)
        else:
            # With no positions, nothing else can take it for a number.
            stored = Stored((), (), (number.low, number.high), value)
            self._wrapped[stored] = layout.size
        self._numbers[stored] = number
        return stored

    def _operand(self, total: Sum, layout: Layout, may_wrap: bool) -> tuple[Polynomial, Number]:
        if not total:
            return self._algebra.zero, exactly(0)
        if len(total) > 1 or total[0][1] != 1:
            raise NotProved("it is not one stored number")
        stored = total[0][0]
        if stored not in self._wrapped:
            bounds_within(total, layout.shape)
        elif not may_wrap or self._wrapped[stored] != layout.size:
            raise NotProved("it may have wrapped")
        if stored not in self._numbers:
            low, high = stored.value_bounds
            self._numbers[stored] = exactly(low) if low == high else self._atoms.new(Atom(low, high))
        return stored.value, self._numbers[stored]


def _integer(atoms: Atoms, contract: Combination, operands: Sequence[Number]) -> Number:
    def tightened(number: Number) -> Number:
        plain = atoms.bounded(number.form)
        return number.within(plain.low, plain.high)

    def summed(linear: Linear) -> Number:
        total = exactly(linear[-1])
        for coefficient, operand in zip(linear, operands, strict=False):
            total = total.plus(operand, coefficient)
        return total

    factors = [tightened(summed(factor)) for factor in contract.factors]
    return tightened(summed(contract.terms).plus(reduce(Number.times, factors) if factors else exactly(0)))


def _residue(algebra: Algebra, contract: Combination, operands: Sequence[Polynomial]) -> Polynomial:
    def summed(linear: Linear) -> Polynomial:
        return algebra.combination(list(zip((*operands, algebra.one), linear, strict=True)))

    if not contract.factors:
        return summed(contract.terms)
    product: Polynomial = reduce(mul, map(summed, contract.factors))
    return product * pow(2, -contract.shift, algebra.prime) + summed(contract.terms)
