"""What a back end makes of a module, and what the pipeline asks of it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ...limb.ir import Function
from ...unit.module import Module
from .idioms import Dialect
from .names import Names


class Measures(Protocol):
    """What a back end tells of each routine."""

    def counts(self, name: str) -> dict[str, int]: ...
    def stack_bytes(self, name: str) -> int: ...
    def stack_bytes_among(self, name: str, among: Collection[str]) -> int: ...
    def frame_start(self, name: str) -> int: ...
    def reached(self, name: str) -> frozenset[str]: ...


class ItemCycles(NamedTuple):
    """On ARM cores with a slow scalar multiplier, with a fast one, and with two vector multipliers too."""

    slow: float
    fast: float
    wide: float


@dataclass(frozen=True)
class Built:
    """The portable target has no costs: a C compiler takes it from `functions`.

    The keyword fields are about exports, and all that the C files need to know of assembly.
    """

    module: Module
    functions: Mapping[str, Function]
    costs: Measures | None
    wiping: frozenset[str] = field(default=frozenset(), kw_only=True)  # those that clear what they used
    unsteady: frozenset[str] = field(default=frozenset(), kw_only=True)  # those that need MXCSR set
    stack: Mapping[str, int] = field(default_factory=dict, kw_only=True)  # in bytes, for assembly only
    item_cycles: Mapping[str, ItemCycles] = field(default_factory=dict, kw_only=True)  # of ARM's arrays

    def outline(self) -> "Built":
        """Without the code, which is most of what would be pickled."""
        of_exports = {each.name: getattr(self, each.name) for each in fields(Built) if each.kw_only}
        return Built(replace(self.module, subroutines={}), {}, None, **of_exports)


@dataclass(frozen=True)
class Source:
    """A template, and what it is to frame. A `dialect` shortens the result, if that is large."""

    template: str
    context: Mapping[str, Any]
    dialect: Dialect | None = None


_B = TypeVar("_B", bound=Built)


@dataclass(frozen=True)
class Backend(Generic[_B]):
    """`wiped` takes the exports that must clear what they used. `lines` gives each routine's text.

    `sources` takes the comment above each routine, and whether to add NASM's syntax. It gives a
    file for each syntax, by its suffix.
    """

    build: Callable[[Module], _B]
    wiped: Callable[[_B, Collection[str]], _B]
    lines: Callable[[_B, Names], Mapping[str, Sequence[str]]]
    sources: Callable[[_B, Names, Mapping[str, Sequence[str]], bool], Mapping[str, Source]]
    unsteady: Callable[[_B], frozenset[str]] = lambda built: frozenset()


def unwiped(name: str) -> str:
    """Of the routine that does the work of an export that wipes. No name in a spec has two underscores."""
    return f"{name}__unwiped"
