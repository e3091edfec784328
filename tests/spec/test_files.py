import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec
from lanegen.gen.spec.model import Spec

Load = Callable[..., Spec]
SMALL = "format = 1\n[fields]\nfp = { modulus = 103 }\n"
TWICE = '[formulas.twice]\ninputs = { a = "fp" }\nbody = """\nb = k * a\nreturn b\n"""\n'


def library(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"format = 1\n{text}")


def without_files(spec: Spec) -> Spec:
    formulas = {name: replace(formula, file="") for name, formula in spec.formulas.items()}
    programs = {name: replace(program, file="") for name, program in spec.programs.items()}
    answers = tuple(replace(answer, file="") for answer in spec.answers)
    procedures = {name: replace(procedure, file="") for name, procedure in spec.procedures.items()}
    return replace(
        spec, file="", formulas=formulas, programs=programs, answers=answers, procedures=procedures
    )


def assert_reads_back(spec: Spec, folder: Path) -> None:
    (folder / "spec.toml").write_bytes(spec.resolved.encode())
    assert repr(without_files(load_spec(str(folder / "spec.toml")))) == repr(without_files(spec))
    assert str(folder) not in spec.resolved and "use =" not in spec.resolved


@pytest.mark.parametrize("argument", ["bls12-381", "2^127 - 1"])
@pytest.mark.parametrize(
    "options", [{}, {"targets": ["c"]}, {"name": "trial", "targets": ["ifma"], "radix": 48, "layout": "4x2"}]
)
def test_the_resolved_spec_reads_back_the_same(tmp_path: Path, argument: str, options: Any) -> None:
    assert_reads_back(load_spec(argument, **options), tmp_path)


def test_libraries_nest_and_resolve_into_one_file(load: Load, tmp_path: Path) -> None:
    doc = r'doc = "*/ \"\"\" \\ \r\n \u0000 é"'
    library(tmp_path / "lib/a.toml", 'use = ["b.toml", "fp2"]')
    library(tmp_path / "lib/b.toml", f"[constants]\nk = 2\nbig = {2**200}\n{TWICE}{doc}")
    spec = load('license = "(MIT OR Apache-2.0 WITH LLVM-exception)"\nuse = ["lib/a.toml", "lib/b.toml"]')
    twice = spec.formulas["twice"]
    assert (twice.layouts, twice.arrays, twice.doc) == ((), (), '*/ """ \\ \r\n \0 é')
    assert twice.file.endswith("lib/b.toml") and "fp2_mul" in spec.formulas
    assert_reads_back(spec, tmp_path)


def test_a_spec_may_change_a_librarys_exports_or_replace_its_formula(load: Load) -> None:
    spec = load(
        '[formulas.fp_mul]\nlayouts = ["4x2"]\n[formulas.fp_sqr]\ninputs = { x = "fp" }\nbody = "x*x"'
    )
    assert [layout.name for layout in spec.formulas["fp_mul"].layouts] == ["4x2"]
    assert spec.formulas["fp_mul"].arrays == ("plain", "mont")
    assert (spec.formulas["fp_sqr"].inputs, spec.formulas["fp_sqr"].equals) == ({"x": "fp"}, None)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ('use = ["b.toml"]', 'use = ["./a.toml"]', r"use each other: .*a.toml -> .*b.toml -> .*a.toml"),
        ("[constants]\nk = 1", "[constants]\nk = 2", r"b.toml: constants.k: .*a.toml also defines"),
        ("[targets]\nifma = {}", "", "cannot choose targets"),
        pytest.param("#" * 300_000, "#" * 300_000, "larger than 512 KiB", id="large together"),
    ],
)
def test_libraries_that_clash(load: Load, tmp_path: Path, first: str, second: str, cause: str) -> None:
    library(tmp_path / "a.toml", first)
    library(tmp_path / "b.toml", second)
    with pytest.raises(UserError, match=cause):
        load('use = ["a.toml", "b.toml"]')


