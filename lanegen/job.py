"""From a command's arguments to the spec, the options and the folder that they mean."""

import os
import re
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

from .gen.digest import digest, same_text
from .gen.errors import UserError
from .gen.request import PACKAGES, Options
from .gen.spec.load import is_shipped, load_spec
from .gen.spec.model import Spec
from .manifest import MANIFEST, SPEC, Manifest, Settings, read_manifest

DEFAULT_OUT = "out"
MAX_PREFIX = 100


@dataclass(frozen=True)
class Request:
    """What was typed. `source` is a prime, a shipped spec's name, a spec file or a generated folder."""

    source: str
    name: str | None = None
    out: str | None = None
    prefix: str | None = None
    settings: Settings = Settings()  # noqa: RUF009
    reschedule: bool = False


@dataclass(frozen=True)
class Job:
    """`earlier` is the folder's present manifest. A job is `standalone` if the folder is its only input."""

    spec: Spec
    spec_text: bytes
    settings: Settings
    options: Options
    folder: Path
    earlier: Manifest | None
    standalone: bool


def plan(request: Request) -> Job:
    standalone = names_folder(request.source)
    if standalone:
        folder = source_folder(request)
        earlier = require_manifest(folder)
        spec, settings = _reload(request, folder, earlier)
        prefix = earlier.prefix if request.prefix is None else request.prefix
    else:
        spec = load(request.source, request.name, request.settings)
        folder = out_folder(request, spec.name)
        settings = replace(request.settings, shipped=_shipped_name(request, spec))
        prefix = _default_prefix(spec) if request.prefix is None else request.prefix
    _require_identifiers(prefix, settings)
    for package in set(settings.packages).difference(PACKAGES):
        raise UserError("", "--package", f"{package[:40]!r} is neither {' nor '.join(PACKAGES)}")
    if settings.targets:
        settings = replace(settings, targets=tuple(name for name in spec.radices if name in settings.targets))

    found = read_manifest(folder)
    own_spec = standalone or (os.path.isfile(request.source) and _same(Path(request.source), folder / SPEC))
    if own_spec and found:
        # The folder's spec has the last run's pins written in.
        pins = found.settings
        settings = replace(
            settings, radix=settings.radix or pins.radix, layout=settings.layout or pins.layout
        )
    text = _own_spec_text(spec, folder, found) if own_spec else spec.resolved.encode()
    options = Options(
        prefix=prefix,
        command=_command(spec, prefix, settings),
        nasm=settings.nasm,
        reschedule=request.reschedule,
        wipe=settings.wipe,
        only=settings.only,
        packages=settings.packages,
    )
    return Job(spec, text, settings, options, folder, found, standalone)


def load(source: str, name: str | None, settings: Settings) -> Spec:
    return load_spec(
        source, name=name, targets=settings.targets, radix=settings.radix, layout=settings.layout
    )


def locate(request: Request) -> Path:
    """The folder that an earlier run wrote for this request. The bare name of one will do."""
    if names_folder(request.source):
        return source_folder(request)
    named = out_folder(request, request.name or request.source)
    if re.fullmatch(r"[\w-]{1,100}", request.name or request.source) and (named / MANIFEST).is_file():
        return named
    return out_folder(request, load_spec(request.source, name=request.name).name)


def names_folder(source: str) -> bool:
    """A shipped spec's name wins over a folder of that name, which `./NAME` reaches."""
    return os.path.isdir(source) and not is_shipped(source)


def source_folder(request: Request) -> Path:
    for flag, value in (("--name", request.name), ("--out", request.out)):
        if value is not None:
            cause = f"does not apply to a generated folder; give {Path(request.source) / SPEC} instead"
            raise UserError("", flag, cause)
    return Path(request.source)


def out_folder(request: Request, name: str) -> Path:
    return Path(os.path.expanduser(request.out or DEFAULT_OUT)) / name


