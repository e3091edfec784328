"""Lists what a spec asks of a target, and lowers each item under its schedule.

A field's own functions come from its Arithmetic. Programs, rings and polynomials are added here.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Literal

from .arith.arithmetic import Arithmetic, Operation
from .arith.limbs import LimbArithmetic
from .arith.words import WordArithmetic
from .errors import UserError
from .field.dag import Dag
from .kernels.lowerings import kernel_length
from .limb.builder import BoundsError
from .lower.horner.entries import DECIMATED, PolynomialLowering
from .lower.programs.abreast import ABREAST_FROM, Crossing
from .lower.programs.entries import program_function
from .lower.programs.fuse import Fusion
from .lower.programs.lifetimes import called_bases, computed_formulas, simple_statements
from .lower.programs.placing import PROGRAMS, Storages
from .lower.programs.power import choose_word_powers
from .lower.programs.routines import program_routine
from .lower.ring.entries import SHARED, ring_function, ring_target
from .program.abreast import RunAbreast, with_calls_abreast
from .program.ir import Program
from .program.powers import with_word_powers
from .program.stretches import Stretches, callable_programs
from .schedule.decisions import Decisions
from .schedule.model import Schedule
from .schedule.replay import Replay
from .spec.model import BASE, Formula, Ring, Spec
from .spec.place import Place
from .spec.polynomial import OPERATIONS
from .spec.ring import EXPORTS
from .target import Target
from .unit.contracts import Abreast
from .unit.module import Export, Module
from .unit.storage import Storage


class Plan:
    """`entries` gains each kernel's fingerprint and decisions as it is lowered."""

    def __init__(self, spec: Spec, target: Target, schedule: Schedule | None, reschedule: bool) -> None:
        self.module = Module(spec, ring_target(spec, target))
        self._replay = Replay(schedule, reschedule)
        self.entries = self._replay.entries
        kind = WordArithmetic if target.is_scalar else LimbArithmetic
        self._arithmetics: dict[str, Arithmetic] = {
            base: kind(self.module.over(base), self._replay) for base in spec.bases
        }
        self._fewest: dict[str, int] = {}
        self._operations = dict(self._list_operations())

    def names(self) -> list[str]:
        """All that `select` knows."""
        return [*self._operations, *(o.family for o in self._operations.values() if o.family)]

    def select(self, only: Sequence[str]) -> list[str]:
        chosen = [
            name for name, o in self._operations.items() if not only or name in only or o.family in only
        ]
        needed = {need for name in chosen for need in (name, *self._operations[name].needs)}
        return [name for name in self._operations if name in needed]

    def lower(self, operation: str) -> None:
        spec, target = self.module.spec, self.module.target
        arithmetic = self._arithmetics[self._operations[operation].base]
        try:
            self.module.exports[operation] = self._operations[operation].build(operation)
        except BoundsError as error:
            # A program, which is listed under fp, may use any field.
            used = self._arithmetics.values() if arithmetic.module.spec.base == BASE else [arithmetic]
            if not any(each.foreign_radix for each in used):
                raise  # our own choice must work
            cause = f"this radix cannot work for {operation}: {error}"
            if arithmetic.module.spec.pinned_radix(target.name):
                raise UserError(spec.file, f"targets.{target.name}.radix", cause) from error
            raise Decisions(self._replay.file, operation).illegal("radix", cause) from error
        if operation not in self.entries:
            arithmetic.decisions(operation)  # It has none, but its counts belong in the schedule.

    def sharers(self, entry: str) -> list[str]:
        """The lowered exports that have this entry of the schedule in common."""
        # Programs have an entry for each prime field.
        shared = PROGRAMS if entry in (each.entry(PROGRAMS) for each in self._arithmetics.values()) else entry
        return [name for name in self.module.exports if self._operations[name].shares == shared]

    def finish(self) -> None:
        # Exports share their names with subroutines in the code, and with other entries in the schedule.
        taken = {*self.module.subroutines, *(operation.shares for operation in self._operations.values())}
        for name, operation in self._operations.items():
            if name in taken and operation.place:
                raise operation.place.error(f"lanegen uses the name {name} itself; choose another")
        for _, decisions in self.entries.values():
            decisions.refuse_unused()

    def dag(self, formula: Formula) -> Dag:
        return self._arithmetic(formula).dag(formula)

    def lowered_dags(self) -> Mapping[str, Dag]:
        return {name: dag for each in self._arithmetics.values() for name, dag in each.lowered_dags().items()}

    def _arithmetic(self, formula: Formula) -> Arithmetic:
        return self._arithmetics[self.module.spec.fields[formula.first_field].base]

    @cached_property
    def _program_storages(self) -> Storages:
        main, *others = (self._arithmetics[base] for base in called_bases(self.module.spec))
        return main.program_storages(others)

    def _list_operations(self) -> Iterator[tuple[str, Operation]]:
        spec, target, decisions = self.module.spec, self.module.target, self._arithmetics[BASE].decisions
        for base, arithmetic in self._arithmetics.items():
            yield from ((name, replace(operation, base=base)) for name, operation in arithmetic.operations())
        for program in spec.programs.values():
            # An export with its program's name must still be selectable alone.
            family = "" if program.name in program.exports else program.name
            place, entry = (
                Place(program.file, f"programs.{program.name}.exports"),
                self._arithmetics[BASE].shared_entry(PROGRAMS),
            )
            for name, how in program.exports.items():
                yield name, Operation(partial(self._program, program, how), family, (), entry, place)
        yield from self._arithmetics[BASE].unreduced_operations()
        if ring := spec.rings.get(target.name):
            yield from ((name, Operation(partial(self._ring, ring))) for name in EXPORTS)
        if (polynomial := spec.polynomial) and target.architecture != "riscv64":
            lowering = PolynomialLowering(self.module, partial(decisions, DECIMATED, repr(polynomial)))
            for name in OPERATIONS:
                needs = () if name == "mac" else OPERATIONS[1:]
                yield name, Operation(lowering.export, needs=needs)

    def _ring(self, ring: Ring, name: str) -> Export:
        return ring_function(
            self.module, ring, partial(self._arithmetics[BASE].decisions, SHARED, repr(ring)), name
        )

    def _program(self, program: Program, how: Literal["single", "batch"], name: str) -> Export:
        storages = self._program_storages
        decisions = self._arithmetics[BASE].decisions(name)
        return program_function(self.module, name, program, how, storages, self, decisions)

    # These make this the `Kernels` of its programs.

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
            return kernel_length(self.dag(formula), own)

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
        kept, lanes = self._program_storages, self.module.target.lanes

        def least(callee: str) -> int:
            crossing, key = (
                Crossing(self.module, self.programs[callee], kept.single, kept.each),
                ABREAST_FROM + callee,
            )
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
            kept, known = self._program_storages, set(self.entries)
            with self.module.trial():
                try:
                    routines = (
                        program_routine(self.module, callee, s, self) for s in (kept.single, kept.each)
                    )
                    self._fewest[callee] = crossing.fewest_calls(*routines)
                except BoundsError:  # a stored radix may suit only the code that it was chosen for
                    self._fewest[callee] = self.module.target.lanes + 1
            for entry in self.entries.keys() - known:
                del self.entries[entry]
        return self._fewest[callee]

    def kernel(self, formula: Formula, storage: Storage) -> str:
        own = storage.over(self.module.spec.fields[formula.first_field])
        return self._arithmetic(formula).program_kernel(formula, own)
