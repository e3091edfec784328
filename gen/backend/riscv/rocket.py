"""The Rocket core as a cost table: one instruction a cycle, in order, each waiting for its operands.

Multiplications are pipelined. Branches are taken to be predicted, and memory to be in the cache.
"""

from collections.abc import Iterable, Sequence

from ..common.code import Instruction, Register
from ..common.costs import ScalarCosts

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


class RocketCosts(ScalarCosts):
    def cycles(self, code: Sequence[Instruction]) -> float:
        return cycles(code)

    def multiplies(self, instruction: Instruction) -> bool:
        custom = instruction.custom
        return custom.multiplies if custom else instruction.mnemonic in ("mul", "mulhu")
