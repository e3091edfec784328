"""Ed25519's functions against the textbook law, RFC 8032, PyCryptodome and the shared vectors."""

import functools
import hashlib
from random import Random

import pytest
from Crypto.PublicKey import ECC

from .textbook import ED25519, IDENTITY, P25519, compressed, little

BASE = ED25519.lift(4 * pow(5, -1, P25519) % P25519)
ORDER = ED25519.order
# The ends of the range, multiples of the order, and the patterns that give windows their extreme digits.
SCALARS = [0, 1, ORDER, 8 * ORDER - 1, 2**255, 2**256 - 1, 2**256 // 3, 2**255 // 31 * 16, 2**255 // 31 * 15]


@functools.cache
def mixed_multiples():
    point = ED25519.of_full_order()
    return point, [ED25519.mul(k, point) for k in SCALARS], [ED25519.mul(k, BASE) for k in SCALARS]


@functools.cache
def torsion():
    return ED25519.torsion()


def test_the_rfcs_first_secret_key_gives_its_public_key(curve25519):
    seed = bytes.fromhex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60")
    k = little(int.from_bytes(hashlib.sha512(seed).digest()[:32], "little") & 2**255 - 8 | 2**254)
    public = bytes.fromhex("d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a")
    assert curve25519("ed_mul", k, compressed(BASE)) == (public, 1)
    assert curve25519("ed_double_mul_vartime", bytes(32), public, k) == (public, 1)


def test_the_shared_vectors(curve25519, vectors):
    for a, point, b, product, total in vectors("ed25519-mul", "a", "A", "b", "aA", "aA_plus_bB"):
        assert curve25519("ed_mul", a, point) == (product, 1), a.hex()
        assert curve25519("ed_double_mul_vartime", a, point, b) == (total, 1), a.hex()


def test_random_multiples_agree_with_pycryptodome(curve25519):
    random, base = Random(8032), ECC.EccPoint(*BASE, curve="Ed25519")
    for _ in range(4):
        a, b, secret = (random.getrandbits(256) for _ in range(3))
        point = base * secret
        given, product, total = (
            compressed(tuple(map(int, q.xy))) for q in (point, point * a, point * a + base * b)
        )
        assert curve25519("ed_mul", little(a), given, over=1) == (product, 1)
        assert curve25519("ed_double_mul_vartime", little(a), given, little(b), over=1) == (total, 1)


def test_all_256_bits_count_on_a_point_outside_the_subgroup(curve25519):
    point, multiples, of_base = mixed_multiples()
    for i, (k, multiple) in enumerate(zip(SCALARS, multiples, strict=True)):
        assert curve25519("ed_mul", little(k), compressed(point)) == (compressed(multiple), 1), hex(k)
        for j in (i, i - 1):
            result = curve25519("ed_double_mul_vartime", little(k), compressed(point), little(SCALARS[j]))
            assert result == (compressed(ED25519.add(multiple, of_base[j])), 1), hex(k)


def test_points_of_small_order_are_multiplied_like_any_other(curve25519):
    for i, point in enumerate(torsion()):
        k = 2**256 - 3
        expected = compressed(torsion()[i * k % 8]), 1
        assert curve25519("ed_mul", little(k), compressed(point)) == expected
        assert curve25519("ed_double_mul_vartime", little(k), compressed(point), bytes(32)) == expected


def test_terms_that_cancel_give_the_identity(curve25519):
    k = Random(3).randrange(ORDER)
    result = curve25519("ed_double_mul_vartime", little(k), compressed(BASE), little(ORDER - k))
    assert result == (compressed(IDENTITY), 1)


@pytest.mark.parametrize(
    "encodings",
    [
        pytest.param([P25519, P25519 + 1, P25519 + 3, P25519 + 2**255, 2**256 - 1], id="y is not below p"),
        pytest.param([2, 7 + 2**255], id="y has no x"),
        pytest.param([1 + 2**255, P25519 - 1 + 2**255], id="zero has an odd sign"),
    ],
)
def test_what_the_rfc_rejects_gives_zeros_and_returns_0(curve25519, encodings):
    for point in map(little, encodings):
        assert curve25519("ed_mul", little(5), point) == (bytes(32), 0), point.hex()
        assert curve25519("ed_double_mul_vartime", little(5), point, little(6)) == (bytes(32), 0), point.hex()
