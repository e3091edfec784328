"""Runs programs on Python integers: what generated code is compared with.

The generator has an interpreter too, whose results become tables and self-tests. This one shares no code with
it, so that it can show that one wrong. An element is a tuple of coefficients, and an array a list.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, assert_never

from ..gen.program import ir
from ..gen.spec.model import Spec
from .straight import Element, Function, compile_formula

_REMEMBERED_RUNS = 4096
_GATES: dict[str, Callable[[list[bool]], bool]] = {
    "and": all,
    "or": any,
    "xor": lambda flags: sum(flags) == 1,
    "not": lambda flags: not flags[0],
}


@dataclass(frozen=True)
class Outcome:
    """What a C function leaves in its output buffers, and what it returns, if anything."""

    buffers: tuple[bytes, ...]
    returned: int | None


class Interpreter:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._compiled: dict[str, Function] = {}
        # Exports have their costly parts in common, and meet the same samples.
        self.remembered = functools.lru_cache(_REMEMBERED_RUNS)(self.run)

    def formula(self, name: str, *inputs: Element) -> tuple[Element, ...]:
        if name not in self._compiled:
            self._compiled[name] = compile_formula(self.spec, self.spec.formulas[name])
        return self._compiled[name](*inputs)

    def run(self, name: str, *inputs: Any) -> tuple[Any, ...]:
        """Any program's outputs. Buffers go in and come out as bytes."""
        frame = Frame(self, self.spec.programs[name])
        return tuple(bytes(value) if isinstance(value, memoryview) else value for value in frame.call(inputs))

    def function(self, name: str, *inputs: bytes | int) -> Outcome:
        """One instance of a program, as C sees it."""
        results = self.run(name, *inputs)
        flag = next((int(result) for result in results if isinstance(result, bool)), None)
        return Outcome(tuple(result for result in results if isinstance(result, bytes)), flag)

    def groups(self, fold: ir.Fold, count: int) -> Sequence[Sequence[int | None]]:
        """How a fold takes its items, by their numbers. None is an item of zero bytes."""
        return [range(count)[start : start + fold.most] for start in range(0, count, fold.most)]


def _takes_only_values(program: ir.Program) -> bool:
    """No buffer or array, which could change, goes in or comes out."""
    parameters = (program.variables[name] for name in (*program.inputs, *program.outputs))
    return not any(variable.kind == "buffer" or variable.length for variable in parameters)


