"""The peers' own AArch64 code, from the sources in their crates."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..peers import blst, s2n_bignum
from ..peers.crates import crate_folder
from ..rows import Built, Library
from ..tools import CACHE, find_tool, run_tool
from .model import cross_compiler

OPENSSL_CRATE, OPENSSL_VERSION = "openssl-src", "300.3.1"

# By its innermost entries, for whole blocks. Told of NEON, its `init` chooses the code for it.
_POLY1305 = """
unsigned OPENSSL_armcap_P = 1;
struct entries {
    void (*blocks)(void *, const void *, size_t, unsigned);
    void (*emit)(void *, void *, const void *);
};
int poly1305_init(void *context, const void *key, struct entries *chosen);
static inline void openssl_mac(void *tag, const void *msg, size_t len, const uint8_t *key)
{
    static _Alignas(64) uint8_t context[512];
    struct entries chosen;
    poly1305_init(context, key, &chosen);
    chosen.blocks(context, msg, len, 1);
    chosen.emit(context, tag, key + 16);
}
"""


def _compiled(folder: Path, sources: Sequence[Path], *flags: str) -> tuple[Path, ...]:
    objects = tuple(folder / f"{source.stem}.o" for source in sources)
    for source, output in zip(sources, objects, strict=True):
        if not output.exists():
            partial = output.with_suffix(".part")
            run_tool(f"compile {source.name}", [cross_compiler(), *flags, "-c", source, "-o", partial])
            partial.replace(output)
    return objects


def _blst(_scratch: Path) -> Built:
    folder = CACHE / f"blst-{blst.VERSION}-aarch64"
    root = crate_folder(folder, "blst", blst.VERSION) / "blst"
    sources = (root / "src" / "server.c", root / "build" / "assembly.S")
    return Built((root / "bindings",), _compiled(folder, sources, "-O2", "-fno-builtin"))


def _s2n_bignum(_scratch: Path) -> Built:
    folder = CACHE / f"{s2n_bignum.CRATE}-{s2n_bignum.VERSION}-aarch64"
    root = crate_folder(folder, s2n_bignum.CRATE, s2n_bignum.VERSION) / "aws-lc"
    imported = root / "third_party/s2n-bignum/s2n-bignum-imported"
    sources = [imported / f"arm/curve25519/curve25519_x25519_byte{form}.S" for form in ("", "_alt")]
    return Built((), _compiled(folder, sources, *(f"-I{each / 'include'}" for each in (root, imported))))


def _openssl(_scratch: Path) -> Built:
    folder = CACHE / f"{OPENSSL_CRATE}-{OPENSSL_VERSION}-aarch64"
    crypto = crate_folder(folder, OPENSSL_CRATE, OPENSSL_VERSION) / "openssl" / "crypto"
    source, script = folder / "poly1305.S", crypto / "poly1305/asm/poly1305-armv8.pl"
    run_tool("write OpenSSL's assembly", [find_tool("perl", "install perl"), script, "linux64", source])
    return Built((), _compiled(folder, [source], f"-I{crypto}"))


OPENSSL = Library(f"OpenSSL of {OPENSSL_CRATE} {OPENSSL_VERSION}", _POLY1305, (), _openssl)
_ALTERNATIVE = "void curve25519_x25519_byte_alt(void *, const void *, const void *);"
# For each build for x86, the one that stands for it, and what that declares besides.
_PORTS = {blst.BLST.build: (_blst, ""), s2n_bignum.S2N_BIGNUM.build: (_s2n_bignum, _ALTERNATIVE)}


def ported(library: Library) -> Library:
    """Of one that a row for x86 names."""
    if library.build not in _PORTS:
        return library
    build, declarations = _PORTS[library.build]
    return replace(library, features=(), build=build, prelude=library.prelude + declarations)
