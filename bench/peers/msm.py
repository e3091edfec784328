"""Multi-scalar multiplication against blst's and gnark-crypto's, from affine words to affine words.

A goal is against the faster peer, so a size has a row for each. The smaller G1 rows have their points
in buffers, and can be modelled. The others make theirs when they start.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from random import Random

from lanegen.gen.spec.model import Spec

from ..folder import Code
from ..operands import to_montgomery_words
from ..rows import Goal, Job, Row
from .bls12_381 import CURVE
from .blst import BLST
from .gnark import VERSION, gnark_library
from .points import walk

GNARK_MSM = gnark_library(f"gnark-crypto {VERSION}, its MultiExp", "gnark_msm")
# As gnark_msm.go numbers them.
GROUPS = (("bls12-381", "g1"), ("bls12-381", "g2"), ("bn254", "g1"), ("bn254", "g2"))
# For each size, the goals of avx2 and of ifma.
_SIZES: dict[tuple[str, str], dict[int, tuple[float, ...]]] = {
    GROUPS[0]: {2**7: (2.2, 3.2), 2**12: (2.6, 3.8), 2**16: (2.1, 3.1), 2**20: (1.9,)},
    GROUPS[1]: {2**12: (2.6, 3.8)},
    GROUPS[2]: {2**12: (2.6, 3.8), 2**16: (2.1, 3.1)},
    GROUPS[3]: {2**12: ()},
}
# Those on each side of a change of method, ours or blst's.
_FEW, _FEW_GOALS = (1, 2, 3, 4, 8, 31, 32, 33), (1.2, 1.8)
_MOST_BUFFERED, _BUFFERED_WORK = 2**12, 2**23
_TABLED = 2**12
# Inputs that crowd the buckets: for how many points and scalars each one stands.
_REPEATS = {"equal_points": (_TABLED, 1), "equal_scalars": (1, _TABLED), "equal_terms": (_TABLED, _TABLED)}
_REPEATS |= {"each_point_16_times": (16, 1)}
_SCALARS = (
    "for (uint64_t k = 0, x = 1; k < 4 * {n}; k++)"
    " x ^= x << 13, x ^= x >> 7, x ^= x << 17, ((uint64_t *){scalars})[k] = x >> (k % 4 == 3) * {spare};"
)


@dataclass(frozen=True)
class _Operands:
    """`job` makes them, and has no call yet. The rest are C."""

    job: Job
    group: int
    n: int
    points: str
    scalars: str
    work: str

    def room(self, size: str) -> str:
        """C that sees to the work space."""
        if "work" in self.job.buffers:
            return f"if ({size} > {_BUFFERED_WORK}) __builtin_trap();"
        return f"{self.work} = __builtin_malloc({size});"


def msm_rows(spec: Spec, code: Code) -> Iterator[Row]:
    for number, (curve, group) in enumerate(GROUPS):
        if curve != spec.name or f"{group}_msm_mont_vartime" not in code.procedures:
            continue
        peers = {"blst": _blst, "gnark": _gnark} if curve == "bls12-381" else {"gnark": _gnark}
        cases = [(n, goals, peer) for n, goals in _SIZES[curve, group].items() for peer in peers]
        for n, goals, peer in [*((n, _FEW_GOALS, "blst") for n in _FEW if number == 0), *cases]:
            buffered = (number, peer) == (0, "blst") and n <= _MOST_BUFFERED
            operands = _operands(spec, number, n, buffered)
            ratio = dict(zip(("avx2", "ifma"), goals, strict=False)).get(code.target)
            goal = Goal(ratio, for_zen=code.target == "avx2") if ratio else None
            theirs = peers[peer](operands, group)
            row = Row(
                f"{group}_msm_{n}_{peer}", code.target, "call", _ours(code, operands, group), theirs, goal
            )
            yield replace(row, long=not buffered)
            if n != _TABLED:
                continue
            operands = _operands(spec, number, n, buffered=False)
            if group == "g1" and "g1_msm_table_vartime" in code.procedures:
                name, ours = f"g1_msm_table_{n}_{peer}", _tabled(code, operands)
                yield Row(name, code.target, "call", ours, peers[peer](operands, group), long=True)
            if (number, peer) == (0, "blst"):
                for name, repeats in _REPEATS.items():
                    given = _repeated(operands, *repeats)
                    ours, theirs = _ours(code, given, group), _blst(given, group)
                    yield Row(f"g1_msm_{name}_{n}_{peer}", code.target, "call", ours, theirs, long=True)


@cache
def _buffered_points() -> list[int]:
    return walk(CURVE, _MOST_BUFFERED, Random(1))


def _operands(spec: Spec, group: int, n: int, buffered: bool) -> _Operands:
    point_bytes = 2 * 8 * spec.words * (1 + group % 2)
    buffers, spare = {"answer": bytes(point_bytes)}, 256 - spec.fields["fr"].prime.bit_length()
    if buffered:
        points = to_montgomery_words(spec, _buffered_points()[: 2 * n])
        buffers |= {"points": points, "scalars": bytes(32 * n), "work": bytes(_BUFFERED_WORK)}
        setup = _SCALARS.format(n=n, scalars="scalars", spare=spare)
        return _Operands(Job("", (), buffers, "", setup), group, n, "points", "scalars", "work")
    points_at, scalars_at, work_at = (f"((void **)heap)[{k}]" for k in range(3))
    setup = (
        f"gnark_msm_points({group}, {points_at} = __builtin_malloc({n * point_bytes}), {n});"
        f" {scalars_at} = __builtin_malloc({32 * n}); {_SCALARS.format(n=n, scalars=scalars_at, spare=spare)}"
    )
    job = Job("", (GNARK_MSM,), {**buffers, "heap": bytes(32)}, "", setup)
    return _Operands(job, group, n, points_at, scalars_at, work_at)


def _repeated(given: _Operands, point_repeats: int, scalar_repeats: int) -> _Operands:
    setup, point_bytes = given.job.setup, len(given.job.buffers["answer"])
    for items, size, times in (
        (given.points, point_bytes, point_repeats),
        (given.scalars, 32, scalar_repeats),
    ):
        whole, bytes_ = given.n * size, f"((uint8_t *){items})"
        setup += f" for (size_t k = 0; k < {whole}; k++) {bytes_}[k] = {bytes_}[k % {whole // times}];"
    return replace(given, job=replace(given.job, setup=setup))


def _ours(code: Code, given: _Operands, group: str) -> Job:
    size, function = (code.procedures[f"{group}_msm_{name}"] for name in ("work_size", "mont_vartime"))
    return replace(
        given.job,
        name=function,
        libraries=(code.dispatched, *given.job.libraries),
        setup=given.job.setup + given.room(f"{size}({given.n})"),
        call=f"{function}(answer, {given.points}, {given.scalars}, {given.n}, {given.work});",
        memory=f"{size}({given.n})",
    )


def _tabled(code: Code, given: _Operands) -> Job:
    size, init, function = (
        code.procedures[f"g1_msm_table_{name}"] for name in ("size", "init_vartime", "vartime")
    )
    job, table, n = _ours(code, given, "g1"), "((void **)heap)[3]", given.n
    return replace(
        job,
        setup=f"{job.setup} {table} = __builtin_malloc({size}({n}));"
        f" {init}({table}, {given.points}, {n}, {given.work});",
        call=f"{function}(answer, {table}, {given.scalars}, {n}, {given.work});",
        memory=f"{job.memory} + {size}({n})",
    )


def _blst(given: _Operands, group: str) -> Job:
    p = f"blst_p{group[1]}"
    size = f"{p}s_mult_pippenger_scratch_sizeof({given.n})"
    return replace(
        given.job,
        name="blst",
        libraries=(BLST, *given.job.libraries),
        setup=given.job.setup + given.room(size),
        memory=size,
        call=f"{p} sum; const {p}_affine *ps[] = {{{given.points}, 0}};"
        f" const byte *ks[] = {{{given.scalars}, 0}};"
        f" {p}s_mult_pippenger(&sum, ps, {given.n}, ks, 255, {given.work}); {p}_to_affine(answer, &sum);",
    )


def _gnark(given: _Operands, _group: str) -> Job:
    call = f"gnark_msm({given.group}, answer, {given.points}, {given.scalars}, {given.n});"
    return replace(
        given.job,
        name="gnark-crypto",
        setup=f"{given.job.setup} gnark_msm_scalars({given.group}, {given.scalars}, {given.n});",
        call=call,
        memory=f"({{ size_t before = gnark_allocated(); {call} gnark_allocated() - before; }})",
    )
