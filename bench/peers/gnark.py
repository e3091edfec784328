"""gnark-crypto, built by Go into an archive that links into the same process as our code."""

from functools import partial
from pathlib import Path

from ..rows import Built, Library
from ..tools import CACHE, SOURCES, digest, find_tool, run_tool

MODULE = "github.com/consensys/gnark-crypto"
VERSION = "0.22.0"


def go_archive(glue: str, module: str, version: str, _scratch: Path) -> Built:
    """`glue` is a file here that exports C functions, which a header of the same stem declares."""
    source, stem = (SOURCES / "peers" / glue).read_bytes(), Path(glue).stem
    peer = module.rpartition("/")[2]
    folder = CACHE / f"{peer}-{version}-{digest(source)}"
    archive = folder / f"lib{stem}.a"
    if not archive.exists():
        go = find_tool("go", f"install Go, which fetches and builds the peer {peer}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / glue).write_bytes(source)
        (folder / "go.mod").write_text(f"module peer\n\nrequire {module} v{version}\n")
        run_tool(
            f"build {peer} {version}",
            [go, "build", "-mod=mod", "-buildvcs=false", "-buildmode=c-archive", "-o", f"{stem}.a"],
            cwd=folder,
            env={"CGO_ENABLED": "1", "GOWORK": "off"},
        )
        (folder / f"{stem}.a").replace(archive)
    return Built((folder,), (archive,))


def gnark_library(name: str, stem: str) -> Library:
    build = partial(go_archive, f"{stem}.go", MODULE, VERSION)
    return Library(name, f"#include <{stem}.h>", ("adx", "bmi2"), build, hosted=True)


GNARK = gnark_library(f"gnark-crypto {VERSION}", "gnark")
