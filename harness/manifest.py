"""Reads manifest.json. A folder may come from a stranger, so every name and number is checked here."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from ..gen.errors import UserError
from ..gen.spec.model import BASE, Spec
from .calls import MAX_ARGUMENTS

FILE = "manifest.json"
_MAX_STACK = 1 << 31
PORTABLE = "c"

_SYMBOL = r"[A-Za-z_][A-Za-z0-9_]{0,254}"
_WORD = r"[A-Za-z0-9_][A-Za-z0-9_-]{0,127}"
_MAX_WORDS = 1 << 17
_T = TypeVar("_T")


@dataclass(frozen=True)
class LaneType:
    """`places[instance][coefficient][copy]` lists the word that holds each limb."""

    field: str
    words: int
    word_bytes: int
    radix: int
    scale_bits: int
    limb_bounds: tuple[tuple[int, int], ...]
    value_bounds: tuple[int, int]
    places: tuple[tuple[tuple[tuple[int, ...], ...], ...], ...]
    positions: tuple[int, ...] = ()
    name: str = ""

    def __post_init__(self) -> None:
        if not self.positions:
            even = tuple(self.radix * limb for limb in range(len(self.limb_bounds)))
            object.__setattr__(self, "positions", even)


@dataclass(frozen=True)
class Parameter:
    """A count or a program's buffer has no field, and a pointer to canonical elements has no type."""

    name: str
    role: str
    field: str
    type: LaneType | None


@dataclass(frozen=True)
class Function:
    symbol: str
    kind: str
    formula: str | None
    montgomery: bool
    dispatch: str | None
    parameters: tuple[Parameter, ...]
    stack: int | None
    radix: int | None
    program: str | None = None
    batch: bool = False
    returns: bool = False
    reduces: bool = False  # it takes any words, and gives their remainder
    wipes: bool = False
    features: tuple[str, ...] = ()  # what it needs beyond its target's, and adds to its symbol
    # The whole entry, for what only its kind has.
    node: "Node | None" = field(default=None, compare=False, repr=False)

    @property
    def plain_symbol(self) -> str:
        """That of the same function without the features."""
        return self.symbol.removesuffix("".join(f"_{feature}" for feature in self.features))

    def is_vartime(self, target: "Target") -> bool:
        return self.plain_symbol.endswith(f"_vartime_{target.id}")

    def view(self, spec: Spec) -> Spec:
        """The spec over the prime field of the function's elements, if it has any."""
        return spec.over(next((p.field for p in self.parameters if p.field in spec.fields), BASE))

    @property
    def converts(self) -> bool:
        """Whether it gives its input back in another form, and so has no formula."""
        return self.reduces or self.kind in ("pack", "unpack")


@dataclass(frozen=True)
class Target:
    name: str
    source: str
    features: frozenset[str]
    functions: tuple[Function, ...]
    # The whole entry, from which the prover reads the claims that only it needs.
    node: "Node | None" = field(default=None, compare=False, repr=False)

    @property
    def id(self) -> str:
        """As symbols and file names spell it."""
        return self.name.replace("-", "_")

    def for_functions(self, functions: Iterable[Function]) -> "Target":
        """With all the features that they need."""
        return replace(self, features=self.features.union(*(function.features for function in functions)))


@dataclass(frozen=True)
class Manifest:
    file: str
    name: str
    prefix: str
    spec: str
    targets: Mapping[str, Target]
    procedures: tuple[str, ...] = ()  # the names of their exports

    def symbol(self, name: str, target: Target) -> str:
        return f"{self.prefix}_{name}_{target.id}"


@dataclass(frozen=True)
class Node:
    """A JSON value that knows where it stands, so that an error can name the key."""

    file: str
    key: str
    value: Any

    def error(self, cause: str) -> UserError:
        return UserError(self.file, self.key, cause)

    def expect(self, kind: type[_T], name: str) -> _T:
        if type(self.value) is not kind:
            raise self.error("is missing" if self.value is None else f"must be {name}")
        return self.value

    def __getitem__(self, key: str) -> "Node":
        value = self.expect(dict, "an object").get(key)
        return Node(self.file, f"{self.key}.{key}" if self.key else key, value)

    @property
    def given(self) -> bool:
        return self.value is not None

    def members(self) -> dict[str, "Node"]:
        return {key: self[key] for key in self.expect(dict, "an object")}

    def items(self, least: int = 0, most: int = _MAX_WORDS) -> list["Node"]:
        values = self.expect(list, "a list")
        if not least <= len(values) <= most:
            raise self.error(f"cannot have {len(values)} entries")
        return [Node(self.file, f"{self.key}[{index}]", value) for index, value in enumerate(values)]

    def integer(self, least: int, most: int) -> int:
        value = self.expect(int, "an integer")
        if not least <= value <= most:
            raise self.error(f"must be from {least} to {most}")
        return value

    def text(self, pattern: str, name: str) -> str:
        value = self.expect(str, name)
        if not re.fullmatch(pattern, value):
            raise self.error(f"must be {name}")
        return value

    def choice(self, choices: Collection[str]) -> str:
        value = self.expect(str, "a string")
        if value not in choices:
            raise self.error(f"must be one of: {', '.join(choices)}")
        return value

    def file_name(self, suffix: str) -> str:
        name = self.text(_WORD + re.escape(suffix), f"the name of a {suffix} file in the folder")
        if not Path(self.file).with_name(name).is_file():
            raise self.error(f"{name} is not in the folder")
        return name


