"""Constants and fields. They are read together, since each may be defined by the other."""

import ast
import graphlib
from collections import ChainMap
from collections.abc import Mapping

from ..errors import did_you_mean
from .document import Entry, is_prime_field
from .expressions import BIT_LENGTH, Scope, Value, as_element, check_depth, read_value
from .integers import checked, describe
from .limits import MAX_FIELD_SIZE, MAX_FIELDS, MAX_PRIME_BITS, Budget
from .model import BASE, Field
from .parse import names_in, parse_value
from .pasted import plain_prime
from .place import Place, shorten, string, strings, suggestion, symbol_name, table, variable_name
from .syntax import Constant, Expr, Name, Power, Product, Sum
from .tower import Tower, Vector


def read_fields(constants: Mapping[str, Entry], fields: Mapping[str, Entry], file: str) -> Scope:
    """The scope in which formulas are read: the tower, the constants, `p` and each modulus's variable."""
    below = _subfields(fields, file)
    places = {name: entry.place.at("modulus") for name, entry in fields.items()}
    records = {name: _parts(entry) for name, entry in fields.items() if "parts" in entry.value}
    moduli = {name: entry.value.get("modulus") for name, entry in fields.items()}
    for name, modulus in moduli.items():
        if not below[name] and isinstance(modulus, str) and modulus.strip() not in constants:
            moduli[name] = plain_prime(modulus, places[name])
    trees = {
        name: ast.Constant(0) if name in records else _parse(moduli[name], places[name]) for name in fields
    }
    for name, entry in constants.items():
        if variable_name(name, entry.place) in fields:
            raise entry.place.error(f"'{name}' is already the name of a field")
        places[name], trees[name] = entry.place, _parse(entry.value, entry.place)
    variables = _variables({name: below[name] for name in below if name not in records}, trees, places)

    budget, tower = Budget(), None
    known: dict[str, Field] = {}
    names: dict[str, Value] = {}
    for name in _order(trees, below, variables, places):
        scope = Scope(places[name], budget, names, tower, exact=True).at(places[name])
        scope = scope.over(below[name][0]) if below.get(name) else scope.suiting(trees[name])
        if name in constants:
            names[name] = read_value(trees[name], scope)
        elif not below[name]:
            prime = check_prime(read_value(trees[name], scope), scope.place)
            known[name] = Field(name, name, prime, None, 1, 1, ())
            if name == BASE:
                names.setdefault("p", prime)
            if tower is None or name == BASE:
                tower = Tower(name, known, budget, scope.place)
        elif name in records:
            _add_record(name, below[name][0], records[name], scope.at(fields[name].place.at("parts")))
        else:
            _extend(name, below[name][0], variables[name], trees[name], scope)
            names[variables[name]] = Constant(name, scope.field_tower().variable(name))
    assert tower is not None
    if names["p"] != tower.prime:
        raise places["p"].error("'p' always means the modulus of fp; choose another name")
    return Scope(Place(file), budget, names, tower)


def check_prime(value: Value, place: Place) -> int:
    if not isinstance(value, int):
        raise place.error("the prime must be an integer")
    if value < 3:
        raise place.error(f"the modulus is {'negative' if value < 0 else value}; it must be an odd prime")
    if value.bit_length() > MAX_PRIME_BITS:
        raise place.error(f"the modulus has {value.bit_length():,} bits; the limit is {MAX_PRIME_BITS:,}")
    if value % 2 == 0:
        raise place.error(f"the modulus ({describe(value)}) is even; it must be an odd prime")
    from sympy import isprime  # Half a second that `lanegen list` and `--help` should not pay.

    if not isprime(value):
        raise place.error(f"the modulus ({describe(value)}) is composite; it must be an odd prime")
    return value


def _parse(value: object, place: Place) -> ast.expr:
    if type(value) is int:
        return ast.Constant(checked(value, place))
    return parse_value(string(value, place), place)


def _subfields(fields: Mapping[str, Entry], file: str) -> dict[str, list[str]]:
    """For each field, those below it, nearest first. A field comes after the one that it is built over."""
    if BASE not in fields:
        raise Place(file, "fields").error('the prime field is missing: write fp = { modulus = "..." }')
    if len(fields) > MAX_FIELDS:
        raise Place(file, "fields").error(f"there are more than {MAX_FIELDS} fields")
    over = {}
    for name, entry in fields.items():
        keys = table(entry.value, entry.place, ("modulus",) if name == BASE else ("over", "modulus", "parts"))
        if symbol_name(name, entry.place) == "p":
            raise entry.place.error("'p' always means the modulus of fp; choose another name")
        if not is_prime_field(name, keys):
            over[name] = string(keys.get("over"), entry.place.at("over"))
            if over[name] not in fields:
                raise entry.place.at("over").unknown("field", over[name], fields.keys() - {name})
    for name, lower in over.items():
        if "parts" in fields[lower].value:
            raise fields[name].place.at("over").error(f"{lower} is a record, and nothing is built over one")
    below = {}
    for name, entry in fields.items():
        chain = [name]
        while chain[-1] in over:
            chain.append(over[chain[-1]])
            if chain[-1] in chain[:-1]:
                raise entry.place.at("over").error(f"fields are built over each other: {' -> '.join(chain)}")
        below[name] = chain[1:]
    return dict(sorted(below.items(), key=lambda item: len(item[1])))


