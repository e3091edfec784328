"""The self-test passes on every target and under both conventions, and fails when any function is wrong."""

import re
from pathlib import Path

import pytest

from lanegen.harness.arch.x86.bochs import Machine

BARE = ("-static", "-no-pie", "-nostdlib", "-Wl,-e,0")
FROM_SYSV = "__attribute__((ms_abi)) int lg_small_selftest(void);\n"
FROM_SYSV += "int test(void) { return lg_small_selftest(); }\nint main(void) { return !test(); }\n"


def on_bochs(program: Path, symbol: str = "lg_small_selftest") -> int:
    with Machine(program) as machine:
        return machine.call(symbol).value % 2**32


def test_it_passes_with_everything_compiled_for_win64(either, run, assemble, portable, tmp_path):
    (tmp_path / "main.c").write_text(FROM_SYSV)
    objects = (portable(either, "-mabi=ms", "-DLG_WIN64"), *assemble(either, ".S", "-DLG_WIN64"))
    run("gcc", "main.c", *objects)
    run("./a.out")
    run("gcc", *BARE, "main.c", *objects)
    assert on_bochs(tmp_path / "a.out", "test") == 1


@pytest.mark.parametrize("target", ["ifma", "avx2"])
def test_it_fails_if_any_function_does_nothing(small, run, portable, tmp_path, target):
    run("gcc", *BARE, portable(small), *small.files("*.S"))
    assert on_bochs(tmp_path / "a.out") == 1
    for function in small.target(target)["functions"]:
        with Machine(tmp_path / "a.out") as machine:
            machine.write(machine.symbols[function["symbol"]], b"\xb8\1\0\0\0\xc3")  # mov eax, 1; ret
            assert machine.call("lg_small_selftest").value % 2**32 == 0, function["symbol"]


@pytest.mark.parametrize(
    ("file", "pattern", "replacement"),
    [
        ("small_ifma.S", r"(?s)(LG_EXPORT\(lg_small_fp_mul_8x1_ifma.*?)vpmadd52huq", r"\1vpmadd52luq"),
        ("small_avx2.S", r"(?s)(LG_EXPORT\(lg_small_deep_avx2.*?)and \$1,%eax", r"\1xor %eax,%eax"),
        ("small.c", r"(?s)(run_fp_mul_mont_array_block_C\([^;]*\{.*?mul\(\w+,\w+\))", r"\1 + 1"),
    ],
)
def test_it_fails_on_one_wrong_instruction(small, run, tmp_path, file, pattern, replacement):
    folder = small.copy(tmp_path)
    text, count = re.subn(pattern, replacement, (folder.path / file).read_text(), count=1)
    assert count
    (folder.path / file).write_text(text)
    run("gcc", *BARE, *folder.files("*.c", "*.S"))
    assert on_bochs(tmp_path / "a.out") == 0


@pytest.mark.full
def test_a_shipped_folder_passes_on_ifma_and_on_aarch64(shipped, run, tmp_path):
    name = f"lg_{shipped.path.name.replace('-', '_')}_selftest"
    (tmp_path / "main.c").write_text(f"int {name}(void);\nint main(void) {{ return !{name}(); }}\n")
    run("gcc", *BARE, *shipped.files("*.c", "*.S"))
    with Machine(tmp_path / "a.out") as machine:
        # The other targets run natively in test_stack.py; here they would take minutes.
        assert machine.call("test_ifma", seconds=900).value == 0
    run("aarch64-linux-gnu-gcc", "-O1", "-static", "main.c", *shipped.files("*.c", "*.S"))
    run("qemu-aarch64", "a.out")
