"""What a dispatcher must know: the targets to choose among, and how to follow Intel's rule on MXCSR.

On some Intel CPUs a vector multiplication's time depends on its operands unless MXCSR is 0x1fbf. Setting
it takes two fences, which would be most of the cost of a short call.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..backend.common.built import Built, ItemCycles
from ..field.dag import Inverse, Product
from ..field.flatten import flatten
from ..target import VARIANTS
from ..unit.variants import COPY
from .contracts import c_names, is_vartime

# NEON takes as long over a shorter array as over four items.
_NEON_FROM_ITEMS = 3
# Where the scalar multiplier is fast, it takes more items to repay the wiping of vectors.
_NEON_FROM_ITEMS_ELSEWHERE = 16


def with_variants_apart(builds: Sequence[Built]) -> list[Built]:
    """To C, a target's variant is one more target, which comes just before it."""
    apart: list[Built] = []
    for built in builds:
        module = built.module
        copies = {name.removesuffix(COPY): name for name in module.exports if name.endswith(COPY)}
        if copies:
            exports = {name: module.exports[copy] for name, copy in copies.items()}
            variant = replace(module, target=VARIANTS[module.target.name], exports=exports)
            stack = {name: built.stack[copy] for name, copy in copies.items()}
            unsteady = frozenset(name for name, copy in copies.items() if copy in built.unsteady)
            apart.append(replace(built, module=variant, stack=stack, unsteady=unsteady))
        own = {name: export for name, export in module.exports.items() if not name.endswith(COPY)}
        apart.append(replace(built, module=replace(module, exports=own)))
    return apart


def neon_pays(builds: Sequence[Built], operation: str) -> str:
    """A condition in C, for a build that has both ARM targets.

    A ring's narrow lanes pay on every core, and so do a hash's once the message is long enough for them.
    So do an array's inversions, which hardly multiply. An array of sums never repays its cutting into limbs.
    An array of products goes by the estimates.
    """
    arm = {
        built.module.target.is_scalar: built
        for built in builds
        if built.module.target.architecture == "aarch64"
    }
    modules = [built.module for built in arm.values()]
    if not modules or any(operation not in module.exports or module.spec.ring for module in modules):
        return "1"
    spec, export = modules[0].spec, modules[0].exports[operation]
    counts = [n for n, p in zip(c_names(export), export.parameters, strict=True) if p.role == "count"]
    if least := export.details.get("lanes_from_bytes"):
        return f"{counts[0]} >= (likes_neon() ? {least} : 2 * {least})"
    if export.kind != "array":
        return "likes_neon()"
    enough = f"{counts[0]} >= {_NEON_FROM_ITEMS}"
    if formula := spec.formulas.get(str(export.details.get("formula"))):
        work = {type(node) for node in flatten(spec.over(formula.first_field), formula).nodes}
        if Product not in work:
            return enough if Inverse in work else "0"
        if Inverse not in work and sum(operation in built.item_cycles for built in arm.values()) == 2:
            vectors, words = (arm[is_scalar].item_cycles[operation] for is_scalar in (False, True))
            return _by_estimates(vectors, words, counts[0])
    return f"{enough} && likes_neon()"


def _by_estimates(vectors: ItemCycles, words: ItemCycles, count: str) -> str:
    enough, many = f"{count} >= {_NEON_FROM_ITEMS}", f"{count} >= {_NEON_FROM_ITEMS_ELSEWHERE}"
    if vectors.slow >= words.slow:
        return "0"
    if vectors.wide >= words.wide:
        return f"{enough} && likes_neon()"
    return f"likes_neon() ? {enough} : {many}" + ("" if vectors.fast < words.fast else " && is_wide()")


@dataclass(frozen=True)
class Timing:
    """`multiplies` is of the x86 assembly, which does so only for a count of at least `lanes_from`."""

    secret: bool
    multiplies: bool
    lanes_from: int


def timing(builds: Sequence[Built], operation: str) -> Timing:
    counts = [
        int(str(built.module.exports[operation].details.get("lanes_from_bytes", 0)))
        for built in builds
        if operation in built.unsteady
    ]
    return Timing(not is_vartime(operation), bool(counts), min(counts, default=0))
