"""ECDSA and ECDH on a prime-order curve: the inputs, and our side of the rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from random import Random

from .verifiers import BATCH, VERDICT, Goals, Task, with_forgery

_Point = tuple[int, int]


@dataclass(frozen=True)
class Curve:
    prime: int
    a: int
    order: int
    base: _Point

    def add(self, first: _Point, second: _Point) -> _Point:
        (x1, y1), (x2, y2), p = first, second, self.prime
        rise, run = (3 * x1 * x1 + self.a, 2 * y1) if first == second else (y2 - y1, x2 - x1)
        slope = rise * pow(run, -1, p) % p
        x = (slope * slope - x1 - x2) % p
        return x, (slope * (x1 - x) - y1) % p

    def multiples(self, rng: Random) -> Iterator[tuple[int, _Point]]:
        """Scalars of full size, each with its multiple of the base point."""
        k, point = 1, self.base
        while True:
            for _ in range(self.order.bit_length() if k == 1 else 8):
                k, point = 2 * k, self.add(point, point)
                if rng.getrandbits(1):
                    k, point = k + 1, self.add(point, self.base)
            yield (k := k % self.order), point


@cache
def _buffers(curve: Curve) -> dict[str, bytes]:
    """Every s is low, as libsecp256k1 asks. `held` is for a peer's parsed objects."""
    rng, n = Random(curve.order), curve.order
    keys: list[int] = []
    multiples, secrets, sigs, digests = curve.multiples(rng), [], [], []
    for _ in range(BATCH):
        (secret, key), (nonce, (x, _)), digest = next(multiples), next(multiples), rng.getrandbits(256)
        s = (digest + x * secret) * pow(nonce, -1, n) % n
        secrets.append(rng.randrange(1, n))
        keys += key
        sigs += [x % n, min(s, n - s)]
        digests.append(digest.to_bytes(32, "big"))
    numbers = {"ks": secrets, "qs": keys, "sigs": sigs}
    encoded = {name: b"".join(x.to_bytes(32, "big") for x in each) for name, each in numbers.items()}
    return {**encoded, "digests": with_forgery(digests), "held": bytes(128 * BATCH)}


def verification(curve: Curve, goals: Goals) -> Task:
    one = "ecdsa_verify_vartime", VERDICT + "{}(sigs + 64*k, digests + 32*k, qs + 64*k);"
    many = "ecdsa_verify_each_vartime", f"{{}}(answer, sigs, digests, qs, {BATCH});"
    return Task(one, many, _buffers(curve), 1, "signature", goals)


def agreement(curve: Curve, goals: Goals) -> Task:
    one = "ecdh", "{}(answer + 32*k, ks + 32*k, qs + 64*k);"
    many = "ecdh_batch", f"{{}}(answer, ks, qs, {BATCH});"
    return Task(one, many, _buffers(curve), 32, "multiplication", goals)
