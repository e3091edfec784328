"""The committed Poly1305, on every target, against known answers and RFC 8439's definition."""

import json
from random import Random

import pytest
from Crypto.Cipher import ChaCha20
from Crypto.Hash import Poly1305

TARGETS = ("avx2", "ifma", "neon", "aarch64", "c")
P, CLAMP = 2**130 - 5, 0x0FFFFFFC0FFFFFFC0FFFFFFC0FFFFFFF
ONES = b"\xff"


def key_of(r: int, s: int = 0) -> bytes:
    return r.to_bytes(16, "little") + s.to_bytes(16, "little")


def prefix_tags(key: bytes, message: bytes) -> list[bytes]:
    """By length."""
    r, s = int.from_bytes(key[:16], "little") & CLAMP, int.from_bytes(key[16:], "little")
    totals = [0]
    for end in range(1, len(message) + 1):
        start = (end - 1) // 16 * 16
        totals.append((totals[start] + int.from_bytes(message[start:end] + b"\x01", "little")) * r % P)
    return [((total + s) % 2**128).to_bytes(16, "little") for total in totals]


def in_three(rng: Random, message: bytes) -> list[bytes]:
    first, second = sorted(rng.choices(range(len(message) + 1), k=2))
    return [message[:first], message[first:second], message[second:]]


@pytest.mark.parametrize("target", TARGETS)
def test_known_answers(poly1305, target):
    rfc_key = bytes.fromhex("85d6be7857556d337f4452fe42d506a80103808afb0db2fd4abff6af4149f51b")
    cases = [
        (rfc_key, b"Cryptographic Forum Research Group", bytes.fromhex("a8061dc1305136c6c22b8baf0c0127a9")),
        (key_of(7, 9), b"", (9).to_bytes(16, "little")),
        # 2 (2^129 - 1) = p + 3
        (key_of(2), ONES * 16, (3).to_bytes(16, "little")),
        # Blocks that sum to p, and to p - 1.
        (key_of(1), b"\xfb" + ONES * 15 + bytes(32), bytes(16)),
        (key_of(1), b"\xfa" + ONES * 15 + bytes(32), b"\xfa" + ONES * 15),
        # 4,096 blocks of 2^128 are 1,024 times 2^130.
        (key_of(1), bytes(16 * 4096), (5 * 1024).to_bytes(16, "little")),
    ]
    assert poly1305.whole(target, [case[:2] for case in cases]) == [case[2] for case in cases]


@pytest.mark.parametrize("target", TARGETS)
def test_it_agrees_with_pycryptodome_on_long_messages(poly1305, target):
    rng, cases, tags = Random(1), [], []
    for length in (1500, 5300, 11_000, 70_001):
        secret, nonce, message = rng.randbytes(32), rng.randbytes(12), rng.randbytes(length)
        cases.append((ChaCha20.new(key=secret, nonce=nonce).encrypt(bytes(32)), message))
        tags.append(Poly1305.new(key=secret, cipher=ChaCha20, nonce=nonce, data=message).digest())
    assert poly1305.whole(target, cases) == tags
    assert poly1305.split([target], [(key, in_three(rng, message)) for key, message in cases]) == tags


@pytest.mark.parametrize("target", TARGETS)
def test_outside_vectors(poly1305, checkout, target):
    path = checkout.parent / "shared" / "vectors" / "poly1305.json"
    if not path.exists():
        pytest.skip("the outside vectors, ../shared/vectors/poly1305.json, are absent")
    vectors = [
        [bytes.fromhex(c[k]) for k in ("key", "msg", "tag")] for c in json.loads(path.read_text())["cases"]
    ]
    rng, tags = Random(2), [tag for _, _, tag in vectors]
    assert len(tags) > 70
    assert poly1305.whole(target, [(key, message) for key, message, _ in vectors]) == tags
    assert poly1305.split([target], [(key, in_three(rng, message)) for key, message, _ in vectors]) == tags


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("key", "byte", "longest"),
    [
        (ONES * 32, ONES, 700),
        pytest.param(ONES * 32, ONES, 2200, marks=pytest.mark.full),
        pytest.param(ONES * 32, b"\x00", 700, marks=pytest.mark.full),
        pytest.param(key_of(1, 2**128 - 1), ONES, 700, marks=pytest.mark.full),
    ],
    ids=["ones", "long", "zeros", "r=1"],
)
def test_extreme_bytes_at_every_length_whole_and_split(poly1305, target, key, byte, longest):
    rng, tags = Random(3), prefix_tags(key, byte * longest)
    messages = [byte * length for length in range(longest + 1)]
    assert poly1305.whole(target, [(key, message) for message in messages]) == tags
    assert poly1305.split([target], [(key, in_three(rng, message)) for message in messages]) == tags


def test_a_state_passes_from_target_to_target(poly1305):
    rng = Random(4)
    cases = [(rng.randbytes(32), rng.randbytes(rng.randrange(3000))) for _ in range(40)]
    pieces = [(key, in_three(rng, message)) for key, message in cases]
    tags = [prefix_tags(key, message)[-1] for key, message in cases]
    for targets in (("avx2", "ifma", "c"), ("neon", "aarch64", "c")):
        assert poly1305.split(targets, pieces) == tags


@pytest.mark.parametrize("target", TARGETS)
def test_an_empty_message_may_be_null_and_final_leaves_no_secret(poly1305, target):
    key = bytes(range(32))
    assert poly1305.calls(target, "mac", [(bytes(16), 0, 0, key)]) == [key[16:]]
    (state,) = poly1305.calls(target, "init", [(bytes(1024), key)])
    assert poly1305.calls(target, "update", [(state, 0, 0)]) == [state]
    (state,) = poly1305.calls(target, "update", [(state, ONES * 999, 999)])
    assert poly1305.calls(target, "final", [(state, bytes(16))]) == [bytes(1024)]
