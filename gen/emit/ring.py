"""The self-test of a ring's product. `_noise` has a twin in ring.c.j2."""

from functools import cache

from ..spec.model import Ring, Spec
from ..spec.ring import EXPORTS
from .answers import checksum


def ring_test(spec: Spec, symbol: str, operation: str) -> tuple[int, tuple[str, ...]]:
    """The words that it needs, and its statements."""
    assert spec.ring
    n, half, small = spec.ring.degree, spec.ring.half, EXPORTS[operation]
    words = -(-n // 4)
    h, f, g = (f"AT({i * words})" for i in range(3))
    return 3 * words, (
        f"fill_ring({h}, 0, {half}, 2);",
        f"fill_ring({f}, 1, {half}, 2);",
        f"fill_ring({g}, 2, {1 if small else half}, {1 if small else 2});",
        f"{symbol}({h}, {f}, {g});",
        f"bad |= sum_ring({h}) ^ {_expected(spec.ring, small):#x}u;",
    )


def _noise(state: int, count: int, half: int) -> list[int]:
    return [(state := checksum([0], state)) % (2 * half + 1) - half for _ in range(count)]


@cache
def _expected(ring: Ring, small: bool) -> int:
    n = ring.degree
    f, g = _noise(1, n, ring.half), _noise(2, n, 1 if small else ring.half)
    product = [0] * (2 * n)
    for i, a in enumerate(f):
        product[i : i + n] = [c + a * b for c, b in zip(product[i : i + n], g, strict=True)]
    for i in reversed(range(n)):
        for e, c in ring.tail:
            product[i + e] += c * product[n + i]
    return checksum(((c + ring.half) % ring.q - ring.half) % (1 << 16) for c in product[:n])
