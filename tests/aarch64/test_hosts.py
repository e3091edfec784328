"""The default targets on a host that lacks some tools, and on one that claims to be ARM."""

import json
import platform
import shutil
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it imitates other hosts on x86-64")
WORDS = ("2^61 - 1", "--name", "t", "--only", "fp_add_array")


def test_without_arms_tools_gen_says_what_it_left_and_check_names_the_rest(lanegen, monkeypatch):
    monkeypatch.setenv("AARCH64_CC", "no-such-compiler")
    report = lanegen("gen", *WORDS).ok().out
    assert "avx2: 1 function passed" in report and "neon: not assembled or run; checking needs" in report
    assert lanegen("check", "out/t").refusal().endswith("; --target ifma,avx2,c does without\n")
    assert lanegen("prove", "out/t").refusal().endswith("; --target ifma,avx2 does without\n")


def test_an_arm_host_generates_and_runs_its_own_targets_with_cc(lanegen, monkeypatch):
    """qemu is the launcher here, since nothing else starts what `cc` then builds."""
    lanegen("gen", *WORDS, "--no-run").ok()
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setenv("CC", "aarch64-linux-gnu-gcc -static")
    monkeypatch.setenv("X86_CC", shutil.which("gcc"))
    for module in ("bochscpu", "iced_x86"):
        monkeypatch.setitem(sys.modules, module, None)
    lanegen("gen", *WORDS, "--check").ok()
    assert (
        "x86-64 host, as qemu has no AVX-512; --target avx2,neon,aarch64,c"
        in lanegen("check", "out/t").refusal()
    )
    launcher = ("--launcher", "env qemu-aarch64 -cpu neoverse-n1")
    lines = lanegen("check", "out/t", "--target", "avx2,neon,aarch64,c", *launcher).ok().out.splitlines()
    ways = {line.partition(":")[0]: line.partition(" cases ")[2] for line in lines if " passed " in line}
    assert ways == {"avx2": "under qemu-x86_64", **dict.fromkeys(("neon", "aarch64", "c"), "under env")}
    assert "needs iced-x86" in lanegen("prove", "out/t").refusal()
    lanegen("prove", "out/t", "--target", "neon,aarch64").ok()


def test_a_folder_from_before_the_arm_targets_keeps_its_own_and_is_still_found_by_its_prime(lanegen):
    lanegen("gen", *WORDS, "--target", "ifma,avx2", "--no-run").ok()
    file = Path("out/t/manifest.json")
    manifest = json.loads(file.read_text())
    manifest["options"]["targets"] = []
    file.write_text(json.dumps(manifest))
    lanegen("gen", "out/t", "--no-run").ok()
    assert list(json.loads(file.read_text())["targets"]) == ["ifma", "avx2", "c"]
    lanegen("check", "2^61 - 1", "--name", "t", "--target", "c").ok()
