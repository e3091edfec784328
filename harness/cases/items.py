"""Chooses the inputs of an exported program. What they mean is known only to the spec's sample programs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal, TypeVar

from ...gen.program import ir
from ...gen.spec.model import BASE, Answer, Spec
from ..answers import answers_of, label_of
from ..oracle import Oracle
from .arrays import LANES

# One value for each input buffer, or for a list one item.
Item = tuple[bytes, ...]

_POOL = 3
_T = TypeVar("_T")


@dataclass(frozen=True)
class Trial:
    """One call's items. An `extra` one is left out where calls are slow.

    `answers` are the known ones of the whole call, or in a batch of each item.
    """

    label: str
    items: tuple[Item, ...]
    extra: bool = False
    answers: tuple[Answer, ...] = ()


class Chooser:
    def __init__(self, spec: Spec, program: ir.Program, oracle: Oracle, rng: Random, effort: int) -> None:
        self.spec, self.program, self.oracle, self.rng, self.effort = spec, program, oracle, rng, effort
        self.buffers = program.buffers(program.inputs)
        self.zero = tuple(bytes(program.variables[name].size) for name in self.buffers)
        self.pool = [
            tuple(oracle.typical(program, name, number) for name in self.buffers)
            for number in range(_POOL * effort)
        ]

    def known(self, batch: bool) -> Iterator[Trial]:
        answers = answers_of(self.spec, "program", self.program.name)
        if not batch:
            yield from (Trial(label_of(a), self._items(a), answers=(a,)) for a in answers)
        elif answers:
            # Whole sets of lanes run other code than the few items left, and each answer is in a whole set.
            count = -(-len(answers) // LANES) * LANES + 1
            chosen = tuple(answers[k % len(answers)] for k in range(count))
            yield Trial("the known answers", tuple(self._items(a)[0] for a in chosen), answers=chosen)

    def _items(self, answer: Answer) -> tuple[Item, ...]:
        def part(name: str, k: int) -> bytes:
            variable = self.program.variables[name]
            return answer.inputs[name][k * variable.size * variable.itemized :][: variable.size]

        count = 1 if answer.count is None else answer.count
        return tuple(tuple(part(name, k) for name in self.buffers) for k in range(count))

    def single(self) -> Iterator[Trial]:
        for number, item in enumerate(self.pool):
            yield Trial("typical", (item,), extra=number > 0)
        for label, items in self._joint():
            yield Trial(label, tuple(items))
        if len(self.buffers) > 1:
            yield Trial("all zero", (self.zero,), extra=True)
        yield from self._unusual(self.pool[0])

    def batch(self) -> Iterator[Trial]:
        for count in range(2 * LANES + 2):
            yield Trial("typical", self._typical(count), extra=count > 0)
        zeros = [_replace(self.pool[0], k, zero) for k, zero in enumerate(self.zero)]
        unusual = [trial.items[0] for trial in self._unusual(self.pool[0]) if not trial.extra]
        mixed = self._typical(LANES + 1)
        yield Trial(
            "zeros in odd lanes",
            tuple(zeros[k // 2 % len(zeros)] if k % 2 else item for k, item in enumerate(mixed)),
        )
        between = self.rng.sample(unusual, min(len(unusual), LANES - 2))
        # One short of a whole set of lanes, so that they are padded.
        items = (self.pool[1], *between, *self._typical(LANES))[: LANES - 1]
        yield Trial("unusual items", items)
        if joint := [item for _, given in self._joint() for item in given if item not in self.pool]:
            yield Trial("joint samples", (*joint, *mixed[len(joint) :]))
        for lane in range(LANES + 1):
            for odd in (*zeros, *unusual[lane :: LANES + 1], unusual[-1]):
                yield Trial(f"an unusual item {lane}", _replace(mixed, lane, odd), extra=True)

    def lists(self) -> Iterator[Trial]:
        """Joint samples are the ones whose result is special, so the other cases are built around them."""
        most = max((fold.most for fold in _folds(self.program.body)), default=1)
        joint = next((tuple(items) for _, items in self._joint()), self._typical(2))
        for count in (0, 1, 3):
            yield Trial("typical", self._typical(count), extra=count == 3)
        for label, items in self._joint():
            yield Trial(label, tuple(items))
        zeros = [_replace(self.pool[0], k, zero) for k, zero in enumerate(self.zero)]
        for place in range(len(joint) + 1):
            item = zeros[place % len(zeros)]
            yield Trial(f"a zero in item {place}", (*joint[:place], item, *joint[place:]), extra=place != 1)
        # Beside zeros an unusual value changes nothing else, so its own verdict shows.
        for number, trial in enumerate(t for t in self._unusual(self.zero) if not t.extra):
            yield Trial(trial.label, (*trial.items, self.zero)[:: (-1) ** number], extra=number != 1)
        for count in (most + 1, LANES + 3, LANES * most + 3):
            items = list(joint * ((count - 1) // len(joint)))
            items += [self.rng.choice(zeros) for _ in range(count - len(items))]
            self.rng.shuffle(items)
            yield Trial("many items", tuple(items), extra=count != LANES + 3)
        spoiled = _replace(self.zero, 0, self.rng.randbytes(len(self.zero[0])))
        yield Trial(
            "random bytes among many", _replace((self.zero,) * (LANES + 3), LANES - 1, spoiled), extra=True
        )

    def _typical(self, count: int) -> tuple[Item, ...]:
        return tuple(self.rng.choice(self.pool) for _ in range(count))

    def _joint(self) -> Iterator[tuple[str, list[Item]]]:
        """The samples that fill several buffers at once."""
        for buffers, names in self.program.samples.items():
            places = [self.buffers.index(name) for name in buffers]
            for name in names if len(buffers) > 1 else ():
                parts = self.oracle.sample(name, 0)
                items = [self.pool[0]] * (len(parts[0]) // len(self.zero[places[0]]))
                for place, data in zip(places, parts, strict=True):
                    size = len(self.zero[place])
                    items = [_replace(item, place, data[k * size :][:size]) for k, item in enumerate(items)]
                yield name, items

    def _unusual(self, others: Item) -> Iterator[Trial]:
        for place, name in enumerate(self.buffers):
            for label, value, extra in self._values(name, self.pool[0][place]):
                if value != others[place]:
                    yield Trial(f"{name}: {label}", (_replace(others, place, value),), extra)

    def _values(self, name: str, typical: bytes) -> Iterator[tuple[str, bytes, bool]]:
        size, samples = len(typical), self.program.samples.get((name,), ())
        yield "zero", bytes(size), False
        yield "typical", typical, False
        yield "all ones", b"\xff" * size, bool(samples)
        yield "one", bytes(size - 1) + b"\x01", True
        for number in range(self.effort if samples else 0):
            for sample in samples[1:]:
                yield sample, self.oracle.sample(sample, number)[0][:size], False
            yield "random bytes", self.rng.randbytes(size), True
        if samples:
            variables = (v for program in self.spec.programs.values() for v in program.variables.values())
            for base in sorted({self.spec.fields[v.field].base for v in variables if v.field} or {BASE}):
                yield from self._coefficients(
                    self.spec.over(base), typical, self.program.variables[name].words
                )

    @staticmethod
    def _coefficients(spec: Spec, typical: bytes, words: bool) -> Iterator[tuple[str, bytes, bool]]:
        """The typical value, taken for coefficients, with one of them changed."""
        prime = spec.prime
        width = 8 * spec.words if words else spec.fields[spec.base].coefficient_bytes
        starts = range(0, len(typical) - width + 1, width)
        order: Literal["little", "big"] = "little" if words else "big"
        changes = [("plus p", typical, start, prime, start != starts[-1]) for start in starts[-4:]]
        changes += [("plus 1", typical, start, 1, True) for start in starts[-1:]]
        changes += [("p among zeros", bytes(len(typical)), start, prime, True) for start in starts[:1]]
        for label, base, start, step, extra in changes:
            value = int.from_bytes(base[start : start + width], order) + step
            if value.bit_length() <= 8 * width:
                data = base[:start] + value.to_bytes(width, order) + base[start + width :]
                yield f"coefficient {start // width} {label}", data, extra


def _replace(values: Sequence[_T], index: int, value: _T) -> tuple[_T, ...]:
    return (*values[:index], value, *values[index + 1 :])


def _folds(body: Iterable[ir.Statement]) -> Iterator[ir.Fold]:
    for statement in body:
        match statement:
            case ir.Fold():
                yield statement
            case ir.Repeat():
                yield from _folds(statement.body)
            case ir.Branch():
                yield from _folds((*statement.then, *statement.otherwise))
