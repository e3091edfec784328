"""A linker that is asked to drop what nothing reaches keeps one function's routines and constants."""

import re

import pytest

WANTED = "lg_small_fp_mul_array"
WINDOWS, MACOS = "clang --target=x86_64-pc-windows-msvc", "clang --target=x86_64-apple-macos11"
LINK = "lld-link /dll /noentry /debug:symtab /out:linked /include:{} /opt:"
DARWIN = "lld-19 -flavor darwin -arch x86_64 -platform_version macos 11 11 -dylib -o linked"
# The assembler, the source's suffix, and the linker, with what makes it strip and what does not.
CHAINS = {
    "GNU": ("gcc -c", "avx2.S", "ld -e {} -o linked ", "--gc-sections", ""),
    "LLVM": ("clang -c", "ifma.S", "ld.lld -e {} -o linked ", "--gc-sections", ""),
    "NASM": ("nasm -f elf64", "avx2.asm", "ld -e {} -o linked ", "--gc-sections", ""),
    "RV64": (
        "riscv64-linux-gnu-gcc -c",
        "rv64.S",
        "riscv64-linux-gnu-ld -e {} -o linked ",
        "--gc-sections",
        "",
    ),
    "AArch64": ("aarch64-linux-gnu-gcc -c", "aarch64.S", "ld.lld -e {} -o linked ", "--gc-sections", ""),
    "NEON, Mach-O": (
        f"{MACOS} -c".replace("x86_64", "arm64"),
        "neon.S",
        DARWIN.replace("x86_64", "arm64") + " -exported_symbol _{} ",
        "-dead_strip",
        "",
    ),
    "NEON, COFF": (f"{WINDOWS} -c".replace("x86_64", "aarch64"), "neon.S", LINK, "ref", "noref"),
    "Mach-O": (f"{MACOS} -c", "avx2.S", DARWIN + " -exported_symbol _{} ", "-dead_strip", ""),
    "COFF": (f"{WINDOWS} -c", "avx2.S", LINK, "ref", "noref"),
    "COFF from NASM": ("nasm -f win64", "avx2.asm", LINK, "ref", "noref"),
}


@pytest.mark.parametrize("chain", CHAINS)
def test_only_what_is_reached_stays(mixed, run, chain):
    assembler, suffix, linker, strip, keep = CHAINS[chain]
    target = suffix.partition(".")[0]
    run(*assembler.split(), mixed.path / f"small_{suffix}", "-o", "in.o")

    def link(option: str) -> tuple[set[str], int]:
        run(*(linker.format(f"{WANTED}_{target}") + option).split(), "in.o")
        routines = re.findall(rf" [Tt] _?lg_small_(\w+)_{target}$", run("llvm-nm-19", "linked"), re.M)
        sizes = re.findall(r"(?:\.rodata|\.rdata|__const) +(\w+)", run("llvm-objdump-19", "-h", "linked"))
        return set(routines), sum(int(size, 16) for size in sizes)

    (everything, all_data), (kept, data) = link(keep), link(strip)
    assert {"fp_mul_array", "deep", "many_array"} <= everything
    assert "fp_mul_array" in kept and not [
        name for name in kept if re.match("deep|many|program|decode", name)
    ]
    assert data < all_data


@pytest.mark.parametrize("linker", ["bfd", pytest.param("lld", marks=pytest.mark.full)])
def test_a_stripped_program_that_dispatches_runs(small, run, tmp_path, linker):
    call = f"uint64_t r[2], a[2] = {{3}}; {WANTED}(r, a, a, 1); return r[0] != 9 || r[1];"
    (tmp_path / "main.c").write_text(f'#include "small.h"\nint main(void) {{ {call} }}\n')
    flags = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}")
    run("gcc", *flags, "-I", small.path, "main.c", *small.files("*.c", "*.S"))
    run("./a.out")
    assert all(
        "fp_mul_array" in name for name in re.findall(r" [Tt] (?:lg_small|run)_(\w+)", run("nm", "a.out"))
    )
