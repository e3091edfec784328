"""Signs by the spec's own arithmetic. Each verifier must accept that, and refuse it with a part changed."""

import functools
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ....gen.spec.procedures.templates.bls_signatures import FEWEST_WEIGHED, PART, SECRET_BYTES
from ..trial import Trial
from .hash_to_curve import expanded, run_role

_TAG = b"a tag"
# An odd count, so that no item of a long list equals the one a whole part before it.
_MESSAGES = (b"", b"message", bytes(70))


@dataclass(frozen=True)
class _Signed:
    pk: bytes
    key: bytes
    msg: bytes
    sig: bytes


def check(trial: Trial) -> None:
    cases = _Cases(trial)
    if trial.has("sign"):
        cases.sign()
    for n in (FEWEST_WEIGHED,) if trial.slow else (0, 1, FEWEST_WEIGHED - 1, PART + FEWEST_WEIGHED):
        if trial.has("aggregate"):
            cases.aggregate(n)
        for definition in filter(trial.has, ("verify_same", "verify_same_checked")):
            cases.verifier(definition, cases.signed(n, _MESSAGES[1]))
        for definition in filter(trial.has, ("verify_aggregate", "verify_batch", "verify_batch_checked")):
            cases.verifier(definition, cases.signed(n))
    for definition in filter(trial.has, ("verify", "verify_checked")):
        cases.verifier(definition, cases.signed(1, _MESSAGES[1]))


class _Cases:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._run = functools.partial(run_role, trial.spec, trial.procedure)
        self._secrets = [b"\0" + trial.rng.randbytes(SECRET_BYTES - 1) for _ in _MESSAGES]

    def signed(self, n: int, msg: bytes | None = None) -> list[_Signed]:
        items = []
        for sk, own in zip(self._secrets, _MESSAGES, strict=True):
            (pk,) = self._run("public_key", sk).buffers
            (key,) = self._run("check_keys", pk).buffers
            (sig,) = self._run("sign_uniform", sk, expanded(self._trial.procedure, msg or own, _TAG)).buffers
            items.append(_Signed(pk, key, msg or own, sig))
        return (items * n)[:n]

    def sign(self) -> None:
        (item,) = self.signed(1, _MESSAGES[1])
        for sk, wanted in (self._secrets[0], (1, item.sig)), (bytes(SECRET_BYTES), (0, bytes(len(item.sig)))):
            found = self._trial.call(
                "sign", sk=sk, msg=item.msg, len=len(item.msg), dst=_TAG, dst_len=len(_TAG)
            )
            self._trial.expect(f"the signature by {sk.hex()}", (found.value, found.buffers["sig"]), wanted)

    def aggregate(self, n: int) -> None:
        items, zero = self.signed(n), bytes(len(self._sum([])))
        sigs = b"".join(item.sig for item in items)
        cases = [("", sigs, (1, self._sum(items)) if n else (0, zero))]
        if n:
            cases.append((", the last invalid,", sigs[: -len(zero)] + zero, (0, zero)))
        for label, given, wanted in cases:
            found = self._trial.call("aggregate", sigs=given, n=n)
            self._trial.expect(f"the sum of {n}{label}", (found.value, found.buffers["sig"]), wanted)

    def verifier(self, definition: str, items: list[_Signed]) -> None:
        self._verdict(definition, "as signed", items, int(bool(items)))
        if not items or self._trial.slow:
            return
        *others, last = items
        # Infinity as a key and as its signature satisfies the equation.
        (infinity,) = self._run("compress", bytes(2 * len(last.sig))).buffers
        nobody = _Signed(infinity[: len(last.pk)], bytes(len(last.key)), last.msg, infinity)
        self._verdict(definition, "the last at infinity", [*others, nobody], 0)
        self._verdict(definition, "the last message changed", [*others, replace(last, msg=b"other")], 0)
        if "batch" in definition and others:
            # Equal weights would pass these, whether within a part or in the same place of two.
            for place in {-1, max(-PART, -len(others))}:
                swapped = [*others, replace(last, sig=others[place].sig)]
                swapped[place - 1] = replace(others[place], sig=last.sig)
                self._verdict(definition, "two signatures swapped", swapped, 0)

    def _verdict(self, definition: str, label: str, items: Sequence[_Signed], wanted: int) -> None:
        """`call` takes the arguments that this verifier has."""
        pks, keys, msgs, sigs = (b"".join(getattr(i, f) for i in items) for f in ("pk", "key", "msg", "sig"))
        msg, lens = items[-1].msg if items else b"", b"".join(struct.pack("<Q", len(i.msg)) for i in items)
        buffers = {"pk": pks, "pks": pks, "key": keys, "keys": keys, "sig": self._sum(items), "sigs": sigs}
        texts = {"msg": msg, "msgs": msgs, "lens": lens, "dst": _TAG}
        found = self._trial.call(
            definition, **buffers, **texts, n=len(items), len=len(msg), dst_len=len(_TAG)
        )
        self._trial.expect(f"the verdict on {len(items)} signatures, {label},", found.value, wanted)

    def _sum(self, items: Sequence[_Signed]) -> bytes:
        size = self._trial.procedure.values["sig_bytes"]
        assert isinstance(size, int)
        points = b"".join(self._run("decompress", item.sig).buffers[0] for item in items)
        (total,) = self._run("add_signatures", bytes(2 * size), points, len(items)).buffers
        return self._run("compress", total).buffers[0]
