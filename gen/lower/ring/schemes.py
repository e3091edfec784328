"""The matrices of one step of a decomposition, modulo q.

A step multiplies two polynomials of k pieces by evaluating both, multiplying the values, and
interpolating. Only the evaluation is chosen. SymPy solves for the interpolation.
"""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from ...limb.karatsuba import factor_pairs
from ...spec.model import Split

Row = tuple[int, ...]
Matrix = tuple[Row, ...]


@dataclass(frozen=True)
class Scheme:
    """A step, transposed so that it multiplies a Toeplitz matrix of k by k blocks by a vector.

    `diagonals` takes the matrix's 2k - 1 diagonals to the matrix of each smaller product, `pieces` takes
    the vector's k pieces to its vector, and `results` takes those products to the k pieces of the result.
    """

    diagonals: Matrix
    pieces: Matrix
    results: Matrix


def centred(value: int, q: int) -> int:
    return (value + q // 2) % q - q // 2


def scaled(matrix: Iterable[Iterable[int]], factor: int, q: int) -> Matrix:
    return tuple(tuple(centred(entry * factor, q) for entry in row) for row in matrix)


@cache
def scheme(split: Split, q: int) -> Scheme:
    evaluation = _evaluation(split, q)
    diagonals = scaled(zip(*_interpolation(evaluation, q), strict=True), 1, q)
    # Rows that end in 1 have most in common, as operands.py needs. The results make up for it.
    leads = [next(filter(None, reversed(row))) for row in diagonals]
    monic = ([entry * pow(lead, -1, q) for entry in row] for lead, row in zip(leads, diagonals, strict=True))
    results = ([entry * lead for entry in row] for lead, row in zip(leads, evaluation, strict=True))
    return Scheme(
        scaled(monic, 1, q), tuple(row[::-1] for row in evaluation), scaled(zip(*results, strict=True), 1, q)
    )


def _evaluation(split: Split, q: int) -> Matrix:
    k = split.ways
    if split.method == "toom":
        powers = ([int(i == k - 1) if at is None else at**i for i in range(k)] for at in split.points)
        return scaled(powers, 1, q)

    def mix(a: Row, b: Row) -> Row:
        return tuple(map(operator.add, a, b))

    # Karatsuba in k ways is the limb level's on each two pieces, without the products that repeat.
    pieces = [tuple(int(i == j) for i in range(k)) for j in range(k)]
    factors = (x for two in combinations(pieces, 2) for (x,), _ in factor_pairs(mix, two, two, 1))
    return tuple(dict.fromkeys(factors))


def _interpolation(evaluation: Matrix, q: int) -> list[list[int]]:
    """Row r weighs the products so that a_i b_j counts once where i + j = r, and else not at all."""
    from sympy import GF  # Half a second that other specs should not pay.
    from sympy.polys.matrices import DomainMatrix

    k, count = len(evaluation[0]), len(evaluation)
    equations = [
        [*(row[i] * row[j] for row in evaluation), *(int(i + j == r) for r in range(2 * k - 1))]
        for i in range(k)
        for j in range(i, k)
    ]
    solved, pivots = DomainMatrix.from_list(equations, GF(q)).rref()
    assert tuple(pivots) == tuple(range(count)), "the spec's reader refuses points that do not interpolate"
    rows = solved.to_list()
    return [[int(rows[s][count + r]) for s in range(count)] for r in range(2 * k - 1)]
