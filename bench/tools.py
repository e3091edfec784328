"""Runs outside programs, and turns their absence or failure into one line."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from lanegen.gen.errors import UserError

SOURCES = Path(__file__).resolve().parent
CACHE = SOURCES.parent / "build" / "bench"


def find_tool(name: str, remedy: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise UserError("", "", f"{name} is not installed; {remedy}")
    return path


def compiler() -> str:
    return find_tool("cc", "install gcc or clang")


def run_tool(
    purpose: str,
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
) -> bytes:
    """The program's output. `purpose` completes "could not ..."."""
    done = subprocess.run(
        command, cwd=cwd, env={**os.environ, **(env or {})}, input=stdin, capture_output=True
    )
    if done.returncode < 0:
        raise UserError("", "", f"could not {purpose}: {signal.strsignal(-done.returncode)}")
    if done.returncode > 0:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"status {done.returncode}"]
        telling = [line for line in lines if "error" in line.lower() or "undefined" in line]
        raise UserError("", "", f"could not {purpose}: {(telling or lines[-1:])[0].strip()}")
    return done.stdout


def run_command(command: Callable[[], None]) -> int:
    """Gives the exit status."""
    try:
        command()
    except UserError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(
            f"bench: {UserError(str(error.filename or ''), '', error.strerror or str(error))}",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def system_archive(name: str, package: str) -> Path:
    found = Path(run_tool(f"find {name}", [compiler(), f"-print-file-name={name}"]).decode().strip())
    if not found.is_absolute():
        raise UserError("", "", f"{name} is not installed; on Debian, install {package}")
    return found


def digest(*parts: bytes) -> str:
    """A cache key."""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:20]
