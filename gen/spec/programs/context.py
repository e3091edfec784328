"""What all of a spec's programs share: its constants, fields and formulas, and the formulas they add.

Inline field arithmetic is typed by the same code as a formula's body, and then becomes a formula. That is
named for its content, so equal arithmetic is generated once and an edit elsewhere renames nothing.
"""

import ast
import dataclasses
import hashlib
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ...program import ir
from .. import expressions, syntax
from ..limits import MAX_BODY_OPERATIONS, MAX_FORMULAS, MAX_PARAMETERS
from ..model import BASE, Formula
from ..place import Place, shorten, suggestion, variable_name
from ..size import Size, measure
from .values import FLAG, MAX_BITS, PUBLIC, Mistake, Tree, Value, element

MAX_LENGTH = 1024
MAX_TABLE = 1 << 14
MAX_BUFFER = 1 << 16

_TYPES = (
    "a field, flag, public, int[bits], uint[bits], an array as fp[4], bytes[n], words[n] or a list of those"
)


class Context:
    """`place` follows the statement being read. `lines` maps the `id` of each statement to its line."""

    def __init__(
        self,
        scope: expressions.Scope,
        formulas: Mapping[str, Formula],
        sizes: Mapping[str, Size],
        operators: Mapping[tuple[str, str], str],
        program_names: Iterable[str],
    ) -> None:
        tower = scope.field_tower()
        self.place, self.fields, self.contains = scope.place, tower.fields, tower.contains
        self.tower = tower
        self.formulas, self.program_names = formulas, tuple(program_names)
        self.synthesized: dict[str, Formula] = {}
        self.lines: dict[int, int] = {}
        self.sizes: dict[tuple[str, ir.Encoding], int] = {}
        for name, field in self.fields.items():
            self.sizes[name, "big"] = self.sizes[name, "little"] = field.element_bytes
            self.sizes[name, "mont"] = 8 * field.element_words
        self._scope, self._formula_sizes, self._operators = scope, sizes, operators
        self._leaves: dict[str, ir.Ref] = {}

    # These three make this the `Callees` of inline arithmetic.

    def names(self) -> list[str]:
        return list(self.formulas)

    def find(self, name: str, place: Place, depth: int) -> Formula | None:
        return self.formulas.get(name)

    def operator(self, kind: str, field: str) -> str | None:
        return self._operators.get((kind, field))

    def spend(self, steps: int) -> None:
        """Pays for work on constants, from the same budget as the spec's own."""
        self._scope.budget.spend(steps, self.place)

    def unknown(self, name: str, known: Iterable[str]) -> Mistake:
        return Mistake(f"unknown name '{shorten(name)}'{suggestion(name, known)}")

    def check_name(self, name: str) -> None:
        if variable_name(name, self.place) in self.fields:
            raise Mistake(f"'{name}' is already the name of a field")

    def constant(self, name: str, others: Iterable[str]) -> Value:
        if name not in self._scope.names:
            raise self.unknown(name, [*self._scope.names, *(n for n in others if not n.startswith("_"))])
        value = self._scope.names[name]
        return value if isinstance(value, int) else Tree(ast.Name(name, ast.Load()))

    def integer(self, left: int, operator: ast.operator, right: int) -> int:
        self.spend(4)
        if isinstance(operator, ast.BitAnd | ast.BitOr):
            return left & right if isinstance(operator, ast.BitAnd) else left | right
        if isinstance(operator, ast.RShift):
            if right < 0:
                raise Mistake("a shift count is negative")
            return left >> min(right, left.bit_length())
        node = ast.BinOp(ast.Constant(left), operator, ast.Constant(right))
        value = expressions.read_value(node, dataclasses.replace(self._scope.at(self.place), exact=True))
        assert isinstance(value, int)
        return value

    def tree(self, value: Value) -> Tree:
        if isinstance(value, Tree):
            return value
        if isinstance(value, int):
            return Tree(ast.Constant(value))
        assert isinstance(value, ir.Ref)
        name = f"_{len(self._leaves)}"
        self._leaves[name] = value
        return Tree(ast.Name(name, ast.Load()))

    def typed(
        self, tree: Tree, field_of: Callable[[ir.Ref], str], field: str = BASE
    ) -> tuple[syntax.Expr, tuple[ir.Ref, ...]]:
        """The expression, over the inputs a0, a1 and so on, and the variables that they stand for.

        If it has nothing but integers, it lies in the prime field beneath `field`.
        """
        leaves = {name: self._leaves[name] for name in _names(tree.node) if name in self._leaves}
        operands = tuple(dict.fromkeys(leaves.values()))
        if len(operands) > MAX_PARAMETERS:
            raise Mistake(f"an expression can have at most {MAX_PARAMETERS} variables")
        inputs: dict[str, expressions.Value] = {
            name: syntax.Name(field_of(ref), f"a{operands.index(ref)}") for name, ref in leaves.items()
        }
        names = ChainMap(inputs, dict(self._scope.names))
        scope = dataclasses.replace(self._scope.at(self.place), names=names, callees=self, body_of="")
        scope = scope.over(field).suiting(tree.node)
        return expressions.as_element(expressions.read_value(tree.node, scope), scope), operands

    def synthesize(self, expression: syntax.Expr, inputs: Sequence[str], output: str) -> str:
        """The name of a formula that computes the expression."""
        parameters = {f"a{k}": field for k, field in enumerate(inputs)}
        plain = tuple(syntax.Name(field, name) for name, field in parameters.items())
        if isinstance(expression, syntax.Call) and (expression.arguments, expression.field) == (
            plain,
            output,
        ):
            return expression.formula
        if (
            measure([expression], self.fields, self._formula_sizes, self.place).operations
            > MAX_BODY_OPERATIONS
        ):
            raise Mistake(f"this is more than {MAX_BODY_OPERATIONS:,} base-field operations")
        digest = hashlib.sha256(repr((expression, inputs, output)).encode()).hexdigest()
        name = f"inline_{output}_{digest[:10]}"
        if name in self.formulas:
            raise Mistake(f"the name '{name}' is kept for this line's arithmetic; rename that formula")
        if len(self.synthesized) >= MAX_FORMULAS:
            raise Mistake(f"the programs have more than {MAX_FORMULAS:,} pieces of inline arithmetic")
        body = syntax.Body((), (expression,))
        doc = "Arithmetic written in a program."
        formula = Formula(name, self.place.file, doc, parameters, {"r": output}, body, None, (), ())
        return self.synthesized.setdefault(name, formula).name

    def variable(self, node: ast.expr, evaluate: Callable[[ast.expr], Value]) -> ir.Variable:
        """Reads a type."""

        def count(size: ast.expr, most: int, what: str) -> int:
            value = evaluate(size)
            if type(value) is not int or not 1 <= value <= most:
                raise Mistake(f"{what} must be a constant from 1 to {most:,}")
            return value

        match node:
            case ast.Name("flag" | "public" as kind):
                return FLAG if kind == "flag" else PUBLIC
            case ast.Name(name) if name in self.fields:
                return element(name)
            case ast.Subscript(ast.Name("int" | "uint" as kind), bits):
                return ir.Variable("integer", bits=count(bits, MAX_BITS, "a width"), signed=kind == "int")
            case ast.Subscript(ast.Name("bytes"), size):
                return ir.Variable("buffer", size=count(self._sized(size, "big", 1), MAX_BUFFER, "a size"))
            case ast.Subscript(ast.Name("words"), size):
                words = count(self._sized(size, "mont", 8), MAX_BUFFER // 8, "a size")
                return ir.Variable("buffer", size=8 * words, words=True)
            case ast.Subscript(ast.Name("list"), inner):
                item = self.variable(inner, evaluate)
                if item.kind != "buffer" or item.itemized:
                    raise Mistake("a list holds bytes[n] or words[n]")
                return dataclasses.replace(item, itemized=True)
            case ast.Subscript(inner, length):
                entry = self.variable(inner, evaluate)
                if entry.kind in ("public", "buffer") or entry.length:
                    raise Mistake("an array holds elements, flags or secret integers")
                return dataclasses.replace(entry, length=count(length, MAX_LENGTH, "an array's length"))
            case ast.Name(name):
                hint = suggestion(name, [*self.fields, "flag", "public"])
                raise Mistake(f"unknown type '{shorten(name)}'{hint}")
        raise Mistake(f"a type is {_TYPES}")

    def _sized(self, node: ast.expr, encoding: ir.Encoding, unit: int) -> ast.expr:
        """In a buffer's size, a field stands for the size of an encoded element."""
        match node:
            case ast.Name(name) if name in self.fields:
                return ast.Constant(self.sizes[name, encoding] // unit)
            case ast.BinOp(left, operator, right):
                return ast.BinOp(
                    self._sized(left, encoding, unit), operator, self._sized(right, encoding, unit)
                )
        return node


def _names(node: ast.AST) -> Iterator[str]:
    """From left to right."""
    if isinstance(node, ast.Name):
        yield node.id
    for child in ast.iter_child_nodes(node):
        yield from _names(child)
