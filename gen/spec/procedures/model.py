"""A procedure, with every key read and every role bound."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import product
from typing import Literal


class Overlap(Enum):
    """Which of a function's buffers may share memory."""

    NONE = auto()
    SAME = auto()  # an output may be the very same buffer as an input like it
    OUTPUT = auto()  # its one output may lie anywhere
    ANY = auto()


@dataclass(frozen=True)
class Parameter:
    """A buffer has `size` elements, times the count that `per` names, or that list of lengths' sum.

    A `per` of `2^NAME` is that power of a count which a state was made for. `both` is read and written.
    `work` is scratch space. Where the export `sized_by` gives a length in bytes, `size` is 0. Space for
    `enough` items, if that is given, serves any count.
    """

    name: str
    role: Literal["out", "in", "both", "work", "count"]
    contents: str = ""
    element: str = "uint8_t"
    size: int = 0
    per: str = ""
    sized_by: str = ""
    enough: int = 0

    @property
    def item_bytes(self) -> int:
        """On a 64-bit machine."""
        return self.size * (1 if self.element == "uint8_t" else 8)


@dataclass(frozen=True)
class Export:
    """The public function `name`, whose work the template's `definition` does.

    `stack` bounds the arrays on its deepest path through the C. One that is `neutral` only computes with
    sizes: it is the same on every target, and sees no secret.

    One that `makes` a state fills its first parameter, which those that need it take under the same name.
    One that `splits` may run on parts of its lists, with every flag set only if the whole's is. The parts
    give `each` their own outputs, or else terms of a `sum`, which the same function adds with scalars of 1.
    Or they each make a `state`. One that takes it runs on the same parts, and is `summed_by` another.
    """

    name: str
    definition: str
    summary: str
    parameters: tuple[Parameter, ...]
    returns: Literal["void", "int", "size_t"] = "void"
    stack: int = 0
    neutral: bool = False
    overlap: Overlap = Overlap.NONE
    needs: tuple[str, ...] = ()  # other exports, without which it is of no use
    makes: str = ""
    spends: bool = False  # its state is of no use afterwards
    splits: Literal["", "each", "sum", "state"] = ""
    summed_by: str = ""

    @property
    def sharings(self) -> list[tuple[Parameter, Parameter]]:
        """Each output, with each input whose memory it may share."""
        outputs, inputs = ([p for p in self.parameters if p.role == role] for role in ("out", "in"))
        pairs = [] if self.overlap is Overlap.NONE else list(product(outputs, inputs))
        if self.overlap is Overlap.SAME:
            return [(a, b) for a, b in pairs if (a.item_bytes, a.per) == (b.item_bytes, b.per)]
        return pairs


@dataclass(frozen=True)
class Role:
    """A generated function that the C calls. One on `lanes` has each target's layout after its name.

    A batch that is `padded` fills a set of lanes for even one item. The C then has a quicker way with a few,
    so it never calls that batch on a target with one lane.
    """

    operation: str
    lanes: bool = False
    padded: bool = False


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
