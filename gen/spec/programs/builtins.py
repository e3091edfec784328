"""The functions that programs have built in."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ...program import digits, ir
from ...program.derivations import Digits
from ..limits import product_steps
from ..model import BASE
from .context import MAX_TABLE
from .encodings import decode, decode_integer, encode, encode_integer, to_integer
from .integers import chosen, is_secret_integer, linear, magnitude, mapped, negative, split, stored_integer
from .scope import Scope
from .values import FLAG, PUBLIC, Mistake, Pending, Steering, Table, Value, element, single, spell

MAX_LOOKUP_BITS = 16
MAX_REVEALED_BITS = 28

_ENCODINGS: Mapping[str, ir.Encoding] = {"": "big", "_le": "little", "_mont": "mont"}


@dataclass(frozen=True)
class Builtin:
    """If it `takes_types`, all its arguments but the first are types. One that `yields` is newer than
    format 1, and gives way to a spec's own use of its name.
    """

    run: Callable[..., Value]
    usage: str
    least: int
    most: int
    keywords: tuple[str, ...] = ()
    takes_types: bool = False
    yields: bool = False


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


def _digits(scope: Scope, value: Value, width: int | None = None) -> Table:
    number = _expandable(scope, value)
    table = digits.naf(number, width) if width else digits.binary(number)
    scope.derivations.append(Digits(number, width, table))
    return table


def _naf(scope: Scope, value: Value, width: Value = 2) -> Table:
    if not 2 <= _constant(scope, width) <= 16:
        raise Mistake("the width must be from 2 to 16")
    return _digits(scope, value, _constant(scope, width))


def _abs(scope: Scope, value: Value) -> Value:
    if is_secret_integer(scope, value):
        return magnitude(scope, value)
    if (result := mapped(scope, value, abs)) is None:
        raise Mistake("`abs` takes a constant, an entry of a table or a secret integer")
    return result


def _least_nonsquare(scope: Scope, value: Value) -> int:
    prime = _constant(scope, value)
    if all(field.prime != prime for field in scope.context.fields.values()):
        raise Mistake("`least_nonsquare` takes the prime of a field")
    candidate = 2
    while pow(candidate, prime // 2, prime) == 1:
        scope.context.spend(prime.bit_length() * product_steps(prime, prime) // 4)
        candidate += 1
    return candidate


def is_zero(scope: Scope, value: Value) -> Pending:
    ref = scope.element(value)
    return single(FLAG, [ref], lambda target: ir.IsZero(target, ref))


def _select(scope: Scope, condition: Value, *choices: Value) -> Value:
    if not any(is_secret_integer(scope, value) for value in choices):
        return _select_element(scope, condition, *choices)
    flag = scope.operand(condition, FLAG, "the condition")
    return chosen(scope, flag, [linear(scope, value) for value in choices])


def _select_element(scope: Scope, condition: Value, *choices: Value) -> Pending:
    flag = scope.operand(condition, FLAG, "the condition")
    values = [value if type(value) is int else scope.element(value) for value in choices]
    fields = [scope.type_of(value).field for value in values if isinstance(value, ir.Ref)]
    result = element(max(fields, key=lambda name: scope.context.fields[name].size, default=BASE))
    if_set, if_clear = (scope.operand(value, result, "each choice") for value in values)
    return single(result, [flag, if_set, if_clear], lambda target: ir.Select(target, flag, if_set, if_clear))


def _elements(scope: Scope, array: Value, function: str) -> ir.Ref:
    if not isinstance(array, ir.Ref) or not (scope.type_of(array).length and scope.type_of(array).field):
        raise Mistake(f"`{function}` takes an array of elements, but this is {scope.describe(array)}")
    return array


def _lookup(
    scope: Scope, entries: Value, value: Value, at: ir.Public = 0, size: int | None = None
) -> Pending:
    array, index = _elements(scope, entries, "lookup"), stored_integer(scope, value)
    if scope.type_of(index).bits > MAX_LOOKUP_BITS:
        raise Mistake(f"a lookup's index can have at most {MAX_LOOKUP_BITS} bits")
    length = scope.type_of(array).length or 0
    if (size is None and at != 0) or (size is not None and not 1 <= size <= length):
        raise Mistake(f"a row of `{array.name}` needs a `size` from 1 to {length}")
    types = (element(scope.type_of(array).field),)
    return Pending(
        types, (array, index), lambda to: [ir.Lookup(to[0], array.name, index, at, size)], in_place=False
    )


def _lookup_vartime(scope: Scope, entries: Value, value: Value) -> Pending:
    array, index = _elements(scope, entries, "lookup_vartime"), stored_integer(scope, value)
    kind, length = scope.type_of(index), scope.type_of(array).length or 0
    if kind.signed or 1 << kind.bits > length:
        raise Mistake(f"an index of type {spell(kind)} can leave `{array.name}`, which has {length} entries")
    types = (element(scope.type_of(array).field),)
    return Pending(
        types, (array, index), lambda to: [ir.Lookup(to[0], array.name, index, vartime=True)], in_place=False
    )


def _wrap(scope: Scope, value: Value, variable: ir.Variable) -> Pending:
    if variable.kind != "integer" or variable.length:
        raise Mistake(f"`wrap` takes an integer type, not {spell(variable)}")
    return scope.shifted(linear(scope, value), wrap=variable)


def _swap_if(scope: Scope, condition: Value, first: Value, second: Value) -> Pending:
    flag, a, b = (selected := _select_element(scope, condition, first, second)).operands

    def build(targets: Sequence[ir.Ref]) -> list[ir.Statement]:
        return [ir.Select(targets[0], flag, b, a), ir.Select(targets[1], flag, a, b)]

    return Pending(selected.types * 2, selected.operands, build, in_place=False)


def _is_odd(scope: Scope, value: Value) -> Value:
    lowest = ir.Variable("integer", bits=1, signed=True)
    return negative(scope, scope.stored(_wrap(scope, to_integer(scope, value), lowest)))


def _reveal(scope: Scope, value: Value) -> Value:
    is_flag = isinstance(value, ir.Ref) and scope.type_of(value) == FLAG
    source = scope.stored(value) if is_flag else stored_integer(scope, value)
    if scope.type_of(source).bits > MAX_REVEALED_BITS:
        raise Mistake(f"a revealed integer can have at most {MAX_REVEALED_BITS} bits")
    name = scope.temporary(PUBLIC).name
    scope.emit(ir.Reveal(name, source))
    return Steering(name)


BUILTINS: Mapping[str, Builtin] = {
    "abs": Builtin(_abs, "n", 1, 1),
    "gcd": Builtin(lambda s, a, b: math.gcd(_constant(s, a), _constant(s, b)), "m, n", 2, 2),
    "least_nonsquare": Builtin(_least_nonsquare, "prime", 1, 1, yields=True),
    "digits": Builtin(_digits, "n", 1, 1),
    "naf": Builtin(_naf, "n, width", 1, 2),
    "len": Builtin(lambda s, t: len(_table(s, t)), "table", 1, 1),
    "reversed": Builtin(lambda s, t: _table(s, t)[::-1], "table", 1, 1),
    "nonzero": Builtin(lambda s, t: tuple(i for i, d in enumerate(_table(s, t)) if d), "table", 1, 1),
    "select": Builtin(_select, "flag, if_set, if_clear", 3, 3),
    "lookup": Builtin(_lookup, "array, index", 2, 2, ("at", "size")),
    "lookup_vartime": Builtin(_lookup_vartime, "array, index", 2, 2, yields=True),
    "wrap": Builtin(_wrap, "integer, type", 2, 2, takes_types=True),
    "split": Builtin(split, "integer, order, eigenvalue, parts", 4, 4),
    "swap_if": Builtin(_swap_if, "flag, a, b", 3, 3),
    "integer": Builtin(to_integer, "element", 1, 1),
    "is_odd": Builtin(_is_odd, "element", 1, 1),
    "reveal": Builtin(_reveal, "flag or integer", 1, 1),
    **{
        f"decode{ending}": Builtin(partial(decode, encoding), "buffer, field, ...", 2, 65, ("at",), True)
        for ending, encoding in _ENCODINGS.items()
    },
    **{
        f"encode{ending}": Builtin(partial(encode, encoding), "buffer, element, ...", 2, 65, ("at",))
        for ending, encoding in _ENCODINGS.items()
    },
    "decode_integer": Builtin(partial(decode_integer, False), "buffer", 1, 1, ("at", "size")),
    "decode_integer_le": Builtin(partial(decode_integer, True), "buffer", 1, 1, ("at", "size")),
    "encode_integer": Builtin(partial(encode_integer, False), "buffer, integer", 2, 2, ("at", "size")),
    "encode_integer_le": Builtin(partial(encode_integer, True), "buffer, integer", 2, 2, ("at", "size")),
}
