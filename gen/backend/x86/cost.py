"""Counts and a cycle estimate for each routine, with all that it calls.

The estimate is the busiest resource of a Zen 3 core for AVX2, and of a Golden Cove core for AVX-512. It
assumes independent calls, and so knows nothing of latency.
"""

from collections import Counter
from collections.abc import Mapping

from ...target import Target
from ..common.calls import Own
from ..common.costs import AssemblyCosts
from .code import Instruction, Memory, Routine
from .select import is_evex

_MULTIPLIES = ("vpmul", "vpmadd")
_SHUFFLES = ("vperm", "vpunpck", "vpshuf", "vshuf", "vinsert", "vextract")
_SHIFTS = ("vpsll", "vpsrl", "vpsra", "vpror")
_MOVES = ("vmov", "vpbroadcast", "vbroadcast", "vzero")

# With the additions of their halves.
_WORD_PRODUCTS = (("word products",), 0.65)
# Each resource: the kinds of instruction that use it, and how many it takes a cycle.
_ZEN3 = (
    (("multiplies",), 2.0),
    (("shuffles", "shifts"), 2.0),
    (("multiplies", "shuffles", "shifts", "arithmetic", "stores"), 3.0),
    (("loads",), 2.0),
    (("stores",), 1.0),
    (("instructions",), 5.0),
    _WORD_PRODUCTS,
)
_GOLDEN_COVE = (
    (("multiplies", "shifts"), 1.0),
    (("shuffles",), 1.0),
    (("multiplies", "shuffles", "shifts", "arithmetic"), 1.9),
    (("loads",), 2.0),
    (("stores",), 1.0),
    (("instructions",), 5.0),
    _WORD_PRODUCTS,
)
# On 256 bits a third port joins in, and two of the three multiply.
_GOLDEN_COVE_256 = (
    (("multiplies", "shifts"), 2.0),
    (("shuffles",), 1.0),
    (("multiplies", "shuffles", "shifts", "arithmetic"), 2.9),
    (("loads",), 3.0),
    (("stores",), 2.0),
    (("instructions",), 5.0),
    _WORD_PRODUCTS,
)


class Costs(AssemblyCosts):
    COUNTED = (*AssemblyCosts.COUNTED, "shuffles")

    def __init__(self, target: Target, routines: Mapping[str, Routine]) -> None:
        super().__init__()
        self._evex = is_evex(target)
        self._routines = routines

    def frame_start(self, name: str) -> int:
        return self._routines[name].frame_start

    def _spills_and_bytes(self, name: str) -> tuple[int, int]:
        code = self._routines[name].instructions
        return sum(i.spill for i in code), sum(_length(i, self._evex) for i in code)

    def _resources(self, routine: Routine) -> tuple[tuple[tuple[str, ...], float], ...]:
        if not self._evex:
            return _ZEN3
        names = {
            operand[:3] for i in routine.instructions for operand in i.operands if isinstance(operand, str)
        }
        return _GOLDEN_COVE_256 if "ymm" in names and "zmm" not in names else _GOLDEN_COVE

    def _measure(self, name: str) -> Own:
        routine = self._routines[name]
        used: dict[str, float] = {}
        for (kinds, runs), count in Counter((_kinds(i), i.runs) for i in routine.instructions).items():
            for kind in kinds:
                used[kind] = used.get(kind, 0) + runs * count
        resources = self._resources(routine)
        used["cycles"] = max(sum(used.get(k, 0) for k in kinds) / rate for kinds, rate in resources)
        return Own(routine.stack_bytes, routine.calls, used)


def _kinds(instruction: Instruction) -> tuple[str, ...]:
    mnemonic, operands = instruction.mnemonic, instruction.operands
    if not mnemonic.startswith("v"):
        return ("instructions", "word products") if mnemonic == "mulx" else ("instructions",)
    if operands and isinstance(operands[0], Memory):
        return "instructions", "stores"
    loads = ("loads",) if any(isinstance(operand, Memory) for operand in operands) else ()
    if mnemonic.startswith(_MOVES) or (mnemonic.startswith("vpxor") and len(set(operands)) == 1):
        return "instructions", *loads
    for prefixes, kind in ((_MULTIPLIES, "multiplies"), (_SHUFFLES, "shuffles"), (_SHIFTS, "shifts")):
        if mnemonic.startswith(prefixes):
            return "instructions", kind, *loads
    return "instructions", "arithmetic", *loads


def _length(instruction: Instruction, evex: bool) -> int:
    """Close to the assembler's encoding, which may find a shorter prefix or jump."""
    vector = instruction.mnemonic.startswith("v")
    length = (6 if evex else 5) if vector else 3 if instruction.operands else 1
    for operand in instruction.operands:
        if isinstance(operand, Memory):
            reach = 128 * (operand.size if vector and evex else 1)
            near = isinstance(operand.base, str) and -reach <= operand.offset < reach
            length += (1 if near else 4) + (operand.base == "rsp" or operand.index is not None)
        elif isinstance(operand, int):
            length += 1 if vector or -128 <= operand < 128 else 4
        elif not isinstance(operand, str):
            length += 2
    return length
