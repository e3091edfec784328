"""Builds with cargo, for the peers that come as crates."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..tools import find_tool, run_tool

_PACKAGE = """\
[package]
name = "peer"
version = "0.0.0"
edition = "2021"

[workspace]
"""


def cargo(
    purpose: str,
    folder: Path,
    manifest: str,
    source: str,
    arguments: Sequence[str],
    env: Mapping[str, str] | None = None,
) -> bytes:
    """Runs cargo on a package of one source file. `manifest` follows the package's own table."""
    program = find_tool("cargo", f"install Rust, in order to {purpose}")
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "Cargo.toml").write_text(f"{_PACKAGE}\n{manifest}")
    (folder / "src" / "lib.rs").write_text(source)
    return run_tool(purpose, [program, *arguments], cwd=folder, env=env)


def crate_folder(folder: Path, crate: str, version: str) -> Path:
    """Fetches a crate without building it, for the C or assembly that it carries."""
    manifest = f'[dependencies]\n{crate} = "={version}"\n'
    listing = cargo(f"fetch {crate} {version}", folder, manifest, "", ["metadata", "--format-version=1"])
    return next(
        Path(p["manifest_path"]).parent for p in json.loads(listing)["packages"] if p["name"] == crate
    )
