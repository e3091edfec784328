"""The files of each package. They lie beside the C and the assembly, where cgo looks for those."""

from collections.abc import Sequence
from typing import Any

from .... import __version__
from ...backend.common.built import Built
from ...request import Options
from ...spec.procedures.model import Export
from ...unit.module import Module
from ..contracts import encoding_lines, source_name
from ..files import render_file
from . import go, rust
from .cases import cases
from .declarations import generated_exports
from .wrappers import Kind, Wrapper, wrappers

_FILES = {
    "rust": ("Cargo.toml", "build.rs", "lib.rs", "functions.rs", "support.rs", "sys.rs", "tests.rs"),
    "go": ("go.mod", "lanegen.go", "lanegen_support.go", "lanegen_test.go"),
}


def package_files(builds: Sequence[Built], procedures: Sequence[Export], options: Options) -> dict[str, str]:
    """The portable target is last."""
    module, files = builds[-1].module, {}
    for package in options.packages:
        exports = [*generated_exports(module), *procedures]
        context = {"go": _go, "rust": _rust}[package](module, exports, options.prefix) | {
            "version": __version__,
            "encodings": encoding_lines(module.spec),
            "assembly": {built.module.target.id: source_name(built.module) for built in builds[:-1]},
        }
        for name in _FILES[package]:
            files[name] = render_file(f"packages/{name}.j2", module.spec, options, **context)
    return files


def _rust(module: Module, exports: Sequence[Export], prefix: str) -> dict[str, Any]:
    wrapped = wrappers(exports, rust.NAMING)
    return {
        "crate": rust.crate_name(module.spec.name),
        "foreign": [rust.foreign(export, prefix) for export in exports],
        "states": _states(wrapped),
        "functions": [list(rust.function(wrapper, prefix)) for wrapper in wrapped],
        "tests": [list(rust.test(case, i)) for i, case in enumerate(cases(module, wrapped), 1)],
    }


def _go(module: Module, exports: Sequence[Export], prefix: str) -> dict[str, Any]:
    wrapped = wrappers(exports, go.NAMING)
    return {
        "package": go.package_name(module.spec),
        "called": [wrapper.export.name for wrapper in wrapped],
        "states": _states(wrapped),
        "functions": [list(go.function(wrapper, prefix)) for wrapper in wrapped],
        "tests": [list(go.test(case, i)) for i, case in enumerate(cases(module, wrapped), 1)],
    }


def _states(wrapped: Sequence[Wrapper]) -> dict[str, str]:
    """Each type, and the function that makes it."""
    return {made.state: wrapper.name for wrapper in wrapped for made in wrapper.of(Kind.MADE)}
