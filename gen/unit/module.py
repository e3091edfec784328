"""One target's functions, with what a caller may know of each."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..limb.builder import Builder
from ..limb.ir import Address, Function, Scalar
from ..limb.number import Number, Representation, load_number, store_number
from ..pack.rounds import Packed
from ..spec.model import BASE, Formula, Layout, Spec
from ..target import Target
from .contracts import Contract
from .storage import Storage


@dataclass(frozen=True)
class LaneType:
    """`layout.instances` elements of a field with `size` coefficients.

    The coefficients fill the slots of one number after another; in the last they repeat to fill it. In
    rows they simply follow each other.
    """

    field: str
    size: int
    layout: Layout
    storage: Storage

    @property
    def rep(self) -> Representation:
        return self.storage.rep

    @property
    def name(self) -> str:
        return f"{self.field}_{self.layout.name}"

    @property
    def numbers(self) -> list[list[int]]:
        """The coefficient in each slot of each number."""
        slots = self.layout.slots
        return [filled(list(range(i, min(i + slots, self.size))), slots) for i in range(0, self.size, slots)]

    @property
    def number_bytes(self) -> int:
        if self.storage.rows:
            return self.layout.slots * self.storage.size()
        if self.storage.slotted or self.storage.paired:
            return self.storage.size()
        return 8 * self.rep.target.lanes * self.rep.registers

    @property
    def bytes(self) -> int:
        return self.size * self.storage.size() if self.storage.rows else len(self.numbers) * self.number_bytes

    def load(self, b: Builder, pointer: Scalar, number: int) -> Number:
        if self.storage.paired:
            return self.storage.load_element(b, Address(pointer, number * self.number_bytes))
        if not self.storage.rows:
            return load_number(b, self.rep, Address(pointer, number * self.number_bytes))
        places = [Address(pointer, i * self.storage.size()) for i in self.numbers[number]]
        return Number(
            tuple(self.storage.load(b, places, self.rep.register_bounds, True)), self.rep.value_bounds
        )

    def store(self, b: Builder, pointer: Scalar, number: int, x: Number) -> None:
        if self.storage.rows:
            coefficients = dict.fromkeys(self.numbers[number])
            self.storage.store(b, [Address(pointer, i * self.storage.size()) for i in coefficients], x)
        elif self.storage.paired:
            self.storage.store(b, [Address(pointer, number * self.number_bytes)], x)
        else:
            store_number(b, self.rep, Address(pointer, number * self.number_bytes), x)

    def placement(self) -> dict[str, object]:
        """Where each limb lies, as the manifest says it."""
        if self.storage.rows:
            unit = 4 if self.storage.halves else 8
            rows = [[[i * self.storage.size() // unit] * 2] for i in range(self.size)]
            return {
                "words": self.bytes // unit,
                "word_bytes": unit,
                "places": [rows],
                "run": self.rep.limbs,
                "stride": 1,
            }
        # Two limbs in a word lie as they do in a pair of lanes.
        halves = self.storage.halves
        slots, spread, unit = self.layout.slots, 2 if halves else self.layout.spread, 4 if halves else 8
        places: list[list[list[list[int]]]] = [
            [[] for _ in range(self.size)] for _ in range(self.layout.instances)
        ]
        for number, coefficients in enumerate(self.numbers):
            for instance, copies in enumerate(places):
                for slot, coefficient in enumerate(coefficients):
                    first = number * self.number_bytes // unit + (instance * slots + slot) * spread
                    copies[coefficient].append([first, first + spread - 1])
        if halves:
            shape = {"words": self.bytes // unit, "word_bytes": unit, "run": self.storage.vectors()}
            return {**shape, "places": places, "stride": 2 * self.rep.target.lanes}
        return {"places": places, "run": self.rep.registers, "stride": self.rep.target.lanes}


def stored_type(spec: Spec, field: str, storage: Storage) -> LaneType:
    """How programs keep an element of the field."""
    size = spec.fields[field].size
    return LaneType(field, size, storage.layout, storage.over(spec.fields[field]).of(size))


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


def filled(items: list[int], slots: int) -> list[int]:
    """Idle slots repeat busy ones, so that every lane keeps the bounds."""
    return [items[slot % len(items)] for slot in range(slots)]
