"""Inverts by a subroutine that all the kernels of a target share."""

from ..limb.builder import Builder
from ..limb.modular.invert import DIVSTEPS, divsteps_function, invert
from ..limb.modular.invert_lone import LONE_DIVSTEPS, invert_lone, lone_function
from ..limb.number import Number, Representation
from ..target import Target
from .module import Module

_DIVIDES = "Sets the state's d to e / g modulo p, by divsteps"


def inverse(b: Builder, module: Module, rep: Representation, x: Number, lone: int | None = None) -> Number:
    """Of each lane. If only the lane `lone` counts, then its inverse comes sooner, and in every lane."""
    if lone is None or rep.target.lanes == 1:
        return invert(b, rep, x, divsteps_routine(module, rep.target))
    summary = f"{_DIVIDES}, with f, g, d and e side by side in the lanes."
    routine = module.subroutine(LONE_DIVSTEPS, lambda: lone_function(rep.target, rep.prime), summary)
    return invert_lone(b, rep, x, lone, routine)


def divsteps_routine(module: Module, target: Target) -> str:
    prime = module.spec.prime
    return module.subroutine(DIVSTEPS, lambda: divsteps_function(target, prime), f"{_DIVIDES}.")
