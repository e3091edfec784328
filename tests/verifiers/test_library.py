"""The library `weierstrass` on other curves, interpreted: tiny ones of each kind, and P-384."""

from random import Random

import pytest
from Crypto.Hash import SHA384
from Crypto.PublicKey import ECC
from Crypto.Signature import DSS

from lanegen.cli import main
from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec
from lanegen.harness.interpret import Interpreter

from ..exported import interpreted
from .textbook import Curve

full = pytest.mark.full
# Exceptions are common on these. Their orders lie on both sides of p.
TINY = [
    pytest.param(Curve(211, -3, 5, 197, (8, 55)), "", id="a = -3", marks=full),
    pytest.param(Curve(199, 5, 43, 211, (2, 85)), "", id="any a"),
    pytest.param(Curve(211, 0, 2, 199, (15, 1)), "", id="a = 0", marks=full),
    pytest.param(
        Curve(211, 0, 2, 199, (15, 1)), "beta = 14\neigenvalue = 106", id="endomorphism", marks=full
    ),
]


def load(folder, curve, more=""):
    numbers = {"a": curve.a, "b": curve.b, "order": curve.n, "base_x": curve.base[0], "base_y": curve.base[1]}
    constants = "".join(f"{name} = {value}\n" for name, value in numbers.items())
    text = (
        f'format = 1\nuse = ["weierstrass"]\nfields.fp.modulus = "{curve.p}"\n[constants]\n{constants}{more}'
    )
    (folder / "tiny.toml").write_text(text)
    return load_spec(str(folder / "tiny.toml"))


@pytest.mark.parametrize(("curve", "more"), TINY)
def test_every_secret_and_many_signatures_on_a_tiny_curve(tmp_path, curve, more):
    spec, encode, random = load(tmp_path, curve, more), curve.encode, Random(0)
    call, run = interpreted(spec), Interpreter(spec).function
    for k in range(curve.n + 2):
        wanted = (encode(*curve.mul(k)), 1) if 0 < k < curve.n else (encode(0, 0), 0)
        assert call("public_key", encode(k)) == wanted, k
    seen = set()
    for turn in range(300):
        secret, nonce, s = (random.randrange(1, curve.n) for _ in range(3))
        key, r = curve.mul(secret), curve.mul(nonce)[0] % curve.n
        digest = (nonce * s - r * secret + turn % 2) % curve.n
        inputs, valid = (encode(r, s), encode(digest), encode(*key)), curve.verifies(r, s, digest, key)
        assert call("ecdsa_verify_vartime", *inputs) == valid, inputs
        quick = run("ecdsa_try", *inputs)
        assert not quick.returned or quick.buffers[0] == bytes([valid]), inputs
        seen.add((valid, quick.returned))
    assert seen >= {(True, 1), (False, 1), (False, 0)}


@pytest.mark.parametrize(
    ("curve", "more"),
    [
        pytest.param(Curve(199, 5, 43, 211, (2, 86)), "", id="the base point is off the curve"),
        pytest.param(
            Curve(199, 5, 43, 101, (2, 85)), "", id="the order is not the whole curve's", marks=full
        ),
        pytest.param(
            Curve(211, 0, 2, 199, (15, 1)),
            "beta = 14\neigenvalue = 92",
            id="the other eigenvalue",
            marks=full,
        ),
    ],
)
def test_wrong_constants_are_refused(tmp_path, curve, more):
    with pytest.raises(UserError, match="ec_check"):
        load(tmp_path, curve, more)


@full
def test_the_p384_example_agrees_with_pycryptodome(checkout):
    call, random = interpreted(load_spec(str(checkout / "examples" / "p384.toml"))), Random(384)
    ours, theirs = (ECC.construct(curve="p384", d=random.getrandbits(383)) for _ in range(2))
    secret, digest = int(ours.d).to_bytes(48, "big"), SHA384.new(b"text")
    public, other = (key.public_key().export_key(format="raw")[1:] for key in (ours, theirs))
    assert call("public_key", secret) == (public, 1)
    assert call("ecdh", secret, other) == (int((theirs.pointQ * ours.d).x).to_bytes(48, "big"), 1)
    sig = DSS.new(ours, "deterministic-rfc6979").sign(digest)
    assert [call("ecdsa_verify_vartime", sig, digest.digest(), key) for key in (public, other)] == [1, 0]


@full
def test_the_p384_example_generates_and_its_code_passes_the_check(checkout, tmp_path):
    """Its numbers have more limbs than any shipped curve's. Two exports keep this short."""
    names = ["ecdh", "ecdsa_verify_vartime"]
    words = ["gen", str(checkout / "examples" / "p384.toml"), "--target", "avx2", "--only", ",".join(names)]
    assert main([*words, "--out", str(tmp_path)]) == 0
    text = (tmp_path / "p384" / "p384_avx2.S").read_text()
    assert all(f"lg_p384_{name}_avx2" in text for name in names)
