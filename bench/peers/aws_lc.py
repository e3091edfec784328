"""aws-lc's ECDSA and ECDH on P-256, from the crate aws-lc-sys."""

from pathlib import Path

from ..rows import Built, Library
from ..tools import SOURCES
from .crates import static_library
from .s2n_bignum import CRATE, VERSION

_DEPENDENCY = f'[dependencies]\n{CRATE} = "={VERSION}"\n'
_PRELUDE = """\
void *aws_lc_public(const void *q);
void *aws_lc_secret(const void *k);
void *aws_lc_signature(const void *sig);
int aws_lc_verify(const void *sig, const void *digest, const void *key);
int aws_lc_ecdh(void *x, const void *secret, const void *public);"""


def _fetch(_scratch: Path) -> Built:
    return static_library(f"aws-lc-{VERSION}", _DEPENDENCY, SOURCES / "peers" / "aws_lc.rs", "")


AWS_LC = Library(f"aws-lc of {CRATE} {VERSION}", _PRELUDE, ("adx", "bmi2"), _fetch, hosted=True)
