"""From what a user types, a name, a path or a prime, to a checked Spec."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..digest import digest
from ..target import AVX2, IFMA, TARGETS
from . import exports
from .answers import read_answers
from .blame import blaming_the_spec, check_spelling
from .document import merge
from .expressions import Scope, read_value
from .extensions import declared_extensions, read_extension
from .fields import check_prime, read_fields
from .formulas import read_formulas, read_operators
from .limits import MAX_EXPORTED_OPERATIONS, Budget
from .model import BASE, Spec
from .parse import parse_expression
from .pasted import plain_prime
from .place import Place, shorten, spec_name, string, suggestion
from .polynomial import read_polynomial
from .procedures.read import with_procedures
from .programs.context import Context
from .programs.read import read_programs
from .resolved import write_resolved
from .ring import read_rings
from .slips import Slips
from .source import SHIPPED, Source, check_keys, check_size, read_shipped, read_source, toml_files
from .symbols import check_symbols

DEFAULT_LICENSE = "0BSD"
_MAX_LICENSE_LENGTH = 200


def load_spec(
    argument: str,
    *,
    name: str | None = None,
    targets: Sequence[str] = (),
    radix: float | None = None,
    layout: str | None = None,
) -> Spec:
    """Reads a shipped spec, a spec file or a bare prime. The keywords override what it says."""
    root, default_name = _find(argument)
    place = Place(root.label)
    name = _name(name, root, default_name)
    license = _license(root.keys.get("license", DEFAULT_LICENSE), place.at("license"))
    document, slips = merge(root), Slips(lenient=_is_generated(root))
    root = document.root
    declared = declared_extensions(document.extensions)
    known = TARGETS | declared
    targets_key = root.keys.get("targets", {}), place.at("targets")
    stated = exports.read_targets(*targets_key, known)
    radices = exports.choose_targets(stated, targets, radix, known)
    instructions = {key: read_extension(entry) for key, entry in declared.items()}
    document = replace(document, extensions={key: declared[key] for key in radices if key in declared})

    with blaming_the_spec(document):
        scope = read_fields(document.constants, document.fields, root.label)
        formulas, sizes = read_formulas(document.formulas, scope, slips)
    tower = scope.field_tower()

    narrow = exports.read_narrow(*targets_key, layout, radices)
    # Narrow vectors fit the layouts that avx2 does.
    asked = {*(stated or exports.VECTORS), *radices, *([AVX2.name] if narrow else [])}
    narrow &= IFMA.name in radices
    fitted = {*radices, *([AVX2.name] if narrow else [])}
    formulas = {
        key: exports.export(f, document.formulas[key], root.label, asked) for key, f in formulas.items()
    }
    if layout is not None:
        formulas = exports.pin_layout(formulas, layout, fitted, tower.fields)
    formulas = {key: exports.drop_unused_layouts(formula, fitted) for key, formula in formulas.items()}
    total = sum(sizes[key].operations * (len(f.layouts) + len(f.arrays)) for key, f in formulas.items())
    if total > MAX_EXPORTED_OPERATIONS:
        raise place.at("formulas").error(
            f"the exported functions come to {total:,} base-field operations;"
            f" the limit is {MAX_EXPORTED_OPERATIONS:,}"
        )

    operators = read_operators(document.formulas, tower)
    context = Context(scope, formulas, sizes, operators, document.programs)
    with blaming_the_spec(document):
        programs = read_programs(document.programs, context, slips)
    check_spelling(document)

    # Lower fields first, whatever order their constants were computed in.
    fields = dict(sorted(tower.fields.items(), key=lambda item: (item[1].size, item[0])))
    spec = Spec(name, root.label, license, BASE, fields, formulas, radices, "")
    spec = replace(spec, narrow=narrow, extensions={key: instructions[key] for key in document.extensions})
    spec = replace(
        spec, rings=read_rings(document, scope, radices), polynomial=read_polynomial(document, scope)
    )
    methods = exports.read_methods(*targets_key)
    spec = replace(spec, methods={key: method for key, method in methods.items() if key in radices})
    internal = frozenset(name for program in programs.values() for name in program.internal)
    spec_with_programs = replace(spec, programs=programs, internal=internal)
    with blaming_the_spec(document):
        whole = with_procedures(spec_with_programs, document.procedures, scope)
    answers = read_answers(document.answers, whole)
    resolved = write_resolved(spec, document)
    # What is written must load again.
    check_size(len(resolved.encode()), place)
    check_keys(resolved, place)
    spec = replace(
        whole, formulas={**whole.formulas, **context.synthesized}, answers=answers, resolved=resolved
    )
    check_symbols(spec, known)
    return replace(spec, notices=tuple(slips.notices))


def _is_generated(root: Source) -> bool:
    """Whether this is a generated folder's spec, unedited. It always opens, slips and all."""
    if root.path is None or not (manifest := root.path.with_name("manifest.json")).is_file():
        return False
    return digest(root.path.read_bytes()).encode() in manifest.read_bytes()


