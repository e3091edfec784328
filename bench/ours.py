"""The rows that any folder has: its kernels, its array functions and its multiplication chains."""

from collections.abc import Callable
from dataclasses import replace

from lanegen.gen.spec.model import Spec

from .elements import element_rows
from .folder import Code, Function
from .operands import coefficients, element_bytes, to_words
from .rings import ring_rows
from .rows import Job, Row

ARRAY_LENGTH = 1024


def own_rows(spec: Spec, code: Code) -> list[Row]:
    if spec.ring:
        return ring_rows(spec.ring, code)
    builders: dict[str, Callable[[Spec, Code, Function], Job]] = {"kernel": kernel_job, "array": array_job}
    rows = [
        Row(function.operation, code.target, "element", builders[function.kind](spec, code, function))
        for function in code.functions.values()
        if function.kind in builders
    ]
    return rows + _chain_rows(spec, code) + element_rows(spec, code)


def input_fields(function: Function) -> list[str]:
    return [parameter.field for parameter in function.parameters if parameter.role == "in"]


def kernel_job(spec: Spec, code: Code, kernel: Function) -> Job:
    """Independent calls on packed operands. Input k is `in{k}`, packed from `words{k}`."""
    buffers: dict[str, bytes] = {}
    arguments: list[str] = []
    setup: list[str] = []
    finish: list[str] = []
    instances = answer_size = 0
    for parameter in kernel.parameters:
        assert parameter.type is not None
        lanes = code.types[parameter.type]
        instances = lanes.instances
        if parameter.role == "in":
            position = len(setup)
            name = f"in{position}"
            buffers[f"words{position}"] = _operand(spec, position, parameter.field, instances)
            setup.append(f"{_converter(code, 'pack', parameter.type)}({name}, words{position});")
        else:
            name = f"out{len(finish)}"
            finish.append(f"{_converter(code, 'unpack', parameter.type)}(answer + {answer_size}, {name});")
            answer_size += instances * element_bytes(spec, parameter.field)
        buffers[name] = bytes(8 * lanes.words)
        arguments.append(name)
    return Job(
        name=kernel.operation,
        libraries=(code.library,),
        buffers={**buffers, "answer": bytes(answer_size)},
        setup="\n".join(setup),
        call=f"{kernel.symbol}({', '.join(arguments)});",
        finish="\n".join(finish),
        units=instances,
    )


def array_job(spec: Spec, code: Code, function: Function, length: int = ARRAY_LENGTH) -> Job:
    """From words to words, so that every conversion is timed."""
    buffers: dict[str, bytes] = {}
    arguments = []
    answer_size = 0
    for parameter in function.parameters:
        if parameter.role == "in":
            position = len(buffers)
            buffers[f"in{position}"] = _operand(spec, position, parameter.field, length)
            arguments.append(f"in{position}")
        elif parameter.role == "out":
            arguments.append(f"answer + {answer_size}")
            answer_size += length * element_bytes(spec, parameter.field)
        else:
            arguments.append(str(length))
    return Job(
        name=function.operation,
        libraries=(code.library,),
        buffers={**buffers, "answer": bytes(answer_size)},
        call=f"{function.symbol}({', '.join(arguments)});",
        units=length,
    )


def _chain_rows(spec: Spec, code: Code) -> list[Row]:
    """Spreading an element over lanes should buy latency: each such layout against the unspread one."""
    kernels = [
        function
        for function in code.functions.values()
        if (function.kind, function.formula) == ("kernel", f"{spec.base}_mul")
    ]
    kernels.sort(key=lambda kernel: kernel_job(spec, code, kernel).units)
    rows = []
    for kernel in kernels[:-1]:
        shared = kernel_job(spec, code, kernel).units
        spread, unspread = (_chain_job(spec, code, k, shared) for k in (kernel, kernels[-1]))
        rows.append(Row(f"{kernel.operation}_chain", code.target, "call", spread, unspread, chained=True))
    return rows


def _chain_job(spec: Spec, code: Code, kernel: Function, answered: int) -> Job:
    """a = a * b. The answer holds the first `answered` instances."""
    job = kernel_job(spec, code, kernel)
    size = answered * element_bytes(spec, spec.base)
    unpack = _converter(code, "unpack", kernel.parameters[0].type)
    return replace(
        job,
        buffers={**job.buffers, "answer": bytes(size)},
        call=f"{kernel.symbol}(in0, in0, in1);",
        finish=f"{unpack}(words0, in0);\ncopy(answer, words0, {size});",
        units=1,
        rounds=4,
    )


def _operand(spec: Spec, position: int, field: str, count: int) -> bytes:
    spec = spec.over(field)
    return to_words(spec, coefficients(spec, position, count * spec.fields[field].size))


def _converter(code: Code, kind: str, lane_type: str | None) -> str:
    return next(
        function.symbol
        for function in code.functions.values()
        if function.kind == kind and any(parameter.type == lane_type for parameter in function.parameters)
    )
