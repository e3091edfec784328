"""Holds the manifest to what a user builds: the symbols of each object, and the header's lane types."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from ..gen.errors import UserError
from ..gen.spec.model import Spec
from .build import Builder
from .errors import CheckFailure
from .exports import exports_of
from .manifest import PORTABLE, Manifest, Parameter, Target


def check_sources(spec: Spec, manifest: Manifest) -> None:
    """Users build every file, so none of the spec's targets may go unexamined."""
    for name in dict.fromkeys((*manifest.targets, *spec.radices)):
        source = f"{spec.id}.c" if name == PORTABLE else f"{spec.id}_{name.replace('-', '_')}.S"
        if name in manifest.targets and manifest.targets[name].source != source:
            raise UserError(manifest.file, f"targets.{name}.source", f"must be {source}")
        if name not in manifest.targets and Path(manifest.file).with_name(source).is_file():
            raise UserError(manifest.file, "targets", f"{source} is not listed")


def check_object(spec: Spec, manifest: Manifest, target: Target, source: Path, builder: Builder) -> None:
    exported, listed = _globals(builder.compile(source).result()), {f.symbol for f in target.functions}
    if target.name != PORTABLE and (absent := sorted(listed - exported)):
        raise UserError(manifest.file, absent[0], f"{source.name} does not export it")
    if target.name == PORTABLE:
        # C also exports bookkeeping, and whatever the compiler's options add.
        names = [*exports_of(spec), *spec.procedure_exports]
        exported &= {
            s for name in names for s in (manifest.symbol(name, target), f"{manifest.prefix}_{name}")
        }
        listed |= {f.dispatch or "" for other in manifest.targets.values() for f in other.functions}
        listed |= {
            s for n in manifest.procedures for s in (manifest.symbol(n, target), f"{manifest.prefix}_{n}")
        }
    if unlisted := sorted(exported - listed):
        cause = f"{source.name} exports {unlisted[0]}, which is not listed"
        raise UserError(manifest.file, f"targets.{target.name}.functions", cause)
    header = source.with_name(f"{spec.id}.h")
    if source.suffix == ".S" and header.is_file():
        try:
            builder.compile_against(header, "".join(_assertions(spec, manifest, target)))
        except CheckFailure as failure:
            lines = str(failure).splitlines()
            cause = next((line for line in lines if "error: " in line), lines[-1]).rpartition("error: ")[2]
            raise UserError(manifest.file, target.name, f"disagrees with {header.name}: {cause}") from None


def _globals(built: Path) -> set[str]:
    """None can be told where C is compiled to another format than ELF."""
    with built.open("rb") as stream:
        try:
            elf: Any = ELFFile(stream)
        except ELFError:
            return set()
        # Each routine and constant has a section, and reading one is slow. The symbols come near the end.
        sections = map(elf.get_section, reversed(range(elf.num_sections())))
        table = next((section for section in sections if section["sh_type"] == "SHT_SYMTAB"), None)
        if table is None:
            return set()
        # ELF puts the local symbols first, and `sh_info` counts them.
        symbols = map(table.get_symbol, range(table["sh_info"], table.num_symbols()))
        return {symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}


def _assertions(spec: Spec, manifest: Manifest, target: Target) -> Iterator[str]:
    def pointer(parameter: Parameter) -> str:
        return (
            "const " if parameter.role == "in" else ""
        ) + f"{parameter.type.name if parameter.type else 'uint64_t'} *"

    yield f'_Static_assert(sizeof &{manifest.prefix}_supports, "the prefix");\n'
    internal = {manifest.symbol(name, target) for name in spec.internal}
    for function in (each for each in target.functions if each.symbol not in internal):
        if types := {parameter.type for parameter in function.parameters if parameter.type}:
            prototype = f"void (*)({', '.join(map(pointer, function.parameters))})"
            matches = f"_Generic(&{function.symbol}, {prototype}: 1, default: 0)"
            yield f'_Static_assert({matches}, "the parameters of {function.symbol}");\n'
        for type_ in types:
            size = type_.words * type_.word_bytes
            yield f'_Static_assert(sizeof({type_.name}) == {size}, "the size of {type_.name}");\n'
