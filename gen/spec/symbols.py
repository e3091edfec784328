"""The names that a spec's functions and types take after the prefix, and the check that no two meet."""

from collections.abc import Collection, Iterator

from ..target import TARGETS
from .model import ArrayForm, Formula, Spec
from .place import Place
from .polynomial import OPERATIONS

VERBS = ("pack", "unpack")
_OURS = "lanegen"


def array_name(formula: Formula, form: ArrayForm) -> str:
    return f"{formula.name}_array" if form == "plain" else f"{formula.name}_{form}_array"


def reduction_name(spec: Spec) -> str | None:
    """Of the function that brings words below the prime. Only array functions need it.

    A function of the spec's own may take the name, and then there is none.
    """
    arrays = [array_name(formula, form) for formula in spec.formulas.values() for form in formula.arrays]
    needed = any(formula.arrays for formula in spec.base_formulas)
    exports = [name for name, _, _ in _named_exports(spec)]
    name = f"{spec.base}_reduce_array"
    return name if needed and name not in (*arrays, *exports) else None


def is_free(spec: Spec, name: str) -> bool:
    """Whether a dispatched function of this name would leave the spec's own symbols alone."""
    endings = ["", *(f"_{target.replace('-', '_')}" for target in (*TARGETS, *spec.extensions))]
    exports = [export for export, _, _ in _named_exports(spec)]
    return {name + ending for ending in endings}.isdisjoint(e + ending for e in exports for ending in endings)


def type_stem(field: str, kind: str) -> str:
    """`kind` is `element`, or that of an unreduced parameter."""
    return field if kind == "element" else f"{field}_{kind}"


def check_symbols(spec: Spec, targets: Collection[str]) -> None:
    """`targets` are all that the spec could be generated for, so that --target does not change the answer."""
    kinds = {kind for formula in spec.formulas.values() for kind in formula.unreduced.values()}
    unreduced = {type_stem(spec.base, kind) for kind in kinds}
    for name in sorted(unreduced.intersection(spec.fields)):
        raise Place("", f"fields.{name}").error("an unreduced type has this name; choose another")
    stems = {*spec.fields, *unreduced}
    _check_formulas(spec, stems)

    endings = [f"_{target.replace('-', '_')}" for target in targets]
    owners = dict(_taken(spec, stems, endings))
    for name, owner, place in _named_exports(spec):
        for symbol in (name + ending for ending in ("", *endings)):
            if symbol in owners:
                raise place.error(f"{owners[symbol]} already exports {symbol}")
            owners[symbol] = owner


def _named_exports(spec: Spec) -> Iterator[tuple[str, str, Place]]:
    """Those of programs and procedures, each with its owner and where that stands."""
    for program in spec.programs.values():
        place = Place(program.file, f"programs.{program.name}.exports")
        yield from ((name, f"the program {program.name}", place) for name in program.exports)
    for procedure in spec.procedures.values():
        place = Place(procedure.file, f"procedures.{procedure.name}")
        yield from ((export.name, f"the procedure {procedure.name}", place) for export in procedure.exports)


def _check_formulas(spec: Spec, stems: Collection[str]) -> None:
    """Kernels end in their layout and arrays in `_array`, so only these few kinds of name can meet."""
    reserved = {"selftest", *(f"{stem}_{verb}" for stem in stems for verb in VERBS)}
    owners: dict[str, str] = {}
    for formula in spec.formulas.values():
        place = Place(formula.file, f"formulas.{formula.name}")
        if formula.name in reserved and (formula.layouts or formula.arrays):
            raise place.error(f"lanegen generates a function named {formula.name}; choose another name")
        for symbol in (array_name(formula, form) for form in formula.arrays):
            if (other := owners.setdefault(symbol, formula.name)) != formula.name:
                raise place.error(f"this formula and {other} would both export {symbol}")


def _taken(spec: Spec, stems: Collection[str], endings: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each name that is not a program's, with its owner. A function has one with each target's ending."""
    layouts = {layout.name for formula in spec.formulas.values() for layout in formula.layouts}
    functions = {f"{stem}_{verb}_{layout}": _OURS for stem in stems for verb in VERBS for layout in layouts}
    functions |= dict.fromkeys(OPERATIONS if spec.polynomial else (), "the polynomial")
    for base in spec.bases:
        if reduction := reduction_name(spec.over(base)):
            functions[reduction] = _OURS
    for formula in spec.formulas.values():
        kernels = (f"{formula.name}_{layout.name}" for layout in formula.layouts)
        arrays = (array_name(formula, form) for form in formula.arrays)
        functions |= dict.fromkeys((*kernels, *arrays), f"the formula {formula.name}")
    yield from ((name + ending, owner) for name, owner in functions.items() for ending in ("", *endings))
    types = (f"{stem}_{layout}{ending}_t" for stem in stems for layout in layouts for ending in endings)
    states = ["state"] if spec.polynomial else []
    yield from ((name, _OURS) for name in ("selftest", "supports", *states, *types))
