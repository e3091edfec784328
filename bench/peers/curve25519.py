"""Curve25519 against dalek and s2n-bignum: the rows and their goals. Both sides go from bytes to bytes."""

import struct
from collections.abc import Iterator, Mapping
from functools import cache
from random import Random

from Crypto.Signature import eddsa

from lanegen.gen.spec.model import Spec

from ..folder import Code
from ..rows import Goal, Job, Row
from . import verifiers
from .dalek import DALEK
from .s2n_bignum import S2N_BIGNUM

PRIME = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
# The public key of RFC 8032's first test.
POINT = bytes.fromhex("d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a")
BATCH = 8
# Variable-time code gets this many scalars in one call, so that its cost is a mean and its branches are not
# learnt from one of them.
SCALARS = 8

GOALS = {
    "ed_mul": {"ifma": Goal(1.25), "avx2": Goal(1.15)},
    "ed_double_mul_vartime": {"ifma": Goal(1.25), "avx2": Goal(1.15)},
    "x25519": {"ifma": Goal(1.4), "avx2": Goal(0.95, for_zen=True)},
    "x25519_batch": {"ifma": Goal(3.5), "avx2": Goal(1.7, for_zen=True)},
}
VERIFY_GOALS = {"avx2": (1.3, 1.9), "ifma": (1.3, 3.5)}
_VERIFY = verifiers.VERDICT + "{}(sigs + 64*k, pks + 32*k, msgs + 32*k, 32);"


def suite(spec: Spec, code: Code, own: list[Row]) -> list[Row]:
    rows = []
    for operation, count, buffers, ours, theirs in _calls():
        if function := code.functions.get(operation):
            library = S2N_BIGNUM if "u" in buffers else DALEK.get(code.target, DALEK["avx2"])
            buffers = {**buffers, "answer": bytes(32 * count)}
            job = Job(function.symbol, (code.library,), buffers, ours.format(function.symbol), units=count)
            peer = Job(library.name, (library,), buffers, theirs, units=count)
            goal = GOALS[operation].get(code.target)
            rows.append(Row(operation, code.target, "multiplication", job, peer, goal))
    dalek = verifiers.Side(DALEK.get(code.target, DALEK["avx2"]), _VERIFY.format("dalek_verify"))
    return own + rows + verifiers.task_rows(code, _verification(), dalek)


@cache
def _verification() -> verifiers.Task:
    random, count = Random(8032), verifiers.BATCH
    keys = [eddsa.import_private_key(random.randbytes(32)) for _ in range(count)]
    messages = [random.randbytes(32) for _ in keys]
    signers = (eddsa.new(key, "rfc8032") for key in keys)
    buffers = {
        "sigs": b"".join(signer.sign(message) for signer, message in zip(signers, messages, strict=True)),
        "pks": b"".join(key.public_key().export_key(format="raw") for key in keys),
        "msgs": verifiers.with_forgery(messages),
        "lens": struct.pack("<Q", 32) * count,
    }
    many = "ed_verify_each_vartime", f"{{}}(answer, sigs, pks, {count}, msgs, lens);"
    return verifiers.Task(("ed_verify_vartime", _VERIFY), many, buffers, 1, "signature", VERIFY_GOALS)


def _calls() -> Iterator[tuple[str, int, Mapping[str, bytes], str, str]]:
    """An operation, how many results one call gives, its inputs, our call of `{}`, and the peer's."""
    random = Random(25519)
    a, b = (b"".join(random.randrange(ORDER).to_bytes(32, "little") for _ in range(SCALARS)) for _ in "ab")
    yield "ed_mul", 1, {"k": a, "p": POINT}, "{}(answer, k, p);", "dalek_mul(answer, k, p);"

    each = _each(SCALARS, "{}(answer + at, a + at, p, b + at);")
    yield (
        "ed_double_mul_vartime",
        SCALARS,
        {"a": a, "p": POINT, "b": b},
        each,
        each.format("dalek_double_mul"),
    )

    keys = {"k": random.randbytes(32 * BATCH), "u": random.randbytes(32 * BATCH)}
    yield "x25519", 1, keys, "{}(answer, k, u);", "curve25519_x25519_byte(answer, k, u);"
    each = _each(BATCH, "curve25519_x25519_byte(answer + at, k + at, u + at);")
    yield "x25519_batch", BATCH, keys, f"{{}}(answer, k, u, {BATCH});", each


def _each(count: int, call: str) -> str:
    return f"for (size_t at = 0; at < {32 * count}; at += 32) {call}"
