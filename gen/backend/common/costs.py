"""Counts for the routines of a load-and-store machine, whose instructions take four bytes each."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from .calls import CallGraph, Own
from .code import SPILLS, Instruction, Routine


class ScalarCosts(CallGraph):
    def __init__(self, routines: Mapping[str, Routine]) -> None:
        super().__init__()
        self._routines = routines
        self._static: dict[str, tuple[int, int]] = {}

    @abstractmethod
    def cycles(self, code: Sequence[Instruction]) -> float:
        """Of one call, without its callees."""

    @abstractmethod
    def multiplies(self, instruction: Instruction) -> bool: ...

    def is_spill(self, name: str, instruction: Instruction) -> bool:
        return instruction.access is not None and instruction.access.region == SPILLS

    def counts(self, name: str) -> dict[str, int]:
        """Instructions and multiplies are those executed; spills and bytes, those in the code."""
        executed = self.executed(name)
        static = [self._code(reached) for reached in self.reached(name)]
        return {
            "instructions": round(executed["instructions"]),
            "multiplies": round(executed["multiplies"]),
            "spills": sum(spills for spills, _ in static),
            "stack": self.stack_bytes(name),
            "bytes": sum(size for _, size in static),
            "cycles": round(executed["cycles"]),
        }

    def frame_start(self, name: str) -> int:
        return self._routines[name].frame_start

    def _code(self, name: str) -> tuple[int, int]:
        if name not in self._static:
            code = self._routines[name].instructions
            spills = sum(self.is_spill(name, i) for i in code)
            self._static[name] = spills, 4 * sum(i.length for i in code)
        return self._static[name]

    def _measure(self, name: str) -> Own:
        routine = self._routines[name]
        code = routine.instructions
        used = {
            "instructions": sum(i.length * i.runs for i in code),
            "multiplies": sum(i.runs for i in code if self.multiplies(i)),
            "cycles": self.cycles(code),
        }
        return Own(routine.stack_bytes, [(i.name, i.runs) for i in code if i.is_call], used)
