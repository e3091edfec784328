"""Reads the manifest's claims about subroutines and storages. None is believed: each is proved, or used as
a hint that can only make a proof fail."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...gen.program.ir import Variable
from ...gen.spec import syntax
from ...gen.spec.model import Formula, Spec
from ..calls import MAX_ARGUMENTS, STACK_SIZE
from ..errors import Mismatch, NotProved
from ..manifest import Node, Target, lane_type
from .claims import Shape
from .layouts import Layout, encoded_layout, lane_layout
from .programs.stretches import callable_programs

# Offsets above the stack pointer, by name.
Places = Mapping[str, int]
FLAG = Shape(64, True, (0,), ((-1, 0),), (-1, 0), 0)
_MAX_WORDS = 64
ROUNDS = ("product", "square", "sum", "inverse")
# The fewest and the most.
_OPERANDS = {"product": (2, 2), "square": (1, 1), "sum": (1, 2), "difference": (2, 2), "inverse": (1, 1)}


@dataclass(frozen=True, eq=False)
class Storage:
    """How a program keeps its variables. It runs one instance, or one in each of a vector's `lanes`.

    A flag is a vector of all ones or all zeros, and an integer a vector for each limb. With one instance,
    all their lanes are equal.
    """

    name: str
    lanes: int
    instances: int
    integer_radix: int
    types: Mapping[str, Layout]

    def element(self, field: str) -> Layout:
        if field not in self.types:
            raise NotProved(f"the manifest does not say how {self.name} keeps an element of {field}")
        return self.types[field]

    def integer(self, variable: Variable) -> Layout:
        """In two's complement: the top limb has the sign."""
        radix, lower = self.integer_radix, (variable.bits - 1) // self.integer_radix
        least = -1 << variable.bits - 1 if variable.signed else 0
        most = least + (1 << variable.bits) - 1
        bounds = (*[(0, (1 << radix) - 1)] * lower, (least >> radix * lower, most >> radix * lower))
        shape = Shape(64, True, tuple(radix * k for k in range(lower + 1)), bounds, (least, most), 0)
        return self._vectors(shape)

    @property
    def flag(self) -> Layout:
        return self._vectors(FLAG)

    def entry_size(self, variable: Variable) -> int:
        """Of one entry of an array. That of a buffer has an item for each instance."""
        if variable.kind == "buffer":
            return variable.size * self.instances
        if variable.kind == "element":
            return self.element(variable.field).size
        return (self.integer(variable) if variable.kind == "integer" else self.flag).size

    def _vectors(self, shape: Shape) -> Layout:
        size = 8 * self.lanes * len(shape.positions)
        lanes = [tuple(range(8 * lane, size, 8 * self.lanes)) for lane in range(self.lanes)]
        places = tuple(((copy,),) for copy in lanes) if self.instances > 1 else ((tuple(lanes),),)
        return Layout(shape, places, size)


@dataclass(frozen=True)
class Folds:
    """With `sliced`, whole sets of lanes first take an item each in that storage."""

    sliced: Storage | None
    places: Places


@dataclass(frozen=True)
class Abreast:
    """Calls of these programs run abreast in the storage `sliced`, where there are at `least` so many."""

    sliced: Storage
    least: Mapping[str, int]


@dataclass(frozen=True)
class Runs:
    program: str
    storage: Storage
    places: Places
    folds: tuple[Folds, ...]
    word_powers: tuple[str, ...]
    abreast: Abreast | None = None


@dataclass(frozen=True)
class Enters:
    """A batch fills a set of lanes with its last items, if there are `padded_from` or more."""

    storages: tuple[Storage, ...]
    places: Places
    padded_from: int | None = None


@dataclass(frozen=True)
class Blocks:
    """An array function, which takes `lanes` items at a time, and copies the last few to `places`.

    With `wide`, it first takes that many at a time, by another routine.
    """

    lanes: int
    places: Places
    wide: int | None = None


@dataclass(frozen=True)
class Step:
    formula: str
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]


@dataclass(frozen=True)
class Fused:
    """The steps name their values, each of which is assigned once. `formula` is all of them."""

    steps: tuple[Step, ...]
    formula: Formula


@dataclass(frozen=True)
class Round:
    """`layouts` are the result's and then the operands'. A product is `exact` if it is that of its
    operands' sums, and not only congruent to it. If it `wraps`, its limbs are right modulo 2^64.

    `opaque` says of each factor whether to bound it as a whole, and not term by term. The result of
    one that works `in_place` may be the very buffer of an operand with its layout.
    """

    operation: str
    layouts: tuple[Layout, ...]
    exact: bool
    wraps: bool
    opaque: tuple[bool, ...]
    in_place: bool = False


# A coefficient for each operand, and then a constant.
Linear = tuple[int, ...]


