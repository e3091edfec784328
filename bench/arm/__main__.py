"""The command line: `python -m bench --arm PRIME`, or `python -m bench.arm PRIME`."""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lanegen.gen.errors import UserError
from lanegen.gen.target import target_named
from lanegen.job import Request

from .. import report
from ..folder import Code, read_folder
from ..program import Workshop
from ..rows import Built, Job
from . import model
from .profile import profile
from .rows import ArmRow, arm_rows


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
    return parser


class _Modeller:
    def __init__(self, scratch: Path, cores: Sequence[str]) -> None:
        self._scratch, self._cores = scratch, cores
        self._built: dict[str, Built] = {}

    def lines(self, row: ArmRow, codes: Sequence[Code]) -> Iterator[tuple[str, ...]]:
        """One for each core."""
        ours = {code.target: job for code in codes if (job := row.job(code))}
        if not ours:
            return
        jobs = [*ours.values(), *row.peers]
        programs = list(map(self._program, jobs))
        if len(set(map(model.answer, programs))) > 1:
            raise UserError(
                "", row.name, f"its answer differs from {row.peers[0].name}'s, so it is not timed"
            )
        costs = [model.cycles(program, self._cores) for program in programs]
        for core in self._cores:
            each = [cost[core] / job.units for cost, job in zip(costs, jobs, strict=True)]
            own, peer = dict(zip(ours, each, strict=False)), min(each[len(ours) :])
            ratio, goal = peer / min(own.values()), row.goals[list(model.CORES).index(core)]
            figures = map(report.number, (*(own.get(code.target) for code in codes), peer))
            verdict = report.VERDICTS[ratio >= goal]
            yield row.name, core, row.peers[0].name, *figures, f"{ratio:.2f}x", f"{goal:g}x", verdict

    def profiles(self, row: ArmRow, codes: Sequence[Code]) -> Iterator[report.Table]:
        for code in codes:
            if job := row.job(code):
                yield profile(f"{row.name} on {code.target}", self._program(job))

    def _program(self, job: Job) -> Path:
        for library in job.libraries:
            if library.name not in self._built:
                self._built[library.name] = library.build(Path(tempfile.mkdtemp(dir=self._scratch)))
        return model.build(Workshop(self._scratch, self._built), job)


def _tables(options: argparse.Namespace) -> list[report.Table]:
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
    rows = [row for row in every if any(text in row.name for text in options.only or [""])]
    with tempfile.TemporaryDirectory(prefix="lanegen-bench-") as scratch:
        modeller = _Modeller(Path(scratch), options.core or list(model.CORES))
        if options.profile:
            tables = [table for row in rows for table in modeller.profiles(row, arm)]
        else:
            lines = tuple(line for row in rows for line in modeller.lines(row, arm))
            numeric = (*(code.target for code in arm), "Its cycles", "Ratio", "Goal")
            caption = f"Cycles, modelled by llvm-mca {model.LLVM_VERSION}"
            header = ("Row", "Core", "Peer", *numeric, "")
            tables = [report.Table(caption, header, lines, frozenset(numeric))] if lines else []
    if not tables:
        names = ", ".join(row.name for row in every) or "none"
        raise UserError(str(folder.path), "", f"no row matches; for ARM it has {names}")
    return tables


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        tables = _tables(options)
    except UserError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print("\n\n".join(map(report.as_markdown if options.markdown else report.as_text, tables)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
