"""A shared round of squares has one operand, and its columns must still be those of a product."""

import re

import pytest

from lanegen.harness.prove.folder import RESULTS, prove_folder

SPEC = """
format = 1
[fields]
fp = { modulus = "2^224 - 2^96 + 1" }
[targets]
avx2 = {}
ifma = {}
[programs.cross]
inputs = { a = "bytes[2 * fp]" }
outputs = { r = "bytes[fp]" }
exports = { cross = "batch" }
body = '''
x, y, _ = decode(a, fp, fp)
encode(r, (x + y)^2 - x^2 + x*y)
'''
"""


@pytest.mark.full
@pytest.mark.parametrize(
    ("target", "right", "wrong"), [("avx2", "vpaddq", "vpsubq"), ("ifma", "52luq", "52huq")]
)
def test_squares_are_proved_and_a_wrong_one_is_not(lanegen, edited, tmp_path, target, right, wrong):
    (tmp_path / "t.toml").write_text(SPEC)
    lanegen("gen", "t.toml", "--only", "cross", "--target", target, "--no-run").ok()
    folder = tmp_path / "out" / "t"
    (routine,) = set(re.findall(r"\bsquares_\w+?(?=\))", (folder / f"t_{target}.S").read_text()))

    def status(folder):
        (verdict,) = prove_folder(folder, only=[f"cross_{target}"], claims=[RESULTS], run=False)
        return verdict.status

    assert status(folder) == "proved"
    changed = edited(f"{routine}_{target}", lambda body: body.replace(right, wrong, 1), folder)
    assert status(changed) == "not proved"
