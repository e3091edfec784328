"""`lanegen gen`: generate, run the result in a scratch folder, and only then publish it."""

import shutil
from collections import Counter
from dataclasses import replace

from .. import __version__
from ..folder import differences, publish, require_room
from ..gen.errors import UserError, one_line
from ..gen.request import Generated
from ..gen.target import target_named
from ..job import Job, Request, plan
from ..manifest import MANIFEST, SPEC
from ..schedules import Stored, keep_schedules, read_schedules
from ..staging import folder_files, staged
from ..terminal import notify, progress

_NOUNS = {
    "kernel": "lane kernel",
    "element": "element function",
    "array": "array function",
    "program": "program",
    "ring": "ring product",
    "polynomial": "message function",
}


def run(request: Request, *, run_code: bool) -> int:
    job = plan(request)
    require_room(job.folder, {SPEC: job.spec_text}, job.earlier)
    stored = read_schedules(job)
    # SymPy is slow to import, and a mistyped prime should not wait for it.
    from ..harness.check import check_folder, vet

    vetted = vet(job.spec, job.settings.only)
    run_nasm = run_code and shutil.which("nasm") is not None
    generated = _generate(job, stored, nasm=job.settings.nasm or run_nasm)
    kept = keep_schedules(job, stored, generated.schedules)
    files = folder_files(job, generated, kept, nasm=job.settings.nasm)
    require_room(job.folder, files, job.earlier)

    report = ["not assembled or run: `lanegen check` does that"]
    if run_code:
        unrun = _unrunnable(job)
        targets = [target for target in job.spec.radices if target not in unrun]
        trial = folder_files(job, generated, kept, nasm=run_nasm)
        with staged(job, trial) as folder, progress("checking") as step:
            report = check_folder(folder, progress=step, targets=targets, vetted=vetted).lines()
        report += [f"{target}: not assembled or run; {cause}" for target, cause in unrun.items()]
        if not run_nasm:
            report.append("nasm is not installed, so the NASM form was not checked")

    rewritten = [
        path for path, data in kept.shipped.items() if not path.exists() or path.read_bytes() != data
    ]
    notices = publish(job.folder, files, {**stored.moves, **kept.shipped})
    notify(
        (
            *job.spec.notices,
            *stored.notices,
            *kept.notices,
            *notices,
            *(f"wrote {path}" for path in rewritten),
        )
    )
    print(*_summary(job, generated, files), *report, sep="\n")
    return 0


def compare(request: Request) -> int:
    """`gen --check`: whether a run would leave the folder as it is."""
    job = plan(request)
    folder = one_line(str(job.folder))
    if job.earlier is None:
        print(f"{folder}: has not been generated (no {MANIFEST})")
        return 1
    stored = read_schedules(job)
    generated = _generate(job, stored, nasm=job.settings.nasm)
    kept = keep_schedules(job, stored, generated.schedules)
    found = differences(job.folder, folder_files(job, generated, kept, nasm=job.settings.nasm), job.earlier)
    if not found:
        print(f"{folder}: up to date")
        return 0
    for name, why in found.items():
        print(one_line(f"{job.folder / name}: {why}"))
    if job.earlier.version != __version__:
        notify([f"lanegen {job.earlier.version} wrote this folder, and this is {__version__}"])
    print(f"{folder}: out of date; the same command without --check regenerates it")
    return 1


def _generate(job: Job, stored: Stored, *, nasm: bool) -> Generated:
    from ..gen.pipeline import generate

    with progress("generating") as report:
        return generate(job.spec, replace(job.options, nasm=nasm), stored.schedules, report)


def _unrunnable(job: Job) -> dict[str, str]:
    """The targets whose cross tools are missing, and why."""
    from ..harness.arch.registry import architecture_of

    causes = {}
    for target in map(target_named, job.spec.radices):
        try:
            if target.architecture != "any":
                architecture_of(target.features).require_tools(target.features)
        except UserError as error:
            causes[target.name] = str(error)
    return causes


def _summary(job: Job, generated: Generated, files: dict[str, bytes]) -> list[str]:
    names = " ".join(name for name in sorted(files) if name in generated.files)
    lines = [f"{job.spec.name}: a {job.spec.prime.bit_length()}-bit prime", f"wrote {job.folder}/: {names}"]
    for target, contract in generated.contracts.items():
        functions = contract["functions"]
        kinds = Counter(entry["kind"] for entry in functions if not {"features", "internal"} & entry.keys())
        made = [_count(kinds[kind], noun) for kind, noun in _NOUNS.items() if kinds[kind]]
        schedule = generated.schedules.get(target)
        kernels = schedule.kernels.values() if schedule else ()
        radices = {float(kernel.decisions["radix"]) for kernel in kernels if "radix" in kernel.decisions}
        lines.append(f"  {target}: {', '.join(made) or 'no functions'}{_limbs(radices)}")
        if procedures := contract.get("procedures"):
            lines.append(f"  on every target: {_count(len(procedures), 'procedure function')}")
    return [one_line(line) for line in lines]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' if number > 1 else ''}"


def _limbs(radices: set[float]) -> str:
    if not radices:
        return ""
    *others, last = (f"{radix:g}" for radix in sorted(radices))
    return f"; limbs of {', '.join(others)}{' or ' if others else ''}{last} bits"
