"""No two things that a spec generates get one name in C."""

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec

FIELD = 'format = 1\n[fields]\nfp = { modulus = "2^130 - 5" }\n'
POLYNOMIAL = """[polynomial]
block_bytes = 16
padding = 1
key_bytes = 16
point = { at = 0, bytes = 16 }
tag_bytes = 16
"""
PROGRAM = """[programs.main]
inputs = { a = "bytes[1]" }
outputs = { ok = "flag" }
body = "return True"
"""


@pytest.fixture
def exporting(tmp_path):
    def load(*names: str, more: str = ""):
        exports = ", ".join(f'{name} = "single"' for name in names)
        (tmp_path / "my.toml").write_text(f"{FIELD}{more}{PROGRAM}exports = {{ {exports} }}\n")
        return load_spec(str(tmp_path / "my.toml"))

    return load


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["f", "f_c"], "the program main already exports f_c"),
        (["f_rv64_ise57", "f"], "the program main already exports f_rv64_ise57"),
        (["fp_mul_array_avx2"], "the formula fp_mul already exports fp_mul_array_avx2"),
        (["fp_4x1_avx2_t"], "lanegen already exports fp_4x1_avx2_t"),
    ],
)
def test_an_export_cannot_end_like_a_targets_function_or_type(exporting, names, cause):
    with pytest.raises(UserError, match=f"programs.main.exports: {cause}"):
        exporting(*names)


@pytest.mark.parametrize("name", ["mac", "state", "update_ifma"])
def test_a_polynomial_keeps_its_names(exporting, name):
    assert name in exporting(name).programs["main"].exports
    with pytest.raises(UserError, match=f"already exports {name}"):
        exporting(name, more=POLYNOMIAL)
