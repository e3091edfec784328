"""Intel's rule: on some of its CPUs, secrets may be multiplied in vectors only while MXCSR is 0x1fbf."""

import itertools
import re
from pathlib import Path

import pytest

from lanegen.harness.arch.x86.bochs import Machine

INTEL = "GenuineIntel"
SKYLAKE, ICE_LAKE, BROADWELL_EP, GEMINI_LAKE, ZEN3 = 0x506E3, 0x606A6, 0x406F1, 0x706A8, 0xA00F11
# The vendor, highest leaf, leaf 7's highest subleaf, signature, hypervisor bit and MCDT_NO.
NEEDY = {
    "no subleaf 2": (INTEL, 22, 0, SKYLAKE, 0, 1),
    "only subleaf 1": (INTEL, 27, 1, ICE_LAKE, 0, 1),
    "no MCDT_NO": (INTEL, 27, 2, ICE_LAKE, 0, 0),
    "no leaf 7": (INTEL, 6, 2, SKYLAKE, 0, 1),
    "a listed model under a hypervisor": (INTEL, 20, 0, BROADWELL_EP, 1, 0),
    "a listed model's number in another family": (INTEL, 20, 0, 0x440FF1, 0, 0),
}
FREE = {
    "MCDT_NO": (INTEL, 32, 2, 0x806F8, 0, 1),
    "MCDT_NO under a hypervisor": (INTEL, 32, 3, SKYLAKE, 1, 1),
    "a listed server": (INTEL, 20, 0, BROADWELL_EP, 0, 0),
    "a listed Atom": (INTEL, 24, 0, GEMINI_LAKE, 0, 0),
    "AMD": ("AuthenticAMD", 16, 0, ZEN3, 1, 0),
    "Hygon": ("HygonGenuine", 13, 0, 0x900F01, 0, 0),
}
CALLERS, STEADY = "7f81", "1fbf"
SEQUENCE = ["stmxcsr", "ldmxcsr", "lfence", "multiply", "lfence", "ldmxcsr"]
BARE = ("-static", "-no-pie", "-nostdlib", "-Wl,-e,0")


@pytest.mark.parametrize("compiler", ["gcc -O0", pytest.param("clang -O2", marks=pytest.mark.full)])
def test_only_cpus_that_need_it_get_it_and_the_caller_gets_its_own_back(small, run, cpu_flags, compiler):
    run(*compiler.split(), "-w", "-I", small.path, Path(__file__).with_name("mxcsr.c"), *small.files("*.S"))
    for (name, cpu), avx2 in itertools.product((NEEDY | FREE).items(), {0, int("avx2" in cpu_flags)}):
        constant_time = f"{STEADY if name in NEEDY else CALLERS} {CALLERS}"
        assert run("./a.out", *cpu, avx2).splitlines() == [*[constant_time] * 3, f"{CALLERS} {CALLERS}"], name


@pytest.fixture
def events(run, tmp_path):
    """What calls do to MXCSR and with the vector multipliers, on the Bochs CPU, which lacks MCDT_NO."""

    def trace(folder, flags, calls, steady=False) -> list[list[str]]:
        run("gcc", *BARE, *flags, *folder.files("*.c", "*.S"))
        listing = run("objdump", "-d", "--no-show-raw-insn", "a.out")
        kinds = {
            int(address, 16): name or "multiply"
            for address, name in re.findall(r"(\w+):\t(?:(..mxcsr|lfence)|v?pmul|v?pmadd)", listing)
        }
        found = []
        with Machine(tmp_path / "a.out") as machine:
            machine.call("ask_cpu")
            if steady:
                machine.write(machine.symbols["offered"] + 2, machine.read(machine.symbols["offered"], 2))
            for symbol, *arguments in calls:
                values = [machine.allocate(4096) if value is ... else value for value in arguments]
                met = (kinds[at] for at in machine.call(symbol, values, trace=True).trace if at in kinds)
                found.append([kind for kind, _ in itertools.groupby(met)])
        return found

    return trace


def test_fences_enclose_the_multiplications_and_calls_without_any_pay_nothing(small, events):
    calls = [("lg_small_deep_batch", ..., ..., 9), ("lg_small_many_array", *[...] * 10, 9)]
    assert events(small, [], calls) == [SEQUENCE, []]
    assert events(small, [], calls, steady=True) == [["multiply"], []]


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["-DLG_POLY1305_NO_IFMA"]], ids=["ifma", "avx2"])
def test_a_message_too_short_for_lanes_pays_nothing(polynomial, events, flags):
    lengths = range(0, 1025, 8)
    calls = [("lg_poly1305_mac", ..., ..., length, ...) for length in lengths]
    calls += [("lg_poly1305_update", ..., ..., length) for length in lengths]
    found = events(polynomial, flags, calls)
    assert all(made == SEQUENCE for made in found if "multiply" in made)
    assert found[lengths.index(64)] == [] and found[len(lengths) - 1] == found[-1] == SEQUENCE


@pytest.mark.full
def test_target_c_is_covered_where_the_compiler_vectorizes_it(ring, events):
    flags = ["-O3", "-fno-builtin", "-DLG_RING_NO_IFMA", "-DLG_RING_NO_AVX2"]
    assert events(ring, flags, [("lg_ring_mul", ..., ..., ...)]) == [SEQUENCE]
