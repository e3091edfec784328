"""Sweeps each chosen target of a folder."""

import argparse
import sys
from collections.abc import Callable

from ..figures import PAGE
from ..folder import Folder
from ..peers import MESSAGE_PEERS
from ..report import Table
from ..results import Result
from ..runner import Settings
from ..tools import CACHE
from . import summary
from .sides import own_jobs
from .sweep import is_modelled, sweep


def sweep_messages(
    folder: Folder, wanted: Callable[[str, str], bool], settings: Settings, options: argparse.Namespace
) -> tuple[list[Result], list[Table]]:
    """The figures, and cycles by length. A recorded run's plots replace those that the docs show."""
    spec = folder.spec
    if spec.polynomial is None:
        return [], []
    peers, sweeps = MESSAGE_PEERS.get((spec.name, spec.prime, spec.polynomial)), []
    for code in folder.x86_codes:
        left_out = options.measured and is_modelled(code.target, code.library.features, settings)
        left_out |= options.goals and not (peers and code.target in peers.mean_goals)
        if "mac" in code.functions and wanted(f"mac_{code.target}", code.target) and not left_out:
            jobs = own_jobs(folder, code) + (peers.jobs(spec.polynomial, code.target) if peers else [])
            sweeps.append(sweep(code.target, jobs, spec.polynomial.block_bytes, settings))
    for each in sweeps:
        shown = PAGE.parent / "internals" / f"{spec.name}-{each.target}.svg"
        file = shown if options.record and shown.exists() else CACHE / shown.name
        summary.plot(spec.name, each, file)
        print(f"bench: cycles a byte are plotted in {file}", file=sys.stderr)
    return [r for each in sweeps for r in summary.results(each, peers)], list(map(summary.table, sweeps))
