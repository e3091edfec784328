"""Follows each program's public control flow, to find the mistakes that types do not show.

Nothing secret steers a program, so there is one path for each value of its public inputs, and a fold has
only `most` of those. Walking them shows exactly whether an index leaves its array, a value is read before
it is assigned, or an output is left unwritten. The one unknown is an exported program's count of items,
which may only be handed on to a fold.
"""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from ...errors import UserError
from .. import program as ir

MAX_STEPS = 300_000
MAX_EXECUTED = 10_000_000

COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}

# What is known of a variable. A public's value, or an itemized buffer's count of items: None if that is
# the caller's to choose. For all else, a mask of the entries, or of an output buffer's bytes, now assigned.
_Known = int | None


@dataclass
class _Frame:
    program: ir.Program
    known: dict[str, _Known]
    line: int = 0
    executed: int = 0
    reads: bool = False
    writes: bool = False
    late_read: int = 0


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


def _whole(variable: ir.Variable) -> int:
    return (1 << (variable.size if variable.kind == "buffer" else variable.length or 1)) - 1


def _fail(frame: _Frame, cause: str) -> NoReturn:
    place = f"line {frame.line}: " if frame.line else ""
    raise UserError(frame.program.file, f"programs.{frame.program.name}.body", place + cause)


def _enter(walk: _Walk, program: ir.Program, inputs: tuple[_Known, ...]) -> _Frame:
    if (program.name, inputs) in walk.finished:
        return walk.finished[program.name, inputs]
    frame = _Frame(program, dict(zip(program.inputs, inputs, strict=True)))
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
    walk.steps += 1
    frame.executed += 1
    if walk.steps > MAX_STEPS:
        _fail(frame, f"loops take more than {MAX_STEPS:,} steps to follow")


def _step(walk: _Walk, frame: _Frame, s: ir.Statement) -> None:
    match s:
        case ir.SetPublic():
            frame.known[s.name] = _public(frame, s.value)
        case ir.Repeat():
            count = _public(frame, s.count)
            if count < 0:
                _fail(frame, f"the loop's count can be {count}")
            for frame.known[s.counter] in range(count):
                _tick(walk, frame)
                _block(walk, frame, s.body)
            frame.known.pop(s.counter, None)
        case ir.Branch():
            holds = COMPARISONS[s.comparison](_public(frame, s.left), _public(frame, s.right))
            _block(walk, frame, s.then if holds else s.otherwise)
        case ir.Run():
            callee = _call(walk, frame, s.program, tuple(_argument(frame, x) for x in s.inputs))
            for output, name in zip(s.outputs, callee.program.outputs, strict=True):
                if output.index is None:
                    frame.known[output.name] = callee.known[name]
                else:
                    _write(frame, output)
        case ir.Fold():
            _fold(walk, frame, s)
        case ir.Encode():
            _read(frame, s.source)
            size = walk.sizes[frame.program.variables[s.source.name].field, s.encoding]
            frame.known[s.buffer.name] = (frame.known.get(s.buffer.name) or 0) | ((1 << size) - 1) << s.offset
            frame.writes = True
        case _:
            reads, writes = _operands(frame, s)
            if isinstance(s, ir.Decode | ir.DecodeInteger):
                _item(frame, s.buffer)
                _note_read(frame)
            walk.steps += len(reads) // 4
            for ref in reads:
                _read(frame, ref)
            for ref in writes:
                _write(frame, ref)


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
    return callee


def _fold(walk: _Walk, frame: _Frame, fold: ir.Fold) -> None:
    count = _argument(frame, fold.count)
    for name in fold.buffers:
        items = frame.known[name]
        if count is not None and not 0 <= count <= (items or 0):
            _fail(frame, f"the fold can take {count} items, which `{name}` need not have")
    for size in range(1, fold.most + 1):
        _call(walk, frame, fold.group, (size,) * (len(fold.buffers) + 1))
    _call(walk, frame, fold.combine, (1,) * (2 * len(fold.outputs)))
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
    index, items = _public(frame, ref.index), frame.known[ref.name]
    if items is None:
        _fail(frame, f"`{ref.name}` can have any number of items, so only a fold may take them")
    if not 0 <= index < items:
        _fail(frame, f"the index can be {index} when `{ref.name}` has {items} items")


def _entry(frame: _Frame, ref: ir.Ref) -> int:
    if ref.index is None:
        return 0
    index, length = _public(frame, ref.index), frame.program.variables[ref.name].length or 0
    if not 0 <= index < length:
        _fail(frame, f"the index can be {index}, but `{ref.name}` has {length} entries")
    return index


def _read(frame: _Frame, ref: ir.Ref) -> None:
    index = _entry(frame, ref)
    if not (frame.known.get(ref.name) or 0) >> index & 1:
        shown = ref.name if ref.index is None else f"{ref.name}[{index}]"
        _fail(frame, f"`{shown}` can be used before it is assigned")


def _write(frame: _Frame, ref: ir.Ref) -> None:
    frame.known[ref.name] = (frame.known.get(ref.name) or 0) | 1 << _entry(frame, ref)


def _public(frame: _Frame, value: ir.Public) -> int:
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
            result = _public(frame, value.left) + value.sign * _public(frame, value.right)
        case ir.PublicEntry():
            index = _public(frame, value.index)
            if not 0 <= index < len(value.table):
                _fail(frame, f"the index can be {index}, but the table has {len(value.table)} entries")
            result = value.table[index]
    if not -(2**31) <= result < 2**31:
        _fail(frame, "a public integer must fit 32 signed bits")
    return result
