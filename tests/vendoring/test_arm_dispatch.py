"""Which target each ARM core and system gets, and whether DIT is set. Stubs stand for the assembly."""

import re
from pathlib import Path

import pytest

from ..targets import ARM
from .builds import ARM_GCC, NEW

HERE = Path(__file__).parent
SPEC = """format = 1
name = "t"
fields.fp.modulus = "2^61 - 1"

[programs.copy]
inputs = { a = "bytes[fp]" }
outputs = { r = "bytes[fp]" }
exports = { secret = "single", open_vartime = "single" }
body = '''
x, _ = decode(a, fp)
encode(r, x * x)
'''
"""
APPLE = ("-U__linux__", "-D__APPLE__")
# Only qemu's `max` has DIT. It can claim to be any core.
V2, N1_WITH_DIT, M1, UNKNOWN = (f"max,midr={n:#x}" for n in (0x410FD4F0, 0x414FD0C1, 0x611F0230, 0x7F0FD0C0))
QUIET_KERNEL = ("-DLG_HWCAP()=0", "-DLG_MRS(name,value)=__builtin_trap()")


@pytest.fixture(scope="module")
def folder(generate, tmp_path_factory):
    spec = tmp_path_factory.mktemp("spec") / "t.toml"
    spec.write_text(SPEC)
    return generate("--only", "secret,open_vartime", "--target", ",".join(ARM), spec=spec)


@pytest.fixture
def build(run, tmp_path):
    """Gives a function from a core to what each call reached: a target, and `+` if DIT was set."""

    def program(folder, calls: str, *flags: str):
        (header,) = folder.files("*.h")
        symbols = re.findall(r"(?m)^\w+ (\w+_(neon|aarch64))\(", header.read_text())
        (tmp_path / "stubs.c").write_text(
            "void reach(const char *);\n"
            + "".join(f'void {s}(void) {{ reach("{t}"); }}\n' for s, t in symbols)
        )
        run(ARM_GCC, "-c", "-Wall", "-Wextra", "-Werror", *flags, *folder.files("*.c"), "-o", "c.o")
        main = (f"-DCALLS={calls}", f'-DHEADER="{header}"', HERE / "arm_selector.c")
        run(ARM_GCC, "-static", "-w", *main, "stubs.c", "c.o")
        return lambda core, *words: run("qemu-aarch64", "-cpu", core, "a.out", *words).strip()

    return program


CALLS = "lg_t_secret(b, b); lg_t_open_vartime(b, b)"


def test_linux_picks_by_core_and_sets_dit_only_for_secrets(folder, build):
    reached = build(folder, CALLS)
    for core in ("neoverse-n1", "cortex-a72", "cortex-a76"):
        assert reached(core) == "neon neon"
    for core in ("cortex-a53", "a64fx"):
        assert reached(core) == "aarch64 aarch64"
    assert reached(V2) == reached(UNKNOWN) == "aarch64+ aarch64"
    assert reached(M1) == reached(N1_WITH_DIT) == "neon+ neon"


def test_of_two_first_calls_on_unlike_cores_the_earlier_answer_stands(folder, build, tmp_path):
    """While the first call asks on an unknown core, a second runs from start to end on an N1."""
    (tmp_path / "race.h").write_text(
        """#include <stdint.h>
        void lg_t_open_vartime(uint8_t *, const uint8_t *);
        static int asked;
        #define LG_HWCAP() (asked++ ? 1ul << 11 : (lg_t_open_vartime(0, 0), 0ul))
        #define LG_MRS(name, value) ((value) = sizeof #name == sizeof "midr_el1" ? 0x414fd0c1 : 0)
        """
    )
    assert build(folder, CALLS, "-include", "race.h")("cortex-a53") == "neon neon neon"


def test_a_caller_that_has_set_dit_keeps_it(folder, build):
    assert build(folder, f"set_dit(); {CALLS}")(V2) == "aarch64+ aarch64+ left+"


