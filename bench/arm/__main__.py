"""The command line: `python -m bench.arm PRIME`."""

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
from .rows import ArmRow, arm_rows


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench.arm", description="Model a folder's ARM targets against their peers."
    )
    add = parser.add_argument
    add("prime", metavar="PRIME", help="a shipped spec's name, or the folder that `lanegen gen` wrote for it")
    add("--out", help="the folder that holds NAME/ (default: out)")
    add("--only", action="append", metavar="TEXT", help="only rows whose name contains TEXT; may be repeated")
    add("--core", action="append", choices=list(model.CORES), help="only this core; may be repeated")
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

    def _program(self, job: Job) -> Path:
        for library in job.libraries:
            if library.name not in self._built:
                self._built[library.name] = library.build(Path(tempfile.mkdtemp(dir=self._scratch)))
        return model.build(Workshop(self._scratch, self._built), job)


def _table(options: argparse.Namespace) -> report.Table:
    folder = read_folder(Request(options.prime, None, options.out), model.cross_compiler)
    codes: Mapping[str, Code] = {code.target: code for code in folder.codes}
    arm = [code for code in folder.codes if target_named(code.target).architecture == "aarch64"]
    if not arm:
        raise UserError(str(folder.path), "", "has no ARM target; generate it with --target neon,aarch64")
    rows = [row for row in arm_rows(folder.spec, codes) if any(t in row.name for t in options.only or [""])]
    with tempfile.TemporaryDirectory(prefix="lanegen-bench-") as scratch:
        modeller = _Modeller(Path(scratch), options.core or list(model.CORES))
        lines = tuple(line for row in rows for line in modeller.lines(row, arm))
    if not lines:
        raise UserError(str(folder.path), "", "no row matches; docs/arm.md lists them")
    numeric = (*(code.target for code in arm), "Its cycles", "Ratio", "Goal")
    caption = f"Cycles, modelled by llvm-mca {model.LLVM_VERSION}"
    return report.Table(caption, ("Row", "Core", "Peer", *numeric, ""), lines, frozenset(numeric))


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        table = _table(options)
    except UserError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    print(report.as_markdown(table) if options.markdown else report.as_text(table))
    return 0


if __name__ == "__main__":
    sys.exit(main())
