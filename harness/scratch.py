"""Scratch folders that are removed whenever a signal arrives."""

import secrets
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path


def scratch_folder(cleanup: ExitStack, purpose: str) -> Path:
    """`TemporaryDirectory` makes its folder before it can remove it, and a signal may come between."""
    folder = Path(tempfile.gettempdir(), f"lanegen-{purpose}-{secrets.token_hex(12)}")
    # The second finishes what the first began, if a signal cuts that short.
    for _ in range(2):
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    return folder
