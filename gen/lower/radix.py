"""Chooses a radix: the largest, and so the fewest limbs, whose columns need no carries on the way.

A product's cost grows with the square of the limbs, but each bit more in a limb takes two of a column's spare
bits. How many a column needs depends on how many products the formulas sum before they reduce.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil

from ..errors import UserError
from ..field.dag import Dag, Input, Product, Reduce, Sum, linear_forms
from ..field.defer import defer_reductions
from ..kernels.shared.demands import bilinear_load
from ..limb.interval import Interval, total
from ..limb.modular.multiply import MAX_UNROLLED_LIMBS, takes_method
from ..limb.modular.words import nearly_canonical
from ..limb.number import Representation, Scale
from ..schedule.decisions import Decisions
from ..spec.model import Spec
from ..target import MIN_RADIX, Target
from ..unit.storage import MAX_HALF_RADIX
from .folding import choose_folding

# For `sums_only`. A column has room for two limbs, a bias and a carry.
SUM_RADIX = 60
# Past this many products in a column, carrying costs less than still more limbs would.
_MAX_LOAD = 128
# Three levels of Karatsuba in a tower sum eight limbs, and the difference of two such must fit 32 bits.
_MAX_SUMMED_RADIX = 28


def choose_representation(
    spec: Spec,
    target: Target,
    dags: Sequence[Dag],
    decisions: Decisions,
    *,
    shared: bool = False,
    paired: bool = False,
    spread: int = 1,
    scale: Scale = "lanes",
    summed_factors: bool = False,
) -> tuple[Representation, bool]:
    """For kernels that share their types, and whether it is our own choice, which must work.

    It never folds for `shared` rounds, a spread of 2 or the `mont` scale. Montgomery form takes the whole
    radix next above a fractional one. With `summed_factors`, sums get room to be multiplied with no carry.
    """
    prime, pinned = spec.prime, spec.pinned_radix(target.name)
    usual = staged_radix(target, prime, dags) if shared else choose_radix(target, prime, column_load(dags))
    if paired:
        usual = _paired_radix(target, prime, usual)
    if summed_factors:
        heaviest = max(load for dag in dags for load in (1, *bilinear_load(defer_reductions(dag))))
        usual = min(usual, choose_radix(target, prime, min(heaviest, _MAX_LOAD)))
    whole = ceil(pinned or usual)
    rep = Representation(target, prime, whole, target.split_multiplier, spread, scale)
    free = not shared and spread == 1 and scale != "mont"
    folded = choose_folding(spec, rep, dags, decisions) if free else None
    if folded:
        rep, own = folded
    else:
        radix = decisions.choose_number(
            "radix", whole, range(whole, whole + 1) if pinned else radices(target)
        )
        rep, own = replace(rep, radix=radix), radix == usual
    method = spec.pinned_method(target.name) or ""
    if method and free and not takes_method(rep, method):
        cause = f"{method!r} cannot work with this prime on {target.name}, in limbs of {rep.radix_text} bits"
        raise UserError(spec.file, f"targets.{target.name}.method", cause)
    return replace(rep, method=method), own


def _paired_radix(target: Target, prime: int, usual: int) -> int:
    """A limb saved is worth the carries that one more bit brings."""
    choices = (usual, min(usual + 1, MAX_HALF_RADIX))
    return min(choices, key=lambda radix: Representation(target, prime, radix, split=False).limbs)


def radices(target: Target) -> range:
    return range(MIN_RADIX, target.widest_radix + 1)


def sums_only(dag: Dag) -> bool:
    """Whether an array function needs no multiplier, not even to bring its results below p."""
    nodes = defer_reductions(dag).nodes
    if not all(isinstance(node, Input | Sum) for node in nodes):
        return False
    element = Interval(0, dag.prime - 1)
    sums = (total(map(element.scaled, form.values())) for form in linear_forms(nodes))
    return all(
        whole.high - whole.low <= 2 * element.high and nearly_canonical(whole, dag.prime) for whole in sums
    )


def column_load(dags: Iterable[Dag]) -> int:
    """The most products that any reduction sums, each counted by the sizes of its factors."""
    most = 1
    for dag in map(defer_reductions, dags):
        forms = linear_forms(dag.nodes)
        for node in dag.nodes:
            if isinstance(node, Reduce):
                terms = (
                    abs(c) for atom, c in forms[node.operand].items() if isinstance(dag.nodes[atom], Product)
                )
                most = max(most, sum(terms))
    return min(most, _MAX_LOAD)


def choose_radix(target: Target, prime: int, load: int) -> int:
    if target.split_multiplier:
        return target.multiplier_bits
    for radix in reversed(range(MIN_RADIX, target.multiplier_bits - 1)):
        limbs = Representation(target, prime, radix, split=False).limbs
        # A product of balanced limbs spans 2^(2 radix - 1), as does a reduction's. Loops bound less tightly.
        spans = (load + 1) * (4 if limbs > MAX_UNROLLED_LIMBS else 1)
        if limbs * spans << 2 * radix - 1 < 1 << 64:
            break
    return radix


def staged_radix(target: Target, prime: int, dags: Iterable[Dag]) -> int:
    """For shared rounds. The few heaviest sums may carry, so that all the others need not have more limbs."""
    loads = sorted([1, *(load for dag in dags for load in bilinear_load(defer_reductions(dag)))])
    radix = choose_radix(target, prime, min(loads[len(loads) * 9 // 10], _MAX_LOAD))
    return radix if target.split_multiplier else min(radix, _MAX_SUMMED_RADIX)
