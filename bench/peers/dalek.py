"""curve25519-dalek and ed25519-dalek, built once for each of their vector back ends."""

from functools import partial
from pathlib import Path

from ..rows import Built, Library
from ..tools import SOURCES
from .crates import static_library

VERSION, SIGNATURES_VERSION = "5.1.0", "3.0.0"

_DEPENDENCY = f"""\
[dependencies.curve25519-dalek]
version = "={VERSION}"
default-features = false
features = ["precomputed-tables", "legacy_compatibility"]

[dependencies.ed25519-dalek]
version = "={SIGNATURES_VERSION}"
default-features = false
features = ["fast"]
"""
_PRELUDE = """\
int dalek_mul(void *r, const void *k, const void *p);
int dalek_double_mul(void *r, const void *a, const void *p, const void *b);
int dalek_verify(const void *sig, const void *pk, const void *msg, size_t len);"""


def _fetch(flags: str, _scratch: Path) -> Built:
    return static_library(f"curve25519-dalek-{VERSION}", _DEPENDENCY, SOURCES / "peers" / "dalek.rs", flags)


def _library(backend: str, *features: str) -> Library:
    """Its serial code, which decodes and encodes, gets the same instructions as ours may use."""
    features = ("avx2", "bmi2", "adx", *features)
    enabled = ",".join(f"+{feature}" for feature in features)
    flags = f'--cfg curve25519_dalek_backend="{backend}" -C target-feature={enabled}'
    return Library(f"curve25519-dalek {VERSION} {backend}", _PRELUDE, features, partial(_fetch, flags))


DALEK = {"avx2": _library("simd"), "ifma": _library("avx512", "avx512ifma", "avx512vl")}
