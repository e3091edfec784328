"""X25519 against RFC 7748, PyCryptodome and the shared vectors."""

from random import Random

from Crypto.Protocol import DH

from .textbook import P25519, little

NINE = little(9)
# The points whose order divides 8, on the curve and on its twist, and the two that have a second encoding.
LOW_ORDER = [
    0,
    1,
    P25519 - 1,
    P25519,
    P25519 + 1,
    325606250916557431795983626356110631294008115727848805560023387167927233504,
    39382357235489614581723060781553021112529911719440698176882885853963445705823,
]


def by_pycryptodome(k, u):
    ours, theirs = DH.import_x25519_private_key(k), DH.import_x25519_public_key(u)
    return DH.key_agreement(static_priv=ours, static_pub=theirs, kdf=bytes)


def test_the_rfcs_first_iteration_and_its_key_exchange(curve25519):
    assert curve25519("x25519", NINE, NINE) == (
        bytes.fromhex("422c8e7a6227d7bca1350b3e2bb7279f7897b87bb6854b783c60e80311ae3079"),
        1,
    )
    alice = bytes.fromhex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a")
    bob = bytes.fromhex("5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb")
    shared, _ = curve25519("x25519", alice, curve25519("x25519", bob, NINE)[0])
    assert shared.hex() == "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742"


def test_the_shared_vectors_one_by_one_and_as_a_batch(curve25519, vectors):
    cases = vectors("x25519", "scalar", "u", "out")
    for k, u, out in cases:
        assert curve25519("x25519", k, u) == (out, 1), (k.hex(), u.hex())
    k, u, out = map(b"".join, zip(*cases, strict=True))
    assert curve25519("x25519_batch", k, u, len(cases)) == (out, 1)


def test_random_and_extreme_keys_agree_with_pycryptodome(curve25519):
    random = Random(7748)
    for k in (bytes(32), b"\xff" * 32, *(random.randbytes(32) for _ in range(4))):
        u = random.randbytes(32)
        assert curve25519("x25519", k, u, over=1) == (by_pycryptodome(k, u), 1)


def test_the_top_bit_is_ignored_and_u_is_reduced(curve25519):
    k = Random(1).randbytes(32)
    for u in (2, 9, 18):
        for same in (u + P25519, u + 2**255, u + P25519 + 2**255):
            assert curve25519("x25519", k, little(same)) == (by_pycryptodome(k, little(u)), 1)


def test_a_point_of_low_order_gives_zeros_and_returns_0(curve25519):
    for u in LOW_ORDER:
        for top in (0, 2**255):
            assert curve25519("x25519", b"\x5a" * 32, little(u + top)) == (bytes(32), 0), hex(u + top)


def test_a_low_order_point_fails_a_batch_but_spoils_no_neighbour(curve25519):
    random, count = Random(2), 11
    k, u = ([random.randbytes(32) for _ in range(count)] for _ in "ku")
    results = list(map(by_pycryptodome, k, u))
    for place, low in zip((0, 3, 7, 10), LOW_ORDER[3:], strict=True):
        points = b"".join([*u[:place], little(low), *u[place + 1 :]])
        expected = b"".join([*results[:place], bytes(32), *results[place + 1 :]])
        assert curve25519("x25519_batch", b"".join(k), points, count, over=0) == (expected, 0)
