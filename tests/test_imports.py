"""Imports run one way, along the pipeline, and the harness stands apart from the generator."""

import ast
import graphlib
from collections.abc import Iterator
from pathlib import Path

import pytest

# A part of gen/ may import only those before it.
ORDER = (
    *("errors", "digest", "toml", "parallel", "target", "program", "spec", "schedule", "request"),
    *("field", "pack", "limb", "unit", "kernels", "lower", "arith", "plan", "counts"),
    *("backend", "emit", "passes", "pipeline", "show"),
)
Name = tuple[str, ...]


def imported(module: Name, text: str) -> Iterator[Name]:
    """Each name in full. A package's module is called `__init__`."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom):
            start = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
            yield from ((*start, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)


@pytest.fixture(scope="module")
def imports(checkout: Path) -> dict[Name, set[Name]]:
    """What each module takes from the installed package, both without the leading `lanegen`."""
    found = {}
    for folder, inside in (("gen", ("gen",)), ("harness", ("harness",)), ("lanegen", ())):
        for path in (checkout / folder).rglob("*.py"):
            module = (*inside, *path.relative_to(checkout / folder).with_suffix("").parts)
            names = imported(("lanegen", *module), path.read_text(encoding="utf-8"))
            found[module] = {name[1:] for name in names if name[0] == "lanegen"}
    assert ("gen", "errors", "UserError") in found["cli",]
    return found


def pairs(imports: dict[Name, set[Name]], package: str) -> list[tuple[Name, Name]]:
    return [(module, name) for module, names in imports.items() if module[0] == package for name in names]


def test_the_generator_imports_only_what_comes_earlier(imports):
    assert {module[1] for module in imports if module[0] == "gen"} == {"__init__", *ORDER}
    for module, name in pairs(imports, "gen"):
        if name not in (("__version__",), ("specs",)):
            assert name[0] == "gen" and ORDER.index(name[1]) <= ORDER.index(module[1]), (module, name)


def test_the_harness_shares_only_the_spec_reader_and_plumbing(imports):
    for module, name in pairs(imports, "harness"):
        # Of programs it takes their statements, and none of the code that derives them.
        is_ir = name[1:3] in (("program", "ir"), ("program", "derivations"))
        assert name[0] == "harness" or is_ir or name[1] in ("spec", "errors", "parallel"), (module, name)


def test_no_architecture_imports_another(imports):
    for module, name in pairs(imports, "gen"):
        if module[1:2] == name[1:2] == ("backend",) and module[2] != "registry":
            assert name[2] in ("common", module[2]), (module, name)


def test_no_modules_import_each_other(imports):
    def home(name: Name) -> Name:
        return name if name in imports else name[:-1]

    graphlib.TopologicalSorter({module: map(home, names) for module, names in imports.items()}).prepare()


def test_no_private_name_leaves_its_module(imports):
    for module, names in imports.items():
        assert not [name for name in names if name[-1][0] == "_" and name[-1][-1] != "_"], module
