"""`lanegen check`: assemble and run a folder that is already there."""

import shlex
from dataclasses import replace
from pathlib import Path

from ..gen.errors import UserError
from ..gen.spec.load import is_shipped
from ..job import Request, load, locate, names_folder, require_manifest
from ..manifest import SPEC, Manifest
from ..terminal import progress


def run(request: Request, *, launcher: str | None, seed: int, effort: int) -> int:
    folder = existing_folder(request)
    try:
        words = shlex.split(launcher) if launcher else None
    except ValueError as error:
        raise UserError("", "--launcher", str(error).lower()) from None

    from ..harness.check import check_folder

    with progress("checking") as report:
        result = check_folder(
            folder,
            progress=report,
            launcher=words,
            targets=request.settings.targets,
            seed=seed,
            effort=effort,
        )
    print(*result.lines(), sep="\n")
    return 0


def existing_folder(request: Request) -> Path:
    """The folder that the request names, if it holds what the request describes."""
    folder = locate(request)
    manifest = require_manifest(folder)
    _require_options(request, folder, manifest)
    if not names_folder(request.source) and (is_shipped(request.source) or request.source != folder.name):
        _require_spec(request, folder, manifest)
    return folder


def _require_options(request: Request, folder: Path, manifest: Manifest) -> None:
    """A pass must not seem to vouch for code that the folder does not hold."""
    typed, recorded = request.settings, manifest.settings
    for flag, wanted, found in (
        ("--radix", typed.radix, recorded.radix),
        ("--layout", typed.layout, recorded.layout),
        ("--prefix", request.prefix, manifest.prefix),
    ):
        if wanted is not None and wanted != found:
            raise UserError(str(folder), "", f"was not generated with {flag} {wanted}; generate it so first")
    for target in typed.targets:
        if target not in manifest.targets:
            raise UserError(str(folder), "--target", f"has no {target!r}, only {', '.join(manifest.targets)}")


def _require_spec(request: Request, folder: Path, manifest: Manifest) -> None:
    # A folder keeps its targets when the defaults grow.
    wanted = load(request.source, request.name, replace(manifest.settings, targets=tuple(manifest.targets)))
    found = load(str(folder / SPEC), None, replace(manifest.settings, targets=(), radix=None, layout=None))
    if wanted.resolved != found.resolved:
        cause = "comes from another prime or spec; generate it again, or give the folder's path instead"
        raise UserError(str(folder), "", cause)
