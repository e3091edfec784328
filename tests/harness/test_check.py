"""Right code passes, the report says how it ran, and a folder that cannot be checked gets one line."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from lanegen.gen.errors import UserError
from lanegen.harness.check import TargetReport, check_folder

CopyWith = Callable[..., Path]
OUT = sorted(path.parent for path in (Path(__file__).resolve().parents[2] / "out").glob("*/manifest.json"))


def read(folder: Path) -> dict:
    return json.loads((folder / "manifest.json").read_text())


def test_every_function_runs_in_both_syntaxes_and_the_folder_is_untouched(generated: Path, snapshot) -> None:
    before, steps = snapshot(generated), []
    report = check_folder(generated, runner="bochs", progress=lambda *step: steps.append(step))
    functions = [f for target in read(generated)["targets"].values() for f in target["functions"]]
    symbols = {f["symbol"] for f in functions} | {f["dispatch"] for f in functions if f.get("dispatch")}
    assert {name for _, _, name in steps[:-1]} == symbols
    assert steps[-1][:2] == (len(symbols), len(symbols))
    assert sorted(re.sub(r"\b\d[\d,]*", "N", line) for line in report.lines()) == [
        "avx2: N functions passed N cases on the Bochs CPU, in both syntaxes",
        "c: N functions passed N cases natively",
        "ifma: N functions passed N cases on the Bochs CPU, in both syntaxes",
        "wiping: N assembly functions left no secret behind",
    ]
    assert snapshot(generated) == before


@pytest.mark.skipif(not OUT, reason="out/ holds no generated folder")
@pytest.mark.parametrize("folder", OUT or [None], ids=lambda folder: folder and folder.name)
def test_every_committed_function_passes(folder: Path) -> None:
    report = check_folder(folder)
    assert {target.target for target in report.targets} == set(read(folder)["targets"])
    assert all(target.cases > target.functions > 0 for target in report.targets)


def test_the_environment_forces_bochs(copy_with: CopyWith, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LANEGEN_RUNNER", "bochs")
    (target,) = check_folder(copy_with("fp_add_array_avx2"), targets=["avx2"]).targets
    assert target.how == "on the Bochs CPU"


@pytest.mark.parametrize(
    ("compiler", "launcher", "target"),
    [("cc", "qemu-x86_64 -cpu max", "avx2"), ("aarch64-linux-gnu-gcc -static", "qemu-aarch64", "c")],
)
def test_behind_qemu(
    copy_with: CopyWith, monkeypatch: pytest.MonkeyPatch, compiler: str, launcher: str, target: str
) -> None:
    for command in (compiler, launcher):
        if not shutil.which(command.split()[0]):
            pytest.skip(f"{command.split()[0]} is not installed")
    monkeypatch.setenv("CC", compiler)
    report = check_folder(copy_with(f"fp_mul_array_{target}"), targets=[target], launcher=launcher.split())
    assert [target.how for target in report.targets] == [f"under {launcher.split()[0]}"]


@pytest.mark.parametrize("tool", ["CC", "NASM"])
def test_a_missing_tool_is_named(generated: Path, monkeypatch: pytest.MonkeyPatch, tool: str) -> None:
    monkeypatch.setenv(tool, "no-such-tool")
    with pytest.raises(UserError, match=r"^checking needs no-such-tool: install"):
        check_folder(generated, targets=["avx2"])


def test_an_unknown_target_is_refused(generated: Path) -> None:
    with pytest.raises(UserError, match="has no neon, only"):
        check_folder(generated, targets=["neon"])


@pytest.mark.parametrize(
    "text", [None, "", "[]", "{", "[" * 100000, '{"format": 1, "targets": {}}'], ids=range(6)
)
def test_an_unreadable_manifest_is_a_user_error(tmp_path: Path, text: str | None) -> None:
    if text is not None:
        (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(UserError, match=r"manifest\.json: "):
        check_folder(tmp_path)


@pytest.mark.parametrize(
    ("where", "key", "value", "message"),
    [
        ("root", "format", 3, "reads only formats 1 and 2"),
        ("root", "spec", "../spec.toml", "spec: must be the name of a .toml file"),
        ("target", "source", "/t_avx2.S", "source: must be the name of a .S file"),
        ("target", "source", "-o.S", "source: must be the name of a .S file"),
        ("target", "source", "gone.S", "gone.S is not in the folder"),
        ("function", "symbol", "f(void); int x", "symbol: must be a C name"),
        ("function", "symbol", "f\n", "symbol: must be a C name"),
        ("function", "dispatch", "a,b", "dispatch: must be a C name"),
        ("function", "kind", "other", "kind: must be one of"),
        ("function", "kind", "array", "its kind is kernel, not array"),
        ("function", "kind", "pack", "its kind is kernel, not pack"),
        ("function", "formula", "absent", "its formula is fp_mul, not absent"),
        ("function", "formula", "fp_sqr", "its formula is fp_mul, not fp_sqr"),
        ("function", "stack", None, "stack: is missing"),
        ("type", "words", 8, "outside the type"),
        ("type", "stride", 0, "on another limb"),
        ("type", "radix", True, "radix: must be an integer"),
        ("type", "limb_bounds", [], "cannot have 0 entries"),
        ("type", "value_bounds", [0, 1], "must be a hex string"),
        ("type", "field", "fp2", "does not hold elements of fp"),
    ],
)
def test_a_broken_manifest_is_a_user_error(
    copy_with: CopyWith, where: str, key: str, value: object, message: str
) -> None:
    folder = copy_with("fp_mul_4x1_avx2")
    manifest = read(folder)
    target = manifest["targets"]["avx2"]
    (function,) = target["functions"]
    lane_type = target["types"][function["parameters"][0]["type"]]
    {"root": manifest, "target": target, "function": function, "type": lane_type}[where][key] = value
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=re.escape(message)):
        check_folder(folder, targets=["avx2"])


def test_one_function_is_counted_in_the_singular() -> None:
    assert TargetReport("c", 1, 9, "natively", ("t.c",)).line() == "c: 1 function passed 9 cases natively"
