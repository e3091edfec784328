"""The types that lane kernels take: where each limb of each coefficient of each instance lies."""

from dataclasses import dataclass

from ..limb.builder import Builder
from ..limb.ir import Address, Scalar
from ..limb.number import Number, Representation, load_number, store_number
from ..spec.model import Layout, Spec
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


def filled(items: list[int], slots: int) -> list[int]:
    """Idle slots repeat busy ones, so that every lane keeps the bounds."""
    return [items[slot % len(items)] for slot in range(slots)]
