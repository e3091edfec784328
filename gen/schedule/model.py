"""The decisions for one spec and target."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class KernelSchedule:
    """`fingerprint` names what the decisions were made for; `counts` reports and is never replayed."""

    fingerprint: str
    decisions: Mapping[str, str]
    counts: Mapping[str, int]


@dataclass(frozen=True)
class Schedule:
    """`file` is where it was read from, for error messages, and empty for a new schedule."""

    target: str
    kernels: Mapping[str, KernelSchedule]
    file: str = ""
