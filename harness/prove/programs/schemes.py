"""The scripts that share out n items among whole sets of lanes and the few that are left.

Code is proved to follow these. That each takes every item once is for the reader, and the tests, to see.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from ....gen.program import ir
from ...errors import Mismatch, NotProved
from ..contracts import Blocks, Enters, Folds, Storage
from ..subject import Subject
from ..terms import Term, Terms
from . import helpers
from .repetition import repetition
from .script import Call, Let, Move, Place, Script, Tell

Proof = Callable[[int, tuple[int, ...]], int]
RunProgram = Callable[[str, Storage], Proof]
COUNT = "count of items"
_CUTS: Sequence[Literal["shr", "mask"]] = "shr", "mask"


def lowest_bit(terms: Terms, words: Sequence[Term]) -> Term:
    return terms.unary("mask", words[0], 1)


def entry_script(
    subject: Subject, program: ir.Program, contract: Enters, batch: bool, padded: int, run: RunProgram
) -> Script:
    """An exported function. A batch takes whole sets of lanes in its first storage, and then the others.

    With `padded`, it is for a count that leaves that many. They are repeated, in copies, to fill a last set.
    """
    script, storages = Script(), contract.storages
    names = (*program.outputs, *program.inputs)
    variables = [program.variables[name] for name in names]
    flags = [name for name in names if program.variables[name].kind == "flag"]
    pads_all = batch and contract.padded_from == 1
    if (storages[-1].instances > 1 and not pads_all) or (len(storages) > 1 and not batch):
        raise Mismatch("a storage has the wrong number of instances")
    arguments: dict[str, Place | str] = {}
    for name, variable in zip(names, variables, strict=True):
        if variable.kind == "public":
            arguments[name] = name
            script.parameters.append(name)
        elif variable.kind == "buffer":
            arguments[name] = script.parameter(name, variable.size)
    lanes = max(storage.lanes for storage in storages)
    verdict, latest = (script.local(name, contract.places, 8 * lanes) for name in ("verdict", "latest"))

    def items(first: str | int, count: int) -> dict[str, Place]:
        buffers = {name: a for name, a in arguments.items() if isinstance(a, Place)}
        return {name: a.indexed(first, a.size, a.size * count) for name, a in buffers.items()}

    def call(storage: Storage, flag: Place, buffers: Mapping[str, Place]) -> None:
        passed = [{**arguments, **buffers}.get(name, flag.part(0, storage.flag.size)) for name in names]
        outputs = tuple(a for a in passed[: len(program.outputs)] if isinstance(a, Place))
        script.add(Call(outputs, tuple(passed[len(outputs) :]), run(program.name, storage), in_place=False))

    def call_one_set(storage: Storage, buffers: Mapping[str, Place]) -> None:
        call(storage, latest, buffers)
        if flags:
            script.add(Move(verdict, (verdict, latest), _both))

    if not batch:
        call(storages[0], verdict, items(0, 1))
        if flags:
            script.add(Tell(None, verdict.part(0, 8), lowest_bit))
        return script
    script.parameters.append(COUNT)
    script.fill(verdict, [-1] * lanes)
    item, bits = script.fresh(0), storages[0].instances.bit_length() - 1
    for storage, cut in zip(storages[:1] if padded else storages, _CUTS, strict=False):
        if storage.instances > 1 and len(storages) == 1 and not pads_all:
            raise Mismatch("a batch needs a storage for the last few instances")
        if storage.lanes < lanes:
            script.fill(latest, [-1] * lanes)
        with script.loop(script.fresh(COUNT, cut, bits)):
            call_one_set(storage, items(item, storage.instances))
            script.advance(item, storage.instances)
    if padded:
        ends, instances = items(item, padded), storages[0].instances
        copies = {
            n: script.local(f"copy {n}", contract.places, e.size // padded * instances)
            for n, e in ends.items()
        }
        for name in program.inputs:
            script.add(repetition(subject, copies[name], ends[name]))
        call_one_set(storages[0], copies)
        for name in (name for name in program.outputs if name in ends):
            script.add(repetition(subject, ends[name], copies[name].part(0, ends[name].size)))
    if flags:
        script.add(Tell(None, verdict, _all))
    return script


def _both(terms: Terms, verdict: Sequence[Term], flag: Sequence[Term]) -> list[Term]:
    return [terms.binary("and", *pair) for pair in zip(verdict, flag, strict=True)]


def _all(terms: Terms, words: Sequence[Term]) -> Term:
    return lowest_bit(terms, [functools.reduce(functools.partial(terms.binary, "and"), words)])


def array_script(
    contract: Blocks, sizes: Sequence[int], outputs: int, rest: int, block: Callable[[int], Proof]
) -> Script:
    """For a count that leaves `rest` items. Those go through copies, in which the other items are zero.

    `sizes` are those of an item in each buffer, and the first buffers are outputs. `block` gives the proof
    of a routine for so many items.
    """
    script, lanes = Script(), contract.lanes
    buffers = [script.parameter(f"buffer {number}", size) for number, size in enumerate(sizes)]
    script.parameters.append(COUNT)

    def call(places: Sequence[Place], items: int) -> None:
        script.add(Call(tuple(places[:outputs]), tuple(places[outputs:]), block(items)))

    def take(count: str, items: int) -> None:
        with script.loop(script.fresh(count, "shr", items.bit_length() - 1)):
            call([buffer.indexed(item, buffer.size, items * buffer.size) for buffer in buffers], items)
            script.advance(item, items)

    item = script.fresh(0)
    if contract.wide:
        take(COUNT, contract.wide)
    take(script.fresh(COUNT, "mask", contract.wide.bit_length() - 1) if contract.wide else COUNT, lanes)
    if rest:
        copies = [script.local(f"copy {i}", contract.places, lanes * size) for i, size in enumerate(sizes)]
        ends = [buffer.indexed(item, buffer.size, rest * buffer.size) for buffer in buffers]
        for copy, end in list(zip(copies, ends, strict=True))[outputs:]:
            script.fill(copy, [0] * (copy.size // 8))
            script.copy(copy.part(0, end.size), end)
        call(copies, lanes)
        for copy, end in list(zip(copies, ends, strict=True))[:outputs]:
            script.copy(end, copy.part(0, end.size))
    return script


def fold(
    subject: Subject,
    script: Script,
    statement: ir.Fold,
    outputs: Sequence[tuple[Place, ir.Variable]],
    buffers: Sequence[Place],
    storage: Storage,
    contract: Folds,
    run: RunProgram,
) -> None:
    sliced, room = contract.sliced, contract.places
    if storage.instances > 1:
        raise NotProved("a fold is modelled only for one instance")
    sizes = [place.size for place, _ in outputs]
    record, lanes = sum(sizes), sliced.instances if sliced else 1
    total, combined = (script.local(name, room, record) for name in ("total", "combined"))
    parts = script.local("parts", room, record * lanes, record)
    count, started, item = script.fresh(statement.count), script.fresh(0), script.fresh(0)

    def fields(whole: Place) -> tuple[Place, ...]:
        return tuple(whole.part(sum(sizes[:number]), size) for number, size in enumerate(sizes))

    def absorb(part: Place) -> None:
        with script.unless(started, "==", 0, False) as test:
            script.copy(total, part)
            script.add(Let(started, 1))
        with script.otherwise(test):
            proof = run(statement.combine, storage)
            script.add(Call(fields(combined), (*fields(total), *fields(part)), proof, in_place=False))
            script.copy(total, combined)

    def groups(used: Storage, sets: str, results: tuple[Place, ...], then: Callable[[], None]) -> None:
        with script.loop(sets, statement.most) as done:
            size = script.fresh(ir.PublicSum(sets, -1, done))
            with script.unless(size, "<", statement.most, True):
                script.add(Let(size, statement.most))
            items = [buffer.indexed(item, buffer.size, buffer.size) for buffer in buffers]
            script.add(Call(results, (*items, size), run(statement.group, used), in_place=False))
            then()
            for _ in range(used.instances):
                script.advance(item, size)

    if sliced:
        results = [
            script.local(f"result {i}", room, sliced.entry_size(v)) for i, (_, v) in enumerate(outputs)
        ]

        def absorb_lanes() -> None:
            for (_, variable), result, first in zip(outputs, results, fields(parts), strict=True):
                _spread(subject, script, variable, (sliced, result), (storage, first), record)
            with script.loop(record * lanes, record) as start:
                absorb(parts.indexed(start, 1, record))

        groups(sliced, script.fresh(count, "shr", lanes.bit_length() - 1), tuple(results), absorb_lanes)
        script.add(Let(count, count, "mask", lanes.bit_length() - 1))
    groups(storage, count, fields(parts), lambda: absorb(parts.part(0, record)))
    with script.unless(started, "==", 0, False):
        zeros = script.local("zeros", room, -(-max(b.size for b in buffers) // 8) * 8)
        script.fill(zeros, [0] * (zeros.size // 8))
        script.add(
            Call(fields(total), (*[zeros] * len(buffers), 1), run(statement.group, storage), in_place=False)
        )
    for (place, _), field in zip(outputs, fields(total), strict=True):
        script.copy(place, field)


def _spread(
    subject: Subject,
    script: Script,
    variable: ir.Variable,
    source: tuple[Storage, Place],
    target: tuple[Storage, Place],
    stride: int,
) -> None:
    """Each lane's value goes to a place of its own. Those are `stride` bytes apart."""
    (sliced, values), (single, first) = source, target
    if variable.kind == "element":
        proof = helpers.proof(subject, single, helpers.spread, sliced, variable.field, stride)
        script.add(Call((first.part(0, stride * (sliced.lanes - 1) + first.size),), (values,), proof, 2))
        return
    if sliced.integer_radix != single.integer_radix:
        raise NotProved("two storages keep integers differently")
    for lane in range(sliced.lanes):

        def repeated(_: Terms, words: Sequence[Term], lane: int = lane) -> list[Term]:
            return [word for word in words[lane :: sliced.lanes] for _ in range(single.lanes)]

        script.add(Move(first.part(lane * stride, first.size), (values,), repeated))
