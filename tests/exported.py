"""Calls a spec's exported programs by name, interpreted or from a generated folder.

A call takes an operation and its inputs, and gives its output buffer and its int, where it has them. With
`over=k`, generated code writes its output over input k.
"""

import functools
from collections.abc import Callable
from pathlib import Path

from lanegen.gen.spec.model import Spec
from lanegen.harness.calls import Buffer, Call, Pointer
from lanegen.harness.cases import BUILDERS
from lanegen.harness.interpret import Interpreter
from lanegen.harness.manifest import PORTABLE, read_manifest
from lanegen.harness.runners import Runners

STACK = 112 * 1024


def _exported(spec: Spec, operation: str):
    program = next(program for program in spec.programs.values() if operation in program.exports)
    return program, program.exports[operation] == "batch"


def _shaped(buffers, returned):
    results = [*buffers, *([] if returned is None else [returned])]
    return results[0] if len(results) == 1 else tuple(results)


def interpreted(spec: Spec) -> Callable[..., object]:
    function = functools.cache(Interpreter(spec).function)

    def call(operation: str, *inputs, over=None):
        program, batch = _exported(spec, operation)
        if not batch:
            outcome = function(program.name, *inputs)
            return _shaped(outcome.buffers, outcome.returned)
        sized = [
            (data, program.variables[name].size) for name, data in zip(program.inputs, inputs, strict=False)
        ]
        each = [function(program.name, *(data[k * n :][:n] for data, n in sized)) for k in range(inputs[-1])]
        return b"".join(outcome.buffers[0] for outcome in each), int(all(o.returned for o in each))

    return call


def generated(spec: Spec, folder: Path, name: str, runners: Runners) -> Callable[..., object]:
    targets = read_manifest(folder, BUILDERS).targets
    stacks = {f.symbol: f.stack for f in targets[name].functions if f.kind == "program"}
    others = [target for target in targets.values() if name == PORTABLE and target.name != name]
    runner = runners.open(targets[name], [folder / t.source for t in (targets[name], *others)], [*stacks])

    def call(operation: str, *inputs, over=None):
        program, batch = _exported(spec, operation)
        outputs = [program.variables[output] for output in program.outputs]
        blanks = [b"\xa5" * v.size * (inputs[-1] if batch else 1) for v in outputs if v.size]
        values = [*blanks, *inputs]
        buffers = tuple(Buffer(value, at_end=True) for value in values if isinstance(value, bytes))
        arguments = tuple(Pointer(k) if isinstance(value, bytes) else value for k, value in enumerate(values))
        written = range(len(blanks))
        if over is not None:
            written = [len(blanks) + over]
            arguments = (arguments[written[0]], *arguments[1:])
        symbol = f"lg_{spec.id}_{operation}_{name}"
        (outcome,) = runner.run([Call(symbol, buffers, arguments, watch=2 * STACK)])
        assert not outcome.clobbered
        assert 0 < outcome.stack <= min(STACK, stacks[symbol] or STACK), symbol
        assert all(after == values[k] for k, after in enumerate(outcome.buffers) if k not in written)
        returned = outcome.value % 2**32 if len(blanks) < len(outputs) else None
        return _shaped([outcome.buffers[k] for k in written], returned)

    return call
