"""Ed25519 verification. Every case goes through the single form and through `each`."""

import functools
import hashlib
import json
import struct
from random import Random

from Crypto.Signature import eddsa

from ..curves.textbook import ED25519, IDENTITY, P25519, compressed, little

ORDER = ED25519.order
BASE = ED25519.lift(4 * pow(5, -1, P25519) % P25519)


def each(call, cases):
    sigs, keys, messages = (b"".join(case[k] for case in cases) for k in range(3))
    lens = b"".join(struct.pack("<Q", len(case[2])) for case in cases)
    verdicts = bytes(case[3] for case in cases)
    found = call("ed_verify_each_vartime", sigs, keys, len(cases), messages, lens, out=len(cases))
    assert found == (verdicts, all(verdicts))


def expect(call, cases):
    """A case is a signature, a key, a message and the verdict."""
    found = [call("ed_verify_vartime", sig, key, message, len(message)) for sig, key, message, _ in cases]
    assert found == [case[3] for case in cases]
    each(call, cases)


def challenge(r, key, message):
    return int.from_bytes(hashlib.sha512(r + key + message).digest(), "little") % ORDER


@functools.cache
def signed(length):
    key, message = eddsa.import_private_key(little(length)), Random(length).randbytes(length)
    return eddsa.new(key, "rfc8032").sign(message), key.public_key().export_key(format="raw"), message, True


@functools.cache
def with_torsion():
    """A is secret B + T, and R is nonce B + U. The equation then holds if U + h T is the identity."""
    torsion, cases = ED25519.torsion(), []
    for secret, nonce in (5, 9), (0, 9), (5, 0):
        for t in 0, 1, 2, 4:
            key = compressed(ED25519.add(ED25519.mul(secret, BASE), torsion[t]))
            for u in 0, 4, 7:
                r = compressed(ED25519.add(ED25519.mul(nonce, BASE), torsion[u]))
                hashes = {m: challenge(r, key, m) for m in (bytes([k]) for k in range(60))}
                for holds, message in {(u + h * t) % 8 == 0: m for m, h in hashes.items()}.items():
                    s = (nonce + hashes[message] * secret) % ORDER
                    cases.append((r + little(s), key, message, holds and secret > 0 and nonce > 0))
    return cases


def test_the_shared_vectors(library, vectors):
    cases = [[*case, True] for case in vectors("ed25519", "sig", "public", "msg")]
    cases += vectors("ed25519-wycheproof", "sig", "pubkey", "msg", "valid")
    cases += vectors("ed25519-speccheck", "sig", "pubkey", "msg", "strict")
    assert not any(valid for sig, *_, valid in cases if len(sig) != 64)
    expect(library("curve25519"), [case for case in cases if len(case[0]) == 64])


def test_messages_that_end_near_the_end_of_a_block(library):
    good = [signed(length) for length in (0, 1, 47, 48, 63, 64, 65, 175, 176, 192, 320, 10_000)]
    expect(
        library("curve25519"), good + [(sig, key, message + b"\0", False) for sig, key, message, _ in good]
    )


def test_the_equation_has_no_cofactor_and_points_of_small_order_are_refused(library):
    assert {case[3] for case in with_torsion()} == {True, False}
    expect(library("curve25519"), with_torsion())


def test_other_encodings_are_refused(library):
    sig, key, message, _ = signed(1)
    r, s = sig[:32], int.from_bytes(sig[32:], "little")
    cases = [(r + little(other), key) for other in (s + 1, s + ORDER, s + 2**253, s + 2**255)]
    cases += [(r[:31] + bytes([r[31] ^ 128]) + sig[32:], key), (sig, key[:31] + bytes([key[31] ^ 128]))]
    # With the identity as its key, this would hold for any message.
    free = compressed(BASE) + little(1)
    cases += [(free, other) for other in (compressed(IDENTITY), little(P25519 + 1), little(1 + 2**255))]
    cases += [(free, little(2)), (bytes(64), little(2)), (bytes(64), bytes(32))]
    expect(library("curve25519"), [(*case, message, False) for case in cases])


def test_each_count_and_a_forgery_in_each_lane(library):
    call, good = library("curve25519"), [signed(length) for length in (0, 1, 47, 48)] * 3
    for count in 0, 1, 2, 3, 4, 7, 11:
        each(call, good[:count])
    for k in range(8):
        each(call, [*good[:k], (*good[0][:2], b"other", False), *good[k:7]])


def test_only_targets_with_several_lanes_have_the_sliced_check(checkout):
    targets = json.loads((checkout / "out" / "curve25519" / "manifest.json").read_text())["targets"]
    having = {name for name, each in targets.items() if "ed_check_batch" in json.dumps(each["functions"])}
    assert having == {"ifma", "avx2", "neon"}
