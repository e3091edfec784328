"""The functions on one element: right for any prime, on one carry flag, on two and on none."""

import json
from random import Random

import pytest

from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.limb.order import order
from lanegen.gen.lower.formulas.single import single_function, singles
from lanegen.gen.spec.load import load_spec
from lanegen.gen.target import AVX2, IFMA, PORTABLE
from lanegen.gen.unit.module import Module
from lanegen.harness.prove.folder import prove_folder

from ..targets import or_x86

P256 = "2^256 - 2^224 + 2^192 + 2^96 - 1"
# One word, a top word of 1, no spare bit, words that are 0, 1 or a power of two, and equal words.
SHAPES = ["65537", "2^64 - 59", "2^128 + 51", "2^224 - 2^96 + 1", P256, "2^448 - 2^224 - 1"]
LARGE = ["2^384 - 2^128 - 2^96 + 2^32 - 1", "2^521 - 1", "2^768 - 825", "2^1279 - 1"]
NAMES = ["fp_add", "fp_sub", "fp_mul_mont", "fp_sqr_mont"]
QUIET = "".join(f"[formulas.fp_{name}]\nlayouts = []\narrays = []\n" for name in ("add", "sub", "sqr", "inv"))
PROGRAM = """
[programs.twice]
inputs = {{ a = "bytes[fp]" }}
outputs = {{ r = "bytes[fp]" }}
exports = {{ {} = "single" }}
body = "x, _ = decode(a, fp)\\nencode(r, x + x)"
"""


def operand(rng, prime):
    words = [rng.choice((0, 1, 2**63, 2**64 - 1, 2**64 - 1, rng.getrandbits(64))) for _ in range(20)]
    edges = sum(word << 64 * i for i, word in enumerate(words)) % 2 ** prime.bit_length()
    return rng.choice((edges, edges, rng.randrange(prime), prime - 1, 0)) % prime


@pytest.mark.parametrize("target", [PORTABLE, AVX2, IFMA], ids=lambda target: f"{target.carry_flags} flags")
@pytest.mark.parametrize("modulus", [*SHAPES, *(pytest.param(m, marks=pytest.mark.full) for m in LARGE)])
def test_results_are_right_and_every_bound_holds(modulus, target):
    spec, rng = load_spec(modulus), Random(modulus)
    prime, size = spec.prime, 8 * spec.words
    unscale = pow(2, -8 * size, prime)
    module = Module(spec, target)
    functions = {s.name: order(single_function(module, s, s.name).function) for s in singles(spec)}
    assert list(functions) == NAMES
    for _ in range(8):
        a, b = operand(rng, prime), operand(rng, prime)
        for name, expected in zip(NAMES, (a + b, a - b, a * b * unscale, a * a * unscale), strict=True):
            x, y = (bytearray(value.to_bytes(size, "little")) for value in (a, b))
            Interpreter(1, functions).call(name, *(x, x, y)[: len(functions[name].parameters)])
            assert int.from_bytes(x, "little") == expected % prime, (name, a, b)


@pytest.fixture
def generate(lanegen, tmp_path):
    def make(modulus, text, *flags):
        (tmp_path / "t.toml").write_text(f'format = 1\n[fields]\nfp = {{ modulus = "{modulus}" }}\n{text}')
        lanegen("gen", "t.toml", *or_x86(flags)).ok()
        return tmp_path / "out" / "t"

    return make


def dispatched(folder, kind):
    functions = json.loads((folder / "manifest.json").read_text())["targets"]["c"]["functions"]
    return [entry["dispatch"].removeprefix("lg_t_") for entry in functions if entry["kind"] == kind]


@pytest.mark.parametrize(
    "modulus",
    [
        "2^224 - 2^96 + 1",
        *(pytest.param(m, marks=pytest.mark.full) for m in (*SHAPES[:3], *SHAPES[4:], *LARGE)),
    ],
)
def test_the_machine_code_passes_the_check_and_is_proved(generate, modulus):
    verdicts = prove_folder(generate(modulus, QUIET, "--only", ",".join(NAMES)))
    assert {verdict.status for verdict in verdicts} == {"proved"}
    assert {f"lg_t_{name}_{target}" for name in NAMES for target in ("avx2", "ifma")} <= {
        verdict.symbol for verdict in verdicts
    }


@pytest.mark.full
@pytest.mark.parametrize(
    ("old", "new"), [("\tadox", "\tadcx"), ("\tadc $0", "\tadd $0"), ("\tcmovc", "\tcmovnc")]
)
def test_a_lost_carry_is_not_proved(generate, old, new):
    folder = generate(P256, QUIET, "--only", "fp_mul_mont", "--target", "ifma", "--no-run")
    source = folder / "t_ifma.S"
    source.write_text(source.read_text().replace(old, new, 1))
    assert [verdict.status for verdict in prove_folder(folder, claims=["results"], run=False)] == [
        "not proved"
    ]


@pytest.mark.parametrize(
    ("taken", "lost"),
    [("fp_add", "fp_add"), pytest.param("fp_mul_mont_avx2", "fp_mul_mont", marks=pytest.mark.full)],
)
def test_a_spec_keeps_a_name_that_it_has_taken(generate, taken, lost):
    folder = generate("65537", QUIET + PROGRAM.format(taken), "--target", "avx2")
    assert dispatched(folder, "program") == [taken]
    assert dispatched(folder, "element") == [name for name in NAMES if name != lost]


def test_a_formula_that_means_something_else_gets_none(generate):
    text = '[formulas.fp_mul]\ninputs = { a = "fp", b = "fp" }\nbody = "return a * b + 1"\n'
    folder = generate("65537", QUIET + text, "--target", "c", "--no-run")
    assert dispatched(folder, "element") == ["fp_add", "fp_sub", "fp_sqr_mont"]


@pytest.mark.full
def test_adx_is_refused_where_it_is_not_asked_for(generate):
    folder = generate(P256, QUIET, "--only", "fp_mul_mont", "--target", "avx2", "--no-run")
    source = folder / "t_avx2.S"
    source.write_text(source.read_text().replace("\tadc %", "\tadcx %", 1))
    plain, variant = prove_folder(folder, claims=["results"], run=False)
    assert "it needs adx" in plain.reason
    assert (variant.symbol, variant.status) == ("lg_t_fp_mul_mont_avx2_adx", "proved")


@pytest.mark.full
def test_each_prime_field_has_its_own(generate):
    folder = generate("65537", 'fr = { modulus = "2^89 - 1" }\n' + QUIET, "--only", "fr_mul_mont,fp_mul_mont")
    assert dispatched(folder, "element") == ["fp_mul_mont", "fr_mul_mont"]
    assert {verdict.status for verdict in prove_folder(folder)} == {"proved"}
