"""Cycles from llvm-mca, the stand-in clock for a CPU that is not here."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from .tools import find_tool, run_tool
from .trace import MAX_PIECE, MAX_WHOLE, pieces, sampled_pieces

CPU = "sapphirerapids"
# Older versions assume two 512-bit multiplications a cycle.
LLVM_VERSION = 19
# A short trace is repeated up to this length, so that filling the pipeline hardly counts.
STEADY_LENGTH = 40_000
# llvm-mca holds about 1.3 KB for each instruction of a run.
BATCH_LENGTH = 100_000
MAX_WORKERS = 4


@dataclass(frozen=True)
class Core:
    """One of llvm-mca's models, the version to take it from, and optional `features` that it is to have."""

    triple: str
    name: str
    version: int
    features: str = ""


_X86 = Core("x86_64", CPU, LLVM_VERSION)


def llvm_tool(name: str, version: int = LLVM_VERSION) -> str:
    remedy = f"install llvm-{version}, or leave the modelled rows out with --measured"
    return find_tool(f"{name}-{version}", remedy)


def latency(trace: Sequence[int], code: Mapping[int, str]) -> float:
    """From the first instruction of one call to its last, on an idle core."""
    return _in_pieces(trace, code, _X86)


def throughput(
    trace: Sequence[int], code: Mapping[int, str], steady: int = STEADY_LENGTH, core: Core = _X86
) -> float:
    """Cycles a call, when independent calls follow each other."""
    if len(trace) > MAX_PIECE:
        return _in_pieces(trace, code, core)
    calls = max(steady // len(trace), 2)
    return _simulate([_text(trace, code)], calls, core)[0] / calls


def _in_pieces(trace: Sequence[int], code: Mapping[int, str], core: Core) -> float:
    """Each distinct piece is costed once, as the cycles that it adds to its context."""
    found = pieces(trace, Counter(trace)) if len(trace) <= MAX_WHOLE else sampled_pieces(trace)
    covered = sum((len(addresses) - context) * count for (addresses, context), count in found.items())
    weights: Counter[str] = Counter()
    for (addresses, context), count in found.items():
        weights[_text(addresses, code)] += count
        weights[_text(addresses[:context], code)] -= count
    texts = [text for text, weight in weights.items() if text and weight]
    with ThreadPoolExecutor(min(MAX_WORKERS, os.cpu_count() or 1)) as pool:
        batches = pool.map(partial(_simulate, calls=1, core=core), _batches(texts))
        cycles = [each for batch in batches for each in batch]
    return sum(weights[text] * each for text, each in zip(texts, cycles, strict=True)) * len(trace) / covered


def _text(addresses: Iterable[int], code: Mapping[int, str]) -> str:
    return "".join(f"{line}\n" for line in map(code.__getitem__, addresses) if line)


def _batches(texts: Sequence[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    length = BATCH_LENGTH
    for text in texts:
        if length >= BATCH_LENGTH:
            batches.append([])
            length = 0
        batches[-1].append(text)
        length += text.count("\n")
    return batches


def _simulate(texts: Sequence[str], calls: int, core: Core) -> list[int]:
    regions = "".join(f"# LLVM-MCA-BEGIN\n{text}# LLVM-MCA-END\n" for text in texts)
    options = (f"-mtriple={core.triple}", f"-mcpu={core.name}", "-instruction-info=0", "-resource-pressure=0")
    command = [
        llvm_tool("llvm-mca", core.version),
        *options,
        f"-mattr={core.features}",
        f"-iterations={calls}",
    ]
    report = run_tool("model the trace", command, stdin=regions.encode())
    return [int(cycles) for cycles in re.findall(rb"^Total Cycles: +(\d+)", report, re.MULTILINE)]
