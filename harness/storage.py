"""How one parameter's elements lie in memory, written and read from the manifest's description alone."""

import functools
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from ..gen.spec.model import Spec
from .errors import CheckFailure
from .limbs import Contract, Limbs, canonical
from .manifest import Function, LaneType, Parameter

# One element: the limbs of each base-field coefficient.
Stored = tuple[Limbs, ...]


class Breach(Exception):
    """An output that breaks its type's contract. `lane` is None if no one instance is to blame."""

    def __init__(self, lane: int | None, cause: str) -> None:
        super().__init__(lane, cause)
        self.lane, self.cause = lane, cause


@dataclass(frozen=True)
class Storage:
    """A coefficient's limbs sum to its value times 2^scale_bits, modulo the prime.

    Canonical elements have no lane type, and count as one limb that spans all their words. `views` are
    the ways in which the code may cut a stored number into limbs, and so where its carries fall.
    """

    prime: int
    field: str
    size: int
    scale_bits: int
    contract: Contract
    views: tuple[Contract, ...]
    lane_type: LaneType | None

    @functools.cached_property
    def scale(self) -> int:
        return pow(2, self.scale_bits, self.prime)

    @functools.cached_property
    def unscale(self) -> int:
        return pow(2, -self.scale_bits, self.prime)

    def may_replace(self, other: "Storage") -> bool:
        """Whether an output in this storage may be the buffer of an input in that one."""
        if self.lane_type or other.lane_type:
            return self == other
        return self.field == other.field

    def value(self, stored: Stored) -> tuple[int, ...]:
        return tuple([self.contract.total(limbs) * self.unscale % self.prime for limbs in stored])

    def represent(self, value: int, rng: Random) -> Limbs:
        """One of the value's representatives, often the least or greatest, in limbs as extreme as can be."""
        total = value * self.scale % self.prime
        low, high = self.contract.reach
        if self.lane_type is None and high < self.prime:
            return (total,)
        least, most = -((total - low) // self.prime), (high - total) // self.prime
        if least <= most:
            multiple = rng.choice((least, most, min(max(0, least), most), rng.randint(least, most)))
            total += multiple * self.prime
            if limbs := self.contract.fit(self.contract.extreme_wishes(rng), total, total):
                return limbs
        raise CheckFailure(f"the bounds of a lane type of {self.field} cannot hold {value:#x}")

    def random(self, rng: Random) -> Limbs:
        return self.represent(rng.randrange(self.prime), rng)

    def extreme(self, rng: Random) -> Limbs:
        """Limbs at their bounds, as far as the bound on their sum lets them be."""
        view = self.contract if self.lane_type else rng.choice(self.views)
        limbs = view.fit(view.extreme_wishes(rng), *view.reach)
        if limbs is None:
            return self.random(rng)
        return limbs if self.lane_type else (view.total(limbs),)

    def carrying_value(self, rng: Random) -> int:
        """A value whose stored form has runs of limbs on the edge of a carry."""
        view = rng.choice(self.views)
        low, high = view.reach
        # Code picks its own representative, and nearly always a small one.
        start = rng.choice((0, 0, -self.prime // 2)) if low < 0 else rng.choice((0, 0, 0, self.prime))
        wishes = view.carry_wishes(rng)
        if rng.getrandbits(1):
            wishes[-1] = start + rng.randrange(self.prime) >> view.steps[0][0]
        limbs = view.fit(wishes, max(low, start), min(high, start + self.prime - 1))
        return view.total(limbs or view.fit(wishes, low, high) or wishes) * self.unscale % self.prime

    def length(self, count: int) -> int:
        """The bytes that `count` elements take."""
        if self.lane_type:
            return self.lane_type.word_bytes * self.lane_type.words
        return count * self.size * self.contract.radix // 8

    def write(self, elements: Sequence[Stored]) -> bytes:
        if self.lane_type is None:
            width = self.contract.radix // 8
            return b"".join([total.to_bytes(width, "little") for stored in elements for (total,) in stored])
        words = [0] * self.lane_type.words
        for places, stored in zip(self.lane_type.places, elements, strict=True):
            for copies, limbs in zip(places, stored, strict=True):
                for copy in copies:
                    for word, limb in zip(copy, limbs, strict=True):
                        words[word] = limb
        return struct.pack(_format(self.lane_type), *words)

    def read(self, data: bytes) -> list[Stored]:
        """The first copy of each coefficient, whether or not it keeps the contract."""
        if self.lane_type is None:
            width = self.contract.radix // 8
            totals = [(int.from_bytes(data[at : at + width], "little"),) for at in range(0, len(data), width)]
            return [tuple(totals[at : at + self.size]) for at in range(0, len(totals), self.size)]
        word = struct.unpack(_format(self.lane_type), data).__getitem__
        return [tuple([tuple(map(word, copies[0])) for copies in places]) for places in self.lane_type.places]

    def verify(self, data: bytes, elements: Sequence[Stored]) -> None:
        """Raise a Breach unless `data`, which reads as `elements`, keeps the contract."""
        for lane, stored in enumerate(elements):
            for limbs in stored:
                if cause := self._outside(limbs):
                    raise Breach(lane, cause)
        if self.lane_type is None or (proper := self.write(elements)) == data:
            return
        word = next(at for at in range(len(data)) if data[at] != proper[at]) // self.lane_type.word_bytes
        for lane, places in enumerate(self.lane_type.places):
            if any(word in copy for copies in places for copy in copies):
                raise Breach(lane, f"has copies that differ, at word {word}")
        raise Breach(None, f"has word {word} set, which holds no limb and must be zero")

    def _outside(self, limbs: Limbs) -> str | None:
        if self.lane_type is None:
            return None if limbs[0] < self.prime else "is not below the prime"
        for index, (limb, (least, most)) in enumerate(zip(limbs, self.contract.limb_bounds, strict=True)):
            if not least <= limb <= most:
                return f"has limb {index} at {limb:#x}, outside its bounds {least:#x} to {most:#x}"
        (least, most), total = self.contract.value_bounds, self.contract.total(limbs)
        if not least <= total <= most:
            return f"sums to {total:#x}, outside its bounds {least:#x} to {most:#x}"
        return None

    def show(self, stored: Stored) -> str:
        text = show_value(self.value(stored))
        if self.lane_type:
            return f"{text}, as limbs " + " ".join(f"[{', '.join(map(hex, limbs))}]" for limbs in stored)
        return f"{text}, stored as {show_value([total for (total,) in stored])}" if self.scale_bits else text


def show_value(coefficients: Sequence[int]) -> str:
    text = ", ".join(map(hex, coefficients))
    return text if len(coefficients) == 1 else f"({text})"


def storage_of(spec: Spec, function: Function, parameter: Parameter) -> Storage:
    size, lane_type = spec.fields[parameter.field].size, parameter.type
    if lane_type is not None:
        contract = Contract(
            lane_type.radix, lane_type.limb_bounds, lane_type.value_bounds, lane_type.positions
        )
        views = (contract, contract, canonical(spec.prime, lane_type.radix))
        return Storage(spec.prime, parameter.field, size, lane_type.scale_bits, contract, views, lane_type)
    radices = {64, function.radix or 64} | {other.type.radix for other in function.parameters if other.type}
    bits = 64 * spec.words
    limit = 1 << bits if function.reduces and parameter.role == "in" else spec.prime
    whole = Contract(bits, ((0, limit - 1),), (0, limit - 1))
    digits = tuple(canonical(limit, radix) for radix in sorted(radices))
    scale_bits = bits if function.montgomery else 0
    if function.kind == "kernel":  # whose raw words hold the lane type's own number
        scale_bits = max((other.type.scale_bits for other in function.parameters if other.type), default=0)
    return Storage(spec.prime, parameter.field, size, scale_bits, whole, digits, None)


def _format(lane_type: LaneType) -> str:
    code = "q" if lane_type.word_bytes == 8 else "i"
    whole_words = any(high >> 8 * lane_type.word_bytes - 1 > 0 for _, high in lane_type.limb_bounds)
    return f"<{lane_type.words}{code.upper() if whole_words else code}"
