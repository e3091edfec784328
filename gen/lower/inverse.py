"""Inverts by a subroutine that all the kernels of a target share."""

from ..limb.builder import Builder
from ..limb.modular.invert import DIVSTEPS, divsteps_function, invert
from ..limb.modular.invert_lone import LONE_DIVSTEPS, invert_lone, lone_function
from ..limb.number import Number, Representation
from .module import Module


def inverse(b: Builder, module: Module, rep: Representation, x: Number, lone: int | None = None) -> Number:
    """Of each lane. If only the lane `lone` counts, then its inverse comes sooner, and in every lane."""
    if lone is None or rep.target.lanes == 1:
        return invert(
            b, rep, x, module.subroutine(DIVSTEPS, lambda: divsteps_function(rep.target, rep.prime))
        )
    routine = module.subroutine(LONE_DIVSTEPS, lambda: lone_function(rep.target, rep.prime))
    return invert_lone(b, rep, x, lone, routine)
