"""examples/ed25519, built from a copy of itself and of the committed folder."""

import hashlib
import re
import shutil
import subprocess
from random import Random

import pytest
from Crypto.Signature import eddsa

from .textbook import ED25519, IDENTITY, compressed, little

KEY = eddsa.import_private_key(bytes(range(32)))
PUBLIC = KEY.public_key().export_key(format="raw")
VALID, REFUSED = (0, "valid\n"), (1, "refused\n")


@pytest.fixture(scope="module")
def verify(checkout, tmp_path_factory):
    copy = tmp_path_factory.mktemp("ed25519")
    source = shutil.copy(checkout / "examples" / "ed25519" / "verify.c", copy / "verify.c")
    shutil.copytree(checkout / "out" / "curve25519", copy / "curve25519")
    (build,) = re.findall(r"cc -O2 .*", source.read_text())
    subprocess.run(f"{build} -O0 -Wall -Wextra -Werror", shell=True, cwd=copy, check=True)

    def run(key, message, signature):
        done = subprocess.run(
            [copy / "verify", key.hex(), signature.hex()], input=message, capture_output=True
        )
        return done.returncode, done.stdout.decode()

    return run


def sign(message):
    return eddsa.new(KEY, "rfc8032").sign(message)


def test_the_published_signatures_are_valid(verify, vectors):
    for key, message, signature in vectors("ed25519", "public", "msg", "sig"):
        assert verify(key, message, signature) == VALID, key.hex()


@pytest.mark.parametrize("length", [0, 5, 10_000])
def test_a_fresh_signature_holds_only_for_its_message(verify, length):
    message = Random(length).randbytes(length)
    assert verify(PUBLIC, message, sign(message)) == VALID
    assert verify(PUBLIC, message + b"\0", sign(message)) == REFUSED


def test_a_changed_signature_or_key_is_refused(verify):
    r, s = sign(b"text")[:32], int.from_bytes(sign(b"text")[32:], "little")
    for key, signature in [
        (PUBLIC, r + little(s + 1)),
        (PUBLIC, r + little(s + ED25519.order)),
        (PUBLIC, r[:31] + bytes([r[31] ^ 128]) + little(s)),
        (PUBLIC[:31] + bytes([PUBLIC[31] ^ 128]), r + little(s)),
        (little(2), bytes(64)),  # No point, for which the function leaves these very zeros.
    ]:
        assert verify(key, b"text", signature) == REFUSED


def test_a_key_of_order_8_is_judged_by_the_equation_without_the_cofactor(verify):
    key, r = compressed(ED25519.torsion()[1]), compressed(IDENTITY)
    verdicts = set()
    for message in (bytes([n]) for n in range(24)):
        h = int.from_bytes(hashlib.sha512(r + key + message).digest(), "little") % ED25519.order
        verdicts.add((h % 8 == 0, verify(key, message, r + bytes(32))))
    assert verdicts == {(True, VALID), (False, REFUSED)}


def test_arguments_of_the_wrong_length_are_an_error(verify):
    assert verify(PUBLIC[:31], b"", bytes(64)) == verify(PUBLIC, b"", bytes(65)) == (2, "")
