"""Where the limbs' scale is just past the words', `decode_mont` is a shift and a shrink."""

import pytest

SPEC = """
format = 1
[fields]
fp = { modulus = "%s" }
[programs.leave]
inputs = { a = "words[fp]" }
outputs = { r = "bytes[fp]", ok = "flag" }
exports = { leave = "single" }
body = '''
x, ok = decode_mont(a, fp)
encode(r, x)
'''
"""


@pytest.mark.full
@pytest.mark.parametrize(("target", "modulus"), [("avx2", "3^241 + 110"), ("ifma", "3^323 + 202")])
def test_any_words_decode_without_a_product(lanegen, tmp_path, target, modulus):
    (tmp_path / "t.toml").write_text(SPEC % modulus)
    lanegen("gen", "t.toml", "--only", "leave", "--target", target).ok()
    assert "scale_" not in (tmp_path / "out" / "t" / f"t_{target}.S").read_text()
    lanegen("prove", "out/t", "--no-run").ok()
