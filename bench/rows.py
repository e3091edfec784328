"""What is to be timed, and what it should reach. Nothing here knows a curve or a peer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Built:
    """What the C compiler needs in order to use a library."""

    includes: tuple[Path, ...]
    objects: tuple[Path, ...]


@dataclass(frozen=True)
class Library:
    """Our code for one target, or a peer's.

    `build` gets a scratch folder, and runs only if a chosen row needs the library. `prelude` is the C
    that declares it. A `hosted` library needs an operating system, so it cannot run on Bochs.
    """

    name: str
    prelude: str
    features: tuple[str, ...]
    build: Callable[[Path], Built]
    hosted: bool = False


@dataclass(frozen=True)
class Job:
    """One side of a row, as C statements in which each of `buffers` is a 64-byte aligned `void *`.

    Only `call` is timed, and it does `units` elements' worth of work. `setup`, then `call` for each `i`
    below `rounds`, then `finish` leave the result in the buffer named `answer`. The measured time
    of `overhead`, such as an empty call into another language, is taken off that of `call`. `memory` is an
    expression, after `setup`, for the bytes that a call needs beside its operands and its stack.
    """

    name: str
    libraries: tuple[Library, ...]
    buffers: Mapping[str, bytes]
    call: str
    setup: str = ""
    finish: str = ""
    overhead: str = ""
    units: int = 1
    rounds: int = 1
    memory: str = ""

    @property
    def features(self) -> frozenset[str]:
        return frozenset(feature for library in self.libraries for feature in library.features)


@dataclass(frozen=True)
class Goal:
    """At least `ratio` times as fast as the peer, if there is one.

    `cycles` and `instructions` are upper limits for one unit, which apply to a modelled row. The ratio
    of a goal that is `for_zen` was set on Zen 3, and is lower on Intel.
    """

    ratio: float | None
    cycles: float | None = None
    instructions: int | None = None
    for_zen: bool = False


@dataclass(frozen=True)
class Row:
    """In a `chained` row, each call reads the result of the one before. A `long` one cannot be modelled."""

    name: str
    target: str
    unit: str
    ours: Job
    peer: Job | None = None
    goal: Goal | None = None
    chained: bool = False
    long: bool = False

    @property
    def title(self) -> str:
        return f"{self.name}_{self.target}"

    @property
    def jobs(self) -> tuple[Job, ...]:
        return (self.ours,) if self.peer is None else (self.ours, self.peer)
