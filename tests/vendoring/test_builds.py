"""Every file of a folder, the empty ones too, under each toolchain of builds.py."""

import re

import pytest

from .builds import BUILDS, NEW, NEWEST, Build

MAIN = """
#include <stdio.h>
#include "NAME.h"
int main(void) {
    const int assembly = PREFIX_supports("avx2") + PREFIX_supports("aarch64") + PREFIX_supports("rv64");
    printf("passed %d, assembly %d", PREFIX_selftest(), assembly);
    return 0;
}
"""
TARGETS = {
    "x86_64": {"ifma", "avx2"},
    "arm": {"aarch64", "neon"},
    "arm scalar": {"aarch64"},
    "riscv64": {"rv64"},
    None: set(),
}
MACHO_ARCHITECTURES = {"x86_64": "x86_64", "aarch64": "arm64"}


def main_for(folder) -> str:
    return MAIN.replace("PREFIX", f"lg_{folder.path.name}").replace(
        "NAME", str(folder.path / folder.path.name)
    )


def cases():
    """The other kinds of spec have their own C. They meet the builds that run or that optimize."""
    for name, build in BUILDS.items():
        yield pytest.param("mixed", build, id=name, marks=() if build.quick else pytest.mark.full)
        if build.assembly != "riscv64" and (build.runs is not None or " -O" in build.command):
            for kind in ("polynomial", "ring"):
                yield pytest.param(kind, build, id=f"{name}, {kind}", marks=pytest.mark.full)


@pytest.mark.parametrize(("kind", "build"), list(cases()))
def test_it_builds_without_a_warning_and_uses_the_right_targets(request, run, tmp_path, kind, build: Build):
    folder = request.getfixturevalue(kind)
    compiler = build.command.split()
    if build.runs is None:
        objects = [f"{source.name}.o" for source in folder.files("*.c", "*.S")]
        for source, output in zip(folder.files("*.c", "*.S"), objects, strict=True):
            quiet = ("-Wall", "-Wextra", "-Wundef", "-Werror", "-Wno-unused-command-line-argument")
            assert run(*compiler, *quiet, "-c", source, "-o", output) == ""
        wanted = set(re.findall(r"U .?lg_\w+_(ifma|avx2|aarch64|neon|rv64)\b", run("llvm-nm-19", objects[0])))
        assert wanted == TARGETS[build.assembly]
        link_alone(run, objects, build)
        return
    (tmp_path / "main.c").write_text(main_for(folder))
    sources = ("main.c", *folder.files("*.c", "*.S"))
    assert run(*compiler, "-Wall", "-Wextra", "-Werror", *sources, "-o", "a.exe") == ""
    environment = request.getfixturevalue("wine_home") if build.runs == "wine" else {}
    usable = build.assembly in ("arm", "riscv64") or (
        build.assembly and "avx2" in request.getfixturevalue("cpu_flags")
    )
    assert f"passed 1, assembly {int(bool(usable))}" in run(*build.runs.split(), "./a.exe", **environment)


def link_alone(run, objects: list[str], build: Build) -> None:
    """Only what a compiler's own run-time library defines may stay undefined."""
    defined, needed = (
        set(re.findall(r"lg_\w+", run("llvm-nm-19", "-j", flag, *objects))) for flag in ("-U", "-u")
    )
    assert needed <= defined
    if "arm64ec" in build.command:
        return  # Its thunks do not link without Windows' own run-time library.
    header = run("llvm-readobj-19", objects[0])
    format_, machine = (re.search(rf"{key}: (\S+)", header)[1].lower() for key in ("Format", "Arch"))
    version = {NEW: "-19", NEWEST: "-22"}.get(build.command.split()[0], "")
    lld, reader = f"lld{version}", f"llvm-readelf{version}" if version else "readelf"
    if format_.startswith("elf"):
        kind = "-shared" if "-fPIC" in build.command else "--entry=0"
        strict = ("--fatal-warnings", "-z", "text", "--unresolved-symbols=ignore-all")
        run(lld, "-flavor", "gnu", kind, *strict, *objects, "-o", "linked")
        assert all(".note.GNU-stack" in run("llvm-readelf-19", "-S", item) for item in objects)
        if build.marks:
            c, *assembly, linked = (run(reader, "-n", file) for file in (*objects, "linked"))
            assert all(re.search(build.marks, notes) for notes in assembly)
            assert re.findall("feature: .*", linked) == re.findall("feature: .*", c)
    elif format_.startswith("coff"):
        safe = "/safeseh" if "i686-pc-windows-msvc" in build.command else "/safeseh:no"
        options = ("/dll", "/noentry", "/force:unresolved", "/opt:noref", safe)
        run(lld, "-flavor", "link", *options, *objects, "/out:linked")
    elif format_.startswith("mach-o"):
        system = ("ios", "14", "14") if "ios" in build.command else ("macos", "11", "11")
        options = ("-arch", MACHO_ARCHITECTURES[machine], "-platform_version", *system, "-fatal_warnings")
        run(lld, "-flavor", "darwin", *options, "-dylib", "-undefined", "dynamic_lookup", *objects)
    else:
        options = ("--no-entry", "--export-all", "--allow-undefined", "--fatal-warnings")
        run(lld, "-flavor", "wasm", *options, *objects, "-o", "linked")


