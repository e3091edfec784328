"""The entry point: runs a command, and turns each way it can end into a line and an exit status."""

import argparse
import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from types import FrameType
from typing import TYPE_CHECKING

from .gen.errors import UserError, one_line
from .usage import parse_arguments

if TYPE_CHECKING:
    from .job import Request

FAILED = 1
MISTAKE = 2
CLOSED_PIPE = 141


class _Stopped(BaseException):
    """Unwinds like Ctrl-C, so that scratch folders and child processes are cleaned up."""


def main(words: Sequence[str] | None = None) -> int:
    # A run keeps millions of small objects, which the default would search for cycles again and again.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with ExitStack() as handlers:
            for name in ("SIGTERM", "SIGHUP"):
                number = getattr(signal, name, None)
                if number and signal.getsignal(number) == signal.SIG_DFL:
                    handlers.callback(signal.signal, number, signal.signal(number, _stop))
            try:
                return _run_checked(parse_arguments(sys.argv[1:] if words is None else words))
            finally:
                if sys.stdout:
                    sys.stdout.flush()
    except UserError as error:
        return _fail(str(error), MISTAKE)
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)
    except _Stopped as stop:
        return _fail("terminated", 128 + int(stop.args[0]))
    except MemoryError:
        return _fail("out of memory", MISTAKE)
    except BrokenPipeError:
        _drop_unwritten_output()
        return CLOSED_PIPE
    except OSError as error:
        _drop_unwritten_output()
        # Every other write names its file.
        is_full = error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
        file = error.filename or ("standard output" if is_full else "")
        return _fail(str(UserError(str(file), "", error.strerror or str(error))), MISTAKE)


def _run_checked(arguments: argparse.Namespace) -> int:
    from .harness.errors import CheckFailure

    try:
        return _run(arguments)
    except CheckFailure as failure:
        print(f"lanegen: check failed: {failure}", file=sys.stderr)
        if arguments.command == "gen":
            print("lanegen: nothing was written; --no-run writes the code unchecked", file=sys.stderr)
        return FAILED


def _run(arguments: argparse.Namespace) -> int:
    match arguments.command:
        case "gen":
            from .commands import gen

            if arguments.check and arguments.reschedule:
                raise UserError("", "--check", "writes nothing, so it cannot go with --reschedule")
            if arguments.check:
                return gen.compare(_request(arguments))
            return gen.run(_request(arguments), run_code=not arguments.no_run)
        case "check":
            from .commands import check

            request = _request(arguments)
            return check.run(
                request, launcher=arguments.launcher, seed=arguments.seed, effort=arguments.effort
            )
        case "prove":
            from .commands import prove

            return prove.run(
                _request(arguments),
                claim=arguments.claim,
                run_code=not arguments.no_run,
                seconds=arguments.budget,
            )
        case "tune":
            from .commands import tune

            return tune.run(_request(arguments), seconds=arguments.budget, functions=arguments.function or ())
        case "show":
            from .commands import show

            return show.run(_request(arguments), level=arguments.level.lower(), function=arguments.function)
        case "diff":
            from .commands import diff

            return diff.run(
                arguments.old,
                arguments.new,
                prime=arguments.prime,
                name=arguments.name,
                out=arguments.out,
                targets=[target.lower() for target in arguments.target or ()],
                json_output=arguments.json,
                gate=arguments.fail_on_regression,
            )
        case _:
            from .commands import specs

            return specs.run()


def _request(arguments: argparse.Namespace) -> "Request":
    from .job import Request
    from .manifest import Settings

    given = vars(arguments)
    settings = Settings(
        targets=tuple(dict.fromkeys(target.lower() for target in arguments.target or ())),
        radix=arguments.radix,
        layout=arguments.layout and arguments.layout.strip().lower().replace("\N{MULTIPLICATION SIGN}", "x"),
        only=tuple(sorted(set(given.get("only") or ()))),
        wipe=given.get("wipe", False),
        nasm=given.get("syntax") == "nasm",
        packages=tuple(sorted({package.lower() for package in given.get("package") or ()})),
    )
    reschedule = given.get("reschedule", False)
    return Request(arguments.source, arguments.name, arguments.out, arguments.prefix, settings, reschedule)


def _stop(number: int, frame: FrameType | None) -> None:
    raise _Stopped(number)


def _fail(message: str, status: int) -> int:
    with suppress(OSError):
        print(f"lanegen: {one_line(message)}", file=sys.stderr)
    return status


def _drop_unwritten_output() -> None:
    """Python flushes once more as it exits, and would print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
