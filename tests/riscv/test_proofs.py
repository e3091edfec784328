"""Programs over the shared routines are proved, and not once a routine or a call of it is wrong."""

from pathlib import Path

import pytest

from ..lower.formulas import sampled

SPEC = """format = 1
fields.fp.modulus = "2^128 - 159"
[programs.f]
inputs = { a = "bytes[fp]" }
outputs = { r = "bytes[fp]", zero = "flag" }
exports = { f = "single" }
body = '''
x, _ = decode(a, fp)
encode(r, x * (x^2 - 3*x))
return x == 0
'''
"""
MUTATIONS = {
    "sum for difference": ("jal .Llg_mine_sub_", "jal .Llg_mine_add_"),
    "signed carry": ("sltu ", "slt "),
}


@pytest.mark.parametrize("mutation", sampled(list(MUTATIONS), 1))
def test_a_wiping_program_on_whole_words_is_proved_and_its_mutant_is_not(lanegen, tool, mutation):
    Path("mine.toml").write_text(SPEC)
    lanegen("gen", "mine.toml", "--target", "rv64", "--radix", 64, "--only", "f", "--wipe", "--no-run").ok()
    assert "results proved for 1 of 1" in lanegen("prove", "out/mine").ok().out
    source, (old, new) = Path("out/mine/mine_rv64.S"), MUTATIONS[mutation]
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))
    assert "results proved for 0 of 1" in lanegen("prove", "out/mine", "--no-run").out


@pytest.mark.parametrize(
    ("prime", "radix"),
    [("2^89 - 1", 57), ("2^80 - 65", 48)],
    ids=["a quotient digit that needs no mask", "a top byte that is full"],
)
def test_primes_with_limbs_of_all_ones_are_proved(lanegen, tool, prime, radix):
    Path("mine.toml").write_text(SPEC.replace("2^128 - 159", prime))
    lanegen("gen", "mine.toml", "--target", "rv64", "--radix", radix, "--only", "f", "--no-run").ok()
    lanegen("prove", "out/mine", "--claim", "results", "--no-run").ok()
