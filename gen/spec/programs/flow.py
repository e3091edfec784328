"""Follows each program's public control flow, to find the mistakes that types do not show.

Nothing secret steers a program, so there is one path for each value of its public inputs, and a fold has
only `most` of those. Walking them shows exactly whether an index leaves its array, a value is read before
it is assigned, or an output is left unwritten. The one unknown is an exported program's count of items,
which may only be handed on to a fold. After a `reveal`, a public integer may be known only by its span, and a
branch that it leaves open is followed both ways.
"""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from ...errors import UserError
from .. import program as ir
from .spans import Span, ends, hull, narrowed
from .values import type_range

MAX_STEPS = 300_000
MAX_EXECUTED = 10_000_000

COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}

# What is known of a variable. A public's value, or an itemized buffer's count of items: None if that is
# the caller's to choose. For all else, a mask of the entries, or of an output buffer's bytes, now assigned.
_Known = int | Span | None


@dataclass
class _Frame:
    program: ir.Program
    known: dict[str, _Known]
    line: int = 0
    executed: int = 0
    reads: bool = False
    writes: bool = False
    late_read: int = 0
    reveal: int = 0
    scanned: int = 0


@dataclass
class _Walk:
    programs: Mapping[str, ir.Program]
    lines: Mapping[int, int]
    sizes: Mapping[tuple[str, ir.Encoding], int]
    finished: dict[tuple[str, tuple[_Known, ...]], _Frame] = field(default_factory=dict)
    steps: int = 0


def check_flow(
    programs: Mapping[str, ir.Program], lines: Mapping[int, int], sizes: Mapping[tuple[str, ir.Encoding], int]
) -> None:
    """`lines` maps the `id` of each statement to its line. `sizes` gives each field's encoded bytes."""
    walk = _Walk(programs, lines, sizes)
    for program in programs.values():
        inputs = [program.variables[name] for name in program.inputs]
        open_ended = [variable.kind == "public" or variable.itemized for variable in inputs]
        if program.exports or not any(open_ended):
            known = [None if free else _whole(v) for v, free in zip(inputs, open_ended, strict=True)]
            frame = _enter(walk, program, tuple(known))
            if program.exports and frame.late_read:
                frame.line = frame.late_read
                _fail(frame, "input is read after output is written, but the two may be one buffer")
            for name, mode in program.exports.items():
                if frame.reveal and (mode != "single" or not name.endswith("_vartime")):
                    frame.line = frame.reveal
                    _fail(frame, f"this reveals a secret, so `{name}` must be single and end in _vartime")


def check_program(
    program: ir.Program,
    programs: Mapping[str, ir.Program],
    lines: Mapping[int, int],
    sizes: Mapping[tuple[str, ir.Encoding], int],
) -> int:
    """Follows one program that takes nothing, and returns how many statements it can run."""
    return _enter(_Walk(programs, lines, sizes), program, ()).executed


def _whole(variable: ir.Variable) -> int:
    return (1 << (variable.size if variable.kind == "buffer" else variable.length or 1)) - 1


def _fail(frame: _Frame, cause: str) -> NoReturn:
    place = f"line {frame.line}: " if frame.line else ""
    raise UserError(frame.program.file, f"programs.{frame.program.name}.body", place + cause)


def _enter(walk: _Walk, program: ir.Program, inputs: tuple[_Known, ...]) -> _Frame:
    if (program.name, inputs) in walk.finished:
        return walk.finished[program.name, inputs]
    frame = _Frame(program, dict(zip(program.inputs, inputs, strict=True)))
    frame.known |= {name: _whole(v) for name, v in program.variables.items() if v.values}
    _block(walk, frame, program.body)
    frame.line = 0
    for name in program.outputs:
        variable = program.variables[name]
        if not frame.known.get(name):
            _fail(frame, f"the output `{name}` is never assigned")
        if variable.kind == "buffer" and frame.known[name] != _whole(variable):
            _fail(frame, f"part of the output `{name}` is never written")
    walk.finished[program.name, inputs] = frame
    return frame


def _block(walk: _Walk, frame: _Frame, body: Iterable[ir.Statement]) -> None:
    for statement in body:
        frame.line = walk.lines[id(statement)]
        _tick(walk, frame)
        _step(walk, frame, statement)


def _tick(walk: _Walk, frame: _Frame) -> None:
    walk.steps += 1 + frame.scanned // 256
    frame.scanned %= 256
    frame.executed += 1
    if walk.steps > MAX_STEPS:
        _fail(frame, f"loops take more than {MAX_STEPS:,} steps to follow")


