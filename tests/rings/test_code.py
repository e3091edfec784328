"""Generated ring code runs: the committed folder, other sizes, schedules, and the vendoring rules."""

import json
import re
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from elftools.elf.elffile import ELFFile

from lanegen.harness.arch.x86.bochs import Machine
from lanegen.harness.build import Builder
from lanegen.harness.calls import Buffer, Call, Pointer
from lanegen.harness.cases import BUILDERS
from lanegen.harness.check import check_folder
from lanegen.harness.errors import CheckFailure
from lanegen.harness.manifest import read_manifest
from lanegen.harness.runners import Runners

from ..targets import ARM

BARE = ("-static", "-no-pie", "-nostdlib", "-Wl,-e,0")
ASSEMBLY = ("ifma", "avx2")


@pytest.mark.parametrize("name", [*ASSEMBLY, *ARM, pytest.param("c", marks=pytest.mark.full)])
def test_the_committed_functions_match_outside_vectors(checkout, tmp_path, name):
    vectors = checkout.parent / "shared" / "vectors" / "sntrup761-mul.json"
    if not vectors.is_file():
        pytest.skip("the outside vectors are not beside this checkout")
    folder, shorts = checkout / "out" / "sntrup761", struct.Struct("<761h")
    targets = read_manifest(folder, BUILDERS).targets
    sources = [folder / targets[other].source for other in (name, *(ASSEMBLY + ARM if name == "c" else ()))]
    calls, expected = [], []
    for case in json.loads(vectors.read_text())["cases"]:
        for operation, code in [("mul", "h"), *[("mul_small", "b")] * case["g_small"]]:
            data = bytes(shorts.size), shorts.pack(*case["f"]), struct.pack(f"<761{code}", *case["g"])
            buffers = tuple(Buffer(each, at_end=True) for each in data)
            calls.append(Call(f"lg_sntrup761_{operation}_{name}", buffers, tuple(map(Pointer, range(3)))))
            expected.append(shorts.pack(*case["h"]))
    symbols = [function.symbol for function in targets[name].functions]
    assert {call.symbol for call in calls} == set(symbols)
    with ExitStack() as cleanup:
        runners = Runners(
            Builder(tmp_path, cleanup.enter_context(ThreadPoolExecutor(1))), cleanup, None, None
        )
        outcomes = runners.open(targets[name], sources, symbols).run(calls)
    assert [outcome.buffers[0] for outcome in outcomes] == expected


@pytest.mark.parametrize("name", ASSEMBLY)
def test_the_committed_code_fits_48_kb_and_32_kib_of_stack(checkout, tmp_path, name):
    folder = checkout / "out" / "sntrup761"
    target = read_manifest(folder, BUILDERS).targets[name]
    subprocess.run(["cc", "-c", folder / target.source, "-o", tmp_path / "ring.o"], check=True)
    with (tmp_path / "ring.o").open("rb") as stream:
        sizes = [
            s["sh_size"] for s in ELFFile(stream).iter_sections() if s.name.startswith((".text", ".rodata"))
        ]
    assert sum(sizes) <= 48_000 and max(function.stack for function in target.functions) <= 32 * 1024


@pytest.mark.parametrize("target", ["avx2", pytest.param("ifma,avx2,c", marks=pytest.mark.full)])
@pytest.mark.parametrize(
    ("degree", "q", "steps"),
    [(653, 4621, "[{ toom = 7 }, { karatsuba = 2 }]"), (857, 5167, "[{ toom = 9 }, { karatsuba = 2 }]")],
)
def test_other_sizes_need_only_a_spec(ring_spec, generate, degree, q, steps, target):
    folder = generate(ring_spec(q, f"x^{degree} - x - 1", steps), "--target", target)
    assert all(report.cases > 20 for report in check_folder(folder, targets=target.split(",")).targets)


@pytest.mark.full
def test_toom_6_over_five_karatsuba_levels_works(checkout, generate):
    assert len(check_folder(generate(checkout / "examples" / "sntrup761-toom6.toml")).targets) == 3


def test_the_check_notices_a_result_that_is_not_centred(small_ring, tmp_path):
    folder = shutil.copytree(small_ring, tmp_path / "r")
    text = (folder / "r_avx2.S").read_text()
    (folder / "r_avx2.S").write_text(re.sub(r"(LG_CONSTANT\(round_\w+, \d+\): .quad).*", r"\1 0,0,0,0", text))
    with pytest.raises(CheckFailure, match=r"h\[\d+\] is -?\d+, and should be"):
        check_folder(folder, targets=["avx2"])


def test_an_edited_schedule_is_replayed_and_an_impossible_one_refused(ring_spec, lanegen, tmp_path):
    words = ("gen", ring_spec(steps="[{ karatsuba = 2 }]"), "--target", "avx2", "--no-run")
    lanegen(*words).ok()
    source, schedule = (tmp_path / "out" / "r" / name for name in ("r_avx2.S", "schedules/avx2.toml"))
    before, decisions = source.read_text(), schedule.read_text()
    schedule.write_text(decisions.replace('"needed"', '"all"').replace('= "4"', '= "1"'))
    lanegen(*words).ok()
    assert source.read_text().count("vpmulhrsw") > before.count("vpmulhrsw")
    check_folder(source.parent, targets=["avx2"])
    schedule.write_text(decisions.replace('"needed"', '"some"'))
    assert "reduce_92: 'some' is not possible here" in lanegen(*words).refusal()


def test_dispatch_asks_for_the_features_of_narrow_lanes(small_ring):
    assert {"avx512bw", "avx512vl"} <= read_manifest(small_ring, BUILDERS).targets["ifma"].features
    needed = re.search(r"~r\[1\] & (\w+)u\)", (small_ring / "r.c").read_text())
    assert int(needed[1], 16) >> 30 == 0b11


def test_the_selftest_passes_wiped_under_win64_and_fails_if_a_function_does_nothing(
    ring_spec, generate, tmp_path
):
    folder = generate(ring_spec(), "--wipe")
    main = "__attribute__((ms_abi)) int lg_r_selftest(void);\nint test(void) { return lg_r_selftest(); }\n"
    (tmp_path / "main.c").write_text(main)
    strict = ("-std=c99", "-Wall", "-Wextra", "-Werror")
    subprocess.run(["gcc", *strict, "-mabi=ms", "-DLG_WIN64", "-c", folder / "r.c"], cwd=tmp_path, check=True)
    link = ["gcc", *BARE, "-DLG_WIN64", "main.c", "r.o", *folder.glob("*.S")]
    subprocess.run(link, cwd=tmp_path, check=True)
    idle = [f"lg_r_{operation}_{name}" for operation in ("mul", "mul_small") for name in (*ASSEMBLY, "c")]
    for symbol in (None, *idle):
        with Machine(tmp_path / "a.out") as machine:
            if symbol:
                machine.write(machine.symbols[symbol], b"\xc3")
            assert machine.call("test").value % 2**32 == (symbol is None), symbol
