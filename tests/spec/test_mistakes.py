"""The mistakes of someone who writes a first spec, and what each is told."""

from pathlib import Path

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec

EDWARDS = """use = ["edwards-plus"]
[fields]
fp = { modulus = 103 }
[constants]
ed_scalar_bits = 16
"""
PAIRING = """use = ["bls12", "twist-d"]
[constants]
z = "0x8508c00000000001"
b = 1
xi = "u"
[fields]
fp2 = { over = "fp", modulus = "u^2 + 5" }
"""


def refusal(load, text, **options):
    with pytest.raises(UserError) as caught:
        load(text, **options)
    assert caught.value.file.endswith("mine.toml") or options
    return caught.value


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (EDWARDS + "ed_d = -1\ned_window = 0", "constants.ed_window"),
        (EDWARDS + "ed_d = -1\ned_window = 20", "constants.ed_window"),
        (EDWARDS + "ed_d = 4", "constants.ed_d, fields.fp"),
        (PAIRING.replace("0001", "0003"), "constants.z"),
        (PAIRING.replace('"u"', '"u^2"'), "constants.xi"),
    ],
)
def test_a_value_that_a_library_cannot_use_is_named_by_the_specs_key(load, text, key):
    error = refusal(load, text)
    assert error.key == key and error.cause.startswith("does not suit lanegen's specs/lib/")


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        (EDWARDS, "needs 'ed_d', which the spec does not define"),
        (PAIRING.replace("z =", "x ="), "needs 'z', which the spec does not define"),
        (PAIRING.replace(', "twist-d"', ""), "one of these libraries does: twist-d, twist-m"),
    ],
)
def test_what_a_library_needs_is_named(load, text, ending):
    assert refusal(load, text).cause.endswith(ending)


def test_a_misspelt_setting_is_refused_unless_something_reads_it(load):
    text = EDWARDS + "ed_d = -1\ned_windows = 4\n"
    error = refusal(load, text)
    assert (error.key, error.cause) == (
        "constants.ed_windows",
        "nothing uses this; did you mean 'ed_window'?",
    )
    assert "ed_multiple" in load(text + 'ed_window = "ed_windows"\nspare = 1').programs
    assert "ed_multiple" in load(text + 'ed_window = "ed_windows² - 12"').programs


def test_a_library_of_ones_own_in_specs_lib_is_blamed_itself(lanegen):
    Path("specs/lib").mkdir(parents=True)
    Path("specs/lib/mine.toml").write_text('format = 1\n[formulas.f]\ninputs.a = "fp"\nbody = "return bb"')
    Path("specs/k.toml").write_text('format = 1\nuse = ["lib/mine.toml"]\nfields.fp.modulus = 101')
    assert lanegen("show", "specs/k.toml").refusal().startswith("lanegen: specs/lib/mine.toml: formulas.f")


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ('prime = "103"', 'the prime goes under [fields], as fp = { modulus = "..." }'),
        ('[constants]\nz = 5\nuse = ["bn"]', "move this line above the first [table]"),
        ("[fields]\nfp = { modulus = 2^127 - 1 }", "an expression goes in quotes"),
        ('[formulas.f]\ninputs.a = "fp"\nbody = "if a: return a"', "only a program has loops and branches"),
    ],
)
def test_a_line_in_the_wrong_place_or_form_is_told_the_right_one(load, text, ending):
    assert refusal(load, text).cause.endswith(ending)


@pytest.mark.parametrize(("typed", "meant"), [("avx512", "ifma"), ("arm64", "aarch64"), ("amd64", "avx2")])
def test_another_name_for_a_target_is_pointed_to_ours(load, typed, meant):
    cause = refusal(load, "", targets=[typed]).cause
    assert meant in cause and "rv64" not in cause


def test_a_file_named_without_its_ending_is_suggested(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").touch()
    with pytest.raises(UserError, match=r"mine\.toml"):
        load_spec("mine")
