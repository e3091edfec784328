"""Two different secrets leave the same stack and registers. qemu prints the registers."""

import re
import subprocess
from pathlib import Path
from random import Random

import pytest

SMALL = Path(__file__).parents[1] / "vendoring/small.toml"
LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os")
PLACEHOLDER = bytes(range(101, 133))
# PowerPC's time base, and the operands from which qemu works out x86's flags.
NO_REGISTER = re.compile(r"\nTB .*|CC[SD]=\w+")
PROGRAM = """
uint8_t secret[4096] __attribute__((aligned(8))) = {%s};
uint8_t out[4096] __attribute__((aligned(8)));
const uint8_t base[32] = {9};
__attribute__((noinline)) void after(void) { __asm__ __volatile__(""); }
/* Room above the call, so that `show` overwrites nothing that it left. */
__attribute__((noinline)) static void below(void)
{
    volatile char room[1024];
    room[0] = 0;
    (void)(%s);
    after();
    (void)room[0];
}
int test(void) { below(); show((char *)__builtin_frame_address(0) - (1 << 18), 1 << 18); return 0; }
"""
MACS = ", ".join(f"lg_poly1305_mac(out, secret, {length}, secret)" for length in (3000, 300, 33))
STATE = "(lg_poly1305_state *)out"
FINAL = f"lg_poly1305_init({STATE}, secret), lg_poly1305_update({STATE}, secret, 999), "
FINAL += f"lg_poly1305_final({STATE}, out + 2048)"
X25519 = "lg_curve25519_x25519(out, secret, base)"
full = pytest.mark.full


@pytest.fixture
def differences(build, tool, tmp_path):
    """How many bytes of stack depend on the secret, and which of qemu's words on the registers do."""

    def compare(cpu: str, folder: Path, calls: str, *flags: object) -> tuple[int, list[str]]:
        source = PROGRAM % (",".join(map(str, PLACEHOLDER)), calls)
        emulator, program = build(cpu, folder, source, *flags)
        symbols = subprocess.check_output([tool("llvm-nm-19"), "-P", program], text=True).splitlines()
        (after,) = (int(line.split()[2], 16) & ~1 for line in symbols if line.startswith("after "))
        binary, log, left = Path(program).read_bytes(), tmp_path / "registers", []
        assert binary.count(PLACEHOLDER) == 1
        for seed in range(2):
            # A zero first keeps a big-endian number below the small prime.
            Path(program).write_bytes(binary.replace(PLACEHOLDER, b"\0" + Random(seed).randbytes(31)))
            printing = ("-d", "cpu,fpu,nochain", "-dfilter", f"{after:#x}+12", "-D", log)
            stack = subprocess.check_output([emulator, *printing, program])
            left.append((stack, NO_REGISTER.sub("", log.read_text()).split()))
        (stack, registers), (other_stack, other_registers) = left
        assert len(stack) == 1 << 18 and len(registers) > 8
        return (
            sum(a != b for a, b in zip(stack, other_stack, strict=True)),
            [a for a, b in zip(registers, other_registers, strict=True) if a != b],
        )

    return compare


def test_a_vartime_function_wipes_only_if_asked(generate, differences):
    call = "lg_small_squares_vartime((uint64_t *)out, (uint64_t *)secret, 2)"
    stack, registers = differences("x86-64-gcc", generate(SMALL, "--only", "squares_vartime"), call, "-O1")
    assert stack > 50 and registers
    wiping = generate(SMALL, "--only", "squares_vartime", "--wipe")
    assert differences("x86-64-gcc", wiping, call, "-O1") == (0, [])


QUICK = {("x86-64-gcc", "-O0"), ("x86-64-gcc", "-O2"), ("haswell", "-O3"), ("aarch64", "-O2")}
CLEARED = "x86-64 x86-64-gcc haswell haswell-gcc i386 i386-gcc aarch64 aarch64-gcc armv7 cortex-m0 rv32i rv64"
CLEARED += " rv64-gcc ppc32 ppc64le s390x z13"


@pytest.mark.parametrize(
    ("cpu", "level"),
    [
        pytest.param(cpu, level, marks=() if (cpu, level) in QUICK else full)
        for cpu in CLEARED.split()
        for level in LEVELS
    ],
)
def test_target_c_leaves_nothing_of_a_key(generate, differences, cpu, level):
    assert differences(cpu, generate("poly1305", "--only", "mac"), MACS, level) == (0, [])


@pytest.mark.parametrize("level", [LEVELS[0], *(pytest.param(level, marks=full) for level in LEVELS[1:])])
@pytest.mark.parametrize("cpu", ["x86-64-gcc", pytest.param("haswell", marks=full)])
def test_target_c_leaves_nothing_of_a_shared_secret(generate, differences, cpu, level):
    assert differences(cpu, generate("curve25519", "--only", "x25519"), X25519, level) == (0, [])


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("poly1305", MACS),
        ("poly1305", FINAL),
        ("curve25519", X25519),
        pytest.param(
            "sntrup761", "lg_sntrup761_mul_small((void *)out, (void *)secret, (void *)secret)", marks=full
        ),
    ],
    ids=["mac", "final", "x25519", "ring"],
)
def test_a_shipped_function_leaves_nothing_on_avx2(checkout, differences, name, calls):
    folder = checkout / "out" / name
    calls = f'lg_{name}_supports("avx2") ? 0 : (__builtin_trap(), 0), {calls}'
    assert differences("x86-64-gcc", folder, calls, "-O0", *folder.glob("*.S")) == (0, [])


@pytest.mark.parametrize("neon", [0, 1])
@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("poly1305", f"{MACS}, {FINAL}"),
        pytest.param("curve25519", X25519, marks=full),
        pytest.param(
            "sntrup761", "lg_sntrup761_mul((void *)out, (void *)secret, (void *)secret)", marks=full
        ),
    ],
    ids=["mac", "x25519", "ring"],
)
def test_a_shipped_function_leaves_nothing_on_arm(checkout, differences, name, calls, neon):
    folder, choice = checkout / "out" / name, f"-DLG_{name.upper()}_USE_NEON={neon}"
    calls = f'lg_{name}_supports("neon") ? 0 : (__builtin_trap(), 0), {calls}'
    assert differences("aarch64-gcc", folder, calls, "-O0", choice, *folder.glob("*.S")) == (0, [])


@pytest.mark.parametrize("level", ["-O2", *(pytest.param(level, marks=full) for level in ("-O3", "-Os"))])
@pytest.mark.parametrize("compiler", ["clang", "x86_64-linux-gnu-gcc"])
@pytest.mark.parametrize(
    ("spec", "only"),
    [
        (Path(__file__).with_name("copies.toml"), "pick"),
        pytest.param("poly1305", "update", marks=full),
        pytest.param("curve25519", "ed_mul", marks=full),
    ],
    ids=["copies", "update", "ed_mul"],
)
def test_target_c_hands_no_secret_to_the_c_library(generate, tool, tmp_path, spec, only, compiler, level):
    """The builds above are freestanding. A hosted compiler may turn a loop into a call."""
    (code,) = generate(spec, "--only", only).glob("*.c")
    subprocess.run([tool(compiler), level, "-c", code, "-o", tmp_path / "code.o"], check=True)
    assert "mem" not in subprocess.check_output([tool("llvm-nm-19"), "-uj", tmp_path / "code.o"], text=True)
