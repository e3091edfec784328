"""With a setup whose secret is known, each result follows from its definition. Nothing outside is needed."""

import ctypes
import hashlib
import subprocess
from functools import cache, partial
from pathlib import Path
from random import Random

import pytest
from py_ecc.bls12_381 import G1, G2, curve_order

R, N, SECRET = curve_order, 4096, 3**200 % curve_order
ROOTS = [pow(7, (R - 1) // N * k, R) for k in range(N)]
BLOB_ORDER = [int(f"{i:012b}"[::-1], 2) for i in range(N)]
GENERATORS = {
    "g1": b"".join(int(x).to_bytes(48) for x in G1),
    "g2": b"".join(int(x).to_bytes(48) for coordinate in G2 for x in coordinate.coeffs),
}
INFINITY = b"\xc0" + bytes(47)
# (0, 2) is on the curve, and has order 3.
OUTSIDE_SUBGROUP = b"\x80" + bytes(47)
LAGRANGE, G2_POWERS, G1_POWERS = 2, 2 + N, 2 + N + 65


@cache
def basis(z):
    if z in ROOTS:
        return [int(z == root) for root in ROOTS]
    common = (pow(z, N, R) - 1) * pow(N, -1, R) % R
    return [common * root * pow(z - root, -1, R) % R for root in ROOTS]


def value(values, z):
    return (
        sum(x * weight for x, weight in zip(values, map(basis(z).__getitem__, BLOB_ORDER), strict=True)) % R
    )


def encoded(values):
    return b"".join(x.to_bytes(32) for x in values)


def random_values(seed):
    rng = Random(seed)
    return [rng.choice([0, R - 1, *[rng.randrange(R)] * 8]) for _ in range(N)]


@pytest.fixture(scope="module")
def multiple(kzg_library):
    def compressed(k, group="g1"):
        point = ctypes.create_string_buffer(GENERATORS[group])
        assert kzg_library[f"lg_bls12_381_{group}_mul"](point, point, (k % R).to_bytes(32))
        assert kzg_library[f"lg_bls12_381_{group}_compress"](point, point)
        return point.raw[: len(GENERATORS[group]) // 2]

    return compressed


@pytest.fixture(scope="module")
def lines(multiple):
    powers = [pow(SECRET, k, R) for k in range(N)]
    points = [*map(multiple, basis(SECRET)), *map(partial(multiple, group="g2"), powers[:65])]
    return ["4096", "65", *(point.hex() for point in (*points, *map(multiple, powers)))]


@pytest.fixture(scope="module")
def kzg(load_kzg, lines, tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "setup.txt"
    path.write_bytes("".join(f"{line.upper()} \r\n" for line in [*lines, ""]).encode())
    return load_kzg(path)


@pytest.mark.parametrize("z", [0, 5**100, ROOTS[0], ROOTS[77]], ids=["0", "any", "1", "a root"])
def test_a_commitment_and_a_proof_are_values_at_the_secret(kzg, multiple, z):
    values = random_values(1)
    blob, at_secret, y = encoded(values), value(values, SECRET), value(values, z)
    commitment, proof = multiple(at_secret), multiple((at_secret - y) * pow(SECRET - z, -1, R))
    assert kzg.blob_to_kzg_commitment(blob) == commitment
    assert kzg.compute_kzg_proof(blob, encoded([z])) == (proof, encoded([y]))
    assert kzg.verify_kzg_proof(commitment, encoded([z]), encoded([y]), proof) is True
    assert kzg.verify_kzg_proof(commitment, encoded([z]), encoded([(y + 1) % R]), proof) is False
    assert kzg.verify_kzg_proof(commitment, encoded([z + 1]), encoded([y]), proof) is False


def test_a_blob_is_opened_at_its_hash(kzg):
    blob = encoded(random_values(2))
    commitment = kzg.blob_to_kzg_commitment(blob)
    z = int.from_bytes(hashlib.sha256(b"FSBLOBVERIFY_V1_" + N.to_bytes(16) + blob + commitment).digest()) % R
    proof = kzg.compute_blob_kzg_proof(blob, commitment)
    assert proof == kzg.compute_kzg_proof(blob, encoded([z]))[0]
    assert kzg.verify_blob_kzg_proof(blob, commitment, proof) is True
    assert kzg.verify_blob_kzg_proof(blob[32:] + blob[:32], commitment, proof) is False


def test_a_batch_holds_only_if_each_blob_does(kzg):
    blobs = [encoded(random_values(3)), bytes(32 * N), encoded([9] * N), encoded(random_values(4))]
    commitments = list(map(kzg.blob_to_kzg_commitment, blobs))
    proofs = list(map(kzg.compute_blob_kzg_proof, blobs, commitments))
    assert commitments[1] == proofs[1] == proofs[2] == INFINITY
    for n in (0, 1, 2, 4, 19):
        assert (
            kzg.verify_blob_kzg_proof_batch(*((5 * items)[:n] for items in (blobs, commitments, proofs)))
            is True
        )
    for i in range(4):
        wrong = [*proofs[:i], commitments[0], *proofs[i + 1 :]]
        assert kzg.verify_blob_kzg_proof_batch(blobs, commitments, wrong) is False


def test_errors_that_cancel_do_not_pass_together(kzg, multiple):
    opposite = [multiple(5), multiple(-5)]
    assert kzg.verify_blob_kzg_proof_batch([bytes(32 * N)] * 2, [INFINITY] * 2, opposite) is False


def test_a_bad_scalar_or_point_is_refused(kzg):
    blob, zero, order = bytes(32 * N), bytes(32), encoded([R])
    bad_blob = blob[32:] + order
    assert kzg.blob_to_kzg_commitment(bad_blob) is None
    assert kzg.compute_kzg_proof(bad_blob, zero) is kzg.compute_kzg_proof(blob, order) is None
    assert kzg.compute_blob_kzg_proof(bad_blob, INFINITY) is None
    assert kzg.verify_blob_kzg_proof(bad_blob, INFINITY, INFINITY) is None
    for scalars in ((order, zero), (zero, order)):
        assert kzg.verify_kzg_proof(INFINITY, *scalars, INFINITY) is None
    for bad in (OUTSIDE_SUBGROUP, bytes(48)):
        assert kzg.compute_blob_kzg_proof(blob, bad) is None
        for commitment, proof in ((bad, INFINITY), (INFINITY, bad)):
            assert kzg.verify_kzg_proof(commitment, zero, zero, proof) is None
            assert (
                kzg.verify_blob_kzg_proof_batch([blob] * 2, [INFINITY, commitment], [INFINITY, proof]) is None
            )


def replaced(at, text):
    return lambda lines: [*lines[:at], text, *lines[at + 1 :]]


def swapped(at):
    return lambda lines: [*lines[:at], lines[at + 1], lines[at], *lines[at + 2 :]]


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.full)


DAMAGE = [
    (lambda lines: [], "line 1: expected 4096"),
    (replaced(1, "64"), "line 2: expected 65"),
    (lambda lines: lines[:100], "it ends too soon"),
    (replaced(9, "ab" * 47), "line 10: expected 96 hexadecimal digits"),
    (replaced(9, "0x" + "ab" * 47), "line 10: expected 96 hexadecimal digits"),
    (replaced(9, "ab" * 5000), "line 10: expected 96 hexadecimal digits"),
    (replaced(9, OUTSIDE_SUBGROUP.hex()), "line 10: this is not a finite point of G1"),
    (swapped(LAGRANGE + 7), "its first 4096 points are not the Lagrange basis"),
    slow(
        replaced(G2_POWERS + 1, (INFINITY + bytes(48)).hex()), "line 4100: this is not a finite point of G2"
    ),
    slow(swapped(G2_POWERS), "line 4099: expected the group's generator"),
    slow(swapped(G2_POWERS + 1), "its last 4096 points are not the powers"),
    slow(swapped(G2_POWERS + 63), "its points of G2 are not the powers of one secret"),
    slow(swapped(G1_POWERS + N - 2), "its last 4096 points are not the powers"),
    slow(lambda lines: lines[:G1_POWERS], "it ends too soon"),
    slow(lambda lines: [*lines, lines[5]], "line 8260: expected the end of the file"),
]


@pytest.mark.parametrize(("damage", "cause"), DAMAGE)
def test_a_damaged_setup_is_refused(load_kzg, lines, tmp_path, damage, cause):
    (tmp_path / "setup.txt").write_text("\n".join(damage(lines)))
    with pytest.raises(ValueError, match=f"setup.txt: {cause}"):
        load_kzg(tmp_path / "setup.txt")


def test_a_setup_that_cannot_be_read_is_named(load_kzg, tmp_path):
    with pytest.raises(ValueError, match="absent: No such file"):
        load_kzg(tmp_path / "absent")
    with pytest.raises(ValueError, match="Is a directory"):
        load_kzg(tmp_path)


@pytest.mark.full
def test_under_the_sanitizers_and_short_of_memory(kzg_library, lines, checkout, tmp_path):
    """The folder's own code is in the library, and its templates are sanitized in their own tests."""
    paths = [tmp_path / f"{i}.txt" for i in range(9)]
    for path, text in zip(paths, (lines, *(damage(lines) for damage, _ in DAMAGE[:8])), strict=True):
        path.write_text("\n".join(text))
    example, program = checkout / "examples" / "kzg", tmp_path / "user"
    flags = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags += [f"-Wl,--wrap={name}" for name in ("malloc", "calloc", "free")]
    flags += [f"-I{example}", f"-I{checkout / 'out' / 'bls12-381'}"]
    sources = [Path(__file__).with_name("user.c"), *example.glob("*.c"), kzg_library._name]
    subprocess.run(["gcc", *flags, *sources, "-o", program], check=True)
    # The sanitizer cannot cope with some kernels' wider address randomization.
    subprocess.run(["setarch", "-R", program, *paths], check=True)
