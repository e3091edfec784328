"""What a caller asks of the pipeline, and what it gets back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .schedule.model import Schedule

# Called with the steps done, the steps in all, and the name of the current one.
Progress = Callable[[int, int, str], None]
PACKAGES = ("go", "rust")


@dataclass(frozen=True)
class Options:
    """`command` is shown at the top of each file. `only` names operations; empty means all."""

    prefix: str
    command: str
    nasm: bool = False
    reschedule: bool = False
    wipe: bool = False
    only: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Freedom:
    """What each decision of one schedule entry could be, and the exported functions that it shapes."""

    choices: Mapping[str, tuple[str, ...]]
    functions: tuple[str, ...]


@dataclass(frozen=True)
class Generated:
    """`files` maps file names to text. `contracts` is the manifest's `targets` entry.

    `freedoms` is for tuning: it has each assembly target's schedule entries.
    """

    files: Mapping[str, str]
    schedules: Mapping[str, Schedule]
    contracts: Mapping[str, Any]
    freedoms: Mapping[str, Mapping[str, Freedom]]
