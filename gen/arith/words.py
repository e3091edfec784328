"""A prime field in fully reduced words, for a scalar target.

One radix serves all its functions, so that they share one multiplication.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self, cast, get_args

from ..errors import UserError
from ..field.dag import Dag, Input, Sum, describe
from ..kernels.exact.kernels import Port, dag_function, may_be_straight, only_callee
from ..kernels.exact.routines import Form
from ..kernels.lowerings import lowering_for
from ..limb.builder import Builder
from ..limb.exact.number import (
    FULL_RADIX,
    Deferral,
    ExactRepresentation,
    Kind,
    default_radix,
    split_radices,
    word_excess,
)
from ..limb.ir import Function, Scalar
from ..lower.formulas.arrays import block_summary, over_blocks
from ..lower.formulas.lanes import formula_parameters
from ..lower.programs.placing import Storages
from ..lower.programs.routines import kernel_caption
from ..schedule.decisions import Decisions
from ..spec.model import ArrayForm, Formula, Layout
from ..spec.symbols import VERBS, type_stem
from ..unit.lane_type import LaneType
from ..unit.module import Export, Parameter, formula_pointers
from ..unit.storage import Storage
from .arithmetic import Arithmetic, Operation

# The schedule's entry for the radix.
_FIELD = "field"
_REDUCTIONS = ("folding", "montgomery")
# With more words, a product dwarfs the call that fusing saves, and each copy of it is long.
_MAX_FUSED = 8


@dataclass(frozen=True)
class _Type(LaneType):
    kind: Kind = "element"

    @property
    def name(self) -> str:
        return f"{type_stem(self.field, self.kind)}_{self.layout.name}"


class WordArithmetic(Arithmetic):
    @cached_property
    def _representation(self) -> ExactRepresentation:
        spec, target = self.module.spec, self.module.target
        extension = spec.extensions.get(target.name, ())
        own, pinned = default_radix(target, spec.prime, extension), spec.pinned_radix(target.name)
        allowed = [str(radix) for radix in ([pinned] if pinned else target.word_radices)]
        decisions = self.decisions(
            self.entry(_FIELD), *(repr(instruction.meaning) for instruction in extension)
        )
        radix = int(decisions.choose("radix", str(pinned or own), allowed))
        rep = ExactRepresentation(target, spec.prime, radix, splits=radix in split_radices(extension))
        if not (target.carry_flags and rep.unrolls):
            return rep
        if (excess := word_excess(spec.prime)) and decisions.choose(
            "reduction", _REDUCTIONS[0], _REDUCTIONS
        ) == "folding":
            rep = replace(rep, excess=excess)
        deferral = decisions.choose(
            "deferral", "fused" if rep.limbs <= _MAX_FUSED else "apart", get_args(Deferral)
        )
        return replace(rep, deferral=cast(Deferral, deferral))

    def program_storages(self, others: Sequence[Self]) -> Storages:
        storage = Storage(self._representation)
        return Storages(storage, storage).beside({o.module.spec.base: o.program_storages(()) for o in others})

    def lowered_dags(self) -> Mapping[str, Dag]:
        """By formula. There are no rounds to show."""
        return self._dags

    def shared_entry(self, usual: str) -> str:
        return self.entry(_FIELD)

    def operations(self) -> Iterator[tuple[str, Operation]]:
        return (
            (name, replace(operation, shares=self.entry(_FIELD))) for name, operation in super().operations()
        )

    def unreduced_operations(self) -> Iterator[tuple[str, Operation]]:
        field = self.module.spec.base
        for formula in self.module.spec.base_formulas:
            for layout in formula.layouts if formula.unreduced else ():
                conversions = {
                    f"{type_stem(field, kind)}_{verb}_{layout.name}": Operation(
                        partial(self._conversion, field, layout, verb == "pack", kind=kind),
                        shares=self.entry(_FIELD),
                    )
                    for kind in _kinds(formula).values()
                    for verb in VERBS
                }
                yield from conversions.items()
                build = partial(self._lane_kernel, formula, layout)
                yield (
                    f"{formula.name}_{layout.name}",
                    Operation(build, formula.name, tuple(conversions), self.entry(_FIELD)),
                )

    def _type(self, field: str, layout: Layout, kind: Kind) -> _Type:
        rep, spec = self._representation, self.module.spec
        if kind == "product" and not rep.unrolls:
            formula = next(f for f in spec.formulas.values() if kind in f.unreduced.values())
            cause = f"on {rep.target.name}, {rep.limbs} limbs of {rep.radix} bits are too many for a product"
            raise UserError(formula.file, f"formulas.{formula.name}.unreduced", cause)
        storage = Storage(replace(rep, kind=kind))
        return _Type(field, spec.fields[field].size, layout, storage, kind)

    def _conversion(
        self, field_name: str, layout: Layout, packs: bool, name: str, kind: Kind = "element"
    ) -> Export:
        type_, rep = self._type(field_name, layout, kind), self._representation
        sides: list[tuple[Form, int]] = [(kind, rep.scale_bits), ("words", 0)]
        result, source = (
            Port(Scalar(n, pointer=True), *side)
            for n, side in zip("ra", sides[:: 1 if packs else -1], strict=True)
        )
        indices = tuple(range(type_.size))
        dag = Dag(rep.prime, tuple(Input("a", i) for i in indices), ("",) * type_.size, {"r": indices})
        function = dag_function(self.module, name, rep, dag, {"r": result}, {"a": source})
        parameters = (
            Parameter("r", "out", field_name, type_ if packs else None),
            Parameter("a", "in", field_name, None if packs else type_),
        )
        summary = f"{'Packs' if packs else 'Unpacks'} an element of {field_name}."
        return Export("pack" if packs else "unpack", function, parameters, summary)

    def _lane_kernel(self, formula: Formula, layout: Layout, name: str) -> Export:
        rep, kinds = self._representation, _kinds(formula)
        forms: dict[str, Form] = {key: "words" if key in formula.raw else kind for key, kind in kinds.items()}
        function = self._function(name, formula, rep, forms, rep.scale_bits, inline=True)
        parameters = tuple(
            p if p.name in formula.raw else replace(p, type=self._type(p.field or "", layout, kinds[p.name]))
            for p in formula_parameters(formula, {})
        )
        return Export("kernel", function, parameters, formula.doc, {"formula": formula.name})

    def _array(self, formula: Formula, form: ArrayForm, name: str) -> Export:
        rep, spec = self._representation, self.module.spec
        sums_only = all(isinstance(node, Input | Sum) for node in self.dag(formula).nodes)
        if sums_only or (form == "mont" and not spec.pinned_radix(rep.target.name) and not rep.splits):
            # The caller's own form, so there is nothing to convert.
            rep = replace(rep, radix=FULL_RADIX, splits=False, excess=0 if form == "mont" else rep.excess)
        fields = {**formula.outputs, **formula.inputs}
        forms: dict[str, Form] = dict.fromkeys(fields, "words")
        block = self._function(f"{name}_block", formula, rep, forms, 64 * rep.words if form == "mont" else 0)
        b, count = Builder(self.module.target), Scalar("n")
        strides = [8 * rep.words * spec.fields[field].size for field in fields.values()]
        routine = self._routine(block, block_summary(formula))
        self.module.contracts[name] = over_blocks(
            b, routine, block.parameters, strides, len(formula.outputs), count
        )
        parameters = (*formula_parameters(formula, {}), Parameter("n", "count"))
        details: dict[str, str | int] = {"formula": formula.name, "form": form, "radix": rep.radix}
        return Export("array", b.finish(name, [*block.parameters, count]), parameters, formula.doc, details)

    def program_kernel(self, formula: Formula, storage: Storage) -> str:
        name = f"kernel_{formula.name}_each"
        if name + self.module.suffix in self.module.subroutines:
            return name + self.module.suffix
        dag, decisions = self.dag(formula), Decisions()
        if may_be_straight(self._representation, dag):
            decisions = self.decisions(self.entry(name), describe(dag))
        function = lowering_for(storage)(self.module, name, formula, dag, storage, decisions)
        return self._routine(function, *kernel_caption(self.module, formula, storage))

    def _routine(self, function: Function, summary: str, title: str = "") -> str:
        return only_callee(function) or self.module.subroutine(
            function.name, lambda: function, summary, title
        )

    def _function(
        self,
        name: str,
        formula: Formula,
        rep: ExactRepresentation,
        forms: Mapping[str, Form],
        scale: int,
        inline: bool = False,
    ) -> Function:
        outputs, inputs = (
            {key: Port(pointer, forms[key], scale) for key, pointer in pointers.items()}
            for pointers in formula_pointers(formula)
        )
        return dag_function(self.module, name, rep, self.dag(formula), outputs, inputs, inline)


def _kinds(formula: Formula) -> dict[str, Kind]:
    return {name: formula.unreduced.get(name, "element") for name in (*formula.outputs, *formula.inputs)}
