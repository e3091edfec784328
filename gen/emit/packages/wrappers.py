"""What a safe function does with each parameter of a C function, in any language.

Counts come from the lengths of lists, which must agree. Work space is allocated for the call. An output of
a fixed size is returned, and a list is written where the caller says, so that most functions need no heap.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ...spec.procedures.model import Export, Overlap, Parameter
from ..contracts import is_vartime, timing_sentence

# The fewest items that are worth a thread. Each is whole sets of lanes. A state stays in its parts, and
# short ones cost memory and additions for as long as it is used.
_GRAINS = {"each": 8, "sum": 32, "state": 256}
# A description that a type says as well.
_ONLY_A_SIZE = re.compile(r"\w+ (bytes|words)( for each \w+|; may be null.*)?")


class Kind(Enum):
    ITEM = auto()  # an input of a fixed size
    LIST = auto()
    MESSAGES = auto()  # a list of byte strings, which C takes joined
    LENGTHS = auto()  # of those
    RESULT = auto()  # an output of a fixed size
    FILLED = auto()  # a list that is written
    COUNT = auto()  # of some lists' items
    NUMBER = auto()  # a count that the caller gives
    WORK = auto()
    MADE = auto()  # a new state
    STATE = auto()


@dataclass(frozen=True)
class Argument:
    """`name` is fit for the language. `state` is the name of a state's type, which no other maker's has."""

    name: str
    kind: Kind
    declared: Parameter
    state: str = ""

    @property
    def is_flat(self) -> bool:
        """A list whose items are single numbers, and not arrays of one."""
        return self.declared.size == 1 and bool(self.declared.per)


@dataclass(frozen=True)
class Wrapper:
    """`maker` is the function that makes the state which this one takes, and `adder` names the
    wrapper that sums its results, if that state may be in parts.
    """

    name: str
    export: Export
    arguments: tuple[Argument, ...]
    maker: Export | None
    adder: str

    def of(self, *kinds: Kind) -> list[Argument]:
        return [argument for argument in self.arguments if argument.kind in kinds]

    @property
    def taken(self) -> list[Argument]:
        return self.of(Kind.ITEM, Kind.LIST, Kind.MESSAGES, Kind.FILLED, Kind.NUMBER, Kind.STATE)

    @property
    def returned(self) -> list[Argument]:
        return self.of(Kind.RESULT, Kind.MADE)

    @property
    def count(self) -> Argument | None:
        """That of its items, which sizes its work space and its state."""
        return next(iter(self.of(Kind.COUNT, Kind.NUMBER)), None)

    def lists(self, count: Argument) -> list[Argument]:
        """Those that have `count` items."""
        joined = any(a.declared.per == count.declared.name for a in self.of(Kind.LENGTHS))
        counted = [a for a in self.of(Kind.LIST, Kind.FILLED) if a.declared.per == count.declared.name]
        return [*counted, *(self.of(Kind.MESSAGES) if joined else ())]

    def states(self, count: Argument) -> list[Argument]:
        """The state, if it was made for `count` items."""
        made_for = {p.name for p in self.maker.parameters if p.role == "count"} if self.maker else set()
        return self.of(Kind.STATE) if count.declared.name in made_for else []

    @property
    def powers(self) -> list[Argument]:
        """The lists whose length is 2 to the power of the state's count."""
        return [argument for argument in self.arguments if argument.declared.per.startswith("2^")]

    @property
    def has_flag(self) -> bool:
        return self.export.returns == "int"

    @property
    def is_secret(self) -> bool:
        return not is_vartime(self.export.name)

    @property
    def allocates(self) -> bool:
        return bool(self.of(Kind.MESSAGES, Kind.WORK, Kind.MADE))

    @property
    def compares_lengths(self) -> bool:
        counted = (len(self.lists(count) + self.states(count)) for count in self.of(Kind.COUNT))
        return bool(self.powers) or any(number > 1 for number in counted)

    @property
    def in_place(self) -> bool:
        return self.export.overlap is not Overlap.NONE

    @property
    def uses_threads(self) -> bool:
        return bool(self.export.splits or self.adder)

    @property
    def grain(self) -> int:
        return _GRAINS[self.export.splits]

    def paragraphs(self) -> list[str]:
        described: dict[str, list[str]] = {}
        for argument in self.of(Kind.ITEM, Kind.LIST, Kind.RESULT, Kind.FILLED):
            if not _ONLY_A_SIZE.fullmatch(argument.declared.contents):
                described.setdefault(argument.declared.contents, []).append(argument.name)
        return [
            self.export.summary,
            *(f"{', '.join(names)}: {contents}." for contents, names in described.items()),
            timing_sentence(self.export.name),
        ]


def lowest(scalars: Parameter) -> int:
    """Where a scalar has its lowest digit: bytes are big-endian, and words little-endian."""
    return scalars.size - 1 if scalars.element == "uint8_t" else 0


@dataclass(frozen=True)
class Naming:
    """How a language spells a function's name, and the words that it keeps from functions and from locals."""

    spell: Callable[[str], str]
    functions: Collection[str]
    locals: Collection[str]


def wrappers(exports: Sequence[Export], naming: Naming) -> list[Wrapper]:
    """There is none for a function that only gives a size, or whose state nothing in the folder makes."""
    makers = {export.name: export for export in exports if export.makes}
    wrapped = [e for e in exports if not e.neutral and set(e.needs) <= {other.name for other in exports}]
    types = dict(zip(makers, _distinct((camel_case(m.makes) for m in makers.values()), ()), strict=True))
    names = _distinct((naming.spell(export.name) for export in wrapped), {*naming.functions, *types.values()})
    spelt = {export.name: name for export, name in zip(wrapped, names, strict=True)}

    def wrapper(export: Export) -> Wrapper:
        maker = next((makers[each] for each in export.needs if each in makers), None)
        arguments = _arguments(export, maker, naming, types)
        return Wrapper(spelt[export.name], export, arguments, maker, spelt.get(export.summed_by, ""))

    return [*map(wrapper, wrapped)]


def camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def _distinct(names: Iterable[str], kept: Collection[str]) -> list[str]:
    chosen: list[str] = []
    for name in names:
        while name in kept or name in chosen:
            name += "_"
        chosen.append(name)
    return chosen


def _arguments(
    export: Export, maker: Export | None, naming: Naming, types: Mapping[str, str]
) -> tuple[Argument, ...]:
    names = _distinct((parameter.name.lower() for parameter in export.parameters), naming.locals)
    arguments = []
    for local, parameter in zip(names, export.parameters, strict=True):
        if export.makes and parameter is export.parameters[0]:
            arguments.append(Argument(local, Kind.MADE, parameter, types[export.name]))
        elif maker and parameter.name == maker.parameters[0].name:
            arguments.append(Argument(local, Kind.STATE, parameter, types[maker.name]))
        else:
            arguments.append(Argument(local, _kind(parameter, export.parameters), parameter))
    return tuple(arguments)


def _kind(parameter: Parameter, every: Sequence[Parameter]) -> Kind:
    if parameter.role == "count":
        return Kind.COUNT if any(other.per == parameter.name for other in every) else Kind.NUMBER
    if parameter.role == "work":
        return Kind.WORK
    if parameter.element == "size_t":
        return Kind.LENGTHS
    if any(other.element == "size_t" and other.name == parameter.per for other in every):
        return Kind.MESSAGES
    if parameter.role == "in":
        return Kind.LIST if parameter.per else Kind.ITEM
    return Kind.FILLED if parameter.per else Kind.RESULT
