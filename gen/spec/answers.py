"""The `[answers]` tables: inputs and outputs from outside the spec, which it and its code must both give.

A program is otherwise compared only with its own statements, so a wrong constant would pass everything.
"""

import re
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..program.ir import Program, Variable
from .document import Entry
from .model import Answer, AnswerKind, Spec
from .place import Place, shorten, table
from .procedures.answers import counts_of, keys_of
from .procedures.model import Export, Parameter
from .ring import EXPORTS

MAX_ANSWERS = 256
MAX_ITEMS = 256
# The key of a procedure's flag.
RETURNS = "returns"

_Reader = Callable[[object, Place], bytes]


@dataclass(frozen=True)
class _Signature:
    """`lists` has the size of an item of each input that is a list."""

    kind: AnswerKind
    name: str
    inputs: Mapping[str, _Reader]
    outputs: Mapping[str, _Reader]
    flag: str | None = None
    lists: tuple[tuple[str, int], ...] = ()
    export: Export | None = None


def read_answers(entries: Mapping[str, Entry], spec: Spec) -> tuple[Answer, ...]:
    answers: list[Answer] = []
    for names, entry in entries.items():
        signatures = (_signature(name.strip(), spec, entry.place) for name in names.split(","))
        for signature in {(each.kind, each.name): each for each in signatures}.values():
            for title, keys in table(entry.value, entry.place).items():
                if not isinstance(keys, dict):
                    example = f'[answers.{signature.name}."RFC 1234, section 5"]'
                    raise entry.place.error(f"each answer is a table with a title, as in {example}")
                answers.append(_answer(signature, title, keys, entry.place.at(title)))
                if len(answers) > MAX_ANSWERS:
                    raise entry.place.error(f"there are more than {MAX_ANSWERS} known answers")
    return tuple(answers)


