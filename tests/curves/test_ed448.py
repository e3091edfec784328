"""The manual's Ed448, whose columns fill 64 bits and whose encoding has spare bits."""

import re

import pytest

from lanegen.gen.limb.interval import Interval
from lanegen.gen.limb.number import folded
from lanegen.gen.spec.load import load_spec
from lanegen.gen.target import AVX2
from lanegen.harness.oracle import oracle_for

P = 2**448 - 2**224 - 1


@pytest.fixture
def ed448(checkout, tmp_path):
    (text,) = re.findall(r"(?s)```toml\n(format.*?)```", (checkout / "docs" / "curves.md").read_text())
    (tmp_path / "ed448.toml").write_text(text)
    return str(tmp_path / "ed448.toml")


def test_a_folded_column_past_64_bits_does_not_fit_however_narrow_its_range():
    rep = folded(AVX2, P, 28)
    assert rep.column_fits(Interval(0, 15 << 60))
    assert not rep.column_fits(Interval(2 << 60, 17 << 60))


def test_samples_are_below_p_and_have_an_x_or_none_as_named(ed448):
    oracle = oracle_for(load_spec(ed448), 0)
    for name, symbol in (("ed_sample", 1), ("ed_sample_no_x", P - 1)):
        for number in range(4):
            y = int.from_bytes(oracle.sample(name, number)[0], "little") % 2**455
            assert y < P and pow((1 - y * y) * (1 + 39081 * y * y), P // 2, P) == symbol


@pytest.mark.full
def test_it_lowers_for_avx2(lanegen, ed448):
    out = lanegen("show", ed448, "--target", "avx2", "--function", "ed_double_mul_vartime").ok().out
    assert "products 1" in out
