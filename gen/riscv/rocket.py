"""The Rocket core as a cost table: one instruction a cycle, in order, each waiting for its operands.

Multiplications are pipelined. Branches are taken to be predicted, and memory to be in the cache.
"""

from collections.abc import Iterable, Mapping

from .code import SPILLS, Instruction, Register, Routine

LATENCIES = {"mul": 3, "mulhu": 3, "ld": 2, "lbu": 2}


def latency(instruction: Instruction) -> int:
    """Cycles from its issue to that of an instruction that reads its result."""
    if instruction.custom:
        return instruction.custom.latency
    return LATENCIES.get(instruction.mnemonic, instruction.length)


def cycles(instructions: Iterable[Instruction]) -> float:
    """Without callees. Each instruction counts, with its stall, as often as it runs."""
    ready: dict[Register | None, int] = {}
    clock, total = 0, 0.0
    for instruction in instructions:
        issue = max([clock, *(ready.get(source, 0) for source in instruction.sources)])
        ready[instruction.result] = issue + latency(instruction)
        total += (issue + instruction.length - clock) * instruction.runs
        clock = issue + instruction.length
    return total


class RocketCosts:
    """Of each routine with all that it calls. A loop whose count is an argument counts once."""

    def __init__(self, routines: Mapping[str, Routine]) -> None:
        self._routines = routines
        self._executed: dict[str, dict[str, float]] = {}
        self._reached: dict[str, frozenset[str]] = {}
        self._stack: dict[str, int] = {}

    def counts(self, name: str) -> dict[str, int]:
        """Instructions and multiplies are those executed; spills and bytes, those in the code."""
        executed = self._run(name)
        code = [i for reached in self.reached(name) for i in self._routines[reached].instructions]
        return {
            "instructions": round(executed["instructions"]),
            "multiplies": round(executed["multiplies"]),
            "spills": sum(i.access is not None and i.access.region == SPILLS for i in code),
            "stack": self.stack_bytes(name),
            "bytes": 4 * sum(i.length for i in code),
            "cycles": round(executed["cycles"]),
        }

    def stack_bytes(self, name: str) -> int:
        if name not in self._stack:
            deepest = max(map(self.stack_bytes, self._calls(name)), default=0)
            self._stack[name] = self._routines[name].stack_bytes + deepest
        return self._stack[name]

    def frame_start(self, name: str) -> int:
        return self._routines[name].frame_start

    def _calls(self, name: str) -> dict[str, float]:
        calls: dict[str, float] = {}
        for instruction in self._routines[name].instructions:
            if instruction.is_call:
                calls[instruction.name] = calls.get(instruction.name, 0) + instruction.runs
        return calls

    def reached(self, name: str) -> frozenset[str]:
        if name not in self._reached:
            self._reached[name] = frozenset([name]).union(*map(self.reached, self._calls(name)))
        return self._reached[name]

    def _run(self, name: str) -> dict[str, float]:
        if name not in self._executed:
            code = self._routines[name].instructions
            used = {
                "instructions": sum(i.length * i.runs for i in code),
                "multiplies": sum(i.runs for i in code if _multiplies(i)),
                "cycles": cycles(code),
            }
            for callee, runs in self._calls(name).items():
                for kind, amount in self._run(callee).items():
                    used[kind] += runs * amount
            self._executed[name] = used
        return self._executed[name]


def _multiplies(instruction: Instruction) -> bool:
    return instruction.custom.multiplies if instruction.custom else instruction.mnemonic in ("mul", "mulhu")
