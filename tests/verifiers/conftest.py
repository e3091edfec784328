"""The committed p256, secp256k1 and curve25519 folders on each target, and the shared vectors."""

import functools
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from lanegen.harness.build import Builder
from lanegen.harness.calls import Buffer, Call, Pointer
from lanegen.harness.cases import BUILDERS
from lanegen.harness.manifest import PORTABLE, read_manifest
from lanegen.harness.runners import Runners

STACK = 128 * 1024
# Room for the frames of a thread's own code.
SPARE = 2048
PUBLIC = ("public_key", "ecdh", "ecdh_batch", "ecdsa_verify_vartime")
TARGETS = ["avx2", *(pytest.param(name, marks=pytest.mark.full) for name in ("ifma", "neon", "aarch64", "c"))]


def _call(runner, symbols, name, *inputs, out=None):
    """Gives the int, or an output of `out` bytes and the int."""
    values = [*([] if out is None else [b"\xa5" * out]), *inputs]
    buffers = [value for value in values if isinstance(value, bytes)]
    pointers = map(Pointer, range(len(buffers)))
    arguments = tuple(next(pointers) if isinstance(value, bytes) else value for value in values)
    guarded = tuple(Buffer(data, at_end=True) for data in buffers)
    (outcome,) = runner.run([Call(symbols[name], guarded, arguments, watch=2 * STACK)])
    assert outcome.stack <= STACK - SPARE and not outcome.clobbered
    return outcome.value % 2**32 if out is None else (outcome.buffers[0], outcome.value % 2**32)


@pytest.fixture(scope="session")
def _open(checkout, tmp_path_factory):
    with ExitStack() as cleanup:
        pool = cleanup.enter_context(ThreadPoolExecutor(2))
        runners = Runners(Builder(tmp_path_factory.mktemp("verifiers"), pool), cleanup, None, None)

        @functools.cache
        def open_folder(target_name, name):
            folder = checkout / "out" / name
            manifest = read_manifest(folder, BUILDERS)
            target = manifest.targets[target_name]
            names = [*manifest.procedures, *(() if name == "curve25519" else PUBLIC)]
            symbols = {each: manifest.symbol(each, target) for each in names}
            every = sorted(manifest.targets.values(), key=lambda each: each.name != PORTABLE)
            runner = runners.open(target, [folder / each.source for each in every], [*symbols.values()])
            return functools.partial(_call, runner, symbols)

        yield open_folder


@pytest.fixture(params=TARGETS)
def library(request, _open):
    """`library(spec)(operation, *inputs)` calls one target's function."""
    return functools.partial(_open, request.param)


@pytest.fixture(scope="session")
def vectors(checkout):
    def read(name, *keys):
        path = checkout.parent / "shared" / "vectors" / f"{name}.json"
        if not path.is_file():
            pytest.skip(f"there is no {path.name} among the shared vectors")
        rows = ([case[key] for key in keys] for case in json.loads(path.read_text())["cases"])
        return [[bytes.fromhex(x) if isinstance(x, str) else x for x in row] for row in rows]

    return read
