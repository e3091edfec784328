"""Second copies of the functions that gain by what only most CPUs of a target have, such as ADX.

Dispatch chooses once, on entry, so no routine has to ask the CPU. A copy is made of each routine that
differs, of each dispatched export that reaches one, and of the routines between the two. All others are
shared.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from ..limb.ir import Block, Branch, Call, Chain, Function, Loop, Value, walk
from ..target import VARIANTS, Target
from .module import Caption, Module

# Ends the name of an export's copy. No name in a spec has two underscores together.
COPY = "__variant"


def on_words(target: Target, build: Callable[[Target], Function]) -> Function:
    """A function in general registers. `build` runs for the target's variant too, if it has one."""

    def built(target: Target) -> Function:
        return replace(build(replace(target, lanes=1)), in_order=target.carry_flags > 0)

    function = built(target)
    if target.name in VARIANTS:
        variant = built(VARIANTS[target.name])
        if any(isinstance(step, Value) and isinstance(step.detail, Chain) for step in walk(variant.body)):
            return replace(function, variant=variant)
    return function


def with_variant(module: Module) -> Module:
    """A new module, which has the copies as well."""
    variant, functions = VARIANTS.get(module.target.name), module.functions()
    if variant is None:
        return module
    added = [feature for feature in variant.features if feature not in module.target.features]

    def callees(name: str) -> list[str]:
        return [step.function for step in walk(functions[name].body) if isinstance(step, Call)]

    @cache
    def differs(name: str) -> bool:
        return functions[name].variant is not None or any(map(differs, callees(name)))

    names = {
        name: name + COPY
        for name, export in module.exports.items()
        # A program of the spec's may have the symbol that the copy would take.
        if export.dispatched and differs(name) and f"{name}_{variant.id}" not in module.exports
    }
    reached = list(names)
    for name in reached:
        for callee in callees(name):
            if differs(callee) and callee not in names:
                names[callee] = "__".join((callee, *added))
                reached.append(callee)

    exports, subroutines = dict(module.exports), dict(module.subroutines)
    contracts, captions = dict(module.contracts), dict(module.captions)
    for name, new in names.items():
        original = functions[name].variant or functions[name]
        copy = replace(original, name=new, body=_calling(original.body, names))
        if export := module.exports.get(name):
            exports[new] = replace(export, function=copy, details={**export.details, "features": added})
        else:
            caption, subroutines[new] = captions[name], copy
            captions[new] = Caption(caption.summary, "_".join((caption.title or name, *added)))
        if name in contracts:
            contracts[new] = contracts[name]
    return replace(module, exports=exports, subroutines=subroutines, contracts=contracts, captions=captions)


def _calling(block: Block, names: Mapping[str, str]) -> Block:
    steps = []
    for step in block:
        if isinstance(step, Call):
            step = replace(step, function=names.get(step.function, step.function))
        elif isinstance(step, Loop):
            step = replace(step, body=_calling(step.body, names))
        elif isinstance(step, Branch):
            step = replace(step, then=_calling(step.then, names), otherwise=_calling(step.otherwise, names))
        steps.append(step)
    return tuple(steps)
