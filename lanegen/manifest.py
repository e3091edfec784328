"""`manifest.json`: a folder's record of what was written, and how to write it again."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from . import __version__
from .gen.digest import digest
from .gen.errors import UserError
from .gen.schedule.compact import compact, expand
from .gen.schedule.model import Schedule
from .gen.spec.model import Spec

FORMAT = 2
MANIFEST = "manifest.json"
SPEC = "spec.toml"
SCHEDULES = "schedules"

# Down to a file, a function or type, and a kernel.
_DEPTHS = {"files": 1, "targets": 3, "schedules": 2}


@dataclass(frozen=True)
class Settings:
    """The options of a run that shape its output. `shipped` is the name of a shipped spec."""

    shipped: str | None = None
    targets: tuple[str, ...] = ()
    radix: float | None = None
    layout: str | None = None
    only: tuple[str, ...] = ()
    wipe: bool = False
    nasm: bool = False
    packages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Manifest:
    """`schedules` are the shipped ones that the run replayed, which have no file in the folder."""

    version: str
    name: str
    prefix: str
    settings: Settings
    files: Mapping[str, str]
    targets: tuple[str, ...]
    schedules: Mapping[str, Schedule]


def format_manifest(
    spec: Spec,
    prefix: str,
    settings: Settings,
    files: Mapping[str, bytes],
    contracts: Mapping[str, Any],
    schedules: Mapping[str, Schedule],
) -> bytes:
    document = {
        "format": FORMAT,
        "version": __version__,
        "name": spec.name,
        "id": spec.id,
        "prefix": prefix,
        "spec": SPEC,
        "options": asdict(settings),
        "files": {name: digest(files[name]) for name in sorted(files)},
        "targets": contracts,
        "schedules": compact(schedules),
    }
    entries = (f'"{key}": ' + _laid_out(value, _DEPTHS.get(key, 0), "\t") for key, value in document.items())
    return (_bracketed("{}", entries, "") + "\n").encode()


def _laid_out(value: object, depth: int, indent: str) -> str:
    """JSON with a line for each entry down to `depth`, which keeps it small and its diffs local."""
    if not (depth and value and isinstance(value, dict | list)):
        return json.dumps(value, separators=(",", ":"))
    inner = indent + "\t"
    if isinstance(value, list):
        return _bracketed("[]", (_laid_out(item, depth - 1, inner) for item in value), indent)
    return _bracketed(
        "{}", (f"{json.dumps(k)}: {_laid_out(v, depth - 1, inner)}" for k, v in value.items()), indent
    )


def _bracketed(brackets: str, entries: Iterable[str], indent: str) -> str:
    lines = ",\n".join(f"{indent}\t{entry}" for entry in entries)
    return f"{brackets[0]}\n{lines}\n{indent}{brackets[1]}"


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    if not os.path.lexists(path):
        return None
    if not path.is_file():
        raise _foreign(str(path))
    return parse_manifest(path.read_bytes(), str(path))


def parse_manifest(data: bytes, file: str) -> Manifest:
    """Folders travel between people, so nothing in a manifest is taken on trust."""
    try:
        document = json.loads(data)
        stated = _typed(document["format"], int)
        if stated > FORMAT and "prefix" in document:
            cause = f"{stated} is newer than this lanegen reads ({FORMAT}); upgrade lanegen"
            raise UserError(file, "format", cause)
        options = _typed(document["options"], dict)
        settings = Settings(
            shipped=_typed(options.get("shipped"), str, type(None)),
            targets=_strings(options.get("targets", [])),
            radix=_typed(options.get("radix"), int, float, type(None)),
            layout=_typed(options.get("layout"), str, type(None)),
            only=_strings(options.get("only", [])),
            wipe=_typed(options.get("wipe", False), bool),
            nasm=_typed(options.get("nasm", False), bool),
            packages=_strings(options.get("packages", [])),
        )
        schedules = _typed(document.get("schedules", {}), dict)
        return Manifest(
            version=_typed(document["version"], str),
            name=_typed(document["name"], str),
            prefix=_typed(document["prefix"], str),
            settings=settings,
            files={name: _typed(sha, str) for name, sha in _typed(document["files"], dict).items()},
            targets=tuple(_typed(document["targets"], dict)),
            schedules=expand(schedules, file),
        )
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise _foreign(file) from None


def _typed(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError(value)
    return value


def _strings(value: object) -> tuple[str, ...]:
    return tuple(_typed(item, str) for item in _typed(value, list))


def _foreign(file: str) -> UserError:
    return UserError(file, "", "is damaged, or is not lanegen's; restore it, or generate into another folder")
