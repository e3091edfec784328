"""Signatures against Python's SHA-512 and the spec's program for one.

No sample can know a hash, so the valid signatures are the known answers', whose messages fix what is hashed.
"""

import hashlib

from ...answers import answers_of
from ..signatures import batches, expect_verdicts, spoiled, verifier
from ..trial import Trial


def check(trial: Trial) -> None:
    program, oracle = verifier(trial)

    def verdict(sig: bytes, pk: bytes, msg: bytes) -> int:
        digest = hashlib.sha512(sig[:32] + pk + msg).digest()
        return oracle.expected(program.name, sig, pk, digest).returned or 0

    answers = answers_of(trial.spec, "procedure", f"{trial.procedure.name}_verify_vartime")
    known = [(answer.inputs["sig"], answer.inputs["pk"], answer.inputs["msg"]) for answer in answers]
    sig, pk = (oracle.typical(program, name, 0) for name in program.inputs[:2])
    usual = [item for item, answer in zip(known, answers, strict=True) if answer.returned] or [(sig, pk, b"")]
    odd = [spoiled(trial, usual[-1], 0), spoiled(trial, usual[-1], 1), (sig, pk, trial.rng.randbytes(200))]
    for item in (usual[0], *odd[: 1 if trial.slow else None]) if trial.has("verify") else ():
        found = trial.call("verify", sig=item[0], pk=item[1], msg=item[2], len=len(item[2]))
        trial.expect(f"the flag, for sig = {item[0].hex()}", found.value, verdict(*item))
    for items in batches(trial, usual, [*odd, *known]) if trial.has("verify_each") else ():
        sigs, pks, msgs = (b"".join(item[k] for item in items) for k in range(3))
        lens = b"".join(len(item[2]).to_bytes(8, "little") for item in items)
        expect_verdicts(trial, [verdict(*item) for item in items], sigs=sigs, pks=pks, msgs=msgs, lens=lens)
