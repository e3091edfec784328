"""CSIDH-512 on the Rocket model, beside the cycles that Cheng et al. (DAC 2024) give for their assembly.

A kernel's cycles come from its schedule. The group action's are its calls of each kernel times those, plus
an allowance for the C around them.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random

from lanegen.gen.pipeline import generate
from lanegen.gen.request import Options
from lanegen.gen.spec.load import load_spec
from lanegen.manifest import SPEC

from ..estimates import read_schedule
from ..folder import Code, Folder
from ..results import Cost, Result
from ..rows import Goal, Job, Row
from ..tools import CACHE, SOURCES, compiler, digest, run_tool

CPU = "the Rocket model"
EXAMPLE = SOURCES.parent / "examples" / "csidh512"
KEYS = 100
# For each call of a kernel: its arguments, the loop around it, and copies of points.
CALLER_CYCLES = 100


@dataclass(frozen=True)
class Variant:
    target: str
    radix: int


VARIANTS = (Variant("rv64", 64), Variant("rv64-ise64", 64), Variant("rv64", 57), Variant("rv64-ise57", 57))
ACTION = "group_action"
PUBLISHED = {
    "fp_mul_wide": (608, 371, 625, 303),
    "fp_sqr_wide": (440, 371, 398, 216),
    "fp_reduce_wide": (730, 469, 818, 389),
    "fp_reduce_sum": (107, 107, 112, 104),
    "fp_add": (163, 163, 148, 132),
    "fp_sub": (143, 143, 139, 123),
    "fp_mul": (1446, 954, 1561, 799),
    "fp_sqr": (1279, 951, 1334, 712),
    ACTION: (701.0e6, 502.9e6, 736.2e6, 411.1e6),
}
# Any other row's goal is the paper's figure.
GOALS = {
    "fp_mul": (1120, 640, 1000, 520),
    "fp_sqr": (940, 570, 830, 440),
    ACTION: (560e6, 360e6, 500e6, 290e6),
}
# The paper's action averages this many calls. This row compares the arithmetic alone.
PAPERS_CALLS = {"fp_mul_1x1": 300_551, "fp_sqr_1x1": 141_552, "fp_add_1x1": 247_146, "fp_sub_1x1": 186_340}
PAPERS_MIX = "papers_operation_counts"


def results(folder: Folder, wanted: Callable[[str, str], bool]) -> list[Result]:
    found = []
    present = {code.target: code for code in folder.codes}
    for column, variant in enumerate(VARIANTS):
        names = {name: f"{name}_radix{variant.radix}" for name in (*PUBLISHED, PAPERS_MIX)}
        names = {
            key: name for key, name in names.items() if wanted(f"{name}_{variant.target}", variant.target)
        }
        if not names or variant.target not in present:
            continue
        cycles = _cycles(folder, variant)
        for key, name in names.items():
            if key == ACTION:
                calls = _mean_calls(present["c"])
                ours = sum(count * (cycles[kernel] + CALLER_CYCLES) for kernel, count in calls.items())
            elif key == PAPERS_MIX:
                ours, key = sum(count * cycles[kernel] for kernel, count in PAPERS_CALLS.items()), ACTION
            else:
                ours = cycles[f"{key}_1x1"]
            theirs, most = PUBLISHED[key][column], GOALS.get(key, PUBLISHED[key])[column]
            goal = None if name.startswith(PAPERS_MIX) else Goal(theirs / most, cycles=most)
            jobs = (Job(title, (), {}, "") for title in (name, "the paper, published"))
            row = Row(name, variant.target, "call", next(jobs), next(jobs), goal)
            found.append(Result(row, True, CPU, Cost(ours), Cost(theirs), goal))
    return found


def _cycles(folder: Folder, variant: Variant) -> dict[str, int]:
    """The folder's own, unless it has this target at the other radix."""
    schedule = read_schedule(folder, variant.target)
    if schedule is None or schedule.kernels["field"].decisions["radix"] != str(variant.radix):
        spec = load_spec(str(folder.path / SPEC), targets=[variant.target], radix=variant.radix)
        schedule = generate(spec, Options("lg", ""), {}, lambda *_: None).schedules[variant.target]
    return {name: kernel.counts["cycles"] for name, kernel in schedule.kernels.items() if kernel.counts}


def _mean_calls(portable: Code) -> Mapping[str, float]:
    """Each key acts on the curve that the one before it gave. The calls do not depend on the target."""
    sources = [EXAMPLE / "action.c", EXAMPLE / "main.c"]
    kept = CACHE / "calls" / digest(*(path.read_bytes() for path in (*sources, Path(__file__))))
    if not kept.exists():
        with tempfile.TemporaryDirectory(prefix="lanegen-bench-") as scratch:
            program, rng = _counting_program(Path(scratch), portable, sources), Random(512)
            curve, calls = "00" * 64, Counter[str]()
            for _ in range(KEYS):
                line = " ".join([curve, *(str(rng.randint(-5, 5)) for _ in range(74))])
                curve, *counts = run_tool("count the calls", [program], stdin=line.encode()).decode().split()
                calls.update(dict(zip(counts[::2], map(int, counts[1::2]), strict=True)))
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps({name: count / KEYS for name, count in calls.items() if count}))
    return dict(json.loads(kept.read_text()))


def _counting_program(scratch: Path, portable: Code, sources: list[Path]) -> Path:
    """The example, with a wrapper round each function that counts its calls and prints them at the end."""
    functions = [function for function in portable.functions.values() if function.kind != "array"]
    lines = ["#include <stdio.h>"]
    for function in functions:
        names = [f"a{number}" for number in range(len(function.parameters))]
        head = f"{function.symbol}({', '.join(f'void *{name}' for name in names)})"
        count = f"{function.operation}_calls"
        lines += [
            f"static long {count}; void __real_{head};",
            f"void __wrap_{head} {{ {count}++; __real_{function.symbol}({', '.join(names)}); }}",
            f"__attribute__((destructor)) static void print_{count}(void)",
            f'{{ printf("{function.operation} %ld\\n", {count}); }}',
        ]
    (scratch / "count.c").write_text("\n".join(lines))
    built = portable.library.build(scratch)
    command: list[str | Path] = [compiler(), "-O1", *(f"-I{path}" for path in built.includes)]
    command += [f"-Wl,--wrap={function.symbol}" for function in functions]
    command += [*sources, "count.c", *built.objects, "-o", "program"]
    run_tool("build the example", command, cwd=scratch)
    return scratch / "program"