@pytest.mark.parametrize(
    ("flags", "core", "expected"),
    [
        (("-ffreestanding",), N1_WITH_DIT, "aarch64 aarch64"),
        (("-D__KERNEL__",), N1_WITH_DIT, "aarch64 aarch64"),
        (("-U__linux__",), N1_WITH_DIT, "aarch64 aarch64"),
        (QUIET_KERNEL, N1_WITH_DIT, "aarch64 aarch64"),
        (("-ffreestanding", "-march=armv9-a"), V2, "aarch64+ aarch64"),
        (("-ffreestanding", "-DLG_T_USE_NEON=1", "-DLG_T_USE_DIT=1"), V2, "neon+ neon"),
        (("-DLG_T_USE_NEON=0", "-DLG_T_USE_DIT=0"), N1_WITH_DIT, "aarch64 aarch64"),
        (("-DLG_T_NO_NEON",), N1_WITH_DIT, "aarch64+ aarch64"),
        (("-mgeneral-regs-only",), N1_WITH_DIT, "aarch64+ aarch64"),
        (("-DLG_T_NO_AARCH64",), V2, "neon+ neon"),
        (("-DLG_T_NO_AARCH64", "-DLG_T_NO_NEON"), V2, ""),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, tuple) else "",
)
def test_a_build_that_cannot_ask_gets_aarch64_and_macros_override(folder, build, flags, core, expected):
    assert build(folder, CALLS, *flags)(core) == expected


def test_apples_systems_get_neon_and_are_asked_about_dit(folder, build):
    reached = build(folder, CALLS, *APPLE)
    assert reached(V2, "hw.optional.arm.FEAT_DIT") == "neon+ neon"
    assert reached("cortex-a53") == "neon neon"


@pytest.mark.parametrize(
    ("triple", "asked"),
    [("aarch64-linux-android21", "getauxval"), ("arm64-apple-macos11", "_sysctlbyname")],
)
def test_android_and_macos_take_those_branches_in_c_and_cpp(folder, run, triple, asked):
    """Android's sys/auxv.h is not here, so glibc's stands in."""
    headers = ("-idirafter", "/usr/aarch64-linux-gnu/include") if "android" in triple else ("-nostdlibinc",)
    for language in ("c", "c++"):
        flags = ("-Wall", "-Wextra", "-Werror", "-fno-stack-protector", "-x", language, *headers)
        run(NEW, f"--target={triple}", *flags, "-c", *folder.files("*.c"), "-o", "c.o")
        assert asked in run("llvm-nm-19", "-uj", "c.o").split()


def test_a_ring_and_a_long_message_get_neon_on_every_core(ring, polynomial, build):
    assert build(ring, "lg_ring_mul(b, b, b)")(V2) == "neon+"
    reached = build(polynomial, "; ".join(f"lg_poly1305_mac(b, b, {n}, b)" for n in (16, 256, 4096)))
    assert reached(V2) == "aarch64+ aarch64+ neon+"
    assert reached("neoverse-n1") == "aarch64 neon neon"


def test_an_array_is_picked_by_its_work_and_its_length(generate, build):
    names = ("fp_add_array", "fp_mul_array", "fp_inv_array")
    arrays = generate("--name", "t", "--only", ",".join(names), "--target", ",".join(ARM), spec="2^61 - 1")
    calls = ("add_array(b, b, b, 3)", "mul_array(b, b, b, 3)", "inv_array(b, b, 3)", "inv_array(b, b, 2)")
    reached = build(arrays, "; ".join(f"lg_t_fp_{call}" for call in calls))
    assert reached("neoverse-n1") == "aarch64 neon neon aarch64"
    assert reached(V2) == "aarch64+ aarch64+ neon+ aarch64+"


@pytest.mark.parametrize(
    ("prime", "on_n1", "on_v2", "elsewhere"),
    [
        ("2^127 - 1", "neon aarch64", "neon+ aarch64+", "aarch64+ aarch64+"),
        pytest.param("2^130 - 5", "neon neon", "neon+ aarch64+", "neon+ aarch64+", marks=pytest.mark.full),
    ],
)
def test_a_long_array_of_products_gets_the_target_that_is_modelled_faster(
    generate, build, prime, on_n1, on_v2, elsewhere
):
    only = ("--only", "fp_mul_array,fp_mul_mont_array")
    arrays = generate("--name", "t", *only, "--target", ",".join(ARM), spec=prime)
    reached = build(arrays, "lg_t_fp_mul_array(b, b, b, 32); lg_t_fp_mul_mont_array(b, b, b, 32)")
    assert [reached(core) for core in ("neoverse-n1", V2, UNKNOWN)] == [on_n1, on_v2, elsewhere]
