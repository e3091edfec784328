"""Reads one file of a spec as TOML, within the limits, and says what is wrong with one that is not."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import specs
from .integers import describe
from .limits import MAX_KEY_PARTS, MAX_SPEC_BYTES
from .place import Place, shorten, string, table

FORMAT = 1
SHIPPED = Path(specs.__file__).parent
# Not a bare path, which a user's own library could have too.
LIBRARY_LABEL = "lanegen's specs/"

SECTIONS = ("constants", "fields", "formulas", "programs", "procedures", "extensions", "answers")
ROOT_TABLES = ("ring", "polynomial")
_KEYS = ("format", "name", "description", "license", "use", "targets", "for_each", *ROOT_TABLES, *SECTIONS)
# For a line that is not TOML.
_HINTS = (
    (r"\r", "its lines end in CR alone; save the file with LF or CRLF"),
    (r"\A: ```", "delete the lines of ``` round the spec"),
    (r"(?![ \t])\s|[\u200b\ufeff]", "type a plain space in place of the special one"),
    (r"[\u2018\u2019\u201c\u201d]", 'type straight quotes (") in place of curly ones'),
    (r"\A[^\"']*=[^\"']*[*^+][^\"']*\Z", "an expression goes in quotes"),
)


@dataclass(frozen=True)
class Source:
    """One file. `label` is what messages call it; `path` is None for a bare prime."""

    label: str
    path: Path | None
    keys: Mapping[str, Any]
    size: int = 0


def toml_files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_shipped(path: Path) -> Source:
    return read_source(path, ("specs/" if path.parent == SHIPPED else f"{LIBRARY_LABEL}lib/") + path.name)


def read_source(path: Path, label: str) -> Source:
    place = Place(label)
    data = _read_bytes(path, place)
    keys = _decode(data, place)
    version = keys.get("format")
    if type(version) is not int or version < 1:
        problem = "this key is missing" if version is None else "expected a version number, with no quotes"
        raise place.at("format").error(f"{problem}; begin the file with format = {FORMAT}")
    if version > FORMAT:
        raise place.at("format").error(
            f"format {describe(version)} needs a newer lanegen; this one reads format {FORMAT}"
        )
    _check_placement(keys, place)
    table(keys, place, _KEYS)
    string(keys.get("description", ""), place.at("description"))
    return Source(label, path.resolve(), keys, len(data))


def _check_placement(keys: Mapping[str, Any], place: Place) -> None:
    """The usual first mistakes, for which a message about an unknown key or a wrong type would not help."""
    for key in sorted(keys.keys() & {"prime", "modulus"}):
        raise place.at(key).error('the prime goes under [fields], as fp = { modulus = "..." }')
    for section, entries in keys.items():
        if section != "for_each" and isinstance(entries, dict) and isinstance(entries.get("use"), list):
            raise place.at(section).at("use").error("move this line above the first [table]")


def check_size(size: int, place: Place) -> None:
    if size > MAX_SPEC_BYTES:
        raise place.error(f"the spec, with its libraries, is larger than {MAX_SPEC_BYTES // 1024} KiB")


def _read_bytes(path: Path, place: Place) -> bytes:
    if os.path.isdir(path):
        raise place.error("this is a folder, not a spec file")
    # Opening a pipe or a device could wait for ever.
    if not os.path.isfile(path):
        raise place.error("this is not a regular file" if os.path.exists(path) else "there is no such file")
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_SPEC_BYTES + 1)
    except OSError as error:
        raise place.error(f"cannot read the file: {error.strerror}") from None
    check_size(len(data), place)
    return data


def _decode(data: bytes, place: Place) -> dict[str, Any]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise place.on_line(line).error("this is not UTF-8 text; save the file as UTF-8") from None
    check_keys(text, place)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The line itself, since a message shows what an editor hides, such as a no-break space.
        where = re.search(r"at line (\d+), column \d+\)$", str(error))
        culprit = ": " + shorten(text.split("\n")[int(where[1]) - 1].strip(" \r")) if where else ""
        hint = next((f"; {hint}" for pattern, hint in _HINTS if re.search(pattern, culprit)), "")
        raise place.error(f"invalid TOML: {str(error)[-200:]}{culprit}{hint}") from None
    except ValueError:
        raise place.error("a decimal number has too many digits") from None
    except RecursionError:
        raise place.error("tables or lists are nested too deeply") from None


def check_keys(text: str, place: Place) -> None:
    """tomllib takes quadratic time and memory in the parts of a dotted key."""
    for number, line in enumerate(text.split("\n"), 1):
        if len(re.findall(r"""\.[ \t]*[\w"'-]""", line)) > MAX_KEY_PARTS:
            raise place.on_line(number).error(f"a line has more than {MAX_KEY_PARTS} parts between dots")
