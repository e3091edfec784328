"""s2n-bignum's X25519, assembled from the source in the crate aws-lc-sys."""

from pathlib import Path

from ..rows import Built, Library
from ..tools import CACHE, compiler, run_tool
from .crates import crate_folder

CRATE, VERSION = "aws-lc-sys", "0.48.0"


def _fetch(_scratch: Path) -> Built:
    folder = CACHE / f"{CRATE}-{VERSION}"
    assembled = folder / "x25519.o"
    if not assembled.exists():
        root = crate_folder(folder, CRATE, VERSION) / "aws-lc"
        imported = root / "third_party/s2n-bignum/s2n-bignum-imported"
        includes = [f"-I{project / 'include'}" for project in (root, imported)]
        source, partial = imported / "x86_att/curve25519/curve25519_x25519.S", folder / "x25519.part"
        run_tool("assemble s2n-bignum", [compiler(), *includes, "-c", source, "-o", partial])
        partial.replace(assembled)
    return Built((), (assembled,))


S2N_BIGNUM = Library(
    f"s2n-bignum of {CRATE} {VERSION}",
    "void curve25519_x25519_byte(void *r, const void *k, const void *u);",
    ("adx", "bmi2"),
    _fetch,
)
