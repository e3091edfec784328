"""Each curve's textbook arithmetic, and its pairing functions: interpreted, or generated for each target."""

import functools
import re
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random

import pytest
from sympy.ntheory import sqrt_mod

from lanegen.gen.spec.load import load_spec
from lanegen.gen.spec.model import Spec
from lanegen.gen.target import DEFAULT_TARGETS
from lanegen.harness.build import Builder
from lanegen.harness.manifest import PORTABLE
from lanegen.harness.runners import Runners

from ..exported import generated, interpreted

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = ("bls12-381", "bn254")
TARGETS = ("avx2", "ifma", PORTABLE)

Fp2 = tuple[int, int]
Point = tuple[Fp2, Fp2] | None


@dataclass(frozen=True)
class Group:
    """Affine arithmetic on y^2 = x^3 + b over fp[u] / (u^2 - beta). G1 has no u in its coordinates."""

    p: int
    r: int
    beta: int
    b: Fp2
    cofactor: int
    degree: int

    @property
    def width(self) -> int:
        return -(-self.p.bit_length() // 8)

    @property
    def zero(self) -> bytes:
        return bytes(2 * self.degree * self.width)

    def times(self, a: Fp2, b: Fp2) -> Fp2:
        return (a[0] * b[0] + self.beta * a[1] * b[1]) % self.p, (a[0] * b[1] + a[1] * b[0]) % self.p

    def minus(self, a: Fp2, b: Fp2) -> Fp2:
        return (a[0] - b[0]) % self.p, (a[1] - b[1]) % self.p

    def over(self, a: Fp2, b: Fp2) -> Fp2:
        scale = pow(b[0] ** 2 - self.beta * b[1] ** 2, -1, self.p)
        return self.times(a, (b[0] * scale, -b[1] * scale))

    def add(self, a: Point, b: Point) -> Point:
        if a is None or b is None:
            return a or b
        if a[0] != b[0]:
            slope = self.over(self.minus(b[1], a[1]), self.minus(b[0], a[0]))
        elif a[1] == self.minus((0, 0), b[1]):
            return None
        else:
            slope = self.over(self.times((3, 0), self.times(a[0], a[0])), self.times((2, 0), a[1]))
        x = self.minus(self.minus(self.times(slope, slope), a[0]), b[0])
        return x, self.minus(self.times(slope, self.minus(a[0], x)), a[1])

    def mul(self, k: int, point: Point) -> Point:
        total = None
        for bit in f"{k:b}":
            total = self.add(self.add(total, total), point if bit == "1" else None)
        return total

    def encode(self, point: Point) -> bytes:
        parts = [c for coordinate in point or () for c in coordinate[: self.degree]]
        return b"".join(c.to_bytes(self.width, "big") for c in parts) or self.zero

    def roots(self, a: Fp2) -> Iterator[Fp2]:
        if self.degree == 1:
            yield sqrt_mod(a[0], self.p) or 0, 0
        elif norm := sqrt_mod(a[0] ** 2 - self.beta * a[1] ** 2, self.p):
            for root in (norm, -norm):
                if x := sqrt_mod((a[0] + root) * pow(2, -1, self.p), self.p):
                    yield x, a[1] * pow(2 * x, -1, self.p) % self.p

    @functools.cache  # noqa: B019 - the groups last as long as the tests
    def on_curve(self, seed: int) -> Point:
        rng = Random(seed)
        while True:
            x = rng.randrange(self.p), rng.randrange(self.p) * (self.degree - 1)
            square = self.minus(self.times(x, self.times(x, x)), (-self.b[0], -self.b[1]))
            for y in self.roots(square):
                if self.times(y, y) == square:
                    return x, y

    @functools.cached_property
    def generator(self) -> Point:
        return self.mul(self.cofactor, self.on_curve(0))

    @functools.cache  # noqa: B019
    def point(self, k: int) -> bytes:
        """The encoding of k times the generator."""
        return self.encode(self.mul(k, self.generator) if k >= 0 else self._negative(-k))

    def _negative(self, k: int) -> Point:
        point = self.mul(k, self.generator)
        return point and (point[0], self.minus((0, 0), point[1]))

    def of_order(self, prime: int) -> Point:
        rest = self.cofactor * self.r
        while rest % prime == 0:
            rest //= prime
        point = next(filter(None, (self.mul(rest, self.on_curve(seed)) for seed in range(1, 99))))
        while multiple := self.mul(prime, point):
            point = multiple
        return point

    @functools.cached_property
    def invalid(self) -> dict[str, bytes]:
        good, width = self.point(1), self.width
        points = {
            "off the curve": good[:-1] + bytes([good[-1] ^ 1]),
            "all ones": b"\xff" * len(good),
            "p for zero": self.p.to_bytes(width, "big") + self.zero[width:],
            "y alone zero": good[: len(good) // 2] + self.zero[len(good) // 2 :],
        }
        for at in range(0, len(good), width):
            shifted = int.from_bytes(good[at : at + width], "big") + self.p
            points[f"p added at byte {at}"] = good[:at] + shifted.to_bytes(width, "big") + good[at + width :]
        if self.cofactor > 1:
            points["outside the subgroup"] = self.encode(self.on_curve(1))
        for prime in (q for q in (2, 3, 7, 11, 13, 23, 499, 2713, 10069, 10177) if self.cofactor % q == 0):
            small = self.of_order(prime)
            points[f"order {prime}"] = self.encode(small)
            points[f"order {prime} r"] = self.encode(self.add(small, self.generator))
        return points


@dataclass(frozen=True)
class Curve:
    """Our pairing is the `power` of the one with exponent (p^12 - 1) / r and a positive loop count."""

    name: str
    z: int
    xi: Fp2
    power: int
    g1: Group
    g2: Group

    @property
    def one(self) -> bytes:
        return (1).to_bytes(self.g1.width, "big") + bytes(11 * self.g1.width)

    def coefficients(self, data: bytes) -> tuple[int, ...]:
        width = self.g1.width
        return tuple(int.from_bytes(data[at : at + width], "big") for at in range(0, len(data), width))

    def mont(self, data: bytes) -> bytes:
        width = self.g1.width
        return b"".join(
            ((c << 8 * width) % self.g1.p).to_bytes(width, "little") for c in self.coefficients(data)
        )


def _bls12(name: str, z: int, beta: int, b: int, xi: Fp2, twisted: Callable[[int], Fp2]) -> Curve:
    r = z**4 - z**2 + 1
    p = (z - 1) ** 2 * r // 3 + z
    h2 = (z**8 - 4 * z**7 + 5 * z**6 - 4 * z**4 + 6 * z**3 - 4 * z**2 - 4 * z + 13) // 9
    g1, g2 = Group(p, r, beta, (b, 0), (z - 1) ** 2 // 3, 1), Group(p, r, beta, twisted(p), h2, 2)
    return Curve(name, z, xi, 3 if z > 0 else -3, g1, g2)


def _bn254(z: int) -> Curve:
    r = 36 * z**4 + 36 * z**3 + 18 * z**2 + 6 * z + 1
    g1 = Group(r + 6 * z**2, r, -1, (3, 0), 1, 1)
    g2 = Group(g1.p, r, -1, g1.over((3, 0), (9, 1)), 2 * g1.p - r, 2)
    return Curve("bn254", z, (9, 1), 2 * z * (6 * z**2 + 3 * z + 1), g1, g2)


CURVES = {
    "bls12-381": _bls12("bls12-381", -0xD201000000010000, -1, 4, (1, 1), lambda p: (4, 4)),
    "bls12-377": _bls12("bls12-377", 0x8508C00000000001, -5, 1, (0, 1), lambda p: (0, pow(-5, -1, p))),
    "bn254": _bn254(4965661367192848881),
}


@functools.cache
def _spec(name: str) -> Spec:
    return load_spec(name if name in SHIPPED else str(ROOT / "examples" / f"{name}.toml"))


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Path]:
    """A shipped curve's committed folder. The manual's curve is generated by the manual's own command."""

    @functools.cache
    def folder(name: str) -> Path:
        if name in SHIPPED:
            return ROOT / "out" / name
        out = tmp_path_factory.mktemp("out")
        (command,) = re.findall(
            rf"Run `(make [^`]*{name}[^`]*)`", (ROOT / "docs" / "pairings.md").read_text()
        )
        done = subprocess.run([*shlex.split(command), f"OUT={out}"], cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert re.findall(r"(?m)^(\w+): \d+ functions passed", done.stdout) == [*DEFAULT_TARGETS, PORTABLE]
        return out / name

    return folder


@pytest.fixture(params=CURVES)
def curve(request: pytest.FixtureRequest) -> Curve:
    return CURVES[request.param]


@pytest.fixture
def spec(curve: Curve) -> Spec:
    return _spec(curve.name)


@dataclass(frozen=True)
class Library:
    """`few` thins a list of cases to a given number where calls are slow, and the test is not a full one."""

    curve: Curve
    call: Callable[..., object]
    thin: bool

    def few(self, cases, count: int) -> list:
        cases = list(cases)
        return Random(0).sample(cases, count) if self.thin and len(cases) > count else cases


@pytest.fixture(scope="session")
def _calls(
    tmp_path_factory: pytest.TempPathFactory, folder_of
) -> Iterator[Callable[[str, str], Callable[..., object]]]:
    with ExitStack() as cleanup:
        builder = Builder(tmp_path_factory.mktemp("pairing"), cleanup.enter_context(ThreadPoolExecutor(2)))
        runners = Runners(builder, cleanup, None, None)

        @functools.cache
        def open_library(name: str, target: str) -> Callable[..., object]:
            if target == "interpreted":
                return interpreted(_spec(name))
            return generated(_spec(name), folder_of(name), target, runners)

        yield open_library


def _libraries(names: Iterable[str]) -> Iterator[object]:
    for name in names:
        for target in ("interpreted", *TARGETS):
            # Interpreting is slow, as are C and emulated IFMA, and so is generating a new curve.
            slow, ready = target in ("interpreted", "ifma", "c"), name in SHIPPED or target == "interpreted"
            if ready:
                yield pytest.param((name, target, slow), id=f"{name}-{target}")
            if slow or not ready:
                yield pytest.param((name, target, False), id=f"{name}-{target}-all", marks=pytest.mark.full)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "curves(*names): the only curves that a test of a library is for")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "library" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("curves")
        metafunc.parametrize("library", list(_libraries(marker.args if marker else CURVES)), indirect=True)


@pytest.fixture
def library(request: pytest.FixtureRequest, _calls) -> Library:
    name, target, thin = request.param
    return Library(CURVES[name], _calls(name, target), thin)
