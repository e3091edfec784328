"""A cycle estimate: the busiest resource of a Neoverse V2, which knows nothing of latency."""

from collections import Counter
from collections.abc import Sequence

from ..common.code import Flags, Instruction
from ..common.costs import ScalarCosts

_MULTIPLIES = ("mul", "umulh", "smull", "umull", "madd", "msub", "smaddl", "smsubl", "umaddl", "umsubl")
# Each resource: the kinds of instruction that use it, and how many it takes a cycle.
_NEOVERSE_V2 = (
    (("instructions",), 6.0),
    (("multiplies",), 2.0),
    (("flags",), 3.0),
    (("loads", "stores"), 3.0),
    (("stores",), 2.0),
)


class ArmCosts(ScalarCosts):
    def cycles(self, code: Sequence[Instruction]) -> float:
        used: dict[str, float] = {}
        for (kind, runs), count in Counter((kind, i.runs) for i in code for kind in _kinds(i)).items():
            used[kind] = used.get(kind, 0) + runs * count
        return max(sum(used.get(kind, 0) for kind in kinds) / rate for kinds, rate in _NEOVERSE_V2)

    def multiplies(self, instruction: Instruction) -> bool:
        return instruction.mnemonic in _MULTIPLIES


def _kinds(instruction: Instruction) -> list[str]:
    kinds, mnemonic = ["instructions"] * instruction.length, instruction.mnemonic
    if mnemonic in _MULTIPLIES:
        kinds.append("multiplies")
    elif mnemonic.startswith(("ld", "st")):
        kinds.append("loads" if mnemonic.startswith("ld") else "stores")
    elif Flags.WRITES in instruction.flags:
        kinds.append("flags")
    return kinds
