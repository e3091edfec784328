"""What each function promises: as words for people, and as data for the manifest."""

from typing import Any

from ..lower.module import Export, LaneType, Module, Parameter
from ..machine.build import Built
from .names import Names, comment_text


def source_name(module: Module) -> str:
    return f"{module.spec.id}_{module.target.name}.S" if module.target.lanes > 1 else f"{module.spec.id}.c"


def lane_types(module: Module) -> list[LaneType]:
    return list(
        {
            p.type.name: p.type for export in module.exports.values() for p in export.parameters if p.type
        }.values()
    )


def c_name(parameter: Parameter) -> str:
    """The suffix keeps a user's name clear of C's and C++'s keywords, and of the count."""
    plain = parameter.role == "count" or (
        len(parameter.name.rstrip("0123456789")) == 1 and parameter.name != "n"
    )
    return parameter.name if plain else parameter.name + "_"


def c_type(names: Names, parameter: Parameter) -> str:
    if parameter.role == "count":
        return "size_t "
    element = names.type(parameter.type) if parameter.type else "uint8_t" if parameter.octets else "uint64_t"
    return f"{'const ' * (parameter.role == 'in')}{element} *"


def c_parameters(names: Names, export: Export) -> str:
    return ", ".join(c_type(names, parameter) + c_name(parameter) for parameter in export.parameters)


def contract_lines(built: Built, operation: str, dispatching: bool = False) -> list[str]:
    module = built.module
    export = module.exports[operation]
    lines = [export.summary] if export.summary else []
    described: dict[str, list[str]] = {}
    for parameter in export.parameters:
        if parameter.role != "count":
            described.setdefault(_contents(module, export, parameter), []).append(c_name(parameter))
    lines += [f"{', '.join(group)}: {contents}." for contents, group in described.items()]
    overlap = "An output may be the very same buffer as an input of its kind; no other overlap."
    lines.append("The buffers must not overlap." if export.kind in ("pack", "unpack") else overlap)
    needs = ""
    if built.costs and not dispatching:
        features = ", ".join(module.target.features)
        needs = f" Needs {features}. Uses at most {built.costs.stack_bytes(operation)} bytes of stack."
    lines.append("Constant time. Buffers need only their C type's alignment." + needs)
    return [comment_text(line) for line in lines]


def _contents(module: Module, export: Export, parameter: Parameter) -> str:
    if parameter.type:
        return "any value made by the type's pack function or by a kernel"
    if parameter.field is None:
        return parameter.contents
    size = module.spec.fields[parameter.field].size
    count = next((p.type.layout.instances for p in export.parameters if p.type), "n")
    each = f"{module.spec.words} little-endian words below p"
    each = each if size == 1 else f"{size} coefficients, lowest first, of {each}"
    form = f", holding x * 2^{64 * module.spec.words} mod p" if export.details.get("form") == "mont" else ""
    return f"{count} elements of {parameter.field}, each {each}{form}"


def manifest_entry(built: Built, names: Names) -> dict[str, Any]:
    module = built.module
    return {
        "source": source_name(module),
        "features": list(module.target.features),
        "types": {names.type(type_): _type_entry(type_) for type_ in lane_types(module)},
        "functions": [_function_entry(built, names, operation) for operation in module.exports],
    }


def _function_entry(built: Built, names: Names, operation: str) -> dict[str, Any]:
    export = built.module.exports[operation]
    entry: dict[str, Any] = {"symbol": names.symbol(operation), "kind": export.kind, **export.details}
    if export.dispatched:
        entry["dispatch"] = f"{names.prefix}_{operation}"
    entry["parameters"] = [
        {"name": p.name, "role": p.role, "field": p.field, "type": p.type and names.type(p.type)}
        for p in export.parameters
    ]
    if built.costs:
        entry["stack"] = built.costs.stack_bytes(operation)
    return entry


def _type_entry(type_: LaneType) -> dict[str, Any]:
    rep = type_.rep
    return {
        "field": type_.field,
        "layout": type_.layout.name,
        "instances": type_.layout.instances,
        "words": type_.bytes // 8,
        "radix": rep.radix,
        "limbs": rep.limbs,
        "scale_bits": rep.scale_bits,
        "limb_bounds": [list(bound) for bound in rep.limb_bounds(rep.contract)],
        "value_bounds": [hex(bound) for bound in rep.contract],
        **type_.placement(),
    }
