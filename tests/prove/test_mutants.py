"""No seeded mutant that changes a result is proved."""

import json
import re
import shutil
from random import Random

import pytest

from lanegen.harness.check import check_folder
from lanegen.harness.prove.folder import RESULTS, prove_folder

NAMES = [
    f"{operation}_{layout}"
    for operation in ("fp_pack", "fp_unpack", "fp_add", "fp_sub", "fp_mul", "fp_sqr")
    for layout in ("8x1_ifma", "4x2_ifma", "4x1_avx2", "2x2_avx2")
]
SWAPS = {"vpaddq": "vpsubq", "vpsubq": "vpaddq", "52luq": "52huq", "52huq": "52luq", "lqdq": "hqdq"}


def variants(line, body, rng):
    """A dropped instruction, swapped operands, or a wrong operation, shift, shuffle, register or constant."""
    yield ""
    yield re.sub(r"(%.mm\d+),(%.mm\d+),", r"\2,\1,", line) if "vpsub" in line or "unpck" in line else line
    yield re.sub("|".join(SWAPS), lambda found: SWAPS[found[0]], line)
    yield re.sub(r"\$(\w+)", lambda found: f"${int(found[1], 0) ^ 1 << rng.randrange(3)}", line)
    yield re.sub(r"(?<=mm)\d+", lambda found: str(int(found[0]) ^ 1), line, count=1)
    yield re.sub(r"LG_LOCAL\(\w+\)", lambda _: rng.choice(re.findall(r"LG_LOCAL\(\w+\)", body)), line)


def mutate(body, rng):
    lines = body.splitlines(keepends=True)
    at = rng.choice([i for i, line in enumerate(lines) if re.match(r"\tv(?!zero)", line)])
    lines[at] = rng.choice([line for line in variants(lines[at], body, rng) if line != lines[at]])
    return "".join(lines)


def keep_only(folder, symbol):
    manifest = json.loads((folder / "manifest.json").read_text())
    for target in manifest["targets"].values():
        target["functions"] = [function for function in target["functions"] if function["symbol"] == symbol]
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("seeds", [range(24), pytest.param(range(24, 240), marks=pytest.mark.full)], ids=len)
def test_a_mutant_that_is_proved_passes_the_check_too(edited, seeds):
    survivors = 0
    for seed in seeds:
        name = NAMES[seed % len(NAMES)]
        folder = edited(name, lambda body, seed=seed: mutate(body, Random(seed)))
        (verdict,) = prove_folder(folder, only=[name], claims=[RESULTS], run=False)
        if verdict.status == "proved":
            survivors += 1
            keep_only(folder, verdict.symbol)
            check_folder(folder, targets=[name.rpartition("_")[2]], effort=4)
        shutil.rmtree(folder)
    # Few edits leave the results alone, such as clearing a register that is already zero.
    assert survivors <= len(seeds) // 8