def _step(walk: _Walk, frame: _Frame, s: ir.Statement) -> None:
    match s:
        case ir.SetPublic():
            frame.known[s.name] = _public(frame, s.value)
        case ir.Reveal():
            _read(frame, s.source)
            source = frame.program.variables[s.source.name]
            frame.known[s.name] = Span(0, 1) if source.kind == "flag" else Span(*type_range(source))
            frame.reveal = frame.reveal or frame.line
        case ir.Repeat():
            count = _public(frame, s.count)
            if isinstance(count, Span):
                _fail(frame, "a loop's count cannot depend on a revealed value")
            if count < 0:
                _fail(frame, f"the loop's count can be {count}")
            for frame.known[s.counter] in range(count):
                _tick(walk, frame)
                _block(walk, frame, s.body)
            frame.known.pop(s.counter, None)
        case ir.Branch():
            _branch(walk, frame, s)
        case ir.Run():
            callee = _call(walk, frame, s.program, tuple(_argument(frame, x) for x in s.inputs))
            for output, name in zip(s.outputs, callee.program.outputs, strict=True):
                if output.index is None:
                    frame.known[output.name] = callee.known[name]
                else:
                    _write(frame, output)
        case ir.Fold():
            _fold(walk, frame, s)
        case ir.Encode() | ir.EncodeInteger():
            _read(frame, s.source)
            source = frame.program.variables[s.source.name]
            size = walk.sizes[source.field, s.encoding] if isinstance(s, ir.Encode) else source.bits // 8
            frame.known[s.buffer.name] = _mask(frame, s.buffer.name) | ((1 << size) - 1) << s.offset
            frame.writes |= s.buffer.name in frame.program.outputs
        case _:
            reads, writes = _operands(frame, s)
            if isinstance(s, ir.Decode | ir.DecodeInteger) and s.buffer.name in frame.program.inputs:
                _item(frame, s.buffer)
                _note_read(frame)
            walk.steps += len(reads) // 4
            for ref in reads:
                _read(frame, ref)
            for ref in writes:
                _write(frame, ref)


def _branch(walk: _Walk, frame: _Frame, s: ir.Branch) -> None:
    left, right = _public(frame, s.left), _public(frame, s.right)
    if isinstance(left, int) and isinstance(right, int):
        _block(walk, frame, s.then if COMPARISONS[s.comparison](left, right) else s.otherwise)
        return
    before, afters = frame.known, []
    for holds, body in ((True, s.then), (False, s.otherwise)):
        if sides := narrowed(ends(left), s.comparison, ends(right), holds):
            pairs = zip((s.left, s.right), sides, strict=True)
            frame.known = before | {name: hull(span) for name, span in pairs if isinstance(name, str)}
            _block(walk, frame, body)
            afters.append(frame.known)
    walk.steps += len(before) // 16
    first, last = afters[0], afters[-1]
    frame.known = {name: _either(frame, name, first[name], last[name]) for name in first if name in last}


def _either(frame: _Frame, name: str, first: _Known, second: _Known) -> _Known:
    """What is known after one of two paths."""
    if first == second or first is None or second is None:
        return None if second is None else first
    if isinstance(first, Span) or isinstance(second, Span) or frame.program.variables[name].kind == "public":
        return hull((*ends(first), *ends(second)))
    return first & second


def _mask(frame: _Frame, name: str) -> int:
    known = frame.known.get(name) or 0
    assert isinstance(known, int)
    return known


def _operands(frame: _Frame, s: ir.Statement) -> tuple[Sequence[ir.Ref], Sequence[ir.Ref]]:
    """The values that a plain statement reads, and those it writes."""
    match s:
        case ir.Compute():
            return s.inputs, s.outputs
        case ir.Copy(target, source) | ir.IsZero(target, source) | ir.IsNegative(target, source):
            return [source], [target]
        case ir.Select():
            return [s.flag, s.if_set, s.if_clear], [s.target]
        case ir.Logic():
            return s.operands, [s.target]
        case ir.Arithmetic():
            return [ref for _, ref in s.terms], [s.target]
        case ir.Lookup():
            entries = range(frame.program.variables[s.array].length or 0)
            return [s.index, *(ir.Ref(s.array, k) for k in entries)], [s.target]
        case ir.Decode():
            return [], [s.target, s.canonical]
    assert isinstance(s, ir.Fill | ir.DecodeInteger)
    return [], [s.target]


