"""A target's entry in the manifest: its functions and their types, for the harness and the prover."""

from typing import Any

from ..backend.common.built import Built
from ..backend.common.names import Names
from ..unit.variants import COPY
from .contracts import lane_types, source_name
from .subroutines import Subroutines, type_entry


def manifest_entry(built: Built, names: Names) -> dict[str, Any]:
    module, inner = built.module, Subroutines(built, names)
    return {
        "source": source_name(module),
        "features": list(module.target.features),
        "types": {names.type(type_): type_entry(type_) for type_ in lane_types(module)} | inner.types,
        "functions": [_function_entry(built, names, operation) for operation in module.exports],
        **({"storages": inner.storages, "subroutines": inner.entries} if inner.entries else {}),
    }


def _function_entry(built: Built, names: Names, operation: str) -> dict[str, Any]:
    export = built.module.exports[operation]
    entry: dict[str, Any] = {"symbol": names.symbol(operation), "kind": export.kind, **export.details}
    if operation.removesuffix(COPY) in built.module.spec.internal:
        entry["internal"] = True
    elif export.dispatched:
        entry["dispatch"] = f"{names.prefix}_{operation.removesuffix(COPY)}"
    entry["parameters"] = [
        {"name": p.name, "role": p.role, "field": p.field, "type": p.type and names.type(p.type)}
        for p in export.parameters
    ]
    # An array function's count gives way to a formula's own `n`.
    *others, last = entry["parameters"]
    while last["role"] == "count" and any(other["name"] == last["name"] for other in others):
        last["name"] += "_"
    if operation in built.wiping:
        entry["wipes"] = True
    if operation in built.stack:
        entry["stack"] = built.stack[operation]
    return entry
