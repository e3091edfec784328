"""`--only` gives just the functions, the C and the arithmetic that its names reach."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from .test_mistakes import NTT

WARNINGS = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]


@pytest.mark.parametrize(
    ("only", "functions", "present", "absent"),
    [
        ("invert", ["invert"], "fp_inv", "shared__ spread invert_mont ntt"),
        ("hash", ["hash"], "shared__sha256 spread", "invert fp_inv ntt"),
        ("fp_intt", ["fp_ntt_work_size", "fp_ntt_init", "fp_intt"], "two_layers", "coset_shift fp_inv"),
        ("fp_coset_shift", ["fp_coset_shift"], "fp_mul", "two_layers work_size lay_out"),
        ("fp_ntt_work_size", ["fp_ntt_work_size"], "work_size", "two_layers fp_mul wipe_stack("),
        ("fq_mul_array", [], "fq_mul_array", "best_target ntt invert shared__"),
    ],
)
def test_only_prunes(lanegen, changed, only, functions, present, absent):
    lanegen("gen", changed(more=NTT), "--target", "c", "--only", only, "--no-run").ok()
    manifest = json.loads(Path("out/my/manifest.json").read_text())
    assert [each["name"] for each in manifest["targets"]["c"].get("procedures", [])] == functions
    code, header = (Path(f"out/my/my.{ending}").read_text() for ending in "ch")
    assert [word for word in (*present.split(), *absent.split()) if word in code] == present.split()
    assert all(f"lg_my_{name}(" in header for name in functions)
    assert not re.search(r"lg_my_(spread|\w+__raw|\w+_1x1x1)", header), "an internal function is declared"
    subprocess.run(["gcc", *WARNINGS, "-c", "out/my/my.c"], check=True)


def test_a_misspelt_name_is_corrected(lanegen, changed):
    assert "did you mean 'invert_mont'" in lanegen("gen", changed(), "--only", "invert_mnot").refusal()
