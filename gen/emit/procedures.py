"""The public functions of procedures: what they need of each target, and the C that joins the two.

A template is compiled once. It calls each role through a few lines that choose the target's function, so
every call is direct, and the linker keeps only what is reached.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..backend.common.built import Built
from ..backend.common.names import Names, comment_lines
from ..errors import UserError
from ..request import Options
from ..spec.model import Spec
from ..spec.procedures.model import Export, Overlap, Parameter, Procedure, Role, lane_layout
from ..spec.symbols import reduction_name
from ..target import VARIANTS, Target
from ..unit.module import Module
from .contracts import NO_OVERLAP, c_type, is_vartime, lane_types, portable_needs, safe_name, timing_sentence
from .estimates import Estimates
from .linking import LANES, SIZES, Linker, Name, c_name
from .portable import static_name

# For the scalars and saved registers of a template's frames, in any build.
_FRAMES_BYTES = 4096


@dataclass(frozen=True)
class _Function:
    procedure: Procedure
    export: Export
    wipes: bool
    reached: Sequence[Name]

    @property
    def root(self) -> Name:
        return self.procedure.name, self.export.definition


class Procedures:
    """Those exports that `only` asks for, by their own name or their procedure's."""

    def __init__(self, spec: Spec, only: Sequence[str], options: Options) -> None:
        self.only = only
        self._spec, self._options, self._linker = spec, options, Linker(spec)

    @cached_property
    def _functions(self) -> list[_Function]:
        everything = [(each, export) for each in self._spec.procedures.values() for export in each.exports]
        only = set(self.only)
        # An export with its procedure's name must still be selectable alone.
        whole = only - {export.name for _, export in everything}
        chosen = [
            export for each, export in everything if not only or export.name in only or each.name in whole
        ]
        wanted = {name for e in chosen for name in (e.name, *e.needs, *(p.sized_by for p in e.parameters))}
        return [self._function(each, export) for each, export in everything if export.name in wanted]

    def _function(self, procedure: Procedure, export: Export) -> _Function:
        reached = self._linker.reached([(procedure.name, export.definition)])
        secret = not (is_vartime(export.name) or export.neutral)
        key = f"procedures.{procedure.name}"
        for role in self._roles(reached).values():
            if secret and is_vartime(role.operation):
                cause = f"{export.name} is constant-time, so it cannot call {role.operation}"
                raise UserError(procedure.file, key, cause)
        wipes = secret or (self._options.wipe and not export.neutral)
        if wipes and not reduction_name(self._spec):
            cause = "a procedure clears registers through fp_reduce_array, which this spec lacks or replaces"
            raise UserError(procedure.file, key, cause)
        return _Function(procedure, export, wipes, reached)

    def _roles(self, names: Collection[Name]) -> dict[Name, Role]:
        procedures = self._spec.procedures
        bound = ((name, procedures[name[0]].roles.get(name[1])) for name in names if name[0] in procedures)
        return {name: role for name, role in bound if role}

    @cached_property
    def _reached(self) -> list[Name]:
        return list(dict.fromkeys(name for function in self._functions for name in function.reached))

    def needs(self, target: Target) -> list[str]:
        """The target's operations that the C calls, or whose types it measures."""
        packs = [(name[0], f"{stem}_pack") for name, (stem, _) in self._sizes().items()]
        called = [_operation(role, target) for role in self._roles([*self._reached, *packs]).values()]
        return [*called, *filter(None, [reduction_name(self._spec)] if self.wipes else [])]

    @property
    def exports(self) -> list[Export]:
        return [function.export for function in self._functions]

    @property
    def wipes(self) -> bool:
        return any(function.wipes for function in self._functions)

    def measured(self, portable: Target) -> set[str]:
        """The portable functions whose stack a procedure wipes."""
        reached = [name for function in self._functions if function.wipes for name in function.reached]
        return {
            _operation(role, portable) for role in self._roles(reached).values()
        } - self._spec.vectors_only

    def _sizes(self) -> dict[Name, tuple[str, str]]:
        """The lane type and the kind of each size that is asked for."""
        every = {
            (procedure.name, f"{stem}_{size}"): (stem, size)
            for procedure in self._spec.procedures.values()
            for stem in procedure.packed
            for size in SIZES
        }
        return {name: every[name] for name in self._reached if name in every}

    def manifest_entries(self) -> list[dict[str, Any]]:
        return [
            {"name": f.export.name, "procedure": f.procedure.name, "wipes": f.wipes} for f in self._functions
        ]

    def context(self, builds: Sequence[Built], estimates: Estimates) -> dict[str, Any]:
        """For the templates. A variant stands apart in `builds`, and the portable target is last."""
        homes = [built for built in builds if built.module.target not in VARIANTS.values()]
        roles = [self._role(name, role, builds) for name, role in self._roles(self._reached).items()]
        return {
            "functions": [self._public(function, builds, estimates) for function in self._functions],
            "roles": roles,
            "numbers": self._numbers(homes),
            "texts": self._linker.texts([function.root for function in self._functions]),
            "wipes": self.wipes,
            "clearing": reduction_name(self._spec),
        }

    def _role(self, name: Name, role: Role, builds: Sequence[Built]) -> dict[str, Any]:
        def call(module: Module, operation: str) -> str:
            names, parameters = (
                Names(self._options.prefix, module.target),
                module.exports[operation].parameters,
            )
            is_portable = module is builds[-1].module
            if is_portable and operation not in builds[-1].wiping:
                # Its public form would not measure the stack.
                each = (
                    f"(int64_t)a{i}" if p.role == "count" else f"BYTES(a{i})"
                    for i, p in enumerate(parameters)
                )
                return f"{static_name(operation)}({', '.join(('on->use', *each))})"
            cast = (f"({c_type(names, p).strip()})a{i}" for i, p in enumerate(parameters))
            return f"{names.symbol(operation)}({', '.join(cast)})"

        operations = [(built.module, _operation(role, built.module.target)) for built in builds]
        returns, roles = self._signature(*operations[-1])
        kinds = {"out": "void *", "in": "const void *", "count": "size_t "}
        return {
            "name": c_name(name),
            "returns": returns,
            "parameters": ", ".join(f"{kinds[each]}a{i}" for i, each in enumerate(roles)),
            "arguments": [f"a{i}" for i in range(len(roles))],
            "calls": {
                m.target.id: call(m, operation) for m, operation in operations if operation in m.exports
            },
        }

    def _signature(self, portable: Module, operation: str) -> tuple[bool, list[str]]:
        """Whether it returns a flag, and the role of each parameter."""
        if export := portable.exports.get(operation):
            return export.function.result is not None, [p.role for p in export.parameters]
        batch = self._spec.program_exports[operation]
        outputs, inputs = batch.buffers(batch.outputs), batch.buffers(batch.inputs)
        return len(outputs) < len(batch.outputs), ["out"] * len(outputs) + ["in"] * len(inputs) + ["count"]

    def _numbers(self, homes: Sequence[Built]) -> list[dict[str, Any]]:
        """Each has a value for every target, or is the greatest of those."""
        numbers = []
        for name in self._reached:
            if name[1] in LANES:
                values = {built.module.target.id: built.module.target.lanes for built in homes}
            elif sized := self._sizes().get(name):
                field = self._spec.procedures[name[0]].packed[sized[0]]
                values = {built.module.target.id: _words(built.module, field, sized[1]) for built in homes}
            else:
                continue
            is_greatest = name[1].endswith(("most_lanes", "most_words", "most_lane_words"))
            numbers.append({"name": c_name(name), "by_target": values, "is_greatest": is_greatest})
        return numbers

    def _public(self, function: _Function, builds: Sequence[Built], estimates: Estimates) -> dict[str, Any]:
        export, roles = function.export, self._roles(function.reached).values()
        own = export.stack + _FRAMES_BYTES
        assembly = [
            built.stack[operation]
            for built in builds
            for role in roles
            if (operation := _operation(role, built.module.target)) in built.stack
        ]
        portable = [
            estimates.stack(_operation(role, builds[-1].module.target))
            for role in roles
            if role.operation not in self._spec.vectors_only
        ]
        alignment = "Buffers need only their C type's alignment, and work space malloc's."
        rules = [
            _overlap_sentence(export),
            f"{timing_sentence(export.name)} {alignment}",
            portable_needs(own + max([0, *assembly, *portable])),
        ]
        described = [f"{_name(p)}: {p.contents}." for p in export.parameters if p.contents]
        return {
            "operation": export.name,
            "definition": c_name(function.root),
            "returns": export.returns,
            "parameters": ", ".join(map(_declaration, export.parameters)) or "void",
            "arguments": [_name(parameter) for parameter in export.parameters],
            "contract": comment_lines([export.summary, *described, *([] if export.neutral else rules)]),
            "neutral": export.neutral,
            "secret": not is_vartime(export.name),
            "wipes": function.wipes,
            "known_stack": own + max(assembly, default=0),
        }


