"""The limb level's interpreter. It holds every value to the bound that the lowering claimed for it.

A register passes if some member of the bound has the same low `bits` bits, which is all that later steps
rely on. Run functions before `order`, which drops the `ASSUME` steps.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..program.ir import COMPARISONS
from . import narrow
from .builder import SPLIT, WORD
from .ir import (
    Address,
    Assign,
    Block,
    Branch,
    Call,
    Constant,
    Function,
    Loop,
    Move,
    Narrow,
    Op,
    Operand,
    Pairs,
    Part,
    Scalar,
    Store,
    Table,
    Value,
)

_HALF = (1 << 32) - 1
_SPLIT_MASK = (1 << SPLIT) - 1
# A pointer is its buffer's number above these bits, and an offset below.
_OFFSET_BITS = 32
_UNWRITTEN = b"\xa5"


class Violation(Exception):
    """A value left its bound, or an access left its buffer."""


def _signed(word: int, bits: int) -> int:
    return (word + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _on_halves(operation: Callable[[int, int], int], a: int, b: int) -> int:
    return operation(a >> 32, b >> 32) << 32 | operation(a & _HALF, b & _HALF) & _HALF


def _ternary(a: int, b: int, c: int, table: int) -> int:
    rows = (row for row in range(8) if table >> row & 1)
    return sum((a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c) for row in rows)


_LANEWISE: dict[Op, Callable[..., int]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.CHOOSE: lambda clear, flag, set_: set_ & flag | clear & ~flag,
    Op.TERNARY: _ternary,
    Op.BLEND: lambda clear, set_, flag: set_ if flag >> 63 else clear,
    Op.ROTATE_RIGHT: lambda a, count: a >> count | a << 64 - count,
    Op.SHIFT_LEFT: operator.lshift,
    Op.SHIFT_RIGHT: operator.rshift,
    Op.SHIFT_SIGNED: lambda a, count: _signed(a, 64) >> count,
    Op.SHIFT_LEFT_HALVES: lambda a, count: _on_halves(operator.lshift, a, count << 32 | count),
    Op.SHIFT_LEFT_EACH: lambda a, count: a << min(count, 64),
    Op.MUL_HALVES: lambda a, b: _on_halves(operator.mul, a, b),
    Op.ADD_HALVES: lambda a, b: _on_halves(operator.add, a, b),
    Op.SUB_HALVES: lambda a, b: _on_halves(operator.sub, a, b),
    Op.MIN_HALVES: lambda a, b: _on_halves(min, a, b),
    Op.BLEND_HALVES: lambda a, b: a & _HALF | b & ~_HALF,
    Op.SIGN: lambda a: -(a >> 63),
    Op.MUL: lambda a, b: _signed(a, 32) * _signed(b, 32),
    Op.MUL_UNSIGNED: lambda a, b: (a & _HALF) * (b & _HALF),
    Op.MADD_LOW: lambda total, a, b: total + (a * b & _SPLIT_MASK),
    Op.MADD_HIGH: lambda total, a, b: total + ((a & _SPLIT_MASK) * (b & _SPLIT_MASK) >> SPLIT),
    Op.MUL_LOW: operator.mul,
    Op.MUL_HIGH: lambda a, b: a * b >> 64,
    Op.ADD_WORD: lambda a, b, carry=0: a + b + carry,
    Op.SUB_WORD: lambda a, b, borrow=0: a - b - borrow,
    Op.IF_CARRY: lambda clear, set_, carry: set_ if carry else clear,
    Op.ASSUME: lambda a: a,
    Op.TRUNCATE: lambda a: a,
}
SCALAR_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "copy": lambda left, _: left,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "shr": operator.rshift,
}


@dataclass(frozen=True)
class _Activation:
    name: str
    frame: int
    scalars: dict[Scalar, int]


class Interpreter:
    def __init__(self, lanes: int, functions: Mapping[str, Function]) -> None:
        self._lanes, self._functions = lanes, functions
        self._buffers: list[bytearray] = [bytearray()]
        self._tables: dict[Table, int] = {}

    def call(self, name: str, *arguments: bytearray | int) -> int | None:
        """Changes the buffers in place. One that is given twice is one pointer."""
        distinct = {id(argument): argument for argument in arguments if isinstance(argument, bytearray)}
        pointers = {key: self._allocate(buffer) for key, buffer in distinct.items()}
        return self._run(name, [a if isinstance(a, int) else pointers[id(a)] for a in arguments])

    def _run(self, name: str, arguments: Sequence[int]) -> int | None:
        function = self._functions[name]
        frame = bytearray(_UNWRITTEN * function.frame_bytes)
        here = _Activation(
            name, self._allocate(frame), dict(zip(function.parameters, arguments, strict=True))
        )
        outer, self._lanes = self._lanes, function.lanes or self._lanes
        self._block(here, function.body)
        self._lanes = outer
        result = self._read(self._operand(here, function.result)) & 1 if function.result else None
        frame.clear()
        return result

    def _block(self, here: _Activation, block: Block) -> None:
        values: dict[Value, Sequence[int]] = {}
        for step in block:
            match step:
                case Value():
                    values[step] = self._checked(here, step, self._compute(here, step, values))
                case Store(address, value, size=length) if length:
                    vector = sum(word << 64 * i for i, word in enumerate(self._words(value, values)))
                    self._write(self._operand(here, address), vector, length)
                case Store(address, value, pair):
                    words, at = self._words(value, values), self._operand(here, address)
                    for i, word in enumerate(words if pair is None else words[2 * pair : 2 * pair + 2]):
                        self._write(at + 8 * i, word)
                case Assign(target, "load", left):
                    here.scalars[target] = _signed(self._read(self._operand(here, left)), 64)
                case Assign(target, name, left, right):
                    here.scalars[target] = SCALAR_OPERATORS[name](
                        self._operand(here, left), self._operand(here, right)
                    )
                case Move(destination, source, size, swap):
                    word = self._operand(here, source)
                    word = self._read(word, size) if isinstance(source, Address) else word
                    if swap and not step.little:
                        word = int.from_bytes((word & WORD.high).to_bytes(8, "little"), "big")
                    self._write(self._operand(here, destination), word, size)
                case Loop(counter, stop, stride, body):
                    for position in range(0, self._operand(here, stop), stride):
                        here.scalars[counter] = position
                        self._block(here, body)
                case Branch(scalar, comparison, other, then, repeats=True):
                    while COMPARISONS[comparison](here.scalars[scalar], self._operand(here, other)):
                        self._block(here, then)
                case Branch(scalar, comparison, other, then, otherwise):
                    taken = COMPARISONS[comparison](here.scalars[scalar], self._operand(here, other))
                    self._block(here, then if taken else otherwise)
                case Call(function, arguments):
                    self._run(function, [self._operand(here, argument) for argument in arguments])

    def _compute(self, here: _Activation, value: Value, values: Mapping[Value, Sequence[int]]) -> list[int]:
        detail = value.detail
        if isinstance(detail, Address):
            at = self._operand(here, detail)
            return [self._read(at + 8 * lane) for lane in range(self._lanes)]
        if isinstance(detail, Part):
            data = self._read(self._operand(here, detail.addresses[0]), detail.size)
            return narrow.fetched(detail, data, self._lanes)
        if isinstance(detail, Pairs):
            return [self._read(self._operand(here, at) + half) for at in detail.addresses for half in (0, 8)]
        if value.op is Op.CARRY:
            word = value.args[0]
            parts = (self._words(argument, values) for argument in word.args)
            return [exact >> 64 & 1 for exact in map(_LANEWISE[word.op], *parts)]
        operands = [self._words(argument, values) for argument in value.args]
        if isinstance(detail, Narrow):
            return narrow.computed(detail, operands)
        if isinstance(detail, tuple):
            joined = [word for words in operands for word in words]
            return [0 if pick is None else joined[pick] for pick in detail]
        if isinstance(detail, int):
            operands.append([detail] * self._lanes)
        return [word & WORD.high for word in map(_LANEWISE[value.op], *operands)]

    def _checked(self, here: _Activation, value: Value, words: list[int]) -> list[int]:
        low, high = value.bound
        mask = (1 << value.bits) - 1
        for lane, word in enumerate(words if value.width == 64 else narrow.split(words, value.width)):
            if word - low & mask > high - low:
                found = f"{value.op.name.lower()} gives {word:#x} in lane {lane}"
                raise Violation(f"{here.name}: {found}, outside [{low:#x}, {high:#x}]")
        return words

    def _words(self, value: Value, values: Mapping[Value, Sequence[int]]) -> Sequence[int]:
        if value in values:
            return values[value]
        source = value.source
        if isinstance(source.detail, Constant):
            return source.detail.words * (self._lanes // len(source.detail.words))
        return values[source]

    def _operand(self, here: _Activation, operand: Operand) -> int:
        if not isinstance(operand, Address):
            return operand if isinstance(operand, int) else here.scalars[operand]
        base = operand.base
        if isinstance(base, Table):
            if base not in self._tables:
                data = b"".join(word.to_bytes(8, "little") for word in base.words)
                self._tables[base] = self._allocate(bytearray(data))
            start = self._tables[base]
        else:
            start = here.scalars[base] if base else here.frame
        return start + operand.offset + (here.scalars[operand.index] if operand.index else 0)

    def _allocate(self, buffer: bytearray) -> int:
        self._buffers.append(buffer)
        return len(self._buffers) - 1 << _OFFSET_BITS

    def _locate(self, pointer: int, size: int) -> tuple[bytearray, slice]:
        number, offset = divmod(pointer, 1 << _OFFSET_BITS)
        if not 0 <= number < len(self._buffers) or offset + size > len(self._buffers[number]):
            raise Violation(
                f"{size} bytes at offset {_signed(offset, _OFFSET_BITS)} lie outside their buffer"
            )
        return self._buffers[number], slice(offset, offset + size)

    def _read(self, pointer: int, size: int = 8) -> int:
        buffer, span = self._locate(pointer, size)
        return int.from_bytes(buffer[span], "little")

    def _write(self, pointer: int, word: int, size: int = 8) -> None:
        buffer, span = self._locate(pointer, size)
        buffer[span] = (word % (1 << 8 * size)).to_bytes(size, "little")
