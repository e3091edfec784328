"""Custom RV64 instructions, declared as data: encoding, meaning and latency.

`[extensions.rv64-NAME]` defines the target of that name, which is `rv64` with these instructions besides.
"""

import ast
from collections.abc import Collection, Mapping
from typing import Any

from ..target import RV64, TARGETS, is_extension
from .document import Entry
from .instruction import CustomInstruction, Meaning, Operation, Operator
from .parse import parse_program
from .place import Place, number, shorten, spec_name, string, symbol_name, table
from .slips import Slips
from .source import SHIPPED, read_shipped

MAX_EXTENSIONS = 8
MAX_INSTRUCTIONS = 32
MAX_MEANING_NODES = 64
MAX_LATENCY = 64
MAX_SHIFT = 128
# custom-0 to custom-3, which no standard extension will ever use.
CUSTOM_OPCODES = (0x0B, 0x2B, 0x5B, 0x7B)

_KEYS = ("opcode", "funct3", "funct2", "funct7", "immediate_bits", "meaning", "latency")
_RING: dict[type, Operator] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
_SHIFTS: dict[type, Operator] = {ast.LShift: "<<", ast.RShift: ">>"}
_SPLITS: dict[type, Operator] = {ast.Mod: "low", ast.FloorDiv: ">>"}


def declared_extensions(stated: Mapping[str, Entry]) -> dict[str, Entry]:
    """The shipped extensions, then a spec's own, which may replace them."""
    declared = {}
    for name in filter(is_extension, TARGETS):
        library = read_shipped(SHIPPED / "lib" / f"{name}.toml")
        declared[name] = Entry(library.keys["extensions"][name], Place(library.label, "extensions").at(name))
    for name, entry in stated.items():
        if not is_extension(spec_name(name, entry.place)):
            raise entry.place.error(f"an extension's name is its target's, such as {RV64.name}-mine")
        declared[name] = entry
        if len(declared) > MAX_EXTENSIONS:
            raise entry.place.error(f"there are more than {MAX_EXTENSIONS} extensions")
    return declared


def read_extension(entry: Entry) -> tuple[CustomInstruction, ...]:
    if not 1 <= len(table(entry.value, entry.place)) <= MAX_INSTRUCTIONS:
        raise entry.place.error(f"an extension has 1 to {MAX_INSTRUCTIONS} instructions")
    instructions: list[CustomInstruction] = []
    for name, keys in entry.value.items():
        place = entry.place.at(name)
        new = _instruction(symbol_name(name, place), table(keys, place, _KEYS), place)
        for old in instructions:
            if not (old.match ^ new.match) & old.mask & new.mask:
                raise place.error(f"its encoding overlaps that of {old.name}")
        instructions.append(new)
    return tuple(instructions)


def _instruction(name: str, keys: Mapping[str, Any], place: Place) -> CustomInstruction:
    def read(key: str, least: int, most: int, default: int | None = None) -> int:
        return number(keys.get(key, default), range(least, most + 1), place.at(key))

    opcode = read("opcode", 0, 0x7F)
    if opcode not in CUSTOM_OPCODES:
        raise place.at("opcode").error(f"the custom opcodes are {', '.join(map(hex, CUSTOM_OPCODES))}")
    if ("funct2" in keys) == ("funct7" in keys):
        raise place.error("give funct2 for three source registers, or funct7 for two")
    sources, immediate_bits = 3 if "funct2" in keys else 2, read("immediate_bits", 0, 7, 0)
    funct = read("funct2", 0, 3) if sources == 3 else read("funct7", 0, 127)
    if immediate_bits and (sources == 3 or funct % (1 << immediate_bits)):
        raise place.at("immediate_bits").error("an immediate takes the low bits of funct7, which must be 0")
    names = [*"abc"[:sources], *(["imm"] if immediate_bits else [])]
    meaning = read_meaning(string(keys.get("meaning"), place.at("meaning")), names, place.at("meaning"))
    funct3, latency = read("funct3", 0, 7), read("latency", 1, MAX_LATENCY)
    return CustomInstruction(name, opcode, funct3, funct, sources, immediate_bits, meaning, latency)


def read_meaning(text: str, names: Collection[str], place: Place) -> Meaning:
    match parse_program(" ".join(text.split()), place, Slips()):
        case [ast.Expr(tree)]:
            if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MAX_MEANING_NODES:
                raise place.error(f"the meaning has more than {MAX_MEANING_NODES} parts")
            return _meaning(tree, names, place)
    raise place.error("expected one expression, such as a*b + c")


def _meaning(node: ast.expr, names: Collection[str], place: Place) -> Meaning:
    def read(child: ast.expr) -> Meaning:
        return _meaning(child, names, place)

    def count(child: ast.expr) -> Meaning:
        bits = read(child)
        if bits != "imm" and not (isinstance(bits, int) and bits <= MAX_SHIFT):
            raise place.error(f"a shift or an exponent is imm, or a number up to {MAX_SHIFT}")
        return bits

    match node:
        case ast.Constant(int(value)) if type(value) is int and value.bit_length() <= MAX_SHIFT:
            return value
        case ast.Name(name):
            if name not in names:
                raise place.unknown("operand", name, names)
            return name
        case ast.Call(ast.Name("signed"), [ast.Name("a" | "b" | "c") as register], []):
            return Operation("signed", (read(register),))
        case ast.BinOp(ast.Constant(2), ast.Pow(), bits):
            return Operation("<<", (1, count(bits)))
        case ast.BinOp(left, op, ast.BinOp(ast.Constant(2), ast.Pow(), bits)) if type(op) in _SPLITS:
            return Operation(_SPLITS[type(op)], (read(left), count(bits)))
        case ast.BinOp(left, op, right) if type(op) in _SHIFTS:
            return Operation(_SHIFTS[type(op)], (read(left), count(right)))
        case ast.BinOp(left, op, right) if type(op) in _RING:
            return Operation(_RING[type(op)], (read(left), read(right)))
    shown = shorten(ast.unparse(node).replace("**", "^"))
    raise place.error(
        f"cannot read '{shown}': a meaning uses + - * << >>, % 2^k, // 2^k and signed(register)"
    )
