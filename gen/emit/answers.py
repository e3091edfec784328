"""The self-test's inputs and known answers, from the interpreters of the field level.

`stream` and `checksum` have twins in selftest.c.j2.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from ..field.interpret import Interpreter
from ..program.ir import Program
from ..spec.model import Answer, Formula, Spec
from ..spec.programs.interpret import Outcome

_WORD = (1 << 64) - 1
_MULTIPLIER = 0x9E3779B97F4A7C15
# A sample that succeeds one time in four fails this often once in 10^12 runs.
_MAX_TRIES = 96
# How many different items a program's lists and batches are made of.
_ITEMS = 2
# Of a known answer in the self-test, which keeps its buffers on the stack.
_MAX_KNOWN_BYTES = 4096


def checksum(values: Iterable[int], state: int = 0) -> int:
    """Each step is one-to-one in the state and in the value, so one wrong value always shows."""
    for value in values:
        state = ((state ^ value) + 1) * _MULTIPLIER & _WORD
        state ^= state >> 32
    return state


def stream(spec: Spec, count: int) -> list[int]:
    """The first `count` of a fixed series of numbers below p."""
    shift, state, numbers = 64 * (spec.words - 1), 0, []
    for _ in range(count):
        words = [state := checksum([0], state) for _ in range(spec.words)]
        words[-1] %= spec.prime >> shift
        numbers.append(sum(word << 64 * i for i, word in enumerate(words)))
    return numbers


def known_answers(spec: Spec, kind: str, name: str) -> list[Answer]:
    """The spec's own that the self-test takes: the first short one for each flag that can be returned."""
    chosen: dict[int | None, Answer] = {}
    for answer in spec.answers:
        size = sum(map(len, (*answer.inputs.values(), *answer.outputs.values())))
        if (
            (answer.kind, answer.name) == (kind, name)
            and (kind == "procedure" or all(answer.inputs.values()))
            and size <= _MAX_KNOWN_BYTES
        ):
            chosen.setdefault(answer.returned, answer)
    return list(chosen.values())


@dataclass(frozen=True)
class ProgramCase:
    """Each input buffer repeats its bytes until it holds `count` items."""

    inputs: tuple[bytes, ...]
    count: int
    outcome: Outcome


class Answers:
    """Each is computed once for all targets."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._interpreter = Interpreter(spec)
        self._run = cache(self._interpreter.function)

    def formula(self, formula: Formula, count: int, inputs: Sequence[int], scale_bits: int) -> list[int]:
        """`count` values of the first input, then of the next, as coefficients; outputs likewise."""
        fields = self._spec.fields
        p = fields[formula.first_field].prime
        unscale = pow(2, -scale_bits, p)
        plain = (value * unscale % p for value in inputs)
        columns = [
            [tuple(next(plain) for _ in range(fields[field].size)) for _ in range(count)]
            for field in formula.inputs.values()
        ]
        rows = [self._interpreter.formula(formula.name, *(c[i] for c in columns)) for i in range(count)]
        return [(x << scale_bits) % p for column in zip(*rows, strict=True) for e in column for x in e]

    def program(self, program: Program, batch: int | None) -> ProgramCase:
        """One call, or with `batch` a call on that many instances."""
        buffers = program.buffers(program.inputs)
        if len(buffers) < len(program.inputs):
            return self._lists(program, buffers)
        items = [self._item(program, buffers, number) for number in range(_ITEMS if batch else 1)]
        each = [self._run(program.name, *items[i % len(items)]) for i in range(batch or 1)]
        returned = None if each[0].returned is None else int(all(outcome.returned for outcome in each))
        return ProgramCase(_join(items), batch or 1, Outcome(_join(o.buffers for o in each), returned))

    def _lists(self, program: Program, buffers: Sequence[str]) -> ProgramCase:
        # A joint sample holds items that belong together, so a verdict on them is not a foregone 0.
        joint = program.samples.get(tuple(buffers))
        if joint and all(program.variables[name].itemized for name in buffers):
            inputs = self._sample(joint[0], 0)
            count = len(inputs[0]) // program.variables[buffers[0]].size
        else:
            items, count = [self._item(program, buffers, number) for number in range(_ITEMS)], _ITEMS
            inputs = tuple(
                whole if program.variables[name].itemized else first
                for name, whole, first in zip(buffers, _join(items), items[0], strict=True)
            )
        return ProgramCase(inputs, count, self._run(program.name, *inputs, count))

    def _item(self, program: Program, buffers: Sequence[str], number: int) -> tuple[bytes, ...]:
        item = []
        for position, name in enumerate(buffers):
            size, samples = program.variables[name].size, program.samples.get((name,))
            noise = hashlib.shake_128(f"{position} {number}".encode()).digest(size)
            item.append(self._sample(samples[0], number)[0][:size] if samples else noise)
        return tuple(item)

    def _sample(self, name: str, number: int) -> tuple[bytes, ...]:
        """If every try fails, the last will do: any input has a known answer."""
        program = self._spec.programs[name]
        # Inputs that are samples themselves are costly, and seldom the cause of a failure.
        for attempt in range(1 if program.samples else _MAX_TRIES):
            outcome = self._run(name, *self._item(program, program.inputs, number + (attempt << 32)))
            if outcome.returned != 0:
                break
        return outcome.buffers


def _join(items: Iterable[Sequence[bytes]]) -> tuple[bytes, ...]:
    return tuple(b"".join(column) for column in zip(*items, strict=True))
