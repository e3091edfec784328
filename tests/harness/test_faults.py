"""Faults planted in emitted code are caught, by the CPU at hand and by Bochs.

Each test edits a copy of a generated folder. An edit that finds nothing to change fails its test.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path

import pytest

from lanegen.harness.cases import BUILDERS
from lanegen.harness.check import check_folder
from lanegen.harness.errors import CheckFailure

CopyWith = Callable[..., Path]
REGISTER = r"\b[YZ]\d+"
PRIME = 3**120 + 56  # That of the `generated` fixture.
LANES = {"avx2": 4, "ifma": 8}

ways = pytest.mark.parametrize(
    ("target", "runner"),
    [
        ("avx2", "auto"),
        ("ifma", "bochs"),
        pytest.param("avx2", "bochs", marks=pytest.mark.full),
        pytest.param("ifma", "auto", marks=pytest.mark.full),
    ],
)


def sites(file: Path, label: str, pattern: str) -> list[re.Match[str]]:
    """The matches from the function's label to its first `ret`."""
    text = file.read_text()
    start = re.search(rf"^LG_(EXPORT|ROUTINE)[( ]lg_t_{label}\b.*$", text, re.MULTILINE)
    assert start, f"{file.name} has no {label}"
    found = list(re.compile(pattern).finditer(text, start.end(), text.index("\tret\n", start.end()) + 5))
    assert found, f"{label} has nothing like {pattern}"
    return found


def plant(file: Path, site: re.Match[str], replacement: str) -> None:
    file.write_text(site.string[: site.start()] + site.expand(replacement) + site.string[site.end() :])


def failure(folder: Path, target: str, runner: str = "auto") -> str:
    with pytest.raises(CheckFailure) as caught:
        check_folder(folder, targets=[target], runner=runner)
    return str(caught.value)


ENTRY, EXIT = r"\tendbr64\n", r"\tret\n"
WRONG = r"r in lane \d+ (is wrong|has limb|sums to|has copies)"
# The function, with LANES for the target's; the last thing in it to replace; its replacement; the verdict.
FAULTS = {
    "dropped carry": (
        "fp_mul_LANESx1",
        rf"vpsr[la]q \$\d+,{REGISTER},({REGISTER})",
        r"vpsubq \1,\1,\1",
        WRONG,
    ),
    "swapped operands": ("fp_sub_LANESx1", ENTRY, r"\txchg %rsi,%rdx\n", "is wrong"),
    "wrong shift": ("fp_mul_LANESx1", r"(vpsr[la]q \$\d+),", r"\1-1,", WRONG),
    "wrong constant": ("fp_mul_LANESx1", r"(K\(p1_\w+\))", r"1+\1", WRONG),
    "wrong shuffle": ("fp_pack_LANESx1", r"vpunpckhqdq", "vpunpcklqdq", "is wrong"),
    "lost store": ("fp_add_LANESx1", rf"vmovdq\w+ {REGISTER},\d*\(%rdi\)", "", WRONG),
    "aligned store": ("fp_add_LANESx1", rf"vmovdqu(\d* {REGISTER},\d*\(%rdi\))", r"vmovdqa\1", "crashed"),
    "read before a buffer": ("fp_add_LANESx1", ENTRY, r"\tmov -1(%rsi),%al\n", "crashed"),
    "write where there is no guard page": (
        "fp_add_LANESx1",
        ENTRY,
        r"\ttest $4095,%edi; jz 1f; notb -1(%rdi); 1:\n",
        "outside its buffer r",
    ),
    "read past an array of 13": (
        "fp_add_array",
        ENTRY,
        r"\tcmp $13,%rcx; jne 99f; mov 13*24(%rsi),%al; 99:\n",
        r"(?s)crashed.*n = 13",
    ),
    "read of an empty array": ("fp_add_array", ENTRY, r"\tmov (%rsi),%al\n", r"(?s)crashed.*n = 0"),
    "changed input": ("fp_add_LANESx1", EXIT, r"\tnotb (%rdx); ret\n", "changed its input b"),
    "early store": ("fp_add_LANESx1", ENTRY, r"\tmovq $0,(%rdi)\n", "case: one buffer for r and a"),
    "clobbered register": ("fp_add_array", EXIT, r"\tinc %r13; ret\n", "did not preserve r13"),
    "deep stack": ("fp_add_LANESx1", ENTRY, r"\tmovq $0,-500000(%rsp)\n", "used 500008 bytes of stack"),
}


@ways
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(copy_with: CopyWith, fault: str, target: str, runner: str) -> None:
    name, pattern, replacement, verdict = FAULTS[fault]
    label = f"{name.replace('LANES', str(LANES[target]))}_{target}"
    folder = copy_with(label)
    file = folder / f"t_{target}.S"
    plant(file, sites(file, label, pattern)[-1], replacement)
    text = failure(folder, target, runner)
    assert text.startswith(f"lg_t_{label} (t_{target}.S, ")
    assert re.search(verdict, text), text


