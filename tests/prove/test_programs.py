"""Programs and arrays are proved for every count, and each kind of fault in them is found."""

import json
import re
import shutil
from pathlib import Path

import pytest

from lanegen.harness.prove.folder import RESULTS, TIMING, prove_folder

from ..targets import or_x86

SPEC = Path(__file__).with_name("programs.toml")


def reason(folder, name):
    (verdict,) = prove_folder(folder, only=[name], claims=[RESULTS], run=False)
    assert verdict.status == "not proved"
    return verdict.reason


def assert_all_proved(folder):
    verdicts = prove_folder(folder, run=False)
    assert [verdict for verdict in verdicts if verdict.status != "proved"] == []
    return verdicts


def first(pattern, replacement):
    return lambda body: re.sub(pattern, replacement, body, count=1)


def test_every_statement_is_proved_and_only_vartime_is_exempt_from_constant_time(programs):
    assert '"fused"' in (programs / "manifest.json").read_text()
    verdicts = assert_all_proved(programs)
    results, timed = ({v.symbol for v in verdicts if v.claim == claim} for claim in (RESULTS, TIMING))
    assert results - timed == {
        f"lg_t_{name}_vartime_{target}" for name in ("slide", "pick") for target in ("ifma", "avx2")
    }


@pytest.mark.full
@pytest.mark.parametrize(
    "words",
    [("--wipe", "--syntax", "nasm"), ("--target", "rv64"), ("--target", "rv64", "--radix", "27")],
    ids=str,
)
def test_programs_are_proved_with_other_options(lanegen, tmp_path, words):
    lanegen("gen", SPEC, "--name", "t", "--no-run", *or_x86(words)).ok()
    assert_all_proved(tmp_path / "out" / "t")


@pytest.mark.parametrize(
    ("routine", "function", "edit", "expected"),
    [
        ("program_power_across", "power", first(r"\tcall.*twist.*\n", ""), "argument 1 may not be"),
        ("program_power_across", "power", first(r"cmp \$4,", "cmp $5,"), "a branch on other values"),
        ("program_power_across", "power", first(r"\tjl (3b)", r"\tjne \1"), "the program has"),
        (
            "program_power_across",
            "power",
            first(r"(?<=call ).*twist.*", "R(to_rows28)"),
            "to_rows",
        ),
        ("program_power_across", "power", first(r"imul \$64,", "imul $32,"), "argument"),
        ("program_power_across", "power", first(r"\tvpand ", "\tvpor "), "may get the wrong value"),
        ("program_power_each", "power_batch", first(r"mov \$20,", "mov $10,"), "decode_big_sliced"),
        ("power_batch__unwiped", "power_batch", first(r"add \$80,", "add $60,"), "argument 1 may not be `r`"),
        ("repeat_bytes", "power_batch", first(r"\tjl ", "\tjge "), "of the copy may be wrong"),
        ("power_batch__unwiped", "power_batch", first(r"and \$3,", "and $1,"), "the program has"),
        (
            "power_batch__unwiped",
            "power_batch",
            first(r"\tvpand.*\n(?=.*\n\tmov \(%rsp\),%rax)", ""),
            "another value",
        ),
        ("program_squares_across", "squares", first(r"mov \$3,", "mov $4,"), "the program's number"),
        ("program_group_across", "squares", first(r"(?=\tcall)", "\tmov %rax,(%rdx)\n"), "does not touch"),
        ("program_twins_across", "twins", first(r"(?=\tcall.*encode)", "\tmovq $0,(%rsp)\n"), "wrong value"),
        ("program_twins_across", "twins", first(r"(?=\tret)", "\tmov %rdi,%r12\n"), "does not preserve r12"),
        ("program_slide_across", "slide_vartime", first(r"imul \$8,", "imul $16,"), "reads a table"),
        ("program_pick_each", "pick_vartime", first(r"imul \$(\d+),", r"imul $1\1,"), "reads a table"),
        ("program_pick_each", "pick_vartime", first(r"cmp \$32,", "cmp $24,"), "not wholly written"),
        ("fp_add_array__unwiped", "fp_add_array", first(r"and \$3,", "and $1,"), "the program has"),
        (
            "fp_add_array__unwiped",
            "fp_add_array",
            first(r"shr \$2,", "shr $2,%r8\n\tmovzx %r8w,%r8d #"),
            "the program has",
        ),
    ],
)
def test_a_fault_in_the_code_that_steers_is_found(edited, programs, routine, function, edit, expected):
    assert expected in reason(edited(f"{routine}_avx2", edit, programs), f"{function}_avx2")


def test_a_wrong_entry_in_a_table_is_found(programs, tmp_path):
    folder = shutil.copytree(programs, tmp_path / "t")
    source = folder / "t_avx2.S"
    source.write_text(
        re.sub(r"(?m)^(LG_CONSTANT\(precomputed\w+, 8\): .*),0x\w+$", r"\1,0x5", source.read_text())
    )
    assert "may not be" in reason(folder, "slide_vartime_avx2")


def shifted_place(target):
    target["subroutines"]["lg_t_program_twins_across_avx2"]["places"]["y"] += 32


def swapped_outputs(target):
    next(entry for entry in target["subroutines"].values() if entry["kind"] == "fused")["outputs"].reverse()


def wider_operands(target):
    for entry in target["subroutines"].values():
        if entry["kind"] == "product":
            target["types"][entry["types"][1]]["limb_bounds"] = [[-1 << 31, (1 << 31) - 1]]
            entry["wraps"] = False


def narrower_operands(target):
    for entry in target["subroutines"].values():
        if entry["kind"] == "sum" and target["types"][entry["types"][1]]["limbs"] > 3:
            target["types"][entry["types"][1]]["limb_bounds"] = [[-1 << 40, 1 << 40]]


def less_stack(target):
    next(entry for entry in target["functions"] if "twins" in entry["symbol"])["stack"] -= 64


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (shifted_place, "may not be `y`"),
        (swapped_outputs, "argument 1 may not be"),
        (wider_operands, "products_rows"),
        (narrower_operands, "an operand of a round: limb 0 may reach"),
        (less_stack, "outside the stack"),
        (lambda target: target.pop("subroutines"), "generate the folder again"),
    ],
)
def test_a_subroutine_s_contract_is_a_claim_to_check(programs, tmp_path, change, expected):
    folder = shutil.copytree(programs, tmp_path / "t")
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest["targets"]["avx2"])
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert expected in reason(folder, "twins_avx2")


def test_a_damaged_contract_is_refused_by_its_key(lanegen, programs, tmp_path):
    folder = shutil.copytree(programs, tmp_path / "t")
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"storage":"rows', '"storage":"other', 1))
    assert ".storage: must be one of" in lanegen("prove", folder, "--only", "twins").refusal()


def test_a_wrong_program_is_shown_with_an_input_that_was_run(lanegen, edited, programs):
    folder = edited("program_twins_across_avx2", first(r"cmp \$5,", "cmp $4,"), programs)
    outcome = lanegen("prove", folder, "--only", "twins_avx2")
    assert outcome.status == 1 and outcome.out.startswith("wrong: results of lg_t_twins_avx2: ")
    assert "at lg_t_program_twins_across_avx2+0x" in outcome.out


def test_the_time_of_a_vartime_function_alone_is_refused(lanegen, programs):
    outcome = lanegen("prove", programs, "--only", "slide_vartime", "--claim", "time")
    assert "does not claim constant time" in outcome.refusal()
