"""Every public function that dispatches, declared as a procedure's are: with the length of each buffer."""

from dataclasses import replace

from ...spec.polynomial import STATE_BYTES
from ...spec.procedures.model import Export, Overlap, Parameter
from ...unit import module as unit
from ..contracts import buffer_contents, range_warning


def generated_exports(module: unit.Module) -> list[Export]:
    return [
        _declared(module, name, export)
        for name, export in module.exports.items()
        if export.dispatched and name not in module.spec.internal
    ]


def _declared(module: unit.Module, name: str, export: unit.Export) -> Export:
    count = next((p.name for p in export.parameters if p.role == "count"), "")
    declared = Export(
        name,
        definition=str(export.details.get("program") or export.details.get("formula") or name),
        summary=" ".join([export.summary, *range_warning(module, export)]),
        parameters=tuple(_parameter(module, export, p, count) for p in export.parameters),
        returns="void" if export.function.result is None else "int",
        overlap=Overlap.SAME if export.in_place else Overlap.NONE,
    )
    if not any(parameter.state for parameter in export.parameters):
        return declared
    if name == "init":
        return replace(declared, makes="state")
    return replace(declared, needs=("init",), spends=name == "final")


def _parameter(module: unit.Module, export: unit.Export, parameter: unit.Parameter, count: str) -> Parameter:
    if parameter.role == "count":
        return Parameter(parameter.name, "count")
    if parameter.state:
        return Parameter(parameter.name, "work", size=STATE_BYTES)
    contents = buffer_contents(module, export, parameter)
    if parameter.field:
        size = module.spec.fields[parameter.field].element_words
        return Parameter(parameter.name, parameter.role, contents, "uint64_t", size, count)
    element = parameter.element or ("uint8_t" if parameter.octets else "uint64_t")
    return Parameter(
        parameter.name, parameter.role, contents, element, parameter.size, parameter.per and count
    )