def _answer(signature: _Signature, title: str, keys: Mapping[str, object], place: Place) -> Answer:
    names = [*signature.inputs, *signature.outputs, *filter(None, [signature.flag])]
    table(keys, place, names)
    if missing := [name for name in names if name not in keys]:
        raise place.at(missing[0]).error("this key is missing; an answer gives every input and output")
    inputs, outputs = (
        {name: read(keys[name], place.at(name)) for name, read in side.items()}
        for side in (signature.inputs, signature.outputs)
    )
    counts = {name: len(inputs[name]) // size for name, size in signature.lists}
    if len(set(counts.values())) > 1:
        found = " and ".join(f"{name} has {count}" for name, count in counts.items())
        raise place.error(f"the lists must have equally many items, but {found}")
    returned = None if signature.flag is None else _flag(keys[signature.flag], place.at(signature.flag))
    count = next(iter(counts.values()), None)
    named = signature.kind, signature.name, title, place.file, place.key
    implied = counts_of(signature.export, inputs | outputs, place) if signature.export else {}
    return Answer(*named, inputs, outputs, returned, count, implied)


def _signature(name: str, spec: Spec, place: Place) -> _Signature:
    """A name that an export has means the export, as it does for --only."""
    if spec.polynomial and name == "mac":
        inputs: dict[str, _Reader] = {"key": partial(_sized, spec.polynomial.key_bytes), "msg": _hex}
        return _Signature("polynomial", name, inputs, {"tag": partial(_sized, spec.polynomial.tag_bytes)})
    if spec.ring and name in EXPORTS:
        whole = partial(_coefficients, spec.ring.degree, spec.ring.half, "h")
        second = partial(_coefficients, spec.ring.degree, 1, "b") if EXPORTS[name] else whole
        return _Signature("ring", name, {"f": whole, "g": second}, {"h": whole})
    if export := spec.procedure_exports.get(name):
        return _procedure(export, place)
    exported = spec.program_exports
    if program := exported.get(name) or spec.programs.get(name):
        return _program(program, place)
    if formula := spec.formulas.get(name):
        taken, given = (
            {key: partial(_element, spec.over(field), field) for key, field in side.items()}
            for side in (formula.inputs, formula.outputs)
        )
        return _Signature("formula", name, taken, given)
    others = ["mac"] if spec.polynomial else list(EXPORTS) if spec.ring else []
    raise place.unknown(
        "export, program or formula", name, [*exported, *spec.procedure_exports, *spec.formulas, *others]
    )


def _program(program: Program, place: Place) -> _Signature:
    name = program.name
    inputs, outputs = (
        {key: program.variables[key] for key in side} for side in (program.inputs, program.outputs)
    )
    lists = tuple((key, variable.size) for key, variable in inputs.items() if variable.itemized)
    if lists and inputs[program.inputs[-1]].kind == "public":
        del inputs[program.inputs[-1]]
    flag = next((key for key, variable in outputs.items() if variable == Variable("flag")), None)
    outputs.pop(flag or "", None)
    counted = len(inputs) < len(program.inputs)
    if counted != bool(lists) or any(v.kind != "buffer" for v in (*inputs.values(), *outputs.values())):
        raise place.error(f"{name} must take and give what an export does: buffers, and at most one flag")
    taken, given = (
        {key: partial(_items if v.itemized else _sized, v.size) for key, v in side.items()}
        for side in (inputs, outputs)
    )
    return _Signature("program", name, taken, given, flag, lists)


def _procedure(export: Export, place: Place) -> _Signature:
    taken, given = ({p.name: _reader(p) for p in side} for side in keys_of(export, place))
    flag = RETURNS if export.returns == "int" else None
    return _Signature("procedure", export.name, taken, given, flag, export=export)


def _reader(parameter: Parameter) -> _Reader:
    return _lengths if parameter.element == "size_t" else _hex


def _lengths(value: object, place: Place) -> bytes:
    if not isinstance(value, list) or any(type(each) is not int or not 0 <= each < 1 << 32 for each in value):
        raise place.error("expected a list of lengths, as in [3, 0, 32]")
    return struct.pack(f"<{len(value)}Q", *value)


def _hex(value: object, place: Place) -> bytes:
    """Standards print their bytes in lines, in groups, between colons or after 0x."""
    pieces: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(piece, str) for piece in pieces):
        raise place.error('expected hex in quotes, as in "00ff", or a list of such pieces')
    data = b""
    for piece in pieces:
        groups = [re.sub("^0[xX]", "", group) for group in re.split(r"[\s:]+", piece)]
        digits = "".join(groups)
        if stray := re.search("[^0-9a-fA-F]", digits):
            raise place.error(f"'{stray[0]}' is not a hex digit")
        if len(digits) % 2:
            raise place.error(f"'{shorten(digits)}' has {len(digits)} hex digits; each byte takes two")
        data += bytes.fromhex(digits)
    return data


def _sized(size: int, value: object, place: Place) -> bytes:
    if len(data := _hex(value, place)) != size:
        raise place.error(f"expected {size} bytes, but this has {len(data)}")
    return data


def _items(size: int, value: object, place: Place) -> bytes:
    if len(data := _hex(value, place)) % size or len(data) > MAX_ITEMS * size:
        raise place.error(f"expected up to {MAX_ITEMS} items of {size} bytes, but this has {len(data)} bytes")
    return data


def _element(spec: Spec, field: str, value: object, place: Place) -> bytes:
    data = _sized(spec.fields[field].element_bytes, value, place)
    if max(element_of(spec, data)) >= spec.prime:
        raise place.error("a coefficient is not below p; each is big-endian")
    return data


def element_of(spec: Spec, data: bytes) -> tuple[int, ...]:
    """The coefficients in one input or output of a formula's answer."""
    width = spec.fields[spec.base].coefficient_bytes
    return tuple(int.from_bytes(data[at : at + width], "big") for at in range(0, len(data), width))


def _coefficients(degree: int, most: int, code: str, value: object, place: Place) -> bytes:
    """`code` is struct's for the C type."""
    if not isinstance(value, list) or len(value) != degree:
        raise place.error(f"expected a list of {degree} coefficients, lowest first")
    if any(type(coefficient) is not int or abs(coefficient) > most for coefficient in value):
        raise place.error(f"each coefficient is a number from {-most} to {most}, without quotes")
    return struct.pack(f"<{degree}{code}", *value)


def _flag(value: object, place: Place) -> int:
    if not isinstance(value, int) or value not in (0, 1):
        raise place.error("expected 1 or 0, or true or false, without quotes")
    return int(value)
