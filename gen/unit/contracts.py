"""What the manifest claims of routines that no header declares. The prover checks each claim.

Most subroutines need none: the statement that calls one says what it must do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ..limb.exact.combination import Combination
from ..limb.interval import Interval
from ..spec.model import Formula
from .storage import Storage

# Offsets in the frame, by name.
Places = Mapping[str, int]
Meaning = Literal["product", "square", "sum", "difference", "inverse"]


@dataclass(frozen=True)
class FoldRoom:
    """A fold's own room. With `sliced`, whole sets of lanes first take an item each in that storage."""

    sliced: Storage | None
    places: Places


@dataclass(frozen=True)
class Abreast:
    """Calls of these programs run abreast in the storage `sliced`, where there are at `least` so many."""

    sliced: Storage
    least: Mapping[str, int]


@dataclass(frozen=True)
class Runs:
    """It runs a program, with its local variables at `places`. It leaves `word_powers` to scalar code."""

    program: str
    storage: Storage
    places: Places
    fold_rooms: Sequence[FoldRoom]
    word_powers: Sequence[str]
    abreast: Abreast | None


@dataclass(frozen=True)
class Enters:
    """An exported function that calls a program in each of `storages`.

    A batch fills a set of lanes with its last items, if there are `padded_from` or more.
    """

    storages: Sequence[Storage]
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
class Fused:
    """A kernel for several calls of formulas, which `formula`'s body lists."""

    formula: Formula


@dataclass(frozen=True)
class Limits:
    """Of a round's operand or result. A `wide` one has whole words for limbs, and twice the scale."""

    limbs: Sequence[Interval]
    whole: Interval
    wide: bool = False


@dataclass(frozen=True)
class Round:
    """On `count` consecutive elements. `limits` are the result's, which is apart, and then the operands'.

    A product that `wraps` gives its columns only modulo 2^64, so its result's limits mean nothing.
    `tidied` says how it treats each factor first. A result that is `reduced` is a stored element, and may
    replace an operand.
    """

    operation: Meaning
    storage: Storage
    count: int
    limits: Sequence[Limits]
    tidied: Sequence[str] = ()
    wraps: bool = False
    reduced: bool = False


@dataclass(frozen=True)
class Reduced:
    """One operation modulo p. `storages` are the result's and then the operands', which it may replace.

    A sum of one operand only changes its limbs.
    """

    operation: Meaning
    storages: Sequence[Storage]
    scale_bits: Sequence[int]


@dataclass(frozen=True)
class Combines:
    """One step of a formula on words, which may work in place. Its product is divided by 2^`shift`."""

    shape: Combination
    prime: int
    shift: int


Contract = Combines | Runs | Enters | Blocks | Fused | Round | Reduced
