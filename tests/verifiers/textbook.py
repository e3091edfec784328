"""Short Weierstrass curves by chords and tangents, and ECDSA as SEC 1 states it. Infinity is None."""

from dataclasses import dataclass

from sympy.ntheory import sqrt_mod


@dataclass(frozen=True)
class Curve:
    p: int
    a: int
    b: int
    n: int
    base: tuple[int, int]

    def add(self, first, second):
        if first is None or second is None:
            return first or second
        (x1, y1), (x2, y2), p = first, second, self.p
        if x1 == x2 and y1 != y2:
            return None
        rise, run = (3 * x1 * x1 + self.a, 2 * y1) if x1 == x2 else (y2 - y1, x2 - x1)
        slope = rise * pow(run, -1, p) % p
        x = (slope * slope - x1 - x2) % p
        return x, (slope * (x1 - x) - y1) % p

    def mul(self, k, point=None):
        total = None
        for bit in f"{k % self.n:b}":
            total = self.add(total, total)
            total = self.add(total, point or self.base) if bit == "1" else total
        return total

    def lift(self, x):
        y = sqrt_mod((x**3 + self.a * x + self.b) % self.p, self.p)
        return None if y is None else (x, y)

    def verifies(self, r, s, digest, key):
        if not (0 < r < self.n and 0 < s < self.n):
            return False
        w = pow(s, -1, self.n)
        total = self.add(self.mul(digest * w), self.mul(r * w, key))
        return total is not None and total[0] % self.n == r

    def encode(self, *numbers):
        return b"".join(x.to_bytes((self.p.bit_length() + 7) // 8, "big") for x in numbers)


P256 = Curve(
    2**256 - 2**224 + 2**192 + 2**96 - 1,
    -3,
    0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B,
    0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551,
    (
        0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
        0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
    ),
)
SECP256K1 = Curve(
    2**256 - 2**32 - 977,
    0,
    7,
    0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141,
    (
        0x79BE667EF9DCBBAC55A06295CE870B07029BFCDB2DCE28D959F2815B16F81798,
        0x483ADA7726A3C4655DA4FBFC0E1108A8FD17B448A68554199C47D08FFB10D4B8,
    ),
)
CURVES = {"p256": P256, "secp256k1": SECP256K1}