class Frame:
    """One call's variables."""

    def __init__(self, interpreter: Interpreter, program: ir.Program) -> None:
        self._interpreter, self._spec, self._program = interpreter, interpreter.spec, program
        self._types, self._values = program.variables, dict[str, Any]()
        self._pinned: dict[ir.Ref, Any] = {}
        for name, variable in program.variables.items():
            if variable.kind == "buffer":
                self._values[name] = memoryview(bytearray(variable.size))
            else:
                self._values[name] = variable.length and list(variable.values or [None] * variable.length)

    def call(self, inputs: Sequence[Any], outputs: Sequence[Any] = ()) -> list[Any]:
        self._values.update(zip(self._program.outputs, outputs, strict=False))
        self._values.update(zip(self._program.inputs, inputs, strict=True))
        self.execute(self._program.body)
        return [self._values[name] for name in self._program.outputs]

    def __getitem__(self, place: ir.Ref | ir.Public) -> Any:
        # Most are plain variables, for which `match` is slow.
        if isinstance(place, ir.Ref) and place.index is None:
            return self._values[place.name]
        match place:
            case str(name):
                return self._values[name]
            case ir.Ref() if self._pinned and place in self._pinned:
                return self._pinned[place]
            case ir.Ref(name, index) if index is not None:
                whole, size, at = self._values[name], self._types[name].size, self[index]
                return whole[at * size : (at + 1) * size] if size else whole[at]
            case ir.PublicSum(left, sign, right):
                return self[left] + sign * self[right]
            case ir.PublicEntry(table, index):
                return table[self[index]]
        return place

    def __setitem__(self, place: ir.Ref, value: Any) -> None:
        if place.index is None:
            self._values[place.name] = value
        else:
            self._values[place.name][self[place.index]] = value

    def pin(self, place: ir.Ref, value: Any) -> None:
        """For running a few statements alone: this place holds the value, whatever its index may be."""
        if place.index is None:
            self[place] = value
        else:
            self._pinned[place] = value

    def execute(self, statements: Iterable[ir.Statement]) -> None:
        for statement in statements:
            self._execute(statement)

    def _execute(self, s: ir.Statement) -> None:
        match s:
            case ir.Compute():
                self._assign(s.outputs, self._interpreter.formula(s.formula, *self._all(s.inputs)))
            case ir.Branch():
                difference = self[s.left] - self[s.right]
                holds = difference < 0 if s.comparison in ("<", ">=") else difference == 0
                self.execute(s.then if holds == (s.comparison in ("<", "==")) else s.otherwise)
            case ir.Arithmetic():
                variable = self._types[s.target.name]
                exact = sum((factor * self[ref] for factor, ref in s.terms), s.constant) >> s.shift
                low = exact & (1 << variable.bits) - 1
                self[s.target] = low - (low >> variable.bits - 1 << variable.bits) * variable.signed
            case ir.Repeat():
                for turn in range(self[s.count]):
                    self._values[s.counter] = turn
                    self.execute(s.body)
            case ir.SetPublic():
                self._values[s.name] = self[s.value]
            case ir.Reveal():
                self._values[s.name] = int(self[s.source])
            case ir.Copy():
                self[s.target] = self[s.source]
            case ir.Fill():
                self[s.target] = s.values == (1,) if self._types[s.target.name].kind == "flag" else s.values
            case ir.Select():
                self[s.target] = self[s.if_set if self[s.flag] else s.if_clear]
            case ir.Logic():
                self[s.target] = _GATES[s.operator](self._all(s.operands))
            case ir.IsZero():
                self[s.target] = set(self[s.element]) == {0}
            case ir.IsNegative():
                self[s.target] = self[s.integer] < 0
            case ir.Lookup():
                found = self[s.array][self[s.start] :][abs(self[s.index]) : s.length]
                self[s.target] = found[0] if found else (0,) * self._coefficients(s.target)
            case ir.Decode():
                prime, width, order, scale = self._format(s.target, s.encoding)
                data, starts = (
                    self[s.buffer][self[s.offset] :],
                    range(0, width * self._coefficients(s.target), width),
                )
                numbers = [int.from_bytes(data[start : start + width], order) for start in starts]
                self[s.target] = tuple(number * pow(scale, -1, prime) % prime for number in numbers)
                self[s.canonical] = all(number < prime for number in numbers)
            case ir.Encode():
                prime, width, order, scale = self._format(s.source, s.encoding)
                self._write(s, b"".join((c * scale % prime).to_bytes(width, order) for c in self[s.source]))
            case ir.DecodeInteger():
                data = self[s.buffer][self[s.offset] :][: self._types[s.target.name].bits // 8]
                self[s.target] = int.from_bytes(data, "little" if s.little else "big")
            case ir.EncodeInteger():
                width = self._types[s.source.name].bits // 8
                self._write(s, self[s.source].to_bytes(width, "little" if s.little else "big"))
            case ir.Run() if _takes_only_values(self._spec.programs[s.program]):
                self._assign(s.outputs, self._interpreter.remembered(s.program, *self._all(s.inputs)))
            case ir.Run():
                callee = Frame(self._interpreter, self._spec.programs[s.program])
                self._assign(s.outputs, callee.call(self._all(s.inputs), self._all(s.outputs)))
            case ir.Fold():
                self._assign(s.outputs, self._fold(s))
            case _:
                assert_never(s)

    def _all(self, places: Iterable[ir.Ref | ir.Public]) -> list[Any]:
        return [self[place] for place in places]

    def _assign(self, places: Sequence[ir.Ref], values: Sequence[Any]) -> None:
        for place, value in zip(places, values, strict=True):
            self[place] = value

    def _write(self, encode: ir.Encode | ir.EncodeInteger, data: bytes) -> None:
        start = self[encode.offset]
        self[encode.buffer][start : start + len(data)] = data

    def _coefficients(self, element: ir.Ref) -> int:
        return self._spec.fields[self._types[element.name].field].size

    def _format(
        self, element: ir.Ref, encoding: ir.Encoding
    ) -> tuple[int, int, Literal["big", "little"], int]:
        """The prime, a coefficient's bytes and their order, and the factor that it is stored with."""
        prime = self._spec.fields[self._types[element.name].field].prime
        if encoding != "mont":
            return prime, (prime.bit_length() + 7) // 8, encoding, 1
        words = (prime.bit_length() + 63) // 64
        return prime, 8 * words, "little", 2 ** (64 * words)

    def _fold(self, fold: ir.Fold) -> Sequence[Any]:
        def item(name: str, number: int | None) -> bytes:
            return bytes(self._types[name].size if number is None else self[ir.Ref(name, number)])

        total: Sequence[Any] = ()
        for group in self._interpreter.groups(fold, self[fold.count]) or [[None]]:
            lists = (b"".join(item(name, number) for number in group) for name in fold.buffers)
            results = self._interpreter.run(fold.group, *lists, len(group))
            total = self._interpreter.run(fold.combine, *total, *results) if total else results
        return total
