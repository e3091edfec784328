"""The command line: `python -m bench --arm PRIME`, or `python -m bench.arm PRIME`."""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import is_shipped
from lanegen.gen.target import target_named
from lanegen.job import Request

from .. import report
from ..figures import PAGE, record_run
from ..folder import Code, read_folder
from ..program import Workshop
from ..rows import Built, Job
from ..tools import run_command
from . import model, results
from .profile import profile
from .rows import MEANS, ArmRow, arm_rows


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench --arm", description="Model a folder's ARM targets against their peers."
    )
    add = parser.add_argument
    add("prime", metavar="PRIME", help="a shipped spec's name, or the folder that `lanegen gen` wrote for it")
    add("--name", help="the name that `lanegen gen` was given, if any")
    add("--out", help="the folder that holds NAME/ (default: out)")
    add("--only", action="append", metavar="TEXT", help="only rows whose name contains TEXT; may be repeated")
    add("--core", action="append", choices=list(model.CORES), help="only this core; may be repeated")
    add("--target", action="append", help="only this target; may be repeated")
    add("--profile", action="store_true", help="count our instructions by routine, instead of modelling")
    add("--markdown", action="store_true", help="print the table as Markdown")
    add("--json", type=Path, metavar="FILE", help="also write the figures to FILE")
    add("--record", action="store_true", help="also put the figures in docs/figures.md")
    return parser


class _Modeller:
    def __init__(self, scratch: Path, cores: Sequence[str]) -> None:
        self._scratch, self._cores = scratch, cores
        self._built: dict[str, Built] = {}

    def figures(self, row: ArmRow, codes: Sequence[Code]) -> Iterator[results.Figure]:
        """One for each core."""
        ours = {code.target: job for code in codes if (job := row.job(code))}
        if not ours:
            return
        jobs, name = [*ours.values(), *row.peers], row.peers[0].name if row.peers else ""
        programs = list(map(self._program, jobs))
        if len(set(map(model.answer, programs))) > 1:
            raise UserError("", row.name, f"its answer differs from {name}'s, so it is not timed")
        costs = [model.cycles(program, self._cores) for program in programs]
        for core in self._cores:
            each = [cost[core] / job.units for cost, job in zip(costs, jobs, strict=True)]
            own, peer = dict(zip(ours, each, strict=False)), min(each[len(ours) :], default=None)
            goal = row.goals and row.goals[list(model.CORES).index(core)]
            yield results.Figure(row.name, row.unit, core, own, name, peer, goal)

    def profiles(self, row: ArmRow, codes: Sequence[Code]) -> Iterator[report.Table]:
        for code in codes:
            if job := row.job(code):
                yield profile(f"{row.name} on {code.target}", self._program(job))

    def _program(self, job: Job) -> Path:
        for library in job.libraries:
            if library.name not in self._built:
                self._built[library.name] = library.build(Path(tempfile.mkdtemp(dir=self._scratch)))
        return model.build(Workshop(self._scratch, self._built), job)


def _command(options: argparse.Namespace) -> str:
    names = ("only", "core", "target")
    flags = ["--arm", *(f"--{name} {value}" for name in names for value in getattr(options, name) or ())]
    return f"make bench PRIME={shlex.quote(options.prime)} BENCH_FLAGS={shlex.quote(' '.join(flags))}"


def _benchmark(options: argparse.Namespace) -> None:
    if options.profile and (options.json or options.record):
        raise UserError("", "--profile", "gives no figures for --json or --record")
    if options.record and (options.name or options.out or not is_shipped(options.prime)):
        raise UserError("", "--record", "is for a shipped spec's own rows, from its folder in out/")
    folder = read_folder(Request(options.prime, options.name, options.out), model.cross_compiler)
    codes: Mapping[str, Code] = {code.target: code for code in folder.codes}
    present = [name for name in codes if target_named(name).architecture == "aarch64"]
    if not present:
        raise UserError(str(folder.path), "", "has no ARM target; generate it with --target neon,aarch64")
    for target in options.target or ():
        if target not in present:
            raise UserError(str(folder.path), "", f"has no ARM target {target!r}, only {', '.join(present)}")
    arm = [codes[name] for name in present if name in (options.target or present)]
    every = list(arm_rows(folder.spec, codes))
    rows = [r for r in every if (any(text in r.name for text in options.only) if options.only else r.goals)]
    with tempfile.TemporaryDirectory(prefix="lanegen-bench-") as scratch:
        modeller = _Modeller(Path(scratch), options.core or list(model.CORES))
        figures = [] if options.profile else [each for row in rows for each in modeller.figures(row, arm)]
        tables = [each for row in rows for each in modeller.profiles(row, arm)] if options.profile else []
    for (name, parts), core in product(MEANS.items(), model.CORES):
        found = [each for each in figures if each.row in parts and each.core == core]
        figures += [results.mean(name, found)] if len(found) == len(parts) else []
    tables += [results.table(figures)] if figures else []
    if not tables:
        names = ", ".join(row.name for row in every) or "none"
        raise UserError(str(folder.path), "", f"no row matches; --only may name these for ARM: {names}")
    print("\n\n".join(map(report.as_markdown if options.markdown else report.as_text, tables)))
    records = list(map(results.record, figures))
    if options.json:
        options.json.write_text(report.as_json(folder.spec.name, records))
    if options.record:
        record_run(PAGE, folder.spec.name, _command(options), records)


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(lambda: _benchmark(_parser().parse_args(arguments)))


if __name__ == "__main__":
    sys.exit(main())
