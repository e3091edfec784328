"""How a program meets the outside: the C functions that it becomes, and the samples that test them."""

from collections.abc import Mapping
from typing import Literal

from ...program import ir
from ..place import Place, string, strings, symbol_name, table
from .values import FLAG, PUBLIC

_MODES: dict[str, Literal["single", "batch"]] = {"single": "single", "batch": "batch"}
# The name of the count that a batch function takes last.
_BATCH_COUNT = "n"


def read_exports(value: object, program: ir.Program, place: Place) -> dict[str, Literal["single", "batch"]]:
    exports = {}
    for name, mode in table(value, place).items():
        if string(mode, place.at(name)) not in _MODES:
            raise place.at(name).unknown("mode", mode, _MODES)
        exports[symbol_name(name, place)] = _MODES[mode]
    if not exports:
        return exports
    inputs = [program.variables[name] for name in program.inputs]
    counted = any(variable.itemized for variable in inputs)
    if counted and inputs.pop() != PUBLIC:
        raise place.error("an exported program that takes lists must take their public count last")
    if not inputs or any(variable.kind != "buffer" for variable in inputs):
        raise place.error("an exported program takes buffers, and a count only if some are lists")
    if _returned(program) not in ([], [FLAG]):
        raise place.error("an exported program gives buffers, and at most one flag")
    if "batch" in exports.values() and (counted or _BATCH_COUNT in (*program.inputs, *program.outputs)):
        raise place.error(f"a batch has its own count, so its program takes no list and no '{_BATCH_COUNT}'")
    return exports


def read_samples(
    value: object, program: ir.Program, programs: Mapping[str, ir.Program], outer: Place
) -> dict[tuple[str, ...], tuple[str, ...]]:
    samples = {}
    for key, listed in table(value, outer.at("samples")).items():
        place = outer.at("samples").at(key)
        names = tuple(name.strip() for name in key.split(","))
        buffers = program.buffers(program.inputs)
        for name in names:
            if name not in buffers:
                raise place.unknown("input buffer", name, buffers)
        samples[names] = strings(listed, place)
        if not samples[names]:
            raise place.error("name at least one program")
        for name in samples[names]:
            if name not in programs:
                raise place.unknown("program", name, programs)
            _check_sample(programs[name], [program.variables[buffer] for buffer in names], place)
    return samples


def _check_sample(sample: ir.Program, wanted: list[ir.Variable], place: Place) -> None:
    if not all(sample.variables[name].size and not sample.variables[name].itemized for name in sample.inputs):
        raise place.error(f"{sample.name} must take only bytes or words, to make samples")
    sizes = [sample.variables[name].size for name in sample.outputs if sample.variables[name].size]
    items = sizes[0] // wanted[0].size if sizes and all(buffer.itemized for buffer in wanted) else 1
    if sizes != [buffer.size * items for buffer in wanted] or _returned(sample) not in ([], [FLAG]):
        shown = " and ".join(str(buffer.size) for buffer in wanted)
        raise place.error(f"{sample.name} must give buffers of {shown} bytes an item, and at most one flag")


def _returned(program: ir.Program) -> list[ir.Variable]:
    return [program.variables[name] for name in program.outputs if program.variables[name].kind != "buffer"]
