"""Runs programs on Python integers, for precomputed tables and the self-test's answers.

An element is a tuple of coefficients, a flag a bool, an integer an int, and an array a list.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, assert_never

from ...program import ir
from ...program.spans import type_range
from ..model import Field, Formula, Spec

Element = tuple[int, ...]
Function = Callable[..., tuple[Element, ...]]
_Frame = dict[str, Any]
_LOGIC: dict[str, Callable[..., bool]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.not_,
}


@dataclass(frozen=True)
class Outcome:
    """What a C function leaves in its output buffers, and what it returns, if anything."""

    buffers: tuple[bytes, ...]
    returned: int | None


class Interpreter(ABC):
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._formulas: dict[str, Function] = {}

    @abstractmethod
    def compile(self, formula: Formula) -> Function:
        """The spec reader and the generator each read formulas in their own way."""

    def formula(self, name: str, *inputs: Element) -> tuple[Element, ...]:
        if name not in self._formulas:
            self._formulas[name] = self.compile(self.spec.formulas[name])
        return self._formulas[name](*inputs)

    def run(self, name: str, *inputs: Any) -> tuple[Any, ...]:
        """Runs any program and returns its outputs. Buffers go in and come out as bytes."""
        program = self.spec.programs[name]
        declared = [program.variables[output] for output in program.outputs]
        results = self._call(program, list(map(_fresh, declared)), inputs)
        return tuple(bytes(value) if isinstance(value, memoryview) else value for value in results)

    def function(self, name: str, *inputs: bytes | int) -> Outcome:
        """One instance of a program, as C sees it."""
        results = self.run(name, *inputs)
        flags = [int(result) for result in results if isinstance(result, bool)]
        return Outcome(tuple(r for r in results if isinstance(r, bytes)), flags[0] if flags else None)

    def _call(self, program: ir.Program, outputs: Sequence[Any], inputs: Sequence[Any]) -> list[Any]:
        frame = {name: _fresh(variable) for name, variable in program.variables.items()}
        frame.update(zip(program.outputs, outputs, strict=True))
        frame.update(zip(program.inputs, inputs, strict=True))
        self._block(program, frame, program.body)
        return [frame[name] for name in program.outputs]

    def _block(self, program: ir.Program, frame: _Frame, body: Iterable[ir.Statement]) -> None:
        for statement in body:
            self._step(program, frame, statement)

    def _step(self, program: ir.Program, frame: _Frame, s: ir.Statement) -> None:
        def get(ref: ir.Ref) -> Any:
            if ref.index is None:
                return frame[ref.name]
            index, variable = _public(frame, ref.index), program.variables[ref.name]
            if variable.kind == "buffer":
                return frame[ref.name][index * variable.size : (index + 1) * variable.size]
            return frame[ref.name][index]

        def put(ref: ir.Ref, value: Any) -> None:
            if ref.index is None:
                frame[ref.name] = value
            else:
                frame[ref.name][_public(frame, ref.index)] = value

        def put_all(refs: Sequence[ir.Ref], values: Sequence[Any]) -> None:
            for ref, value in zip(refs, values, strict=True):
                put(ref, value)

        def part(s: ir.Decode | ir.Encode | ir.DecodeInteger | ir.EncodeInteger) -> Any:
            return get(s.buffer)[_public(frame, s.offset) :]

        def field(ref: ir.Ref) -> Field:
            return self.spec.fields[program.variables[ref.name].field]

        match s:
            case ir.Compute():
                put_all(s.outputs, self.formula(s.formula, *map(get, s.inputs)))
            case ir.Copy():
                put(s.target, get(s.source))
            case ir.Fill():
                is_flag = program.variables[s.target.name].kind == "flag"
                put(s.target, bool(s.values[0]) if is_flag else s.values)
            case ir.Select():
                put(s.target, get(s.if_set if get(s.flag) else s.if_clear))
            case ir.Logic():
                flags = [get(operand) for operand in s.operands]
                put(s.target, _LOGIC[s.operator](*flags))
            case ir.IsZero():
                put(s.target, not any(get(s.element)))
            case ir.Decode():
                element, canonical = _decode(part(s), field(s.target), s.encoding)
                put_all((s.target, s.canonical), (element, canonical))
            case ir.Encode():
                data = _encode(get(s.source), field(s.source), s.encoding)
                part(s)[: len(data)] = data
            case ir.DecodeInteger():
                length = program.variables[s.target.name].bits // 8
                data = part(s)[:length]
                put(s.target, int.from_bytes(data, "little" if s.little else "big"))
            case ir.EncodeInteger():
                length = program.variables[s.source.name].bits // 8
                data = get(s.source).to_bytes(length, "little" if s.little else "big")
                part(s)[:length] = data
            case ir.Arithmetic():
                total = (s.constant + sum(factor * get(ref) for factor, ref in s.terms)) >> s.shift
                put(s.target, _wrap(total, program.variables[s.target.name]))
            case ir.IsNegative():
                put(s.target, get(s.integer) < 0)
            case ir.Lookup():
                entries, index = frame[s.array][_public(frame, s.start) :][: s.length], abs(get(s.index))
                put(s.target, entries[index] if index < len(entries) else (0,) * field(s.target).size)
            case ir.SetPublic():
                frame[s.name] = _public(frame, s.value)
            case ir.Reveal():
                frame[s.name] = int(get(s.source))
            case ir.Repeat():
                for count in range(_public(frame, s.count)):
                    frame[s.counter] = count
                    self._block(program, frame, s.body)
            case ir.Branch():
                holds = ir.COMPARISONS[s.comparison](_public(frame, s.left), _public(frame, s.right))
                self._block(program, frame, s.then if holds else s.otherwise)
            case ir.Run():
                inputs = [get(x) if isinstance(x, ir.Ref) else _public(frame, x) for x in s.inputs]
                outputs = [get(output) for output in s.outputs]
                put_all(s.outputs, self._call(self.spec.programs[s.program], outputs, inputs))
            case ir.Fold():
                buffers = [(frame[name], program.variables[name].size) for name in s.buffers]
                put_all(s.outputs, self._fold(s, buffers, _public(frame, s.count)))
            case _:
                assert_never(s)

    def _fold(self, fold: ir.Fold, buffers: Sequence[tuple[bytes, int]], count: int) -> Sequence[Any]:
        if count == 0:
            return self.run(fold.group, *(bytes(size) for _, size in buffers), 1)
        total: Sequence[Any] = ()
        for start in range(0, count, fold.most):
            stop = min(count, start + fold.most)
            items = [data[start * size : stop * size] for data, size in buffers]
            results = self.run(fold.group, *items, stop - start)
            total = self.run(fold.combine, *total, *results) if start else results
        return total


def _format(field: Field, encoding: ir.Encoding) -> tuple[int, Literal["big", "little"], int]:
    """A coefficient's width in bytes, its byte order, and the power of two that scales it."""
    if encoding == "mont":
        return 8 * field.coefficient_words, "little", 64 * field.coefficient_words
    return field.coefficient_bytes, encoding, 0


def _decode(data: bytes, field: Field, encoding: ir.Encoding) -> tuple[Element, bool]:
    p, (width, order, shift) = field.prime, _format(field, encoding)
    stored = [int.from_bytes(data[k * width : (k + 1) * width], order) for k in range(field.size)]
    unscale = pow(2, -shift, p)
    return tuple(value * unscale % p for value in stored), max(stored) < p


def _encode(element: Element, field: Field, encoding: ir.Encoding) -> bytes:
    width, order, shift = _format(field, encoding)
    return b"".join(((value << shift) % field.prime).to_bytes(width, order) for value in element)


def _fresh(variable: ir.Variable) -> Any:
    if variable.kind == "buffer":
        return memoryview(bytearray(variable.size))
    return variable.values or (None if variable.length is None else [None] * variable.length)


def _wrap(value: int, variable: ir.Variable) -> int:
    least, _ = type_range(variable)
    return (value - least) % (1 << variable.bits) + least


def _public(frame: _Frame, value: ir.Public) -> int:
    match value:
        case int():
            return value
        case str():
            return int(frame[value])
        case ir.PublicSum():
            return _public(frame, value.left) + value.sign * _public(frame, value.right)
        case ir.PublicEntry():
            return value.table[_public(frame, value.index)]
