"""Cycles a call at each length, measured or modelled. No side is timed unless all give the same tag."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile
from tqdm import tqdm

from lanegen.gen.errors import UserError
from lanegen.harness.arch.x86.bochs import Fault, Machine

from .. import mca, model
from ..program import Workshop, layout, link_native
from ..rows import Job
from ..runner import Settings
from ..tools import CACHE, digest, run_tool
from ..trace import correct, parse_listing
from .sides import LONGEST

# The geometric mean is over these: half an octave apart, from 128 bytes to 64 KiB.
MEAN_LENGTHS = tuple(round(128 * 2 ** (step / 2)) for step in range(19))
PLOTTED = range(16, 4097)
# A length is timed in several passes over all of them, so that one busy moment spoils none.
_PASSES = 5
_LENGTHS_A_ROW = 25
# Enough calls for filling the pipeline to count about 1%, on every side alike.
_MODELLED_INSTRUCTIONS = 12_000


@dataclass(frozen=True)
class Sweep:
    """`cycles[side][length]` is for one call."""

    target: str
    modelled: bool
    cpu: str
    cycles: Mapping[str, Mapping[int, float]]


def lengths(block: int, modelled: bool) -> list[int]:
    """Every short length; then whole blocks, some with one byte more; then ever fewer. The model is slow."""
    every, blocks, stride = (2, 40, 13) if modelled else (8, 72, 3)
    counts = [*range(every, blocks), *range(blocks, PLOTTED[-1] // block, stride)]
    ragged = (count * block + 1 for count in counts[:: 3 if modelled else 1] if count < blocks)
    whole = (count * block for count in counts)
    return sorted({*range(1, every * block), *whole, *ragged, *MEAN_LENGTHS, LONGEST})


def is_modelled(target: str, features: Iterable[str], settings: Settings) -> bool:
    return not settings.host.features.issuperset(features) or (settings.model and target == "ifma")


def sweep(target: str, jobs: Sequence[Job], block: int, settings: Settings) -> Sweep:
    modelled = is_modelled(target, jobs[0].features, settings)
    with tempfile.TemporaryDirectory(prefix="lanegen-bench-") as scratch:
        libraries = {library.name: library for job in jobs for library in job.libraries}
        built = {name: each.build(Path(tempfile.mkdtemp(dir=scratch))) for name, each in libraries.items()}
        program = link_native(Workshop(Path(scratch), built), jobs)
        if modelled:
            costs = _model(program, jobs, lengths(block, True))
        else:
            costs = _measure(program, jobs, lengths(block, False), settings.seconds)
    cycles = {job.name: {length: each[k] for length, each in costs.items()} for k, job in enumerate(jobs)}
    return Sweep(target, modelled, model.CPU if modelled else settings.host.name, cycles)


def _require_agreement(jobs: Sequence[Job], answers: Sequence[bytes], length: int) -> None:
    for job, answer in zip(jobs, answers, strict=True):
        if answer != answers[0]:
            raise UserError(
                "", "mac", f"its tag of {length} bytes differs from {job.name}'s, so it is not timed"
            )


def _measure(
    program: Path, jobs: Sequence[Job], chosen: Sequence[int], seconds: float
) -> dict[int, list[float]]:
    def run(length: int, *arguments: str) -> bytes:
        return run_tool(
            f"run the sides on {length} bytes", [program, *arguments], env={"LENGTH": str(length)}
        )

    for length in chosen:
        _require_agreement(jobs, [run(length, "answer", str(k)) for k in range(len(jobs))], length)
    least: dict[int, list[float]] = {}
    for length in tqdm([*chosen] * _PASSES, "timing", leave=False, disable=None):
        ticks = list(map(float, run(length, "time", str(seconds / _LENGTHS_A_ROW / _PASSES)).split()))
        least[length] = list(map(min, ticks, least.get(length, ticks)))
    return {length: [each / in_cycle for each in calls] for length, (in_cycle, *calls) in least.items()}


def _model(program: Path, jobs: Sequence[Job], chosen: Sequence[int]) -> dict[int, list[float]]:
    command = [mca.llvm_tool("llvm-objdump"), "--disassemble", "--no-show-raw-insn", str(program)]
    listing = parse_listing(run_tool("disassemble the program", command).decode())
    costs: dict[int, list[float]] = {}
    try:
        with Machine(program) as machine:
            _bind_copying(program, machine)
            for length in tqdm(chosen, "modelling", leave=False, disable=None):
                answers, traces = zip(
                    *(_trace(machine, k, j, length) for k, j in enumerate(jobs)), strict=True
                )
                _require_agreement(jobs, answers, length)
                costs[length] = [_cycles(trace, listing) for trace in traces]
    except Fault as fault:
        raise UserError("", "mac", str(fault)) from None
    return costs


def _bind_copying(program: Path, machine: Machine) -> None:
    """The C library never starts on Bochs, so this makes its choice of memcpy and memset for it."""
    with program.open("rb") as stream:
        slots: Any = ELFFile(stream).get_section_by_name(".rela.plt")
        resolvers = {entry["r_offset"]: entry["r_addend"] for entry in slots.iter_relocations()}
    for name, variant in (("memcpy", "memmove"), ("memmove", "memmove"), ("memset", "memset")):
        chosen = machine.symbols.get(f"__{variant}_evex_unaligned_erms")
        for slot, resolver in resolvers.items():
            if chosen and resolver == machine.symbols.get(name):
                machine.write(slot, chosen.to_bytes(8, "little"))


def _trace(machine: Machine, index: int, job: Job, length: int) -> tuple[bytes, Sequence[int]]:
    places = {name: machine.symbols[f"job{index}_data"] + at for name, at in layout(job)[1].items()}
    machine.write(places["length"], length.to_bytes(8, "little"))
    # The first call also finds out what the CPU has.
    for step in ("setup", "once"):
        machine.call(f"job{index}_{step}")
    trace = machine.call(f"job{index}_once", trace=True).trace
    return machine.read(places["answer"], len(job.buffers["answer"])), trace


def _cycles(trace: Sequence[int], listing: Mapping[int, str]) -> float:
    """A cost depends only on the instructions, so it is kept for the next run."""
    code = {address: correct(listing[address]) for address in set(trace)}
    text = "\n".join([model.CPU, str(_MODELLED_INSTRUCTIONS), *map(code.__getitem__, trace)])
    kept = CACHE / "messages" / digest(text.encode())
    if not kept.exists() or not kept.read_text():
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(str(mca.throughput(trace, code, _MODELLED_INSTRUCTIONS)))
    return float(kept.read_text())
