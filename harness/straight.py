"""Turns a formula's body into a quick function on Python integers.

The body is traced once into straight-line Python. That text holds only numbered temporaries and integers:
no name or text from the spec reaches it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, assert_never

from ..gen.spec import syntax
from ..gen.spec.model import Field, Formula, Spec

Element = tuple[int, ...]
Function = Callable[..., tuple[Element, ...]]

# An element while tracing: for each coefficient, a known residue or the name of a temporary.
_Term = int | str
_Traced = tuple[_Term, ...]


def compile_formula(spec: Spec, formula: Formula) -> Function:
    """The function takes one tuple of coefficients for each input, and returns one for each output."""
    spec = spec.over(formula.first_field)
    trace = _Trace(spec)
    sizes = [spec.fields[field].size for field in formula.inputs.values()]
    inputs = [tuple(f"a{i}_{k}" for k in range(size)) for i, size in enumerate(sizes)]
    results = trace.call(formula, inputs)
    returned = "".join("(" + "".join(f"{term} % p, " for term in result) + "), " for result in results)
    lines = [
        f"def formula({', '.join(f'a{i}' for i in range(len(inputs)))}):",
        *(f"{', '.join(names)}, = a{i}" for i, names in enumerate(inputs)),
        *(f"{name} = {text}" for text, name in trace.names.items()),
        f"return ({returned})",
    ]
    scope: dict[str, Any] = {"p": spec.prime}
    exec("\n    ".join(lines), scope)
    function: Function = scope["formula"]
    return function


class _Trace:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.names: dict[str, str] = {}
        self._wide: set[_Term] = set()  # products, and sums of them

    def emit(self, text: str, wide: bool = False) -> str:
        name = self.names.setdefault(text, f"t{len(self.names)}")
        if wide:
            self._wide.add(name)
        return name

    def factor(self, term: _Term) -> _Term:
        """A remainder costs more than a product, so it waits until another product needs it."""
        return self.emit(f"{term} % p") if term in self._wide else term

    def add(self, a: _Term, sign: int, b: _Term) -> _Term:
        if isinstance(a, int) and isinstance(b, int):
            return (a + sign * b) % self.spec.prime
        if b == 0 or (a == 0 and sign > 0):
            return a or b
        return self.emit(f"{a} {'+' if sign > 0 else '-'} {b}", a in self._wide or b in self._wide)

    def times(self, a: _Term, b: _Term) -> _Term:
        p = self.spec.prime
        if isinstance(a, int) and isinstance(b, int):
            return a * b % p
        constant, other = (a, b) if isinstance(a, int) else (b, a)
        if constant == 0:
            return 0
        if constant in (1, p - 1):
            return self.add(0, 1 if constant == 1 else -1, other)
        return self.emit(" * ".join(sorted(str(self.factor(term)) for term in (a, b))), wide=True)

    def sum(self, a: _Traced, sign: int, b: _Traced) -> _Traced:
        size = max(len(a), len(b))
        return tuple(self.add(x, sign, y) for x, y in zip(_widen(a, size), _widen(b, size), strict=True))

    def product(self, field: Field, a: _Traced, b: _Traced) -> _Traced:
        if field.over is None:
            return (self.times(a[0], b[0]),)
        below = self.spec.fields[field.over]
        columns: list[_Traced] = [(0,) * below.size] * (2 * field.degree - 1)
        for i, x in enumerate(_parts(field, a)):
            for j, y in enumerate(_parts(field, b)):
                columns[i + j] = self.sum(columns[i + j], 1, self.product(below, x, y))
        while len(columns) > field.degree:
            top = columns.pop()
            for k, coefficient in enumerate(field.modulus, len(columns) - field.degree):
                columns[k] = self.sum(columns[k], -1, self.product(below, top, coefficient))
        return tuple(term for column in columns for term in column)

    def power(self, field: Field, base: _Traced, exponent: int) -> _Traced:
        if field.over is None:
            return (self.emit(f"pow({base[0]}, {exponent:#x}, p)"),)
        result = base
        for bit in bin(exponent)[3:]:
            result = self.product(field, result, result)
            if bit == "1":
                result = self.product(field, result, base)
        return result

    def call(self, formula: Formula, arguments: Sequence[_Traced]) -> list[_Traced]:
        scope = {
            name: _widen(argument, self.spec.fields[field].size)
            for (name, field), argument in zip(formula.inputs.items(), arguments, strict=True)
        }
        calls: dict[object, list[_Traced]] = {}
        for assignment in formula.body.assignments:
            values = [self.value(value, scope, calls) for value in assignment.values]
            scope.update(zip(assignment.names, values, strict=True))
        return [
            _widen(self.value(result, scope, calls), self.spec.fields[field].size)
            for result, field in zip(formula.body.results, formula.outputs.values(), strict=True)
        ]

    def value(
        self, expr: syntax.Expr, scope: Mapping[str, _Traced], calls: dict[object, list[_Traced]]
    ) -> _Traced:
        def of(inner: syntax.Expr) -> _Traced:
            return self.value(inner, scope, calls)

        field = self.spec.fields[expr.field]
        match expr:
            case syntax.Constant():
                return expr.coefficients
            case syntax.Name():
                return scope[expr.name]
            case syntax.Sum():
                total: _Traced = (0,) * field.size
                for sign, term in expr.terms:
                    total = self.sum(total, sign, of(term))
                return total
            case syntax.Product():
                return self.product(field, of(expr.left), of(expr.right))
            case syntax.Power():
                return self.power(field, of(expr.base), expr.exponent)
            case syntax.Inverse():
                (operand,) = of(expr.operand)
                return (self.emit(f"pow({operand}, -1, p) if {operand} % p else 0"),)
            case syntax.Coefficient():
                return _parts(self.spec.fields[expr.element.field], of(expr.element))[expr.index]
            case syntax.Element():
                size = field.size // field.degree
                return tuple(term for part in expr.coefficients for term in _widen(of(part), size))
            case syntax.Call():
                key = (expr.formula, arguments := tuple(map(of, expr.arguments)))
                if key not in calls:
                    calls[key] = self.call(self.spec.formulas[expr.formula], arguments)
                return calls[key][expr.result]
            case _:
                assert_never(expr)


def _widen(element: _Traced, size: int) -> _Traced:
    return element + (0,) * (size - len(element))


def _parts(field: Field, element: _Traced) -> list[_Traced]:
    whole, size = _widen(element, field.size), field.size // field.degree
    return [whole[start : start + size] for start in range(0, field.size, size)]
