"""A cycle estimate for target neon: the busiest resource of a Neoverse N1, which knows nothing of latency."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ....limb.ir import Function
from ...common.code import BUFFERS, Instruction, Routine
from ..cost import ArmCosts

_WIDENING = ("smull", "umull", "smlal", "umlal", "smlsl", "umlsl")
# These take the multiplier for two cycles.
_FULL = ("mul", "mla", "mls", "sqdmulh", "sqrdmulh")
_SHIFTS = ("shl", "ushr", "sshr", "usra", "ssra", "ushl", "shrn", "sxtl", "uxtl")
# Micro-operations, for one quad and for two.
_TRANSFERS = {"ldr": 2, "ldp": 3, "str": 4, "stp": 6}
# Each resource: the kinds of work that use it, and how much it takes a cycle.
_NEOVERSE_N1 = (
    (("multiplies",), 1.0),
    (("shifts",), 1.0),
    (("multiplies", "shifts", "arithmetic", "stores"), 1.8),
    (("operations",), 3.0),
    (("word products",), 1 / 3.5),
)


class NeonCosts(ArmCosts):
    """Vectors are spilled above a function's own buffers."""

    def __init__(self, routines: Mapping[str, Routine], functions: Mapping[str, Function]) -> None:
        super().__init__(routines)
        self._buffer_bytes = {name: function.frame_bytes for name, function in functions.items()}

    def cycles(self, code: Sequence[Instruction]) -> float:
        used: dict[str, float] = {}
        for (mnemonic, vector, runs), count in Counter(
            (i.mnemonic, _on_vectors(i), i.runs) for i in code if i.length
        ).items():
            word = "word products" if self.multiplies(Instruction(mnemonic)) else ""
            for kind, amount in (_work(mnemonic) if vector else {"operations": 1, word: 1}).items():
                used[kind] = used.get(kind, 0) + runs * count * amount
        return max(sum(used.get(kind, 0) for kind in kinds) / rate for kinds, rate in _NEOVERSE_N1)

    def multiplies(self, instruction: Instruction) -> bool:
        return instruction.mnemonic.removesuffix("2") in _WIDENING + _FULL or super().multiplies(instruction)

    def is_spill(self, name: str, instruction: Instruction) -> bool:
        access = instruction.access
        if access and access.region == BUFFERS and instruction.is_store and name in self._buffer_bytes:
            return access.offset >= self._buffer_bytes[name]
        return super().is_spill(name, instruction)


def _on_vectors(instruction: Instruction) -> bool:
    first = instruction.result or (instruction.sources or ("",))[0]
    return str(first).startswith(("v", "q"))


def _work(mnemonic: str) -> dict[str, int]:
    if mnemonic in _TRANSFERS:
        return {"operations": _TRANSFERS[mnemonic], "stores": {"str": 1, "stp": 2}.get(mnemonic, 0)}
    if mnemonic in _FULL:
        return {"operations": 2, "multiplies": 2}
    plain = mnemonic.removesuffix("2")
    return {
        "operations": 1,
        "multiplies" if plain in _WIDENING else "shifts" if plain in _SHIFTS else "arithmetic": 1,
    }
