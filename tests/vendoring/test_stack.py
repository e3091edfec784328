"""Guard pages, small thread stacks and unwinding."""

import re
from pathlib import Path

import pytest

from ..targets import ARM

HERE = Path(__file__).parent
MUSL_STACK = 128 << 10
MINGW = "x86_64-w64-mingw32-gcc"
FOR_WINDOWS = {
    "gcc": (MINGW, "-c"),
    "clang": ("clang", "--target=x86_64-w64-mingw32", "-c"),
    "nasm": ("nasm", "-f", "win64"),
}
ON_SMALL_STACK = """
#include <pthread.h>
int SELFTEST(void);
static void *test(void *passed) { *(int *)passed = SELFTEST(); return 0; }
int main(void) {
    pthread_attr_t small; pthread_t thread; int passed = 0;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    pthread_attr_setguardsize(&small, 1 << 20);
    return pthread_create(&thread, &small, test, &passed) || pthread_join(thread, 0) || !passed;
}
"""


@pytest.mark.usefixtures("needs_avx2")
def test_no_access_skips_a_page(either, run, portable, tmp_path):
    def grow(folder, status: int) -> None:
        run("gcc", "-w", "-I", folder.path, HERE / "growing.c", portable(either), *folder.files("*.S"))
        run("./a.out", status=status)

    grow(either, 0)
    unprobed = either.copy(tmp_path)
    for source in unprobed.files("*.S"):
        source.write_text(source.read_text().replace("\tmov %rbp,(%rsp)\n", ""))
    grow(unprobed, 3)


@pytest.mark.usefixtures("needs_avx2")
@pytest.mark.parametrize("suffix", [".S", ".asm"])
def test_every_instruction_unwinds_to_the_caller(either, run, assemble, suffix):
    run("gcc", "-w", "-mno-red-zone", "-I", either.path, HERE / "unwind.c", *assemble(either, suffix))
    steps, lost = map(int, run("./a.out").split())
    assert steps > 1000 and lost == 0


def test_shipped_functions_fit_a_musl_thread(shipped):
    header = shipped.files("*.h")[0].read_text().replace("\n *", "")
    figures = re.findall(r"\((\d+) on Win64\)", header)
    figures += [function["stack"] for target in ARM for function in shipped.target(target)["functions"]]
    assert figures and max(map(int, figures)) < MUSL_STACK - (16 << 10)


def test_shipped_arm_code_leaves_x18_alone(shipped):
    assert not any(
        re.search(r"\b[xw]18\b(?! and x29)", shipped.files(f"*_{t}.S")[0].read_text()) for t in ARM
    )


@pytest.mark.full
def test_a_shipped_folder_builds_cleanly_and_passes_on_a_musl_sized_stack(shipped, run, tmp_path):
    (tmp_path / "main.c").write_text(ON_SMALL_STACK)
    selftest = f"-DSELFTEST=lg_{shipped.path.name.replace('-', '_')}_selftest"
    flags = ("-O2", "-Wall", "-Wextra", "-Werror", "-pthread", selftest)
    run("gcc", *flags, "main.c", *shipped.files("*.c", "*.S"))
    run("./a.out")


@pytest.fixture
def under_wine(run, wine_home, needs_avx2):
    """Whether the self-test passed, how many instructions were stepped, and how many did not unwind."""

    def outcome(folder, assembler: str) -> tuple[int, ...]:
        objects = []
        for source in folder.files("*.asm" if assembler == "nasm" else "*.S"):
            objects.append(f"{source.stem}.obj")
            run(*FOR_WINDOWS[assembler], source, "-o", objects[-1])
        run(MINGW, "-O1", "-Wall", "-Wextra", "-Werror", "-c", *folder.files("*.c"), "-o", "portable.obj")
        run(MINGW, "-I", folder.path, HERE / "windows.c", "portable.obj", *objects, "-o", "test.exe")
        report = re.search(r"passed (\d+), steps (\d+), lost (\d+)", run("wine", "test.exe", **wine_home))
        return tuple(map(int, report.groups()))

    return outcome


@pytest.mark.full
@pytest.mark.parametrize("assembler", FOR_WINDOWS)
def test_the_windows_build_passes_and_unwinds_under_wine(either, under_wine, assembler):
    passed, steps, lost = under_wine(either, assembler)
    assert (passed, lost) == (1, 0) and steps > 1000


@pytest.mark.full
def test_wine_notices_a_missing_unwind_code(small, under_wine, tmp_path):
    folder = small.copy(tmp_path)
    (source,) = folder.files("*avx2.S")
    source.write_text(re.sub(r"LG_SAVED\(%xmm6, \d+\)", "", source.read_text()))
    assert under_wine(folder, "gcc")[2] > 0
