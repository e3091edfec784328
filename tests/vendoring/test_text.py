"""Banners, contracts, and bytes that do not depend on where they were made."""

import hashlib
import re
import sys
from pathlib import Path

from lanegen import __version__

SPEC = Path(__file__).with_name("small.toml")


def test_each_file_opens_with_its_origin(wiping):
    for file in wiping.files("*.h", "*.c", "*.S", "*.asm"):
        license_, version, command, spec = file.read_text().splitlines()[:4]
        assert license_.endswith("SPDX-License-Identifier: MIT OR Apache-2.0")
        assert __version__ in version and "--wipe" in command
        assert hashlib.sha256((wiping.path / "spec.toml").read_bytes()).hexdigest() in spec


def test_each_function_has_its_contract(small):
    for name in ("ifma", "avx2", "c"):
        target = small.target(name)
        for function in target["functions"]:
            symbol = function["symbol"]
            contract = small.contract(symbol)
            assert all(word in contract for word in ("overlap", "alignment", "Stack: ", *target["features"]))
            assert ("Not constant time." if "vartime" in symbol else "Constant time.") in contract
            if name != "c":
                assert f"at most {function['stack']} bytes" in contract
                assert contract == small.contract(symbol, target["source"])
    assert "little-endian words below p, holding x * 2^128" in small.contract("lg_small_fp_mul_mont_array")


def test_a_specs_text_stays_in_comments(small, run):
    for file in small.files("*.h", "*.S", "*.asm"):
        assert "INJECTED" in file.read_text() and file.read_text().isascii()
        tool = ("nasm", "-f", "elf64") if file.suffix == ".asm" else ("gcc", "-trigraphs", "-Wall", "-Werror")
        assert "INJECTED" not in run(*tool, "-E", file)


def test_the_bytes_are_the_same_under_any_hash_seed_and_path(run, tmp_path, snapshot):
    for seed, out in (("1", "a"), ("2", "b c/d")):
        words = ("gen", SPEC, "--only", "many,deep", "--wipe", "--syntax", "nasm", "--no-run", "--out", out)
        run(sys.executable, "-m", "lanegen", *words, PYTHONHASHSEED=seed)
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b c/d")


def test_editing_one_formula_leaves_the_other_functions_alone(small, generate, tmp_path):
    def functions(folder) -> dict[str, str]:
        text = "".join(file.read_text() for file in folder.files("*.S"))
        return dict(re.findall(r"(?ms)^LG_(?:EXPORT|ROUTINE)\((\w+)(.*?)\tLG_END", text))

    (tmp_path / "small.toml").write_text(SPEC.read_text().replace("3*n - I", "3*n*I + 12345"))
    before = functions(small)
    after = functions(
        generate("--only", "fp_mul,many,deep,deep_batch,squares_vartime", spec=tmp_path / "small.toml")
    )
    changed = [name for name in before if before[name] != after[name]]
    assert changed and all("many" in name for name in changed)
