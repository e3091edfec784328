"""Chooses how a spec's programs keep their elements.

Shared rounds suit towers, whose long formulas would outgrow the instruction caches and gain most from
deferred reductions. Short formulas over a small or folding field are faster as straight-line code.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...field.dag import Dag, Product
from ...limb.number import Representation
from ...pack.recipes import SLOTS
from ...program.ir import Fold
from ...schedule.decisions import Decisions
from ...spec.model import Field, Spec
from ...target import Target
from ...unit.storage import MAX_HALF_RADIX, Storage
from .lifetimes import called_programs, simple_statements

# The schedule's entry for what all programs share.
PROGRAMS = "programs"
# In one formula. At about two instructions each, more would not stay in the micro-op cache.
_MAX_LIMB_PRODUCTS = 4096
_MAX_NODES = 128


@dataclass(frozen=True)
class Storages:
    """For one instance, and for one in each lane."""

    single: Storage
    each: Storage

    def beside(self, others: Mapping[str, "Storages"]) -> "Storages":
        """With those of other prime fields."""
        return Storages(
            replace(self.single, others=tuple((base, other.single) for base, other in others.items())),
            replace(self.each, others=tuple((base, other.each) for base, other in others.items())),
        )


def allows_inline(spec: Spec, dags: Sequence[Dag], rep: Representation) -> bool:
    """`dags` are those over the prime field in view, and `rep` is what straight-line code would use."""
    towers = any(field.size > 1 and not field.parts for field in _used_fields(spec))
    programs = called_programs(spec)
    has_fold = any(isinstance(s, Fold) for program in programs for s in simple_statements(program.body))
    longest = max((sum(isinstance(node, Product) for node in dag.nodes) for dag in dags), default=0)
    short = longest * rep.limbs**2 * (1 if rep.folds else 2) <= _MAX_LIMB_PRODUCTS
    return short and all(len(dag.nodes) <= _MAX_NODES for dag in dags) and not towers and not has_fold


def gains_inline(spec: Spec, rep: Representation) -> bool:
    return rep.folds or any(field.parts for field in _used_fields(spec))


def _used_fields(spec: Spec) -> list[Field]:
    variables = (variable for program in called_programs(spec) for variable in program.variables.values())
    return [spec.fields[variable.field] for variable in variables if variable.kind == "element"]


def choose_inline(target: Target, default: bool, decisions: Decisions) -> bool:
    """It is one choice for all the prime fields, since their flags and integers must lie alike."""
    if target.lanes == 1:
        return decisions.choose("code", "inline" if default else "shared", ("inline", "shared")) == "inline"
    return decisions.choose("storage", "slots" if default else "rows", ("rows", "slots")) == "slots"


def storages_for(rep: Representation, inline: bool, decisions: Decisions) -> Storages:
    if rep.target.lanes == 1:
        only = Storage(rep, "inline" if inline else "sliced")
        return Storages(only, only)
    if not inline:
        rows = Storage(rep, "rows")
        return Storages(rows, rows.sliced)
    narrow = replace(rep, target=replace(rep.target, lanes=SLOTS))
    # NEON takes two stores for a vector of whole lanes, and one shuffle to part two limbs.
    may_pair = rep.target.accumulates and rep.folds and rep.radix <= MAX_HALF_RADIX
    pairs = may_pair and decisions.choose("limbs in a word", "1", ("1", "2")) == "2"
    return Storages(Storage(narrow, "slots"), Storage(rep, "inline", pairs=pairs))
