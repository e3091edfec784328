"""Programs: typed, three-address statements that call formulas.

A program describes one instance. The generator runs it across the lanes, or once in each lane. Only
public integers steer loops, branches and array indices; every other value is secret.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

# `big` and `little` are ceil(bits / 8) bytes for a coefficient. `mont` is W native words of x * 2^(64W).
Encoding = Literal["big", "little", "mont"]
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}


@dataclass(frozen=True)
class Variable:
    """`field` is an element's; `bits` and `signed` are an integer's; `length` makes an array.

    A buffer is the caller's memory: `size` bytes, or that many for each item if `itemized`. It is
    declared as 64-bit words if `words`. One that is no parameter is the program's own, and serves to turn
    an element into an integer or back. An array of elements with `values` is a constant.
    """

    kind: Literal["element", "flag", "integer", "public", "buffer"]
    field: str = ""
    bits: int = 0
    signed: bool = False
    length: int | None = None
    size: int = 0
    itemized: bool = False
    words: bool = False
    values: tuple[tuple[int, ...], ...] = ()


@dataclass(frozen=True)
class PublicSum:
    left: Public
    sign: Literal[1, -1]
    right: Public


@dataclass(frozen=True)
class PublicEntry:
    """An entry of a constant table, such as the digits of a constant. Entries fit 32 signed bits."""

    table: tuple[int, ...]
    index: Public


# A string names a public variable.
Public = int | str | PublicSum | PublicEntry


@dataclass(frozen=True)
class Ref:
    """A variable, or one entry of an array, or one item of an itemized buffer."""

    name: str
    index: Public | None = None


@dataclass(frozen=True)
class Compute:
    """Each operand lies in exactly the field that the formula declares. Outputs may also be inputs."""

    formula: str
    outputs: tuple[Ref, ...]
    inputs: tuple[Ref, ...]


@dataclass(frozen=True)
class Copy:
    """One element, flag or integer, to a variable of the same type."""

    target: Ref
    source: Ref


@dataclass(frozen=True)
class Fill:
    """An element's coefficients, or a flag's one 0 or 1."""

    target: Ref
    values: tuple[int, ...]


@dataclass(frozen=True)
class Select:
    """Elements or integers, of the target's type."""

    target: Ref
    flag: Ref
    if_set: Ref
    if_clear: Ref


@dataclass(frozen=True)
class Logic:
    target: Ref
    operator: Literal["and", "or", "xor", "not"]
    operands: tuple[Ref, ...]


@dataclass(frozen=True)
class IsZero:
    target: Ref
    element: Ref


@dataclass(frozen=True)
class Decode:
    """Reads the element modulo p, and sets `canonical` if each coefficient was below p."""

    target: Ref
    canonical: Ref
    buffer: Ref
    offset: Public
    encoding: Encoding


@dataclass(frozen=True)
class Encode:
    buffer: Ref
    offset: Public
    source: Ref
    encoding: Encoding


@dataclass(frozen=True)
class DecodeInteger:
    """The target is unsigned, and takes its `bits` / 8 bytes."""

    target: Ref
    buffer: Ref
    offset: Public
    little: bool = False


@dataclass(frozen=True)
class EncodeInteger:
    """The source is unsigned, and gives its `bits` / 8 bytes."""

    buffer: Ref
    offset: Public
    source: Ref
    little: bool


@dataclass(frozen=True)
class Arithmetic:
    """target = (constant + the sum of factor * integer) >> shift, wrapped to the target's type."""

    target: Ref
    terms: tuple[tuple[int, Ref], ...]
    constant: int
    shift: int


@dataclass(frozen=True)
class IsNegative:
    target: Ref
    integer: Ref


@dataclass(frozen=True)
class Lookup:
    """Reads every entry of an array of elements, and keeps entry |index|, or zero if there is none.

    The index has at most 16 bits. With a `length`, the array is only that many entries from `start` on.
    With `vartime` it reads that entry alone, and the index's type allows none outside the array.
    """

    target: Ref
    array: str
    index: Ref
    # Out of the repr, which stored schedules have in their fingerprints.
    start: Public = field(default=0, repr=False)
    length: int | None = field(default=None, repr=False)
    vartime: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class SetPublic:
    name: str
    value: Public


@dataclass(frozen=True)
class Reveal:
    """Sets a public variable to a flag's 0 or 1, or to an integer of at most 28 bits.

    Only a `single` export whose name ends in `_vartime` reaches one, and never through a fold. No loop's
    count depends on it.
    """

    name: str
    source: Ref


@dataclass(frozen=True)
class Repeat:
    """The public `counter` runs from 0 up to `count` - 1. The count is read once, and may be 0."""

    counter: str
    count: Public
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class Branch:
    left: Public
    comparison: Literal["==", "!=", "<", ">="]
    right: Public
    then: tuple[Statement, ...]
    otherwise: tuple[Statement, ...]


@dataclass(frozen=True)
class Run:
    """Calls a program. Public inputs go by value; all else, whole arrays and buffers too, by reference.

    A callee never writes its inputs, and no output is also an input of the same call, but for buffers.
    """

    program: str
    outputs: tuple[Ref, ...]
    inputs: tuple[Ref | Public, ...]


@dataclass(frozen=True)
class Fold:
    """Splits `count` items into groups of 1 to `most`, runs `group` on each, and combines the results.

    `group` takes the itemized buffers and then the group's size. `combine` takes two sets of results;
    it is associative and commutative. An item of all zero bytes must change no result: such items pad
    the lanes, and one stands in when there is no item.
    """

    outputs: tuple[Ref, ...]
    group: str
    combine: str
    buffers: tuple[str, ...]
    count: Public
    most: int


Statement = (
    Compute
    | Copy
    | Fill
    | Select
    | Logic
    | IsZero
    | Decode
    | Encode
    | DecodeInteger
    | EncodeInteger
    | Arithmetic
    | IsNegative
    | Lookup
    | SetPublic
    | Reveal
    | Repeat
    | Branch
    | Run
    | Fold
)


class Derivation:
    """A record of statements that the reader made up. derivations.py has the kinds."""


@dataclass(frozen=True)
class Program:
    """`inputs` and `outputs` name entries of `variables`.

    An exported program's C arguments are its output buffers, then its inputs: buffers, and a public
    count if any is itemized. One output may be a flag, which it returns as an int. It reads all its
    input before it writes any output. `exports` maps each C operation name to `single`, or to `batch`:
    a function over n instances that returns 1 only if each instance does. `samples` is for the harness: it
    maps input buffers to the programs that make test values for them.
    """

    name: str
    file: str
    doc: str
    variables: Mapping[str, Variable]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    body: tuple[Statement, ...]
    exports: Mapping[str, Literal["single", "batch"]]
    samples: Mapping[tuple[str, ...], tuple[str, ...]] = field(default_factory=dict)
    derivations: tuple[Derivation, ...] = field(default=(), compare=False, repr=False)
    internal: tuple[str, ...] = field(default=(), repr=False)  # those of `exports` for procedures alone

    def buffers(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.variables[name].kind == "buffer"]


def with_blocks(
    statement: Statement, rewrite: Callable[[tuple[Statement, ...]], Iterable[Statement]]
) -> Statement:
    """A loop or a branch with each of its blocks rewritten, or any other statement as it is."""
    if isinstance(statement, Repeat):
        return replace(statement, body=tuple(rewrite(statement.body)))
    if isinstance(statement, Branch):
        then, otherwise = (tuple(rewrite(part)) for part in (statement.then, statement.otherwise))
        return replace(statement, then=then, otherwise=otherwise)
    return statement