def _note_read(frame: _Frame) -> None:
    frame.reads = True
    if frame.writes and not frame.late_read:
        frame.late_read = frame.line


def _call(walk: _Walk, frame: _Frame, name: str, inputs: tuple[_Known, ...]) -> _Frame:
    callee = _enter(walk, walk.programs[name], inputs)
    frame.executed += callee.executed
    if frame.executed > MAX_EXECUTED:
        _fail(frame, f"the program runs more than {MAX_EXECUTED:,} statements")
    if callee.reads:
        _note_read(frame)
    if callee.late_read and not frame.late_read:
        frame.late_read = frame.line
    frame.writes |= callee.writes
    if callee.reveal and not frame.reveal:
        frame.reveal = frame.line
    return callee


def _fold(walk: _Walk, frame: _Frame, fold: ir.Fold) -> None:
    count = _argument(frame, fold.count)
    for name in fold.buffers:
        for end in () if count is None else ends(count):
            if not 0 <= end <= _mask(frame, name):
                _fail(frame, f"the fold can take {end} items, which `{name}` need not have")
    calls = [(fold.group, (size,) * (len(fold.buffers) + 1)) for size in range(1, fold.most + 1)]
    for name, inputs in (*calls, (fold.combine, (1,) * (2 * len(fold.outputs)))):
        if _call(walk, frame, name, inputs).reveal:
            _fail(frame, f"`{name}` reveals a secret, so a fold cannot run it in several lanes")
    for output in fold.outputs:
        _write(frame, output)


def _argument(frame: _Frame, argument: ir.Ref | ir.Public) -> _Known:
    if isinstance(argument, str) and frame.known.get(argument, 0) is None:
        return None
    if not isinstance(argument, ir.Ref):
        return _public(frame, argument)
    variable = frame.program.variables[argument.name]
    if argument.index is None and (variable.length or variable.itemized):
        return frame.known.get(argument.name, 0)
    if variable.kind == "buffer":
        _item(frame, argument)
        return _whole(variable)
    _read(frame, argument)
    return 1


def _item(frame: _Frame, ref: ir.Ref) -> None:
    if ref.index is None:
        return
    span, items = ends(_public(frame, ref.index)), _mask(frame, ref.name)
    if frame.known[ref.name] is None:
        _fail(frame, f"`{ref.name}` can have any number of items, so only a fold may take them")
    for index in span:
        if not 0 <= index < items:
            _fail(frame, f"the index can be {index} when `{ref.name}` has {items} items")


def _indices(frame: _Frame, index: ir.Public, length: int, what: str) -> range:
    span = ends(_public(frame, index))
    for end in span:
        if not 0 <= end < length:
            _fail(frame, f"the index can be {end}, but {what} has {length} entries")
    return range(span.least, span.most + 1)


def _entries(frame: _Frame, ref: ir.Ref) -> range:
    if ref.index is None:
        return range(1)
    return _indices(frame, ref.index, frame.program.variables[ref.name].length or 0, f"`{ref.name}`")


def _read(frame: _Frame, ref: ir.Ref) -> None:
    entries = _entries(frame, ref)
    if missing := ~_mask(frame, ref.name) & (1 << entries.stop) - (1 << entries.start):
        shown = ref.name if ref.index is None else f"{ref.name}[{missing.bit_length() - 1}]"
        _fail(frame, f"`{shown}` can be used before it is assigned")


def _write(frame: _Frame, ref: ir.Ref) -> None:
    entries = _entries(frame, ref)
    frame.known[ref.name] = _mask(frame, ref.name) | (len(entries) == 1) << entries.start


def _public(frame: _Frame, value: ir.Public) -> int | Span:
    result: int | Span
    match value:
        case int():
            result = value
        case str():
            if value not in frame.known:
                _fail(frame, f"`{value}` can be used before it is assigned")
            if (known := frame.known[value]) is None:
                _fail(frame, f"`{value}` can be any count of items, so only a fold may take it")
            result = known
        case ir.PublicSum():
            left, right = ends(_public(frame, value.left)), ends(_public(frame, value.right))
            result = hull(x + value.sign * y for x in left for y in right)
        case ir.PublicEntry():
            entries = _indices(frame, value.index, len(value.table), "the table")
            frame.scanned += len(entries)
            result = hull(value.table[entries.start : entries.stop])
    if not all(-(2**31) <= end < 2**31 for end in ends(result)):
        _fail(frame, "a public integer must fit 32 signed bits")
    return result
