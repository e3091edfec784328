"""secp256k1 against libsecp256k1, from the crate secp256k1-sys. Both sides go from bytes."""

from pathlib import Path

from lanegen.gen.spec.model import Spec

from ..folder import Code
from ..rows import Built, Library, Row
from ..tools import SOURCES
from .crates import static_library
from .verifiers import VERDICT, Side, task_rows
from .weierstrass import Curve, verification

CURVE = Curve(
    2**256 - 2**32 - 977,
    0,
    0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141,
    (
        0x79BE667EF9DCBBAC55A06295CE870B07029BFCDB2DCE28D959F2815B16F81798,
        0x483ADA7726A3C4655DA4FBFC0E1108A8FD17B448A68554199C47D08FFB10D4B8,
    ),
)
VERSION = "0.14.1"
GOALS = {"avx2": (1.35, 2.1), "ifma": (1.8, 4.5)}

_DEPENDENCY = f'[dependencies]\nsecp256k1-sys = {{ version = "={VERSION}", default-features = false }}\n'
_PRELUDE = "int libsecp_verify(const void *sig, const void *digest, const void *q);"


def _fetch(_scratch: Path) -> Built:
    return static_library(f"secp256k1-sys-{VERSION}", _DEPENDENCY, SOURCES / "peers" / "secp256k1.rs", "")


_LIBRARY = Library(f"libsecp256k1 of secp256k1-sys {VERSION}", _PRELUDE, (), _fetch, hosted=True)


def suite(spec: Spec, code: Code, own: list[Row]) -> list[Row]:
    peer = Side(_LIBRARY, VERDICT + "libsecp_verify(sigs + 64*k, digests + 32*k, qs + 64*k);")
    return own + task_rows(code, verification(CURVE, GOALS), peer)
