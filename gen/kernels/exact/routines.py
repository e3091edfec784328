"""The field's operations as routines on memory. Each reads all its operands before it writes its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from ...limb.builder import Builder
from ...limb.exact import arithmetic
from ...limb.exact.number import FULL_RADIX, ExactRepresentation, Kind
from ...limb.ir import Address, Function, Scalar
from ...limb.number import Number, load_number, store_number
from ...unit.contracts import Meaning, Reduced
from ...unit.inverse import divsteps_routine
from ...unit.module import Module
from ...unit.storage import Storage

# `words` are an element's canonical 64-bit words.
Form = Kind | Literal["words"]


@dataclass(frozen=True)
class Operation:
    meaning: Meaning
    compute: Callable[..., Number]
    operands: tuple[Form, ...]
    result: Form = "element"


def _from_words(b: Builder, rep: ExactRepresentation, x: Number) -> Number:
    return arithmetic.in_radix(b, x, FULL_RADIX, rep.radix)


def _to_words(b: Builder, rep: ExactRepresentation, x: Number) -> Number:
    return arithmetic.in_radix(b, x, rep.radix, FULL_RADIX)


_ONE: tuple[Form, ...] = ("element",)
OPERATIONS: Mapping[str, Operation] = {
    "add": Operation("sum", arithmetic.add, 2 * _ONE),
    "sub": Operation("difference", arithmetic.subtract, 2 * _ONE),
    "mul": Operation("product", arithmetic.multiply, 2 * _ONE),
    "sqr": Operation("square", arithmetic.square, _ONE),
    "inv": Operation("inverse", arithmetic.inverse, _ONE),
    "copy": Operation("sum", lambda b, rep, x: x, _ONE),
    "add_unreduced": Operation("sum", arithmetic.add_unreduced, 2 * _ONE, "sum"),
    "mul_unreduced": Operation("product", arithmetic.multiply_unreduced, 2 * _ONE, "product"),
    "sqr_unreduced": Operation("square", arithmetic.square_unreduced, _ONE, "product"),
    "mul_loose": Operation("product", arithmetic.multiply_loose, ("sum", "sum"), "sum"),
    "sqr_loose": Operation("square", arithmetic.square_loose, ("sum",), "sum"),
    "reduce_sum": Operation("sum", arithmetic.reduce_sum, ("sum",)),
    "reduce_product": Operation("sum", arithmetic.reduce_product, ("product",)),
    "from_words": Operation("sum", _from_words, ("words",)),
    "to_words": Operation("sum", _to_words, _ONE, "words"),
}
_SPELLED = {"sum": "a + b", "difference": "a - b", "product": "a * b", "square": "a^2", "inverse": "1 / a"}
_FORMS = {
    "element": "reduced",
    "sum": "an unreduced sum",
    "product": "an unreduced product",
    "words": "in words",
}


def held_as(rep: ExactRepresentation, form: Form) -> ExactRepresentation:
    return replace(rep, radix=FULL_RADIX) if form == "words" else replace(rep, kind=form)


def perform(
    b: Builder,
    module: Module,
    rep: ExactRepresentation,
    name: str,
    result: Address,
    operands: Sequence[Address],
) -> None:
    operation = OPERATIONS[name]
    numbers = [
        load_number(b, held_as(rep, form), address)
        for form, address in zip(operation.operands, operands, strict=True)
    ]
    helpers = [divsteps_routine(module, module.target)] if name == "inv" else []
    store_number(b, held_as(rep, operation.result), result, operation.compute(b, rep, *numbers, *helpers))


def routine_function(module: Module, rep: ExactRepresentation, name: str, routine: str) -> Function:
    """The operation of this name as a subroutine, with its contract."""
    b, operation = Builder(rep.target), OPERATIONS[name]
    forms = (operation.result, *operation.operands)
    storages = [Storage(held_as(rep, form)) for form in forms]
    scales = [rep.scale_bits * (2 if form == "product" else 1) for form in forms]
    module.promise(routine, Reduced(operation.meaning, storages, scales))
    pointers = [Scalar(letter, pointer=True) for letter in "rab"[: len(forms)]]
    result, *operands = map(Address, pointers)
    perform(b, module, rep, name, result, operands)
    return b.finish(routine, pointers)


def shared_routine(module: Module, rep: ExactRepresentation, name: str) -> str:
    """Takes the result, and then the operands."""
    routine, operation = f"{name}_{'folded' if rep.excess else f'radix{rep.radix}'}", OPERATIONS[name]
    forms = (operation.result, *operation.operands)

    build = partial(routine_function, module, rep, name, routine)
    work = _SPELLED[operation.meaning] if operation.meaning != "sum" or operation.operands[1:] else "a"
    held = ", ".join(f"{x} is {_FORMS[form]}" for x, form in zip("rab", forms, strict=False))
    return module.subroutine(routine, build, f"r = {work} modulo p, where {held}.")
