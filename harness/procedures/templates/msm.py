"""Checks a multi-scalar multiplication against the spec's own multiplication of one point.

Every point is a known multiple of one sample, so any sum is one more multiple of it. The points are drawn
from a few, so that they meet their equals and opposites in the buckets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....gen.program.ir import Program
from ...oracle import oracle_for
from ..trial import Trial

_DISTINCT = 4
# More points than tables of multiples are used for.
_MANY = 41


@dataclass(frozen=True)
class _Terms:
    label: str
    logarithms: Sequence[int]
    scalars: Sequence[int]

    @property
    def total(self) -> int:
        return sum(a * k for a, k in zip(self.logarithms, self.scalars, strict=True))


class _Group:
    """Its points go by their logarithms."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._oracle = trial, oracle_for(trial.spec, 0)
        self.order, self.scalar_bytes = self._number("order"), self._number("scalar_bytes")
        self._scalar_words = self._number("scalar_words")
        decoding = self._program("to_mont")
        sample = self._oracle.typical(decoding, decoding.inputs[0], 0)
        self._generator = self._run("to_mont", sample)

    def words(self, logarithm: int) -> bytes:
        return self._run("multiple", self._generator, self.scalar(logarithm % self.order))

    def encoded(self, logarithm: int) -> bytes:
        return self._run("from_mont", self.words(logarithm))

    def scalar(self, k: int) -> bytes:
        return k.to_bytes(8 * self._scalar_words, "little")

    def _run(self, role: str, *inputs: bytes) -> bytes:
        return self._oracle.expected(self._program(role).name, *inputs).buffers[0]

    def _program(self, role: str) -> Program:
        return self._trial.spec.program_exports[self._trial.procedure.roles[role].operation]

    def _number(self, key: str) -> int:
        value = self._trial.procedure.values[key]
        assert isinstance(value, int)
        return value


def check(trial: Trial) -> None:
    group = _Group(trial)
    for size in filter(trial.has, ("work_size", "table_size")):
        trial.expect("the size for too many points", trial.call(size, n=2**62).value, 0)
    if not trial.has("work_size"):
        return
    cases = list(_cases(trial, group))
    work = trial.call("work_size", n=max(len(terms.scalars) for terms in cases)).value
    for number, terms in enumerate(cases):
        # The first cases take each method once. The rest differ in what all the functions share.
        everything = number < 2 or trial.effort > 1
        if trial.has("mont"):
            _check_mont(trial, group, terms, work)
        if trial.has("checked") and (everything or len(terms.scalars) < 2 or not trial.has("mont")):
            _check_encoded(trial, group, terms, work)
        if trial.has("sum") and everything:
            _check_sum(trial, group, terms, work)
        if trial.has("table_init") and everything:
            _check_table(trial, group, terms, work)
    if trial.has("checked"):
        points = group.encoded(1) + b"\xff" * len(group.encoded(1))
        found = trial.call("checked", points=points, scalars=b"\x01" * 2 * group.scalar_bytes, n=2, work=work)
        trial.expect("the result for an invalid point", (found.value, any(found.buffers["r"])), (0, False))


def _cases(trial: Trial, group: _Group) -> Iterator[_Terms]:
    rng, top = trial.rng, 256 ** len(group.scalar(0))
    pool = [rng.randrange(group.order) for _ in range(_DISTINCT)]
    mixed = [*pool, 0, -pool[0], 2 * pool[0]]
    edges = [0, 1, group.order - 1, group.order, group.order + 1, top - 1]

    def drawn(n: int) -> list[int]:
        return [rng.randrange(top) for _ in range(n)]

    yield _Terms("a few points", pool, drawn(_DISTINCT))
    # Short scalars take few windows, which an emulator can afford.
    many = [k % 2**12 for k in drawn(_MANY)] if trial.slow else drawn(_MANY)
    yield _Terms("many points", rng.choices(mixed, k=_MANY), many)
    if trial.slow:
        return
    yield _Terms("no points", [], [])
    yield _Terms("one point", pool[:1], drawn(1))
    yield _Terms("edge scalars", mixed, [*(k % top for k in edges), *drawn(1)])
    yield _Terms("terms that cancel", [pool[0], -pool[0]] * _MANY, drawn(1) * 2 * _MANY)
    for _ in range(trial.effort - 1):
        n = rng.randrange(2, 300)
        yield _Terms(f"{n} points", rng.choices(mixed, k=n), rng.choices([*drawn(n), *edges[:4]], k=n))


def _words(group: _Group, terms: _Terms) -> tuple[bytes, bytes]:
    return b"".join(map(group.words, terms.logarithms)), b"".join(map(group.scalar, terms.scalars))


def _check_mont(trial: Trial, group: _Group, terms: _Terms, work: int) -> None:
    points, scalars = _words(group, terms)
    found = trial.call("mont", points=points, scalars=scalars, n=len(terms.scalars), work=work)
    trial.expect(f"r for {terms.label}", found.buffers["r"], group.words(terms.total))


def _check_encoded(trial: Trial, group: _Group, terms: _Terms, work: int) -> None:
    if trial.slow and len(terms.scalars) > _DISTINCT:
        return  # validation costs far more than the sum
    # Bytes may hold fewer bits than whole words do.
    terms = _Terms(terms.label, terms.logarithms, [k % 256**group.scalar_bytes for k in terms.scalars])
    points = b"".join(map(group.encoded, terms.logarithms))
    scalars = b"".join(k.to_bytes(group.scalar_bytes, "big") for k in terms.scalars)
    found = trial.call("checked", points=points, scalars=scalars, n=len(terms.scalars), work=work)
    trial.expect(f"the result for {terms.label}", found.value, 1)
    trial.expect(f"r for {terms.label}", found.buffers["r"], group.encoded(terms.total))


def _check_sum(trial: Trial, group: _Group, terms: _Terms, work: int) -> None:
    found = trial.call("sum", points=_words(group, terms)[0], n=len(terms.scalars), work=work)
    trial.expect(f"r for {terms.label}", found.buffers["r"], group.words(sum(terms.logarithms)))


def _check_table(trial: Trial, group: _Group, terms: _Terms, work: int) -> None:
    n, (points, scalars) = len(terms.scalars), _words(group, terms)
    if trial.slow and n > _DISTINCT:
        return
    size = trial.call("table_size", n=n).value
    table = trial.call("table_init", table=size, points=points, n=n, work=work).buffers["table"]
    if trial.has("table"):
        found = trial.call("table", table=table, scalars=scalars, n=n, work=work)
        trial.expect(f"the result for {terms.label}", found.value, 1)
        trial.expect(f"r for {terms.label}", found.buffers["r"], group.words(terms.total))
