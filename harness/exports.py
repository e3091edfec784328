"""What each export must be, from its name and the spec alone. The manifest has to agree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..gen.errors import UserError
from ..gen.spec.model import Formula, Layout, Spec
from ..gen.spec.ring import EXPORTS
from .manifest import Function, Manifest, Target
from .polynomial import ROLES


@dataclass(frozen=True)
class Argument:
    """One of a lane type has its `layout`, and the `stem` of the type's name."""

    role: str
    field: str = ""
    stem: str = ""
    layout: Layout | None = None


@dataclass(frozen=True)
class Export:
    """`keys` are those of a manifest's entry that say what it computes. The rest of _MEANING are absent."""

    keys: Mapping[str, object]
    arguments: Sequence[Argument]


_MEANING = ("kind", "formula", "form", "reduces", "program", "mode", "operation")
_COUNT = Argument("count")


def exports_of(spec: Spec) -> dict[str, Export]:
    """All that the spec could give, by their names without the prefix and the target."""
    found = {}
    for base in spec.bases:
        words = [Argument("out", base), Argument("in", base), _COUNT]
        found[f"{base}_reduce_array"] = Export({"kind": "array", "form": "plain", "reduces": True}, words)
    for formula in spec.formulas.values():
        found.update(_of_formula(formula))
    for program in spec.programs.values():
        kinds = {name: variable.kind for name, variable in program.variables.items()}
        arguments = [Argument("out") for name in program.outputs if kinds[name] == "buffer"]
        arguments += [Argument("in") if kinds[name] == "buffer" else _COUNT for name in program.inputs]
        for name, mode in program.exports.items():
            keys = {"kind": "program", "program": program.name, "mode": mode}
            found[name] = Export(keys, [*arguments, _COUNT] if mode == "batch" else arguments)
    for name in EXPORTS if spec.ring else ():
        found[name] = Export({"kind": "ring", "formula": name}, list(map(Argument, ("out", "in", "in"))))
    for name, roles in ROLES.items() if spec.polynomial else ():
        found[name] = Export({"kind": "polynomial", "operation": name}, list(map(Argument, roles)))
    return found


def _of_formula(formula: Formula) -> Iterator[tuple[str, Export]]:
    sides = {"out": formula.outputs, "in": formula.inputs}
    words = {name: Argument(role, field) for role, side in sides.items() for name, field in side.items()}
    for form in formula.arrays:
        keys = {"kind": "array", "formula": formula.name, "form": form}
        suffix = "_mont_array" if form == "mont" else "_array"
        yield formula.name + suffix, Export(keys, [*words.values(), _COUNT])
    for form, name in (("plain", formula.name), ("mont", f"{formula.name}_mont")):
        yield name, Export({"kind": "element", "formula": formula.name, "form": form}, [*words.values()])
    for layout in formula.layouts:
        lanes = []
        for name, argument in words.items():
            stem = "_".join(filter(None, (argument.field, formula.unreduced.get(name))))
            lane = replace(argument, stem=stem, layout=layout)
            lanes.append(argument if name in formula.raw else lane)
            for verb, ends in (("pack", (lane, argument)), ("unpack", (argument, lane))):
                pair = [replace(end, role=role) for end, role in zip(ends, sides, strict=True)]
                yield f"{stem}_{verb}_{layout.name}", Export({"kind": verb}, pair)
        yield f"{formula.name}_{layout.name}", Export({"kind": "kernel", "formula": formula.name}, lanes)


def check_names(spec: Spec, manifest: Manifest) -> None:
    """Refuses a manifest that gives a function another meaning, or other types, than its name does."""
    exports = exports_of(spec)
    for target in manifest.targets.values():
        names = {manifest.symbol(name, target): name for name in exports}
        for function in target.functions:
            name = names.get(function.plain_symbol)
            causes = (
                _differences(manifest, target, function, name, exports[name])
                if name
                else ["the spec gives no function of this name"]
            )
            for cause in causes:
                raise UserError(manifest.file, function.symbol, cause)


def _differences(
    manifest: Manifest, target: Target, function: Function, name: str, export: Export
) -> Iterator[str]:
    assert function.node
    for key in _MEANING:
        if (given := function.node[key].value) != (wanted := export.keys.get(key)):
            yield f"by its name, its {key} is {wanted or 'absent'}, not {given or 'absent'}"
    if function.features and function.symbol == function.plain_symbol:
        yield "by its name, it needs no features beyond its target's"
    if function.dispatch not in (None, f"{manifest.prefix}_{name}"):
        yield f"by its name, its dispatch is {manifest.prefix}_{name}"
    if [parameter.role for parameter in function.parameters] != [each.role for each in export.arguments]:
        yield f"by its name, its parameters are: {', '.join(each.role for each in export.arguments)}"
    for parameter, argument in zip(function.parameters, export.arguments, strict=True):
        layout = argument.layout
        wanted = layout and f"{manifest.symbol(f'{argument.stem}_{layout.name}', target)}_t"
        if (parameter.type and parameter.type.name) != wanted:
            yield f"by its name, the type of {parameter.name} is {wanted or 'no lane type'}"
        if argument.field and parameter.field != argument.field:
            yield f"by its name, {parameter.name} is in {argument.field}"
        if layout and parameter.type and len(parameter.type.places) != layout.instances:
            yield f"by its name, {wanted} holds {layout.instances} elements"
