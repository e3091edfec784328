"""An extension is data: what it declares is read with care, and used by its meaning alone."""

import tomllib
from pathlib import Path

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec

from ..lower.formulas import load

HEAD = 'format = 1\nfields.fp.modulus = "2^255 - 19"\n[extensions.rv64-mine]\n'


def declared(*meanings, latency=3):
    return HEAD + "".join(
        f'op{i} = {{ opcode = 0x0b, funct3 = {i}, funct2 = 0, latency = {latency}, meaning = "{meaning}" }}\n'
        for i, meaning in enumerate(meanings)
    )


def multiplication(built, text, radix=None):
    made = built(load(text, targets=["rv64-mine"], radix=radix), "rv64-mine", "fp_mul_1x1")
    used = {i.custom.name for i in made.code["fp_mul_1x1"].instructions if i.custom}
    return used, made.costs.counts("fp_mul_1x1")["cycles"]


def test_the_example_for_radix_56_runs_and_shows_cycles_with_and_without(lanegen, tool, checkout):
    outcome = lanegen("gen", checkout / "examples" / "radix56.toml", "--only", "fp_mul_1x1").ok()
    assert outcome.out.count("under qemu-riscv64") == 2

    def cycles(target):
        schedule = tomllib.loads(Path(f"out/radix56/schedules/{target}.toml").read_text())
        assert schedule["kernels"]["field"]["radix"] == "56"
        return schedule["kernels"]["fp_mul_1x1"]["counts"]["cycles"]

    assert cycles("rv64-ise56") < 0.6 * cycles("rv64")


def test_operands_may_stand_in_any_order_and_spelling(built):
    usual = multiplication(built, declared("a*b % 2^51 + c", "(a*b >> 51) + c"))
    assert usual[0] == {"op0", "op1"}
    assert multiplication(built, declared("a + (c*b) % 2^51", "b + a*c // 2^51")) == usual


def test_the_declared_latency_is_the_models(built):
    quick, slow = (declared("a*b + c", "(c + a*b) >> 64", latency=latency) for latency in (1, 9))
    assert multiplication(built, quick)[1] < multiplication(built, slow)[1]


@pytest.mark.parametrize(
    ("meaning", "radix"),
    [
        ("(a*b + c) >> 63", 64),
        ("(signed(a)*b + c) >> 64", 64),
        ("((a*b + c) % 2^64) >> 64", 64),
        ("a*b + c + 1", 64),
        ("a*a + c", 64),
        ("a*b % 2^50 + c", 51),
        ("(a*b + c) >> 51", 51),
    ],
)
def test_a_meaning_that_is_nearly_right_goes_unused(built, meaning, radix):
    assert multiplication(built, declared(meaning), radix)[0] == set()


def test_the_resolved_spec_holds_the_chosen_extension_and_no_other():
    spec = load_spec("101", targets=["rv64", "rv64-ise57"])
    assert list(tomllib.loads(spec.resolved)["extensions"]) == ["rv64-ise57"]
    assert load(spec.resolved).extensions == spec.extensions


GOOD = declared("a*b + c")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD.replace("rv64-mine", "mine"), "such as rv64-mine"),
        (GOOD.replace("0x0b", "0x33"), "op0.opcode: the custom opcodes are"),
        (GOOD.replace("funct2 = 0", "funct2 = 4"), "funct2: expected a number from 0 to 3"),
        (GOOD.replace("funct2 = 0,", ""), "give funct2 .* or funct7"),
        (GOOD.replace("funct2", "funct7"), "unknown operand 'c'"),
        (GOOD.replace("funct2 = 0", "funct7 = 1, immediate_bits = 6"), "must be 0"),
        (GOOD.replace("latency = 3,", ""), "latency: this key is missing"),
        (GOOD.replace("op0", '"op(x)"'), "cannot be a name"),
        (declared("a", "b").replace("funct3 = 1", "funct3 = 0"), "overlaps that of op0"),
        (HEAD, "1 to 32 instructions"),
        (declared("a << b"), "a shift or an exponent is imm"),
        (declared("2^999"), "a shift or an exponent is imm"),
        (declared("a % 3"), "cannot read 'a % 3'"),
        (declared("exit(1)"), "cannot read"),
        (declared("a = 1"), "expected one expression"),
        (declared(" + ".join("a" * 99)), "more than 64 parts"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_key(text, cause):
    with pytest.raises(UserError, match=cause):
        load(text)
