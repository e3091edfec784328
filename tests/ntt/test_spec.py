"""What a spec must say to get a transform, and the kernels that it then has."""

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec

from ..lower.formulas import sampled
from ..lower.oracle import check_plan, lower

GOLDILOCKS = "2^64 - 2^32 + 1"


@pytest.fixture
def changed(checkout, tmp_path):
    def load(*pairs, **options):
        text = (checkout / "examples" / "goldilocks.toml").read_text()
        for old, new in pairs:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "my.toml").write_text(text)
        return load_spec(str(tmp_path / "my.toml"), **options)

    return load


def test_the_manual_shows_the_example(checkout):
    assert (checkout / "examples" / "goldilocks.toml").read_text() in (
        checkout / "docs" / "ntt.md"
    ).read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("= 7", "= 4", "a square in fp, so it gives too few roots of unity; the least nonsquare is 7"),
        ("= 7", "= 0", "a square in fp"),
        ("fp_generator = 7", "", "fp_generator"),
        (GOLDILOCKS, "2^31 - 1", "1 modulo 64, and that of fp is 63"),
        ('["fp"]', '["fq"]', "fq"),
    ],
)
def test_an_unsuitable_field_or_generator_is_refused(changed, old, new, cause):
    with pytest.raises(UserError, match=cause) as raised:
        changed((old, new))
    assert "specs/lib" not in raised.value.file


@pytest.mark.parametrize("library", ["ntt", "batch-inv"])
def test_a_library_for_any_field_is_pointed_to_for_each(changed, library):
    with pytest.raises(UserError, match=r"use: .* needs FIELD; name it in the `use` of a \[for_each\]"):
        changed(("format = 1", f'format = 1\nuse = ["{library}"]'), ('use = ["ntt", "batch-inv"]', ""))


def test_an_extension_field_is_refused(changed):
    extension = '[fields]\nfp2 = { over = "fp", modulus = "u^2 - 7" }'
    with pytest.raises(UserError, match="expected a prime field"):
        changed(("[fields]", extension), ('["fp"]', '["fp2"]'), ('"ntt", ', ""))


def test_an_inversion_needs_no_roots_of_unity(changed):
    spec = changed((GOLDILOCKS, "2^255 - 19"), ('"ntt", ', ""), ("fp_generator = 7", ""))
    assert list(spec.procedure_exports) == ["fp_batch_inv", "fp_batch_inv_mont"]


PRIMES = [("2^31 - 2^27 + 1", 31), ("2^224 - 2^96 + 1", 11), (GOLDILOCKS, 7), ("193", 5), ("2^130 - 447", 5)]
CASES = [(*pair, target) for target in ("ifma", "avx2", "c", "rv64") for pair in PRIMES]


@pytest.mark.parametrize("case", sampled(CASES, 2))
def test_kernels_on_raw_words_keep_their_bounds(changed, case):
    prime, generator, target = case
    spec = changed((GOLDILOCKS, prime), ("= 7", f"= {generator}"), targets=[target])
    raw = [name for name, formula in spec.formulas.items() if formula.raw]
    assert len(raw) == 4
    check_plan(lower(spec, target, raw), trials=4)
