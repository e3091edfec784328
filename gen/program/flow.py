"""Follows each program's public control flow, to find the mistakes that types do not show.

Nothing secret steers a program, so there is one path for each value of its public inputs, and a fold has
only `most` of those. Walking them shows exactly whether an index leaves its array, a value is read before
it is assigned, or an output is left unwritten. The one unknown is an exported program's count of items,
which may only be handed on to a fold. After a `reveal`, a public integer may be known only by its span, and a
branch that it leaves open is followed both ways.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from . import ir
from .frames import Frame, Known
from .spans import Span, ends, hull, narrowed, type_range

MAX_STEPS = 300_000
MAX_EXECUTED = 10_000_000


@dataclass
class _Walk:
    programs: Mapping[str, ir.Program]
    lines: Mapping[int, int]
    sizes: Mapping[tuple[str, ir.Encoding], int]
    finished: dict[tuple[str, tuple[Known, ...]], Frame] = field(default_factory=dict)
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
                frame.fail("input is read after output is written, but the two may be one buffer")
            for name, mode in program.exports.items():
                if frame.reveal and (mode != "single" or not name.endswith("_vartime")):
                    frame.line = frame.reveal
                    frame.fail(f"this reveals a secret, so `{name}` must be single and end in _vartime")
                if frame.leak and not name.endswith("_vartime"):
                    frame.line = frame.leak
                    frame.fail(f"this reads at a secret address, so `{name}` must end in _vartime")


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


def _enter(walk: _Walk, program: ir.Program, inputs: tuple[Known, ...]) -> Frame:
    if (program.name, inputs) in walk.finished:
        return walk.finished[program.name, inputs]
    frame = Frame(program, dict(zip(program.inputs, inputs, strict=True)))
    frame.known |= {name: _whole(v) for name, v in program.variables.items() if v.values}
    _block(walk, frame, program.body)
    frame.line = 0
    for name in program.outputs:
        variable = program.variables[name]
        if not frame.known.get(name):
            frame.fail(f"the output `{name}` is never assigned")
        if variable.kind == "buffer" and frame.known[name] != _whole(variable):
            frame.fail(f"part of the output `{name}` is never written")
    walk.finished[program.name, inputs] = frame
    return frame


def _block(walk: _Walk, frame: Frame, body: Iterable[ir.Statement]) -> None:
    for statement in body:
        frame.line = walk.lines[id(statement)]
        _tick(walk, frame)
        _step(walk, frame, statement)


def _tick(walk: _Walk, frame: Frame) -> None:
    walk.steps += 1 + frame.scanned // 256
    frame.scanned %= 256
    frame.executed += 1
    if walk.steps > MAX_STEPS:
        frame.fail(f"loops take more than {MAX_STEPS:,} steps to follow")


def _step(walk: _Walk, frame: Frame, s: ir.Statement) -> None:
    match s:
        case ir.SetPublic():
            frame.known[s.name] = frame.public(s.value)
        case ir.Reveal():
            frame.read(s.source)
            source = frame.program.variables[s.source.name]
            frame.known[s.name] = Span(0, 1) if source.kind == "flag" else Span(*type_range(source))
            frame.reveal = frame.reveal or frame.line
        case ir.Repeat():
            count = frame.public(s.count)
            if isinstance(count, Span):
                frame.fail("a loop's count cannot depend on a revealed value")
            if count < 0:
                frame.fail(f"the loop's count can be {count}")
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
                    frame.write(output)
        case ir.Fold():
            _fold(walk, frame, s)
        case ir.Encode() | ir.EncodeInteger():
            frame.read(s.source)
            frame.known[s.buffer.name] = frame.mask(s.buffer.name) | _bytes(walk, frame, s, s.source)
            frame.writes |= s.buffer.name in frame.program.outputs
        case _:
            reads, writes = _operands(frame, s)
            if isinstance(s, ir.Decode | ir.DecodeInteger) and s.buffer.name in frame.program.inputs:
                frame.check_item(s.buffer)
                frame.note_read()
                _bytes(walk, frame, s, s.target)
            if isinstance(s, ir.Lookup) and s.vartime:
                frame.leak = frame.leak or frame.line
            walk.steps += len(reads) // 4
            for ref in reads:
                frame.read(ref)
            for ref in writes:
                frame.write(ref)


def _bytes(
    walk: _Walk, frame: Frame, s: ir.Encode | ir.EncodeInteger | ir.Decode | ir.DecodeInteger, value: ir.Ref
) -> int:
    """A mask of the bytes that the value has in the buffer."""
    coded, buffer = frame.program.variables[value.name], frame.program.variables[s.buffer.name]
    size = walk.sizes[coded.field, s.encoding] if isinstance(s, ir.Encode | ir.Decode) else coded.bits // 8
    offset = frame.public(s.offset)
    if isinstance(offset, Span):
        frame.fail("`at` cannot depend on a revealed value")
    if not 0 <= offset <= buffer.size - size:
        frame.fail(f"`at` can be {offset}, for {size} bytes, but `{s.buffer.name}` has {buffer.size}")
    if buffer.words and offset % 8 and not isinstance(s.offset, int):
        frame.fail(f"`at` can be {offset}, but where it varies in a buffer of words it is a multiple of 8")
    return ((1 << size) - 1) << offset


def _branch(walk: _Walk, frame: Frame, s: ir.Branch) -> None:
    left, right = frame.public(s.left), frame.public(s.right)
    if isinstance(left, int) and isinstance(right, int):
        _block(walk, frame, s.then if ir.COMPARISONS[s.comparison](left, right) else s.otherwise)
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
    frame.known = {name: frame.either(name, first[name], last[name]) for name in first if name in last}


def _operands(frame: Frame, s: ir.Statement) -> tuple[Sequence[ir.Ref], Sequence[ir.Ref]]:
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
            first, last = ends(frame.public(s.start))
            entries = range(first, last + (s.length or frame.program.variables[s.array].length or 0))
            return [s.index, *(ir.Ref(s.array, k) for k in entries)], [s.target]
        case ir.Decode():
            return [], [s.target, s.canonical]
    assert isinstance(s, ir.Fill | ir.DecodeInteger)
    return [], [s.target]


def _call(walk: _Walk, frame: Frame, name: str, inputs: tuple[Known, ...]) -> Frame:
    callee = _enter(walk, walk.programs[name], inputs)
    frame.executed += callee.executed
    if frame.executed > MAX_EXECUTED:
        frame.fail(f"the program runs more than {MAX_EXECUTED:,} statements")
    if callee.reads:
        frame.note_read()
    if callee.late_read and not frame.late_read:
        frame.late_read = frame.line
    frame.writes |= callee.writes
    if callee.reveal and not frame.reveal:
        frame.reveal = frame.line
    if callee.leak and not frame.leak:
        frame.leak = frame.line
    return callee


def _fold(walk: _Walk, frame: Frame, fold: ir.Fold) -> None:
    count = _argument(frame, fold.count)
    for name in fold.buffers:
        for end in () if count is None else ends(count):
            if not 0 <= end <= frame.mask(name):
                frame.fail(f"the fold can take {end} items, which `{name}` need not have")
    calls = [(fold.group, (size,) * (len(fold.buffers) + 1)) for size in range(1, fold.most + 1)]
    for name, inputs in (*calls, (fold.combine, (1,) * (2 * len(fold.outputs)))):
        if _call(walk, frame, name, inputs).reveal:
            frame.fail(f"`{name}` reveals a secret, so a fold cannot run it in several lanes")
    for output in fold.outputs:
        frame.write(output)


def _argument(frame: Frame, argument: ir.Ref | ir.Public) -> Known:
    if isinstance(argument, str) and frame.known.get(argument, 0) is None:
        return None
    if not isinstance(argument, ir.Ref):
        return frame.public(argument)
    variable = frame.program.variables[argument.name]
    if argument.index is None and (variable.length or variable.itemized):
        return frame.known.get(argument.name, 0)
    if variable.kind == "buffer":
        frame.check_item(argument)
        return _whole(variable)
    frame.read(argument)
    return 1
