"""Turns jobs into C, and links that for the real CPU or for Bochs."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .rows import Built, Job
from .tools import SOURCES, compiler, run_tool

ALIGNMENT = 64
# Addresses are fixed so that a trace can be looked up in the disassembly. Bochs has no thread storage
# for a stack guard.
FLAGS = ("-O2", "-static", "-fno-pie", "-no-pie", "-fno-stack-protector", "-fcf-protection=none")

JOB = """
__asm__(".pushsection .data; .p2align 12; {name}_data: .incbin \\"{name}.bin\\"; .popsection");
extern uint8_t {name}_data[];

void {name}_setup(void)
{{
{buffers}
{job.setup}
}}

__attribute__((always_inline)) static inline void {name}_call(size_t i)
{{
{buffers}
{job.call}
}}

/* One call and nothing else, for the model. */
void {name}_once(void) {{ {name}_call(0); }}

__attribute__((aligned(64))) void {name}_run(size_t calls)
{{
    for (size_t i = 0; i < calls; i++)
        {name}_call(i % {job.rounds});
}}

void {name}_finish(void)
{{
{buffers}
{job.finish}
}}

const struct job {name} = {{
    {name}_setup, {name}_run, {name}_finish, {job.rounds}, {name}_data + {answer}, {answer_size}
}};
"""


@dataclass(frozen=True)
class Workshop:
    """A scratch folder, and the built libraries by name."""

    scratch: Path
    libraries: Mapping[str, Built]


def layout(job: Job) -> tuple[bytes, dict[str, int]]:
    """The job's buffers as one block, and the offset of each."""
    block, offsets = b"", {}
    for name, content in job.buffers.items():
        offsets[name] = len(block)
        block += content + bytes(-len(content) % ALIGNMENT)
    return block, offsets


def source(jobs: Sequence[Job]) -> str:
    """Job k defines `job{k}_data`, `_setup`, `_once`, `_run` and `_finish`."""
    preludes = dict.fromkeys(library.prelude for job in jobs for library in job.libraries)
    parts = ['#include "job.h"', *preludes]
    for index, job in enumerate(jobs):
        name = f"job{index}"
        _, offsets = layout(job)
        buffers = "\n".join(f"void *const {buffer} = {name}_data + {at};" for buffer, at in offsets.items())
        size = len(job.buffers["answer"])
        parts.append(
            JOB.format(name=name, job=job, buffers=buffers, answer=offsets["answer"], answer_size=size)
        )
    table = "".join(f"&job{index}, " for index in range(len(jobs)))
    return "\n".join([*parts, f"const struct job *const jobs[] = {{{table}NULL}};\n"])


def link_native(workshop: Workshop, jobs: Sequence[Job]) -> Path:
    """A program with the command line of driver.c."""
    driver = workshop.scratch / "driver.o"
    if not driver.exists():
        run_tool("compile the timer", [compiler(), "-O2", "-c", SOURCES / "driver.c", "-o", driver])
    return link(workshop, jobs, [driver, "-pthread"], compiler())


def link_bare(workshop: Workshop, job: Job) -> Path:
    """An image without a C library, whose functions are called one at a time."""
    return link(workshop, [job], ["-nostdlib", "-Wl,-e,job0_setup", SOURCES / "bare.c"], compiler())


def link(workshop: Workshop, jobs: Sequence[Job], extra: Sequence[str | Path], cc: str) -> Path:
    folder = Path(tempfile.mkdtemp(dir=workshop.scratch))
    (folder / "jobs.c").write_text(source(jobs))
    for index, job in enumerate(jobs):
        (folder / f"job{index}.bin").write_bytes(layout(job)[0])
    names = dict.fromkeys(library.name for job in jobs for library in job.libraries)
    built = [workshop.libraries[name] for name in names]
    includes = [f"-I{path}" for path in (SOURCES, *(path for each in built for path in each.includes))]
    objects = [path for each in built for path in each.objects]
    command = [cc, *FLAGS, *includes, "jobs.c", *extra, *objects, "-o", "program"]
    run_tool(f"build the benchmark of {jobs[0].name}", command, cwd=folder)
    return folder / "program"