def test_a_bom_and_crlf_change_nothing(tmp_path: Path) -> None:
    path, text = tmp_path / "My Curve.TOML", f"{SMALL}[constants]\nk = 2\n{TWICE}"
    path.write_bytes(text.encode())
    plain = load_spec(str(path))
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_spec(str(path)) == plain
    assert plain.name == "my-curve"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "begin the file with format = 1"),
        (b"format = 2\nnew_key = 1", "newer lanegen"),
        (b"format = true", "version number"),
        (b"format = 1", "prime field is missing"),
        (b"format = 1\nfields = 7", "expected a table"),
        (b"format = 1\n[feilds]", "did you mean 'fields'"),
        (b"format = 1\nuse = ['fp22']", "did you mean 'fp2'"),
        (b"format = 1\nuse = [1]", "list of names"),
        (b'format = 1\nuse = ["a\\u0000.toml"]', "no file"),
        (b"format = 1\n[formulas.fp_mull]\narrays = []", "did you mean 'fp_mul'"),
        (b"format = 1\nname = '../up'", "cannot be a name"),
        (b"format = 1\nname = 'nul'", "Windows"),
        (b"format = 1\nlicense = 'MIT */'", "SPDX"),
        (b"format = 1\nlicense = 'MIT OR'", "SPDX"),
        (b"format =\xc2\xa01", r"line 1.*format =\\xa01"),
        (b"format = 1\n\0", "invalid TOML"),
        (b"format = 1\n# caf\xe9", "line 2: this is not UTF-8"),
        pytest.param(SMALL.encode("utf-16"), "not UTF-8", id="UTF-16"),
        pytest.param(b"format = " + b"9" * 5000, "too many digits", id="digits"),
        pytest.param(b"format = 0x" + b"f" * 5000, "newer lanegen", id="hex digits"),
        pytest.param(b"x = " + b"[" * 50000, "nested too deeply", id="lists"),
        pytest.param(b"a." * 100000 + b"a = 1", "between dots", id="dotted key"),
        pytest.param(b"#" * 600000, "larger than", id="large"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path: Path, data: bytes, cause: str) -> None:
    path = tmp_path / "bad.toml"
    path.write_bytes(data)
    with pytest.raises(UserError, match=cause) as caught:
        load_spec(str(path))
    assert caught.value.file == str(path)


def test_a_pipe_is_refused_and_not_waited_for(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "pipe.toml")
    with pytest.raises(UserError, match="not a regular file"):
        load_spec(str(tmp_path / "pipe.toml"))


@pytest.mark.parametrize("name", ["", "..", "a/b", "/a", "A", "a\n", "é", "-a", "a" * 49])
def test_a_name_cannot_leave_the_output_folder(name: str) -> None:
    with pytest.raises(UserError, match="--name"):
        load_spec("7", name=name)


def test_the_manuals_example_loads(tmp_path: Path) -> None:
    manual = (Path(__file__).parents[2] / "docs" / "spec.md").read_text(encoding="utf-8")
    (tmp_path / "example.toml").write_text(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[0])
    assert "norm" in load_spec(str(tmp_path / "example.toml")).formulas


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 1\rname = 'a'\r", "CR alone"),
        ("```toml\nformat = 1\n```\n", "delete the lines of ```"),
        ("format =\N{NO-BREAK SPACE}1\r\n", "plain space"),
        (
            "format = 1\nname = \N{LEFT DOUBLE QUOTATION MARK}a\N{RIGHT DOUBLE QUOTATION MARK}",
            "straight quotes",
        ),
        ('format = "1"', "no quotes"),
    ],
)
def test_what_an_editor_or_a_web_page_did_to_the_file_is_named(tmp_path: Path, text: str, cause: str) -> None:
    (tmp_path / "mine.toml").write_bytes(text.encode())
    with pytest.raises(UserError, match=cause):
        load_spec(str(tmp_path / "mine.toml"))
