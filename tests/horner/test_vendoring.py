"""Words in general registers, and their C, under other conventions, formats and compilers."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lanegen.harness.arch.x86.bochs import Machine

MAIN = """
ABI int lg_h_selftest(void);
int test(void) { return lg_h_selftest(); }
int main(void) { return !test(); }
"""
BARE = ("-static", "-no-pie", "-nostdlib", "-Wl,-e,0")
STRICT = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")
SECRET = """
#include <valgrind/memcheck.h>
#include "h.h"
static uint8_t key[32], message[700], tag[16];
int main(void) {
    lg_h_state state;
    VALGRIND_MAKE_MEM_UNDEFINED(key, sizeof key);
    VALGRIND_MAKE_MEM_UNDEFINED(message, sizeof message);
    for (size_t length = 0; length < sizeof message; length += 13) {
        lg_h_mac_c(tag, message, length, key);
        lg_h_init_c(&state, key);
        lg_h_update_c(&state, message, 5);
        lg_h_update_c(&state, message, length);
        lg_h_final_c(&state, tag);
    }
    return 0;
}
"""


@pytest.fixture(scope="module")
def folder(generate, committed) -> Path:
    return generate(committed / "spec.toml", "--syntax", "nasm")


@pytest.fixture
def run(tmp_path):
    (tmp_path / "main.c").write_text(MAIN)

    def command(*words: object, status: int = 0) -> None:
        if "/" not in str(words[0]) and not shutil.which(str(words[0])):
            pytest.skip(f"{words[0]} is not installed")
        done = subprocess.run(
            list(map(str, words)), cwd=tmp_path, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == status, done.stdout + done.stderr

    return command


def test_the_self_test_passes_under_win64s_convention(folder, run, tmp_path):
    run("gcc", "-c", "-mabi=ms", "-DLG_WIN64", folder / "h.c")
    sources = ("-DLG_WIN64", "-DABI=__attribute__((ms_abi))", "main.c", "h.o", *folder.glob("*.S"))
    run("gcc", *BARE, *sources)
    with Machine(tmp_path / "a.out") as machine:
        assert machine.call("test").value % 2**32 == 1


@pytest.mark.parametrize(
    ("compiler", "flags"), [("gcc", ["-U__SIZEOF_INT128__", "-U__BYTE_ORDER__"]), ("clang", [])]
)
def test_the_c_is_strict_c99_with_or_without_wide_integers(folder, run, compiler, flags):
    run(
        compiler,
        "-O1",
        *STRICT,
        *flags,
        "-DABI=",
        "-DLG_H_NO_IFMA",
        "-DLG_H_NO_AVX2",
        "main.c",
        folder / "h.c",
    )
    run("./a.out")


@pytest.mark.parametrize("operation", ["mac", "init", "update", "final"])
def test_the_self_test_fails_if_a_function_does_nothing(folder, run, tmp_path, operation):
    text = (folder / "h.c").read_text()
    (tmp_path / "h.c").write_text(re.sub(rf"(run_{operation}_C\(.*\)\n{{)", r"\1 return;", text))
    run("gcc", "-I", folder, "-DABI=", "-DLG_H_NO_IFMA", "-DLG_H_NO_AVX2", "main.c", "h.c")
    # Without init, the state is noise, and may well crash.
    assert subprocess.run(tmp_path / "a.out").returncode != 0


@pytest.mark.parametrize(
    ("triple", "form"), [("x86_64-apple-macos11", "macho64"), ("x86_64-w64-mingw32", "win64")]
)
def test_both_syntaxes_assemble_for_other_systems(folder, run, triple, form):
    run("clang", f"--target={triple}", "-c", *folder.glob("*.S"))
    for source in folder.glob("*.asm"):
        run("nasm", "-Werror", "-f", form, source, "-o", "object.o")


def test_dispatch_asks_for_every_feature_that_the_code_uses(folder, run):
    assert "/* avx2, bmi2 */" in (folder / "h.c").read_text()
    run("gcc", "-c", "-Wa,-march=generic64+avx2+bmi2", folder / "h_avx2.S")
    run("gcc", "-c", "-Wa,-march=generic64+avx2", folder / "h_avx2.S", status=1)


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_valgrind_sees_no_secret_in_a_branch_of_the_c(folder, run, tmp_path, compiler):
    (tmp_path / "secret.c").write_text(SECRET)
    run(compiler, "-O2", "-I", folder, "-DLG_H_NO_IFMA", "-DLG_H_NO_AVX2", "secret.c", folder / "h.c")
    run("valgrind", "-q", "--error-exitcode=1", "./a.out")
