"""Poly1305 against OpenSSL and ipsec-mb, each on its best code for the target's instructions."""

from pathlib import Path

from lanegen.gen.spec.model import KeyPart, Polynomial

from ..messages.sides import Peers, message_job
from ..rows import Built, Job, Library
from ..tools import system_archive

PRIME = 2**130 - 5
POLYNOMIAL = Polynomial(
    16, 1, 32, KeyPart(0, 16, 0x0FFFFFFC0FFFFFFC0FFFFFFC0FFFFFFF), KeyPart(16, 16, 2**128 - 1), 16
)
_ARCHIVES = {"libcrypto.a": "libssl-dev", "libIPSec_MB.a": "libipsec-mb-dev"}
# ipsec-mb 1.3 has no AVX2 code for Poly1305, and runs its scalar code there.
_IPSEC = {"avx2": "ipsec_scalar", "ifma": "ipsec_ifma"}


def _build(_: Path) -> Built:
    return Built((Path(__file__).parent,), tuple(system_archive(*each) for each in _ARCHIVES.items()))


def _jobs(polynomial: Polynomial, target: str) -> list[Job]:
    if target not in _IPSEC:
        return []
    library = Library("poly1305-peers", '#include "poly1305_glue.h"', (), _build)
    return [
        message_job(
            polynomial, "OpenSSL", library, "openssl_mac", f"openssl_allow({int(target == 'ifma')});"
        ),
        message_job(polynomial, "ipsec-mb", library, _IPSEC[target]),
    ]


PEERS = Peers(_jobs, {"avx2": 1.15, "ifma": 1.2}, {"avx2": 0.9, "ifma": 0.9})
