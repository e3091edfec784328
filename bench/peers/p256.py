"""P-256's ECDSA and ECDH against aws-lc and OpenSSL, and its field against fiat-crypto's Rust.

The last gets the same instructions as ours may use.
"""

from pathlib import Path

from lanegen.gen.spec.model import Spec

from ..elements import chain_job, with_element_peers
from ..folder import Code, Function
from ..rows import Built, Goal, Job, Library, Row
from ..tools import SOURCES, system_archive
from .aws_lc import AWS_LC
from .crates import static_library
from .verifiers import BATCH, VERDICT, Side, task_rows
from .weierstrass import Curve, agreement, verification

PRIME = 2**256 - 2**224 + 2**192 + 2**96 - 1
CURVE = Curve(
    PRIME,
    -3,
    0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551,
    (
        0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
        0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
    ),
)
VERIFY_GOALS = {"avx2": (1.15, 1.8), "ifma": (1.6, 4.0)}
ECDH_GOALS = {"avx2": (1.0, 1.5), "ifma": (1.4, 3.5)}
VERSION = "0.3.0"
GOALS = {"fp_mul_mont": Goal(1.15), "fp_sqr_mont": Goal(1.15), "fp_add": Goal(1.15), "fp_sub": Goal(1.15)}

_FEATURES = ("avx2", "bmi2", "adx")
_DEPENDENCY = f'[dependencies]\nfiat-crypto = {{ version = "={VERSION}", default-features = false }}\n'
_PRELUDE = """\
void fiat_fp_mul_mont(void *r, const void *a, const void *b);
void fiat_fp_sqr_mont(void *r, const void *a);
void fiat_fp_add(void *r, const void *a, const void *b);
void fiat_fp_sub(void *r, const void *a, const void *b);"""


def _fetch(_scratch: Path) -> Built:
    flags = "-C target-feature=" + ",".join(f"+{feature}" for feature in _FEATURES)
    return static_library(f"fiat-crypto-{VERSION}", _DEPENDENCY, SOURCES / "peers" / "fiat.rs", flags)


FIAT = Library(f"fiat-crypto {VERSION}", _PRELUDE, _FEATURES, _fetch)


def _find_openssl(_scratch: Path) -> Built:
    return Built((), (system_archive("libcrypto.a", "libssl-dev"),))


OPENSSL = Library("OpenSSL", '#include "peers/openssl_p256.h"', (), _find_openssl, hosted=True)


def _curve_rows(code: Code, library: Library, name: str) -> list[Row]:
    """The peer's functions begin with `name`. It holds three parsed objects for each item."""
    sig, key, secret = (f"((void **)held)[3*k + {place}]" for place in range(3))
    setup = (
        f"for (size_t k = 0; k < {BATCH}; k++) {sig} = {name}_signature(sigs + 64*k), "
        f"{key} = {name}_public(qs + 64*k), {secret} = {name}_secret(ks + 32*k);"
    )
    verify = Side(library, f"{VERDICT}{name}_verify({sig}, digests + 32*k, {key});", setup)
    agree = Side(library, f"{name}_ecdh(answer + 32*k, {secret}, {key});", setup)
    return [
        *task_rows(code, verification(CURVE, VERIFY_GOALS), verify, f"_{name}"),
        *task_rows(code, agreement(CURVE, ECDH_GOALS), agree, f"_{name}"),
    ]


def suite(spec: Spec, code: Code, own: list[Row]) -> list[Row]:
    def peer(function: Function) -> Job | None:
        call = f"fiat_{function.operation}({{}})"
        return chain_job(spec, function, "fiat-crypto", FIAT, call) if function.operation in GOALS else None

    curve = _curve_rows(code, AWS_LC, "aws_lc") + _curve_rows(code, OPENSSL, "openssl")
    return with_element_peers(code, own, peer, GOALS) + curve
