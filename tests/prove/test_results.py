"""Right kernels are proved; wrong ones, and false contracts, are not."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random

import pytest

from lanegen.gen.spec.load import load_spec
from lanegen.harness.build import Builder
from lanegen.harness.cases import BUILDERS
from lanegen.harness.cases.elements import make_case, signature_of
from lanegen.harness.manifest import read_manifest
from lanegen.harness.prove.folder import CLAIMS, RESULTS, prove_folder
from lanegen.harness.runners import Runners
from lanegen.harness.samples import Sampler
from lanegen.harness.trial import run_cases

from ..targets import or_x86


def results(folder, name, run=False):
    (verdict,) = prove_folder(folder, only=[name], claims=[RESULTS], run=run)
    return verdict


def assert_all_proved(folder):
    verdicts = prove_folder(folder, run=False)
    assert {verdict.claim for verdict in verdicts} == set(CLAIMS)
    assert [verdict for verdict in verdicts if verdict.status != "proved"] == []


def test_a_generated_folder_is_proved(small):
    assert_all_proved(small)


@pytest.mark.full
@pytest.mark.parametrize(
    "words",
    [
        ("2^61 - 1", "--name", "t", "--wipe", "--syntax", "nasm"),
        ("2^521 - 1", "--name", "t", "--only", "fp_add"),
        ("2^255 - 19", "--name", "t", "--radix", "48", "--target", "ifma"),
        ("bls12-381", "--name", "t", "--only", "fp2_mul,fp12_cyclotomic_sqr,g1_mul"),
    ],
    ids=lambda words: words[0],
)
def test_other_primes_options_and_towers_are_proved(lanegen, tmp_path, words):
    lanegen("gen", *or_x86(words), "--no-run").ok()
    assert_all_proved(tmp_path / "out" / "t")


def test_a_top_limb_that_is_always_zero_need_not_be_read(lanegen, tmp_path):
    words = ("--name", "t", "--radix", "27", "--target", "avx2", "--only", "fp_mul_4x1", "--no-run")
    lanegen("gen", "2 * 3^66 + 41", *words).ok()
    assert_all_proved(tmp_path / "out" / "t")


def late_rounding(body):
    """Rounds a column up by 2^52 - 2, which loses a carry when its low bits are exactly 1."""
    rounding = re.search(r"\tvpaddq Z\d+,(Z\d+),\1\n(?=\tvpsrlq \$52,\1,\1\n)", body)
    one = f"\tvpsubq 9f(%rip){{1to8}},{rounding[1]},{rounding[1]}\n"
    return body[: rounding.end()] + one + body[rounding.end() :] + "9:\t.quad 1\n"


@pytest.mark.parametrize("count", [400, pytest.param(100_000, marks=pytest.mark.full)])
def test_a_lost_carry_that_random_inputs_miss_is_not_proved(edited, tmp_path, count):
    folder = edited("fp_mul_8x1_ifma", late_rounding)
    assert "may differ from the formula" in results(folder, "fp_mul_8x1_ifma").reason

    target = read_manifest(folder, BUILDERS).targets["ifma"]
    (function,) = (f for f in target.functions if "fp_mul_8x1" in f.symbol)
    signature = signature_of(load_spec(str(folder / "spec.toml"), name="t"), function)
    rng = Random(0)
    sampler = Sampler(signature, rng, 0)

    def uniform(storage):
        return (tuple(rng.randint(0, high // 2 * 2 - 2) for _, high in storage.contract.limb_bounds),)

    samples = [sampler.sample(uniform(storage) for _, storage in signature.inputs) for _ in range(count)]
    cases = [make_case("random", function, sampler, samples[i : i + 8]) for i in range(0, count, 8)]
    with ExitStack() as cleanup:
        runners = Runners(
            Builder(tmp_path, cleanup.enter_context(ThreadPoolExecutor(1))), cleanup, None, None
        )
        run_cases(function, cases, [("", runners.open(target, [folder / target.source], [function.symbol]))])


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        ("vdivpd %ymm0,%ymm0,%ymm0", "unknown instruction: `vdivpd"),
        ("vpaddq %zmm0,%zmm0,%zmm0{%k1}", "no mask or prefix"),
        ("vpaddq %zmm0,%zmm0,%zmm0", "it needs avx512f"),
        ("adcx %rax,%rax", "it needs adx"),
        ("vmovdqu 4096(%rsi),%ymm0", "outside a"),
        ("vmovdqu %ymm0,(%rsi)", "it writes to a"),
        ("vmovdqu (%rsi),%ymm0", "a is read after r"),
        ("mov %rsi,%rbx", "does not preserve rbx"),
        ("mov %rsi,(%rsp)", "return address is lost"),
        ("push %rsi; pop %rsi", "outside the stack"),
        ("and $-64,%rsi", "depends on where a buffer lies"),
        ("cmp %rsi,%rdi; je 9f; 9:", "not a known number"),
        ("vpxor %ymm0,%ymm0,%ymm0; vmovdqu %ymm0,32(%rdi)", "may differ from the formula"),
        ("vmovdqu %ymm15,(%rdi)", "data that nothing has set"),
        ("mov (%rdi),%rax; mov %rax,24(%rdi)", "coefficient 0 in lane 3"),
    ],
)
def test_nothing_is_skipped(edited, extra, reason):
    folder = edited("fp_add_4x1_avx2", lambda body: body.replace("\tvzeroupper", f"\t{extra}\n\tvzeroupper"))
    verdict = results(folder, "fp_add_4x1_avx2")
    assert verdict.status == "not proved" and reason in verdict.reason, verdict


def test_a_broadcast_of_32_bits_is_not_taken_for_one_of_64(edited):
    """This adds 2^32 to a limb, which the other reading would make 0."""
    extra = (
        "vpxorq %zmm30,%zmm30,%zmm30; vpaddd 9f(%rip){1to16},%zmm30,%zmm30;"
        "vpsubq 9f(%rip){1to8},%zmm30,%zmm30; vpaddq (%rdi),%zmm30,%zmm30; vmovdqu64 %zmm30,(%rdi)"
    )
    folder = edited(
        "fp_add_8x1_ifma",
        lambda body: body.replace("\tvzeroupper", f"\t{extra}\n\tvzeroupper") + "9:\t.quad 1\n",
    )
    assert "only a broadcast of 64 bits" in results(folder, "fp_add_8x1_ifma").reason


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda t: t["limb_bounds"][0].__setitem__(1, t["limb_bounds"][0][1] - 1), "limb 0 may reach"),
        (lambda t: t.update(value_bounds=["-0x1", hex(3**120 + 56)]), "its value may reach"),
        (lambda t: t.update(scale_bits=t["scale_bits"] + 1), "may differ from the formula"),
        (lambda t: t["limb_bounds"].__setitem__(0, [-1 << 32, 1 << 32]), "may differ from the formula"),
    ],
)
def test_a_contract_is_a_claim_to_check(small, tmp_path, change, reason):
    folder = shutil.copytree(small, tmp_path / "t")
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest["targets"]["avx2"]["types"]["lg_t_fp_4x1_avx2_t"])
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert reason in results(folder, "fp_mul_4x1_avx2").reason


def test_a_second_claim_about_a_symbol_does_not_share_the_first_one_s_proof(lanegen, small, tmp_path):
    folder = shutil.copytree(small, tmp_path / "t")
    manifest = json.loads((folder / "manifest.json").read_text())
    functions = manifest["targets"]["avx2"]["functions"]
    functions += [{**f, "formula": "fp_sub"} for f in functions if f["symbol"] == "lg_t_fp_add_array_avx2"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert "two of them have one symbol" in lanegen("prove", folder, "--only", "fp_add_array").refusal()


def test_the_command_succeeds_only_if_all_is_proved(lanegen, small, edited):
    assert lanegen("prove", small, "--only", "fp_mul_8x1").ok().out.splitlines() == [
        "t_ifma.S: results proved for 1 of 1 functions",
        "t_ifma.S: constant time proved for 1 of 1 functions",
        "t_ifma.S: calling conventions proved for 1 of 1 functions",
    ]
    folder = edited("fp_add_4x1_avx2", lambda body: body.replace("vpaddq", "vpsubq", 1))
    outcome = lanegen("prove", folder, "--only", "fp_add_4x1", "--no-run")
    assert outcome.status == 1 and "not proved: results of lg_t_fp_add_4x1_avx2" in outcome.out
    lanegen("prove", folder, "--only", "fp_add_4x1", "--claim", "time").ok()
    assert "no function has 'nothing'" in lanegen("prove", small, "--only", "nothing").refusal()
    assert "only assembly can be proved" in lanegen("prove", small, "--target", "c").refusal()


def test_wrong_code_is_shown_with_an_instruction_and_an_input_that_was_run(lanegen, edited):
    folder = edited("fp_mul_4x1_avx2", lambda body: body.replace("vpmuldq", "vpaddq", 1))
    outcome = lanegen("prove", folder, "--only", "fp_mul_4x1")
    assert outcome.status == 1
    assert re.match(r"wrong: results of lg_t_fp_mul_4x1_avx2: .*` at lg_t_fp_mul_4x1_avx2\+0x", outcome.out)
    assert "input a = " in outcome.out and "0 of 1 functions, 1 wrong" in outcome.out
