"""The rows for ARM, and their goals. Most take their jobs from the rows for x86."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from lanegen.gen.spec.model import Spec

from ..folder import Code
from ..ours import array_job, kernel_job
from ..peers import with_peers
from ..peers.bls12_381 import pairings
from ..rings import ring_job
from ..rows import Job
from .peers import OPENSSL, ported

_MESSAGE_LENGTHS = (128, 256, 1024, 4096, 65536)
# One set of lanes. A longer batch repeats that, and its trace would take gigabytes.
_PAIRINGS = 4
_ARRAY_LENGTH = 32
# A figure that is the mean of these rows.
MEANS = {"mac_mean": [f"mac_{length}" for length in _MESSAGE_LENGTHS]}


@dataclass(frozen=True)
class ArmRow:
    """`job` gives ours on a target that has it. On each core, the fastest of the `peers` counts.

    `goals` are how many times as fast as that our faster target should be, on N1 and on V2. A row
    with none runs only if it is asked for.
    """

    name: str
    job: Callable[[Code], Job | None]
    peers: Sequence[Job]
    goals: tuple[float, float] | None
    unit: str = "call"


# By the names that the rows for x86 have.
_SHARED: Mapping[str, Mapping[str, tuple[float, float]]] = {
    "bls12-381": {
        "pairing_unchecked": (2.1, 1.1),
        "sig_verify_vartime": (1.8, 1.05),
        "g1_msm_128_blst": (2.2, 1.2),
    },
    "curve25519": {"x25519": (0.9, 0.95), "x25519_batch": (1.15, 0.95)},
}


def arm_rows(spec: Spec, codes: Mapping[str, Code]) -> Iterator[ArmRow]:
    portable = codes["c"]
    for row in with_peers(spec, portable, []):
        if row.peer and (goals := _SHARED.get(spec.name, {}).get(row.name)):
            yield ArmRow(
                row.name, partial(_shared_job, spec, row.name), _forms(_ported(row.peer)), goals, row.unit
            )
    if spec.name == "bls12-381" and (batch := _batch_jobs(spec, portable)):
        name = f"pairing_batch_unchecked_{_PAIRINGS}"
        yield ArmRow(name, partial(_batch_job, spec), [_ported(batch[1])], (2.5, 1.1), "pairing")
    if spec.name == "curve41417" and (peer := _edwards_job(spec, portable)):
        yield ArmRow("ed_mul", partial(_edwards_job, spec), [replace(peer, name="target c")], (2.5, 1.5))
    if spec.name == "sntrup761" and (peer := _ring_job(spec, portable)):
        yield ArmRow("mul_small", partial(_ring_job, spec), [replace(peer, name="target c")], (4, 4))
    for length in _MESSAGE_LENGTHS if spec.name == "poly1305" else ():
        buffers = {"msg": Random(0).randbytes(length), "key": Random(1).randbytes(32), "answer": bytes(16)}
        peer = Job("OpenSSL", (OPENSSL,), buffers, f"openssl_mac(answer, msg, {length}, key);")
        yield ArmRow(f"mac_{length}", partial(_message_job, peer), [peer], (1.05, 1.05))
    scalar = codes.get("aarch64", portable)
    for name in scalar.functions:
        if peer := _array_job(spec, name, scalar):
            peers = [replace(peer, name=f"target {scalar.target}")]
            yield ArmRow(name, partial(_array_job, spec, name), peers, None, "element")
    for name, function in codes["neon"].functions.items() if "neon" in codes else ():
        if function.kind == "kernel":
            yield ArmRow(name, partial(_lanes_job, spec, name), [], None, "element")


def _ported(job: Job) -> Job:
    return replace(job, libraries=tuple(map(ported, job.libraries)))


def _forms(peer: Job) -> list[Job]:
    """s2n-bignum has a second form, for the cores that multiply quickly."""
    alternative = peer.call.replace("x25519_byte(", "x25519_byte_alt(")
    return [replace(peer, call=call) for call in dict.fromkeys((peer.call, alternative))]


def _shared_job(spec: Spec, name: str, code: Code) -> Job | None:
    return next((_ported(row.ours) for row in with_peers(spec, code, []) if row.name == name), None)


def _batch_jobs(spec: Spec, code: Code) -> tuple[Job, Job] | None:
    function = code.functions.get("pairing_batch_unchecked")
    return pairings(_PAIRINGS, spec, code, function.symbol) if function else None


def _batch_job(spec: Spec, code: Code) -> Job | None:
    jobs = _batch_jobs(spec, code)
    return jobs[0] if jobs else None


def _edwards_job(spec: Spec, code: Code) -> Job | None:
    """The point is that of order 4 on every Edwards curve. The time is the same for any."""
    if "ed_mul" not in code.functions:
        return None
    size, symbol = (spec.prime.bit_length() + 7) // 8, code.functions["ed_mul"].symbol
    point = (1).to_bytes(size, "big") + bytes(size)
    buffers = {"k": Random(0).randbytes(size - 1) + b"\3", "p": point, "answer": bytes(2 * size)}
    return Job(symbol, (code.library,), buffers, f"{symbol}(answer, k, p);")


def _array_job(spec: Spec, name: str, code: Code) -> Job | None:
    function = code.functions.get(name)
    return array_job(spec, code, function, _ARRAY_LENGTH) if function and function.kind == "array" else None


def _lanes_job(spec: Spec, name: str, code: Code) -> Job | None:
    return kernel_job(spec, code, code.functions[name]) if code.target == "neon" else None


def _ring_job(spec: Spec, code: Code) -> Job | None:
    function = code.functions.get("mul_small")
    return ring_job(spec.ring, code, function) if function and spec.ring else None


def _message_job(peer: Job, code: Code) -> Job | None:
    function = code.functions.get("mac")
    if function is None:
        return None
    call = peer.call.replace("openssl_mac", function.symbol)
    return replace(peer, name=function.symbol, libraries=(code.library,), call=call)
