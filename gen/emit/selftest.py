"""The self-test's statements.

It ships with the code, so it must be small and need nothing else. Most inputs come from a generator that
both sides run, and the results are compared by a checksum, which is worked out here from the spec. Each
test lays its buffers out in one array of words, `w`.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from ..backend.common.names import Names
from ..lower.formulas.one_word import BLOCK_ITEMS
from ..spec.model import BASE, Answer, Spec
from ..spec.procedures.model import Export as ProcedureExport
from ..spec.programs.interpret import Outcome
from ..target import TARGETS, VARIANTS
from ..unit.lane_type import LaneType
from ..unit.module import Export, Module
from .answers import Answers, ProgramCase, checksum, known_answers, stream
from .polynomial import polynomial_test
from .ring import ring_test

# On every target, at least one whole block and a remainder.
_COUNT = max(target.lanes for target in TARGETS.values()) + 1
_UNITS = {"uint8_t": "bytes", "uint64_t": "words", "size_t": "lengths"}
_Statements = tuple[str, ...]


@dataclass(frozen=True)
class Tests:
    """One target's. `words` is the length that `w` needs."""

    words: int
    statements: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Fill:
    """The C function that makes numbers below one prime."""

    name: str
    words: int
    top_word: int


def _fill(spec: Spec) -> Fill:
    name = "fill" if spec.base == BASE else f"fill__mod_{spec.base}"
    return Fill(name, spec.words, spec.prime >> 64 * (spec.words - 1))


def with_macros(tests: Mapping[str, Tests], prefix: str) -> tuple[dict[str, Tests], dict[str, _Statements]]:
    """A test that several targets have alike becomes a macro of the target. `tests` are by target ID."""

    def general(target: str, statements: _Statements) -> _Statements:
        return tuple(re.sub(rf"\b({prefix}_\w+_){target}\(", r"\1##target(", line) for line in statements)

    forms = {target: [general(target, test) for test in each.statements] for target, each in tests.items()}
    uses = Counter(form for each in forms.values() for form in each)
    names = {form: f"TEST_{n}" for n, form in enumerate((form for form in uses if uses[form] > 1), 1)}
    shortened = {
        target: replace(
            each,
            statements=tuple(
                (f"{names[form]}({target})",) if form in names else test
                for form, test in zip(forms[target], each.statements, strict=True)
            ),
        )
        for target, each in tests.items()
    }
    return shortened, {name: form for form, name in names.items()}


