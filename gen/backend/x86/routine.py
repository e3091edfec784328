"""A limb-level function as x86 code.

A function on vectors is one walk over its steps, with an allocator for the vectors and another for the
scalars that hold addresses and counts. A function of one lane computes in general registers, so it is
selected whole and then coloured. Either way the frame comes last, when the spills are known.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ...limb.ir import (
    Address,
    Assign,
    Block,
    Branch,
    Call,
    Comment,
    Function,
    Loop,
    Move,
    Scalar,
    Store,
    Table,
    Value,
    operands,
    walk,
)
from ...target import Target
from ..common.flow import Flow
from ..common.vectors import SpillArea
from .allocate import Vectors
from .code import JUMP_IF, Instruction, Label, Line, Listing, Routine
from .colour import SAVED, SCRATCH, colour
from .frame import NO_FRAME, Frame, leaf_frame, make_frame, word_frame
from .scalars import ARGUMENT_REGISTERS, Scalars
from .select import Selected, select
from .words import WordSelector


def compile_function(target: Target, function: Function, exported: bool) -> Routine:
    if function.lanes == 1:
        return _on_words(function, exported)
    target = replace(target, lanes=function.lanes or target.lanes)
    vector_bytes = 8 * target.lanes
    calls = [step for step in walk(function.body) if isinstance(step, Call)]
    stacked = max((len(call.arguments) - len(ARGUMENT_REGISTERS) for call in calls), default=0)
    outgoing = -(-8 * max(stacked, 0) // vector_bytes) * vector_bytes
    listing = Listing()
    scalars = Scalars(listing, function.parameters, outgoing)
    spills = SpillArea(function.frame_bytes, function.frame_bytes)
    _Compiler(target, listing, scalars, spills).block(function.body)
    if function.result:
        listing.put("mov", "rax", scalars.memory(function.result, 8))
        listing.put("and", "eax", 1)
    frame = NO_FRAME
    if calls or spills.end or scalars.uses_frame:
        frame = make_frame(target, outgoing + spills.end + scalars.slot_bytes)
    return replace(_framed(function, frame, scalars.without_idle_stores(), exported), frame_start=outgoing)


def _on_words(function: Function, exported: bool) -> Routine:
    selected = WordSelector(function)
    calls = any(isinstance(step, Call) for step in walk(function.body))
    registers = SCRATCH if calls else (*SCRATCH, *SAVED)
    code = colour(selected.listing.lines, selected.weights, selected.frame_bytes, registers)
    saved = [register for register in SAVED if register in code.used]
    frame = word_frame(code.frame_bytes) if calls else leaf_frame(saved, code.frame_bytes)
    return _framed(function, frame, code.lines, exported, vectors=calls)


def _framed(
    function: Function, frame: Frame, body: Sequence[Line], exported: bool, vectors: bool = True
) -> Routine:
    entry = (Instruction("endbr64"), *frame.entry) if exported else frame.entry
    exit_ = (Instruction("vzeroupper"), *frame.exit) if exported and vectors else frame.exit
    lines = (*entry, *body, *exit_, Instruction("ret"))
    return Routine(function.name, len(function.parameters), lines, frame.stack_bytes, epilogue=len(exit_) + 1)


class _Compiler(Flow):
    def __init__(self, target: Target, listing: Listing, scalars: Scalars, spills: SpillArea) -> None:
        super().__init__(listing)
        self._target, self._listing, self._scalars, self._spills = target, listing, scalars, spills
        self._pinned = False

    def block(self, block: Block) -> None:
        steps = select(self._target, block)
        vectors = Vectors(self._target, self._listing, self._scalars, self._spills, steps)
        for vectors.position, step in enumerate(steps):
            match step:
                case Selected():
                    vectors.compute(step)
                case Value():
                    vectors.load(step)
                case Store():
                    vectors.store(step)
                case Comment():
                    self._listing.lines.append(step)
                case Assign():
                    vectors.before_change(step.target)
                    self._scalars.assign(step)
                case Move():
                    vectors.before_write(step.target, step.size)
                    self._scalars.move(step)
                case Call():
                    vectors.flush()
                    self._scalars.call(step)
                case _:
                    vectors.flush()
                    self.control(step)

    def assign(self, step: Assign) -> None:
        self._scalars.assign(step)

    def jump_if(self, left: Scalar, comparison: str, right: Scalar | int, label: int) -> None:
        self._listing.put("cmp", self._scalars.register(left), self._scalars.value(right))
        self._listing.put(JUMP_IF[comparison], Label(label))

    def jump(self, label: int) -> None:
        self._listing.put("jmp", Label(label))

    def place(self, label: int) -> None:
        self._listing.lines.append(Label(label))
        if not self._pinned:
            self._scalars.forget()

    @contextmanager
    def looping(self, loop: Loop) -> Iterator[None]:
        """A loop that changes no register keeps its addresses in them."""
        simple = not any(isinstance(step, Loop | Branch | Call | Assign) for step in loop.body)
        limit = [loop.stop] if isinstance(loop.stop, Scalar) else []
        self._pinned = simple and self._scalars.pin([loop.counter, *limit, *_in_registers(loop.body)])
        yield
        self._pinned = False


def _in_registers(block: Block) -> Iterator[Scalar | Table]:
    """The parts of its addresses, and the scalars that it stores."""
    for operand in (operand for step in block for operand in operands(step)):
        if isinstance(operand, Address):
            yield from (part for part in (operand.base, operand.index) if part)
        elif isinstance(operand, Scalar):
            yield operand
