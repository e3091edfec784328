"""What each function promises, as its prototype and its comment state it."""

import re
from collections.abc import Sequence

from ..backend.common.built import Built
from ..backend.common.names import Names, comment_lines
from ..backend.x86.win64 import adapter
from ..lower.programs.lifetimes import called_bases, called_programs, simple_statements
from ..program import ir
from ..spec.model import BASE, Spec
from ..spec.symbols import reduction_name
from ..target import VARIANTS, is_extension
from ..unit.lane_type import LaneType
from ..unit.module import Export, Module, Parameter
from ..unit.variants import COPY

NO_OVERLAP = "The buffers must not overlap."


def source_name(module: Module) -> str:
    portable = module.target.architecture == "any"
    return f"{module.spec.id}.c" if portable else f"{module.spec.id}_{module.target.id}.S"


def lane_types(module: Module) -> list[LaneType]:
    return list(
        {
            p.type.name: p.type for export in module.exports.values() for p in export.parameters if p.type
        }.values()
    )


def safe_name(name: str, is_count: bool) -> str:
    """Only a small letter with digits is sure to be no keyword or macro. Other names gain an underscore."""
    return name if re.fullmatch(r"[a-z][0-9]*", name) and (is_count or name != "n") else f"{name}_"


def c_names(export: Export) -> list[str]:
    names: list[str] = []
    for position, parameter in enumerate(export.parameters):
        name = safe_name(parameter.name, parameter.role == "count")
        names.append(f"{name}_{position}" if name in names else name)
    return names


def c_type(names: Names, parameter: Parameter) -> str:
    if parameter.role == "count":
        return "size_t "
    if parameter.state:
        return f"{names.prefix}_state *"
    element = names.type(parameter.type) if parameter.type else "uint8_t" if parameter.octets else "uint64_t"
    qualifier = "const " if parameter.role == "in" else ""
    return f"{qualifier}{parameter.element or element} *"


def c_parameters(names: Names, export: Export) -> str:
    named = zip(export.parameters, c_names(export), strict=True)
    return ", ".join(c_type(names, parameter) + name for parameter, name in named)


def is_vartime(operation: str) -> bool:
    return operation.removesuffix(COPY).endswith("_vartime")


def timing_sentence(operation: str) -> str:
    return "Not constant time." if is_vartime(operation) else "Constant time."


def contract_lines(module: Module, operation: str, needs: str) -> list[str]:
    """`needs` says what the function asks of the CPU and the stack."""
    export = module.exports[operation]
    described: dict[str, list[str]] = {}
    for parameter, name in zip(export.parameters, c_names(export), strict=True):
        if parameter.role != "count":
            described.setdefault(buffer_contents(module, export, parameter), []).append(name)
    overlap = "An output may be the very same buffer as an input of its kind and size; no other overlap."
    return comment_lines(
        [
            export.summary,
            *(f"{', '.join(group)}: {contents}." for contents, group in described.items()),
            *range_warning(module, export),
            overlap if export.in_place else NO_OVERLAP,
            f"{timing_sentence(operation)} Buffers need only their C type's alignment.",
            needs,
        ]
    )


def range_warning(module: Module, export: Export) -> list[str]:
    """For a function that takes words on trust."""
    if export.kind not in ("element", "array", "pack") or export.details.get("reduces"):
        return []
    spec = export.view(module.spec)
    reduction = reduction_name(spec)
    remedy = f"; {reduction} brings any words below it" if reduction in module.exports else ""
    return [f"An input that is not below {_prime_name(spec)} gives a wrong result{remedy}."]


def _prime_name(spec: Spec) -> str:
    return "p" if spec.base == BASE else f"{spec.base}'s prime"


def _montgomery_form(spec: Spec) -> str:
    return f"x * 2^{64 * spec.words} mod {_prime_name(spec)}"


def encoding_lines(spec: Spec) -> list[str]:
    """What the buffers of the spec's programs hold. No byte order is stated unless all of them have it."""
    elements: set[str] = set()
    integers: set[str] = set()
    for program in called_programs(spec):
        buffers = (*program.inputs, *program.outputs)
        for statement in simple_statements(program.body):
            match statement:
                case ir.Decode() | ir.Encode() if statement.buffer.name in buffers:
                    elements.add(statement.encoding)
                case ir.DecodeInteger() | ir.EncodeInteger() if statement.buffer.name in buffers:
                    integers.add("little" if statement.little else "big")
    used = elements | integers
    text = "Where a contract gives a buffer only a size, its elements follow each other,"
    text += " lowest coefficient first."
    views = [spec.over(base) for base in called_bases(spec)]
    for view in views if elements - {"mont"} else ():
        over = f" over {view.base}" if len(views) > 1 else ""
        text += f" A coefficient{over} takes {spec.fields[view.base].coefficient_bytes} bytes."
    if len(orders := used - {"mont"}) == 1:
        text += f" Numbers in bytes are {orders.pop()}-endian."
    for view in views if "mont" in used else ():
        text += f" In Montgomery form, x is {view.words} little-endian words of {_montgomery_form(view)}."
    return comment_lines([text] if used else [])


def assembly_needs(built: Built, operation: str) -> str:
    target = VARIANTS[built.module.target.name] if operation.endswith(COPY) else built.module.target
    custom = [instruction.name for instruction in built.module.spec.extensions.get(target.name, ())]
    return f"Needs {', '.join((*target.features, *custom))}. Stack: {_stack([built], operation)}."


def portable_needs(estimate: int) -> str:
    return f"Any CPU. Stack: about {estimate} bytes, if compiled with optimization."


def dispatch_needs(builds: Sequence[Built], operation: str, estimate: int) -> str:
    chosen = (built for built in builds if not is_extension(built.module.target.name))
    assembly = [built for built in chosen if operation in built.stack]
    if not assembly:
        return portable_needs(estimate)
    return f"Any CPU. Stack: {_stack(assembly, operation)} in assembly, or about {estimate} in C."


def _stack(builds: Sequence[Built], operation: str) -> str:
    most = max(built.stack[operation] for built in builds)
    if builds[0].module.target.architecture != "x86_64":
        return f"at most {most} bytes"
    extra = adapter(len(builds[0].module.exports[operation].parameters)).stack_bytes
    return f"at most {most} bytes ({most + extra} on Win64)"


def buffer_contents(module: Module, export: Export, parameter: Parameter) -> str:
    if parameter.type:
        return "any value made by the type's pack function or by a kernel"
    if parameter.contents or parameter.field is None:
        return parameter.contents
    size = module.spec.fields[parameter.field].size
    count = next((p.type.layout.instances for p in export.parameters if p.type), "n")
    spec = export.view(module.spec)
    each = f"{spec.words} little-endian words below {_prime_name(spec)}"
    each = each if size == 1 else f"{size} coefficients, lowest first, of {each}"
    form = f", holding {_montgomery_form(spec)}" if export.details.get("form") == "mont" else ""
    if export.kind == "kernel":
        form = ", holding the lane type's own number"
    if export.kind == "element":
        return f"an element of {parameter.field}, as {each}{form}"
    return f"{count} elements of {parameter.field}, each {each}{form}"
