"""A procedure, with every key read and every role bound."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Parameter:
    """A buffer has `size` elements, times the count that `per` names, or that list of lengths' sum.

    Where no count gives its length, `size` is 0 and `contents` must say it. `both` is read and written.
    `work` is scratch space, whose length in bytes the export `sized_by` gives.
    """

    name: str
    role: Literal["out", "in", "both", "work", "count"]
    contents: str = ""
    element: Literal["uint8_t", "uint64_t", "size_t"] = "uint8_t"
    size: int = 0
    per: str = ""
    sized_by: str = ""

    @property
    def item_bytes(self) -> int:
        """On a 64-bit machine."""
        return self.size * (1 if self.element == "uint8_t" else 8)


@dataclass(frozen=True)
class Export:
    """The public function `name`, whose work the template's `definition` does.

    `stack` bounds the arrays on its deepest path through the C. One that is `neutral` only computes with
    sizes: it is the same on every target, and sees no secret.
    """

    name: str
    definition: str
    summary: str
    parameters: tuple[Parameter, ...]
    returns: Literal["void", "int", "size_t"] = "void"
    stack: int = 0
    neutral: bool = False
    overlap: str = "The buffers must not overlap."
    needs: tuple[str, ...] = ()  # other exports, without which it is of no use


@dataclass(frozen=True)
class Role:
    """A generated function that the C calls. One on `lanes` has each target's layout after its name."""

    operation: str
    lanes: bool = False


@dataclass(frozen=True)
class Procedure:
    """`values` are for the template and the harness. `packed` maps a name to the field of a lane type, and
    `links` to another procedure, or to a library: a template that has no keys.
    """

    name: str
    file: str
    template: str
    exports: tuple[Export, ...] = ()
    roles: Mapping[str, Role] = field(default_factory=dict)
    packed: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)
    compact: frozenset[str] = frozenset()  # the prime fields whose lane types should take little memory


def library_name(template: str) -> str:
    """No procedure's name has two underscores together."""
    return f"shared__{template}"


def lane_layout(lanes: int) -> str:
    """Kernels of one layout share a radix. Few specs write this one, so procedures get their own."""
    return f"{lanes}x1x1"
