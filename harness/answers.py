"""Runs a spec's known answers against the spec itself. Code that then misses one is at fault."""

import struct
from collections.abc import Collection, Iterator, Mapping

from ..gen.errors import UserError, one_line
from ..gen.spec.answers import element_of
from ..gen.spec.model import Answer, Spec
from .folds import regrouping
from .interpret import Outcome
from .oracle import oracle_for
from .polynomial import mac
from .reference import evaluate
from .ring import product


def check_answers(spec: Spec, only: Collection[str] = ()) -> int:
    """Returns how many ran. Programs are slow, so `only` may name those to run, or their exports."""
    for procedure in spec.procedures.values():
        if {procedure.name, *(export.name for export in procedure.exports)} & {*only}:
            only = [*only, *(role.operation for role in procedure.roles.values())]
    named = [p.name for p in spec.programs.values() if not only or {p.name, *p.exports} & {*only}]
    # One with no exports may be there to test any of the others.
    named += [p.name for p in spec.programs.values() if named and not p.exports]
    # A procedure is C, so only its code can give an answer.
    chosen = [a for a in spec.answers if a.kind != "procedure" and (a.kind != "program" or a.name in named)]
    for answer in chosen:
        for difference in _differences(answer, _outcome(spec, answer)):
            cause = f"the spec is at fault, or else this answer is: {answer.name} {difference}"
            if answer.kind == "program" and (fold := regrouping(spec, answer.name, _arguments(answer))):
                cause += f"; {fold}"
            raise UserError(answer.file, answer.key, cause)
    return len(chosen)


def answers_of(spec: Spec, kind: str, name: str | None) -> list[Answer]:
    return [answer for answer in spec.answers if (answer.kind, answer.name) == (kind, name)]


def label_of(answer: Answer) -> str:
    return one_line(f"the known answer '{answer.title}'")


def elements_of(spec: Spec, side: Mapping[str, bytes]) -> tuple[tuple[int, ...], ...]:
    return tuple(element_of(spec, data) for data in side.values())


def ring_operands(answer: Answer) -> tuple[tuple[int, ...], tuple[int, ...]]:
    f, g = answer.inputs.values()
    degree = len(f) // 2
    return struct.unpack(f"<{degree}h", f), struct.unpack(f"<{degree}{'h' if len(g) > degree else 'b'}", g)


def _arguments(answer: Answer) -> list[bytes | int]:
    return [*answer.inputs.values(), *([] if answer.count is None else [answer.count])]


def _outcome(spec: Spec, answer: Answer) -> Outcome:
    if answer.kind == "program":
        return oracle_for(spec, 0).expected(answer.name, *_arguments(answer))
    if answer.kind == "polynomial":
        return Outcome((mac(spec, answer.inputs["key"], answer.inputs["msg"]),), None)
    if answer.kind == "ring":
        assert spec.ring
        coefficients = product(spec.ring, *ring_operands(answer))
        return Outcome((struct.pack(f"<{len(coefficients)}h", *coefficients),), None)
    spec = spec.over(spec.formulas[answer.name].first_field)
    results = evaluate(spec, spec.formulas[answer.name], elements_of(spec, answer.inputs))
    encoded = (
        b"".join(coefficient.to_bytes(len(data) // len(result), "big") for coefficient in result)
        for result, data in zip(results, answer.outputs.values(), strict=True)
    )
    return Outcome(tuple(encoded), None)


def _differences(answer: Answer, found: Outcome) -> Iterator[str]:
    if found.returned != answer.returned:
        yield f"returns {found.returned}, not {answer.returned}"
    for (name, wanted), given in zip(answer.outputs.items(), found.buffers, strict=True):
        if given == wanted:
            continue
        at = next(at for at in range(len(given)) if given[at] != wanted[at])
        if answer.kind == "ring":
            ours, theirs = (struct.unpack_from("<h", data, at & ~1)[0] for data in (given, wanted))
            yield f"gives {name}[{at // 2}] = {ours}, not {theirs}"
        else:
            hint = ", which is the answer in the other byte order" if given == wanted[::-1] else ""
            yield f"gives {name} = {given.hex()}{hint}; they first differ in byte {at}"
