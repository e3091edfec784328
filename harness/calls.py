"""The interface to a runner: a batch of calls goes in, and what each left behind comes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

STACK_SIZE = 4 << 20
# A formula's 64 inputs and 64 outputs and a count, rounded up as in driver.c.
MAX_ARGUMENTS = 136
# The last of what every architecture's functions must preserve.
CALLER_FRAME = "the caller's stack frame"
# For the shims of wiping.py: the bytes for each saved register, and for the arguments passed on the stack.
SHIM_SLOT, SHIM_PASSED = 64, 8 * MAX_ARGUMENTS


@dataclass(frozen=True)
class Buffer:
    """A guard page touches its last byte if `at_end`, and else its first."""

    data: bytes
    at_end: bool


@dataclass(frozen=True)
class Pointer:
    buffer: int
    offset: int = 0


@dataclass(frozen=True)
class Call:
    """Stack use is seen to a depth of `watch` bytes. The stack pointer starts `skew` bytes lower.

    With `samples`, a driver times the call that often instead, and its value is the least, in picoseconds.
    """

    symbol: str
    buffers: tuple[Buffer, ...]
    arguments: tuple[Pointer | int, ...]
    watch: int = 0
    skew: int = 0
    samples: int = 0


@dataclass(frozen=True)
class Outcome:
    """`stack` counts the return address, and `clobbered` names what the call did not preserve."""

    buffers: tuple[bytes, ...]
    value: int
    stack: int
    clobbered: tuple[str, ...]


class Crash(Exception):
    """Call number `index` of a batch crashed or did not return."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index, self.cause = index, cause


class Runner(Protocol):
    @property
    def how(self) -> str:
        """Completes "it ran ..."."""

    def run(self, calls: Sequence[Call]) -> list[Outcome]: ...
