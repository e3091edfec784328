"""The exported functions that run programs.

Each is a thin caller of the program's subroutine. A batch runs whole sets of lanes with an instance in
each, and its last few items either one by one or padded to a set. The instances' flags are combined without
a branch, so the result says only whether all of them held.
"""

from collections.abc import Mapping
from typing import Literal

from ...limb.builder import Builder
from ...limb.ir import Assign, Branch, Op, Operand, Scalar
from ...program.ir import Program, Variable
from ...schedule.decisions import Decisions
from ...unit.contracts import Enters
from ...unit.module import Export, Module, Parameter
from ...unit.storage import Storage
from ..elements import FLAG
from .padding import always_pads, choose_padding, repeat_routine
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
    decisions: Decisions,
) -> Export:
    entry = _Entry(module, program, kernels)
    variables, summary = program.variables, program.doc
    parameters = [_parameter(n, variables[n], n in program.outputs, mode == "batch") for n in entry.passed]
    arguments = list(entry.passed.values())
    if mode == "single":
        module.contracts[name] = entry.single(kept.single)
    else:
        arguments.append(count := Scalar("n"))
        parameters.append(Parameter("n", "count"))
        module.contracts[name] = entry.batch(kept, count, decisions)
        summary = f"For each of n instances: {summary}"
        if entry.returns:
            summary += " The batch returns 1 only if each does."
    details: dict[str, str | bool] = {"program": program.name, "mode": mode, "returns": entry.returns}
    function = entry.b.finish(name, arguments, entry.verdict if entry.returns else None)
    return Export("program", function, tuple(parameters), summary, details)


class _Entry:
    """`passed` are the program's parameters but for the flag that it `returns`, which ends in `verdict`."""

    def __init__(self, module: Module, program: Program, kernels: Kernels) -> None:
        self._module, self._program, self._kernels = module, program, kernels
        self._names = (*program.outputs, *program.inputs)
        self.b = b = Builder(module.target)
        variables = program.variables
        self.passed = {n: parameter(n, variables[n]) for n in self._names if variables[n].kind != "flag"}
        self.returns = len(self.passed) < len(self._names)
        self.verdict, self._latest = b.buffer(b.vector_bytes), b.buffer(b.vector_bytes)
        self._places = {"verdict": self.verdict.offset, "latest": self._latest.offset}

    def single(self, storage: Storage) -> Enters:
        self.b.call(self._routine(storage), *(self.passed.get(n, self.verdict) for n in self._names))
        return Enters([storage], self._places)

    def batch(self, kept: Storages, count: Scalar, decisions: Decisions) -> Enters:
        b, lanes = self.b, self._module.target.lanes
        b.store(self.verdict, b.constant(-1, "ones"))
        self._run_all(kept.each, b.assign("shr", count, lanes.bit_length() - 1))
        if lanes == 1:
            return Enters([kept.each], self._places)
        rest, storages = b.assign("and", count, lanes - 1), [kept.each]
        sizes = {n: self._program.variables[n].size for n in self.passed}
        if always_pads(self._module, self._program, list(sizes.values())):
            with b.block() as padded:
                self._run_padded(kept.each, rest, sizes)
            b.emit(Branch(rest, ">=", padded_from := 1, padded[0], (), likelihood=0))
        else:
            padded_from = self._run_last(kept, rest, sizes, decisions)
            storages.append(kept.single)
        every = b.load(self.verdict, FLAG)
        for distance in (1 << bit for bit in range(lanes.bit_length() - 1)):
            other = b.shuffle(tuple(lane ^ distance for lane in range(lanes)), every)
            every = b.bitwise(Op.AND, every, other, FLAG)
        b.store(self.verdict, every)
        return Enters(storages, self._places, padded_from if padded_from < lanes else None)

    def _run_last(self, kept: Storages, rest: Scalar, sizes: Mapping[str, int], decisions: Decisions) -> int:
        """Gives the fewest that are padded."""
        b, lanes = self.b, self._module.target.lanes
        with b.block() as alone:
            if kept.single.rep.target.lanes < lanes:
                b.store(self._latest, b.constant(-1, "ones"))  # a narrower flag leaves the other lanes alone
            self._run_all(kept.single, rest)
        routines = self._routine(kept.each), self._routine(kept.single)
        least = choose_padding(self._module, *routines, list(sizes.values()), decisions)
        with b.block() as padded:
            if least < lanes:
                self._run_padded(kept.each, rest, sizes)
        b.emit(Branch(rest, ">=", least, padded[0], alone[0], likelihood=0))
        return least

    def _run_padded(self, storage: Storage, rest: Scalar, sizes: Mapping[str, int]) -> None:
        b, module, lanes = self.b, self._module, self._module.target.lanes
        copies = {n: b.buffer(lanes * size) for n, size in sizes.items()}
        self._places |= {f"copy {n}": copy.offset for n, copy in copies.items()}
        for n in self._program.inputs:
            taken = b.assign("mul", rest, sizes[n])
            b.call(repeat_routine(module, sizes[n]), copies[n], self.passed[n], lanes * sizes[n], taken)
        self._run(storage, copies)
        for n in (n for n in self._program.outputs if n in sizes):
            given = b.assign("mul", rest, sizes[n])
            b.call(repeat_routine(module, sizes[n]), self.passed[n], copies[n], given, given)

    def _run_all(self, storage: Storage, count: Scalar) -> None:
        b = self.b
        with b.loop(count):
            self._run(storage, self.passed)
            for n, pointer in self.passed.items():
                step = entry_bytes(self._module.spec, storage, self._program.variables[n])
                b.emit(Assign(pointer, "add", pointer, step))

    def _run(self, storage: Storage, buffers: Mapping[str, Operand]) -> None:
        b = self.b
        b.call(self._routine(storage), *(buffers.get(n, self._latest) for n in self._names))
        if self.returns:
            b.store(self.verdict, b.keep_if(b.load(self._latest, FLAG), b.load(self.verdict, FLAG)))

    def _routine(self, storage: Storage) -> str:
        return program_routine(self._module, self._program.name, storage, self._kernels)


def _parameter(name: str, variable: Variable, output: bool, batch: bool) -> Parameter:
    if variable.kind == "public":
        return Parameter(name, "count")
    size, unit = (variable.size // 8, "words") if variable.words else (variable.size, "bytes")
    contents = f"{size} {unit} for each item" if batch or variable.itemized else f"{size} {unit}"
    per = "n" if batch or variable.itemized else ""
    role: Literal["out", "in"] = "out" if output else "in"
    return Parameter(name, role, contents=contents, octets=not variable.words, size=size, per=per)
