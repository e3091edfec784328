"""A whole module as x86-64 routines: order -> select -> allocate -> frame."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...limb.order import order
from ...unit.module import Module
from ..common.built import Built
from .code import Routine
from .cost import Costs
from .routine import compile_function


@dataclass(frozen=True)
class X86Built(Built):
    costs: Costs
    routines: Mapping[str, Routine]


def build_x86(module: Module) -> X86Built:
    functions = {name: order(function) for name, function in module.functions().items()}
    routines = {
        name: compile_function(module.target, function, exported=name in module.exports)
        for name, function in functions.items()
    }
    return X86Built(module, functions, Costs(module.target, routines), routines)