def test_a_call_under_another_convention_falls_back_to_c(small, run, portable, tmp_path):
    """No macro shows -mabi=ms, so the assembly is built for System V."""
    declared = "__attribute__((ms_abi)) int lg_small_selftest(void), lg_small_supports(const char *);\n"
    body = 'int main(void) { return !lg_small_selftest() || lg_small_supports("avx2"); }\n'
    (tmp_path / "main.c").write_text(declared + body)
    run("gcc", "main.c", portable(small, "-mabi=ms"), *small.files("*.S"))
    run("./a.out")


@pytest.mark.parametrize("format_", ["elf32", "elfx32", "win32", "macho32"])
def test_nasms_files_are_empty_for_32_bits(small, run, format_):
    run("nasm", "-Werror", "-f", format_, small.path / "small_avx2.asm", "-o", "in.o")
    assert "lg_small" not in run("llvm-nm-19", "in.o")
    if format_.startswith("elf"):
        assert ".note.GNU-stack" in run("readelf", "-SW", "in.o")
        assert "IBT, SHSTK" in run("readelf", "-n", "in.o")


def test_each_rv64_export_begins_with_a_landing_pad(mixed, run):
    run(*BUILDS["rv64 cfi by macros"].command.split(), "-c", *mixed.files("*rv64.S"), "-o", "in.o")
    listing = run("llvm-objdump-19", "-d", "-M", "no-aliases", "--no-show-raw-insn", "in.o")
    first = dict(re.findall(r"<(lg_\w+)>:\n.*:\s+(.*)", listing))
    assert {first[function["symbol"]] for function in mixed.target("rv64")["functions"]} == {
        "auipc\tzero, 0x0"
    }


@pytest.mark.full
@pytest.mark.parametrize("kind", ["small", "polynomial", "ring"])
def test_the_branches_for_msvc_pass_under_wine(request, run, tmp_path, wine_home, needs_avx2, kind):
    """Clang stands in for MSVC, and hides from the folder that it is Clang."""
    folder = request.getfixturevalue(kind)
    (tmp_path / "string.h").write_text("void *memcpy(void *, const void *, unsigned long long);\n")
    (tmp_path / "malloc.h").write_text("void *_alloca(unsigned long long);\n")
    hidden = "".join(f"#undef {name}\n" for name in ("__clang__", "__SIZEOF_INT128__", "__BYTE_ORDER__"))
    (tmp_path / "msvc.c").write_text(f'#include <intrin.h>\n{hidden}#include "{folder.files("*.c")[0]}"\n')
    flags = (
        "-ffreestanding",
        "-mxsave",
        "-mno-stack-arg-probe",
        "-O1",
        "-Wall",
        "-Werror",
        "-Wno-unused-function",
    )
    run("clang", "--target=x86_64-pc-windows-msvc", *flags, "-I.", "-c", "msvc.c", "-o", "msvc.o")
    assert "ldmxcsr" in run("llvm-objdump-19", "-d", "msvc.o")
    (tmp_path / "main.c").write_text(main_for(folder))
    run("x86_64-w64-mingw32-gcc", "main.c", "msvc.o", *folder.files("*.S"))
    assert "passed 1, assembly 1" in run("wine", "a.exe", **wine_home)
