"""A wrong key, binding or known answer gets one line that names the file, the key and the cause."""

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.place import Place
from lanegen.gen.spec.procedures.answers import keys_of
from lanegen.gen.spec.procedures.model import Export, Parameter
from lanegen.gen.spec.procedures.read import MAX_PROCEDURES

INVERT, BOUND = 'template = "batch_inv"', 'from_uniform = "spread"'
INTERNAL = 'internal = { spread = "single" }'
NTT = '[constants]\nfp_generator = 31\n[for_each]\nFIELD = ["fp"]\nuse = ["ntt"]'


@pytest.fixture
def refusal(lanegen, changed):
    def line(*texts, more=""):
        return lanegen("gen", changed(*texts, more=more), "--target", "c", "--no-run").refusal()

    return line


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (INVERT, "", "invert.template: this key is missing"),
        (INVERT, "template = 3", "invert.template: expected text in quotes"),
        (INVERT, 'template = "batch_inf"', "invert.template: unknown template 'batch_inf'; did you mean"),
        (INVERT, 'template = "sha256"', "invert.template: unknown template"),
        (INVERT, 'template = "../keys"', "invert.template: unknown template"),
        (INVERT, INVERT + '\nmull = "fp_mul"', "invert: unknown key 'mull'; did you mean 'mul'"),
        (INVERT, INVERT + '\nfield = "fr"', "invert.field: unknown field 'fr'"),
        (INVERT, INVERT + '\nfield = "fp2"', "invert.field: expected a prime field"),
        (INVERT, INVERT + "\nmul = 7", "invert.mul: expected text in quotes"),
        (INVERT, INVERT + '\nmul = "spread"', "invert.mul: unknown formula 'spread'"),
        (
            INVERT,
            INVERT + '\nmul = "fp_sqr"',
            "invert.mul: fp_sqr does not fit: expected a formula that takes",
        ),
        (INVERT, INVERT + '\nmul = "fq_mul"', "invert.mul: fq_mul does not fit"),
        (
            INVERT,
            'template = "ntt"\ngenerator = 31',
            "invert.two: this key is missing, and there is no formula",
        ),
        ("procedures.invert", "procedures.Invert", "Invert: 'Invert' cannot be a name"),
        ("[procedures.invert]\n" + INVERT, "[procedures]\ninvert = 1", "invert: expected a table"),
        (BOUND, "", "hash.from_uniform: this key is missing"),
        (BOUND, 'from_unifrom = "spread"', "hash.from_uniform: this key is missing; is 'from_unifrom' a"),
        (BOUND, 'from_uniform = "fq_mul"', "hash.from_uniform: unknown export of a program 'fq_mul'"),
        ("bytes[64]", "bytes[65]", "hash.from_uniform: spread does not fit: expected a single export that"),
        (INTERNAL, INTERNAL.replace("single", "batch"), "hash.from_uniform: spread does not fit"),
        ('field = "fq"', 'field = "fp"', "hash.field: two elements need 40 uniform bytes"),
        ("spread", "spread_vartime", "hash: hash is constant-time, so it cannot call spread_vartime"),
    ],
)
def test_a_bad_key_or_binding(refusal, old, new, error):
    assert f"my.toml: procedures.{error}" in refusal(old, new)


@pytest.mark.parametrize("name", ["spread", "invert_mont", "selftest", "supports", "fp_mul_array"])
def test_a_name_that_is_taken(refusal, name):
    assert f"my.toml: procedures.{name}: " in refusal("procedures.hash", f"procedures.{name}")


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ("absent", "unknown procedure 'absent'"),
        ("invert", "invert must have the template hash_to_curve"),
        ("sig", "procedures cannot be recursive"),
    ],
)
def test_a_bad_link(refusal, link, cause):
    more = f'[procedures.sig]\ntemplate = "bls_signatures"\nhash = "{link}"'
    assert f"my.toml: procedures.sig.hash: {cause}" in refusal(more=more)


@pytest.mark.parametrize("value", ["true", "1.5", '"absent"', '"1 +"', "[31]"])
def test_a_bad_integer(refusal, value):
    more = f'[procedures.t]\ntemplate = "ntt"\ngenerator = {value}'
    line = refusal(more=more)
    assert "my.toml: procedures.t.generator: " in line and "expected text" not in line


def test_too_many_procedures(refusal):
    more = "\n".join(
        f'[procedures.h{i}]\ntemplate = "hash_to_curve"\nfield = "fq"\n{BOUND}' for i in range(MAX_PROCEDURES)
    )
    assert f"more than {MAX_PROCEDURES} procedures" in refusal(more=more)


@pytest.mark.parametrize(
    ("name", "keys", "error"),
    [
        ("invert_mont", 'a = "00"', "x.r: this key is missing"),
        ("invert_mont", 'a = ""\nr = ""\nn = 0', "x: unknown key 'n'"),
        ("invert_mont", 'a = "000000000000000000"\nr = ""', "x.a: expected 0 bytes, but this has 9"),
        ("invert_mont", 'a = ""\nr = "000000"', "x.r: expected 0 bytes, but this has 3"),
        ("hash", 'msg = ""\ndst = ""\np = "00"\nreturns = 1', "x.p: expected 32 bytes"),
        ("hash", 'msg = ""\ndst = ""\np = "00"', "x.returns: this key is missing"),
        ("fp_ntt", 'a = ""', "fp_ntt cannot have known answers, for its parameter a"),
        ("fp_ntt_work_size", "log_n = 3", "cannot have known answers, for its parameter log_n"),
    ],
)
def test_a_malformed_answer(refusal, name, keys, error):
    line = refusal(more=f"{NTT}\n[answers.{name}.x]\n{keys}")
    assert f"my.toml: answers.{name}" in line and error in line


def test_an_answer_cannot_state_a_buffer_that_a_function_sizes():
    table = Parameter("table", "in", sized_by="table_size")
    with pytest.raises(UserError, match="for its parameter table"):
        keys_of(Export("f", "f", "", (table,)), Place("my.toml"))
