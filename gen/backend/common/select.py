"""A limb-level function as one list of instructions on virtual registers.

Scalars, moves, calls and control flow are the same on every load-and-store machine. Each has a selector of
its own for values. That may make instructions which a later one renders needless: the listing drops them.
"""

from abc import abstractmethod
from dataclasses import replace

from ...limb.ir import (
    Address,
    Assign,
    Block,
    Branch,
    Call,
    Comment,
    Constant,
    Function,
    Loop,
    Move,
    Op,
    Operand,
    Scalar,
    Step,
    Store,
    Value,
)
from .code import CALL, COMMENT, JUMP, LABEL, OUTGOING, TABLE, Access, Instruction, Register
from .flow import Flow
from .listing import Listing


class ScalarSelector(Flow):
    def __init__(self, listing: Listing) -> None:
        super().__init__(listing)
        self._out, self._machine = listing, listing.machine
        self._registers: dict[Value, Register] = {}

    @abstractmethod
    def value(self, value: Value) -> Register:
        """Computes it."""

    def function(self, function: Function) -> list[Instruction]:
        self.block(function.body)
        if function.result:
            word, result = self._out.load(function.result), self._machine.arguments[0]
            self._out.add(Instruction(self._machine.and_immediate, result, (word,), 1, barrier=True))
        return self._out.finish()

    def block(self, block: Block) -> None:
        for step in block:
            if not isinstance(step, Value):
                self.statement(step)
            elif step.source is step and step.op is not Op.CONST:
                self._registers[step] = self.value(step)

    def statement(self, step: Step) -> None:
        out = self._out
        match step:
            case Store(address, value, None, size):
                out.store(address, self.register(value), size or 8)
            case Comment(text):
                out.add(Instruction(COMMENT, name=text))
            case Assign():
                self.assign(step)
            case Move(target, Address() as source, size, swap):
                out.store(target, out.load(source, size, swap == "read"), size, swap == "write")
            case Move(target, source, size, swap):
                out.store(target, out.operand(source), size, swap is not None)
            case Loop() | Branch():
                self.control(step)
            case Call():
                self._call(step)
            case _:
                raise AssertionError(f"no instructions for {step}")

    def register(self, value: Value | int) -> Register:
        if isinstance(value, int):
            return self._out.constant(value)
        detail = value.source.detail
        return (
            self.register(detail.words[0]) if isinstance(detail, Constant) else self._registers[value.source]
        )

    def assign(self, step: Assign) -> None:
        self._out.set_scalar(step.target, self._assigned(step))

    def jump(self, label: int) -> None:
        self._out.add(Instruction(JUMP, name=str(label)))

    def place(self, label: int) -> None:
        self._out.add(Instruction(LABEL, name=str(label)))

    def _assigned(self, step: Assign) -> Register:
        out = self._out
        if step.operator == "load":
            assert isinstance(step.left, Address)
            return out.load(step.left)
        left = out.operand(step.left)
        if step.operator == "copy":
            return left
        if isinstance(step.right, int):
            return out.with_number(step.operator, left, step.right)
        return out.with_register(step.operator, left, out.operand(step.right))

    def _call(self, call: Call) -> None:
        """Registers are filled last, and only from homes, so that none is in another's way."""
        out, registers = self._out, self._machine.arguments
        for position, argument in enumerate(call.arguments[len(registers) :]):
            slot = Access(OUTGOING, "sp", 8 * position)
            out.add(Instruction(self._machine.store, None, (out.operand(argument), "sp"), slot.offset, slot))
        fills = [
            (r, self._argument(r, argument)) for r, argument in zip(registers, call.arguments, strict=False)
        ]
        for register, (first, _) in fills:
            out.add(replace(first, result=register, barrier=True))
        for register, (_, offset) in fills:
            if offset:
                out.add(Instruction(self._machine.add_immediate, register, (register,), offset, barrier=True))
        out.add(Instruction(CALL, name=call.function))

    def _argument(self, register: str, argument: Operand) -> tuple[Instruction, int]:
        """An instruction that reads no virtual register, and what is then left to add."""
        out = self._out
        match argument:
            case int() if made := out.immediate(argument):
                return made, 0
            case Scalar():
                return out.from_home(argument), 0
            case Address(None, offset, None):
                return out.from_frame(offset), 0
            case Address(Scalar() as base, offset, None) if out.can_add(offset):
                return out.from_home(base), offset
            case Address(base, offset, None) if not isinstance(base, Scalar):
                return Instruction(TABLE, None, (), offset, table=base), 0
        staged = Scalar(f"({register})")
        out.set_scalar(staged, out.operand(argument))
        return out.from_home(staged), 0
