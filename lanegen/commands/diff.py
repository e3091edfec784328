"""`lanegen diff`: compare two sets of schedules. As with diff(1), 0 is same, 1 differs, 2 is trouble."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from ..gen.errors import UserError, one_line
from ..gen.schedule.diff import ScheduleDiff, as_json, as_lines, compare, regressed
from ..gen.schedule.model import Schedule
from ..job import Request, locate
from ..manifest import read_manifest
from ..schedules import in_checkout, read_shipped
from ..terminal import notify
from ..trees import Key, Tree, in_revision, on_disk, schedules_in


@dataclass(frozen=True)
class _Side:
    """No revision means the working tree. No path means the same as the other side's."""

    revision: str | None
    path: Path | None


def run(
    old: str,
    new: str | None,
    *,
    prime: str | None,
    name: str | None,
    out: str | None,
    targets: Sequence[str],
    json_output: bool,
    gate: float | None,
) -> int:
    sides = (_side(old), _Side(None, None) if new is None else _side(new))
    scope = Path(out) if out else None
    if source := prime or name:
        scope = locate(Request(source, name, out))
    if scope and all(side.path for side in sides):
        raise UserError(
            "", "", "--prime, --name and --out pick a path in a revision, but both sides have one"
        )
    if new is None and scope is None and sides[0].revision is None:
        raise UserError("", "NEW", "is missing; it can be left out only when OLD is a git revision")
    scope = scope or sides[0].path or sides[1].path or Path()

    versioned = any(side.revision for side in sides)
    trees = [_tree(side, scope, versioned) for side in sides]
    before, after = (schedules_in(tree) for tree in trees)
    for tree, found in zip(trees, (before, after), strict=True):
        # A folder that a revision lacks is new; one that was typed and holds nothing is a mistake.
        if not found and not (versioned and (before or after)):
            raise UserError(tree.label, "", "holds no schedules; `lanegen gen` writes them")
    diffs = _pair(before, after, trees, targets)

    if prime and sides[1] == _Side(None, None):
        notify(_unreplayed(scope))
    if json_output:
        print(json.dumps(as_json(diffs, gate), indent=2))
    else:
        print(*map(one_line, as_lines(diffs, gate)), sep="\n")
    kernels = [kernel for diff in diffs for kernel in diff.kernels]
    return int(any(gate is None or regressed(kernel, gate) for kernel in kernels))


def _side(word: str) -> _Side:
    if os.path.exists(word):
        return _Side(None, Path(word))
    revision, colon, path = word.partition(":")
    return _Side(revision, Path(path)) if colon and revision else _Side(word, None)


def _tree(side: _Side, scope: Path, versioned: bool) -> Tree:
    if side.revision is None:
        return on_disk(side.path or scope, as_git_sees=versioned)
    tree = in_revision(side.revision, side.path or scope)
    if side.path and not tree.files:
        raise UserError(tree.label, "", "is not in that revision")
    return tree


def _pair(
    before: Mapping[Key, Schedule],
    after: Mapping[Key, Schedule],
    trees: Sequence[Tree],
    targets: Sequence[str],
) -> list[ScheduleDiff]:
    if all(tree.is_file for tree in trees):
        return [compare("", *before.values(), *after.values())]
    keys = sorted({*before, *after})
    for tree, found in zip(trees, (before, after), strict=True):
        if tree.is_file:
            keys = list(found)
    for target in targets:
        if all(target != key[1] for key in keys):
            raise UserError("", "--target", f"neither side has a schedule for {target!r}")

    diffs: list[ScheduleDiff] = []
    seen: list[ScheduleDiff] = []
    for place, target in keys:
        if not targets or target in targets:
            empty = Schedule(target, {})
            diff = compare(place, before.get((place, target), empty), after.get((place, target), empty))
            # A checkout has each shipped schedule twice: in gen/schedules/NAME, and behind out/NAME.
            by_name = replace(diff, place=PurePosixPath(place).name)
            if by_name not in seen:
                seen.append(by_name)
                diffs.append(diff)
    return diffs


def _unreplayed(folder: Path) -> list[str]:
    """An edit to a shipped schedule reaches the folder, and so this diff, only through `gen`."""
    manifest = read_manifest(folder)
    if not (in_checkout() and manifest and manifest.settings.shipped and manifest.schedules):
        return []
    notices = []
    for target, shipped in read_shipped(manifest.settings.shipped).items():
        used = manifest.schedules.get(target, Schedule(target, {})).kernels
        if any(
            not shipped.kernels[name].decisions.items() <= used[name].decisions.items()
            for name in used.keys() & shipped.kernels.keys()
        ):
            notices.append(
                f"{shipped.file} has decisions that {folder} lacks; generate it to see their effect"
            )
    return notices
