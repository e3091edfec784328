"""Calls one procedure's functions on one target, under the rules that hold for every other function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from ...gen.spec.model import Spec
from ...gen.spec.procedures.model import Export, Procedure
from ..calls import Pointer, Runner
from ..errors import CheckFailure
from ..manifest import Function
from ..trial import Case, run_cases

_RESULT_BITS = {"void": 0, "int": 32, "size_t": 64}


@dataclass(frozen=True)
class Result:
    """`buffers` has every buffer as the call left it, by its parameter's name."""

    value: int
    buffers: dict[str, bytes]


@dataclass
class Trial:
    """Exports go by their definitions. `symbols` has those that the folder has, by name.

    Where calls are `slow`, as in an emulator, a check makes only a few, and small ones.
    """

    spec: Spec
    procedure: Procedure
    rng: Random
    effort: int
    slow: bool
    symbols: dict[str, str]
    build: tuple[str, Runner]
    called: list[str] = field(default_factory=list)

    def has(self, definition: str) -> bool:
        return any(e.definition == definition and e.name in self.symbols for e in self.procedure.exports)

    def call(self, definition: str, **arguments: bytes | int) -> Result:
        """An output of known size may be left out. An integer for a buffer gives that many bytes of noise.

        Unless calls are slow, it is made again with each overlap that its contract allows.
        """
        export = self._export(definition)
        given: dict[str, bytes | int] = {}
        for parameter in export.parameters:
            count = 1 if parameter.name in arguments else arguments.get(parameter.per, 1)
            assert isinstance(count, int)
            value = arguments.get(parameter.name, parameter.item_bytes * count)
            is_noise = parameter.role != "count" and isinstance(value, int)
            given[parameter.name] = self.rng.randbytes(int(value)) if is_noise else value
        label = ", ".join(f"{name} = {value}" for name, value in arguments.items() if isinstance(value, int))
        result = self._run(export, label, given, {})
        self.called.append(export.name)
        for output, input_ in () if self.slow else export.sharings:
            wanted, data = result.buffers[output.name], result.buffers[input_.name]
            joint = given | {output.name: data + self.rng.randbytes(max(0, len(wanted) - len(data)))}
            shared = self._run(export, label, joint, {input_.name: output.name})
            found = shared.value, shared.buffers[output.name][: len(wanted)].hex()
            self.expect(
                f"{output.name}, in the memory of {input_.name},", found, (result.value, wanted.hex())
            )
        return result

    def _run(
        self, export: Export, label: str, given: Mapping[str, bytes | int], homes: Mapping[str, str]
    ) -> Result:
        """`homes` has the parameters that point to another's buffer."""
        buffers = {name: x for name, x in given.items() if isinstance(x, bytes) and name not in homes}
        names = tuple(buffers)
        passed = tuple(
            x if isinstance(x, int) else Pointer(names.index(homes.get(name, name)))
            for name, x in given.items()
        )
        results: list[Result] = []

        def keep(after: Sequence[bytes], value: int) -> list[str]:
            results.append(
                Result(value % 2 ** _RESULT_BITS[export.returns], dict(zip(names, after, strict=True)))
            )
            return []

        written = {p.name for p in export.parameters if p.role != "in"}
        outputs = frozenset(i for i, name in enumerate(names) if name in written)
        case = Case(label, names, tuple(buffers.values()), passed, outputs, keep, list)
        function = Function(self.symbols[export.name], "procedure", None, False, None, (), None, None)
        # Guard pages take turns on each side. Work space has malloc's alignment, so there is no gap.
        run_cases(function, [case], [self.build], first=len(self.called) % 2)
        return results[0]

    def expect(self, what: str, found: object, wanted: object) -> None:
        """Of the last call. `what` names the case and the value."""
        if found != wanted:
            where = f"{self.symbols[self.called[-1]]} ({self.build[0]}, {self.build[1].how})"
            raise CheckFailure(
                f"{where}: {what} is wrong\n  expected {_shown(wanted)}\n  found    {_shown(found)}"
            )

    def _export(self, definition: str) -> Export:
        return next(export for export in self.procedure.exports if export.definition == definition)


def _shown(value: object) -> str:
    return (value.hex() if isinstance(value, bytes) else repr(value))[:400]
