"""Banners, contracts, and bytes that do not depend on where they were made."""

import hashlib
import re
import sys
from pathlib import Path

import pytest

from lanegen import __version__
from lanegen.harness.cases import BUILDERS
from lanegen.harness.manifest import read_manifest

from ..targets import ARM
from .conftest import ONLY

SPEC = Path(__file__).with_name("small.toml")
TWO_PRODUCTS = """format = 1
fields.fp.modulus = "0xb7e151628aed2a6abf7158809cf4f3c762e7160f38b4dbdd"

[formulas.two]
inputs = { a = "fp", b = "fp", c = "fp" }
outputs = { r = "fp", s = "fp" }
body = "return a*b, a*c"
layouts = ["8x1"]
"""


def test_each_file_opens_with_its_origin(wiping):
    for file in wiping.files("*.h", "*.c", "*.S", "*.asm"):
        license_, version, command, spec = file.read_text().splitlines()[:4]
        assert license_.endswith("SPDX-License-Identifier: MIT OR Apache-2.0")
        assert __version__ in version and "--wipe" in command
        assert hashlib.sha256((wiping.path / "spec.toml").read_bytes()).hexdigest() in spec


def test_each_function_has_its_contract(small):
    for name in ("ifma", "avx2", "c"):
        target = small.target(name)
        for function in (each for each in target["functions"] if "features" not in each):
            symbol = function["symbol"]
            contract = own = small.contract(symbol)
            if dispatch := function.get("dispatch"):
                assert own.startswith(f"/* {dispatch}, on this target.")
                contract = small.contract(dispatch).partition(" Stack: ")[0] + own
            assert all(word in contract for word in ("overlap", "alignment", "Stack: ", *target["features"]))
            assert ("Not constant time." if "vartime" in symbol else "Constant time.") in contract
            if name != "c":
                assert f"at most {function['stack']} bytes" in contract
                in_source = small.contract(symbol, target["source"])
                assert in_source.endswith(own.rpartition("on this target.")[2]) and "overlap" in in_source
    assert "little-endian words below p, holding x * 2^128" in small.contract("lg_small_fp_mul_mont_array")


def test_the_header_promises_no_function_that_only_some_schedules_give(small):
    assert "lg_small_fp_mul_mont_avx2_adx" in {each["symbol"] for each in small.target("avx2")["functions"]}
    assert not re.search(r"avx2.adx", (small.path / "small.h").read_text(), re.IGNORECASE)


def test_a_specs_text_stays_in_comments(small, run):
    for file in small.files("*.h", "*.S", "*.asm"):
        assert "INJECTED" in file.read_text() and file.read_text().isascii()
        tool = ("nasm", "-f", "elf64") if file.suffix == ".asm" else ("gcc", "-trigraphs", "-Wall", "-Werror")
        assert "INJECTED" not in run(*tool, "-E", file)


@pytest.mark.parametrize("targets", ["ifma,avx2", pytest.param(",".join(ARM), marks=pytest.mark.full)])
def test_the_bytes_are_the_same_under_any_hash_seed_and_path(run, tmp_path, snapshot, targets):
    for seed, out in (("1", "a"), ("2", "b c/d")):
        words = ("gen", SPEC, "--only", "many,deep", "--wipe", "--syntax", "nasm", "--no-run", "--out", out)
        run(sys.executable, "-m", "lanegen", *words, "--target", targets, PYTHONHASHSEED=seed)
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b c/d")


def test_editing_one_formula_leaves_the_other_functions_alone(small, generate, tmp_path):
    def functions(folder) -> dict[str, str]:
        text = "".join(file.read_text() for file in folder.files("*.S"))
        return dict(re.findall(r"(?ms)^LG_(?:EXPORT|ROUTINE)\((\w+)(.*?)\tLG_END", text))

    (tmp_path / "small.toml").write_text(SPEC.read_text().replace("3*n - I", "3*n*I + 12345"))
    before = functions(small)
    after = functions(generate("--only", ONLY, spec=tmp_path / "small.toml"))
    changed = [name for name in before if before[name] != after[name]]
    assert changed and all("many" in name for name in changed)


def test_each_routine_opens_with_what_it_computes_and_is_not_named_by_a_hash_alone(mixed):
    assert_captioned(mixed)


def test_so_does_each_shipped_routine(shipped):
    assert_captioned(shipped)


def assert_captioned(folder):
    for file in folder.files("*.S"):
        text = file.read_text()
        opened = re.findall(
            r"\n\n/\* (?!Takes \w+[,.])[^\n]*(?:\n \*.*)*\nLG_(?:ROUTINE|EXPORT)\((\w+)", text
        )
        assert opened and opened == re.findall(r"(?m)^LG_(?:ROUTINE|EXPORT)\((\w+)", text)
        assert not [name for name in opened if re.search(r"(inline_\w+|integer\d+)_[0-9a-f]{6}", name)]


def test_a_programs_code_shows_its_statements(mixed):
    for file in mixed.files("*.S"):
        body = re.search(r"(?s)LG_ROUTINE\(lg_small_program_deep_\w+\):(.*?)LG_END", file.read_text())[1]
        shown = [re.sub(r"\b_\d+", "_", text) for text in re.findall(r"/\* (.*) \*/", body)]
        assert shown[:4] == [
            "x, _ = decode(a, at=0)",
            "t[0] = x",
            "for _ in range(99)",
            "t[_ + 1] = t[_] + x",
        ]
        assert "_ = t[99] * t[50]" in shown and shown[-1] == "ok = not _"


def test_a_rounds_comment_stands_above_its_own_multiplications(generate, tmp_path):
    (tmp_path / "two.toml").write_text(TWO_PRODUCTS)
    text = (
        generate("--only", "two", "--target", "ifma", spec=tmp_path / "two.toml").files("*.S")[0].read_text()
    )
    kernel = re.search(r"(?s)LG_EXPORT\(lg_two_two_8x1_ifma.*?LG_END", text)[0]
    _, *parts = re.split(r"((?:\t/\*.*\n)+)", kernel)
    rounds = [re.findall(r"/\* (\w+ \d)", comments) for comments in parts[::2]]
    assert rounds == [["products 1", "reductions 1"], ["products 2", "reductions 2"]]
    assert all(code.count("vpmadd52") > 20 for code in parts[1::2])


def test_only_a_name_that_ends_in_vartime_loses_its_wiping_and_its_claim(lanegen):
    Path("names.toml").write_text(
        """format = 1
[fields]
fp = { modulus = "2^61 - 1" }
[programs.copy]
inputs = { a = "bytes[8]" }
outputs = { r = "bytes[8]" }
exports = { not_vartime_copy = "single", copy_vartime = "single" }
body = "encode_integer(r, decode_integer(a))"
"""
    )
    lanegen(
        "gen", "names.toml", "--only", "not_vartime_copy,copy_vartime", "--target", "avx2", "--no-run"
    ).ok()
    for target in read_manifest(Path("out/names"), BUILDERS).targets.values():
        wiping = [function.dispatch for function in target.functions if function.wipes]
        assert wiping == ["lg_names_not_vartime_copy"]
    assert Path("out/names/names.h").read_text().count("Not constant time.") == 1
