"""The pairing functions against outside values: the shared vectors, py_ecc and gnark-crypto."""

import functools
import hashlib
import json
from pathlib import Path

import pytest

VECTORS = Path(__file__).resolve().parents[3] / "shared" / "vectors"

# From gnark-crypto 0.22: its generators, and the SHA-256 of their pairing in our encoding.
GNARK = {
    "bn254": (
        (1, 2),
        (
            10857046999023057135944570762232829481370756359578518086990519993285655852781,
            11559732032986387107991004021392285783925812861821192530917403151452391805634,
            8495653923123431417604973247489272438418190587263600148770280649306958101930,
            4082367875863433681332203403145435568316851327593401208105741076214120093531,
        ),
        "0bba4b90ae9272717a283b7701bd9dfe6bb325e4842ec179c194a282ba90940d",
    ),
    "bls12-377": (
        (
            81937999373150964239938255573465948239988671502647976594219695644855304257327692006745978603320413799295628339695,
            241266749859715473739788878240585681733927191168601896383759122102112907357779751001206799952863815012735208165030,
        ),
        (
            233578398248691099356572568220835526895379068987715365179118596935057653620464273615301663571204657964920925606294,
            140913150380207355837477652521042157274541796891053068589147167627541651775299824604154852141315666357241556069118,
            63160294768292073209381361943935198908131692476676907196754037919244929611450776219210369229519898517858833747423,
            149157405641012693445398062341192467754805999074082136895788947234480009303640899064710353187729182149407503257491,
        ),
        "9fe7aceb3e0e39ebfaf76024e1e69c98deeeaeab2334214ea445fa3e214ca8f5",
    ),
}


def vectors(library, kind, count):
    path = VECTORS / f"{library.curve.name}-{kind}.json"
    if not path.is_file():
        pytest.skip(f"there is no {path.name} among the shared vectors")
    return library.few(json.loads(path.read_text())["cases"], count)


@pytest.mark.curves("bls12-381")
def test_pairings_equal_blsts(library):
    for case in vectors(library, "gt", 2):
        g1, g2, gt = (bytes.fromhex(case[key]) for key in ("g1", "g2", "gt"))
        assert library.call("pairing", g1, g2) == (gt, 1), case["name"]
        assert library.call("pairing_unchecked", g1, g2) == (gt, 1), case["name"]


@pytest.mark.curves("bls12-381", "bn254")
def test_products_of_pairings_have_their_known_verdicts(library):
    for case in vectors(library, "pairing-check", 3):
        g1, g2 = (bytes.fromhex("".join(pair[key] for pair in case["pairs"])) for key in ("g1", "g2"))
        for operation in library.few(("pairing_check", "pairing_check_unchecked"), 1):
            assert library.call(operation, g1, g2, len(case["pairs"])) == case["is_one"], case["name"]


@pytest.mark.curves("bls12-381")
def test_multiples_equal_the_known_ones(library):
    for case in vectors(library, "mul", 6):
        point, scalar, out = (bytes.fromhex(case[key]) for key in ("point", "scalar", "out"))
        for suffix in ("", "_unchecked"):
            assert library.call(f"{case['group']}_mul{suffix}", point, scalar) == (out, 1), case["name"]


@pytest.mark.curves(*GNARK)
def test_the_pairing_of_the_generators_is_gnarks(library):
    *points, digest = GNARK[library.curve.name]
    gt, valid = library.call("pairing", *(encode(library.curve, point) for point in points))
    assert (hashlib.sha256(gt).hexdigest(), valid) == (digest, 1)


@pytest.mark.curves("bls12-381", "bn254")
def test_the_pairing_is_a_fixed_power_of_py_eccs(library):
    g1, g2, gt = by_py_ecc(library.curve)
    assert library.call("pairing", g1, g2) == (gt, 1)


def encode(curve, coefficients):
    return b"".join((int(c) % curve.g1.p).to_bytes(curve.g1.width, "big") for c in coefficients)


@functools.cache
def by_py_ecc(curve):
    from py_ecc import optimized_bls12_381, optimized_bn128

    theirs = optimized_bn128 if curve.name == "bn254" else optimized_bls12_381
    p, q = theirs.multiply(theirs.G1, 0xC0FFEE), theirs.multiply(theirs.G2, 0xDECADE)
    flat = (theirs.pairing(q, p) ** (curve.power % curve.g1.r)).coeffs
    # py_ecc's basis is the powers of w alone, and w^6 = xi[0] + u.
    tower = [c for k in (0, 2, 4, 1, 3, 5) for c in (flat[k] + curve.xi[0] * flat[k + 6], flat[k + 6])]
    g2 = [c for coordinate in theirs.normalize(q) for c in coordinate.coeffs]
    return encode(curve, theirs.normalize(p)), encode(curve, g2), encode(curve, tower)
