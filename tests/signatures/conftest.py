"""The committed bls12-381 folder on each target, procedures included, and the shared vectors."""

import json
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from lanegen.harness.build import Builder
from lanegen.harness.calls import Buffer, Call, Pointer
from lanegen.harness.cases import BUILDERS
from lanegen.harness.manifest import PORTABLE, read_manifest
from lanegen.harness.runners import Runners

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "out" / "bls12-381"
STACK = 128 * 1024
# Room for the frames of a thread's own code.
SPARE = 2048
TARGETS = list(json.loads((FOLDER / "manifest.json").read_bytes())["targets"])


class Library:
    """`library.f(..., out=size)` calls f. Bytes are one buffer, and a list is its items and then their count.

    It gives the int, or with `out` the output if that int is 1, and else None.
    """

    def __init__(self, runner, symbols):
        self._runner, self._symbols = runner, symbols

    def __getattr__(self, name):
        return lambda *inputs, out=None: self._call(self._symbols[name], inputs, out)

    def _call(self, symbol, inputs, out):
        values = [] if out is None else [b"\xa5" * out]
        for each in inputs:
            values += [b"".join(each), len(each)] if isinstance(each, list) else [each]
        buffers = [value for value in values if isinstance(value, bytes)]
        pointers = map(Pointer, range(len(buffers)))
        arguments = tuple(next(pointers) if isinstance(value, bytes) else value for value in values)
        call = Call(symbol, tuple(Buffer(data, at_end=True) for data in buffers), arguments, watch=2 * STACK)
        (outcome,) = self._runner.run([call])
        assert 0 < outcome.stack <= STACK - SPARE and not outcome.clobbered
        ok = outcome.value % 2**32
        assert ok in (0, 1)
        if out is None:
            return bool(ok)
        assert ok or "batch" in symbol or outcome.buffers[0] == bytes(out)
        return outcome.buffers[0] if ok else None

    @staticmethod
    def text(data):
        return data, len(data)

    @staticmethod
    def texts(items):
        return b"".join(items), struct.pack(f"<{len(items)}Q", *map(len, items))


@pytest.fixture(scope="session")
def _runners(tmp_path_factory):
    with ExitStack() as cleanup:
        pool = cleanup.enter_context(ThreadPoolExecutor(2))
        yield Runners(Builder(tmp_path_factory.mktemp("signatures"), pool), cleanup, None, None)


@pytest.fixture(scope="session", params=[pytest.param(name, marks=pytest.mark.full) for name in TARGETS])
def library(request, _runners):
    manifest = read_manifest(FOLDER, BUILDERS)
    target = manifest.targets[request.param]
    steps = ("add", "compress", "decompress", "decompress_batch", "map")
    programs = [f"g{n}_{step}" for n in (1, 2) for step in steps]
    programs += ["sig_public_key", "sig_check_key", "sig_check_key_batch"]
    symbols = {name: manifest.symbol(name, target) for name in (*manifest.procedures, *programs)}
    symbols = {
        name: symbol
        for name, symbol in symbols.items()
        if name.startswith(("sig_", "g1_hash", "g2_hash")) or name in programs
    }
    every = sorted(manifest.targets.values(), key=lambda each: each.name != PORTABLE)
    return Library(
        _runners.open(target, [FOLDER / each.source for each in every], [*symbols.values()]), symbols
    )


@pytest.fixture(scope="session")
def vectors():
    def read(name):
        path = ROOT.parent / "shared" / "vectors" / f"{name}.json"
        if not path.is_file():
            pytest.skip(f"there is no {path.name} among the shared vectors")
        whole = json.loads(path.read_text())
        return [{"dst": whole.get("dst"), **case} for case in whole["cases"]]

    return read
