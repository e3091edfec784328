"""Links a target's code into something that runs: on the CPU itself, or as its architecture chooses."""

import functools
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ..gen.errors import UserError
from ..gen.spec.instruction import CustomInstruction
from . import driver
from .arch.registry import ARCHITECTURES, architecture_of
from .build import Builder
from .calls import Runner
from .driver import NATIVE, DriverRunner, Launcher
from .manifest import PORTABLE, Target
from .tools import find_launcher

CHOICES = ("auto", "sde", "bochs")
# For one call. Generous, because an emulator on a busy machine is slow.
CALL_SECONDS = 60


class Runners:
    """`launcher` replaces running natively, and `choice` forces one way for x86-64's targets."""

    def __init__(
        self, builder: Builder, cleanup: ExitStack, launcher: Sequence[str] | None, choice: str | None
    ) -> None:
        self._builder, self._cleanup = builder, cleanup
        self._choice = choice or os.environ.get("LANEGEN_RUNNER") or "auto"
        if self._choice not in CHOICES:
            key = "runner" if choice else "LANEGEN_RUNNER"
            raise UserError("", key, f"must be one of: {', '.join(CHOICES)}")
        self._first = NATIVE
        if launcher:
            command = find_launcher(launcher[0]), *launcher[1:]
            self._first = Launcher(command, f"under {Path(launcher[0]).name}")
        probe = functools.cache(lambda builder: builder.driver([], []))
        self._features = functools.cache(lambda builder, launcher: driver.features(probe(builder), launcher))

    def open(
        self,
        target: Target,
        sources: Sequence[Path],
        symbols: Sequence[str],
        custom: Sequence[CustomInstruction] = (),
    ) -> Runner:
        """Link the sources, of which the first is the target's own, into something that can be run."""
        builder = self._builder.for_target(target)
        features = functools.partial(self._features, builder)
        if target.name == PORTABLE:
            found = features(self._first)
            preserved = next(
                (each.preserved_by(sources[0]) for each in ARCHITECTURES if each.name in found), ()
            )
            program = builder.driver(sources, symbols)
            return DriverRunner(program, tuple(symbols), self._first, CALL_SECONDS, preserved)
        architecture = architecture_of(target.features)
        usual = self._first if architecture.is_host() else architecture.emulator()
        if architecture.is_host() and architecture.name not in features(usual):
            cause = f"can be checked only on {architecture.name} with ELF files; target c can be anywhere"
            raise UserError("", target.name, cause)
        way = architecture.way_to_run(target, usual, features, self._choice)
        if isinstance(way, Launcher):
            program = builder.driver([*sources, *architecture.emulation(custom, builder.source)], symbols)
            return DriverRunner(
                program, tuple(symbols), way, CALL_SECONDS, architecture.preserved_by(sources[0])
            )
        return self._cleanup.enter_context(way(builder.bare(sources[0], symbols, *sources[1:]), CALL_SECONDS))

    def is_native(self, target: Target) -> bool:
        architecture = architecture_of(target.features)
        return architecture.is_host() and target.features <= self._features(self._builder, NATIVE)