class Selftest:
    """`data` gains each constant input's C type and values, by name. `programs` is set once one is tested."""

    def __init__(self, spec: Spec, procedures: Sequence[ProcedureExport]) -> None:
        # Work space would not fit the stack.
        self._procedures = [each for each in procedures if all(p.role != "work" for p in each.parameters)]
        self._spec = spec
        self._answers = Answers(spec)
        self.fills = [_fill(spec.over(base)) for base in spec.bases]
        self.data: dict[str, tuple[str, Sequence[int]]] = {}
        self.programs = False

    def tests(self, module: Module, prefix: str) -> Tests:
        names = Names(prefix, module.target)
        tested = (name for name, export in module.exports.items() if export.kind not in ("pack", "unpack"))
        made = [self._test(module, names, name) for name in tested]
        made += [
            self._procedure(names.symbol(export.name), export, answer)
            for export in (() if module.target in VARIANTS.values() else self._procedures)
            for answer in known_answers(self._spec, "procedure", export.name)
        ]
        return Tests(max((words for words, _ in made), default=0), tuple(lines for _, lines in made if lines))

    def _test(self, module: Module, names: Names, name: str) -> tuple[int, tuple[str, ...]]:
        """The words that it needs, and its statements."""
        match module.exports[name].kind:
            case "program":
                return self._program(names.symbol(name), module.exports[name])
            case "ring":
                return ring_test(self._spec, names.symbol(name), name)
            case "polynomial":
                return polynomial_test(self._spec, names, name, self._datum)
        if module.exports[name].details.get("reduces"):
            return self._reduction(module.exports[name].view(self._spec), names.symbol(name))
        return self._formula(module, names, name)

    def _reduction(self, spec: Spec, symbol: str) -> tuple[int, tuple[str, ...]]:
        """The complement of a number below p has its top bits set, where a reduction has most to do."""
        size = _COUNT * spec.words
        ones = (1 << 64 * spec.words) - 1
        results = ((ones - x) % spec.prime for x in stream(spec, 2 * _COUNT)[_COUNT:])
        expected = _checksum_of_numbers(spec, results)
        return 2 * size, (
            f"{_fill(spec).name}(w, {2 * _COUNT});",
            f"for (int i = {size}; i < {2 * size}; i++) w[i] = ~w[i];",
            f"{symbol}(w, w + {size}, {_COUNT});",
            f"bad |= sum_words(0, w, {size}) ^ {expected:#x}u;",
        )

    def _formula(self, module: Module, names: Names, name: str) -> tuple[int, tuple[str, ...]]:
        export = module.exports[name]
        spec = export.view(self._spec)
        formula = spec.formulas[str(export.details["formula"])]
        if formula.raw:
            return 0, ()
        types = [parameter.type for parameter in export.parameters if parameter.type]
        items = BLOCK_ITEMS + _COUNT if spec.words == 1 else _COUNT
        count = types[0].layout.instances if types else items
        outputs, fields = len(formula.outputs), (*formula.outputs.values(), *formula.inputs.values())
        sizes = [count * spec.fields[field].size for field in fields]
        starts = [0, *accumulate([*(n * spec.words for n in sizes), *(t.bytes // 8 for t in types)])]
        plain = [f"w + {start}" for start in starts[: len(fields)]]
        packed = [f"AT({start})" for start in starts[len(fields) : -1]]

        def convert(kind: str, i: int, *arguments: str) -> str:
            return f"{names.symbol(_conversion(module, kind, types[i]))}({', '.join(arguments)});"

        call = f"{names.symbol(name)}({', '.join(packed or [*plain, str(count)])});"
        if export.kind == "element":
            each = f"for (int i = 0; i < {count * spec.words}; i += {spec.words})"
            call = f"{each} {names.symbol(name)}({', '.join(f'{place} + i' for place in plain)});"
        lines = (
            f"{_fill(spec).name}(w, {sum(sizes)});",
            *(convert("pack", i, packed[i], plain[i]) for i in range(outputs, len(types))),
            call,
            *(convert("unpack", i, plain[i], packed[i]) for i in range(outputs) if types),
        )
        inputs = stream(spec, sum(sizes))[sum(sizes[:outputs]) :]
        scale_bits = 64 * spec.words if export.details.get("form") == "mont" else 0
        results = self._answers.formula(formula, count, inputs, scale_bits)
        expected = _checksum_of_numbers(spec, results)
        return starts[-1], (*lines, f"bad |= sum_words(0, w, {starts[outputs]}) ^ {expected:#x}u;")

    def _program(self, symbol: str, export: Export) -> tuple[int, tuple[str, ...]]:
        program = self._spec.programs[str(export.details["program"])]
        cases = [self._answers.program(program, _COUNT if export.details["mode"] == "batch" else None)]
        cases += [
            ProgramCase(
                tuple(a.inputs.values()), a.count or 1, Outcome(tuple(a.outputs.values()), a.returned)
            )
            for a in known_answers(self._spec, "program", program.name)
        ]
        self.programs = True
        made = [self._call(symbol, export, case) for case in cases]
        return max(words for words, _ in made), tuple(line for _, lines in made for line in lines)

    def _call(self, symbol: str, export: Export, case: ProgramCase) -> tuple[int, tuple[str, ...]]:
        program = self._spec.programs[str(export.details["program"])]
        batch = export.details["mode"] == "batch"
        buffers = [program.variables[name] for name in program.buffers((*program.outputs, *program.inputs))]
        sizes = [v.size * (case.count if batch or v.itemized else 1) for v in buffers]
        starts = [0, *accumulate(-(-size // 8) for size in sizes)]
        places, outputs = [f"AT({start})" for start in starts[:-1]], len(case.outcome.buffers)

        # Outputs start as noise, so that a function that writes nothing cannot pass on what is left there.
        lines = [f"fill(w, {-(-starts[outputs] // self._spec.words)});"] if outputs else []
        for i, data in enumerate(case.inputs, outputs):
            name = self._datum(data, "uint64_t" if buffers[i].words else "uint8_t")
            lines.append(f"repeat({places[i]}, {sizes[i]}, {name}, sizeof {name});")
        arguments = [*places, str(case.count)] if export.parameters[-1].role == "count" else places
        total = f"{symbol}({', '.join(arguments)})"
        if case.outcome.returned is None:
            lines.append(f"{total};")
            total = "0"
        expected = case.outcome.returned or 0
        for variable, place, data in zip(buffers, places, case.outcome.buffers, strict=False):
            values = _words(data) if variable.words else data
            total = f"sum_{'words' if variable.words else 'bytes'}((word){total}, {place}, {len(values)})"
            expected = checksum(values, expected)
        return starts[-1] + self._spec.words, (*lines, f"bad |= (word){total} ^ {expected:#x}u;")

    def _procedure(self, symbol: str, export: ProcedureExport, answer: Answer) -> tuple[int, tuple[str, ...]]:
        self.programs = True
        arguments, sums, used = [], [], 0
        for parameter in export.parameters:
            words = parameter.element == "uint64_t"
            if parameter.role == "count":
                arguments.append(str(answer.counts[parameter.name]))
            elif parameter.role == "in":
                # C has no empty array.
                data = answer.inputs[parameter.name] or bytes(8)
                arguments.append(self._datum(data, parameter.element))
            else:
                data = answer.outputs[parameter.name]
                arguments.append(f"AT({used})")
                sums.append(("words" if words else "bytes", used, _words(data) if words else data))
                used += -(-len(data) // 8)
        call = f"{symbol}({', '.join(arguments)})"
        total, expected = (call if export.returns == "int" else f"({call}, 0)"), answer.returned or 0
        for unit, start, values in sums:
            total = f"sum_{unit}((word){total}, AT({start}), {len(values)})"
            expected = checksum(values, expected)
        noise = f"fill(w, {-(-used // self._spec.words)});"
        return used + self._spec.words, (noise, f"bad |= (word){total} ^ {expected:#x}u;")

    def _datum(self, data: bytes, element: str) -> str:
        name = f"{_UNITS[element]}_{hashlib.sha256(data).hexdigest()[:8]}"
        self.data[name] = (element, data if element == "uint8_t" else _words(data))
        return name


def _conversion(module: Module, kind: str, type_: LaneType) -> str:
    return next(
        name
        for name, export in module.exports.items()
        if export.kind == kind and any(parameter.type == type_ for parameter in export.parameters)
    )


def _checksum_of_numbers(spec: Spec, numbers: Iterable[int]) -> int:
    return checksum(_words(b"".join(x.to_bytes(8 * spec.words, "little") for x in numbers)))


def _words(data: bytes) -> Sequence[int]:
    return [int.from_bytes(data[i : i + 8], "little") for i in range(0, len(data), 8)]
