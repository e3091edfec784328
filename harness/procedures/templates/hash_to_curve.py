"""Compares a hash to a curve with hashlib's SHA-256 and the spec's own map."""

import hashlib

from ....gen.spec.model import Spec
from ....gen.spec.procedures.model import Procedure
from ...interpret import Outcome
from ...oracle import oracle_for
from ..trial import Trial

# Of a message and a tag. They put the end of a hash's input on each side of a block's last nine bytes.
_LENGTHS = ((3, 256), (0, 0), (8, 43), (9, 43), (17, 255), (1, 21), (130, 22), (1000, 30))


def check(trial: Trial) -> None:
    for length, tag_length in _LENGTHS[: 1 if trial.slow else None]:
        msg, dst = trial.rng.randbytes(length), trial.rng.randbytes(tag_length)
        found = trial.call("hash", msg=msg, len=length, dst=dst, dst_len=tag_length)
        wanted = run_role(trial.spec, trial.procedure, "from_uniform", expanded(trial.procedure, msg, dst))
        what = f"the hash of {length} bytes under a tag of {tag_length}"
        trial.expect(what, (found.value, found.buffers["p"].hex()), (1, wanted.buffers[0].hex()))


def run_role(spec: Spec, procedure: Procedure, role: str, *inputs: bytes | int) -> Outcome:
    """What the spec gives for one instance of a role's program. It is kept for the other targets."""
    program = spec.program_exports[procedure.roles[role].operation]
    return oracle_for(spec, 0).expected(program.name, *inputs)


def expanded(procedure: Procedure, msg: bytes, dst: bytes) -> bytes:
    """expand_message_xmd, from section 5.3 of RFC 9380."""
    size = procedure.values["uniform_bytes"]
    assert isinstance(size, int)
    if len(dst) > 255:
        dst = hashlib.sha256(b"H2C-OVERSIZE-DST-" + dst).digest()
    dst += bytes([len(dst)])
    seed = hashlib.sha256(bytes(64) + msg + size.to_bytes(2, "big") + b"\0" + dst).digest()
    blocks = [bytes(32)]
    for number in range(1, size // 32 + 1):
        mixed = bytes(a ^ b for a, b in zip(seed, blocks[-1], strict=True))
        blocks.append(hashlib.sha256(mixed + bytes([number]) + dst).digest())
    return b"".join(blocks[1:])