def require_manifest(folder: Path) -> Manifest:
    manifest = read_manifest(folder)
    if manifest is None:
        raise UserError(
            str(folder), "", f"is not a generated folder (no {MANIFEST}); `lanegen gen` makes one"
        )
    return manifest


def _reload(request: Request, folder: Path, earlier: Manifest) -> tuple[Spec, Settings]:
    """A folder's spec and settings, with what was typed laid over them."""
    typed, recorded, path = request.settings, earlier.settings, folder / SPEC
    if not path.is_file():
        raise UserError(str(path), "", "is missing; restore it, or generate from the prime or spec again")
    spec = load(str(path), None, typed)
    for target in typed.targets:
        if target not in earlier.targets:
            cause = f"its {SPEC} has no layouts for {target}; generate from the original prime or spec"
            raise UserError(str(folder), "--target", cause)
    intact = digest(path.read_bytes()) == earlier.files.get(SPEC)
    unchanged = intact and not (typed.targets or typed.radix or typed.layout)
    return spec, Settings(
        shipped=recorded.shipped if unchanged else None,
        targets=typed.targets or recorded.targets,
        radix=typed.radix or recorded.radix,
        layout=typed.layout or recorded.layout,
        only=typed.only or recorded.only,
        wipe=typed.wipe or recorded.wipe,
        nasm=typed.nasm or recorded.nasm,
        packages=tuple(sorted({*typed.packages, *recorded.packages})),
    )


def _shipped_name(request: Request, spec: Spec) -> str | None:
    if not is_shipped(request.source):
        return None
    return spec.name if request.name is None else load_spec(request.source).name


def _own_spec_text(spec: Spec, folder: Path, earlier: Manifest | None) -> bytes:
    """The input is the very file that the run writes, so whatever a person put in it must survive."""
    path = folder / SPEC
    text, resolved = path.read_bytes(), spec.resolved.encode()
    listed = earlier.files.get(SPEC) if earlier else None
    if listed and tomllib.loads(text.decode("utf-8-sig")) == tomllib.loads(spec.resolved):
        return text
    if not same_text(text, resolved) and digest(text) != listed:
        cause = (
            "the resolved spec would be written over this one; move it out of the folder and give that path"
        )
        raise UserError(str(path), "", cause)
    return resolved


def _same(first: Path, second: Path) -> bool:
    return second.exists() and first.samefile(second)


def _default_prefix(spec: Spec) -> str:
    return f"lg_{spec.id}"


def _require_identifiers(prefix: str, settings: Settings) -> None:
    """These words go into C, assembly and comments, and may come from a stranger's manifest."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", prefix):
        cause = f"{prefix[:40]!r} is not a C identifier: use letters, digits and _, and no digit first"
        raise UserError("", "--prefix", cause)
    if len(prefix) > MAX_PREFIX:
        raise UserError("", "--prefix", f"is longer than {MAX_PREFIX} characters")
    words = [("--only", word) for word in settings.only]
    for key, word in (*words, ("--layout", settings.layout), ("shipped", settings.shipped)):
        if word is not None and not re.fullmatch(r"[\w-]+", word):
            raise UserError("", key, f"{word[:40]!r} is not a name")


def _command(spec: Spec, prefix: str, settings: Settings) -> str:
    """A command that gives these bytes. Only a shipped spec can be named without a path."""
    words = ["lanegen gen", settings.shipped or SPEC]
    if settings.shipped:
        pins = {
            "--name": spec.name if spec.name != settings.shipped else None,
            "--target": ",".join(settings.targets),
            "--radix": settings.radix,
            "--layout": settings.layout,
        }
        words += [f"{flag} {value}" for flag, value in pins.items() if value]
    if prefix != _default_prefix(spec):
        words.append(f"--prefix {prefix}")
    if settings.only:
        words.append(f"--only {','.join(settings.only)}")
    if settings.wipe:
        words.append("--wipe")
    return " ".join(words)
