"""Proves a formula's meaning over the largest field that it treats as indivisible, given its assumptions.

Both sides are expanded by SymPy, and their difference must lie in the ideal of the assumed equations. A
callee is replaced by its own meaning where that always holds, since it is checked in its turn.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import assert_never

from ..gen.spec import syntax
from ..gen.spec.model import Assumptions, Field, Formula, Spec
from .ideal import Ideal
from .quotients import Algebra, Quotient, TooCoarse
from .rational import TooLarge

# Operations on terms for one formula. Counted, so that every machine takes the same path.
MAX_WORK = 2_000_000

_Names = Mapping[str, Quotient]
_NO_ASSUMPTIONS = Assumptions({}, {}, (), {})


def objection(spec: Spec, formula: Formula, called: set[str], work: int = MAX_WORK) -> str | None:
    """None if the meaning is proved, or else why not. `called` collects the formulas that were called."""
    grounds = [field for field in spec.fields.values() if field.over == spec.base and not field.parts]
    for ground in (*grounds, spec.fields[spec.base]):
        try:
            return _Prover(spec, formula, ground, called, work).objection()
        except TooCoarse:
            continue
        except TooLarge:
            return "this is too large to prove under assumptions; state meanings for smaller parts of it"
    return "cannot prove a meaning that takes coefficients of a quotient; divide in the subfield"


class _Prover:
    def __init__(self, spec: Spec, formula: Formula, ground: Field, called: set[str], work: int) -> None:
        self.spec, self.formula, self.called, self.work = spec, formula, called, work
        self.assumed = formula.assumptions or _NO_ASSUMPTIONS
        variables = {**formula.inputs, **self.assumed.given}
        self.free = {name: field for name, field in variables.items() if name not in self.assumed.definitions}
        self.variables = variables
        symbols = sum(max(1, spec.fields[field].size // ground.size) for field in self.free.values())
        self.weight = 1 + symbols // 64 + spec.prime.bit_length() ** 2 // 2**19
        self.algebra = Algebra(spec, ground, symbols, self.spend)

    def spend(self, terms: int) -> None:
        self.work -= terms * self.weight
        if self.work < 0:
            raise TooLarge

    def objection(self) -> str | None:
        algebra, formula = self.algebra, self.formula
        names = {name: algebra.unknown(field) for name, field in self.free.items()}
        for name, definition in self.assumed.definitions.items():
            names[name] = algebra.lift(self.variables[name], self.value(definition, names))
        relations = self.values(self.assumed.relations, names)
        bodies = dict(zip(formula.outputs, self.body(formula, names), strict=True))
        meanings = dict(zip(formula.outputs, self.results(formula, formula.equals or (), names), strict=True))
        equations = [algebra.modulus, *(part for relation in relations for part in relation.above)]
        self.ideal = Ideal(equations, self.spec.prime, self.spend)
        if self.vanishes(algebra.constant(self.spec.base, (1,))):
            return "the assumptions contradict each other"
        factors = {factor for value in (*bodies.values(), *meanings.values()) for _, factor in value.below}
        if any(all(map(self.ideal.contains, factor)) for factor in factors):
            return "under the assumptions, something divides by zero"
        for group, field in self.assumed.scales.items():
            pairs = [
                (name, *pair)
                for name in group
                for pair in zip(
                    algebra.split(bodies.pop(name), field), algebra.split(meanings[name], field), strict=True
                )
            ]
            if wrong := next(self.disproportionate(pairs, field), None):
                return f"the body differs from `equals` in result {wrong}, by more than a factor in {field}"
        for name, body in bodies.items():
            if not self.vanishes(algebra.add(body.field, body, -1, meanings[name])):
                return f"the body differs from `equals` in result {name}"
        return None

    def vanishes(self, value: Quotient) -> bool:
        return all(map(self.ideal.contains, value.above))

    def disproportionate(self, pairs: Sequence[tuple[str, Quotient, Quotient]], field: str) -> Iterator[str]:
        """The names of the results that no common factor, other than zero, brings to their meanings."""
        algebra = self.algebra
        if field == self.spec.base and algebra.ground.name != field:
            raise TooCoarse
        ordered = sorted(pairs, key=lambda pair: sum(map(len, pair[2].above)))
        pivot = next((pair for pair in ordered if not self.vanishes(pair[2])), None)
        if pivot is None:
            yield from (name for name, body, _ in pairs if not self.vanishes(body))
            return
        if self.vanishes(pivot[1]):
            yield pivot[0]
        for name, body, meaning in pairs:
            left, right = algebra.multiply(field, body, pivot[2]), algebra.multiply(field, meaning, pivot[1])
            if not self.vanishes(algebra.add(field, left, -1, right)):
                yield name

    def body(self, formula: Formula, outer: _Names) -> list[Quotient]:
        names = {name: outer[name] for name in formula.inputs}
        for assignment in formula.body.assignments:
            names.update(zip(assignment.names, self.values(assignment.values, names), strict=True))
        return self.results(formula, formula.body.results, names)

    def results(self, formula: Formula, expressions: Sequence[syntax.Expr], names: _Names) -> list[Quotient]:
        return list(map(self.algebra.lift, formula.outputs.values(), self.values(expressions, names)))

    def call(self, call: syntax.Call, outer: _Names) -> list[Quotient]:
        callee = self.spec.formulas[call.formula]
        self.called.add(callee.name)
        arguments = map(self.algebra.lift, callee.inputs.values(), self.values(call.arguments, outer))
        names = dict(zip(callee.inputs, arguments, strict=True))
        if callee.equals is not None and callee.assumptions is None:
            return self.results(callee, callee.equals, names)
        return self.body(callee, names)

    def values(self, expressions: Sequence[syntax.Expr], names: _Names) -> list[Quotient]:
        values, results = [], []
        for expression in expressions:
            if isinstance(expression, syntax.Call):
                # The results of one call stand together, and it is made once for them all.
                if expression.result == 0:
                    results = self.call(expression, names)
                values.append(results[expression.result])
            else:
                values.append(self.value(expression, names))
        return values

    def value(self, expr: syntax.Expr, names: _Names) -> Quotient:
        algebra = self.algebra
        self.spend(1)
        match expr:
            case syntax.Constant():
                return algebra.constant(expr.field, expr.coefficients)
            case syntax.Name():
                return names[expr.name]
            case syntax.Sum():
                total = algebra.constant(expr.field, ())
                for sign, term in expr.terms:
                    total = algebra.add(expr.field, total, sign, self.value(term, names))
                return total
            case syntax.Product():
                return algebra.multiply(expr.field, *self.values((expr.left, expr.right), names))
            case syntax.Power():
                return algebra.power(self.value(expr.base, names), expr.exponent)
            case syntax.Inverse():
                return algebra.invert(self.value(expr.operand, names))
            case syntax.Coefficient():
                return algebra.split(self.value(expr.element, names), expr.field)[expr.index]
            case syntax.Element():
                return algebra.join(expr.field, self.values(expr.coefficients, names))
            case syntax.Call():
                return self.call(expr, names)[expr.result]
            case _:
                assert_never(expr)
