"""Cases for exported programs, whose results are compared with the interpreter's."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random

from ...gen.program.ir import Program
from ...gen.spec.model import Spec
from ..calls import Pointer
from ..errors import Mismatch
from ..folds import regrouping
from ..interpret import Outcome
from ..manifest import Function
from ..oracle import Oracle, oracle_for
from ..trial import CODE_AT_FAULT, Case, some_pairs
from .items import Chooser, Trial

_SHOWN_ITEMS = 16


def program_cases(spec: Spec, function: Function, rng: Random, effort: int) -> list[Case]:
    """`rng` starts the same for all programs and targets, so that they share samples and results."""
    program = _program(spec, function)
    oracle = oracle_for(spec, rng.getrandbits(64))
    rng = Random(f"{oracle.seed} {program.name}")
    chooser = Chooser(spec, program, oracle, rng, effort)
    listed = any(program.variables[name].itemized for name in program.inputs)
    trials = list(chooser.batch() if function.batch else chooser.lists() if listed else chooser.single())
    cases = [_case(function, program, oracle, trial, {}, 0) for trial in chooser.known(function.batch)]
    # Every other case has its byte buffers at odd addresses. The rest can touch the guard pages.
    cases += [
        _case(function, program, oracle, trial, {}, skew=number % 2 * rng.choice((1, 3, 5, 7)))
        for number, trial in enumerate(trials)
    ]
    plain = next(trial for trial in trials if trial.items and not trial.extra)
    sharings = some_pairs(list(_sharings(program)))
    cases += [_case(function, program, oracle, plain, shared, skew=0) for shared in sharings]
    cases.append(
        _case(function, program, oracle, Trial(plain.label, plain.items, True), {}, 0, both_ends=True)
    )
    return cases


def _program(spec: Spec, function: Function) -> Program:
    program = spec.programs.get(function.program or "")
    if program is None or ("batch" if function.batch else "single") not in program.exports.values():
        raise Mismatch(f"the spec does not export a program {function.program} in this mode")
    roles = ["out"] * len(program.buffers(program.outputs))
    roles += ["in" if program.variables[name].kind == "buffer" else "count" for name in program.inputs]
    returns = len(program.buffers(program.outputs)) < len(program.outputs)
    if ([p.role for p in function.parameters], function.returns) != (
        [*roles, "count"] if function.batch else roles,
        returns,
    ):
        raise Mismatch(f"its parameters or its result are not those of the program {program.name}")
    return program


def _sharings(program: Program) -> Iterator[dict[str, str]]:
    for output in program.buffers(program.outputs):
        for name in program.inputs:
            if program.variables[name] == program.variables[output]:
                yield {output: name}


def _case(
    function: Function,
    program: Program,
    oracle: Oracle,
    trial: Trial,
    shared: Mapping[str, str],
    skew: int,
    *,
    both_ends: bool = False,
) -> Case:
    """`shared` maps an output to the input whose buffer it uses."""
    inputs = program.buffers(program.inputs)
    outputs, count = program.buffers(program.outputs), len(trial.items)
    counted = function.parameters[-1].role == "count"
    contents = {
        name: b"".join(
            item[k]
            for item in trial.items[: count if function.batch or program.variables[name].itemized else 1]
        )
        for k, name in enumerate(inputs)
    }
    if not count and not function.batch:
        # With no items, a buffer that is no list is still read.
        for name in (each for each in inputs if not program.variables[each].itemized):
            contents[name] = (
                trial.answers[0].inputs[name] if trial.answers else oracle.typical(program, name, 0)
            )
    arguments: list[bytes | int] = [*contents.values(), *([count] if counted else [])]
    for name in outputs:
        if name not in shared:
            # Noise, so that a byte left unwritten shows.
            size = program.variables[name].size * (count if function.batch else 1)
            contents[name] = Random(name).randbytes(size)
    names = tuple(contents)
    pads = {name: b"\x5a" * (0 if program.variables[name].words else skew) for name in names}
    owners = [shared.get(name, name) for name in (*outputs, *inputs)]

    def describe() -> list[str]:
        return [
            f"input {name}{f'[{k}]' if counted else ''} = {value.hex()}"
            for k, item in enumerate(trial.items[:_SHOWN_ITEMS])
            for name, value in zip(inputs, item, strict=True)
        ]

    def judge(after: Sequence[bytes], value: int) -> list[str]:
        lines = compare(after, value)
        if (
            lines
            and not function.batch
            and (fold := regrouping(oracle.interpreter.spec, program.name, arguments))
        ):
            return [*lines, f"the spec is at fault: {fold}"]
        return [*lines, CODE_AT_FAULT] if lines and trial.answers else lines

    def compare(after: Sequence[bytes], value: int) -> list[str]:
        if trial.answers:
            expected = _joined(
                [Outcome(tuple(a.outputs.values()), a.returned) for a in trial.answers], outputs
            )
        elif function.batch:
            expected = _joined([oracle.expected(program.name, *item) for item in trial.items], outputs)
        else:
            expected = oracle.expected(program.name, *arguments)
        for name, owner, wanted in zip(outputs, owners, expected.buffers, strict=False):
            data, pad = after[names.index(owner)], pads[owner]
            if not data.startswith(pad) or not data.endswith(pad):
                return [f"wrote outside its buffer {name}", *describe()]
            size = program.variables[name].size
            for start in range(0, len(wanted), size):
                right, actual = wanted[start:][:size], data[len(pad) + start :][:size]
                if actual != right:
                    shown = f"{name}[{start // size}]" if function.batch else name
                    lines = [f"expected {shown} = {right.hex()}", f"actual   {shown} = {actual.hex()}"]
                    return [f"{shown} is wrong", *describe(), *lines]
        if function.returns and value % 2**32 != expected.returned:
            return [f"returned {value % 2**32}, not {expected.returned}", *describe()]
        return []

    notes = [f"n = {count}"] if counted else []
    notes += [f"one buffer for {a} and {b}" for a, b in shared.items()]
    return Case(
        ", ".join([trial.label, *notes, *(["unaligned"] if any(pads.values()) else [])]),
        names,
        tuple(pads[name] + contents[name] + pads[name] for name in names),
        (*(Pointer(names.index(owner), len(pads[owner])) for owner in owners), *([count] if counted else [])),
        frozenset(names.index(owner) for owner in owners[: len(outputs)]),
        judge,
        describe,
        both_ends,
        trial.extra,
    )


def _joined(each: Sequence[Outcome], outputs: Sequence[str]) -> Outcome:
    buffers = tuple(b"".join(outcome.buffers[k] for outcome in each) for k in range(len(outputs)))
    return Outcome(buffers, int(all(outcome.returned for outcome in each)))
