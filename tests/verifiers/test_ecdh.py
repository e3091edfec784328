"""Public keys and ECDH on the shipped curves."""

import functools

import pytest

from .textbook import CURVES, P256


def expect(call, cases):
    """A case is a secret, a point, and the result or None."""
    secrets, points, results = zip(*cases, strict=True)
    wanted = [(result or bytes(32), result is not None) for result in results]
    assert [call("ecdh", k, q, out=32) for k, q, _ in cases] == wanted
    found = call("ecdh_batch", b"".join(secrets), b"".join(points), len(cases), out=32 * len(cases))
    assert found == (b"".join(x for x, _ in wanted), None not in results)


@functools.cache
def edges(curve):
    """Secrets at which a ladder's two points come near each other, and their multiples of two points."""
    n, point = curve.n, next(filter(None, map(curve.lift, range(99))))
    secrets = [k % n for centre in (0, n // 2, n // 3) for k in range(centre - 3, centre + 4) if k]
    return point, [(k, curve.mul(k), curve.mul(k, point)) for k in (*secrets, 2**255, 2**128)]


def test_wycheproof(library, vectors):
    cases = []
    for k, point, x in vectors("ecdh-p256", "scalar", "point", "out"):
        if len(point) == 33:  # The function takes no compressed point, so the caller finds y.
            found = P256.lift(int.from_bytes(point[1:], "big")) or (int.from_bytes(point[1:], "big"), 0)
            point = b"\4" + P256.encode(*found)
        cases.append((k, point[1:], x))
    expect(library("p256"), cases)


@pytest.mark.parametrize("name", CURVES)
def test_secrets_at_the_edges(library, name):
    call, curve = library(name), CURVES[name]
    (point, multiples), encode = edges(curve), curve.encode
    for k, public, _ in multiples:
        assert call("public_key", encode(k), out=64) == (encode(*public), 1), hex(k)
    expect(call, [(encode(k), encode(*point), encode(shared[0])) for k, _, shared in multiples])


@pytest.mark.parametrize("name", CURVES)
def test_a_bad_secret_or_point_gives_zeros_and_spares_its_neighbours(library, name):
    call, curve = library(name), CURVES[name]
    (x, y), encode = edges(curve)[0], curve.encode
    secrets = [encode(k) for k in (0, curve.n, curve.n + 1, 2**256 - 1)]
    for k in secrets:
        assert call("public_key", k, out=64) == (bytes(64), 0)
    bad = [(k, encode(x, y), None) for k in secrets]
    bad += [(encode(5), encode(*q), None) for q in ((x + curve.p, y), (x, y ^ 1), (0, 0), (x, 0))]
    expect(call, [case for each in bad for case in (each, *[(encode(1), encode(x, y), encode(x))] * 2)])
    assert call("ecdh_batch", b"", b"", 0, out=0) == (b"", 1)
