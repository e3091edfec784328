"""Programs and formulas as text, for the comments and names in emitted code."""

import re
from collections.abc import Iterable, Mapping, Sequence

from ...program import ir as source
from ...program.abreast import Give, RunAbreast, Take
from ...program.ir import Public, Ref, Statement
from ...program.powers import EncodePower
from ...spec import syntax
from ...spec.model import Formula

_WORDS = {"+": "plus", "-": "minus", "*": "times", "^": "pow", ">>": "shr", "CONSTANT": "constant"}
_MAX_TITLE_WORDS = 9


def is_expression(formula: Formula) -> bool:
    """Arithmetic written in a program becomes a formula that is named for its hash."""
    return bool(re.fullmatch(r"inline_\w+_[0-9a-f]{10}", formula.name)) and not formula.body.assignments


def formula_title(formula: Formula, declared: Mapping[str, Formula]) -> str:
    """A name for people. Unlike the formula's own, it need not be unique."""
    if formula.name not in declared:
        return "_and_".join(formula_title(declared[call.formula], declared) for call in _fused(formula)[:3])
    if not is_expression(formula):
        return formula.name
    text = _expression(formula.body.results[0], {})
    return "_".join([*formula.outputs.values(), *words_of(text)])


def words_of(text: str) -> list[str]:
    """The start of an expression, as it is spoken."""
    tokens = re.findall(r"\w+|[-+*^]|>>", text)[:_MAX_TITLE_WORDS]
    return [_WORDS.get(token, token) for token in tokens]


def formula_summary(formula: Formula, declared: Mapping[str, Formula]) -> str:
    if formula.name not in declared:
        return f"Formulas that share rounds: {_computed(formula, {}, declared)}."
    if is_expression(formula):
        return f"{_computed(formula, {}, declared)}, in {formula.outputs['r']}."
    return f"{_computed(formula, {}, declared)}. {formula.doc}".rstrip()


def sum_text(terms: Iterable[tuple[int, str]], constant: int, shift: int) -> str:
    parts = [
        (factor, name if abs(factor) == 1 else f"{_number(abs(factor))}*{name}") for factor, name in terms
    ]
    if constant or not parts:
        parts.append((constant, _number(abs(constant))))
    text = _signed(parts)
    return f"({text}) >> {shift}" if shift else text


def statement_text(
    statement: Statement, formulas: Mapping[str, Formula], declared: Mapping[str, Formula]
) -> str:
    """`_0`, `_1` and so on are temporaries."""
    match statement:
        case source.Compute(name, outputs, inputs):
            formula = formulas[name]
            actual = zip((*formula.outputs, *formula.inputs), map(_operand, (*outputs, *inputs)), strict=True)
            return _computed(formula, dict(actual), declared)
        case Give(program, _, arguments, lanes):
            return f"lane {lanes.start} of {program} takes {_listed(arguments)}"
        case RunAbreast(program):
            return f"{program}, in each lane"
        case Take(program, outputs, _, lane):
            return f"{_listed(outputs)} = lane {lane} of {program}"
        case source.Run(program, outputs, arguments):
            return _called(outputs, program, arguments)
        case source.Fold(outputs, group, combine, buffers, count):
            return _called(outputs, "fold", [group, combine, *buffers, count])
        case source.Repeat(counter, count):
            return f"for {counter} in range({_operand(count)})"
        case source.Branch(left, comparison, right):
            return f"if {_operand(left)} {comparison} {_operand(right)}"
        case source.Copy(target, origin) | source.SetPublic(target, origin):
            return f"{_operand(target)} = {_operand(origin)}"
        case source.Reveal(name, secret):
            return _called([name], "reveal", [secret])
        case source.Fill(target, values):
            return f"{_operand(target)} = {_constant(values)}"
        case source.Select(target, flag, if_set, if_clear):
            return _called([target], "select", [flag, if_set, if_clear])
        case source.Logic(target, operator, operands):
            negation = "not " if operator == "not" else ""
            return f"{_operand(target)} = {negation}{_listed(operands, f' {operator} ')}"
        case source.IsZero(target, element):
            return f"{_operand(target)} = {_operand(element)} == 0"
        case source.IsNegative(target, integer):
            return f"{_operand(target)} = {_operand(integer)} < 0"
        case source.Decode(target, canonical, buffer, offset):
            return _called([target, canonical], "decode", [buffer, f"at={_operand(offset)}"])
        case source.DecodeInteger(target, buffer, offset):
            return _called([target], "decode", [buffer, f"at={_operand(offset)}"])
        case EncodePower(buffer, _, value, _, exponent):
            return f"{buffer.name} = {_operand(value)} to a power of {exponent.bit_length()} bits"
        case source.Encode(buffer, offset, value) | source.EncodeInteger(buffer, offset, value):
            return _called([], "encode", [buffer, value, f"at={_operand(offset)}"])
        case source.Arithmetic(target, terms, constant, shift):
            return f"{_operand(target)} = {sum_text(((c, _operand(x)) for c, x in terms), constant, shift)}"
        case source.Lookup(target, array, index, start, length, vartime):
            row = [f"at={_operand(start)}", f"size={length}"] if length else []
            return _called([target], "lookup_vartime" if vartime else "lookup", [array, index, *row])