def shipped_specs() -> dict[str, str]:
    """Each shipped spec's name and its description."""
    return {
        name: read_shipped(path).keys.get("description", "") for name, path in toml_files(SHIPPED).items()
    }


def is_shipped(argument: str) -> bool:
    return _shipped_path(argument) is not None


def _shipped_path(argument: str) -> Path | None:
    return toml_files(SHIPPED).get(argument.strip().lower().replace("_", "-"))


def _find(argument: str) -> tuple[Source, str]:
    """The spec's own file, and the name that it has if nothing gives it another."""
    if path := _shipped_path(argument):
        return read_shipped(path), path.stem
    text = argument.strip()
    if not text:
        raise Place("").error("give a prime, a spec file or the name of a shipped spec")
    # A file that happens to be called 7 must not change what the prime 7 means.
    if (
        text.lower().endswith(".toml")
        or text.startswith(("/", "./", "../", "~"))
        or (not re.match(r"[0-9(+]", text) and os.path.exists(argument))
    ):
        path = Path(os.path.expanduser(argument) if "\0" not in argument else argument)
        label = argument if len(argument) < 1024 else shorten(argument)
        return read_source(path, label), re.sub(r"[ ._-]*[ .][ ._-]*", "-", path.stem[:200].lower())
    if re.fullmatch(r"[A-Za-z][\w./ -]*", text) and not re.fullmatch(r"[0-9a-fA-F ]{8,}", text):
        beside = os.path.isfile(f"{text}.toml")
        hint = suggestion(text, [f"{text}.toml"] if beside else toml_files(SHIPPED))
        raise Place("").error(f"'{shorten(text)}' is not a shipped spec, a file or a prime{hint}")
    return _bare_prime(text)


def _bare_prime(text: str) -> tuple[Source, str]:
    """Only the value is kept, so that every way to type a prime gives the same files."""
    place = Place("", "prime")
    check_size(len(text), place)
    tree = parse_expression(plain_prime(text, place), place)
    value = read_value(tree, Scope(place, Budget(), {}, None, exact=True))
    prime = check_prime(value, place)
    hashed = hashlib.sha256(hex(prime).encode()).hexdigest()
    source = Source("", None, {"fields": {BASE: {"modulus": hex(prime)}}})
    return source, f"p{prime.bit_length()}-{hashed[:6]}"


def _name(given: str | None, root: Source, default: str) -> str:
    if given is not None:
        return spec_name(given, Place("", "--name"))
    if "name" in root.keys:
        place = Place(root.label, "name")
        return spec_name(string(root.keys["name"], place), place)
    return spec_name(default, Place(root.label, "name (by default the file's)"))


def _license(value: object, place: Place) -> str:
    """Checks the grammar of an SPDX expression, which also makes it safe inside any comment."""
    text = " ".join(string(value, place).split())
    words = re.findall(r"[()]|[^ ()]+", text)
    marks = {"(": "(", ")": ")", "AND": "&", "OR": "&", "WITH": "w"}
    identifier = re.compile(r"(DocumentRef-[A-Za-z0-9.-]+:)?[A-Za-z0-9][A-Za-z0-9.-]*\+?")
    shape = "".join(marks.get(word) or ("i" if identifier.fullmatch(word) else "?") for word in words)
    shape = shape.replace("iwi", "i") if len(text) <= _MAX_LICENSE_LENGTH else "?"
    while (shorter := shape.replace("i&i", "i").replace("(i)", "i")) != shape:
        shape = shorter
    if shape != "i":
        raise place.error(f"'{shorten(text)}' is not an SPDX expression, such as MIT OR Apache-2.0")
    return text
