"""Functions over 64-bit lanes.

Vector values are in SSA form and belong to one block: they reach a loop body, a branch or a callee only
through memory. Scalars are plain variables for addresses and counts, and are always public.

A value's `bound` holds its true integer in every lane. The register holds that integer modulo
2^`bits`, so sums and products may wrap on the way; `Builder` refuses to shift, compare or multiply a
value that does not fit.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

from .interval import Interval

FRAME = "(frame)"
Location = tuple[str, int]


class Op(Enum):
    CONST = auto()  # detail: Constant
    LOAD = auto()  # detail: Address
    GATHER = auto()  # detail: Pairs
    ADD = auto()
    SUB = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    CHOOSE = auto()  # the third operand's bits where the second's are set, else the first's
    TERNARY = auto()  # detail: a truth table, in which the first operand gives the index's top bit
    BLEND = auto()  # the second operand where the third is negative, else the first
    SHIFT_LEFT = auto()  # detail: the count, as for the next three
    SHIFT_RIGHT = auto()
    ROTATE_RIGHT = auto()
    SHIFT_SIGNED = auto()
    SHIFT_LEFT_EACH = auto()  # by the second operand's lanes; 64 or more gives zero
    SHIFT_LEFT_HALVES = auto()  # on each 32-bit half, as are the next four
    MUL_HALVES = auto()
    ADD_HALVES = auto()
    SUB_HALVES = auto()
    MIN_HALVES = auto()  # unsigned
    BLEND_HALVES = auto()  # the first operand's low halves, and the second's high ones
    SIGN = auto()  # all ones if negative, else zero
    MUL = auto()  # of the signed low halves
    MUL_UNSIGNED = auto()  # of the unsigned low halves
    MADD_LOW = auto()  # the first operand plus the low 52 bits of the product of the others
    MADD_HIGH = auto()
    MUL_LOW = auto()  # of whole unsigned words, on one lane, as are the next five
    MUL_HIGH = auto()
    ADD_WORD = auto()  # modulo 2^64; a third operand is a carry, 0 or 1. detail: Chain, or None
    SUB_WORD = auto()
    CARRY = auto()  # what its operand, an ADD_WORD or a SUB_WORD, carried or borrowed: 0 or 1
    IF_CARRY = auto()  # the second operand if the third, a CARRY, is 1, else the first
    SHUFFLE = auto()  # detail: for each lane, a lane of the operands laid end to end, or None for zero
    NARROW = auto()  # detail: Narrow
    ASSUME = auto()  # no instruction: a tighter bound, known from algebra that intervals cannot see
    TRUNCATE = auto()  # no instruction: deliberately, only the low `bits` bits count from here on


@dataclass(frozen=True)
class Constant:
    """One word for all lanes, or one for each."""

    name: str
    words: tuple[int, ...]


@dataclass(frozen=True)
class Table:
    """Read-only words that are addressed like any memory."""

    name: str
    words: tuple[int, ...]


@dataclass(frozen=True)
class Scalar:
    """No other pointer of the function reaches an `exclusive` one's memory."""

    name: str
    pointer: bool = False
    exclusive: bool = False


@dataclass(frozen=True)
class Address:
    """A base of None is the function's frame. Offset and index count bytes."""

    base: Scalar | Table | None
    offset: int = 0
    index: Scalar | None = None

    def plus(self, offset: int) -> Address:
        return Address(self.base, self.offset + offset, self.index)

    def indexed(self, index: Scalar | None) -> Address:
        assert self.index is None
        return Address(self.base, self.offset, index)

    @property
    def location(self) -> Location:
        """Equal if two vector accesses in one block may overlap: pointers are equal, or far apart."""
        shared = isinstance(self.base, Scalar) and not self.base.exclusive
        return "" if shared else self.base.name if self.base else FRAME, self.offset


@dataclass(frozen=True)
class Pairs:
    """Where each pair of lanes lies."""

    addresses: tuple[Address, ...]


@dataclass(frozen=True)
class Part(Pairs):
    """`size` bytes at one address: followed by zeros, repeated, or each widened to a signed 16-bit lane.

    `little` reads them as one little-endian number, on any host.
    """

    size: int
    fill: Literal["zeros", "repeat", "widen", "little"]


@dataclass(frozen=True)
class Narrow:
    """One of the operations of `narrow.py`, on 16-bit or 32-bit lanes."""

    name: str
    picks: tuple[int, ...] = ()


