"""Edwards curves by the affine addition law, and RFC 8032's encoding."""

from dataclasses import dataclass

from sympy.ntheory import sqrt_mod

IDENTITY = (0, 1)


@dataclass(frozen=True)
class Edwards:
    """a x^2 + y^2 = 1 + d x^2 y^2 modulo p, with 8 * order points."""

    p: int
    a: int
    d: int
    order: int

    def add(self, first, second):
        (x1, y1), (x2, y2), p = first, second, self.p
        t = self.d * x1 * x2 * y1 * y2 % p
        scale = pow(1 - t * t, -1, p)
        return (x1 * y2 + y1 * x2) * (1 - t) * scale % p, (y1 * y2 - self.a * x1 * x2) * (1 + t) * scale % p

    def mul(self, k, point):
        total = IDENTITY
        for bit in f"{k:b}":
            total = self.add(total, total)
            total = self.add(total, point) if bit == "1" else total
        return total

    def lift(self, y):
        """The point with this y and an even x, if there is one."""
        x = sqrt_mod((y * y - 1) * pow(self.d * y * y - self.a, -1, self.p) % self.p, self.p)
        return None if x is None else (self.p - x if x % 2 else x, y)

    def of_full_order(self):
        points = filter(None, map(self.lift, range(2, 99)))
        return next(point for point in points if self.mul(4 * self.order, point) != IDENTITY)

    def torsion(self):
        generator = self.mul(self.order, self.of_full_order())
        return [self.mul(k, generator) for k in range(8)]


def little(n):
    return n.to_bytes(32, "little")


def compressed(point):
    return little(point[1] | point[0] % 2 << 255)


P25519 = 2**255 - 19
ED25519 = Edwards(
    P25519, -1, -121665 * pow(121666, -1, P25519), 2**252 + 27742317777372353535851937790883648493
)
CURVE41417 = Edwards(
    2**414 - 17, 1, 3617, 2**411 - 33364140863755142520810177694098385178984727200411208589594759
)