def read_manifest(folder: Path, kinds: Collection[str]) -> Manifest:
    """`kinds` are the kinds of function that the caller can check."""
    file = str(folder / FILE)
    try:
        root = Node(file, "", json.loads(Path(file).read_bytes()))
    except OSError as error:
        raise UserError(file, "", f"{error.strerror}; `lanegen gen` writes this file") from None
    except (ValueError, RecursionError) as error:
        raise UserError(file, "", f"is not valid JSON: {error}") from None
    if root["format"].expect(int, "an integer") not in (1, 2):  # they differ only in `schedules`
        raise root["format"].error("this version of lanegen reads only formats 1 and 2")
    targets = {name: _target(name, node, kinds) for name, node in root["targets"].members().items()}
    if not any(target.functions for target in targets.values()):
        raise root["targets"].error("there is no function to check")
    name, prefix = root["name"].text(_WORD, "a name"), root["prefix"].text(_SYMBOL, "a C name")
    portable = root["targets"][PORTABLE]
    listed = portable["procedures"].items() if portable.given and portable["procedures"].given else []
    procedures = tuple(entry["name"].text(_SYMBOL, "a C name") for entry in listed)
    return Manifest(file, name, prefix, root["spec"].file_name(".toml"), targets, procedures)


def _target(name: str, node: Node, kinds: Collection[str]) -> Target:
    if not re.fullmatch(_WORD, name):
        raise node.error("is not a target's name")
    types = {key: replace(lane_type(entry), name=key) for key, entry in node["types"].members().items()}
    functions = tuple(_function(entry, types, kinds, name == PORTABLE) for entry in node["functions"].items())
    if len({function.symbol for function in functions}) < len(functions):
        raise node["functions"].error("two of them have one symbol")
    return Target(
        name,
        node["source"].file_name(".c" if name == PORTABLE else ".S"),
        frozenset(_features(node["features"])),
        functions,
        node,
    )


def _features(node: Node) -> tuple[str, ...]:
    return tuple(feature.text(_WORD, "a feature's name") for feature in node.items())


def _function(node: Node, types: Mapping[str, LaneType], kinds: Collection[str], compiled: bool) -> Function:
    return Function(
        node["symbol"].text(_SYMBOL, "a C name"),
        node["kind"].choice(kinds),
        node["formula"].expect(str, "a string") if node["formula"].given else None,
        node["form"].given and node["form"].choice(("plain", "mont")) == "mont",
        node["dispatch"].text(_SYMBOL, "a C name") if node["dispatch"].given else None,
        tuple(_parameter(entry, types) for entry in node["parameters"].items(1, MAX_ARGUMENTS)),
        None if compiled else node["stack"].integer(0, _MAX_STACK),
        node["radix"].integer(2, 64) if node["radix"].given else None,
        node["program"].expect(str, "a string") if node["program"].given else None,
        node["mode"].given and node["mode"].choice(("single", "batch")) == "batch",
        node["returns"].given and node["returns"].expect(bool, "true or false"),
        node["reduces"].given and node["reduces"].expect(bool, "true or false"),
        node["wipes"].given and node["wipes"].expect(bool, "true or false"),
        _features(node["features"]) if node["features"].given else (),
        node,
    )


def _parameter(node: Node, types: Mapping[str, LaneType]) -> Parameter:
    role = node["role"].choice(("out", "in", "count"))
    return Parameter(
        node["name"].expect(str, "a string"),
        role,
        node["field"].expect(str, "a string") if role != "count" and node["field"].given else "",
        types[node["type"].choice(types)] if node["type"].given else None,
    )


def lane_type(node: Node) -> LaneType:
    words, limbs = node["words"].integer(1, _MAX_WORDS), node["limbs"].integer(1, 1024)
    instances = node["instances"].integer(1, 64)
    run, stride = node["run"].integer(1, 1024), node["stride"].integer(0, words)
    taken: set[int] = set()

    def copy(place: Node) -> tuple[int, ...]:
        first, second = place.items(2, 2)
        found = [first.integer(0, words) + i * stride for i in range(min(run, limbs))]
        found += [second.integer(0, words) + i * stride for i in range(limbs - run)]
        before = len(taken)
        taken.update(found)
        if max(found) >= words or len(taken) != before + limbs:
            raise place.error("puts a limb outside the type, or on another limb")
        return tuple(found)

    def limb_bounds(pair: Node) -> tuple[int, int]:
        least, most = pair.items(2, 2)
        return least.integer(-(1 << 63), (1 << 63) - 1), most.integer(least.value, (1 << 64) - 1)

    bounds = [limb_bounds(pair) for pair in node["limb_bounds"].items(1, limbs)]
    listed = node["positions"].items(limbs, limbs) if node["positions"].given else []
    positions = tuple(position.integer(0, 1 << 16) for position in listed)
    if positions[:1] not in ((), (0,)) or list(positions) != sorted(set(positions)):
        raise node["positions"].error("must rise from 0")
    pattern = r"-?(0x)?[0-9a-fA-F]{1,4096}"
    least, most = (int(bound.text(pattern, "a hex string"), 16) for bound in node["value_bounds"].items(2, 2))
    return LaneType(
        node["field"].expect(str, "a string"),
        words,
        node["word_bytes"].integer(4, 8) // 4 * 4 if node["word_bytes"].given else 8,
        node["radix"].integer(2, 64),
        node["scale_bits"].integer(-(1 << 16), 1 << 16),
        (*bounds, *bounds[-1:] * (limbs - len(bounds))),
        (least, most),
        tuple(
            tuple(tuple(copy(place) for place in copies.items(1)) for copies in instance.items(1))
            for instance in node["places"].items(instances, instances)
        ),
        positions,
    )
