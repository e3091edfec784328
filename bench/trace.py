"""Prepares an executed trace for llvm-mca: corrects its instructions, and cuts it into pieces."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random

# A piece is costed after this many of the instructions before it: more than a reorder buffer holds.
CONTEXT = 640
MIN_PIECE = 4096
MAX_PIECE = 16384
# A longer trace is costed by this many samples, each a shortest piece.
MAX_WHOLE, SAMPLES = 2**23, 256

_LINE = re.compile(r"^ *([0-9a-f]+):\s+([^#<\n]*)", re.MULTILINE)
_PREFIXES = re.compile(r"^(?:(?:addr32|data16|notrack|bnd|cs|ds) )+")
_MOVES = ("vmovdq", "vmovap", "vmovup", "vmovnt", "vpbroadcast", "vbroadcast", "vextract")
_ZEROING = re.compile(r"vp?xor\w* (%\w+), \1, %\w+$")


def parse_listing(listing: str) -> dict[int, str]:
    """llvm-objdump's output without raw bytes, as the instruction at each address."""
    return {int(address, 16): " ".join(text.split()) for address, text in _LINE.findall(listing)}


def correct(instruction: str) -> str:
    """The instruction as llvm-mca should see it; empty to leave it out.

    llvm-mca charges 100 cycles for a call, and does not know that a stack engine takes the updates of
    rsp out of `push` and `pop`. Addresses go too, so that equal code is equal text.
    """
    instruction = _PREFIXES.sub("", instruction)
    mnemonic, _, operands = instruction.partition(" ")
    if mnemonic in ("callq", "retq", "endbr64") or instruction == "rep retq":
        return ""
    if mnemonic == "pushq":
        return f"movq {'%rax' if '(' in operands else operands}, (%rsp)"
    if mnemonic == "popq":
        return f"movq (%rsp), {'%rax' if '(' in operands else operands}"
    if mnemonic == "sha256msg1":  # llvm-mca 19 crashes on one after a jump, so its slower twin stands in.
        return f"sha256msg2 {operands}"
    if mnemonic.startswith("j") and not operands.startswith("*"):
        return f"{mnemonic} ."
    return re.sub(r"-?\w+\(%rip\)", "0(%rip)", instruction)


def hard_floor(executed: Mapping[str, int]) -> float:
    """The fewest cycles on Intel.

    One port multiplies 512 bits and two do any 512-bit work. On 256 bits, two multiply and three work.
    """
    work = {text: count for text, count in executed.items() if _uses_vector_port(text)}
    wide = {text: count for text, count in work.items() if "%zmm" in text}
    return max(_multiplies(wide), sum(wide.values()) / 2, _multiplies(work) / 2, sum(work.values()) / 3)


def _multiplies(executed: Mapping[str, int]) -> int:
    return sum(count for text, count in executed.items() if text.startswith("vpmadd52"))


def _uses_vector_port(instruction: str) -> bool:
    if not re.search("%[yz]mm", instruction) or _ZEROING.match(instruction):
        return False
    if not instruction.startswith(_MOVES):
        return True
    # Loads and stores have ports of their own, and a plain copy is only renamed.
    return "(" not in instruction and ("{%k" in instruction or not instruction.startswith("vmov"))


def pieces(trace: Sequence[int], executed: Mapping[int, int]) -> Counter[tuple[tuple[int, ...], int]]:
    """How often each piece occurs. A piece is its addresses, and how many of the first are only context.

    Each cut falls at the least executed address in reach. That depends on the code and not on the
    position, so the turns of a loop are cut alike and their pieces repeat.
    """
    rank = {address: place for place, address in enumerate(sorted(executed, key=executed.__getitem__))}
    shared = {address: address for address in executed}  # One integer object an address saves memory.
    found: Counter[tuple[tuple[int, ...], int]] = Counter()
    start = 0
    while start < len(trace):
        end = len(trace)
        if end - start > MAX_PIECE:
            ranks = list(map(rank.__getitem__, trace[start + MIN_PIECE : start + MAX_PIECE]))
            end = start + MIN_PIECE + ranks.index(min(ranks))
        context = min(start, CONTEXT)
        found[tuple(map(shared.__getitem__, trace[start - context : end])), context] += 1
        start = end
    return found


def sampled_pieces(trace: Sequence[int]) -> Counter[tuple[tuple[int, ...], int]]:
    """One piece from each equal part of the trace, placed at random so that no loop keeps step."""
    rng, part = Random(0), len(trace) // SAMPLES
    starts = (part * index + rng.randrange(CONTEXT, part - MIN_PIECE) for index in range(SAMPLES))
    return Counter((tuple(trace[start - CONTEXT : start + MIN_PIECE]), CONTEXT) for start in starts)
