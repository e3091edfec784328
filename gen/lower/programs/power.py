"""A long power of one element, in general registers.

Its products depend on each other, so they would keep one lane busy. A scalar product is then quicker, by far
more than the two changes of form cost. Where p leaves two bits of its words spare, a product of numbers below
2 p is below 2 p again, and the chain needs no conditional subtraction.
"""

import hashlib
from dataclasses import replace

from ...kernels.exact.routines import routine_function
from ...limb.builder import Builder
from ...limb.exact.arithmetic import stays_loose
from ...limb.exact.number import FULL_RADIX, ExactRepresentation
from ...limb.ir import Address, Assign, Function, Move, Scalar, Table
from ...program.chains import Link, addition_chain
from ...program.derivations import Power
from ...program.ir import Program
from ...schedule.decisions import Decisions
from ...spec.model import Spec
from ...unit.module import Module
from ...unit.storage import Storage
from ...unit.variants import on_words

_RESULT, _SOURCE = (Scalar(name, pointer=True) for name in "ra")


def choose_word_powers(
    spec: Spec, program: Program, storage: Storage, decisions: Decisions
) -> dict[str, int]:
    """The prime fields whose powers go to scalar code, with the words of an element of each."""
    powers = (power for power in program.derivations if isinstance(power, Power))
    raised = {program.variables[power.base.name].field for power in powers}
    chosen = {}
    for field in (base for base in spec.bases if base in raised):
        rep = storage.over(spec.fields[field]).rep
        # A special prime's folding is as quick in one lane, and a long number fills the lanes by itself.
        gains = not rep.folds and ExactRepresentation(rep.target, rep.prime, FULL_RADIX).unrolls
        if (
            decisions.choose(f"powers in {field}", "words" if gains else "lanes", ("lanes", "words"))
            == "words"
        ):
            chosen[field] = rep.words
    return chosen


def power_routine(module: Module, exponent: int) -> str:
    """Takes canonical words in Montgomery form, and gives words that are congruent to their power."""
    name = f"power__{hashlib.sha256(hex(exponent).encode()).hexdigest()[:12]}"
    summary = f"r = a to a power of {exponent.bit_length()} bits, on words in Montgomery form."
    title = f"power_of_{exponent.bit_length()}_bits"
    return module.subroutine(name, lambda: _power(module, name, exponent), summary, title)


def _power(module: Module, name: str, exponent: int) -> Function:
    zeros = (exponent & -exponent).bit_length() - 1
    chain = addition_chain(exponent >> zeros) if exponent >> zeros > 1 else []
    b, size = Builder(module.target), 8 * module.spec.words
    powers = b.buffer(size * (1 + max((link.target for link in chain), default=0)))
    result = powers.plus(size * chain[-1].target) if chain else powers
    _copy(b, powers, Address(_SOURCE), size)
    if chain:
        _follow(b, module, chain, powers, size)
    if zeros:
        with b.loop(zeros):
            b.call(_product(module, "sqr"), result, result)
    _copy(b, Address(_RESULT), result, size)
    return b.finish(name, [_RESULT, _SOURCE])


def _follow(b: Builder, module: Module, chain: list[Link], powers: Address, size: int) -> None:
    rows = ((link.squarings, size * link.source, size * link.factor, size * link.target) for link in chain)
    table, squared = Table("chain", tuple(word for row in rows for word in row)), b.buffer(size)
    with b.loop(8 * len(table.words), 32) as link:
        squarings, *offsets = (b.assign("load", Address(table, 8 * column, link)) for column in range(4))
        source, factor, target = (b.assign("add", powers, offset) for offset in offsets)
        with b.loop(squarings, turns=sum(each.squarings for each in chain) / len(chain)):
            b.call(_product(module, "sqr"), squared, source)
            b.emit(Assign(source, "copy", squared))
        b.call(_product(module, "mul"), target, source, factor)


def _copy(b: Builder, target: Address, source: Address, size: int) -> None:
    for offset in range(0, size, 8):
        b.emit(Move(target.plus(offset), source.plus(offset)))


def _product(module: Module, operation: str) -> str:
    rep = ExactRepresentation(replace(module.target, lanes=1), module.spec.prime, FULL_RADIX)
    name, loose = f"words__{operation}", stays_loose(rep)
    chosen = f"{operation}_loose" if loose else operation

    def build() -> Function:
        return on_words(
            module.target, lambda on: routine_function(module, replace(rep, target=on), chosen, name)
        )

    noun = "product" if operation == "mul" else "square"
    summary = f"The {noun} in Montgomery form, on words below {'2 p' if loose else 'p'}."
    return module.subroutine(name, build, summary, f"word_{noun}")
