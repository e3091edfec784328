"""Which formulas of a library must state what they equal."""

from lanegen.gen.spec import syntax


def assert_each_has_its_meaning(spec, checked):
    """`checked` is how many were shown to have theirs."""
    bare = [formula for formula in spec.formulas.values() if formula.equals is None]
    assert [f.name for f in bare if needs_a_meaning(spec, f)] == []
    assert checked == len(spec.formulas) - len(bare)


def needs_a_meaning(spec, formula):
    """A program's own arithmetic can state none. What a user can call always must."""
    kernels = {f"{formula.name}_{layout.name}" for layout in formula.layouts}
    is_public = bool(formula.arrays or kernels - spec.internal)
    return is_public or not (formula.name.startswith("inline_") or _is_its_own_meaning(formula.body))


def _is_its_own_meaning(body):
    """Whether `equals` could only repeat it: at most one call, then at most one step to each result."""
    assigned = [value for assignment in body.assignments for value in assignment.values]
    only_calls = len(body.assignments) <= 1 and all(isinstance(value, syntax.Call) for value in assigned)
    return only_calls and all(_steps(value) <= 1 for value in (*assigned, *body.results))


def _steps(expression):
    """Calls, powers, inverses and products of two variables. Each coefficient counts by itself."""
    match expression:
        case syntax.Constant() | syntax.Name():
            return 0
        case syntax.Coefficient(_, element):
            return _steps(element)
        case syntax.Element(_, coefficients):
            return max(map(_steps, coefficients))
        case syntax.Sum(_, terms):
            return sum(_steps(term) for _, term in terms)
        case syntax.Product(_, syntax.Constant(), factor) | syntax.Product(_, factor, syntax.Constant()):
            return _steps(factor)
        case syntax.Product(_, left, right):
            return 1 + _steps(left) + _steps(right)
        case syntax.Power(_, operand) | syntax.Inverse(_, operand):
            return 1 + _steps(operand)
        case syntax.Call(_, _, arguments):
            return 1 + sum(map(_steps, arguments))
