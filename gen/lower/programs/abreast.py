"""Runs independent calls of one program abreast: as one call of its sliced code, with a lane for each.

Each call gives its inputs to its lane, and the last also to the idle lanes. Elements cross between the two
storages as words in Montgomery form, which any storage can write and read.
The prover holds the code to its own copy of this scheme.
"""

from collections.abc import Sequence

from ...limb.builder import Builder
from ...limb.ir import Address, Move, Operand
from ...program.abreast import Give, RunAbreast, Take
from ...program.ir import Program, Ref, Variable
from ...unit.module import Module
from ...unit.storage import Storage
from .. import elements
from .integers import limb_bounds
from .padding import WAITING, repeat_routine, run_lengths
from .records import by_coefficient
from .variables import Variables, entry_bytes

ABREAST_FROM = "abreast from: "
# Of one callee's parameters in all the lanes, and of their entries. These bound the stack and the code.
_MAX_BYTES, _MAX_ENTRIES = 1 << 15, 32
# The sliced code is more to keep in the caches, so it must save a part of the time, and some instructions.
_WORTHWHILE, _LEAST_SAVING = 0.95, 200


class Crossing:
    """Between one instance's storage and the sliced one, for a callee's parameters.

    `module` has the target's whole vectors.
    """

    def __init__(self, module: Module, callee: Program, single: Storage, sliced: Storage) -> None:
        self._module, self._callee, self._single, self._sliced = module, callee, single, sliced
        self._lanes = module.target.lanes
        passed = {name: callee.variables[name] for name in (*callee.outputs, *callee.inputs)}
        self._secrets = {name: variable for name, variable in passed.items() if variable.kind != "public"}
        self._rooms: dict[str, Address] = {}

    def fits(self) -> bool:
        entries = sum(variable.length or 1 for variable in self._secrets.values())
        return entries <= _MAX_ENTRIES and sum(self._sizes().values()) <= _MAX_BYTES

    def fewest_calls(self, single: str, sliced: str) -> int:
        """For which the subroutine `sliced` is quicker than `single` for each; one past the lanes if none."""
        alone, abreast = run_lengths(self._module, (single, sliced))
        each = 0.0
        for name, variable in self._secrets.items():
            entries, given = variable.length or 1, name in self._callee.inputs
            if variable.kind == "element":
                entries *= self._module.spec.fields[variable.field].size
                own, all_ = (
                    self._coder(variable, self._single, given),
                    self._coder(variable, self._sliced, not given),
                )
                for_one, for_all = run_lengths(self._module, (own, all_))
                each, abreast = each + entries * WAITING * for_one, abreast + entries * for_all
            else:
                each += entries * entry_bytes(self._module.spec, self._sliced, variable) / 8
        counts = range(2, self._lanes + 1)
        gaining = (
            n for n in counts if abreast + n * each + _LEAST_SAVING < _WORTHWHILE * n * WAITING * alone
        )
        return next(gaining, self._lanes + 1)

    def reserve(self, b: Builder) -> dict[str, int]:
        """Takes room in the frame, and gives its places."""
        self._rooms = {name: b.buffer(size) for name, size in self._sizes().items()}
        return {f"{self._callee.name} {name}": room.offset for name, room in self._rooms.items()}

    def give(self, b: Builder, at: Variables, call: Give) -> None:
        for name, argument in zip(self._callee.inputs, call.inputs, strict=True):
            if not (isinstance(argument, Ref) and name in self._secrets):
                continue
            variable, source, first = self._secrets[name], at.address(argument), call.lanes.start
            if variable.kind == "buffer":
                self._repeat(
                    b,
                    self._rooms[f"sliced {name}"].plus(first * variable.size),
                    source,
                    variable.size,
                    len(call.lanes),
                )
            elif variable.kind == "element":
                size = self._encoded(variable)
                words = self._rooms[f"words {name}"].plus(first * size)
                self._code(b, variable, self._single, source, words, encodes=True)
                if len(call.lanes) > 1:
                    self._repeat(b, words.plus(size), words, size, len(call.lanes) - 1)
            else:
                for limb in range(_limbs(variable)):
                    for lane in call.lanes:
                        target = self._rooms[f"sliced {name}"].plus(8 * (limb * self._lanes + lane))
                        b.emit(Move(target, source.plus(limb * b.vector_bytes)))

    def run(self, b: Builder, at: Variables, call: RunAbreast, routine: str) -> None:
        callee = self._callee
        arguments: list[Operand] = [self._rooms[f"sliced {name}"] for name in callee.outputs]
        self._code_all(b, callee.inputs, encodes=False)
        for name, argument in zip(callee.inputs, call.inputs, strict=True):
            arguments.append(
                self._rooms[f"sliced {name}"] if name in self._secrets else at.argument(argument)
            )
        b.call(routine, *arguments)
        self._code_all(b, callee.outputs, encodes=True)

    def take(self, b: Builder, at: Variables, call: Take) -> None:
        for name, output in zip(self._callee.outputs, call.outputs, strict=True):
            variable, target = self._secrets[name], at.address(output)
            if variable.kind == "element":
                words = self._rooms[f"words {name}"].plus(call.lane * self._encoded(variable))
                self._code(b, variable, self._single, target, words, encodes=False)
                continue
            for limb in range(_limbs(variable)):
                source = self._rooms[f"sliced {name}"].plus(8 * (limb * self._lanes + call.lane))
                for offset in range(0, b.vector_bytes, 8):
                    b.emit(Move(target.plus(limb * b.vector_bytes + offset), source))

    def _sizes(self) -> dict[str, int]:
        sizes = {"unused flag": 8 * self._lanes}
        for name, variable in self._secrets.items():
            sizes[f"sliced {name}"] = entry_bytes(self._module.spec, self._sliced, variable) * (
                variable.length or 1
            )
            if variable.kind == "element":
                sizes[f"words {name}"] = self._lanes * self._encoded(variable)
        return sizes

    def _encoded(self, variable: Variable) -> int:
        """The bytes of one lane's element, or array of them."""
        return 8 * self._module.spec.fields[variable.field].element_words * (variable.length or 1)

    def _coder(self, variable: Variable, storage: Storage, encodes: bool) -> str:
        field = self._module.spec.fields[variable.field]
        module, own = (
            self._module.with_lanes(storage.rep.target.lanes).over(variable.field),
            storage.over(field),
        )
        routine = (elements.encode_routine if encodes else elements.decode_routine)(module, own, "mont")
        return by_coefficient(module, own, routine, field.size, int(encodes))

    def _code(
        self, b: Builder, variable: Variable, storage: Storage, stored: Address, words: Address, encodes: bool
    ) -> None:
        spec, routine = self._module.spec, self._coder(variable, storage, encodes)
        size, entries = self._encoded(variable), variable.length or 1
        constants = 0 if storage.across else size, spec.fields[variable.field].size
        for entry in range(entries):
            element, encoded = (
                stored.plus(entry * entry_bytes(spec, storage, variable)),
                words.plus(entry * size // entries),
            )
            places = (encoded, element) if encodes else (element, self._rooms["unused flag"], encoded)
            b.call(routine, *places, *constants)

    def _code_all(self, b: Builder, names: Sequence[str], encodes: bool) -> None:
        for name in names:
            if (variable := self._callee.variables[name]).kind == "element":
                self._code(
                    b,
                    variable,
                    self._sliced,
                    self._rooms[f"sliced {name}"],
                    self._rooms[f"words {name}"],
                    encodes,
                )

    def _repeat(self, b: Builder, target: Address, source: Address, size: int, times: int) -> None:
        b.call(repeat_routine(self._module, size), target, source, times * size, size)


def _limbs(variable: Variable) -> int:
    """The vectors of a flag, an integer, or an array of either."""
    return (len(limb_bounds(variable)) if variable.kind == "integer" else 1) * (variable.length or 1)
