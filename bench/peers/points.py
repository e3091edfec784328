"""Points to feed a pairing, on y^2 = x^3 + b over Fp[u] / (u^2 + 1). G1 lies in the subfield."""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

Fp2 = tuple[int, int]
Point = tuple[Fp2, Fp2]


@dataclass(frozen=True)
class Curve:
    prime: int
    order: int
    g1: Point
    g2: Point


@dataclass(frozen=True)
class Pairs:
    """The base-field coordinates of some G1 points and as many G2 points, in the interface's order."""

    g1: tuple[int, ...]
    g2: tuple[int, ...]


def pairs(curve: Curve, count: int) -> Pairs:
    """Distinct pairs. Each two are (2P, Q) and (-P, 2Q), so an even number of pairings multiply to 1."""
    p = curve.prime
    a, b = curve.g1, curve.g2
    # The generators may be special: BN254's is (1, 2).
    for _ in range(16):
        a, b = _double(p, a), _double(p, b)
    found: list[tuple[Point, Point]] = []
    while len(found) < count:
        found += [(_double(p, a), b), ((a[0], _sub(p, (0, 0), a[1])), _double(p, b))]
        a, b = _double(p, _double(p, a)), _double(p, _double(p, b))
    return Pairs(
        g1=tuple(coordinate[0] for point, _ in found[:count] for coordinate in point),
        g2=tuple(part for _, point in found[:count] for coordinate in point for part in coordinate),
    )


def walk(curve: Curve, count: int, rng: Random) -> list[int]:
    """The coordinates of unrelated points of G1: each is a random number of doublings past the last."""
    point, coordinates = curve.g1, []
    for _ in range(count):
        for _ in range(rng.randrange(24, 32)):
            point = _double(curve.prime, point)
        coordinates += [point[0][0], point[1][0]]
    return coordinates


def encode(curve: Curve, coordinates: Iterable[int]) -> bytes:
    size = -(-curve.prime.bit_length() // 8)
    return b"".join(value.to_bytes(size, "big") for value in coordinates)


def _double(p: int, point: Point) -> Point:
    x, y = point
    inverse_norm = pow(2 * (y[0] ** 2 + y[1] ** 2), -1, p)
    slope = _mul(p, _mul(p, x, x), (3 * y[0] * inverse_norm, -3 * y[1] * inverse_norm))
    x2 = _sub(p, _sub(p, _mul(p, slope, slope), x), x)
    return x2, _sub(p, _mul(p, slope, _sub(p, x, x2)), y)


def _mul(p: int, a: Fp2, b: Fp2) -> Fp2:
    return (a[0] * b[0] - a[1] * b[1]) % p, (a[0] * b[1] + a[1] * b[0]) % p


def _sub(p: int, a: Fp2, b: Fp2) -> Fp2:
    return (a[0] - b[0]) % p, (a[1] - b[1]) % p