def test_a_failure_gives_the_lane_and_its_values_and_repeats(copy_with: CopyWith) -> None:
    folder = copy_with("fp_add_array_avx2")
    file = folder / "t_avx2.S"
    # Adds 1 to the first operand's element 5, and takes it away again afterwards.
    body = "push %rsi; incq 5*24(%rsi); call 1f; pop %rsi; decq 5*24(%rsi); ret; 1:"
    plant(file, sites(file, "fp_add_array_avx2", ENTRY)[0], rf"\tcmp $6,%rcx; jb 1f; {body}\n")
    edit_manifest(folder, lambda target: target["functions"][0].update(stack=10000))
    text = failure(folder, "avx2")
    assert "r in lane 5 is wrong" in text
    a, b, expected, actual = (int(value, 16) for value in re.findall(r" = (0x\w+)", text))
    assert (expected, actual) == ((a + b) % PRIME, (a + b + 1) % PRIME)
    assert failure(folder, "avx2") == text


@ways
def test_a_fault_in_the_nasm_file_alone_is_caught(copy_with: CopyWith, target: str, runner: str) -> None:
    label = f"fp_mul_{LANES[target]}x1_{target}"
    folder = copy_with(label, nasm=True)
    file = folder / f"t_{target}.asm"
    plant(file, sites(file, label, "vpaddq")[-1], "vpsubq")
    assert failure(folder, target, runner).startswith(f"lg_t_{label} (t_{target}.asm, ")


def test_a_fault_in_dispatch_alone_is_caught(copy_with: CopyWith) -> None:
    folder = copy_with("fp_sub_array_c")
    source = folder / "t.c"
    text, count = re.subn(r"(lg_t_fp_sub_array_\w+)\(r, a, b, n\)", r"\1(r, b, a, n)", source.read_text())
    assert count
    source.write_text(text)
    assert failure(folder, "c").startswith("lg_t_fp_sub_array (t.c, natively): r in lane 0 is wrong")


def test_code_that_does_not_assemble_is_a_failure(copy_with: CopyWith) -> None:
    folder = copy_with("fp_add_array_avx2")
    file = folder / "t_avx2.S"
    plant(file, sites(file, "fp_add_array_avx2", ENTRY)[0], r"\tnonsense\n")
    assert re.match(r"(?s)t_avx2\.S does not build.*nonsense", failure(folder, "avx2"))


def edit_manifest(folder: Path, edit: Callable[[dict], object]) -> None:
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest["targets"]["avx2"])
    (folder / "manifest.json").write_text(json.dumps(manifest))


def widen_the_limbs(lane_type: dict) -> None:
    lane_type["limb_bounds"][0] = [-(1 << 33), 1 << 33]


@pytest.mark.parametrize(
    ("function", "edit", "verdict"),
    [
        ("fp_pack_4x1_avx2", lambda t: t.update(value_bounds=[hex(PRIME), hex(9 * PRIME)]), "sums to"),
        ("fp_pack_4x1_avx2", lambda t: t["limb_bounds"][0].__setitem__(1, 0), "has limb 0 at"),
        ("fp_pack_4x1_avx2", lambda t: t.update(words=t["words"] + 1), "holds no limb and must be zero"),
        ("fp_mul_4x1_avx2", widen_the_limbs, "is wrong"),
    ],
)
def test_a_contract_that_the_code_does_not_keep_is_caught(
    copy_with: CopyWith, function: str, edit: Callable[[dict], None], verdict: str
) -> None:
    folder = copy_with(function)
    edit_manifest(
        folder, lambda target: edit(target["types"][target["functions"][0]["parameters"][0]["type"]])
    )
    assert verdict in failure(folder, "avx2")


def only(monkeypatch: pytest.MonkeyPatch, label: str, build: Callable = BUILDERS["array"]) -> None:
    monkeypatch.setitem(BUILDERS, "array", lambda *a: [c for c in build(*a) if c.label.startswith(label)])


@ways
def test_a_lost_carry_of_a_carry_escapes_random_inputs_but_not_result_first_ones(
    copy_with: CopyWith, monkeypatch: pytest.MonkeyPatch, target: str, runner: str
) -> None:
    folder = copy_with(f"fp_mul_mont_array_{target}")
    file = folder / f"t_{target}.S"
    # In the last chain of carries, take one limb's carry before the carry from below has come in.
    chain = (
        rf"vpaddq (?P<carry>{REGISTER}),{REGISTER},(?P<limb>(?!(?P=carry)\n){REGISTER})\n"
        rf"(\tvpand.*,(?P=limb),(?!(?P=limb)\n|(?P=carry)\n){REGISTER}\n)?"
        rf"\t(?P<shift>vpsrlq \$\d+),(?P=limb),(?P<next>{REGISTER})\n"
    )
    site = sites(file, f"fp_mul_mont_array_block_{target}", chain)[-1]
    kept = site[0][: site.start("shift") - site.start()]
    plant(file, site, kept + r"vpsubq \g<carry>,\g<limb>,\g<next>\n\t\g<shift>,\g<next>,\g<next>\n")

    only(monkeypatch, "random")
    check_folder(folder, targets=[target], runner=runner, effort=20)
    only(monkeypatch, "result first")
    assert "case: result first" in failure(folder, target, runner)
