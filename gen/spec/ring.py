"""The `[ring]` table: polynomials over fp modulo a sparse one, and how their product is decomposed."""

import ast
import math
from collections.abc import Mapping

from ..target import TARGETS
from .document import Document
from .expressions import Scope, check_depth, read_value
from .model import Ring, Split
from .parse import names_in, parse_expression
from .place import Place, number, string, table

MODULUS_BITS = 14
DEGREES = range(64, 2049)
# At this size the deepest frames still fit a stack of 128 KiB.
MAX_PADDED = 2304
MAX_TAIL_TERMS = 8
MAX_BLOCK = 128
MAX_LEVELS = 10
WAYS = {"toom": range(2, 13), "karatsuba": range(2, 7)}
# Each export, and whether its second operand is small.
EXPORTS = {"mul": False, "mul_small": True}

_DECOMPOSITION = ("steps", "block", "padded")
_TARGETS = [name for name, target in TARGETS.items() if target.architecture != "riscv64"]
_INFINITY = "inf"
_Polynomial = dict[int, int]


def largest_sum(q: int) -> int:
    """What a 32-bit lane may hold, if one Montgomery reduction is to bring it into 16 bits."""
    return (1 << 15) - q // 2 - 3 << 16


def read_rings(document: Document, scope: Scope, radices: Mapping[str, float | None]) -> dict[str, Ring]:
    """The ring as each target decomposes it, if there is one."""
    if "ring" not in document.root.keys:
        return {}
    place = Place(document.root.label, "ring")
    keys = table(document.root.keys["ring"], place, ("modulus", *_DECOMPOSITION, "targets"))
    if document.formulas or document.programs or len(document.fields) > 1:
        raise place.error("a spec with a ring has only the field fp, and no formulas or programs")
    for name, radix in radices.items():
        if radix or name not in _TARGETS:
            cause = "has no radix: a coefficient is one lane" if radix else f"cannot be generated for {name}"
            raise place.error(f"a ring {cause}")
    q = scope.field_tower().prime
    if q.bit_length() > MODULUS_BITS:
        cause = (
            f"a ring's coefficients share 16-bit lanes, so the modulus of fp must be below 2^{MODULUS_BITS}"
        )
        raise place.error(cause)
    text = string(keys.get("modulus"), place.at("modulus"))
    degree, tail = _modulus(text, q, scope.at(place.at("modulus")))
    usual = _decomposed(q, degree, tail, keys, place)
    own = {
        name: _decomposed(q, degree, tail, table(value, at, _DECOMPOSITION), at)
        for name, value in table(keys.get("targets", {}), place.at("targets"), _TARGETS).items()
        for at in [place.at("targets").at(name)]
    }
    return {name: own.get(name, usual) for name in radices}


def _decomposed(
    q: int, degree: int, tail: tuple[tuple[int, int], ...], keys: Mapping[str, object], place: Place
) -> Ring:
    splits = _splits(keys.get("steps"), q, place.at("steps"))
    pieces = math.prod(split.ways for split in splits)
    block = _block(keys, degree, pieces, place)
    ring = Ring(q, degree, tail, splits, block, block * pieces)
    if ring.block * ring.half**2 > largest_sum(q):
        most = largest_sum(q) // ring.half**2 // 2 * 2
        cause = f"a block sums {ring.block} products modulo {q}, which can overflow 32 bits"
        raise place.at("steps").error(f"{cause}; split further, to blocks of at most {most}")
    return ring


