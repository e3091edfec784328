"""Target c in either byte order, on 32 bits, and without a wide multiplier."""

import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
SHIPPED = sorted(path.parent for path in TESTS.parent.glob("out/*/manifest.json"))
LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-Oz")
full = pytest.mark.full


def each(*values: str) -> list:
    """Only the first is quick."""
    return [values[0], *(pytest.param(value, marks=full) for value in values[1:])]


def quick_if_small(folder: Path):
    (source,) = folder.glob("*.c")
    return pytest.param(folder, id=folder.name, marks=[full] if source.stat().st_size > 800_000 else [])


@pytest.mark.parametrize("cpu", each("ppc32", "aarch64_be", "s390x", "i386", "armv7"))
@pytest.mark.parametrize("folder", list(map(quick_if_small, SHIPPED)))
def test_a_shipped_folder_gives_its_known_answers(selftest_passes, folder, cpu):
    assert selftest_passes(cpu, folder, "-O1")


@full
@pytest.mark.parametrize(
    ("cpu", "level"), [("armv7", "-O1"), ("cortex-m0", "-O1"), ("cortex-m0", "-Oz"), ("ppc32", "-O1")]
)
def test_an_msm_and_a_transform_need_no_library_and_no_byte_order(checkout, build, cpu, level):
    source = """static uint64_t work[1 << 17], a[64][4], inverses[64][4];
        static uint8_t points[41][64], scalars[41][32], k[32], sum[64], multiple[64];
        int test(void) {
            for (int i = 0; i < 41; i++) points[i][31] = 1, points[i][63] = 2, scalars[i][31] = (uint8_t)i;
            for (size_t n = 5; n <= 41; n += 36) {
                k[30] = (uint8_t)(n * (n - 1) >> 9), k[31] = (uint8_t)(n * (n - 1) >> 1);
                if (lg_bn254_g1_msm_work_size(n) > sizeof work) return 1;
                if (!lg_bn254_g1_msm_vartime(sum, points[0], scalars[0], n, work)) return 2;
                if (!lg_bn254_g1_mul(multiple, points[0], k)) return 3;
                for (int i = 0; i < 64; i++) if (sum[i] != multiple[i]) return 4;
            }
            a[0][0] = 7;
            if (!lg_bn254_fr_ntt_init(work, 5)) return 5;
            lg_bn254_fr_ntt(a[0], work);
            lg_bn254_fr_batch_inv(inverses[0], a[0], 32);
            lg_bn254_fr_mul_array(inverses[0], inverses[0], a[0], 32);
            for (int i = 0; i < 32; i++) if (a[i][0] != 7 || inverses[i][0] != 1 || inverses[i][3]) return 6;
            return 0;
        }"""
    assert subprocess.run(build(cpu, checkout / "out/bn254", source, level)).returncode == 0


@pytest.mark.parametrize("cpu", each("aarch64_be", "ppc32", "s390x", "i386"))
def test_every_encoding_suits_every_buffer(generate, selftest_passes, cpu):
    folder = generate(TESTS / "portable/orders.toml", "--only", "from_bytes,from_bytes_batch,from_words")
    assert selftest_passes(cpu, folder, "-O2")


@full
@pytest.mark.parametrize("cpu", ["ppc32", "s390x"])
def test_every_kind_of_statement_runs_big_endian(generate, selftest_passes, cpu):
    assert selftest_passes(cpu, generate(TESTS / "prove/programs.toml"), "-O2")


@pytest.mark.parametrize("cpu", each("ppc32", "aarch64_be", "s390x"))
def test_x25519_gives_the_first_vector_of_rfc_7748(checkout, build, cpu):
    scalar = "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4"
    point = "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c"
    k, u = (",".join(map(str, bytes.fromhex(text))) for text in (scalar, point))
    source = f"""static const uint8_t k[] = {{{k}}}, u[] = {{{u}}};
        uint8_t r[32];
        int test(void) {{ int ok = lg_curve25519_x25519(r, k, u); show(r, 32); return !ok; }}"""
    shared = subprocess.check_output(build(cpu, checkout / "out/curve25519", source))
    assert shared.hex() == "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552"


