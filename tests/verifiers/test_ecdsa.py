"""ECDSA on the shipped curves. Every case goes through the single form and through `each`."""

import functools
import hashlib
from random import Random

import pytest

from .textbook import CURVES

pytestmark = pytest.mark.parametrize("name", CURVES)


def expect(call, cases):
    """A case is a signature, a digest, a key and the verdict."""
    sigs, digests, keys, verdicts = zip(*cases, strict=True)
    assert [call("ecdsa_verify_vartime", *case[:3]) for case in cases] == list(verdicts)
    found = call(
        "ecdsa_verify_each_vartime", *map(b"".join, (sigs, digests, keys)), len(cases), out=len(cases)
    )
    assert found == (bytes(verdicts), all(verdicts))


def case(curve, r, s, digest, key, valid):
    return curve.encode(r, s), curve.encode(digest), curve.encode(*key), valid


def summing(curve, u, v, key):
    """The signature whose check is u times the base point plus v times the key."""
    total = curve.add(curve.mul(u), curve.mul(v, key))
    r = total[0] % curve.n if total else 1
    s = r * pow(v, -1, curve.n) % curve.n
    return case(curve, r, s, u * s % curve.n, key, total is not None)


@functools.cache
def ordinary(curve):
    random = Random(1)
    return [summing(curve, *(random.randrange(curve.n) for _ in "uv"), curve.mul(99 + k)) for k in range(3)]


@functools.cache
def meetings(curve):
    """Terms that are equal or opposite at the first addition, at the last, and between; and no first term."""
    n, k = curve.n, Random(2).randrange(curve.n)
    cases = []
    for secret in 1, n - 1, 2:
        key = curve.mul(secret)
        pairs = [(1, 1), (2, 1), (k, k), (k * secret, k), (-k * secret, k), (1 - k * secret, k), (0, k)]
        pairs += [(2 - k * secret, k), (2**200 + 5, 2**200 + 9), (n - 1, n - 1)]
        cases += [summing(curve, u, v, key) for u, v in pairs]
    return cases


def test_wycheproof(library, vectors, name):
    cases = vectors(f"ecdsa-{name}", "sig", "msg", "pubkey", "valid")
    assert not any(valid for sig, *_, valid in cases if len(sig) != 64)
    hashed = [(sig, hashlib.sha256(msg).digest(), key, valid) for sig, msg, key, valid in cases]
    expect(library(name), [each for each in hashed if len(each[0]) == 64])


def test_sums_whose_terms_meet(library, name):
    assert {valid for *_, valid in meetings(CURVES[name])} == {True, False}
    expect(library(name), meetings(CURVES[name]))


def test_numbers_out_of_range(library, name):
    """Each is congruent to a valid one, but for the zeros."""
    curve = CURVES[name]
    n, p = curve.n, curve.p
    low, high = (next(filter(None, map(curve.lift, range(start, start + 99)))) for start in (1, n + 1))

    def reaching(total, r, digest, valid):
        """With s = 1."""
        key = curve.mul(pow(r, -1, n), curve.add(total, curve.mul(-digest)))
        return case(curve, r, 1, digest, key, valid)

    sig, digest, _, _ = summing(curve, 3, 5, low)
    small = reaching(low, low[0], 7, True)
    cases = [small, reaching(low, low[0], 2**256 - 1, True), reaching(high, high[0] - n, 7, True)]
    cases += [reaching(high, high[0], 7, False), reaching(low, low[0] + p - n, 7, False)]
    sigs = [(low[0] + n, 1), (low[0], n + 1), (0, 1), (low[0], 0), (0, 0), (n, n)]
    cases += [(curve.encode(*each), *small[1:3], False) for each in sigs]
    keys = [low, (low[0] + p, low[1]), (low[0], low[1] ^ 1), (0, 0)]
    cases += [(sig, digest, curve.encode(*key), key == low) for key in keys]
    expect(library(name), cases)


def test_each_count_and_an_odd_signature_in_each_lane(library, name):
    call, good = library(name), ordinary(CURVES[name]) * 4
    forged = good[0][0], good[1][1], good[0][2], False
    batches = [good[:count] for count in (0, 1, 2, 3, 4, 7, 11)]
    batches += [[*good[:k], forged, *good[k:7]] for k in range(8)]
    batches += [[*good[:k], each, *good[k:3]] for k, each in enumerate(meetings(CURVES[name])[3:7])]
    for cases in batches:
        buffers = (b"".join(each[k] for each in cases) for k in range(3))
        verdicts = bytes(each[3] for each in cases)
        found = call("ecdsa_verify_each_vartime", *buffers, len(cases), out=len(cases))
        assert found == (verdicts, all(verdicts))
