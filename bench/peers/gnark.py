"""gnark-crypto, built by Go into an archive that links into the same process as our code."""

from pathlib import Path

from ..rows import Built, Library
from ..tools import CACHE, SOURCES, digest, find_tool, run_tool

MODULE = "github.com/consensys/gnark-crypto"
VERSION = "0.22.0"


def _fetch(_scratch: Path) -> Built:
    source = (SOURCES / "peers" / "gnark.go").read_bytes()
    folder = CACHE / f"gnark-crypto-{VERSION}-{digest(source)}"
    archive = folder / "libgnark.a"
    if not archive.exists():
        go = find_tool("go", "install Go, which fetches and builds the peer gnark-crypto")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "gnark.go").write_bytes(source)
        (folder / "go.mod").write_text(f"module peer\n\nrequire {MODULE} v{VERSION}\n")
        run_tool(
            f"build gnark-crypto {VERSION}",
            [go, "build", "-mod=mod", "-buildvcs=false", "-buildmode=c-archive", "-o", "gnark.a"],
            cwd=folder,
            env={"CGO_ENABLED": "1", "GOWORK": "off"},
        )
        (folder / "gnark.a").replace(archive)
    return Built((folder,), (archive,))


GNARK = Library(f"gnark-crypto {VERSION}", "#include <gnark.h>", ("adx", "bmi2"), _fetch, hosted=True)
