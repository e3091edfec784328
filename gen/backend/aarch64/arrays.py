"""What an item of each array function costs, from which dispatch picks a target."""

from collections.abc import Mapping

from ...limb.ir import Function
from ...unit.contracts import Blocks
from ...unit.module import Module
from ..common.built import ItemCycles
from ..common.code import Routine
from .cost import ArmCosts
from .neon.cost import NeonCosts

# Cycles over the estimate for a Neoverse N1, fitted to llvm-mca on primes of 127 to 381 bits.
_WORDS_ON_N1 = 0.85
_VECTORS_ON_N1, _VECTORS_ON_N2, _VECTORS_ON_V2 = 1.2, 1.05, 0.65


def item_cycles(
    module: Module, functions: Mapping[str, Function], code: Mapping[str, Routine]
) -> dict[str, ItemCycles]:
    """An estimate takes one turn of each loop over items."""
    n1, v2, found = NeonCosts(code, functions), ArmCosts(code), {}
    for name, export in module.exports.items():
        if export.kind == "array" and isinstance(blocks := module.contracts.get(name), Blocks):
            slow = n1.executed(name)["cycles"] / (blocks.lanes + (blocks.wide or 0))
            if module.target.is_scalar:
                fast = v2.executed(name)["cycles"]
                found[name] = ItemCycles(slow * _WORDS_ON_N1, fast, fast)
            else:
                found[name] = ItemCycles(slow * _VECTORS_ON_N1, slow * _VECTORS_ON_N2, slow * _VECTORS_ON_V2)
    return found