def _fused(formula: Formula) -> list[syntax.Call]:
    return [call for line in formula.body.assignments if isinstance(call := line.values[0], syntax.Call)]


def _computed(formula: Formula, actual: Mapping[str, str], declared: Mapping[str, Formula]) -> str:
    """As an assignment, with the `actual` names in place of the formula's."""

    def renamed(names: Iterable[str]) -> list[str]:
        return [actual.get(name, name) for name in names]

    if formula.name not in declared:
        texts = []
        for line, call in zip(formula.body.assignments, _fused(formula), strict=True):
            callee = declared[call.formula]
            given = [*renamed(line.names), *(_expression(argument, actual) for argument in call.arguments)]
            names = dict(zip((*callee.outputs, *callee.inputs), given, strict=True))
            texts.append(_computed(callee, names, declared))
        return "; ".join(texts)
    if is_expression(formula):
        return f"{_listed(renamed(formula.outputs))} = {_expression(formula.body.results[0], actual)}"
    return _called(renamed(formula.outputs), formula.name, renamed(formula.inputs))


def _expression(expression: syntax.Expr, names: Mapping[str, str]) -> str:
    def text(part: syntax.Expr, *bracketed: type) -> str:
        return f"({_expression(part, names)})" if isinstance(part, bracketed) else _expression(part, names)

    match expression:
        case syntax.Constant(_, coefficients):
            return _constant(coefficients)
        case syntax.Name(_, name):
            return names.get(name, name)
        case syntax.Sum(_, terms):
            return _signed([(sign, text(term, syntax.Sum)) for sign, term in terms])
        case syntax.Product(_, left, right):
            return f"{text(left, syntax.Sum)} * {text(right, syntax.Sum)}"
        case syntax.Power(_, base, exponent):
            return f"{text(base, syntax.Sum, syntax.Product, syntax.Power)}^{_number(exponent)}"
        case syntax.Inverse(_, operand):
            return f"inverse({text(operand)})"
        case syntax.Coefficient(_, element, index):
            return f"{text(element, syntax.Sum, syntax.Product, syntax.Power)}[{index}]"
        case syntax.Element(field, coefficients):
            return f"{field}({_listed(map(text, coefficients))})"
        case syntax.Call(_, formula, arguments):
            return f"{formula}({_listed(map(text, arguments))})"


def _signed(terms: Sequence[tuple[int, str]]) -> str:
    text = " ".join(f"{'-' if sign < 0 else '+'} {term}" for sign, term in terms)
    return "-" + text[2:] if text.startswith("-") else text[2:]


def _constant(coefficients: Sequence[int]) -> str:
    return "CONSTANT" if any(coefficients[1:]) else _number(coefficients[0])


def _number(value: int) -> str:
    return str(value) if value < 1 << 32 else "CONSTANT"


def _called(outputs: Sequence[Ref | Public], function: str, arguments: Sequence[Ref | Public]) -> str:
    call = f"{function}({_listed(arguments)})"
    return f"{_listed(outputs)} = {call}" if outputs else call


def _listed(operands: Iterable[Ref | Public], separator: str = ", ") -> str:
    return separator.join(map(_operand, operands))


def _operand(operand: Ref | Public) -> str:
    match operand:
        case Ref(name, index):
            return name if index is None else f"{name}[{_operand(index)}]"
        case source.PublicSum(left, sign, right):
            bracketed = f"({_operand(right)})" if isinstance(right, source.PublicSum) else _operand(right)
            return _signed([(1, _operand(left)), (sign, bracketed)])
        case source.PublicEntry(_, index):
            return f"TABLE[{_operand(index)}]"
    return str(operand)
