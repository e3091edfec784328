"""Runs a job under qemu, and costs what one call executes on each core."""

import json
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from .. import mca
from ..program import Workshop, link
from ..rows import Job
from ..tools import CACHE, SOURCES, digest, find_tool, run_tool

# LLVM 19 is further from the published timings on N1, and lets every Neoverse dispatch too much.
LLVM_VERSION = 22
# blst hashes with the SHA-2 instructions, which servers have.
CORES = {
    "N1": mca.Core("aarch64", "neoverse-n1", LLVM_VERSION, "+sha2"),
    "V2": mca.Core("aarch64", "neoverse-v2", LLVM_VERSION, "+sha2"),
}

_LINE = re.compile(r"^ *([0-9a-f]+):\s+([^<\n]*?) *(?://.*|<.*)?$", re.MULTILINE)
_TO_A_LABEL = re.compile(r"^(b|b\.\w+|cbn?z|tbn?z|adrp?) (.*)0x[0-9a-f]+$")


def cross_compiler() -> str:
    return find_tool("aarch64-linux-gnu-gcc", "install gcc-aarch64-linux-gnu")


def build(workshop: Workshop, job: Job) -> Path:
    return link(workshop, [job], [SOURCES / "arm" / "driver.c"], cross_compiler())


def answer(program: Path) -> bytes:
    return run_tool("run the job", [_qemu(), program, "answer"])


def cycles(program: Path, cores: Iterable[str]) -> dict[str, float]:
    """A cost depends only on the program and on the model, so it is kept for the next run."""
    inputs = (program, Path(__file__), SOURCES / "mca.py", SOURCES / "trace.py")
    kept = CACHE / "model" / digest(*(path.read_bytes() for path in inputs))
    known: dict[str, float] = json.loads(kept.read_text()) if kept.exists() else {}
    if missing := [core for core in cores if core not in known]:
        trace, code = executed(program), instructions(program)
        known |= {core: mca.throughput(trace, code, core=CORES[core]) for core in missing}
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=kept.parent, delete=False) as partial:
            json.dump(known, partial)
        Path(partial.name).replace(kept)
    return known


def instructions(program: Path) -> dict[int, str]:
    objdump = mca.llvm_tool("llvm-objdump", LLVM_VERSION)
    listing = run_tool("disassemble the program", [objdump, "--disassemble", "--no-show-raw-insn", program])
    return {int(at, 16): corrected(" ".join(text.split())) for at, text in _LINE.findall(listing.decode())}


def corrected(instruction: str) -> str:
    """As llvm-mca should see it. It would charge 100 cycles for a call, and a hint may be a no-op."""
    mnemonic = instruction.partition(" ")[0]
    if mnemonic in ("bl", "blr", "ret"):
        return "b ."
    if mnemonic in ("hint", "bti", "paciasp", "autiasp"):
        return "nop"
    return _TO_A_LABEL.sub(r"\1 \2.", instruction)


def executed(program: Path) -> list[int]:
    """The addresses between the driver's two calls of `mark`."""
    log = program.with_suffix(".log")
    run_tool("trace the job", [_qemu(), "-d", "in_asm,exec,nochain", "-D", log, program, "trace"])
    with log.open() as lines:
        trace = read_log(lines)
    log.unlink()
    return trace


def read_log(lines: Iterable[str]) -> list[int]:
    """qemu lists a block's instructions when it first translates it, and names it each time that it runs."""
    blocks: dict[int, Sequence[int]] = {}
    block: list[int] = []
    trace: list[int] = []
    marks = 0
    for line in lines:
        if line.startswith("IN:"):
            block = []
        elif line.startswith("0x"):
            block.append(int(line.partition(":")[0], 16))
            blocks[block[0]] = block
        elif line.endswith("] mark\n"):
            marks += 1
        elif marks == 1 and line.startswith("Trace"):
            trace += blocks[int(line.split("/")[1], 16)]
    return trace


def _qemu() -> str:
    return find_tool("qemu-aarch64", "install qemu-user")
