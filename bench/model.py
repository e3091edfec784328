"""Answers and costs for code that this CPU cannot run: trace one call, then cost the trace."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from lanegen.gen.errors import UserError
from lanegen.harness.arch.x86.bochs import Fault, Machine

from . import mca
from .jumps import Runs
from .program import Workshop, layout, link_bare, link_native
from .results import Cost
from .rows import Job
from .tools import CACHE, SOURCES, compiler, digest, run_tool
from .trace import correct, hard_floor, parse_listing

CPU = f"llvm-mca {mca.LLVM_VERSION}, {mca.CPU}"
# The longest job is half a billion instructions.
BOCHS_SECONDS = 900


def emulated_answer(workshop: Workshop, job: Job) -> bytes:
    try:
        with Machine(link_bare(workshop, job)) as machine:
            for step, arguments in (("setup", []), ("run", [job.rounds]), ("finish", [])):
                machine.call(f"job0_{step}", arguments, seconds=BOCHS_SECONDS)
            return machine.read(
                machine.symbols["job0_data"] + layout(job)[1]["answer"], len(job.buffers["answer"])
            )
    except Fault as fault:
        raise UserError("", job.name, str(fault)) from None


def model(workshop: Workshop, job: Job, chained: bool) -> Cost:
    """A cost depends only on the program and on the model, so it is kept for the next run."""
    hosted = any(library.hosted for library in job.libraries)
    program = link_native(workshop, [job]) if hosted else link_bare(workshop, job)
    inputs = (program, *(SOURCES / name for name in ("model.py", "mca.py", "trace.py", "jumps.py")))
    kept = (
        CACHE / "model" / digest(*(path.read_bytes() for path in inputs), f"{chained} {job.units}".encode())
    )
    if kept.exists():
        return Cost(**json.loads(kept.read_text()))

    command = [mca.llvm_tool("llvm-objdump"), "--disassemble", "--no-show-raw-insn", str(program)]
    listing = parse_listing(run_tool("disassemble the program", command).decode())
    trace = _stepped_trace(workshop, program) if hosted else _emulated_trace(program, job, listing)
    cost = _cost(listing, trace, job.units, chained)
    kept.parent.mkdir(parents=True, exist_ok=True)
    partial = kept.with_suffix(f".{os.getpid()}")
    partial.write_text(json.dumps(asdict(cost)))
    partial.replace(kept)
    return cost


def _cost(listing: Mapping[int, str], trace: Sequence[int], units: int, chained: bool) -> Cost:
    counts = trace.counts() if isinstance(trace, Runs) else Counter(trace)
    code = {address: correct(listing[address]) for address in counts}
    executed: Counter[str] = Counter()
    for address, count in counts.items():
        executed[code[address]] += count
    # llvm-mca does not see that a load waits for the last call's store, so it would overlap a chain.
    cycles = mca.latency(trace, code) if chained else mca.throughput(trace, code)
    return Cost(cycles / units, instructions=len(trace) / units, floor=hard_floor(executed) / units)


def _emulated_trace(program: Path, job: Job, addresses: Iterable[int]) -> Runs:
    try:
        with Machine(program) as machine:
            # A first call through dispatch asks the CPU what it has, so the second is traced.
            for name in ("job0_setup", "job0_once"):
                machine.call(name, seconds=BOCHS_SECONDS)
            jumps = machine.call("job0_once", jumps=True, seconds=BOCHS_SECONDS).jumps
            return Runs(machine.symbols["job0_once"], jumps, addresses)
    except Fault as fault:
        raise UserError("", job.name, str(fault)) from None


def _stepped_trace(workshop: Workshop, program: Path) -> Sequence[int]:
    stepper = workshop.scratch / "stepper"
    run_tool("compile the tracer", [compiler(), "-O2", SOURCES / "stepper.c", "-o", stepper])
    symbols = run_tool("list the symbols", [mca.llvm_tool("llvm-nm"), program]).decode()
    entry = next(line.split()[0] for line in symbols.splitlines() if line.endswith(" job0_run"))
    return memoryview(run_tool("trace the peer", [stepper, f"0x{entry}", program, "stop", "0"])).cast("Q")
