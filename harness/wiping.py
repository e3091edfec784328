"""Checks that a function which wipes leaves the same behind, on the stack and in registers, for two secrets.

A shim calls it on a stack that is one of the call's buffers, and saves the registers above that. So every
runner can show what is left.
"""

from collections.abc import Sequence
from random import Random

from ..gen.spec.model import Spec
from .arch.registry import architecture_of
from .calls import MAX_ARGUMENTS, SHIM_PASSED, SHIM_SLOT, Buffer, Call, Crash, Pointer, Runner
from .cases.arrays import LANES
from .driver import NATIVE
from .errors import CheckFailure
from .manifest import PORTABLE, Function, Manifest, Target
from .polynomial import read_layout
from .trial import Case

_WHOLE_JOBS = ("array", "program", "ring", "polynomial")
_LENGTHS = 16


def wiping(manifest: Manifest, target: Target) -> list[Function]:
    """In a folder that wipes at all, a function that takes secrets through a whole job must."""
    any_wipes = any(function.wipes for each in manifest.targets.values() for function in each.functions)

    def must_wipe(function: Function) -> bool:
        return any_wipes and function.kind in _WHOLE_JOBS and not function.is_vartime(target)

    return [
        function
        for function in target.functions
        if target.name != PORTABLE and len(function.parameters) < MAX_ARGUMENTS
        if function.wipes or must_wipe(function)
    ]


def shim_symbol(function: Function) -> str:
    return f"lanegen_watch_{function.symbol}"


def shim_source(target: Target, functions: Sequence[Function]) -> str:
    """Each shim takes the function's arguments, and then the top of a stack."""
    architecture, lines = architecture_of(target.features), [".text"]
    for function in functions:
        lines += [f".globl {shim_symbol(function)}", f"{shim_symbol(function)}:"]
        lines += architecture.shim(function, architecture.scratch_registers(target.features))
    return "\n".join([*lines, '.section .note.GNU-stack,"",@progbits\n'])


def check_wiping(
    spec: Spec,
    target: Target,
    function: Function,
    cases: Sequence[Case],
    runners: Sequence[tuple[str, Runner]],
    effort: int,
) -> None:
    """Each chosen case runs as it is, and again on random bytes."""
    registers = architecture_of(target.features).scratch_registers(target.features)
    chosen = _shapes(function, cases, effort)
    if effort == 1 and function.program and runners[0][1].how != NATIVE.how:
        chosen = chosen[:1]  # A long program's batch is slow on an emulator.
    top = ((function.stack or 0) // SHIM_SLOT + 2) * SHIM_SLOT + SHIM_PASSED
    calls = []
    for number, case in enumerate(chosen):
        # The stack's alignment decides how deep a frame lies.
        skew = 16 * (number % 4)
        stack = Buffer(bytes(skew + top + SHIM_SLOT * len(registers)), False)
        arguments = (*case.arguments, Pointer(len(case.buffers), skew + top))
        for contents in (case.buffers, _other_secrets(spec, function, case)):
            buffers = (*(Buffer(data, False) for data in contents), stack)
            calls.append(Call(shim_symbol(function), buffers, arguments))
    for file, runner in runners:
        where = f"{function.symbol} ({file}, {runner.how})"
        try:
            left = [outcome.buffers[-1][-top - SHIM_SLOT * len(registers) :] for outcome in runner.run(calls)]
        except Crash as crash:
            raise CheckFailure(f"{where}: {crash.cause}, while its wiping was checked") from None
        for case, one, other in zip(chosen, left[::2], left[1::2], strict=True):
            differing = (at for at in range(len(one) if one != other else 0) if one[at] != other[at])
            for at in differing:
                if at == top and function.returns and one[at] ^ other[at] == 1:
                    continue
                place = (
                    registers[(at - top) // SHIM_SLOT]
                    if at >= top
                    else f"its stack, {top - SHIM_PASSED - at} bytes down"
                )
                counts = "".join(f", n = {count}" for count in _counts(case))
                raise CheckFailure(
                    f"{where}: left what depends on a secret in {place}\n  case: {case.label}{counts}"
                )


def _counts(case: Case) -> tuple[int, ...]:
    return tuple(argument for argument in case.arguments if isinstance(argument, int))


def _shapes(function: Function, cases: Sequence[Case], effort: int) -> list[Case]:
    """Only counts choose a path. At the least effort: a few items, and more than fill the lanes."""
    # A polynomial's state holds a count too, which the label tells.
    stateful = function.kind == "polynomial"
    first = {(_counts(case), case.label if stateful else ""): case for case in reversed(cases)}
    shapes = sorted(first)
    if effort == 1 and stateful:
        shapes = shapes[:: -max(1, len(shapes) // _LENGTHS)]
    elif effort == 1:
        beyond = ([shape for shape in shapes if min(shape[0], default=1) > least] for least in (0, LANES))
        shapes = [found[0] for found in beyond if found]
    return [first[shape] for shape in shapes]


def _other_secrets(spec: Spec, function: Function, case: Case) -> list[bytes]:
    rng = Random(function.symbol)
    buffers = [bytearray(rng.randbytes(len(data))) for data in case.buffers]
    if function.kind == "polynomial" and (count := read_layout(spec, function).state.get("count")):
        # A state's count of waiting bytes is public.
        state = case.arguments[0]
        assert isinstance(state, Pointer)
        public = slice(state.offset + count.start, state.offset + count.stop)
        buffers[state.buffer][public] = case.buffers[state.buffer][public]
    return list(map(bytes, buffers))