def selectable_names(spec: Spec) -> list[str]:
    return [
        name for p in spec.procedures.values() if p.exports for name in (p.name, *(e.name for e in p.exports))
    ]


def _overlap_sentence(export: Export) -> str:
    match export.overlap:
        case Overlap.NONE:
            return NO_OVERLAP
        case Overlap.SAME:
            pairs = (f"{_name(a)} may be the very same buffer as {_name(b)}" for a, b in export.sharings)
            return "; ".join((*pairs, "no other overlap."))
        case Overlap.OUTPUT:
            return "The output may overlap an input."
        case Overlap.ANY:
            return "Any of the buffers may overlap."


def _operation(role: Role, target: Target) -> str:
    return f"{role.operation}_{lane_layout(target.lanes)}" if role.lanes else role.operation


def _words(module: Module, field: str, size: str) -> int:
    name = f"{field}_{lane_layout(module.target.lanes)}"
    words = next(type_.bytes // 8 for type_ in lane_types(module) if type_.name == name)
    return words // module.target.lanes if size == "most_lane_words" else words


def _name(parameter: Parameter) -> str:
    return safe_name(parameter.name, parameter.role == "count")


def _declaration(parameter: Parameter) -> str:
    if parameter.role == "count":
        return f"size_t {_name(parameter)}"
    element = "void" if parameter.role == "work" else parameter.element
    return f"{'const ' if parameter.role == 'in' else ''}{element} *{_name(parameter)}"