class Chain(Enum):
    """Which of two chains of carries an addition belongs to, where they take turns."""

    FIRST = auto()
    SECOND = auto()


Operand = Scalar | Address | int
Pattern = tuple[int | None, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Value:
    op: Op
    args: tuple[Value, ...]
    bound: Interval
    detail: Constant | Address | Pairs | Pattern | Narrow | Chain | int | None = None
    bits: int = 64
    width: int = 64  # of the lanes that `bound` speaks of
    sources: tuple[Value, ...] = field(init=False, repr=False)  # of `args`, which every pass asks for

    def __post_init__(self) -> None:
        object.__setattr__(self, "sources", tuple([argument.source for argument in self.args]))

    @property
    def source(self) -> Value:
        """The value whose register this is."""
        value = self
        while value.op is Op.ASSUME or value.op is Op.TRUNCATE:
            value = value.args[0]
        return value

    @property
    def address(self) -> Address:
        assert isinstance(self.detail, Address)
        return self.detail

    @property
    def count(self) -> int:
        assert isinstance(self.detail, int)
        return self.detail


@dataclass(frozen=True)
class Store:
    """The whole vector; with `pair`, just lanes 2 * pair and 2 * pair + 1; with `size`, its first bytes.

    With `little` too, they are a word's low bytes, lowest first on any host.
    """

    address: Address
    value: Value
    pair: int | None = None
    size: int = 0
    little: bool = False


@dataclass(frozen=True)
class Comment:
    text: str


@dataclass(frozen=True)
class Assign:
    """`load` reads the word at the address `left`."""

    target: Scalar
    operator: Literal["copy", "load", "add", "sub", "mul", "and", "shr"]
    left: Operand
    right: Scalar | int = 0


@dataclass(frozen=True)
class Move:
    """Copies one byte or one word, or stores a small number or a scalar.

    `swap` reads a word as big-endian, or writes it so. With `little` that side is little-endian instead,
    which only the portable target needs to be told.
    """

    target: Address
    source: Address | Scalar | int
    size: Literal[1, 8] = 8
    swap: Literal["read", "write"] | None = None
    little: bool = False


@dataclass(frozen=True)
class Loop:
    """`counter` goes from 0 in steps of `step` while it is below `stop`, which the body leaves alone.

    `turns` is how often it does so where `stop` is no constant, for the cycle estimate.
    """

    counter: Scalar
    stop: Scalar | int
    step: int
    body: Block
    turns: float = 1

    @property
    def runs(self) -> float:
        return max(-(-self.stop // self.step), 0) if isinstance(self.stop, int) else self.turns


@dataclass(frozen=True)
class Branch:
    """Comparisons are signed. `likelihood` is how often `then` runs, for the cycle estimate.

    One that `repeats` runs `then` for as long as the comparison holds.
    """

    left: Scalar
    comparison: Literal["==", "!=", "<", ">="]
    right: Scalar | int
    then: Block
    otherwise: Block = ()
    likelihood: float = 0.5
    repeats: bool = False


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Operand, ...]


Step = Value | Store | Comment | Assign | Move | Loop | Branch | Call
Block = tuple[Step, ...]


@dataclass(frozen=True)
class Function:
    """If there is a `result`, the function returns the lowest bit of the word there.

    `lanes` is the width of its vectors, which may be less than the target's. If it is `in_order`, no
    step may be moved, as a carry may be passing from one to the next in the flags.
    """

    name: str
    parameters: tuple[Scalar, ...]
    frame_bytes: int
    body: Block
    result: Address | None = None
    lanes: int = 0
    in_order: bool = False
    variant: Function | None = None  # the same, for the target's variant


def operands(step: Step) -> tuple[Operand, ...]:
    """The scalars, addresses and counts that a step uses, apart from the steps inside it."""
    match step:
        case Value(detail=Address() as address) | Store(address):
            return (address,)
        case Value(detail=Pairs(addresses)):
            return addresses
        case Assign(_, _, left, right) | Branch(left, _, right):
            return left, right
        case Move(target, source):
            return target, source
        case Loop(counter, stop):
            return counter, stop
        case Call(_, arguments):
            return arguments
    return ()


def walk(block: Block) -> Iterator[Step]:
    for step in block:
        yield step
        if isinstance(step, Loop):
            yield from walk(step.body)
        elif isinstance(step, Branch):
            yield from walk(step.then + step.otherwise)
