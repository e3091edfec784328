"""Finds the code that Intel's rule on MXCSR is about."""

from .build import X86Built

# Intel's list of the affected instructions has the multiplications, and the counts of leading zeros.
_UNSTEADY = ("vpmul", "vpmadd", "vpdp", "vplzcnt")


def unsteady_x86(built: X86Built) -> frozenset[str]:
    """The exports whose time, on some Intel CPUs, depends on their operands unless MXCSR is 0x1fbf."""
    own = {
        name
        for name, routine in built.routines.items()
        if any(instruction.mnemonic.startswith(_UNSTEADY) for instruction in routine.instructions)
    }
    return frozenset(name for name in built.module.exports if own & built.costs.reached(name))
