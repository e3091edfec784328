"""The code that is compared: ours as it is, ours without balancing, and any peers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from lanegen.gen.lower.horner.entries import DECIMATED
from lanegen.gen.pipeline import generate
from lanegen.gen.request import Options
from lanegen.gen.schedule.file import parse_schedule
from lanegen.gen.schedule.model import Schedule
from lanegen.gen.spec.model import Polynomial
from lanegen.manifest import SCHEDULES

from ..folder import Code, Folder
from ..rows import Built, Job, Library
from ..tools import compiler, run_tool

OURS, UNBALANCED = "lanegen", "lanegen, no balancing"
LONGEST = 1 << 16
# The timer is given the length in its environment. On Bochs there is none, and it is written in place.
_SETUP = 'if (getenv("LENGTH")) *(size_t *)length = strtoul(getenv("LENGTH"), NULL, 10);'


@dataclass(frozen=True)
class Peers:
    """`jobs` gives a target's peers. A goal is a ratio to the fastest, in the mean or at any length."""

    jobs: Callable[[Polynomial, str], list[Job]]
    mean_goals: Mapping[str, float]
    worst_goals: Mapping[str, float]


def message_job(polynomial: Polynomial, name: str, library: Library, function: str, setup: str = "") -> Job:
    """`function` takes the arguments of our `mac`."""
    rng = Random(0)
    buffers = {
        "msg": rng.randbytes(LONGEST),
        "key": rng.randbytes(polynomial.key_bytes),
        "length": bytes(8),
        "answer": bytes(polynomial.tag_bytes),
    }
    library = replace(library, prelude=f"#include <stdlib.h>\n{library.prelude}")
    return Job(name, (library,), buffers, f"{function}(answer, msg, *(size_t *)length, key);", _SETUP + setup)


def own_jobs(folder: Folder, code: Code) -> list[Job]:
    """Both go through dispatch, as a caller would, in a build that has no other assembly."""
    polynomial, prefix = folder.spec.polynomial, folder.manifest.prefix
    assert polynomial
    sides = [(OURS, prefix, lambda _: folder.path.resolve())]
    if (schedule := _schedule(folder, code.target)) and DECIMATED in schedule.kernels:
        sides.append((UNBALANCED, f"{prefix}_off", partial(_unbalanced, folder, f"{prefix}_off", schedule)))
    jobs = []
    for name, symbols, sources in sides:
        prelude = f"void {symbols}_mac(uint8_t *, const uint8_t *, size_t, const uint8_t *);"
        build = partial(_compile, folder, code.target, symbols, sources)
        library = Library(f"{symbols}-{code.target}", prelude, code.library.features, build)
        jobs.append(message_job(polynomial, name, library, f"{symbols}_mac"))
    return jobs


def _schedule(folder: Folder, target: str) -> Schedule | None:
    file = folder.path / SCHEDULES / f"{target}.toml"
    if file.is_file():
        return parse_schedule(file.read_bytes(), str(file))
    return folder.manifest.schedules.get(target) or _generated(folder, target, "lg", None)[1][target]


def _generated(
    folder: Folder, target: str, prefix: str, schedule: Schedule | None
) -> tuple[Mapping[str, str], Mapping[str, Schedule]]:
    radices = {name: radix for name, radix in folder.spec.radices.items() if name in (target, "c")}
    options = Options(prefix, "bench", wipe=folder.manifest.settings.wipe, only=("mac",))
    schedules = {target: schedule} if schedule else {}
    made = generate(replace(folder.spec, radices=radices), options, schedules, lambda *_: None)
    return made.files, made.schedules


def _unbalanced(folder: Folder, prefix: str, schedule: Schedule, scratch: Path) -> Path:
    kernel = schedule.kernels[DECIMATED]
    kernel = replace(kernel, decisions={**kernel.decisions, "balancing": "off"})
    changed = replace(schedule, kernels={DECIMATED: kernel})
    for name, text in _generated(folder, schedule.target, prefix, changed)[0].items():
        (scratch / name).write_text(text)
    return scratch


def _compile(
    folder: Folder, target: str, prefix: str, sources: Callable[[Path], Path], scratch: Path
) -> Built:
    path, others = sources(scratch), (name for name in folder.manifest.targets if name != target)
    flags = [f"-D{prefix.upper()}_NO_{name.upper().replace('-', '_')}" for name in others]
    names = [f"{folder.spec.id}.c", *[f"{folder.spec.id}_{target}.S"] * (target != "c")]
    for name in names:
        run_tool(
            f"compile {name}", [compiler(), "-O2", *flags, "-c", path / name, "-o", scratch / f"{name}.o"]
        )
    return Built((), tuple(scratch / f"{name}.o" for name in names))
