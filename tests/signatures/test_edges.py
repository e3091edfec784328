"""What no vector has: sums at infinity, the ends of a secret's range, and the maps' exceptional inputs."""

import pytest
from py_ecc import optimized_bls12_381 as curve
from py_ecc.bls import G2ProofOfPossession as Scheme
from py_ecc.bls import hash_to_curve
from py_ecc.optimized_bls12_381 import constants
from sympy import GF, Poly, symbols
from sympy.ntheory import sqrt_mod

P, R = curve.field_modulus, curve.curve_order
TAG = Scheme.DST, len(Scheme.DST)
INFINITY = b"\xc0" + bytes(95)


def secret(k):
    return k.to_bytes(32, "big")


def encoded(point):
    pairs = (getattr(x, "coeffs", [x]) for x in curve.normalize(point))
    return b"".join(int(c).to_bytes(48, "big") for pair in pairs for c in pair)


@pytest.mark.parametrize("k", [0, 1, R - 1, R, R + 1, 2**256 - 1])
def test_a_secret_is_from_one_to_below_the_order(library, k):
    assert library.sig_public_key(secret(k), out=48) == (Scheme.SkToPk(k) if 0 < k < R else None)
    assert library.sig_sign(secret(k), b"m", 1, *TAG, out=96) == (Scheme.Sign(k, b"m") if 0 < k < R else None)


def test_keys_that_cancel(library):
    """The standard checks FastAggregateVerify's sum as a key, and AggregateVerify's keys only one by one."""
    pks = [library.sig_public_key(secret(k), out=48) for k in (5, R - 5)]
    sigs = [library.sig_sign(secret(k), b"m", 1, *TAG, out=96) for k in (5, R - 5)]
    assert library.sig_aggregate_vartime(sigs, out=96) == INFINITY
    assert not library.sig_verify_same_vartime(INFINITY, pks, b"m", 1, *TAG)
    assert library.sig_verify_aggregate_vartime(INFINITY, pks, *library.texts([b"m"] * 2), *TAG)
    assert library.sig_verify_same_vartime(sigs[0], [*pks, pks[0]], b"m", 1, *TAG)


def test_a_signature_with_a_part_of_small_order(library):
    """Points of order 13 meet the cases that the Miller loop's addition does not cover."""
    pk, sig = library.sig_public_key(secret(5), out=48), library.sig_sign(secret(5), b"m", 1, *TAG, out=96)
    z = -0xD201000000010000
    order = R * (z**8 - 4 * z**7 + 5 * z**6 - 4 * z**4 + 6 * z**3 - 4 * z**2 - 4 * z + 13) // 9
    point = curve.multiply(hash_to_curve.map_to_curve_G2(curve.FQ2([1, 2])), order // 13**2)
    assert not curve.is_inf(point)
    for wrong in encoded(point), library.g2_add(encoded(point), library.g2_decompress(sig, out=192), out=192):
        compressed = library.g2_compress(wrong, out=96)
        assert library.g2_decompress(compressed, out=192) is None
        assert not library.sig_verify_vartime(compressed, pk, b"m", 1, *TAG)


def test_the_map_to_g1_where_its_denominator_is_zero(library):
    t = sqrt_mod(-pow(11, -1, P), P)
    wanted = hash_to_curve.clear_cofactor_G1(hash_to_curve.map_to_curve_G1(curve.FQ(t)))
    assert library.g1_map(t.to_bytes(48, "big"), out=96) == encoded(wanted)


def test_the_map_to_g1_gives_infinity_on_the_isogenys_kernel(library):
    t, a, b = symbols("t"), int(constants.ISO_11_A), int(constants.ISO_11_B)
    kernel = Poly([int(c) for c in reversed(constants.ISO_11_X_DENOMINATOR)], t, domain=GF(P)).sqf_part()
    found = []
    for x in kernel.ground_roots():
        # x = -b / a (1 + 1 / (s^2 + s)), with s = 11 t^2
        root = sqrt_mod(1 + 4 * pow(-int(x) * a * pow(b, -1, P) - 1, -1, P), P)
        found += [sqrt_mod((each - 1) * pow(22, -1, P), P) for each in (root, -root)] if root else []
    assert {library.g1_map(t.to_bytes(48, "big"), out=96) for t in found if t} == {bytes(96)}
