"""What a template's description may ask of a `[procedures.NAME]` table.

The C trusts each function that it calls to have the buffers that it expects, so every binding is checked.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, Literal

from ...errors import UserError
from ...program import ir
from ..document import Entry
from ..expressions import Scope, read_value
from ..model import ArrayForm, Field, Formula, Spec
from ..parse import parse_expression
from ..place import Place, shorten, string
from ..symbols import VERBS, array_name
from ..syntax import Body, Name
from .model import Procedure, Role, library_name


@dataclass(frozen=True)
class Items:
    """A program's buffer that is a list, with items of `size` bytes."""

    size: int

    def __repr__(self) -> str:
        return f"a list of {self.size}"


class Keys:
    """A role is bound by the key of its name. If that is absent it is bound to `default`, where there is one.

    `values` gains each integer and field that is read, and a description may add its own.
    """

    def __init__(
        self, name: str, entry: Entry, spec: Spec, scope: Scope, find: Callable[[str, Place], Procedure]
    ) -> None:
        self.name, self.spec = name, spec
        self.roles: dict[str, Role] = {}
        self.packed_fields: dict[str, str] = {}
        self.compact: set[str] = set()
        self.links: dict[str, str] = {}
        self.values: dict[str, object] = {}
        self.variants: dict[str, Formula] = {}  # of the spec's formulas, with raw parameters
        self.known = ["template"]
        self._entry, self._scope, self._find = entry, scope, find

    def place(self, key: str) -> Place:
        return self._entry.place.at(key)

    def has(self, key: str) -> bool:
        self.known.append(key)
        return key in self._entry.value

    def integer(self, key: str, default: int | None = None) -> int:
        """A number, or an expression in the spec's constants."""
        value, place = self._value(key, default), self.place(key)
        if isinstance(value, str):
            value = read_value(parse_expression(value, place), self._scope.at(place))
        elif type(value) is not int:
            raise place.error("expected an integer, or an expression in quotes")
        if not isinstance(value, int):
            raise place.error("expected an integer, not an element of a field")
        self.values[key] = value
        return value

    def field(self, key: str, default: str | None = None) -> Field:
        name = self._name(key, default, "field", list(self.spec.fields))
        self.values[key] = name
        return self.spec.fields[name]

    def program(
        self,
        role: str,
        gives: Sequence[int],
        takes: Sequence[int | Items],
        *,
        flag: bool,
        mode: Literal["single", "batch"] = "single",
        default: str | None = None,
        padded: bool = False,
    ) -> ir.Program:
        """An export of a program, public or internal, with buffers of so many bytes."""
        owners = self.spec.program_exports
        name = self._name(role, default, "export of a program", list(owners))
        program = owners[name]
        has_flag = any(program.variables[output].kind == "flag" for output in program.outputs)
        found = (_buffers(program, program.outputs), _buffers(program, program.inputs), has_flag)
        if (program.exports[name], *found) != (mode, list(gives), list(takes), flag):
            wanted = f"takes buffers of {list(takes)} bytes, and gives {list(gives)}"
            wanted += " and a flag" if flag else " and no flag"
            raise self.place(role).error(f"{name} does not fit: expected a {mode} export that {wanted}")
        self.roles[role] = Role(name, padded=padded)
        return program

    def kernel(
        self,
        role: str,
        gives: Sequence[str],
        takes: Sequence[str],
        default: str | None = None,
        raw: Sequence[int] = (),
    ) -> Formula:
        """A formula on these fields, as a lane kernel with an instance in each lane.

        `raw` has the positions of any raw parameters, outputs first: some but not all, in a prime field.
        """
        return self._bind(role, self._formula(role, gives, takes, default), raw)

    def conversions(self, field: str) -> None:
        """The roles `load` and `store`: from raw words of a prime field to its lane type, and back."""
        body, doc = Body((), (Name(field, "a"),)), "A copy of a, between words and limbs."
        copy = Formula(f"{field}_copy", self.spec.file, doc, {"a": field}, {"r": field}, body, None, (), ())
        self._bind("load", copy, raw=(1,))
        self._bind("store", copy, raw=(0,))

    def _bind(self, role: str, formula: Formula, raw: Sequence[int]) -> Formula:
        if raw:
            names, mask = [*formula.outputs, *formula.inputs], sum(1 << position for position in raw)
            chosen = frozenset(names[position] for position in raw)
            formula = replace(formula, name=f"{formula.name}__raw{mask:x}", raw=chosen, layouts=(), arrays=())
            self.variants[formula.name] = formula
        self.roles[role] = Role(formula.name, lanes=True)
        return formula

    def array(
        self,
        role: str,
        gives: Sequence[str],
        takes: Sequence[str],
        form: ArrayForm,
        default: str | None = None,
    ) -> Formula:
        formula = self._formula(role, gives, takes, default)
        if form not in formula.arrays:
            raise self.place(role).error(f'{formula.name} must have "{form}" among its arrays')
        self.roles[role] = Role(array_name(formula, form))
        return formula

    def packed(self, name: str, field: str, *, compact: bool = False) -> None:
        """The lane type of a field that a kernel has, with the roles NAME_pack and NAME_unpack.

        A `compact` one has two limbs in a word where they fit, for C that moves and stores many elements.
        """
        if compact:
            self.compact.add(self.spec.fields[field].base)
        self.packed_fields[name] = field
        self.roles |= {f"{name}_{verb}": Role(f"{field}_{verb}", lanes=True) for verb in VERBS}

    def procedure(self, link: str, template: str, default: str | None = None) -> Procedure:
        place = self.place(link)
        other = self._find(string(self._value(link, default), place), place)
        if other.template != template:
            raise place.error(f"{other.name} must have the template {template}")
        self.links[link] = other.name
        return other

    def library(self, template: str) -> None:
        self.links[template] = library_name(template)

    def _formula(self, role: str, gives: Sequence[str], takes: Sequence[str], default: str | None) -> Formula:
        formula = self.spec.formulas[self._name(role, default, "formula", list(self.spec.formulas))]
        found = (list(formula.outputs.values()), list(formula.inputs.values()))
        if found != (list(gives), list(takes)) or formula.unreduced:
            wanted = f"takes {', '.join(takes)} and gives {', '.join(gives)}"
            raise self.place(role).error(f"{formula.name} does not fit: expected a formula that {wanted}")
        return formula

    def _name(self, key: str, default: str | None, kind: str, known: Sequence[str]) -> str:
        name = string(self._value(key, default), self.place(key))
        if name in known:
            return name
        if self.has(key):
            raise self.place(key).unknown(kind, name, known)
        raise self._missing(key, f", and there is no {kind} {name}")

    def _value(self, key: str, default: object) -> Any:
        if self.has(key):
            return self._entry.value[key]
        if default is None:
            raise self._missing(key)
        return default

    def _missing(self, key: str, more: str = "") -> UserError:
        """Unknown keys are found only once all are read, which a misspelt one prevents."""
        near = get_close_matches(key, [each for each in self._entry.value if each not in self.known], 1, 0.8)
        hint = f"; is '{shorten(near[0])}' a misspelling of it?" if near else ""
        return self.place(key).error(f"this key is missing{more}{hint}")


def _buffers(program: ir.Program, names: Sequence[str]) -> list[int | Items]:
    buffers = (program.variables[name] for name in program.buffers(names))
    return [Items(buffer.size) if buffer.itemized else buffer.size for buffer in buffers]
