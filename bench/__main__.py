"""The command line: `python -m bench PRIME`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from lanegen.gen.errors import UserError
from lanegen.job import Request

from . import report
from .estimates import estimate_record, estimate_tables, estimated_rows, read_estimates
from .folder import Folder, read_folder
from .host import read_host
from .ours import own_rows
from .peers import with_peers
from .rows import Row
from .runner import Settings, is_modelled, run_rows

MAX_SECONDS = 600


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench", description="Time a folder that `lanegen gen` wrote against its peers."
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
    add("--seconds", type=float, default=0.5, help="how long to time each measured row (default: 0.5)")
    add("--estimates", action="store_true", help="compare the generator's cycle estimates with the figures")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    add("--json", type=Path, metavar="FILE", help="also write the figures to FILE")
    return parser


def _rows(folder: Folder, targets: Sequence[str] | None) -> list[Row]:
    present = [code.target for code in folder.codes]
    for target in targets or ():
        if target not in present:
            raise UserError(str(folder.path), "", f"has no target {target!r}, only {', '.join(present)}")
    codes = [code for code in folder.codes if not targets or code.target in targets]
    return [row for code in codes for row in with_peers(folder.spec, code, own_rows(folder.spec, code))]


def _chosen(rows: Sequence[Row], options: argparse.Namespace, settings: Settings) -> list[Row]:
    chosen = [
        row
        for row in rows
        if any(text in row.title for text in options.only or [""])
        and not (options.goals and row.goal is None)
        and not (options.measured and is_modelled(row, settings))
    ]
    if not chosen:
        examples = ", ".join(row.title for row in rows[:3])
        raise UserError("", "", f"no row matches these options; rows have names such as {examples}")
    return chosen


def _benchmark(options: argparse.Namespace) -> None:
    if not 0 <= options.seconds <= MAX_SECONDS:
        raise UserError("", "--seconds", f"must be from 0 to {MAX_SECONDS}")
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
        tables = report.tables(results)
        records = [report.record(result) for result in results]
    print("\n\n".join(map(report.as_markdown if options.markdown else report.as_text, tables)))
    if options.json:
        options.json.write_text(report.as_json(folder.spec.name, records))


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        _benchmark(_parser().parse_args(arguments))
    except UserError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(
            f"bench: {UserError(str(error.filename or ''), '', error.strerror or str(error))}",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
