"""Lets the routines that take one coefficient at a time work on slotted elements that have several."""

from ...limb.builder import Builder
from ...limb.ir import Address, Function, Operand
from ...pack.recipes import IN_PLACE, SLOTS
from ...unit.module import Module
from ...unit.storage import Storage


def by_coefficient(module: Module, storage: Storage, routine: str, count: int, position: int) -> str:
    """A routine with the same parameters. The element is at `position`, and is written if that is 0."""
    if not storage.slotted or count == 1:
        return routine
    name = f"{routine.removesuffix(module.suffix)}_of{count}"

    def build() -> Function:
        b, parameters = Builder(module.target), module.subroutines[routine].parameters
        element, apart, size = Address(parameters[position]), b.buffer(count * storage.size()), storage.size()
        arguments: list[Operand] = [apart if i == position else scalar for i, scalar in enumerate(parameters)]
        offsets = range(0, size, b.vector_bytes)
        if position:
            for i in range(count):
                for offset in offsets:
                    vector = b.load(element.plus(i // SLOTS * size + offset))
                    b.store(apart.plus(i * size + offset), b.shuffle((i % SLOTS,) * SLOTS, vector))
        b.call(routine, *arguments)
        for number, coefficients in enumerate([] if position else storage.numbers(count)):
            for offset in offsets:
                vector, *others = (b.load(apart.plus(i * size + offset)) for i in coefficients)
                for slot, other in enumerate(others, 1):
                    vector = b.shuffle(tuple(s + SLOTS if s == slot else s for s in IN_PLACE), vector, other)
                b.store(element.plus(number * size + offset), vector)
        return b.finish(name, parameters)

    summary = module.captions[routine].summary + f" The element has {count} coefficients, in slots."
    return module.subroutine(name, build, summary)