def _modulus(text: str, q: int, scope: Scope) -> tuple[int, tuple[tuple[int, int], ...]]:
    place = scope.place
    tree = parse_expression(text, place)
    variables = [name for name in names_in(tree) if name not in scope.names]
    if len(variables) != 1:
        raise place.error("the modulus needs exactly one name that is not a constant, as x in x^761 - x - 1")
    terms = {e: c % q for e, c in _polynomial(tree, variables[0], q, scope, 1).items() if c % q}
    degree = max(terms, default=0)
    if degree not in DEGREES:
        raise place.error(f"the degree is {degree}; it must be from {DEGREES[0]} to {DEGREES[-1]}")
    if terms.pop(degree) != 1:
        raise place.error(f"the modulus must be monic: the coefficient of {variables[0]}^{degree} is not 1")
    if len(terms) > MAX_TAIL_TERMS or 2 * max(terms, default=0) > degree:
        cause = f"at most {MAX_TAIL_TERMS} terms may follow the first, of at most half its degree"
        raise place.error(f"{cause}, so that two folds reduce a product")
    return degree, tuple((e, (q // 2 - c) % q - q // 2) for e, c in sorted(terms.items()))


def _polynomial(node: ast.expr, variable: str, q: int, scope: Scope, depth: int) -> _Polynomial:
    check_depth(depth, scope.place)

    def read(part: ast.expr) -> _Polynomial:
        return _polynomial(part, variable, q, scope, depth + 1)

    def integer(part: ast.expr) -> int:
        value = None if variable in names_in(part) else read_value(part, scope)
        if not isinstance(value, int):
            raise scope.place.error(f"write the modulus as a sum of integers times powers of {variable}")
        return value

    match node:
        case ast.Name(name) if name == variable:
            return {1: 1}
        case ast.BinOp(ast.Name(name), ast.Pow(), exponent) if name == variable:
            if not 0 <= (power := integer(exponent)) <= DEGREES[-1]:
                raise scope.place.error(f"an exponent must be from 0 to {DEGREES[-1]}")
            return {power: 1}
        case ast.UnaryOp(sign, operand):
            return {e: -c if isinstance(sign, ast.USub) else c for e, c in read(operand).items()}
        case ast.BinOp(left, ast.Add() | ast.Sub() as operator, right):
            total = read(left)
            for e, c in read(right).items():
                total[e] = total.get(e, 0) + (c if isinstance(operator, ast.Add) else -c)
            return total
        case ast.BinOp(left, ast.Mult(), right) if variable in names_in(node):
            rest, factor = (left, right) if variable in names_in(left) else (right, left)
            scale = integer(factor) % q
            return {e: c * scale % q for e, c in read(rest).items()}
    return {0: integer(node) % q}


def _splits(value: object, q: int, place: Place) -> tuple[Split, ...]:
    if not isinstance(value, list):
        raise place.error("expected a list of steps, as in [{ toom = 3 }, { karatsuba = 2, levels = 2 }]")
    splits: list[Split] = []
    for position, item in enumerate(value, 1):
        at = place.at(str(position))
        keys = table(item, at, (*WAYS, "points", "levels"))
        if sum(method in keys for method in WAYS) != 1:
            raise at.error("a step has either the key toom or the key karatsuba")
        if "toom" in keys:
            ways = number(keys["toom"], WAYS["toom"], at.at("toom"))
            split = Split("toom", ways, _points(keys.get("points"), ways, q, at.at("points")))
        elif "points" in keys:
            raise at.at("points").error("only a Toom step has points")
        else:
            split = Split("karatsuba", number(keys["karatsuba"], WAYS["karatsuba"], at.at("karatsuba")))
        splits += [split] * number(keys.get("levels", 1), range(1, MAX_LEVELS + 1), at.at("levels"))
        if len(splits) > MAX_LEVELS:
            raise place.error(f"there are more than {MAX_LEVELS} levels")
    return tuple(splits)


def _points(value: object, ways: int, q: int, place: Place) -> tuple[int | None, ...]:
    count = 2 * ways - 1
    if count > q + 1:
        raise place.error(f"Toom-{ways} needs {count} points, and modulo {q} there are only {q + 1}")
    if value is None:
        # Opposite points share their work.
        return (0, *(sign * a for a in range(1, ways) for sign in (1, -1)))
    if not isinstance(value, list) or not all(
        point == _INFINITY or (type(point) is int and abs(point) < 1 << 32) for point in value
    ):
        raise place.error(f'expected a list of integers below 2^32, and perhaps "{_INFINITY}"')
    if len(value) != count:
        raise place.error(f"Toom-{ways} needs {count} points, and {len(value)} are given")
    seen: dict[int | None, int | str] = {}
    for point in value:
        residue = None if point == _INFINITY else point % q
        if residue in seen:
            same = f"{seen[residue]} and {point} are the same point modulo {q}"
            raise place.error(f"{same}, so interpolation would divide by zero")
        seen[residue] = point
    return tuple(None if point == _INFINITY else point for point in value)


def _block(keys: Mapping[str, object], degree: int, pieces: int, place: Place) -> int:
    block, at = -(-degree // (2 * pieces)) * 2, place.at("steps")
    if "padded" in keys:
        at = place.at("padded")
        block, rest = divmod(number(keys["padded"], range(degree, MAX_PADDED + 1), at), pieces)
        if rest:
            raise at.error(f"the steps cut an operand in {pieces} pieces, so this must be a multiple of that")
    if "block" in keys:
        at = place.at("block")
        stated = number(keys["block"], range(2, MAX_BLOCK + 1), at)
        if "padded" in keys and stated != block:
            raise at.error(f"{pieces} blocks of {stated} make {pieces * stated}, and not {keys['padded']}")
        block = stated
    if block * pieces < degree:
        raise at.error(f"{pieces} blocks of {block} hold {pieces * block} coefficients, not {degree}")
    if block * pieces > MAX_PADDED:
        raise at.error(
            f"this pads an operand to {block * pieces:,} coefficients; the limit is {MAX_PADDED:,}"
        )
    if block % 2:
        raise at.error(f"the block size is {block}; it must be even, since products are summed in pairs")
    if block > MAX_BLOCK:
        raise at.error(f"the block size is {block}; split further, to blocks of at most {MAX_BLOCK}")
    return block
