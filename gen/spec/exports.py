"""What gets generated: the targets with their radices, and each formula's layouts and array functions."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..target import AVX2, DEFAULT_TARGETS, IFMA, KARATSUBAS, MIN_RADIX, PORTABLE, WORD_RADICES, target_named
from .document import Entry
from .integers import describe
from .model import BASE, ArrayForm, Field, Formula, Layout, Unreduced
from .place import Place, shorten, string, strings, table

# A target for each number of lanes but one.
VECTORS = (IFMA.name, AVX2.name)
# By spelling alone, avx512 is nearest to avx2, and arm64 to rv64.
_OTHER_NAMES = {
    "512": ("ifma",),
    "arm": ("aarch64", "neon"),
    **dict.fromkeys(("x86", "x64", "amd64"), ("avx2", "ifma")),
}
_FORMS: dict[str, ArrayForm] = {"plain": "plain", "mont": "mont"}
_UNREDUCED: dict[str, Unreduced] = {"product": "product", "sum": "sum"}


def read_targets(value: object, place: Place, known: Collection[str]) -> dict[str, float | None]:
    """The targets that a file states, each with its radix if it has one."""
    radices: dict[str, float | None] = {}
    for name, settings in table(value, place).items():
        _require_target(name, known, place)
        radix = table(settings, place.at(name), ("radix", "method", "narrow")).get("radix")
        radices[name] = None if radix is None else _radix(radix, name, place.at(name).at("radix"))
    return radices


def _require_target(name: str, known: Collection[str], place: Place) -> None:
    if name not in known:
        meant = next((targets for part, targets in _OTHER_NAMES.items() if part in name.lower()), known)
        raise place.unknown("target", name, meant)


def read_methods(value: object, place: Place) -> dict[str, str]:
    methods = {}
    for name, settings in table(value, place).items():
        if "method" in settings:
            at, known = place.at(name).at("method"), ("schoolbook", *KARATSUBAS)
            if target_named(name).is_scalar:
                raise at.error(f"{name} has only one way to multiply")
            methods[name] = string(settings["method"], at)
            if methods[name] not in known:
                raise at.unknown("method", methods[name], known)
    return methods


def read_narrow(value: object, place: Place, layout: str | None, chosen: Collection[str]) -> bool:
    """Whether ifma takes the layouts of four lanes too. It does for a --layout that no other target fits."""
    stated = False
    for name, settings in table(value, place).items():
        if "narrow" in settings:
            stated = settings["narrow"]
            if name != IFMA.name or not isinstance(stated, bool):
                raise place.at(name).at("narrow").error(f"this is true or false, and only for {IFMA.name}")
    if layout is None or AVX2.lanes in _lanes(chosen).values() or IFMA.name not in chosen:
        return stated
    return stated or any(pinned.lanes == AVX2.lanes for pinned in _layouts(layout, (), Place("", "--layout")))


def choose_targets(
    stated: Mapping[str, float | None], targets: Sequence[str], radix: float | None, known: Collection[str]
) -> dict[str, float | None]:
    chosen = [name.strip().lower() for name in targets] or list(stated or DEFAULT_TARGETS)
    for name in chosen:
        _require_target(name, known, Place("", "--target"))
    assembly = [name for name in known if name in chosen and name != PORTABLE.name]
    radices = {name: stated.get(name) for name in (*assembly, PORTABLE.name)}
    if radix is not None:
        # A target that has only whole words stays out of it, unless there is no other.
        free = [name for name in assembly if not _has_one_radix(name)]
        for name in free or assembly or [PORTABLE.name]:
            hint = "; choose the targets with --target" if len(free) > 1 else ""
            radices[name] = _radix(radix, name, Place("", "--radix"), hint)
    return radices


def _has_one_radix(name: str) -> bool:
    target = target_named(name)
    return target.is_scalar and len(target.word_radices) == 1


def export(formula: Formula, entry: Entry, own_file: str, asked: Collection[str]) -> Formula:
    """Adds the layouts and arrays that the formula states. `asked` are the targets they should fit."""
    keys = entry.value
    if formula.file == own_file and "layouts" not in keys and "arrays" not in keys:
        keys = {"layouts": ["1x1"]} if "unreduced" in keys else {"layouts": ["auto"], "arrays": ["plain"]}
    place = entry.place_of("layouts")
    layouts: list[Layout] = []
    for name in strings(keys.get("layouts", []), place):
        for layout in _layouts(name, asked, place):
            if place.file == own_file:
                _check_fit(layout, asked, place)
            # Target c has one lane, but a library's kernels for one lane come only with an assembly target's.
            if place.file == own_file or layout.lanes in _lanes(asked).values():
                layouts.append(layout)
    forms = strings(keys.get("arrays", []), entry.place_of("arrays"))
    for form in forms:
        if form not in _FORMS:
            raise entry.place_of("arrays").unknown("array form", form, _FORMS)
    pins = _pins(formula, entry.value["pin"], entry.place_of("pin")) if "pin" in entry.value else {}
    arrays = tuple(_FORMS[form] for form in forms)
    formula = replace(formula, layouts=tuple(dict.fromkeys(layouts)), arrays=arrays, pins=pins)
    return _with_unreduced(formula, entry.value.get("unreduced", {}), entry.place_of("unreduced"))


def _with_unreduced(formula: Formula, value: object, place: Place) -> Formula:
    fields = {**formula.outputs, **formula.inputs}
    unreduced: dict[str, Unreduced] = {}
    for name, kind in table(value, place, fields).items():
        if string(kind, place.at(name)) not in _UNREDUCED:
            raise place.at(name).unknown("kind", kind, _UNREDUCED)
        unreduced[name] = _UNREDUCED[kind]
    plain = set(fields.values()) == {BASE} and not formula.arrays
    if unreduced and not (plain and all(layout.lanes == 1 for layout in formula.layouts)):
        raise place.error(f"this needs parameters in {BASE}, the layout 1x1 alone, and no arrays")
    return replace(formula, unreduced=unreduced)


def _pins(formula: Formula, value: object, place: Place) -> dict[tuple[str, ...], Layout]:
    """A layout alone pins every statement. A statement goes by the first name that it assigns."""
    known = list(dict.fromkeys([*(step.names[0] for step in formula.body.assignments), *formula.outputs]))
    pins: dict[tuple[str, ...], Layout] = {}
    for key, text in ({", ".join(known): value} if isinstance(value, str) else table(value, place)).items():
        names = tuple(name.strip() for name in key.split(","))
        for name in names:
            if name not in known:
                raise place.unknown("statement", name, known)
            if any(name in other for other in pins):
                raise place.error(f"'{name}' is pinned twice")
        (pins[names],) = _layouts(string(text, place), VECTORS[:1], place)
        _check_fit(pins[names], VECTORS, place)
        if pins[names].name.count("x") != 2:
            raise place.error(
                f"a pin has three factors, as in 4x2x1, and '{shorten(string(text, place))}' has not"
            )
    return pins


def pin_layout(
    formulas: Mapping[str, Formula], name: str, targets: Collection[str], fields: Mapping[str, Field]
) -> dict[str, Formula]:
    """Applies --layout. A formula with no lane kernels gains none."""
    place, pinned = Place("", "--layout"), dict(formulas)
    for layout in _layouts(name, targets, place):
        _check_fit(layout, targets, place)
        on_base = layout.name.count("x") == 1
        suited = [
            formula
            for formula in pinned.values()
            if formula.layouts
            and not formula.unreduced
            and (
                _is_auto(name)
                or on_base == all(fields[field].over is None for field in formula.inputs.values())
            )
        ]
        if not suited:
            kind = "only base-field inputs" if on_base else "an input in an extension field"
            raise place.error(f"{layout.name} applies to kernels with {kind}, and this spec has none")
        for formula in suited:
            layouts = (layout if old.lanes == layout.lanes else old for old in formula.layouts)
            pinned[formula.name] = replace(formula, layouts=tuple(dict.fromkeys((*layouts, layout))))
    return pinned


def drop_unused_layouts(formula: Formula, targets: Collection[str]) -> Formula:
    lanes = {PORTABLE.lanes, *_lanes(targets).values()}
    return replace(formula, layouts=tuple(layout for layout in formula.layouts if layout.lanes in lanes))


def _radix(value: object, name: str, place: Place, hint: str = "") -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise place.error("expected a number of bits, without quotes")
    target = target_named(name)
    if _has_one_radix(name) and value not in target.word_radices:
        raise place.error(f"{name} works on whole words, so its radix can only be 64{hint}")
    most = WORD_RADICES[-1] if target.is_scalar else target.widest_radix
    if not MIN_RADIX <= value <= most:
        found = describe(value) if isinstance(value, int) else value
        raise place.error(f"the radix on {name} is {MIN_RADIX} to {most} bits, not {found}{hint}")
    if target.is_scalar and value not in WORD_RADICES:
        raise place.error(
            f"the radix on {name} is 64, or a whole number up to {WORD_RADICES[-2]}, not {value}{hint}"
        )
    return value if value % 1 else int(value)


def _lanes(targets: Collection[str]) -> dict[str, int]:
    """The widest first."""
    lanes = {name: target_named(name).lanes for name in sorted(targets) if name != PORTABLE.name}
    return dict(sorted(lanes.items(), key=lambda item: -item[1]))


def _is_auto(name: str) -> bool:
    return name.strip().lower() == "auto"


def _layouts(name: str, targets: Collection[str], place: Place) -> list[Layout]:
    if _is_auto(name):
        return [Layout(f"{lanes}x1", lanes, 1, 1) for lanes in dict.fromkeys(_lanes(targets).values())]
    text = "".join(name.lower().replace("\N{MULTIPLICATION SIGN}", "x").split())
    if not re.fullmatch(r"[1-9][0-9]{0,2}(x[1-9][0-9]{0,2}){1,3}", text):
        raise place.error(f"'{shorten(name)}' is not a layout: write auto, or 2 to 4 factors as in 4x2x1")
    instances, *slots, spread = map(int, text.split("x"))
    if spread > 2:
        raise place.error(f"{text} spreads a product over {spread} lanes; the last factor must be 1 or 2")
    return [Layout(text, instances, math.prod(slots), spread)]


def _check_fit(layout: Layout, targets: Collection[str], place: Place) -> None:
    lanes = _lanes(targets)
    if layout.lanes not in (PORTABLE.lanes, *lanes.values()):
        have = " and ".join(f"{name} has {count}" for name, count in lanes.items())
        raise place.error(
            f"{layout.name} needs {layout.lanes} lanes, but {have or 'no assembly target is chosen'}"
        )