def _parts(entry: Entry) -> tuple[str, ...]:
    place = entry.place.at("parts")
    if "modulus" in entry.value:
        raise place.error("a record has parts and a field has a modulus; give only one")
    parts = tuple(variable_name(part, place) for part in strings(entry.value["parts"], place))
    if len(parts) < 2 or len(set(parts)) < len(parts):
        raise place.error("a record has two or more parts, each with its own name")
    return parts


def _add_record(name: str, over: str, parts: tuple[str, ...], scope: Scope) -> None:
    tower = scope.field_tower()
    size = len(parts) * tower.fields[over].size
    if size > MAX_FIELD_SIZE:
        raise scope.place.error(f"a record holds at most {MAX_FIELD_SIZE} elements of {tower.base}")
    zeros = (tower.embed(over, ()),) * len(parts)
    tower.fields[name] = Field(name, tower.base, tower.prime, over, len(parts), size, zeros, parts)


def _variables(
    below: Mapping[str, list[str]], trees: Mapping[str, ast.expr], places: Mapping[str, Place]
) -> dict[str, str]:
    """An extension's variable is the one name in its modulus that means nothing yet."""
    variables: dict[str, str] = {}
    for field in filter(below.__getitem__, below):
        known = {"p", *trees, *(variables[lower] for lower in below[field] if below[lower])}
        new, place = [name for name in names_in(trees[field]) if name not in known], places[field]
        if not new:
            raise place.error("the modulus needs a variable that is not yet a constant, as u in u^2 + 1")
        if len(new) > 1:
            stray = max(new, key=len)
            raise place.error(
                f"only one of {shorten(', '.join(new))} can be the variable, and the rest must be constants"
                + suggestion(stray, known)
            )
        if new[0] in variables.values():
            raise place.error(f"'{new[0]}' is already the variable of another field")
        variables[field] = variable_name(new[0], place)
    return variables


def _order(
    trees: Mapping[str, ast.expr],
    below: Mapping[str, list[str]],
    variables: Mapping[str, str],
    places: Mapping[str, Place],
) -> list[str]:
    """Each constant and field after all that it needs."""
    source = {"p": BASE} | {variable: field for field, variable in variables.items()} | {n: n for n in trees}
    graph = {}
    for name, tree in trees.items():
        used = [w for w in names_in(tree) if w != variables.get(name) and (w != BIT_LENGTH or w in source)]
        if stray := [word for word in used if word not in source]:
            others = source.keys() - {name}
            if name != BASE and below.get(name) == [] and not did_you_mean(stray[0], others):
                cause = (
                    f"unknown name '{shorten(stray[0])}'; if it is an extension's variable, add over = \"fp\""
                )
                raise places[name].error(cause)
            raise places[name].unknown("name", stray[0], others)
        graph[name] = [*below.get(name, ()), *(source[word] for word in used)]
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        raise places[cycle[0]].error(f"definitions form a cycle: {shorten(' -> '.join(cycle))}") from None


def _extend(name: str, over: str, variable: str, tree: ast.expr, scope: Scope) -> None:
    """Adds a field to the scope's tower."""
    tower, place = scope.field_tower(), scope.place
    inner = Scope(place, scope.budget, ChainMap({variable: Name(over, variable)}, dict(scope.names)), tower)
    modulus = as_element(read_value(tree, inner), inner)
    if not tower.contains(over, modulus.field):
        raise place.error(f"the coefficients must lie in {over}, not in {modulus.field}")
    terms = _polynomial(modulus, over, tower, 1)
    while terms and not any(terms[-1]):
        terms.pop()
    degree = len(terms) - 1
    if degree < 2:
        raise place.error(f"the modulus must have degree 2 or more in {variable}")
    if terms[-1] != tower.embed(over, (1,)):
        raise place.error(f"the modulus must be monic: the coefficient of {variable}^{degree} is not 1")
    size = degree * tower.fields[over].size
    tower.fields[name] = Field(name, tower.base, tower.prime, over, degree, size, tuple(terms[:-1]))
    if not tower.is_field(name):
        raise place.error(f"the modulus is reducible over {over} for this prime, so {name} is not a field")


def _polynomial(value: Expr, over: str, tower: Tower, depth: int) -> list[Vector]:
    """The coefficients of an expression in its one variable, lowest first."""
    check_depth(depth, tower.place)
    zero, one = tower.embed(over, ()), tower.embed(over, (1,))

    def times(left: list[Vector], right: list[Vector]) -> list[Vector]:
        if (len(left) + len(right) - 2) * len(zero) > MAX_FIELD_SIZE:
            raise tower.place.error(f"a field's degree over {tower.base} is at most {MAX_FIELD_SIZE}")
        return tower.convolve(over, left, right)

    match value:
        case Constant(_, coefficients):
            return [tower.embed(over, coefficients)]
        case Name():
            return times([one], [zero, one])
        case Sum(_, terms):
            total: list[Vector] = []
            for sign, term in terms:
                part = _polynomial(term, over, tower, depth + 1)
                total += [zero] * (len(part) - len(total))
                total[: len(part)] = [tower.add(x, y, sign) for x, y in zip(total, part, strict=False)]
            return total
        case Product(_, left, right):
            return times(
                _polynomial(left, over, tower, depth + 1), _polynomial(right, over, tower, depth + 1)
            )
        case Power(_, base, exponent):
            result = factor = _polynomial(base, over, tower, depth + 1)
            for _ in range(exponent - 1):
                result = times(result, factor)
            return result
    raise tower.place.error("the modulus must be a polynomial in its variable")
