"""The command line's grammar."""

import argparse
import math
import re
from collections.abc import Sequence
from typing import NoReturn

from . import __version__
from .gen.errors import UserError, did_you_mean
from .gen.target import TARGETS

_SOURCE = "a prime ('2^255 - 19', hex or decimal), a shipped spec's name, a spec file, or a generated folder"

# argparse takes `-19 + 2^255` for an option. No real argument can hold a NUL, so one hides the sign.
_SHIELD = "\0"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError("", "", f"{message.replace(_SHIELD, '')}; see `{self.prog} --help`")


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser, commands = _parsers()
    if words and not words[0].startswith("-") and words[0] not in commands:
        cause = f"{words[0][:40]!r} is not one of {', '.join(commands)}{did_you_mean(words[0], commands)}"
        raise UserError("", "command", cause)
    shielded = [_SHIELD + word if re.match(r"-+[^-A-Za-z]", word) else word for word in words]
    arguments, extra = parser.parse_known_args(shielded)
    if extra:
        command, word = commands[arguments.command], extra[0].partition("=")[0]
        if word.startswith("--"):
            flags = re.findall(r"--[a-z-]+", command.format_usage())
            raise UserError("", word, f"is not an option of `{command.prog}`{did_you_mean(word, flags)}")
        command.error(f"unexpected {' '.join(extra)[:60]} (a prime or path with spaces needs quotes)")
    return arguments


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    description = "Generates checked, vectorized assembly for cryptographic arithmetic."
    parser = _Parser(prog="lanegen", description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"lanegen {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    commands = {}
    for name, summary, fill in (
        ("gen", "generate a folder of code, run it against SymPy, and publish it", _gen),
        ("check", "assemble a generated folder and run it against SymPy", _check),
        ("prove", "prove a generated folder's assembly right for all inputs, and constant-time", _prove),
        ("tune", "search for faster schedules, and generate the folder with them", _tune),
        ("show", "print a level of the pipeline", _show),
        ("list", "list the shipped specs", None),
        ("diff", "compare the schedules in files, folders or git revisions", _diff),
    ):
        commands[name] = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if fill:
            fill(commands[name])
    return parser, commands


def _place(parser: _Parser) -> None:
    add = parser.add_argument
    add("--name", type=_text, help="the folder's name, and the ID in file and function names")
    add("--out", type=_text, metavar="DIR", help="the folder is DIR/NAME (default: out)")
    add("--target", type=_list, action="extend", metavar="LIST", help=f"some of {','.join(TARGETS)}")


def _common(parser: _Parser) -> None:
    add = parser.add_argument
    add("source", type=_text, metavar="PRIME", help=_SOURCE)
    _place(parser)
    add("--radix", type=_bits, metavar="BITS", help="bits in a limb (default: the spec's, or chosen)")
    add("--layout", type=_text, help="pin the formulas that it can apply to, such as 4x2")
    add("--prefix", type=_text, help="replaces lg_ID in every symbol")


def _shaping(parser: _Parser) -> None:
    add = parser.add_argument
    add("--only", type=_list, action="extend", metavar="LIST", help="these operations, such as fp_mul")
    add("--wipe", action="store_true", help="every function clears what it used, even a lane kernel")
    add("--reschedule", action="store_true", help="make new decisions for kernels whose schedule is stale")


def _packaging(parser: _Parser) -> None:
    also = "rust, go or both: the folder is also a crate, or a module"
    parser.add_argument("--package", type=_list, action="extend", metavar="LIST", help=also)


def _gen(parser: _Parser) -> None:
    _common(parser)
    _shaping(parser)
    _packaging(parser)
    add = parser.add_argument
    add("--syntax", type=_syntax, metavar="{gas,nasm}", help="nasm also writes .asm files")
    add("--check", action="store_true", help="write nothing; exit 1 if the folder is stale or edited")
    add("--no-run", action="store_true", help="publish without assembling or running")


def _check(parser: _Parser) -> None:
    _common(parser)
    add = parser.add_argument
    add("--launcher", type=_text, metavar="COMMAND", help="run the code behind it, such as 'sde64 -icx --'")
    add("--seed", type=_whole, default=0, metavar="N", help="seed of the random inputs (default: 0)")
    add("--effort", type=_positive, default=1, metavar="N", help="multiplies the number of inputs")


def _prove(parser: _Parser) -> None:
    _common(parser)
    add = parser.add_argument
    add("--only", type=_list, action="extend", metavar="LIST", help="only names that contain one of these")
    add("--claim", choices=("results", "time", "conventions"), help="only this one of the three claims")
    add("--no-run", action="store_true", help="do not run the code in search of a failing input")
    add("--budget", type=_positive, metavar="SECONDS", help="for each claim about a function (default: 120)")


def _tune(parser: _Parser) -> None:
    _common(parser)
    _shaping(parser)
    _packaging(parser)
    add = parser.add_argument
    add(
        "--budget",
        type=_positive,
        default=600,
        metavar="SECONDS",
        help="no trial starts later (default: 600)",
    )
    add(
        "--function", type=_list, action="extend", metavar="LIST", help="only names that contain one of these"
    )


def _show(parser: _Parser) -> None:
    _common(parser)
    _shaping(parser)
    levels = "spec, field, rounds, lanes (the default), limbs, counts, machine or text"
    parser.add_argument("--level", type=_text, default="lanes", help=levels)
    parser.add_argument("--function", type=_text, metavar="NAME", help="one formula or kernel")


def _diff(parser: _Parser) -> None:
    add = parser.add_argument
    add("old", type=_text, metavar="OLD", help="a schedule file, a folder, REVISION or REVISION:PATH")
    add("new", type=_text, metavar="NEW", nargs="?", help="likewise (default: the working tree)")
    add("--prime", type=_text, help="compare only this prime's or spec's folder")
    _place(parser)
    add("--json", action="store_true", help="print JSON")
    gate = "exit 1 only if some kernel's estimated cycles grew by more than this"
    add("--fail-on-regression", type=_percent, metavar="PERCENT", help=gate)


def _text(word: str) -> str:
    if not word.strip():
        raise argparse.ArgumentTypeError("is empty")
    return word.removeprefix(_SHIELD)


def _list(word: str) -> list[str]:
    return _text(_text(word).replace(",", " ")).split()


def _syntax(word: str) -> str:
    if word.lower() not in ("gas", "nasm"):
        raise argparse.ArgumentTypeError(f"{_text(word)[:40]!r} is neither gas nor nasm")
    return word.lower()


def _whole(word: str) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,20}\s*", word):
        raise argparse.ArgumentTypeError(f"{_text(word)[:40]!r} is not a whole number")
    return int(word)


def _bits(word: str) -> float:
    if re.fullmatch(r"\s*[0-9]{1,3}\.[0-9]{1,12}\s*", word):
        return float(word) if float(word) % 1 else int(float(word))
    if not re.fullmatch(r"\s*[0-9]{1,20}\s*", word):
        raise argparse.ArgumentTypeError(f"{_text(word)[:40]!r} is not a number of bits, such as 28 or 25.5")
    return int(word)


def _positive(word: str) -> int:
    if _whole(word) == 0:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(word)


def _percent(word: str) -> float:
    try:
        percent = float(word.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise argparse.ArgumentTypeError(f"{_text(word)[:40]!r} is not a percentage of 0 or more")
    return percent
