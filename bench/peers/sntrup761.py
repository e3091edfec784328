"""NTRU Prime's product against PQClean's AVX2 code, whose sources cargo fetches."""

from pathlib import Path

from lanegen.gen.spec.model import Spec

from ..folder import Code
from ..rings import ring_job
from ..rows import Built, Goal, Job, Library, Row
from ..tools import CACHE, compiler, run_tool
from .crates import crate_folder

PRIME = 4591
CRATE, VERSION = "pqcrypto-ntruprime", "0.1.6"
GOALS = {"avx2": Goal(1.3), "ifma": Goal(1.8)}

_SYMBOL = "PQCLEAN_SNTRUP761_AVX2_crypto_core_multsntrup761"
_SOURCES = ("core_multsntrup761", "core_multsntrup761_ntt", "decode_761xint16", "encode_761xint16")
# Those of PQClean's Makefile. A stack guard cannot run on Bochs.
_FLAGS = ("-O3", "-mavx2", "-mbmi2", "-std=c99", "-fno-stack-protector")


def _build(_scratch: Path) -> Built:
    folder = CACHE / f"{CRATE}-{VERSION}"
    objects = tuple(folder / f"{name}.o" for name in _SOURCES)
    if not all(path.exists() for path in objects):
        crate = crate_folder(folder, CRATE, VERSION)
        for name, path in zip(_SOURCES, objects, strict=True):
            source = crate / "pqclean/crypto_kem/sntrup761/avx2" / f"crypto_{name}.c"
            part = path.with_suffix(".part")
            run_tool(f"compile {source.name}", [compiler(), *_FLAGS, "-c", source, "-o", part])
            part.replace(path)
    return Built((), objects)


PQCLEAN = Library(
    f"{CRATE} {VERSION}", f"int {_SYMBOL}(void *, const void *, const void *);", ("avx2", "bmi2"), _build
)


def suite(spec: Spec, code: Code, rows: list[Row]) -> list[Row]:
    ring = spec.ring
    if (
        ring is None
        or (ring.degree, ring.tail) != (761, ((0, 1), (1, 1)))
        or "mul_small" not in code.functions
    ):
        return rows
    ours = ring_job(ring, code, code.functions["mul_small"])
    peer = Job("PQClean", (PQCLEAN,), ours.buffers, f"{_SYMBOL}(answer, f, g);")
    small = Row("mul_small", code.target, "call", ours, peer, GOALS.get(code.target))
    return [small if row.name == small.name else row for row in rows]
