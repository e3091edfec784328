"""A generated folder, as its manifest describes it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec
from lanegen.gen.spec.model import Spec
from lanegen.gen.target import target_named
from lanegen.job import Request, locate, require_manifest
from lanegen.manifest import MANIFEST, SPEC, Manifest

from .rows import Built, Library
from .tools import compiler, run_tool


@dataclass(frozen=True)
class Parameter:
    name: str
    role: str
    field: str
    type: str | None


@dataclass(frozen=True)
class Function:
    """`operation` is the symbol without its prefix and target, such as `fp_mul_8x1`.

    Where the target has a second copy that needs more features, `symbol` is that one's, as dispatch has it.
    """

    symbol: str
    dispatch: str
    operation: str
    kind: str
    formula: str
    form: str
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True)
class LaneType:
    layout: str
    instances: int
    words: int


@dataclass(frozen=True)
class Code:
    """One target's part of the folder. `functions` is keyed by operation.

    `dispatched` adds the C file, with no other target to choose. `procedures` has its symbols.
    """

    target: str
    library: Library
    dispatched: Library
    types: Mapping[str, LaneType]
    functions: Mapping[str, Function]
    procedures: Mapping[str, str]


@dataclass(frozen=True)
class Folder:
    path: Path
    manifest: Manifest
    spec: Spec
    codes: tuple[Code, ...]

    @property
    def x86_codes(self) -> list[Code]:
        """Built here, any other target's file is empty, and its dispatch would time target `c` instead."""
        return [code for code in self.codes if target_named(code.target).architecture in ("x86_64", "any")]


def read_folder(request: Request, cc: Callable[[], str] = compiler) -> Folder:
    path = locate(request)
    manifest = require_manifest(path)
    try:
        contracts = json.loads((path / MANIFEST).read_bytes())
        codes = tuple(_code(path.resolve(), contracts, target, cc) for target in manifest.targets)
    except (KeyError, TypeError):
        raise UserError(str(path / MANIFEST), "", "is damaged; generate the folder again") from None
    return Folder(path, manifest, load_spec(str(path / SPEC)), codes)


def _code(path: Path, manifest: Mapping[str, Any], target: str, cc: Callable[[], str]) -> Code:
    entry = manifest["targets"][target]
    functions = [_function(function, manifest["prefix"], target) for function in entry["functions"]]
    # The portable file also holds the dispatcher, which refers to every other target.
    linked = manifest["targets"].values() if target == "c" else [entry]
    # The header has no second copy, whose prototype is that of the name that dispatches.
    copies = (f for f, e in zip(functions, entry["functions"], strict=True) if e.get("features"))
    declared = "".join(f"\n__typeof__({f.dispatch}) {f.symbol};" for f in copies if f.dispatch)
    library = Library(
        name=f"lanegen-{target}",
        prelude=f'#include "{manifest["id"]}.h"{declared}',
        features=(
            *entry["features"],
            *sorted({name for f in entry["functions"] for name in f.get("features", ())}),
        ),
        build=partial(_compile, cc, path, tuple(other["source"] for other in linked), ()),
    )
    others = (name.replace("-", "_") for name in manifest["targets"] if name != target)
    flags = tuple(f"-D{manifest['prefix'].upper()}_NO_{name.upper()}" for name in others)
    sources = tuple(dict.fromkeys((manifest["targets"]["c"]["source"], entry["source"])))
    dispatched = replace(
        library, name=f"{library.name}-dispatched", build=partial(_compile, cc, path, sources, flags)
    )
    types = {name: LaneType(t["layout"], t["instances"], t["words"]) for name, t in entry["types"].items()}
    public = {
        f.operation: f for f, e in zip(functions, entry["functions"], strict=True) if not e.get("internal")
    }
    names = (each["name"] for each in manifest["targets"]["c"].get("procedures", ()))
    procedures = {name: f"{manifest['prefix']}_{name}" for name in names}
    return Code(target, library, dispatched, types, public, procedures)


def _function(entry: Mapping[str, Any], prefix: str, target: str) -> Function:
    ending = "_".join(("", target.replace("-", "_"), *entry.get("features", ())))
    return Function(
        symbol=entry["symbol"],
        dispatch=entry.get("dispatch") or "",
        operation=entry["symbol"].removeprefix(f"{prefix}_").removesuffix(ending),
        kind=entry["kind"],
        formula=entry.get("formula") or "",
        form=entry.get("form") or "",
        parameters=tuple(
            Parameter(p["name"], p["role"], p.get("field") or "", p.get("type")) for p in entry["parameters"]
        ),
    )


def _compile(
    cc: Callable[[], str], path: Path, sources: tuple[str, ...], flags: tuple[str, ...], scratch: Path
) -> Built:
    objects = tuple(scratch / f"{index}.o" for index in range(len(sources)))
    for source, output in zip(sources, objects, strict=True):
        run_tool(f"compile {source}", [cc(), "-O2", *flags, "-c", path / source, "-o", output])
    return Built((path,), objects)
