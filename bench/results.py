"""What a row came to, and whether that meets its goal."""

from dataclasses import dataclass

from .host import Host
from .rows import Goal, Row

# Intel's scalar multiplier is stronger against its AVX2 than Zen's is.
INTEL_SHARE = 0.75


@dataclass(frozen=True)
class Cost:
    """For one unit. A measurement has `ticks`; the model has `instructions` and `floor`."""

    cycles: float
    ticks: float | None = None
    instructions: float | None = None
    floor: float | None = None
    memory: int | None = None


@dataclass(frozen=True)
class Result:
    """`goal` is the row's goal as it applies to this method and CPU."""

    row: Row
    modelled: bool
    cpu: str
    ours: Cost
    peer: Cost | None
    goal: Goal | None

    @property
    def ratio(self) -> float | None:
        """How many times as fast as the peer we are."""
        return None if self.peer is None else self.peer.cycles / self.ours.cycles

    @property
    def met(self) -> bool | None:
        if self.goal is None:
            return None
        if self.goal.instructions is not None and (self.ours.instructions or 0) > self.goal.instructions:
            return False
        # The model can be 20% out on the peer's scalar code, so a limit in cycles overrules the ratio.
        if self.goal.cycles is not None:
            return self.ours.cycles <= self.goal.cycles
        if self.goal.ratio is None:
            return True
        return None if self.ratio is None else self.ratio >= self.goal.ratio


def applied_goal(goal: Goal | None, modelled: bool, host: Host) -> Goal | None:
    """On hardware the ratio alone counts."""
    if goal is None or modelled:
        return goal
    if goal.ratio is None:
        return None
    return Goal(goal.ratio * (INTEL_SHARE if goal.for_zen and host.intel else 1))
