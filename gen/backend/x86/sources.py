"""What the templates of x86-64 frame: routines, Win64's adapters, and constants."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...target import Target
from ..common.built import Source
from ..common.names import Names
from .build import X86Built
from .data import read_only_data
from .idioms import dialect
from .neighbours import with_neighbours
from .syntax import SHORT_NAMES, Gas, Nasm
from .win64 import adapter


def x86_lines(built: X86Built, names: Names) -> dict[str, list[str]]:
    syntax = Nasm(names, read_only_data(built.routines.values()))
    return {name: syntax.lines(routine) for name, routine in built.routines.items()}


def x86_sources(
    built: X86Built, names: Names, contracts: Mapping[str, Sequence[str]], nasm: bool
) -> dict[str, Source]:
    data = read_only_data(built.routines.values())
    adapters = {name: adapter(built.routines[name].parameters) for name in built.module.exports}
    distinct = {routine.parameters: routine for routine in adapters.values()}
    target = built.module.target
    registers = {name: short for name, short in SHORT_NAMES.items() if _has(target, name)}
    order = with_neighbours(built)

    def source(template: str, syntax: Gas) -> Source:
        functions = [
            {
                "symbol": names.symbol(name),
                "adapter": adapters[name].name if name in adapters else None,
                "contract": contracts[name],
                "lines": syntax.lines(built.routines[name]),
            }
            for name in order
        ]
        shared = {routine.name: syntax.lines(routine) for _, routine in sorted(distinct.items())}
        context = {"target": target, "functions": functions, "adapters": shared}
        return Source(template, {**context, "registers": registers, "data": dict.fromkeys(data.values())})

    sources = {".S": replace(source("target.S.j2", Gas(names, data)), dialect=dialect(target.lanes > 4))}
    if nasm:
        sources[".asm"] = source("target.asm.j2", Nasm(names, data))
    return sources


def _has(target: Target, register: str) -> bool:
    return int(register[3:]) < target.registers and (target.lanes > 4 or not register.startswith("z"))
