"""The exported functions that run programs."""

from typing import Literal

from ...limb.builder import Builder
from ...limb.ir import Address, Assign, Op, Scalar
from ...spec.program import Program, Variable
from ..contracts import Enters
from ..elements import FLAG
from ..module import Export, Module, Parameter
from ..storage import Storage
from .placing import Storages
from .routines import Kernels, program_routine
from .variables import entry_bytes, parameter


def program_function(
    module: Module,
    name: str,
    program: Program,
    mode: Literal["single", "batch"],
    kept: Storages,
    kernels: Kernels,
) -> Export:
    b, lanes, variables = Builder(module.target), module.target.lanes, program.variables
    passed = [n for n in (*program.outputs, *program.inputs) if variables[n].kind != "flag"]
    scalars = {n: parameter(n, variables[n]) for n in passed}
    returns = len(passed) < len(program.outputs) + len(program.inputs)
    verdict, latest = b.buffer(b.vector_bytes), b.buffer(b.vector_bytes)

    storages: list[Storage] = []
    module.contracts[name] = Enters(storages, {"verdict": verdict.offset, "latest": latest.offset})

    def run(storage: Storage, flag: Address) -> None:
        storages.append(storage)
        arguments = (scalars.get(n, flag) for n in (*program.outputs, *program.inputs))
        b.call(program_routine(module, program.name, storage, kernels), *arguments)

    def run_each(storage: Storage, count: Scalar) -> None:
        with b.loop(count):
            run(storage, latest)
            if returns:
                b.store(verdict, b.keep_if(b.load(latest, FLAG), b.load(verdict, FLAG)))
            for n, pointer in scalars.items():
                b.emit(Assign(pointer, "add", pointer, entry_bytes(module.spec, storage, variables[n])))

    parameters = [_parameter(n, variables[n], n in program.outputs, mode == "batch") for n in passed]
    arguments, summary = list(scalars.values()), program.doc
    if mode == "single":
        run(kept.single, verdict)
    else:
        count = Scalar("n")
        b.store(verdict, b.constant(-1, "ones"))
        run_each(kept.each, b.assign("shr", count, lanes.bit_length() - 1))
        if lanes > 1:
            if kept.single.rep.target.lanes < lanes:
                b.store(latest, b.constant(-1, "ones"))  # a narrower flag leaves the other lanes alone
            run_each(kept.single, b.assign("and", count, lanes - 1))
        every = b.load(verdict, FLAG)
        for distance in (1 << bit for bit in range(lanes.bit_length() - 1)):
            every = b.bitwise(
                Op.AND, every, b.shuffle(tuple(lane ^ distance for lane in range(lanes)), every), FLAG
            )
        b.store(verdict, every)
        parameters.append(Parameter("n", "count"))
        arguments.append(count)
        summary = f"For each of n instances: {summary}" + " The batch returns 1 only if each does." * returns
    details: dict[str, str | bool] = {"program": program.name, "mode": mode, "returns": returns}
    return Export(
        "program",
        b.finish(name, arguments, verdict if returns else None),
        tuple(parameters),
        summary,
        details,
    )


def _parameter(name: str, variable: Variable, output: bool, batch: bool) -> Parameter:
    if variable.kind == "public":
        return Parameter(name, "count")
    size = f"{variable.size // 8} words" if variable.words else f"{variable.size} bytes"
    contents = f"{size} for each item" if batch or variable.itemized else size
    return Parameter(name, "out" if output else "in", contents=contents, octets=not variable.words)
