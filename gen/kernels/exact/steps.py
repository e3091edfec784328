"""A formula as a list of the field's operations.

Each value knows its scale: it holds x 2^scale modulo p. Kernels keep one scale throughout. An array function
starts from its caller's, and pays a multiplication only where two scales meet, and at the end.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...field.dag import Const, Dag, Input, Inverse, Product, Sum, operands
from ...limb.exact.combination import Combination
from ...limb.exact.number import FULL_RADIX, ExactRepresentation
from ...limb.ir import Address, Table
from .routines import Form

# An address, or the position of the step that computes it.
Place = Address | int


@dataclass(frozen=True)
class Step:
    """One of `routines.OPERATIONS`, or a combination."""

    operation: str | Combination
    operands: tuple[Place, ...]
    name: str = ""


@dataclass(frozen=True)
class Held:
    place: Place
    scale: int


class Steps:
    """A plain number stands for that constant, at whatever scale suits."""

    def __init__(self, rep: ExactRepresentation) -> None:
        self.steps: list[Step] = []
        self.name = ""  # of the node that is being computed
        self._rep, self._scale = rep, rep.scale_bits
        self._known: dict[tuple[str, tuple[Place, ...]], int] = {}

    def read(self, address: Address, form: Form, scale: int) -> Held:
        """`scale` is the element's, once it is reduced."""
        if form == "element" or (form == "words" and self._rep.radix == FULL_RADIX):
            return Held(address, scale)
        return Held(self._step("from_words" if form == "words" else f"reduce_{form}", address), scale)

    def written(self, x: Held | int, form: Form, scale: int) -> Place:
        place = self.at_scale(x, scale)
        if form == "element" or (form == "words" and self._rep.radix == FULL_RADIX):
            return place
        if form == "words":
            return self._step("to_words", place)
        # A reduced result is made afresh without its reduction, and is dropped if nothing else reads it.
        step = self.steps[place] if isinstance(place, int) else None
        if step and step.operation in (("add",) if form == "sum" else ("mul", "sqr")):
            return self._step(f"{step.operation}_unreduced", *step.operands)
        operation, neutral = ("add", 0) if form == "sum" else ("mul", 1)
        return self._step(f"{operation}_unreduced", place, self.at_scale(neutral, self._scale))

    def at_scale(self, x: Held | int, scale: int) -> Place:
        rep = self._rep
        if isinstance(x, int):
            return Address(
                Table("element", tuple(rep.digits(x * pow(2, scale, rep.prime) % rep.prime, rep.limbs)))
            )
        if x.scale == scale:
            return x.place
        return self._step("mul", x.place, self.at_scale(1, scale - x.scale + self._scale))

    def evaluate(self, dag: Dag, inputs: Mapping[Input, Held]) -> list[Held | int]:
        """Each node's value."""
        values: list[Held | int] = []
        for node, self.name in zip(dag.nodes, dag.names, strict=True):
            arguments = [values[operand] for operand in operands(node)]
            match node:
                case Input():
                    values.append(inputs[node])
                case Const(value):
                    values.append(value)
                case Sum(terms):
                    values.append(self._sum([(c, values[term]) for c, term in terms]))
                case Product():
                    x, y = map(self._held, arguments)
                    places = (x.place,) if x.place == y.place else (x.place, y.place)
                    step = self._step("sqr" if len(places) == 1 else "mul", *places)
                    values.append(Held(step, x.scale + y.scale - self._scale))
                case Inverse():
                    x = self._held(arguments[0])
                    values.append(Held(self._step("inv", x.place), 2 * self._scale - x.scale))
                case _:
                    values.append(arguments[0])
        self.name = ""
        return values

    def _held(self, x: Held | int) -> Held:
        return x if isinstance(x, Held) else Held(self.at_scale(x, self._scale), self._scale)

    def _sum(self, terms: Sequence[tuple[int, Held | int]]) -> Held | int:
        """By Horner's rule on the bits of all the coefficients at once."""
        scales = [x.scale for _, x in terms if isinstance(x, Held)]
        constant = sum(c * x for c, x in terms if isinstance(x, int))
        if not scales:
            return constant
        scale = max(scales, key=scales.count)
        placed = [(c, self.at_scale(x, scale)) for c, x in terms if isinstance(x, Held)]
        placed += [(1, self.at_scale(constant, scale))] if constant else []
        placed.sort(key=lambda term: term[0] < 0)
        total: Place | None = None
        for bit in reversed(range(max(abs(c) for c, _ in placed).bit_length())):
            if total is not None:
                total = self._step("add", total, total)
            for c, place in (term for term in placed if abs(term[0]) >> bit & 1):
                if total is None and c > 0:
                    total = place
                else:
                    start = self.at_scale(0, scale) if total is None else total
                    total = self._step("add" if c > 0 else "sub", start, place)
        return 0 if total is None else Held(total, scale)

    def _step(self, operation: str, *places: Place) -> int:
        if (operation, places) not in self._known:
            self._known[operation, places] = len(self.steps)
            self.steps.append(Step(operation, places, self.name))
        return self._known[operation, places]
