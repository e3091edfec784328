"""A prime field in partly reduced limbs, for vectors and for portable C.

A limb has spare bits, so sums need no carries. The radix is chosen apart for each layout, for each array
function and for the programs, since none of those sees another's elements.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

from ..field.dag import Dag, describe
from ..kernels.lowerings import lowering_for
from ..limb.ir import Function
from ..limb.number import Representation, Scale
from ..lower.formulas.arrays import array_function
from ..lower.formulas.lanes import chooses_shared_code, lane_kernel, lane_type, pack_function, unpack_function
from ..lower.formulas.one_word import one_word_function, suits_one_word
from ..lower.programs.lifetimes import called_formulas
from ..lower.programs.placing import (
    PROGRAMS,
    Storages,
    allows_inline,
    choose_inline,
    gains_inline,
    storages_for,
)
from ..lower.programs.routines import kernel_caption, mode
from ..lower.radix import SUM_RADIX, choose_representation, sums_only
from ..schedule.decisions import Decisions
from ..schedule.replay import Replay
from ..spec.model import ArrayForm, Formula, Layout
from ..spec.procedures.model import lane_layout
from ..unit.module import Export, Module
from ..unit.storage import MAX_HALF_RADIX, Storage
from .arithmetic import Arithmetic


class LimbArithmetic(Arithmetic):
    def __init__(self, module: Module, replay: Replay) -> None:
        super().__init__(module, replay)
        self._storages: dict[str, Storage] = {}
        self._unpacked: dict[str, Dag] = {}  # of the functions that have no rounds

    def program_storages(self, others: Sequence[Self]) -> Storages:
        decisions = self.decisions(PROGRAMS)
        allowed, gains = zip(*(arithmetic._inline_merits() for arithmetic in (self, *others)), strict=True)
        inline = choose_inline(self.module.target, all(allowed) and gains[0], decisions)
        beside = {
            other.module.spec.base: other._program_storages(inline, other.decisions(other.entry(PROGRAMS)))
            for other in others
        }
        return self._program_storages(inline, decisions).beside(beside)

    def _inline_merits(self) -> tuple[bool, bool]:
        """Whether straight-line kernels would do for programs, and whether they would be faster."""
        spec = self.module.spec
        dags = list(map(self.dag, called_formulas(spec)))
        rep, _ = choose_representation(spec, self.module.target, dags, Decisions())
        return allows_inline(spec, dags, rep), gains_inline(spec, rep)

    def _program_storages(self, inline: bool, decisions: Decisions) -> Storages:
        formulas = called_formulas(self.module.spec)
        return storages_for(self._choose(decisions, formulas, not inline, 1, "lanes"), inline, decisions)

    def program_kernel(self, formula: Formula, storage: Storage) -> str:
        name = f"kernel_{formula.name}_{mode(storage)}"
        module = self.module.with_lanes(storage.rep.target.lanes)

        def build() -> Function:
            dag = self.dag(formula)
            decisions = self.decisions(name + module.suffix, storage.name, describe(dag))
            return lowering_for(storage)(module, name, formula, dag, storage, decisions)

        return module.subroutine(name, build, *kernel_caption(module, formula, storage))

    def lowered_dags(self) -> Mapping[str, Dag]:
        return {name: packing.packed.dag for name, packing in self.module.packings.items()} | self._unpacked

    def _conversion(self, field_name: str, layout: Layout, packs: bool, name: str) -> Export:
        type_ = lane_type(self.module, field_name, layout, self._storage(layout))
        function = pack_function if packs else unpack_function
        return function(
            self.module.with_lanes(layout.lanes), name, type_, self.decisions(name, type_.rep.radix)
        )

    def _lane_kernel(self, formula: Formula, layout: Layout, name: str) -> Export:
        storage, dag = self._storage(layout), self.dag(formula)
        decisions = self.decisions(name, storage.name, describe(dag))
        return lane_kernel(
            self.module.with_lanes(layout.lanes), name, formula, dag, layout, storage, decisions
        )

    def _array(self, formula: Formula, form: ArrayForm, name: str) -> Export:
        dag = self.dag(formula)
        decisions = self.decisions(name, describe(dag))
        if self._chooses_one_word(formula, form, decisions):
            self._unpacked[name] = dag
            return one_word_function(self.module, name, formula, dag, form)
        shared = not sums_only(dag) and chooses_shared_code(dag, decisions)
        if sums_only(dag):
            rep = Representation(self.module.target, dag.prime, SUM_RADIX, split=False, scale=form)
        else:
            rep = self._choose(decisions, [formula], shared, 1, form)
        return array_function(self.module, name, formula, dag, rep, decisions, shared)

    def _chooses_one_word(self, formula: Formula, form: ArrayForm, decisions: Decisions) -> bool:
        spec, target, dag = self.module.spec, self.module.target.name, self.dag(formula)
        if spec.pinned_radix(target) or spec.pinned_method(target):
            return False
        if not suits_one_word(self.module, formula, dag, form):
            return False
        # Any other decision is about limbs.
        default = "limbs" if decisions.given.keys() - {"elements"} else "one word"
        return decisions.choose("elements", default, ("one word", "limbs")) == "one word"

    def _storage(self, layout: Layout) -> Storage:
        """The kernels of one layout share their types, and so one radix and one storage."""
        if layout.name not in self._storages:
            decisions, formulas = self.decisions(self._layout_entry(layout)), self._layouts()[layout]
            if self._pairs_limbs(layout, formulas):
                rep = self._choose(decisions, formulas, True, 1, "lanes", paired=True)
                self._storages[layout.name] = Storage(
                    rep, "paired" if rep.radix <= MAX_HALF_RADIX else "sliced"
                )
                return self._storages[layout.name]
            rows = False
            if layout.slots == layout.lanes:
                fields = (field for formula in formulas for field in formula.inputs.values())
                large = any(self.module.spec.fields[field].size > layout.slots for field in fields)
                kinds = ("sliced", "rows") if layout.lanes > 1 else ("sliced",)
                rows = decisions.choose("storage", kinds[-1 if large else 0], kinds) == "rows"
            rep = self._choose(decisions, formulas, rows, layout.spread, "lanes")
            target = self.module.with_lanes(layout.lanes).target
            self._storages[layout.name] = Storage(replace(rep, target=target), "rows" if rows else "sliced")
        return self._storages[layout.name]

    def _pairs_limbs(self, layout: Layout, formulas: Sequence[Formula]) -> bool:
        """Where a procedure asks for compact elements. A prime that folds gains more by folding."""
        spec, target = self.module.spec, self.module.target
        asked = any(spec.base in procedure.compact for procedure in spec.procedures.values())
        if not asked or layout.name != lane_layout(target.lanes) or target.split_multiplier:
            return False
        if any(formula.raw for formula in formulas):  # whose code is inline, on whole lanes
            return False
        return not choose_representation(spec, target, list(map(self.dag, formulas)), Decisions())[0].folds

    def _choose(
        self,
        decisions: Decisions,
        formulas: Sequence[Formula],
        shared: bool,
        spread: int,
        scale: Scale,
        paired: bool = False,
    ) -> Representation:
        spec, target, dags = self.module.spec, self.module.target, list(map(self.dag, formulas))
        rep, own = choose_representation(
            spec,
            target,
            dags,
            decisions,
            shared=shared,
            paired=paired,
            spread=spread,
            scale=scale,
            summed_factors=any(f.raw for f in formulas),
        )
        self.foreign_radix |= not own
        return rep
