"""Builds user.c for a group, and holds its answers against affine arithmetic in Python."""

import functools
import io
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

SANITIZED = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
# A term is a point's logarithm and a scalar.
Terms = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Group:
    """A point is None, or its coefficients. `add` is the group law."""

    p: int
    order: int
    generator: tuple[int, ...]
    add: Callable[[Any, Any], Any]
    scalar_bytes: int
    eigenvalue: int = 1

    @functools.cached_property
    def _powers(self):
        powers = [self.generator]
        for _ in range(self.order.bit_length()):
            powers.append(self.add(powers[-1], powers[-1]))
        return powers

    @functools.cache  # noqa: B019 - the groups last as long as the tests
    def point(self, k):
        k %= self.order
        return functools.reduce(self.add, (q for i, q in enumerate(self._powers) if k >> i & 1), None)

    def encoded(self, point):
        width = -(-self.p.bit_length() // 8)
        return b"".join(c.to_bytes(width, "big") for c in point or [0] * len(self.generator))

    def words(self, point):
        width = -(-self.p.bit_length() // 64) * 8
        coefficients = point or [0] * len(self.generator)
        return b"".join(((c << 8 * width) % self.p).to_bytes(width, "little") for c in coefficients)


def prime_field_law(p, a):
    def add(one, other):
        if not one or not other:
            return one or other
        (x1, y1), (x2, y2) = one, other
        if x1 == x2 and (y1 + y2) % p == 0:
            return None
        slope = (3 * x1**2 + a) * pow(2 * y1, -1, p) if x1 == x2 else (y2 - y1) * pow(x2 - x1, -1, p)
        x = (slope**2 - x1 - x2) % p
        return x, (slope * (x1 - x) - y1) % p

    return add


def compile_folder(folder: Path, flags: Sequence[str], scratch: Path) -> list[Path]:
    subprocess.run(["gcc", *flags, "-c", *folder.glob("*.[cS]")], cwd=scratch, check=True)
    return list(scratch.glob("*.o"))


@dataclass(frozen=True)
class Answer:
    valid: int
    encoded: bytes
    plain_sum: bytes
    mont: bytes
    tabled: bytes


class User:
    """`extra` has the folder's objects, and whatever else the compiler needs."""

    def __init__(self, group: Group, folder: Path, name: str, target: str, extra: Sequence, scratch: Path):
        (header,) = folder.glob("*.h")
        prefix = f"lg_{header.stem}_{name}_"
        self.group, self._program = group, scratch / f"user-{name}-{target}"
        macros = {
            "HEADER": f'"{header}"',
            "TARGET": f'"{target}"',
            "G(f)": f"{prefix}##f",
            "ON(f)": f"{prefix}##f##_{target}",
            "POINT_WORDS": len(group.words(None)) // 8,
            "POINT_BYTES": len(group.encoded(None)),
            "SCALAR_BYTES": group.scalar_bytes,
        }
        options = [f"-D{key}={value}" for key, value in macros.items()]
        source = Path(__file__).with_name("user.c")
        command = ["gcc", *options, "-I", folder, source, *extra, "-pthread", "-o", self._program]
        subprocess.run(command, check=True)

    def ask(self, requests: Sequence[tuple[Sequence, Sequence[int]]]) -> list[Answer]:
        """A request is points and scalars."""
        group, given = self.group, []
        for points, scalars in requests:
            given += [len(points).to_bytes(8, "little"), *map(group.words, points)]
            given += [k.to_bytes(-(-group.scalar_bytes // 8) * 8, "little") for k in scalars]
            given += [*map(group.encoded, points), *(k.to_bytes(group.scalar_bytes, "big") for k in scalars)]
        # The sanitizer cannot cope with some kernels' wider address randomization.
        output = subprocess.check_output(["setarch", "-R", self._program], input=b"".join(given))
        read, words = io.BytesIO(output).read, len(group.words(None))
        sizes = (len(group.encoded(None)), words, words, words)
        return [Answer(read(1)[0], *map(read, sizes)) for _ in requests]

    def judge(self, cases: Iterable[tuple[str, Terms]]) -> None:
        group, named = self.group, list(cases)
        requests = [([group.point(a) for a, _ in terms], [k for _, k in terms]) for _, terms in named]
        for (name, terms), found in zip(named, self.ask(requests), strict=True):
            plain, total = group.point(sum(a for a, _ in terms)), group.point(sum(a * k for a, k in terms))
            wanted = Answer(1, group.encoded(total), group.words(plain), *[group.words(total)] * 2)
            assert found == wanted, f"{name}, n = {len(terms)}"


def mixed_cases(group: Group, sizes: Iterable[int]) -> Iterator[tuple[str, Terms]]:
    """Short logarithms keep Python quick, and are as good as any under random scalars."""
    rng, top, r = Random(1), 256**group.scalar_bytes, group.order
    logarithms = range(1, min(r, 2**12))
    edges = [k % top for k in (0, 1, 2, r - 1, r, r + 1, top - 1, top // 2, top // 3, group.eigenvalue)]
    for n in sizes:
        yield "random", [(rng.choice(logarithms), rng.randrange(top)) for _ in range(n)]
        few = [0, 1, -1, 2, -2, 3, group.eigenvalue, -group.eigenvalue]
        scalars = [*edges, *(rng.randrange(top) for _ in range(4))]
        yield "colliding", [(rng.choice(few), rng.choice(scalars)) for _ in range(n)]


def exceptional_cases(group: Group, n: int) -> Iterator[tuple[str, Terms]]:
    rng, top, r = Random(n), 256**group.scalar_bytes, group.order
    ks, k = [rng.randrange(top) for _ in range(n)], rng.randrange(r)
    yield "equal points", [(5, each) for each in ks]
    yield "equal scalars", [(a + 1, k) for a in range(n)]
    yield "equal terms", [(5, k)] * n
    yield "opposite points", [((-1) ** i * 5, k) for i in range(n)]
    yield "opposite scalars", [(5, (-1) ** i * k % r) for i in range(n)]
    yield "infinities", [(0, each) for each in ks]
    yield "zeros", [(a + 1, 0) for a in range(n)]
    yield "multiples of the order", [(a + 1, r * (a % (top // r + 1))) for a in range(n)]
    yield "bits", [(a + 1, each & 1) for a, each in enumerate(ks)]
    yield "powers of two", [(a + 1, 2 ** (each % (8 * group.scalar_bytes))) for a, each in enumerate(ks)]
    terms = list(enumerate(ks[1:], 2))
    yield "a sum of infinity", [*terms, (1, -sum(a * each for a, each in terms) % r)]
