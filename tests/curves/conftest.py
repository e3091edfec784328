"""The committed Curve25519 and Curve41417 functions on each target, and the outside vectors."""

import functools
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from lanegen.gen.spec.load import load_spec
from lanegen.harness.build import Builder
from lanegen.harness.runners import Runners

from ..exported import generated, interpreted

TARGETS = [
    "avx2",
    "ifma",
    *(pytest.param(name, marks=pytest.mark.full) for name in ("neon", "aarch64", "c", "interpreted")),
]


@pytest.fixture(scope="session")
def _open(checkout, tmp_path_factory):
    with ExitStack() as cleanup:
        builder = Builder(tmp_path_factory.mktemp("curves"), cleanup.enter_context(ThreadPoolExecutor(2)))
        runners, spec = Runners(builder, cleanup, None, None), functools.cache(load_spec)

        @functools.cache
        def open_library(name, target):
            if target == "interpreted":
                return interpreted(spec(name))
            return generated(spec(name), checkout / "out" / name, target, runners)

        yield open_library


@pytest.fixture(params=TARGETS)
def curve25519(request, _open):
    return _open("curve25519", request.param)


@pytest.fixture(params=TARGETS)
def curve41417(request, _open):
    return _open("curve41417", request.param)


@pytest.fixture
def vectors(checkout):
    def read(name, *keys):
        path = checkout.parent / "shared" / "vectors" / f"{name}.json"
        if not path.is_file():
            pytest.skip(f"there is no {path.name} among the shared vectors")
        return [[bytes.fromhex(case[key]) for key in keys] for case in json.loads(path.read_text())["cases"]]

    return read
