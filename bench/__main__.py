"""The command line: `python -m bench PRIME`."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import is_shipped
from lanegen.job import Request

from . import report
from .arm.__main__ import main as model_arm
from .estimates import estimate_record, estimate_tables, estimated_rows, read_estimates
from .figures import PAGE, record_run
from .folder import Folder, read_folder
from .host import read_host
from .messages.run import sweep_messages
from .ours import own_rows
from .peers import computed_results, with_peers
from .rows import Row
from .runner import Settings, is_modelled, run_rows
from .tools import run_command

DEFAULT_SECONDS, MAX_SECONDS = 0.5, 600


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Time a folder that `lanegen gen` wrote against its peers.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("prime", metavar="PRIME", help="what `lanegen gen` was given, or the folder that it wrote")
    add("--name", help="the name that `lanegen gen` was given, if any")
    add("--out", help="the folder that holds NAME/ (default: out)")
    add("--only", action="append", metavar="TEXT", help="only rows whose name contains TEXT; may be repeated")
    add("--target", action="append", help="only this target; may be repeated")
    add("--goals", action="store_true", help="only rows that have a goal")
    how = parser.add_mutually_exclusive_group().add_argument
    how("--measured", action="store_true", help="leave out the rows that this CPU cannot run")
    how("--model", action="store_true", help="model the IFMA rows even if this CPU has IFMA")
    how(
        "--arm",
        action="store_true",
        help="model the ARM targets instead; with it, --help lists their options",
    )
    add("--seconds", type=float, default=DEFAULT_SECONDS, help="for each measured row (default: 0.5)")
    add("--estimates", action="store_true", help="compare the generator's cycle estimates with the figures")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    add("--json", type=Path, metavar="FILE", help="also write the figures to FILE")
    add(
        "--record",
        action="store_true",
        help="also put the figures in docs/figures.md and its data",
    )
    return parser


def _rows(folder: Folder, targets: Sequence[str] | None) -> list[Row]:
    present = [code.target for code in folder.codes]
    for target in targets or ():
        if target not in present:
            raise UserError(str(folder.path), "", f"has no target {target!r}, only {', '.join(present)}")
    codes = [code for code in folder.x86_codes if not targets or code.target in targets]
    return [row for code in codes for row in with_peers(folder.spec, code, own_rows(folder.spec, code))]


def _named(options: argparse.Namespace, title: str, target: str) -> bool:
    return any(text in title for text in options.only or [""]) and target in (options.target or [target])


def _chosen(rows: Sequence[Row], options: argparse.Namespace, settings: Settings) -> list[Row]:
    return [
        row
        for row in rows
        if _named(options, row.title, row.target)
        and not (options.goals and row.goal is None)
        and not ((options.measured or row.long) and is_modelled(row, settings))
    ]


def _command(options: argparse.Namespace) -> str:
    flags = [f"--{name}" for name in ("goals", "measured", "model") if getattr(options, name)]
    flags += [f"--{name} {value}" for name in ("only", "target") for value in getattr(options, name) or ()]
    flags += [f"--seconds {options.seconds:g}"] * (options.seconds != DEFAULT_SECONDS)
    return f"make bench PRIME={shlex.quote(options.prime)} BENCH_FLAGS={shlex.quote(' '.join(flags))}"


def _benchmark(options: argparse.Namespace) -> None:
    if not 0 <= options.seconds <= MAX_SECONDS:
        raise UserError("", "--seconds", f"must be from 0 to {MAX_SECONDS}")
    if options.record and (options.estimates or options.name or options.out or not is_shipped(options.prime)):
        raise UserError("", "--record", "is for a shipped spec's own rows, from its folder in out/")
    settings = Settings(read_host(), options.seconds, options.model)
    folder = read_folder(Request(options.prime, options.name, options.out))
    rows = _rows(folder, options.target)
    if options.estimates:
        estimates = read_estimates(folder)
        results = run_rows(_chosen(estimated_rows(rows, estimates), options, settings), settings)
        tables = estimate_tables(results, estimates)
        records = [estimate_record(result, estimates) for result in results]
    else:
        results = run_rows(_chosen(rows, options, settings), settings)
        results += [] if options.measured else computed_results(folder, partial(_named, options))
        figures, lengths = sweep_messages(folder, partial(_named, options), settings, options)
        results += figures
        tables = lengths + report.tables(results)
        records = [report.record(result) for result in results]
    if not results:
        examples = ", ".join(row.title for row in rows[:3])
        raise UserError("", "", f"no row matches these options; rows have names such as {examples}")
    print("\n\n".join(map(report.as_markdown if options.markdown else report.as_text, tables)))
    if options.json:
        options.json.write_text(report.as_json(folder.spec.name, records))
    if options.record:
        record_run(PAGE, folder.spec.name, _command(options), records)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if "--arm" in arguments:
        return model_arm([each for each in arguments if each != "--arm"])
    return run_command(lambda: _benchmark(_parser().parse_args(arguments)))


if __name__ == "__main__":
    sys.exit(main())
