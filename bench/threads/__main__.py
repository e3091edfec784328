"""The command line: `python -m bench.threads`. It times the crate and the module on one thread and on two."""

import shutil
import sys
from pathlib import Path

from lanegen.gen.errors import UserError

from ..host import read_host
from ..tools import CACHE, find_tool, run_tool

_HERE, _FOLDER = Path(__file__).parent, CACHE / "threads"
_ONLY = "g1_msm,g1_hash,g1_to_mont_batch,sig_public_key,sig_sign,sig_verify_batch_vartime"
_CRATE = """\
[package]
name = "threads"
edition = "2021"

[[bin]]
name = "threads"
path = "main.rs"

[dependencies]
bls12-381 = { path = "bls12-381", features = ["rayon"] }
rayon = "1"

[workspace]
"""
_MODULE = """\
module threads
go 1.24
require lanegen/bls12-381 v0.0.0
replace lanegen/bls12-381 => ./bls12-381
"""


def main() -> int:
    try:
        options = "--out", str(_FOLDER), "--only", _ONLY, "--package", "rust,go", "--no-run"
        run_tool("generate bls12-381", [sys.executable, "-m", "lanegen", "gen", "bls12-381", *options])
        (_FOLDER / "Cargo.toml").write_text(_CRATE)
        (_FOLDER / "go.mod").write_text(_MODULE)
        print(f"Two threads against one, best of many calls, measured on {read_host().name}")
        for source, tool, *words in (("main.rs", "cargo", "run", "--release"), ("main.go", "go", "run", ".")):
            shutil.copy(_HERE / source, _FOLDER)
            print(
                run_tool(f"run {source}", [find_tool(tool, "install it"), *words], cwd=_FOLDER).decode(),
                end="",
            )
    except UserError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
