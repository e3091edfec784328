"""Finding the schedules under a path, on disk or in a git revision."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .gen.errors import UserError
from .gen.schedule.file import parse_schedule
from .gen.schedule.model import Schedule
from .gen.target import is_target
from .manifest import MANIFEST, SCHEDULES, SPEC, parse_manifest

# A schedule's folder, relative to the path that was given, and its target.
Key = tuple[str, str]


@dataclass(frozen=True)
class Tree:
    """`files` are relative to the path, and are just `.` if the path is itself a file."""

    label: str
    files: frozenset[PurePosixPath]
    read: Callable[[PurePosixPath], bytes]

    @property
    def is_file(self) -> bool:
        return PurePosixPath() in self.files


def on_disk(path: Path, *, as_git_sees: bool) -> Tree:
    """Beside a revision, what git ignores is left out, or every trial in `build/` would look new."""
    names = [] if path.is_dir() or not path.exists() else ["."]
    if path.is_dir() and as_git_sees and not (path / MANIFEST).exists():
        listed = _git(path, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or b""
        names = [name for name in os.fsdecode(listed).split("\0") if (path / name).is_file()]
    if not names:
        for folder, folders, files in os.walk(path):
            folders[:] = [name for name in folders if not name.startswith(".")]
            found = (Path(folder, name) for name in files)
            names += [file.relative_to(path).as_posix() for file in found if file.is_file()]
    return Tree(str(path), frozenset(map(PurePosixPath, names)), lambda file: (path / file).read_bytes())


def in_revision(revision: str, path: Path) -> Tree:
    """The repository is the one that holds `path`, which need not exist in the working tree."""
    whole = path.resolve()
    anchor = next(folder for folder in (whole, *whole.parents) if folder.is_dir())
    if _git(anchor, "rev-parse", "--git-dir") is None:
        raise UserError(revision, "", f"is not a file or folder, and {path} is not in a git repository")
    tree = _git(anchor, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}")
    if tree is None:
        raise UserError(revision, "", "is not a file, a folder or a git revision")
    inside = PurePosixPath(whole.relative_to(anchor).as_posix())
    listing = _git(anchor, "ls-tree", "-r", "-z", tree.decode().strip(), "--", str(inside)) or b""
    blobs = {}
    for entry in filter(None, os.fsdecode(listing).split("\0")):
        details, _, name = entry.partition("\t")
        mode, _, blob = details.split()
        if mode.startswith("100"):
            blobs[PurePosixPath(name).relative_to(inside)] = blob

    def read(file: PurePosixPath) -> bytes:
        data = _git(anchor, "cat-file", "blob", blobs[file])
        if data is None:
            raise UserError(f"{revision}:{path / file}", "", "git cannot read it")
        return data

    return Tree(f"{revision}:{path}", frozenset(blobs), read)


def schedules_in(tree: Tree) -> dict[Key, Schedule]:
    """A generated folder has the schedules that its code came from. Any other has its TARGET.toml files."""

    def label(file: PurePosixPath) -> str:
        return tree.label if tree.is_file else os.path.join(tree.label, file)

    def read(file: PurePosixPath) -> Schedule:
        return parse_schedule(tree.read(file), label(file))

    if tree.is_file:
        schedule = read(PurePosixPath())
        return {("", schedule.target): schedule}

    manifests = [file for file in tree.files if file.name == MANIFEST and file.with_name(SPEC) in tree.files]
    found = {}
    for file in sorted(manifests):
        manifest = parse_manifest(tree.read(file), label(file))
        for target in manifest.targets:
            own = file.parent / SCHEDULES / f"{target}.toml"
            if own in tree.files:
                found[_place(file.parent), target] = read(own)
            elif target in manifest.schedules:
                found[_place(file.parent), target] = manifest.schedules[target]
    generated = {file.parent for file in manifests}
    for file in sorted(tree.files):
        if file.suffix == ".toml" and is_target(file.stem) and generated.isdisjoint(file.parents):
            # Deep in a repository, a `c.toml` may well be someone else's.
            expected = len(file.parts) == 1 or SCHEDULES in file.parts
            if expected or b"[kernels." in tree.read(file):
                found[_place(file.parent), file.stem] = read(file)
    return found


def _place(folder: PurePosixPath) -> str:
    return "/".join(folder.parts)


def _git(folder: Path, *words: str) -> bytes | None:
    command = ["git", "--literal-pathspecs", "-C", str(folder), *words]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except FileNotFoundError:
        raise UserError("", "git", "is not installed, and what is not a path is read as a revision") from None
    return result.stdout if result.returncode == 0 else None
