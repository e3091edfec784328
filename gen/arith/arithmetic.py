"""What a plan asks of one prime field on one target.

Which functions a field exports follows from the spec alone, and is listed here. How its elements are held and
multiplied is for a subclass: `limbs.py` keeps them partly reduced, and `words.py` fully reduced. Nothing
outside chooses a radix or a storage, or knows which of the two it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from ..field.dag import Dag
from ..field.flatten import flatten
from ..lower.formulas.reduction import reduction_function
from ..lower.formulas.single import single_function, singles
from ..lower.programs.placing import Storages
from ..schedule.decisions import Decisions
from ..schedule.replay import Replay
from ..spec.model import BASE, ArrayForm, Formula, Layout
from ..spec.place import Place
from ..spec.symbols import VERBS, array_name, reduction_name
from ..target import AVX2, IFMA
from ..unit.module import Export, Module
from ..unit.storage import Storage


@dataclass(frozen=True)
class Operation:
    """`family` is its formula or program. `needs` are the functions without which it is of no use.

    `shares` is the schedule's entry for what it has in common with others. `place` is where it got its name,
    and `base` its prime field.
    """

    build: Callable[[str], Export]
    family: str = ""
    needs: tuple[str, ...] = ()
    shares: str = ""
    place: Place | None = None
    base: str = BASE


class Arithmetic(ABC):
    """`foreign_radix` tells that a spec or a schedule chose a radix, which then need not work."""

    def __init__(self, module: Module, replay: Replay) -> None:
        self.module = module
        self.foreign_radix = False
        self._replay = replay
        self._dags: dict[str, Dag] = {}

    def decisions(self, kernel: str, *subject: str | int) -> Decisions:
        """`subject` is all that the decisions depend on, besides the prime and a pinned radix or method."""
        spec, target = self.module.spec, self.module.target
        radix, method = spec.pinned_radix(target.name), spec.pinned_method(target.name)
        pinned = (radix, method) if method else (radix,)
        return self._replay.decisions(kernel, (hex(spec.prime), *pinned, *subject))

    def entry(self, name: str) -> str:
        """This field's own, of the schedule's entries that every field has."""
        return name + self.module.suffix

    def dag(self, formula: Formula) -> Dag:
        if formula.name not in self._dags:
            self._dags[formula.name] = flatten(self.module.spec, formula)
        return self._dags[formula.name]

    def operations(self) -> Iterator[tuple[str, Operation]]:
        """Lane kernels with their conversions, array functions, and those on one element."""
        for layout, formulas in self._layouts().items():
            entry = self._layout_entry(layout)
            for formula in formulas:
                conversions = {
                    f"{field}_{verb}_{layout.name}": Operation(
                        partial(self._conversion, field, layout, verb == "pack"), shares=entry
                    )
                    for field in (*formula.outputs.values(), *formula.inputs.values())
                    for verb in VERBS
                }
                yield from conversions.items()
                build, place = partial(self._lane_kernel, formula, layout), Place(formula.file, "formulas")
                kernel = Operation(build, formula.name, tuple(conversions), entry, place.at(formula.name))
                yield f"{formula.name}_{layout.name}", kernel
        for formula in self.module.spec.base_formulas:
            for form in formula.arrays:
                yield array_name(formula, form), Operation(partial(self._array, formula, form), formula.name)
        if reduction := reduction_name(self.module.spec):
            yield reduction, Operation(partial(reduction_function, self.module, field=self.module.spec.base))
        for single in singles(self.module.spec):
            if single.computes(self.dag(single.formula)):
                yield (
                    single.name,
                    Operation(partial(single_function, self.module, single), single.formula.name),
                )

    def unreduced_operations(self) -> Iterator[tuple[str, Operation]]:
        """Kernels on unreduced sums and products, where elements are otherwise fully reduced."""
        return iter(())

    def shared_entry(self, usual: str) -> str:
        """The schedule's entry for what a function has in common with others."""
        return usual

    @abstractmethod
    def program_storages(self, others: Sequence[Self]) -> Storages:
        """For programs over this field and those others."""

    @abstractmethod
    def program_kernel(self, formula: Formula, storage: Storage) -> str:
        """The subroutine that programs call for a formula."""

    @abstractmethod
    def lowered_dags(self) -> Mapping[str, Dag]:
        """By the name that `lanegen show` gives each."""

    @abstractmethod
    def _conversion(self, field_name: str, layout: Layout, packs: bool, name: str) -> Export: ...

    @abstractmethod
    def _lane_kernel(self, formula: Formula, layout: Layout, name: str) -> Export: ...

    @abstractmethod
    def _array(self, formula: Formula, form: ArrayForm, name: str) -> Export: ...

    def _layout_entry(self, layout: Layout) -> str:
        return self.entry(f"layout_{layout.name}")

    def _layouts(self) -> dict[Layout, list[Formula]]:
        layouts: dict[Layout, list[Formula]] = {}
        spec, target = self.module.spec, self.module.target
        widths = {target.lanes, AVX2.lanes} if spec.narrow and target.name == IFMA.name else {target.lanes}
        for formula in spec.base_formulas:
            for layout in formula.layouts:
                if layout.lanes in widths and not formula.unreduced:
                    layouts.setdefault(layout, []).append(formula)
        return layouts
