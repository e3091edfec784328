"""EdDSA verification with SHA-512, for keys of 32 bytes. The C only hashes.

`one` and `many` take the signature, the key and the hash, and hold the whole rule of what is valid.
"""

from ..keys import Keys
from ..model import Export, Parameter
from .ecdsa import LEAST_TOGETHER

_SIGNATURE, _KEY, _DIGEST = 64, 32, 64
# SHA-512's schedule and state, and the digests of eight lanes.
_STACK = 1536


def describe(keys: Keys) -> list[Export]:
    keys.program("one", [], [_SIGNATURE, _KEY, _DIGEST], flag=True)
    keys.program("many", [1], [_SIGNATURE, _KEY, _DIGEST], flag=False, mode="batch", padded=True)
    keys.library("sha512")
    keys.values["least_together"] = LEAST_TOGETHER
    single = (
        Parameter("sig", "in", f"{_SIGNATURE} bytes", size=_SIGNATURE),
        Parameter("pk", "in", f"{_KEY} bytes", size=_KEY),
        Parameter("msg", "in", "len bytes", size=1, per="len"),
        Parameter("len", "count"),
    )
    several = (
        Parameter("ok", "out", "n bytes", size=1, per="n"),
        Parameter("sigs", "in", f"{_SIGNATURE} bytes for each signature", size=_SIGNATURE, per="n"),
        Parameter("pks", "in", f"{_KEY} bytes for each signature", size=_KEY, per="n"),
        Parameter("n", "count"),
        Parameter("msgs", "in", "the messages, one after another", size=1, per="lens"),
        Parameter("lens", "in", "the length of each message", "size_t", 1, "n"),
    )
    name = f"{keys.name}_verify_vartime"
    one = "Returns 1 if sig is a valid signature of the message under the key pk; else 0."
    each = (
        f"Sets ok[i] to the verdict of {name} on signature i, 1 or 0."
        " Returns 1 if all n are valid, or n is 0; else 0."
    )
    return [
        Export(name, "verify", one, single, "int", _STACK),
        Export(
            f"{keys.name}_verify_each_vartime", "verify_each", each, several, "int", _STACK, splits="each"
        ),
    ]