@dataclass(frozen=True)
class Combination:
    """The product of the `factors` over 2^`shift`, plus the `terms`: modulo p, or, if it `wraps`, modulo the
    size of the result's words. `layouts` are the result's and then the operands', which it may replace."""

    layouts: tuple[Layout, ...]
    factors: tuple[Linear, ...]
    terms: Linear
    shift: int
    wraps: bool

    def takes_wrapped(self, operand: int) -> bool:
        """Whether only the operand's value modulo the size of its own words counts, and any words will do."""
        result, layout = self.layouts[0], self.layouts[1 + operand]
        any_words = layout.shape.value_bounds[1] == (1 << 8 * layout.size) - 1
        only_a_term = not any(factor[operand] for factor in self.factors)
        return self.wraps and only_a_term and any_words and layout.size >= result.size


Contract = Combination | Runs | Enters | Blocks | Fused | Round


def read_contracts(spec: Spec, target: Target) -> dict[str, Contract]:
    """By symbol."""
    if target.node is None or not target.node["subroutines"].given:
        return {}
    reader = _Reader(spec, target.node)
    return {symbol: reader.contract(node) for symbol, node in target.node["subroutines"].members().items()}


class _Reader:
    def __init__(self, spec: Spec, target: Node) -> None:
        self._spec, self._types = spec, target["types"].members()
        self._programs = callable_programs(spec.programs)
        self._storages = {
            name: self._storage(name, node) for name, node in target["storages"].members().items()
        }

    def contract(self, node: Node) -> Contract:
        kind = node["kind"].choice(("program", "entry", "blocks", "fused", "reduced", "words", *ROUNDS))
        if kind == "words":
            return self._combination(node)
        if kind == "program":
            folds = tuple(map(self._fold, node["folds"].items())) if node["folds"].given else ()
            storage = self._storages[node["storage"].choice(self._storages)]
            listed = node["word_powers"].items() if node["word_powers"].given else ()
            powers = tuple(field.choice(self._spec.bases) for field in listed)
            if powers and storage.instances > 1:
                raise node["word_powers"].error("is only for one instance")
            abreast = self._abreast(node["abreast"]) if node["abreast"].given else None
            return Runs(
                node["program"].choice(self._programs),
                storage,
                _places(node["places"]),
                folds,
                powers,
                abreast,
            )
        if kind == "entry":
            used = (self._storages[name.choice(self._storages)] for name in node["storages"].items(1, 2))
            padded_from = node["padded_from"].integer(1, 64) if node["padded_from"].given else None
            return Enters(tuple(used), _places(node["places"]), padded_from)
        if kind == "blocks":
            lanes = _power_of_two(node["lanes"])
            wide = _power_of_two(node["wide"], lanes) if node["wide"].given else None
            return Blocks(lanes, _places(node["places"]), wide)
        if kind == "reduced":
            operation = node["operation"].choice(_OPERANDS)
            return Round(operation, self._round_layouts(node, operation), False, False, (), in_place=True)
        return self._fused(node) if kind == "fused" else self._round(node, kind)

    def _fold(self, node: Node) -> Folds:
        sliced = self._storages[node["sliced"].choice(self._storages)] if node["sliced"].given else None
        if sliced and sliced.instances != sliced.lanes:
            raise node["sliced"].error("must have an instance in each lane")
        return Folds(sliced, _places(node["places"]))

    def _abreast(self, node: Node) -> Abreast:
        sliced = self._storages[node["sliced"].choice(self._storages)]
        if sliced.instances != sliced.lanes:
            raise node["sliced"].error("must have an instance in each lane")
        return Abreast(sliced, {name: n.integer(2, 64) for name, n in node["least"].members().items()})

    def _layout(self, node: Node, field: str) -> Layout:
        lanes = lane_type(self._types[node.choice(self._types)])
        if field not in self._spec.fields or {*map(len, lanes.places)} != {self._spec.fields[field].size}:
            raise node.error(f"does not hold elements of {field}")
        try:
            return lane_layout(lanes, self._spec.fields[field].prime)
        except (Mismatch, NotProved) as cause:
            raise node.error(str(cause)) from None

    def _storage(self, name: str, node: Node) -> Storage:
        lanes = _power_of_two(node["lanes"])
        types = {field: self._layout(entry, field) for field, entry in node["types"].members().items()}
        counts = {len(layout.places) for layout in types.values()}
        if counts not in ({1}, {lanes}):
            raise node.error("must have one instance, or one in each lane")
        for layout in types.values() if counts != {1} else ():
            # Only then does a flag's lane choose between the limbs of its own instance.
            cells = ((i, at) for i, _, copies in layout.numbers() for copy in copies for at in copy)
            if any(at // 8 % lanes != instance for instance, at in cells):
                raise node.error("must keep each instance in its own lane")
        return Storage(name, lanes, counts.pop(), node["integer_radix"].integer(2, 62), types)

    def _round_layouts(self, node: Node, operation: str) -> tuple[Layout, ...]:
        least, most = _OPERANDS[operation]
        names = node["types"].items(least + 1, most + 1)
        base = self._types[names[0].choice(self._types)]["field"].choice(self._spec.bases)
        layouts = tuple(self._layout(name, base) for name in names)
        if len({len(layout.places) for layout in layouts}) > 1:
            raise node["types"].error("must have equally many instances")
        return layouts

    def _round(self, node: Node, kind: str) -> Round:
        layouts = self._round_layouts(node, kind)
        if kind not in ("product", "square"):
            return Round(kind, layouts, False, False, ())
        allowed = ("none",) if kind == "square" else ("none", "carry", "shrink")
        tidied = [side.choice(allowed) for side in node["tidied"].items(2, 2)]
        result, left, right = (layouts[at].shape.scale_bits for at in (0, 1, -1))
        if result != left + right:
            raise node["types"].error("a product must have the scale of both its factors")
        wraps = node["wraps"].expect(bool, "true or false")
        return Round(kind, layouts, "shrink" not in tidied, wraps, tuple(how != "none" for how in tidied))

    def _combination(self, node: Node) -> Combination:
        def number(entry: Node) -> int:
            return int(entry.text(r"-?0x[0-9a-f]{1,4096}", "a hexadecimal number"), 16)

        def linear(listed: Node) -> Linear:
            return tuple(map(number, listed.items(len(layouts) + 1, len(layouts) + 1)))

        layouts = []
        for entry in node["operands"].items(0, MAX_ARGUMENTS - 1):
            size, limit = entry.items(2, 2)
            words, most = size.integer(1, _MAX_WORDS), number(limit)
            if not 0 <= most < 1 << 64 * words:
                raise limit.error("must fit its words")
            layouts.append(_in_words(words, most))
        prime = self._spec.fields[node["field"].choice(self._spec.bases)].prime
        wraps = node["wraps"].integer(0, _MAX_WORDS)
        result = (
            _in_words(wraps, (1 << 64 * wraps) - 1)
            if wraps
            else _in_words(-(-prime.bit_length() // 64), prime - 1)
        )
        factors = tuple(map(linear, node["factors"].items(0, 2)))
        shift = node["shift"].integer(0, 0 if wraps else 64 * _MAX_WORDS)
        return Combination((result, *layouts), factors, linear(node["terms"]), shift, bool(wraps))

    def _fused(self, node: Node) -> Fused:
        def names(listed: Node) -> tuple[str, ...]:
            return tuple(name.expect(str, "a string") for name in listed.items(0, MAX_ARGUMENTS))

        inputs, outputs = names(node["inputs"]), names(node["outputs"])
        fields: dict[str, str] = {}
        steps, assignments = [], []
        for entry in node["steps"].items(1, 256):
            title, given, taken = entry.items(3, 3)
            step = Step(title.choice(self._spec.formulas), names(given), names(taken))
            callee = self._spec.formulas[step.formula]
            if (len(step.inputs), len(step.outputs)) != (len(callee.inputs), len(callee.outputs)):
                raise entry.error(f"does not fit the formula {callee.name}")
            for name, field in zip(step.inputs, callee.inputs.values(), strict=True):
                if (fields.setdefault(name, field) if name in inputs else fields.get(name)) != field:
                    raise entry.error(f"reads a value that is no element of {field}")
            if len({*step.outputs} - {*fields, *inputs}) < len(step.outputs):
                raise entry.error("assigns a value twice")
            fields.update(zip(step.outputs, callee.outputs.values(), strict=True))
            arguments = tuple(syntax.Name(fields[name], name) for name in step.inputs)
            calls = (syntax.Call(fields[n], callee.name, arguments, i) for i, n in enumerate(step.outputs))
            assignments.append(syntax.Assignment(step.outputs, tuple(calls)))
            steps.append(step)
        if len({*inputs, *outputs} & fields.keys()) < len(inputs) + len(outputs):
            raise node.error("must list different values, which its steps name")
        body = syntax.Body(tuple(assignments), tuple(syntax.Name(fields[name], name) for name in outputs))
        taken_, given_ = ({name: fields[name] for name in side} for side in (inputs, outputs))
        return Fused(tuple(steps), Formula(node.key, "", "", taken_, given_, body, None, (), ()))


def _in_words(words: int, most: int) -> Layout:
    layout = encoded_layout(8 * words, most, 0, 1)
    bounds = tuple((0, min(most >> at, (1 << 64) - 1)) for at in layout.shape.positions)
    return replace(layout, shape=replace(layout.shape, limb_bounds=bounds))


def _places(node: Node) -> Places:
    return {name: offset.integer(0, STACK_SIZE) for name, offset in node.members().items()}


def _power_of_two(node: Node, least: int = 1) -> int:
    if (lanes := node.integer(least, 64)) & lanes - 1:
        raise node.error("must be a power of two")
    return lanes
