"""Where a call's instructions go: by routine, and by the kind of unit that takes them."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import mca, report
from ..tools import run_tool
from . import model

KINDS = ("Vector products", "Other vector", "Word products", "Loads", "Stores", "Other")
_SHOWN = 12
_PRODUCT = re.compile(r"[su]?(mul|ml[as]|madd|msub)|sqr?dmul")
_ROUTINE = re.compile(r"^([0-9a-f]+) [tT] (\S+)$", re.MULTILINE)


def kind(instruction: str) -> str:
    mnemonic, _, operands = instruction.partition(" ")
    if mnemonic.startswith(("ld", "st")):
        return "Loads" if mnemonic.startswith("ld") else "Stores"
    if _PRODUCT.match(mnemonic):
        return "Vector products" if operands.startswith("v") else "Word products"
    return "Other vector" if operands.startswith("v") else "Other"


def by_routine(
    trace: Sequence[int], code: Mapping[int, str], routines: Mapping[int, str]
) -> dict[str, Counter[str]]:
    """The busiest first. `routines` has each one's name, by its first address."""
    starts = sorted(routines)
    counts: dict[str, Counter[str]] = {}
    for address, runs in Counter(trace).items():
        name = routines[starts[bisect_right(starts, address) - 1]]
        counts.setdefault(name, Counter())[kind(code[address])] += runs
    return dict(sorted(counts.items(), key=lambda item: -item[1].total()))


def routines_of(program: Path) -> dict[int, str]:
    symbols = run_tool("list the routines", [mca.llvm_tool("llvm-nm", model.LLVM_VERSION), program])
    return {int(at, 16): name for at, name in _ROUTINE.findall(symbols.decode())}


def profile(title: str, program: Path) -> report.Table:
    counts = by_routine(model.executed(program), model.instructions(program), routines_of(program))
    whole: Counter[str] = sum(counts.values(), Counter())
    lines = tuple(
        (name, f"{each.total() / whole.total():.1%}", *(f"{each[kind]:,}" for kind in KINDS))
        for name, each in (*list(counts.items())[:_SHOWN], ("all", whole))
    )
    header = ("Routine", "Share", *KINDS)
    return report.Table(f"Instructions in one call of {title}", header, lines, frozenset(header[1:]))
