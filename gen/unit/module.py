"""One target's functions, with what a caller may know of each."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..limb.ir import Function, Scalar
from ..pack.rounds import Packed
from ..spec.model import BASE, Formula, Layout, Spec
from ..target import Target
from .contracts import Contract
from .lane_type import LaneType


@dataclass(frozen=True)
class Parameter:
    """With no `type` it points to a `field`'s canonical words, unless `contents` describes it.

    With no field either, it has `size` elements, times the count that `per` names.
    """

    name: str
    role: Literal["out", "in", "count"]
    field: str | None = None
    type: LaneType | None = None
    contents: str = ""
    octets: bool = False
    element: str = ""  # the C type, where it is neither words nor octets
    state: bool = False  # it points to the state of a message in progress
    size: int = 0
    per: str = ""


@dataclass(frozen=True)
class Export:
    """`details` go into the manifest as they are."""

    kind: Literal["kernel", "pack", "unpack", "element", "array", "program", "ring", "polynomial"]
    function: Function
    parameters: tuple[Parameter, ...]
    summary: str
    details: Mapping[str, object] = field(default_factory=dict)

    def view(self, spec: Spec) -> Spec:
        """The spec over the prime field of the function's elements, if it has any."""
        return spec.over(next((p.field for p in self.parameters if p.field), BASE))

    @property
    def in_place(self) -> bool:
        """Whether an output may be the very same buffer as an input like it."""
        return self.kind not in ("pack", "unpack", "polynomial")

    @property
    def dispatched(self) -> bool:
        return self.kind in ("element", "array", "program", "ring", "polynomial")


@dataclass(frozen=True)
class Packing:
    """A kernel's rounds, kept for `lanegen show`."""

    packed: Packed
    layout: Layout


@dataclass(frozen=True)
class Caption:
    """What a subroutine computes, and a name to show where its own is hard to read."""

    summary: str
    title: str = ""


@dataclass
class Module:
    """Grows while a target is lowered. Functions call each other by name."""

    spec: Spec
    target: Target
    exports: dict[str, Export] = field(default_factory=dict)
    subroutines: dict[str, Function] = field(default_factory=dict)
    packings: dict[str, Packing] = field(default_factory=dict)
    contracts: dict[str, Contract] = field(default_factory=dict)
    captions: dict[str, Caption] = field(default_factory=dict)
    width: str = ""  # what narrower vectors add to its subroutines' names

    @property
    def suffix(self) -> str:
        """Of its subroutines' names. No name in a spec has two underscores together."""
        return self.width if self.spec.base == BASE else f"{self.width}__mod_{self.spec.base}"

    def over(self, field_name: str) -> "Module":
        """The same functions, for adding some modulo this field's prime."""
        return replace(self, spec=self.spec.over(field_name))

    def with_lanes(self, lanes: int) -> "Module":
        """The same functions, for adding some on narrower vectors."""
        if lanes == self.target.lanes:
            return self
        return replace(self, target=replace(self.target, lanes=lanes), width=f"_{64 * lanes}")

    def subroutine(self, name: str, build: Callable[[], Function], summary: str = "", title: str = "") -> str:
        """The name must tell apart any two that differ. The title need not."""
        full = name + self.suffix
        if full not in self.subroutines:
            function = build()
            assert function.name == name
            self.subroutines[full] = replace(function, name=full)
            self.captions[full] = Caption(summary, title and title + self.suffix)
        return full

    @contextmanager
    def trial(self) -> Iterator[None]:
        """The subroutines that are added within are forgotten."""
        tables: list[dict[str, Any]] = [self.subroutines, self.packings, self.contracts, self.captions]
        known = [set(table) for table in tables]
        try:
            yield
        finally:
            for table, names in zip(tables, known, strict=True):
                for name in table.keys() - names:
                    del table[name]

    def promise(self, name: str, contract: Contract) -> None:
        """Of the subroutine that is being built under this name."""
        self.contracts[name + self.suffix] = contract

    def functions(self) -> dict[str, Function]:
        exported = {name: export.function for name, export in self.exports.items()}
        return exported | dict(sorted(self.subroutines.items()))


def formula_pointers(formula: Formula) -> tuple[dict[str, Scalar], dict[str, Scalar]]:
    """For the outputs and for the inputs."""
    outputs = {name: Scalar(f"out_{name}", pointer=True) for name in formula.outputs}
    return outputs, {name: Scalar(f"in_{name}", pointer=True) for name in formula.inputs}
