"""The field's operations on one element, in the caller's own words.

Lanes do nothing for work that is serial, so these run in general registers on every target. Each is one
routine without a call, and Montgomery form with 2^64 for each word is what its multiplication gives anyway.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...field.dag import Dag, Input, Node, Product, Sum
from ...kernels.exact.routines import perform
from ...limb.builder import Builder
from ...limb.exact.number import FULL_RADIX, ExactRepresentation
from ...limb.ir import Address, Function, Scalar
from ...spec.model import Formula, Spec
from ...spec.symbols import is_free
from ...target import Target
from ...unit.module import Export, Module
from ...unit.variants import on_words
from .lanes import formula_parameters

_A, _B = Input("a", 0), Input("b", 0)
_NODES: dict[str, tuple[Node, ...]] = {
    "add": (_A, _B, Sum(((1, 0), (1, 1)))),
    "sub": (_A, _B, Sum(((1, 0), (-1, 1)))),
    "mul": (_A, _B, Product(0, 1)),
    "sqr": (_A, Product(0, 0)),
}


@dataclass(frozen=True)
class Single:
    """One of `routines.OPERATIONS`, and the library's formula that says what it means."""

    operation: str
    formula: Formula

    @property
    def form(self) -> str:
        return "mont" if self.operation in ("mul", "sqr") else "plain"

    @property
    def name(self) -> str:
        return f"{self.formula.name}_mont" if self.form == "mont" else self.formula.name

    def computes(self, dag: Dag) -> bool:
        """A spec may have given the formula's name to something else."""
        nodes = _NODES[self.operation]
        names = [node.name for node in nodes if isinstance(node, Input)]
        signature = list(self.formula.inputs), list(dag.outputs.values())
        return dag.nodes == nodes and signature == (names, [(len(nodes) - 1,)])


def singles(spec: Spec) -> Iterator[Single]:
    """None, if the spec has turned off the field's other functions. Its own names come first."""
    names = {operation: f"{spec.base}_{operation}" for operation in _NODES}
    found = [Single(key, spec.formulas[name]) for key, name in names.items() if name in spec.formulas]
    if any(single.formula.arrays or single.formula.layouts for single in found):
        for single in found:
            formula = single.formula
            on_field = {*formula.inputs.values(), *formula.outputs.values()} == {spec.base}
            if on_field and not formula.unreduced and is_free(spec, single.name):
                yield single


def single_function(module: Module, single: Single, name: str) -> Export:
    formula = single.formula

    def build(target: Target) -> Function:
        b, rep = Builder(target), ExactRepresentation(target, module.spec.prime, FULL_RADIX)
        pointers = [Scalar(letter, pointer=True) for letter in ("r", *formula.inputs)]
        result, *operands = map(Address, pointers)
        perform(b, module, rep, single.operation, result, operands)
        return b.finish(name, pointers)

    function = on_words(module.target, build)
    summary = formula.doc + (" It serves Montgomery form too." if single.form == "plain" else "")
    details = {"formula": formula.name, "form": single.form, "radix": FULL_RADIX}
    return Export("element", function, tuple(formula_parameters(formula, {})), summary, details)
