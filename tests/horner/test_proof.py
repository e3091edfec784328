"""The proof accepts the committed code, and no wrong or leaking version of it."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from random import Random

import pytest

from lanegen.harness.prove.folder import RESULTS, TIMING, Verdict, prove_folder

OPERATIONS = ["mac", "init", "update", "final"]


@pytest.fixture(scope="module")
def folder(generate, committed) -> Path:
    return generate(committed / "spec.toml", "--target", "avx2")


@pytest.fixture
def verdict(folder, tmp_path) -> Callable[..., Verdict]:
    """On `operation`, after `edit` has changed the text of `routine`."""

    def judge(routine: str, edit: Callable[[str], str], operation: str = "", claim: str = RESULTS) -> Verdict:
        copy = Path(shutil.copytree(folder, tmp_path / "copy", dirs_exist_ok=True))
        text = (copy / "h_avx2.S").read_text()
        body = re.search(rf"^LG_\w+\(lg_h_{routine}_avx2\b.*?\n(.*?\tret\n)", text, re.S | re.M)
        changed = edit(body[1])
        assert changed != body[1]
        (copy / "h_avx2.S").write_text(text[: body.start(1)] + changed + text[body.end(1) :])
        (found,) = prove_folder(copy, only=[operation or routine], claims=[claim], run=False)
        return found

    return judge


def once(pattern: str, replacement: str, after: str = "") -> Callable[[str], str]:
    def edit(text: str) -> str:
        start = text.index(after)
        return text[:start] + re.sub(pattern, replacement, text[start:], count=1)

    return edit


@pytest.mark.parametrize("target", ["avx2", pytest.param("ifma", marks=pytest.mark.full)])
def test_the_committed_functions_are_proved(committed, target):
    verdicts = prove_folder(committed, targets=[target], only=OPERATIONS, run=False)
    assert [(v.status, v.reason) for v in verdicts] == [("proved", "")] * 3 * len(OPERATIONS)


@pytest.mark.parametrize(
    ("routine", "edit", "reason"),
    [
        # These two carries are lost about once in 2^64 inputs.
        ("final", once(r"adc \$0,(%\w+)\n\tadc \$0,", r"adc $0,\1\n\tadd $0,", "A last"), "accumulator"),
        ("final", once(r"adc \$0,(%\w+)\n\tadc \$0,", r"adc $0,\1\n\tadd $0,", "The remainder"), "the tag"),
        ("final", once(r"add \$5,", "add $4,", "The remainder"), "the tag may differ"),
        ("init", once(r"\tand .*\n", ""), "the state's point"),
        ("init", once(r"movq \$0,", "movq $1,"), "the state's"),
        ("mac", once(r"(cmpq?) \$16,", r"\1 $15,", "A whole block"), "outside the message"),
        ("update", once(r"add \$1,", "add $2,", "Fill the"), ""),
    ],
)
def test_a_fault_in_words_is_not_proved(verdict, routine, edit, reason):
    found = verdict(routine, edit)
    assert found.status == "not proved" and reason in found.reason


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (once(r"cmp \$512,", "cmp $511,", "Depth 8"), "outside the message"),
        # Wrong only beyond a gigabyte.
        (
            once(
                r"(\tcmp \$512,(%\w+))",
                r"\tcmp $1073741824,\2\n\tjl 99f\n\tvmovdqu %ymm0,(%rsp)\n99:\n\1",
                "Depth 8",
            ),
            "",
        ),
    ],
)
@pytest.mark.full
def test_a_fault_in_lanes_is_not_proved(verdict, edit, reason):
    found = verdict("horner_lanes", edit, "mac")
    assert found.status == "not proved" and reason in found.reason


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("word_limits", lambda limits: [*limits[:-1], limits[-1] // 2]),
        ("word_limits", lambda limits: [2**64 - 1] * len(limits)),
        ("limb_limits", lambda limits: [limit // 4 for limit in limits]),
        ("blocks", lambda blocks: [0] * len(blocks)),
    ],
)
def test_the_manifest_is_not_trusted(folder, tmp_path, key, change):
    copy = Path(shutil.copytree(folder, tmp_path / "copy"))
    manifest = json.loads((copy / "manifest.json").read_text())
    (entry,) = (f for f in manifest["targets"]["avx2"]["functions"] if f["operation"] == "mac")
    entry[key] = change(entry[key])
    (copy / "manifest.json").write_text(json.dumps(manifest))
    (found,) = prove_folder(copy, only=["mac"], claims=[RESULTS], run=False)
    assert found.status == "not proved"


def test_a_lane_s_block_must_lie_within_its_group(lanegen, folder, tmp_path):
    copy = Path(shutil.copytree(folder, tmp_path / "copy"))
    manifest = json.loads((copy / "manifest.json").read_text())
    for entry in manifest["targets"]["avx2"]["functions"]:
        entry["blocks"] = [4] * 4
    (copy / "manifest.json").write_text(json.dumps(manifest))
    assert "blocks: must each be below" in lanegen("prove", copy, "--only", "update").refusal()


@pytest.mark.parametrize(
    ("leak", "reason"),
    [
        ("cmpq $0,(%rdi)\n\tje 1f\n1:", "a branch may depend on a secret"),
        ("mov (%rdi),%rax\n\tand $8,%rax\n\tmov (%rdi,%rax),%rax", "not a known number"),
        ("mov (%rdi),%rax\n\tdivq 8(%rdi)", "unknown instruction"),
    ],
)
def test_a_leak_is_not_proved(verdict, leak, reason):
    found = verdict("final", lambda text: text.replace("\tendbr64\n", f"\tendbr64\n\t{leak}\n"), claim=TIMING)
    assert found.status == "not proved" and reason in found.reason


@pytest.mark.full
@pytest.mark.parametrize(("routine", "operation", "count"), [("final", "", 25), ("horner_lanes", "mac", 5)])
def test_deleting_any_of_a_sample_of_arithmetic_is_not_proved(verdict, routine, operation, count):
    for number in Random(0).sample(range(10_000), count):

        def delete(text: str, number: int = number) -> str:
            lines = list(
                re.finditer(r"^\t(add|adc|shr|shl|mulx|imul|vpaddq|vpmul\w+|vps.lq) .*\n", text, re.M)
            )
            line = lines[number % len(lines)]
            return text[: line.start()] + text[line.end() :]

        assert verdict(routine, delete, operation).status == "not proved", number
