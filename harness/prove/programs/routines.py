"""Proves the functions that are held to a script: exported programs, their subroutines, and arrays."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from ...errors import Mismatch, NotProved
from ...manifest import Function
from ..contracts import Blocks, Enters, Runs, Storage
from ..execute import Execution
from ..formulas import function_buffers, prove_formula
from ..memory import Opaque, Word
from ..subject import Subject
from ..terms import Terms
from .schemes import COUNT, Proof, array_script, entry_script
from .script import Script
from .statements import program_script
from .walk import Walk

# What wiping adds to the name of the function that does the work. A name only says what to try to prove.
_UNWIPED, _VARIANT = "__unwiped", "__variant"


def prove_program(subject: Subject, function: Function) -> None:
    program = subject.spec.programs.get(function.program or "")
    if program is None or ("batch" if function.batch else "single") not in program.exports.values():
        raise Mismatch(f"the spec exports no such program as {function.program}")
    contract = subject.contracts.get(subject.code.symbols[function.symbol])
    if not isinstance(contract, Enters):
        raise NotProved("the manifest does not say how it keeps its variables; generate the folder again")

    def script_for(padded: int) -> Script:
        return entry_script(subject, program, contract, function.batch, padded, partial(_run, subject))

    returns = any(program.variables[name].kind == "flag" for name in program.outputs)
    if (len(script_for(0).parameters), returns) != (len(function.parameters), function.returns):
        raise Mismatch(f"its parameters are not those of the program {program.name}")
    least, lanes = contract.padded_from, contract.storages[0].instances

    def prove(entry: int) -> int:
        if least is None or not function.batch:
            return Walk(subject, script_for(0), exported=True).run(entry)
        return _walk_each_rest(subject, entry, lanes, lambda rest: script_for(rest if rest >= least else 0))

    _prove_export(subject, function, prove)


def prove_array(subject: Subject, function: Function) -> None:
    roles = [parameter.role for parameter in function.parameters]
    if roles != sorted(roles, key=("out", "in", "count").index) or roles.count("count") != 1:
        raise Mismatch("needs its outputs, its inputs, and then one count")
    if any(parameter.type for parameter in function.parameters):
        raise Mismatch("an array holds canonical elements")
    contract = subject.contracts.get(subject.code.symbols[function.symbol])
    if not isinstance(contract, Blocks):
        raise NotProved("the manifest does not say how it takes its items; generate the folder again")
    formula = None if function.converts else subject.spec.formulas[function.formula or ""]

    @cache
    def block(items: int) -> Proof:
        buffers = function_buffers(subject, function, items)
        return lambda address, _: subject.callee(
            address, (function.symbol, items), partial(prove_formula, subject, address, formula, buffers)
        )

    sizes = [b.layout.size // contract.lanes for b in function_buffers(subject, function, contract.lanes)]

    def script_for(rest: int) -> Script:
        return array_script(contract, sizes, roles.count("out"), rest, block)

    _prove_export(
        subject, function, lambda entry: _walk_each_rest(subject, entry, contract.lanes, script_for)
    )


def _walk_each_rest(subject: Subject, entry: int, lanes: int, script_for: Callable[[int], Script]) -> int:
    """Once for each remainder of the count. Gives the stack that the routine uses."""
    deepest = 0
    for rest in range(lanes):
        walk = Walk(subject, script_for(rest), exported=True)
        walk.values.fixed[walk.terms.unary("mask", walk.counts[COUNT], lanes.bit_length() - 1)] = rest
        deepest = max(deepest, walk.run(entry))
    return deepest


def _run(subject: Subject, program: str, storage: Storage) -> Proof:
    def prove(address: int, _: tuple[int, ...]) -> int:
        contract = subject.contracts.get(address)
        if not isinstance(contract, Runs) or (contract.program, contract.storage) != (program, storage):
            raise NotProved(f"the callee does not run the program {program} in {storage.name}")

        def walk() -> int:
            return Walk(subject, program_script(subject, contract, partial(_run, subject)), False).run(
                address
            )

        return subject.callee(address, "program", walk)

    return prove


def _prove_export(subject: Subject, function: Function, prove: Callable[[int], int]) -> None:
    """`prove` takes the address of the code that does the work, and gives its stack."""
    symbols, limit = subject.code.symbols, function.stack or 0
    ending = (_VARIANT if function.features else "") + _UNWIPED
    inner = [
        at
        for name, at in symbols.items()
        if ending in name and name.replace(ending, "") == function.plain_symbol
    ]
    used = prove(inner[0] if inner else symbols[function.symbol])
    if inner:
        for outcome in (False, True):
            _prove_wrapper(subject, function, inner[0], used, outcome)
    elif used > limit:
        raise NotProved(f"it may use {used} bytes of stack, where the manifest says {limit}")


class _Wrapper(Execution):
    """It may test an argument once, to choose how much to clear. `outcomes` has how that comes out."""

    outcomes: list[bool]

    def branch(self, condition: str, a: Word, b: Word) -> bool:
        if isinstance(a, Opaque) and self.outcomes:
            return self.outcomes.pop()
        return super().branch(condition, a, b)


def _prove_wrapper(subject: Subject, function: Function, inner: int, stack: int, outcome: bool) -> None:
    """It must hand on its arguments once, return the result, and touch only the stack."""
    arguments: Sequence[Word] = [Opaque(f"argument {number}") for number in range(len(function.parameters))]
    result, calls = Opaque("the result"), []

    def summary(execution: Execution) -> Word:
        calls.append([execution.argument(number) for number in range(len(arguments))])
        execution.memory.claim(stack)
        passed = len(arguments) - len(subject.code.abi.arguments)
        if passed > 0:
            execution.store(execution.memory.top, [Opaque("an old argument")] * passed)
        return result

    execution = _Wrapper(subject.code, Terms(), function.stack or 0, {inner: summary})
    execution.outcomes = [outcome]
    execution.call(function.symbol, arguments)
    if calls != [arguments]:
        raise NotProved("it does not hand its arguments to the function that does the work")
    if function.returns and execution.scalars.get(subject.code.abi.result) != result:
        raise NotProved("it does not return that function's result")
