"""Polynomial specs from a few words, their folders, and calls on the committed Poly1305."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import tomlkit

from lanegen.cli import main
from lanegen.harness.build import Builder
from lanegen.harness.calls import Buffer, Call, Pointer
from lanegen.harness.cases import BUILDERS
from lanegen.harness.manifest import PORTABLE, read_manifest
from lanegen.harness.runners import Runners

from ..targets import or_x86

OPERATIONS = ("mac", "init", "update", "final")


class Poly1305:
    """Makes many calls at once, with a guard page after or before every buffer."""

    def __init__(self, folder: Path, runners: Runners) -> None:
        targets = read_manifest(folder, BUILDERS).targets
        self._runners = {}
        for name, target in targets.items():
            others = [other for other in targets.values() if name == PORTABLE and other is not target]
            sources = [folder / each.source for each in (target, *others)]
            self._runners[name] = runners.open(
                target, sources, [f"lg_poly1305_{o}_{name}" for o in OPERATIONS]
            )

    def calls(self, target: str, operation: str, arguments: Sequence[tuple], result: int = 0) -> list[bytes]:
        calls = []
        for number, values in enumerate(arguments):
            buffers = [value for value in values if isinstance(value, bytes)]
            pointers = map(Pointer, range(len(buffers)))
            passed = tuple(next(pointers) if isinstance(value, bytes) else value for value in values)
            guarded = tuple(Buffer(data, at_end=number % 3 > 0) for data in buffers)
            calls.append(Call(f"lg_poly1305_{operation}_{target}", guarded, passed))
        return [outcome.buffers[result] for outcome in self._runners[target].run(calls)]

    def whole(self, target: str, cases: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
        return self.calls(target, "mac", [(bytes(16), message, len(message), key) for key, message in cases])

    def split(self, targets: Sequence[str], cases: Sequence[tuple[bytes, Sequence[bytes]]]) -> list[bytes]:
        """The targets take turns. Each state is copied from one call to the next."""
        states = self.calls(targets[0], "init", [(b"\xa5" * 1024, key) for key, _ in cases])
        for turn, pieces in enumerate(zip(*(pieces for _, pieces in cases), strict=True), 1):
            arguments = [(state, piece, len(piece)) for state, piece in zip(states, pieces, strict=True)]
            states = self.calls(targets[turn % len(targets)], "update", arguments)
        return self.calls(targets[-1], "final", [(state, bytes(16)) for state in states], result=1)


@pytest.fixture(autouse=True)
def _no_forced_runner(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("LANEGEN_RUNNER", raising=False)


@pytest.fixture(scope="session")
def committed(checkout: Path) -> Path:
    return checkout / "out" / "poly1305"


@pytest.fixture(scope="module")
def poly1305(committed: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Poly1305]:
    with ExitStack() as cleanup:
        builder = Builder(tmp_path_factory.mktemp("build"), cleanup.enter_context(ThreadPoolExecutor(1)))
        yield Poly1305(committed, Runners(builder, cleanup, None, "auto"))


@pytest.fixture(scope="session")
def write_spec(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., str]:
    """The point and then the addend fill the key, unless `keys` say otherwise. None leaves a key out."""

    def write(modulus: str = "2^116 - 3", size: int = 14, **keys: object) -> str:
        parts = {"point": {"at": 0, "bytes": size}, "addend": {"at": size, "bytes": size}}
        stated = {"block_bytes": size, "padding": 1, "key_bytes": 2 * size, "tag_bytes": size} | parts | keys
        table = {key: value for key, value in stated.items() if value is not None}
        path = tmp_path_factory.mktemp("spec") / "h.toml"
        path.write_text(
            tomlkit.dumps({"format": 1, "fields": {"fp": {"modulus": modulus}}, "polynomial": table})
        )
        return str(path)

    return write


@pytest.fixture(scope="session")
def generate(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Path]:
    def make(spec: object, *words: str, only: str = "mac,update") -> Path:
        out = tmp_path_factory.mktemp("out")
        assert (
            main(
                [
                    "gen",
                    str(spec),
                    "--name",
                    "h",
                    "--out",
                    str(out),
                    "--only",
                    only,
                    "--no-run",
                    *or_x86(words),
                ]
            )
            == 0
        )
        return out / "h"

    return make
