"""Bounds a kernel's rounds, and chooses for each the cheapest shared subroutine that is safe.

With a signed multiplier, columns may wrap in a product and in the sums after it. Only what reaches a
reduction must fit, and that is bounded from the expanded bilinear form, where Karatsuba's terms cancel.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ...field.dag import Dag, Form, Product, Reduce, linear_forms, operands
from ...limb.builder import BoundsError
from ...limb.interval import Interval, point, signed, total
from ...limb.modular.linear import TIDYING, factor_tidying
from ...limb.number import Representation
from ...pack.rounds import Packed, Round
from ...schedule.decisions import Decisions
from ...unit.storage import Storage
from .limits import column_limit, product_limit, small_addends, sum_limits
from .routines import Multiplying, Reducing, product_columns

# A longer sum counts as one term, which keeps the expansion small.
_MAX_EXPANDED = 16


@dataclass(frozen=True)
class Demands:
    """By round.

    `biases` has, by round, side and node, the multiple of p that makes a factor positive.
    """

    products: dict[str, Multiplying]
    reductions: dict[str, Reducing]
    biases: dict[tuple[str, int, int], int]


def bilinear_load(dag: Dag) -> list[int]:
    """For each reduction, how many products of reduced values it sums, counted with their coefficients."""
    forms = linear_forms(dag.nodes)
    loads = []
    for node in dag.nodes:
        if isinstance(node, Reduce):
            products = [(c, dag.nodes[atom]) for atom, c in forms[node.operand].items()]
            sides = [
                (c, _short(forms, p.left), _short(forms, p.right))
                for c, p in products
                if isinstance(p, Product)
            ]
            loads.append(sum(map(abs, _expand(sides).values())))
    return loads


def heavy_products(dag: Dag, storage: Storage) -> set[int]:
    """Those whose factors are too long a sum for Karatsuba, where that is the usual method."""
    rep, forms = storage.rep, linear_forms(dag.nodes)
    if _usual_method(rep) != "karatsuba":
        return set()
    fits = [_differences_fit(total(map(rep.digit.scaled, form.values()))) for form in forms]
    products = ((i, node) for i, node in enumerate(dag.nodes) if isinstance(node, Product))
    return {i for i, node in products if not (fits[node.left] and fits[node.right])}


def _usual_method(rep: Representation) -> str:
    return "karatsuba" if not rep.split and rep.limbs >= 8 else "schoolbook"


def _differences_fit(limb: Interval) -> bool:
    """Karatsuba multiplies differences of limbs, which must fit the multiplier too."""
    return limb.minus(limb).within(signed(32))


def _short(forms: Sequence[Form], node: int) -> dict[int, int]:
    return (
        dict(forms[node])
        if len(forms[node]) <= _MAX_EXPANDED
        else {node: sum(map(abs, forms[node].values()))}
    )


def _expand(products: Sequence[tuple[int, dict[int, int], dict[int, int]]]) -> dict[tuple[int, int], int]:
    expanded: dict[tuple[int, int], int] = {}
    for coefficient, left, right in products:
        for x, a in left.items():
            for y, c in right.items():
                pair = (min(x, y), max(x, y))
                expanded[pair] = expanded.get(pair, 0) + coefficient * a * c
    return expanded


def demands(storage: Storage, packed: Packed, decisions: Decisions) -> Demands:
    return _Analysis(storage, packed, decisions).run()


class _Analysis:
    def __init__(self, storage: Storage, packed: Packed, decisions: Decisions) -> None:
        self._storage, self._rep, self._decisions = storage, storage.rep, decisions
        self._nodes, self._rounds = packed.dag.nodes, packed.rounds
        self._forms = linear_forms(self._nodes)
        self._round_of = {node: round_ for round_ in packed.rounds for node in round_.nodes}
        methods = ["schoolbook"] if self._rep.split or self._rep.limbs == 1 else ["schoolbook", "karatsuba"]
        self._karatsuba = decisions.choose("method", _usual_method(self._rep), methods) == "karatsuba"
        self._variants: dict[str, Multiplying] = {}
        self._possible: dict[str, list[str]] = {}  # the tidyings of each side, by its key
        # Terms are numbered: a node by its own number, a factor that is not looked into after those.
        self._terms: dict[int, tuple[Interval, Interval]] = {}
        self._sums: dict[int, tuple[Interval, Interval]] = {}

    def run(self) -> Demands:
        products = [round_ for round_ in self._rounds if round_.kind == "products"]
        reductions = [round_ for round_ in self._rounds if round_.kind == "reductions"]
        for round_ in products:
            self._variants[round_.name] = self._variant(
                round_, self._decisions.given.get(f"tidy {round_.name}") == "carry"
            )
        sums = [operands(self._nodes[node])[0] for round_ in reductions for node in round_.nodes]
        # Carrying one product can spoil a cancellation elsewhere, so go on until every sum fits.
        while sum(map(self._make_fit, sums)):
            pass
        biases = {}
        for round_ in products:
            variant = self._variants[round_.name]
            self._record(f"tidy {round_.name}", "carry" if variant.carried else "none", TIDYING[:2])
            for side, tidying in enumerate((variant.left, variant.right)):
                for node in round_.nodes:
                    factor = operands(self._nodes[node])[side]
                    biases[round_.name, side, factor] = self._bias(factor) if tidying == "carry" else 0
                key = f"tidy {round_.name} {('left', 'right')[side]}"
                self._record(key, tidying, self._possible[key])
        return Demands(
            self._variants, {round_.name: self._reduction(round_) for round_ in reductions}, biases
        )

    def _record(self, key: str, least: str, possible: Sequence[str]) -> str:
        if least == "none" and key not in self._decisions.given:
            return least
        return self._decisions.choose(key, least, possible[possible.index(least) :])

    def _sum_bounds(self, node: int) -> tuple[Interval, Interval]:
        if node not in self._sums:
            coefficients, rep = self._forms[node].values(), self._rep
            limb, whole = (total(map(each.scaled, coefficients)) for each in (rep.digit, rep.value_bounds))
            self._sums[node] = limb, whole
        return self._sums[node]

    def _bias(self, node: int) -> int:
        """A power of two times p, so that a kernel needs few."""
        low = self._sum_bounds(node)[1].low
        return (
            self._rep.prime << (-(low // self._rep.prime) - 1).bit_length()
            if self._rep.split and low < 0
            else 0
        )

    def _variant(self, round_: Round, carried: bool) -> Multiplying:
        sides = list(zip(*(operands(self._nodes[node]) for node in round_.nodes), strict=True))
        left, right = (
            self._side(f"tidy {round_.name} {name}", side, carried)
            for name, side in zip(("left", "right"), sides, strict=True)
        )
        untidied = [
            self._sum_bounds(node)[0]
            for side, how in zip(sides, (left, right), strict=True)
            if how == "none"
            for node in side
        ]
        narrow = all(map(_differences_fit, (*untidied, self._rep.digit)))
        plain = not carried and round_.spread == 1
        return Multiplying(left, right, self._karatsuba and narrow and plain, carried, round_.spread)

    def _side(self, key: str, nodes: Sequence[int], carried: bool) -> str:
        rep = self._rep
        limit = rep.digit if carried else sum_limits(self._storage, "none")[0]
        bounds = [self._sum_bounds(node) for node in nodes]
        with_bias = [
            whole.plus(point(self._bias(node))) for node, (_, whole) in zip(nodes, bounds, strict=True)
        ]
        possible = ["shrink"]
        if all(factor_tidying(rep, [rep.digit], whole) != "shrink" for whole in with_bias):
            if all(whole.within(self._storage.factors) for whole in with_bias):
                possible.insert(0, "carry")
            if all(limb.within(limit) for limb, _ in bounds):
                possible.insert(0, "none")
        self._possible[key] = possible
        wish = self._decisions.given.get(key)
        return wish if wish in possible else possible[0]

    def _factor(self, node: int, tidying: str) -> dict[int, int]:
        """The factor as a combination of terms, once it is tidied."""
        if tidying == "none" and len(self._forms[node]) <= _MAX_EXPANDED:
            return dict(self._forms[node])
        limb, whole = self._sum_bounds(node)
        if tidying != "none":
            limb = self._rep.digit
            whole = whole.plus(point(self._bias(node))) if tidying == "carry" else self._rep.value_bounds
        term = node + len(self._nodes) * (1 + TIDYING.index(tidying))
        self._terms[term] = limb, whole
        return {term: 1}

    def _products(self, node: int) -> list[tuple[int, int, Multiplying]]:
        atoms = ((c, atom) for atom, c in self._forms[node].items() if isinstance(self._nodes[atom], Product))
        return [(c, atom, self._variants[self._round_of[atom].name]) for c, atom in atoms]

    def _expanded(self, products: Sequence[tuple[int, int, Multiplying]], part: int) -> Interval:
        """Of a product of two limbs if `part` is 0, and of the whole if it is 1."""
        sides = []
        for coefficient, atom, variant in products:
            left, right = operands(self._nodes[atom])
            sides.append((coefficient, self._factor(left, variant.left), self._factor(right, variant.right)))
        reduced = (self._rep.digit, self._rep.value_bounds)
        return total(
            self._terms.get(x, reduced)[part].times(self._terms.get(y, reduced)[part]).scaled(c)
            for (x, y), c in _expand(sides).items()
        )

    def _make_fit(self, node: int) -> bool:
        """Whether some products had to be carried."""
        products = self._products(node)
        wrapping = [p for p in products if not self._rep.split and not p[2].carried]
        fixed = total(
            product_columns(self._storage, p[2]).scaled(p[0]) for p in products if p not in wrapping
        )
        if fixed.plus(self._expanded(wrapping, 0).scaled(self._rep.limbs)).within(column_limit(self._rep)):
            return False
        rounds = [self._round_of[atom] for _, atom, variant in products if not variant.carried]
        if not rounds:
            raise BoundsError("a sum of products does not fit its columns")
        for round_ in rounds:
            self._variants[round_.name] = self._variant(round_, carried=True)
        return True

    def _reduction(self, round_: Round) -> Reducing:
        sums = [operands(self._nodes[node])[0] for node in round_.nodes]
        wholes = [self._expanded(self._products(node), 1) for node in sums]
        if not all(whole.within(product_limit(self._rep, "shrink")) for whole in wholes):
            raise BoundsError("a sum of products is too large to reduce")
        addend = any(len(self._products(node)) < len(self._forms[node]) for node in sums)
        small = all(whole.within(product_limit(self._rep, "carry", addend)) for whole in wholes)
        tidying = self._record(f"tidy {round_.name}", "carry" if small else "shrink", TIDYING)
        merges = (
            addend and tidying == "carry" and round_.spread == 1 and all(map(self._has_small_addend, sums))
        )
        return Reducing(tidying, addend, merges, round_.spread)

    def _has_small_addend(self, node: int) -> bool:
        rep, terms = self._rep, self._forms[node].items()
        weight = sum(abs(c) for atom, c in terms if not isinstance(self._nodes[atom], Product))
        return rep.value_bounds.scaled(weight).within(small_addends(rep))
