"""Lists what a spec asks of a target, and lowers each item under its schedule.

A field's own functions come from its Arithmetic. Programs, rings and polynomials are added here.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from .arith.arithmetic import Arithmetic, Operation
from .arith.limbs import LimbArithmetic
from .arith.programs import ProgramKernels
from .arith.words import WordArithmetic
from .errors import UserError
from .field.dag import Dag
from .limb.builder import BoundsError
from .lower.horner.entries import DECIMATED, PolynomialLowering
from .lower.programs.placing import PROGRAMS
from .lower.ring.entries import SHARED, ring_function, ring_target
from .schedule.decisions import Decisions
from .schedule.model import Schedule
from .schedule.replay import Replay
from .spec.model import BASE, Ring, Spec
from .spec.place import Place
from .spec.polynomial import OPERATIONS
from .spec.ring import EXPORTS
from .target import Target
from .unit.module import Export, Module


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
        self.programs = ProgramKernels(self.module, self._arithmetics, self._replay)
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

    def lowered_dags(self) -> Mapping[str, Dag]:
        return {name: dag for each in self._arithmetics.values() for name, dag in each.lowered_dags().items()}

    def _list_operations(self) -> Iterator[tuple[str, Operation]]:
        spec, target, decisions = self.module.spec, self.module.target, self._arithmetics[BASE].decisions
        for base, arithmetic in self._arithmetics.items():
            yield from ((name, replace(operation, base=base)) for name, operation in arithmetic.operations())
        for program in spec.programs.values():
            # An export with its program's name must still be selectable alone.
            family = "" if program.name in program.exports else program.name
            place = Place(program.file, f"programs.{program.name}.exports")
            entry = self._arithmetics[BASE].shared_entry(PROGRAMS)
            for name, how in program.exports.items():
                if target.lanes == 1 and name in spec.vectors_only:
                    continue
                yield name, Operation(partial(self.programs.export, program, how), family, (), entry, place)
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
