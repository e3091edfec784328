"""A whole module as AArch64 routines: select -> keep variables in registers -> spill -> assign -> frame.

The cores that matter run out of order, so nothing is scheduled.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...limb.ir import Function
from ...limb.order import order
from ...unit.module import Module
from ..common.built import Built
from ..common.code import BUFFERS, Instruction, Routine
from ..common.homes import promoted
from ..common.linkage import Clobbers, callees_first
from ..common.listing import without_dead
from ..common.spill import assign, sink_loads, spill
from .arrays import item_cycles
from .code import AARCH64, ANCHORS, ARGUMENTS, SAVED, SAVED_VECTORS, TEMPORARIES
from .cost import ArmCosts
from .frame import Frame
from .listing import ArmListing
from .narrow import NarrowSelector, has_narrow_lanes
from .neon.cost import NeonCosts
from .neon.routine import VectorSelector
from .pairs import with_loads_paired
from .reach import is_near
from .select import Selector

# For variables, from the ends that other values reach last.
_FOR_VARIABLES = (*reversed(TEMPORARIES[len(ARGUMENTS) :]), *reversed(SAVED))
_MAX_VARIABLES = 12
# No shorter routine can spill beyond an offset's reach.
_SHORT = 4000


@dataclass(frozen=True)
class ArmBuilt(Built):
    """A routine's `clobbers` are all the registers that it or its callees write, saved or not."""

    code: Mapping[str, Routine]


def build_aarch64(module: Module) -> ArmBuilt:
    functions = {name: f if f.lanes == 1 else order(f) for name, f in module.functions().items()}

    def routine(name: str, below: Clobbers) -> Routine:
        return _compiled(name, *_selected(functions[name]), below, name in module.exports)

    code = callees_first(functions, routine)
    return replace(measured(module, functions, code), item_cycles=item_cycles(module, functions, code))


def measured(module: Module, functions: Mapping[str, Function], code: Mapping[str, Routine]) -> ArmBuilt:
    """Each target is costed on a core that dispatch picks it for."""
    costs = ArmCosts(code) if module.target.is_scalar else NeonCosts(code, functions)
    return ArmBuilt(module, functions, costs, code)


def _selected(function: Function) -> tuple[ArmListing, list[Instruction]]:
    listing = ArmListing(function)
    if function.lanes > 1:
        return listing, VectorSelector(listing, function).function(function)
    selector = NarrowSelector if has_narrow_lanes(function) else Selector
    return listing, selector(listing).function(function)


def _compiled(
    name: str, listing: ArmListing, code: Sequence[Instruction], below: Clobbers, exported: bool
) -> Routine:
    code, kept = promoted(AARCH64, code, _FOR_VARIABLES, _MAX_VARIABLES, below)
    buffered = any(i.access and i.access.region == BUFFERS for i in code)
    anchors = ANCHORS if below or buffered or len(code) > _SHORT or not all(map(is_near, code)) else ()
    registers = [r for r in (*TEMPORARIES, *ANCHORS, *SAVED) if r not in kept and r not in anchors]
    fitted = spill(AARCH64, with_loads_paired(sink_loads(code)), listing.parameters, len(registers))
    # A load that rose may have been evicted before its first use.
    body = assign(without_dead(AARCH64, fitted), listing.parameters, registers)
    general = {str(i.result) for i in body}.intersection((*registers, *kept))
    clobbers = frozenset(general).union(anchors, (f"v{n}" for n in listing.vectors), *below.values())
    saved = [*(r for r in SAVED if r in clobbers), *(f"d{n}" for n in SAVED_VECTORS if f"v{n}" in clobbers)]
    frame = Frame(body, listing.buffer_bytes if buffered else 0, saved if exported else ())
    return replace(frame.around(name, body, anchors, exported), clobbers=clobbers)