@pytest.mark.parametrize(
    "calls",
    each(
        "lg_poly1305_mac(tag, zeros, LENGTH, key);",
        "lg_poly1305_init(&s, key); lg_poly1305_update(&s, zeros, 1); "
        "lg_poly1305_update(&s, zeros, LENGTH - 1); lg_poly1305_final(&s, tag);",
    ),
    ids=["whole", "streamed"],
)
def test_a_length_may_pass_the_sign_bit_of_32_bits(checkout, build, calls):
    source = f"""#define LENGTH 0x80000010u
        extern const uint8_t zeros[];
        __asm__(".comm zeros, 0x80000010, 16");
        lg_poly1305_state s;
        int test(void) {{
            uint8_t key[32], tag[16];
            for (int i = 0; i < 32; i++) key[i] = 7;
            {calls}
            show(tag, 16);
            return 0;
        }}"""
    _, program = build("i386", checkout / "out/poly1305", source, "-O2", "-fno-pic")
    try:
        tag = subprocess.check_output(program)
    except OSError:
        pytest.skip("this machine cannot run i386 programs, and an emulator would take minutes")
    assert tag.hex() == "469b32c518ae6154c3b0662253ee60d2"


@pytest.mark.parametrize("level", each(*LEVELS[::-1]))
@pytest.mark.parametrize("cpu", ["cortex-m0", "rv32i"])
@pytest.mark.parametrize(
    ("spec", "only"),
    [
        ("poly1305", "mac,fp_mul_array"),
        pytest.param("curve25519", "x25519", marks=full),
        pytest.param("sntrup761", "mul_small", marks=full),
        pytest.param(TESTS / "prove/programs.toml", "power", marks=full),
        pytest.param("bn254", "g1_mul_unchecked", marks=full),
    ],
    ids=["hash", "curve", "ring", "program", "multiples"],
)
def test_a_small_cpu_needs_none_of_the_compilers_helpers(generate, selftest_passes, spec, only, cpu, level):
    """There is no library to find one in."""
    assert selftest_passes(cpu, generate(spec, "--only", only), level)


@pytest.mark.parametrize("level", each("-O2", "-O0", "-Oz"))
@pytest.mark.parametrize("cpu", each("cortex-m0", "rv32i", "cortex-m3"))
def test_a_small_cpu_runs_the_same_instructions_for_any_secret(generate, build, tmp_path, cpu, level):
    source = """int test(void) {
        uint8_t key[32], tag[16];
        uint64_t a[3], r[3];
        for (int i = 0; i < 32; i++) key[i] = *(volatile const uint8_t *)&secret;
        for (int i = 0; i < 24; i++) ((uint8_t *)a)[i] = i < 16 ? key[i] : 0;
        lg_poly1305_mac(tag, key, 21, key);
        lg_poly1305_fp_mul_array(r, a, a, 1);
        return 0;
    }"""
    folder, traces = generate("poly1305", "--only", "mac,fp_mul_array"), []
    for secret in (0, 0xFF, 0x5A):
        emulator, program = build(cpu, folder, f"const uint8_t secret = {secret};\n{source}", level)
        subprocess.run([emulator, "-d", "exec,nochain", "-D", tmp_path / "trace", program], check=True)
        traces.append([line.split("/")[1] for line in (tmp_path / "trace").read_text().splitlines()])
    assert len(traces[0]) > 50 and traces[0] == traces[1] == traces[2]


@pytest.mark.parametrize("level", each("-Os", "-O0", "-O1", "-O2", "-O3"))
@pytest.mark.parametrize(
    "compiler",
    each("riscv64-linux-gnu-gcc -march=rv32i -mabi=ilp32", "arm-linux-gnueabi-gcc -mcpu=cortex-m0 -mthumb"),
    ids=["rv32i", "cortex-m0"],
)
@pytest.mark.parametrize(
    ("spec", "only"),
    [
        ("poly1305", "mac,fp_mul_array"),
        pytest.param("curve25519", "x25519", marks=full),
        pytest.param("sntrup761", "mul_small", marks=full),
    ],
)
def test_gcc_calls_no_helper_either(generate, tool, tmp_path, spec, only, compiler, level):
    name, *flags = compiler.split()
    (code,) = generate(spec, "--only", only).glob("*.c")
    subprocess.run(
        [tool(name), *flags, level, "-ffreestanding", "-fno-pic", "-c", code], cwd=tmp_path, check=True
    )
    assert subprocess.check_output([tool("llvm-nm-19"), "-u", tmp_path / f"{code.stem}.o"], text=True) == ""
