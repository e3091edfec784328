"""The functions that programs have built in."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .. import program as ir
from ..tower import BASE
from . import digits
from .integers import linear, mapped, split, stored_integer
from .scope import Scope
from .values import FLAG, MAX_BITS, Mistake, Pending, Table, Value, element, single, spell

MAX_TABLE = 1 << 14
MAX_LOOKUP_BITS = 16


@dataclass(frozen=True)
class Builtin:
    """If it `takes_types`, all its arguments but the first are types."""

    run: Callable[..., Value]
    usage: str
    least: int
    most: int
    keywords: tuple[str, ...] = ()
    takes_types: bool = False


def _constant(scope: Scope, value: Value) -> int:
    if type(value) is not int:
        raise Mistake(f"a constant integer is needed here, but this is {scope.describe(value)}")
    return value


def _table(scope: Scope, value: Value) -> Table:
    if not isinstance(value, tuple):
        raise Mistake(f"a table is needed here, but this is {scope.describe(value)}")
    return value


def _expandable(scope: Scope, value: Value) -> int:
    if _constant(scope, value).bit_length() > MAX_TABLE:
        raise Mistake(f"a table can have at most {MAX_TABLE} entries")
    scope.context.spend(4 * _constant(scope, value).bit_length())
    return _constant(scope, value)


def _naf(scope: Scope, value: Value, width: Value = 2) -> Table:
    if not 2 <= _constant(scope, width) <= 16:
        raise Mistake("the width must be from 2 to 16")
    return digits.naf(_expandable(scope, value), _constant(scope, width))


def _abs(scope: Scope, value: Value) -> Value:
    if (result := mapped(scope, value, abs)) is None:
        raise Mistake("`abs` takes a constant, or an entry of a table")
    return result


def _element(scope: Scope, value: Value) -> ir.Ref:
    ref = scope.stored(value, element(BASE))
    if scope.type_of(ref).kind != "element" or scope.type_of(ref).length:
        raise Mistake(f"an element is needed here, but this is {scope.describe(ref)}")
    return ref


def is_zero(scope: Scope, value: Value) -> Pending:
    ref = _element(scope, value)
    return single(FLAG, [ref], lambda target: ir.IsZero(target, ref))


def _select(scope: Scope, condition: Value, *choices: Value) -> Pending:
    flag = scope.operand(condition, FLAG, "the condition")
    values = [value if type(value) is int else _element(scope, value) for value in choices]
    fields = [scope.type_of(value).field for value in values if isinstance(value, ir.Ref)]
    result = element(max(fields, key=lambda name: scope.context.fields[name].size, default=BASE))
    if_set, if_clear = (scope.operand(value, result, "each choice") for value in values)
    return single(result, [flag, if_set, if_clear], lambda target: ir.Select(target, flag, if_set, if_clear))


def _lookup(scope: Scope, array: Value, value: Value) -> Pending:
    if not isinstance(array, ir.Ref) or not (scope.type_of(array).length and scope.type_of(array).field):
        raise Mistake(f"`lookup` takes an array of elements, but this is {scope.describe(array)}")
    index = stored_integer(scope, value)
    if scope.type_of(index).bits > MAX_LOOKUP_BITS:
        raise Mistake(f"a lookup's index can have at most {MAX_LOOKUP_BITS} bits")
    types = (element(scope.type_of(array).field),)
    return Pending(types, (array, index), lambda to: [ir.Lookup(to[0], array.name, index)], in_place=False)


def _wrap(scope: Scope, value: Value, variable: ir.Variable) -> Pending:
    if variable.kind != "integer" or variable.length:
        raise Mistake(f"`wrap` takes an integer type, not {spell(variable)}")
    return scope.shifted(linear(scope, value), wrap=variable)


def _buffer(scope: Scope, value: Value, end: int, *, written: bool) -> ir.Ref:
    if not isinstance(value, ir.Ref) or not scope.type_of(value).size or scope.type_of(value).itemized:
        raise Mistake(f"a buffer, or one item of a list, is needed here, but this is {scope.describe(value)}")
    if (value.name in scope.fixed) == written:
        role = "input `{}` cannot be written" if written else "output `{}` cannot be read"
        raise Mistake("the " + role.format(value.name))
    if end > scope.type_of(value).size:
        raise Mistake(f"this needs {end} bytes, but `{value.name}` has {scope.type_of(value).size}")
    return value


def _offsets(scope: Scope, types: Sequence[ir.Variable], encoding: ir.Encoding, at: int) -> list[int]:
    offsets = [at]
    for variable in types:
        if variable.kind != "element" or variable.length:
            raise Mistake(f"only elements are encoded, not {spell(variable)}")
        offsets.append(offsets[-1] + scope.context.sizes[variable.field, encoding])
    return offsets


def _decode(encoding: ir.Encoding, scope: Scope, source: Value, *types: ir.Variable, at: int = 0) -> Pending:
    offsets = _offsets(scope, types, encoding, at)
    buffer = _buffer(scope, source, offsets[-1], written=False)

    def build(targets: Sequence[ir.Ref]) -> list[ir.Statement]:
        *elements, canonical = targets
        statements: list[ir.Statement] = [ir.Decode(elements[0], canonical, buffer, at, encoding)]
        for target, offset in zip(elements[1:], offsets[1:], strict=False):
            flag = scope.temporary(FLAG)
            statements.append(ir.Decode(target, flag, buffer, offset, encoding))
            statements.append(ir.Logic(canonical, "and", (canonical, flag)))
            scope.release([flag])
        return statements

    return Pending((*types, FLAG), (), build)


def _encode(encoding: ir.Encoding, scope: Scope, target: Value, *values: Value, at: int = 0) -> Pending:
    refs = tuple(_element(scope, value) for value in values)
    offsets = _offsets(scope, [scope.type_of(ref) for ref in refs], encoding, at)
    buffer = _buffer(scope, target, offsets[-1], written=True)
    statements = [
        ir.Encode(buffer, offset, ref, encoding) for ref, offset in zip(refs, offsets, strict=False)
    ]
    return Pending((), refs, lambda _: statements)


def _decode_integer(scope: Scope, source: Value, at: int = 0, size: int | None = None) -> Pending:
    buffer = _buffer(scope, source, at + (size or 1), written=False)
    bits = 8 * (scope.type_of(buffer).size - at if size is None else size)
    if not 0 < bits <= MAX_BITS:
        raise Mistake(f"a secret integer has 1 to {MAX_BITS // 8} bytes")
    return single(ir.Variable("integer", bits=bits), [], lambda target: ir.DecodeInteger(target, buffer, at))


BUILTINS: Mapping[str, Builtin] = {
    "abs": Builtin(_abs, "n", 1, 1),
    "gcd": Builtin(lambda s, a, b: math.gcd(_constant(s, a), _constant(s, b)), "m, n", 2, 2),
    "digits": Builtin(lambda s, n: digits.binary(_expandable(s, n)), "n", 1, 1),
    "naf": Builtin(_naf, "n, width", 1, 2),
    "len": Builtin(lambda s, t: len(_table(s, t)), "table", 1, 1),
    "reversed": Builtin(lambda s, t: _table(s, t)[::-1], "table", 1, 1),
    "nonzero": Builtin(lambda s, t: tuple(i for i, d in enumerate(_table(s, t)) if d), "table", 1, 1),
    "is_zero": Builtin(is_zero, "element", 1, 1),
    "select": Builtin(_select, "flag, if_set, if_clear", 3, 3),
    "lookup": Builtin(_lookup, "array, index", 2, 2),
    "wrap": Builtin(_wrap, "integer, type", 2, 2, takes_types=True),
    "split": Builtin(split, "integer, order, eigenvalue, parts", 4, 4),
    "decode": Builtin(functools.partial(_decode, "big"), "buffer, field, ...", 2, 65, ("at",), True),
    "decode_mont": Builtin(functools.partial(_decode, "mont"), "buffer, field, ...", 2, 65, ("at",), True),
    "decode_integer": Builtin(_decode_integer, "buffer", 1, 1, ("at", "size")),
    "encode": Builtin(functools.partial(_encode, "big"), "buffer, element, ...", 2, 65, ("at",)),
    "encode_mont": Builtin(functools.partial(_encode, "mont"), "buffer, element, ...", 2, 65, ("at",)),
}
