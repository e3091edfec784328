"""Joins a target's programs to the Arithmetic of each prime field that they use.

Before a program is lowered for one instance, it is arranged: calls that do not depend on each other go
abreast, long powers go to scalar code, and neighbouring formulas fuse.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Literal

from ..kernels.lowerings import kernel_length
from ..limb.builder import BoundsError
from ..lower.programs.abreast import ABREAST_FROM, Crossing
from ..lower.programs.entries import program_function
from ..lower.programs.fuse import Fusion
from ..lower.programs.lifetimes import called_bases, computed_formulas, simple_statements
from ..lower.programs.placing import Storages
from ..lower.programs.power import choose_word_powers
from ..lower.programs.routines import program_routine
from ..program.abreast import RunAbreast, with_calls_abreast
from ..program.ir import Program
from ..program.powers import with_word_powers
from ..program.stretches import Stretches, callable_programs
from ..schedule.decisions import Decisions
from ..schedule.replay import Replay
from ..spec.model import BASE, Formula
from ..unit.contracts import Abreast
from ..unit.module import Export, Module
from ..unit.storage import Storage
from .arithmetic import Arithmetic


class ProgramKernels:
    """The `Kernels` that `lower/programs/` asks for. `arithmetics` are by prime field."""

    def __init__(self, module: Module, arithmetics: Mapping[str, Arithmetic], replay: Replay) -> None:
        self.module = module
        self._arithmetics, self._replay = arithmetics, replay
        self._fewest: dict[str, int] = {}

    def export(self, program: Program, how: Literal["single", "batch"], name: str) -> Export:
        storages, decisions = self._storages, self._arithmetics[BASE].decisions(name)
        return program_function(self.module, name, program, how, storages, self, decisions)

    @cached_property
    def programs(self) -> Mapping[str, Program]:
        return callable_programs(self.module.spec.programs)

    def arranged(
        self, routine: str, program: Program, storage: Storage
    ) -> tuple[Program, Mapping[str, Formula], Abreast | None]:
        if not storage.across:
            return program, self.module.spec.formulas, None

        def rounds(formula: Formula) -> int:
            own = storage.over(self.module.spec.fields[formula.first_field])
            return kernel_length(self._arithmetic(formula).dag(formula), own)

        entry = routine + self.module.with_lanes(storage.rep.target.lanes).suffix
        decisions = self._arithmetics[BASE].decisions(entry, *computed_formulas(program))
        fusion = Fusion(self.module.spec, program, rounds, decisions)
        words = choose_word_powers(self.module.spec, program, storage, decisions)
        program, abreast = self._with_calls_abreast(program, decisions)
        if words or abreast:
            # The fusion above has still taken the chains' decisions, which a stored schedule may hold.
            program = with_word_powers(program, words)
            fusion = Fusion(self.module.spec, program, rounds, decisions)
        return replace(program, body=fusion.body), fusion.formulas, abreast

    def _with_calls_abreast(self, program: Program, decisions: Decisions) -> tuple[Program, Abreast | None]:
        kept, lanes = self._storages, self.module.target.lanes

        def least(callee: str) -> int:
            crossing = Crossing(self.module, self.programs[callee], kept.single, kept.each)
            key = ABREAST_FROM + callee
            if not crossing.fits():
                return lanes + 1
            default = lanes + 1 if key in decisions.given else self._fewest_calls(callee, crossing)
            return decisions.choose_number(key, default, range(2, lanes + 2))

        program = with_calls_abreast(program, Stretches(self.programs, program, lanes), lanes, least)
        callees = [s.program for s in simple_statements(program.body) if isinstance(s, RunAbreast)]
        return program, Abreast(kept.each, {name: least(name) for name in callees}) if callees else None

    def _fewest_calls(self, callee: str, crossing: Crossing) -> int:
        """Lowers the callee both ways to compare them, and leaves no trace in the code or the schedule."""
        if callee not in self._fewest:
            kept, known = self._storages, set(self._replay.entries)
            with self.module.trial():
                try:
                    routines = (
                        program_routine(self.module, callee, s, self) for s in (kept.single, kept.each)
                    )
                    self._fewest[callee] = crossing.fewest_calls(*routines)
                except BoundsError:  # a stored radix may suit only the code that it was chosen for
                    self._fewest[callee] = self.module.target.lanes + 1
            for entry in self._replay.entries.keys() - known:
                del self._replay.entries[entry]
        return self._fewest[callee]

    def kernel(self, formula: Formula, storage: Storage) -> str:
        own = storage.over(self.module.spec.fields[formula.first_field])
        return self._arithmetic(formula).program_kernel(formula, own)

    def _arithmetic(self, formula: Formula) -> Arithmetic:
        return self._arithmetics[self.module.spec.fields[formula.first_field].base]

    @cached_property
    def _storages(self) -> Storages:
        main, *others = (self._arithmetics[base] for base in called_bases(self.module.spec))
        return main.program_storages(others)
