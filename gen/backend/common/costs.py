"""The counts that a schedule records for a routine of assembly."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from .calls import CallGraph, Own
from .code import SPILLS, Instruction, Routine


class AssemblyCosts(CallGraph):
    """The kinds in `COUNTED`, and cycles, are those executed; spills and bytes, those in the code."""

    COUNTED: tuple[str, ...] = ("instructions", "multiplies")

    def __init__(self) -> None:
        super().__init__()
        self._static: dict[str, tuple[int, int]] = {}

    @abstractmethod
    def _spills_and_bytes(self, name: str) -> tuple[int, int]:
        """Without its callees."""

    def counts(self, name: str) -> dict[str, int]:
        executed = self.executed(name)
        static = [self._code(reached) for reached in self.reached(name)]
        return {
            **{kind: round(executed.get(kind, 0)) for kind in self.COUNTED},
            "spills": sum(spills for spills, _ in static),
            "stack": self.stack_bytes(name),
            "bytes": sum(size for _, size in static),
            "cycles": round(executed["cycles"]),
        }

    def own_bytes(self, name: str) -> int:
        return self._code(name)[1]

    def _code(self, name: str) -> tuple[int, int]:
        if name not in self._static:
            self._static[name] = self._spills_and_bytes(name)
        return self._static[name]


class ScalarCosts(AssemblyCosts):
    """For a load-and-store machine, whose instructions take four bytes each."""

    def __init__(self, routines: Mapping[str, Routine]) -> None:
        super().__init__()
        self._routines = routines

    @abstractmethod
    def cycles(self, code: Sequence[Instruction]) -> float:
        """Of one call, without its callees."""

    @abstractmethod
    def multiplies(self, instruction: Instruction) -> bool: ...

    def is_spill(self, name: str, instruction: Instruction) -> bool:
        return instruction.access is not None and instruction.access.region == SPILLS

    def frame_start(self, name: str) -> int:
        return self._routines[name].frame_start

    def _spills_and_bytes(self, name: str) -> tuple[int, int]:
        code = self._routines[name].instructions
        return sum(self.is_spill(name, i) for i in code), 4 * sum(i.length for i in code)

    def _measure(self, name: str) -> Own:
        routine = self._routines[name]
        code = routine.instructions
        used = {
            "instructions": sum(i.length * i.runs for i in code),
            "multiplies": sum(i.runs for i in code if self.multiplies(i)),
            "cycles": self.cycles(code),
        }
        return Own(routine.stack_bytes, [(i.name, i.runs) for i in code if i.is_call], used)
