"""curve25519-dalek, built once for each of its vector back ends."""

from functools import partial
from pathlib import Path

from ..rows import Built, Library
from ..tools import CACHE, SOURCES, digest
from .crates import cargo

VERSION = "5.1.0"

_MANIFEST = f"""\
[lib]
crate-type = ["staticlib"]

[dependencies.curve25519-dalek]
version = "={VERSION}"
default-features = false
features = ["precomputed-tables", "legacy_compatibility"]

[profile.release]
panic = "abort"
lto = true
codegen-units = 1
"""
_PRELUDE = """\
int dalek_mul(void *r, const void *k, const void *p);
int dalek_double_mul(void *r, const void *a, const void *p, const void *b);"""


def _fetch(flags: str, _scratch: Path) -> Built:
    source = (SOURCES / "peers" / "dalek.rs").read_text()
    folder = CACHE / f"dalek-{VERSION}-{digest(*(text.encode() for text in (source, flags, _MANIFEST)))}"
    archive, triple = folder / "libdalek.a", "x86_64-unknown-linux-gnu"
    if not archive.exists():
        # Naming the target keeps the flags away from build scripts, which must run on this CPU.
        arguments = ["build", "--release", "--target", triple, "--target-dir", "target"]
        cargo(f"build curve25519-dalek {VERSION}", folder, _MANIFEST, source, arguments, {"RUSTFLAGS": flags})
        (folder / "target" / triple / "release" / "libpeer.a").replace(archive)
    return Built((), (archive,))


def _library(backend: str, *features: str) -> Library:
    """Its serial code, which decodes and encodes, gets the same instructions as ours may use."""
    features = ("avx2", "bmi2", "adx", *features)
    enabled = ",".join(f"+{feature}" for feature in features)
    flags = f'--cfg curve25519_dalek_backend="{backend}" -C target-feature={enabled}'
    return Library(f"curve25519-dalek {VERSION} {backend}", _PRELUDE, features, partial(_fetch, flags))


DALEK = {"avx2": _library("simd"), "ifma": _library("avx512", "avx512ifma", "avx512vl")}
