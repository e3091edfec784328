"""The command line: `python -m bench.one_word`. It prints the table of docs/internals/one-word.md."""

import argparse
import ctypes
import mmap
import struct
import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from lanegen.gen.errors import UserError

from ..host import read_host
from ..peers.crates import cargo
from ..tools import CACHE, compiler, find_tool, run_tool

PLONKY3 = "0.8.0"
_HERE = Path(__file__).parent
# Each prime, and the fields up to its quartic extension.
_FIELDS = {
    "babybear": (2**31 - 2**27 + 1, 'fp4 = { over = "fp", modulus = "x^4 - 11" }'),
    "mersenne31": (
        2**31 - 1,
        'fp2 = { over = "fp", modulus = "i^2 + 1" }\nfp4 = { over = "fp2", modulus = "x^2 - 2 - i" }',
    ),
    "goldilocks": (2**64 - 2**32 + 1, 'fp4 = { over = "fp", modulus = "x^4 - 7" }'),
}
_QUARTIC = '[formulas.fp4_mul]\ninputs = { a = "fp4", b = "fp4" }\nbody = "return a * b"\narrays = ["plain"]'
_COMPILERS = ("gcc", "clang")
# In each array, so that all three stay in the first cache. They lie a little more than this apart.
_WORDS, _GAP = 1024, 72
_ROUNDS = 25


def _library(name: Path, program: str, *arguments: str | Path) -> ctypes.CDLL:
    run_tool(f"build {name.name}", [program, "-shared", "-fPIC", "-o", name, *arguments])
    return ctypes.CDLL(str(name))


def _ours(scratch: Path, name: str) -> ctypes.CDLL:
    prime, tower = _FIELDS[name]
    spec = scratch / f"{name}.toml"
    spec.write_text(f'format = 1\n[fields]\nfp = {{ modulus = "{prime}" }}\n{tower}\n{_QUARTIC}\n')
    options = "--out", str(scratch), "--only", "fp_mul_array,fp4_mul_array", "--no-run"
    run_tool(f"generate {name}", [sys.executable, "-m", "lanegen", "gen", spec, *options])
    sources = sorted((scratch / name).glob("*.[cS]"))
    return _library(scratch / f"{name}.so", compiler(), "-O2", *sources)


def _loops(scratch: Path, name: str) -> ctypes.CDLL:
    flags = "-O3", "-march=native", "-DNAME(x)=loop_##x"
    return _library(scratch / f"{name}.so", find_tool(name, "install it"), *flags, _HERE / "loops.c")


def _plonky3() -> ctypes.CDLL:
    crates = "".join(
        f'p3-{name} = "={PLONKY3}"\n' for name in ("field", "baby-bear", "mersenne-31", "goldilocks")
    )
    manifest = f'[lib]\ncrate-type = ["cdylib"]\n\n[dependencies]\n{crates}'
    folder, source = CACHE / f"plonky3-{PLONKY3}", (_HERE / "plonky3.rs").read_text()
    arguments = ["build", "--release", "--target-dir", "target"]
    cargo(
        f"build Plonky3 {PLONKY3}", folder, manifest, source, arguments, {"RUSTFLAGS": "-C target-cpu=native"}
    )
    return ctypes.CDLL(str(folder / "target" / "release" / "libpeer.so"))


def _ticks(clock: ctypes.CDLL, products: Sequence[Any], prime: int, degree: int, unit: str) -> list[float]:
    """For an element, by each function in turn. They must agree. `unit` is a coefficient's `struct` code."""
    memory, stride, rng = mmap.mmap(-1, 3 * 8 * (_WORDS + _GAP)), 8 * (_WORDS + _GAP), Random(0)
    for start in (stride, 2 * stride):
        struct.pack_into(f"{_WORDS}{unit}", memory, start, *(rng.randrange(prime) for _ in range(_WORDS)))
    arrays = [ctypes.byref(ctypes.c_char.from_buffer(memory, stride * i)) for i in range(3)]
    clock.least_ticks.restype = ctypes.c_double
    least, results = [float("inf")] * len(products), set()
    for _ in range(_ROUNDS):
        for i, product in enumerate(products):
            memory[:stride] = bytes(stride)
            least[i] = min(least[i], clock.least_ticks(product, *arrays, ctypes.c_size_t(_WORDS // degree)))
            results.add(memory[:stride])
    if len(results) > 1:
        raise UserError("", "", f"the products modulo {prime} differ")
    return least


def _table(scratch: Path, with_plonky3: bool) -> list[str]:
    clock = _library(scratch / "ticks.so", compiler(), "-O2", _HERE / "ticks.c")
    loops = [_loops(scratch, name) for name in _COMPILERS]
    packed = _plonky3() if with_plonky3 else None
    lines = ["| Product | lanegen | gcc | clang | Beside the better | Plonky3 |", "|---|---|---|---|---|---|"]
    for name, (prime, _) in _FIELDS.items():
        ours = _ours(scratch, name)
        for field, degree in (("fp", 1), ("fp4", 4)):
            products = [ours[f"lg_{name}_{field}_mul_array"], *(c[f"loop_{name}_{field}"] for c in loops)]
            ticks = _ticks(clock, products, prime, degree, "Q")
            cells = [*(f"{each:.2f}" for each in ticks), f"{min(ticks[1:]) / ticks[0]:.2f}x", ""]
            if packed and degree == 1:
                (theirs,) = _ticks(clock, [packed[f"{name}_fp"]], prime, 1, "Q" if prime >> 32 else "I")
                cells[-1] = f"{theirs:.2f}"
            lines.append(f"| {name}, `{field}` | {' | '.join(cells)} |")
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.one_word", description=__doc__)
    parser.add_argument("--no-plonky3", action="store_true", help="leave it out, and so need no Rust")
    options = parser.parse_args()
    try:
        with TemporaryDirectory() as scratch:
            print(f"Ticks for an element, measured on {read_host().name}\n")
            print("\n".join(_table(Path(scratch), not options.no_plonky3)))
    except UserError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
