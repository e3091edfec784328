"""What ARM's systems ask of the two targets: object formats, protections, unwinding and guard pages."""

import re
import signal
from pathlib import Path

import pytest

from ..targets import ARM
from .builds import ARM_GCC, NEW

HERE = Path(__file__).parent
QEMU = ("qemu-aarch64", "-cpu", "max,sve=off,pauth-impdef=on")
ELF, MACHO, COFF = "aarch64-linux-gnu", "arm64-apple-macos11", "aarch64-pc-windows-msvc"
BTI, PACIASP, AUTIASP, NOP = (f"{0xD503201F | hint << 5:x}" for hint in (34, 25, 29, 0))
each_target = pytest.mark.parametrize("target", ARM)


@pytest.fixture
def source(mixed, tmp_path):
    """A target's file, or a copy with each match of a pattern replaced in its routines."""

    def path(target: str, pattern: str = "", replacement: str = "") -> Path:
        original = mixed.path / f"small_{target}.S"
        if not pattern:
            return original
        head, mark, routines = original.read_text().partition("\nLG_")
        routines, count = re.subn(pattern, replacement, routines)
        assert count
        (tmp_path / "edited.S").write_text(head + mark + routines)
        return tmp_path / "edited.S"

    return path


@pytest.fixture
def routines(source, run):
    """Each routine's instructions in one format, as a word and as text. The object stays, as `in.o`."""

    def read(target: str, triple: str) -> dict[str, list[tuple[str, str]]]:
        run(NEW, f"--target={triple}", "-Werror", "-c", source(target), "-o", "in.o")
        parts = re.split(
            r"(?m)^\w+ <_?(lg_\w+)>:$", run("llvm-objdump-19", "-d", "--show-all-symbols", "in.o")
        )
        return {
            name: [line for line in re.findall(r": (\w{8}) +\t([^/;\n]*)", body) if line[0] != NOP]
            for name, body in zip(parts[1::2], parts[2::2], strict=True)
        }

    return read


@each_target
def test_every_format_has_the_same_code_with_landing_pads_and_without_x18(mixed, routines, run, target):
    def plain(word: str, text: str) -> str:
        """Only ELF signs, which moves the targets of branches."""
        return text.partition("0x")[0] if "<" in text else BTI if word == PACIASP else word

    symbols, codes = {function["symbol"] for function in mixed.target(target)["functions"]}, []
    for triple in (ELF, MACHO, COFF):
        found = routines(target, triple)
        assert set(re.findall(r" T _?(\w+)", run("llvm-nm-19", "in.o"))) == symbols
        assert {found[symbol][0][0] for symbol in symbols} <= {BTI, PACIASP}
        assert not [text for body in found.values() for _, text in body if re.search(r"\b[xw]18\b", text)]
        codes.append({n: [plain(*line) for line in body if line[0] != AUTIASP] for n, body in found.items()})
    assert sum(map(len, codes[0].values())) > 500 and codes[0] == codes[1] == codes[2]


@each_target
def test_windows_unwind_codes_spell_out_each_prologue_and_epilogue(routines, run, target):
    def spelled(text: str) -> str:
        text = re.sub(r"0x\w+", lambda number: str(int(number[0], 16)), re.sub(r"\s", "", text))
        return text.replace("lr", "x30").replace("fp", "x29").replace("sp,sp,", "sp,").replace("btic", "nop")

    found = routines(target, COFF)
    records = run("llvm-readobj-19", "--unwind", "in.o").split("RuntimeFunction {")[1:]
    assert len(records) == len(found)
    for record in records:
        body = [spelled(text) for _, text in found[re.search(r"Function: (\w+)", record)[1]]]
        codes = {
            kind: [spelled(line.rpartition(";")[2]) for line in block.strip().splitlines()][:-1]
            for kind, block in re.findall(r"(?s)(Prologue|Epilogue|Opcodes) \[\n(.*?)\n *\]\n", record)
        }
        prologue = codes.pop("Prologue")[::-1]
        for at in (at for at, code in enumerate(prologue) if code == "savenext"):
            first, second, place = map(int, re.findall(r"\d+", prologue[at - 1]))
            prologue[at] = f"stpx{first + 2},x{second + 2},[sp,#{place + 16}]"
        assert prologue == body[: len(prologue)]
        # After it, only x29 tells where the frame is, unless sp stays still.
        moves = [line for line in body[len(prologue) : -2] if re.match(r"(sub|add|mov)sp|.*\[sp.*!", line)]
        assert prologue[-1:] == ["movx29,sp"] or not moves
        for epilogue in codes.values():
            assert epilogue == body[-1 - len(epilogue) : -1]


@each_target
def test_mach_o_unwinds_by_the_same_rules_as_elf(routines, run, target):
    def rules(triple: str) -> list[str]:
        routines(target, triple)
        frames = run("llvm-dwarfdump-19", "--eh-frame", "in.o")
        return re.findall(r"DW_CFA_(?:def_cfa_\w+|offset\w*|restore\w*):.*", frames)

    assert [] != rules(ELF) == rules(MACHO)
    # Apple's compact form cannot describe these frames: each must ask for DWARF, or be a leaf with no frame.
    encodings = set(re.findall(r"compact encoding: +(\w+)", run("llvm-objdump-19", "--unwind-info", "in.o")))
    assert {"0x03000000"} <= encodings <= {"0x02000000", "0x03000000"}


@each_target
def test_every_instruction_unwinds_to_the_caller_and_its_registers(mixed, source, run, tmp_path, target):
    def steps(file: Path) -> list[int]:
        head, mark, body = file.read_text().partition("\nLG_")
        trapping = re.sub(r"(?m)^\t(?=[a-z]|LG_(?:SIGN|LAND|AUTH)|(?!LG_)[A-Z])", "\tudf #0\n\t", body)
        (tmp_path / "trapping.S").write_text(head + mark + trapping)
        flags = ("-w", "-static", f"-DTARGET={target}", "-I", mixed.path)
        run(ARM_GCC, *flags, HERE / "arm_unwind.c", "trapping.S")
        return [int(number) for number in run(*QEMU, "a.out").split()]

    count, lost = steps(source(target))
    assert count > 400 and lost == 0
    assert steps(source(target, rf"\tLG_SAVED\({'freg' if target == 'neon' else 'reg'}.*\n"))[1] > 0


@each_target
def test_no_access_skips_a_page(generate, run, tmp_path, target):
    def grow(status: int) -> None:
        call = f"-DCALL=lg_small_deep_{target}(out, in)"
        run(ARM_GCC, "-w", "-static", "-I", folder.path, call, HERE / "growing.c", file)
        run(*QEMU, "a.out", status=status)

    (tmp_path / "small.toml").write_text((HERE / "small.toml").read_text().replace("fp[200]", "fp[900]"))
    folder = generate("--only", "deep", "--target", target, spec=tmp_path / "small.toml")
    (file,) = folder.files("*.S")
    grow(0)
    file.write_text(re.sub(r"\tstr xzr,\[sp\]\n", "", file.read_text()))
    grow(3)


@each_target
def test_it_runs_where_landing_pads_and_signatures_are_enforced(mixed, source, run, tmp_path, target):
    """Without a C library every object has the marks, so qemu enforces them."""
    names = ", ".join(f"(call *)lg_small_{name}_{target}" for name in ("fp_mul_mont", "fp_mul_array", "deep"))
    (tmp_path / "test.c").write_text(
        '#include "small.h"\ntypedef void call(void *, void *, void *, size_t);\nstatic uint64_t b[64];\n'
        f"call *volatile calls[] = {{{names}}};\n"
        "int test(void) { for (int i = 0; i < 3; i++) calls[i](b, b, b, 5); return 0; }\n"
    )

    def start(file: Path, status: int) -> None:
        flags = ("-w", "-static", "-nostdlib", "-ffreestanding", "-mbranch-protection=standard")
        run(ARM_GCC, *flags, "-I", mixed.path, "test.c", HERE.parent / "portable/start.c", file)
        run("prlimit", "--core=0", *QEMU, "a.out", status=status)

    start(source(target), 0)
    start(source(target, r"\tLG_(SIGN|LAND|AUTHENTICATE)\n"), -signal.SIGILL)
    start(source(target, r"\tLG_AUTHENTICATE\n"), -signal.SIGSEGV)


@each_target
def test_a_shared_library_keeps_its_protections_and_exports_only_the_header(mixed, source, run, target):
    def exported(*flags: str) -> set[str]:
        run(ARM_GCC, "-c", *flags, source(target), "-o", "in.o")
        assert not re.search(r" [^Ttr] ", run("llvm-nm-19", "in.o")), "data is local and read-only"
        assert run(ARM_GCC, "-shared", "-nostdlib", "-Wl,-z,text,-z,defs", "in.o", "-o", "lib.so") == ""
        assert re.search(r"GNU_STACK.* RW ", run("readelf", "-lW", "lib.so"))
        assert "BTI, PAC" in run("readelf", "-n", "lib.so")
        assert "no relocations" in run("readelf", "-r", "lib.so"), "calls are direct"
        return set(run("llvm-nm-19", "-D", "--defined-only", "-j", "lib.so").split()) & symbols

    symbols = set(re.findall(r"\blg_small_\w+", source(target).read_text()))
    assert exported() == {function["symbol"] for function in mixed.target(target)["functions"]}
    assert exported("-DLG_SMALL_HIDDEN") == exported(f"-DLG_SMALL_NO_{target.upper()}") == set()


@each_target
@pytest.mark.parametrize("triple", ["arm64e-apple-ios14", "arm64_32-apple-watchos7", "aarch64_be-linux-gnu"])
def test_other_forms_of_aarch64_get_their_own_signing_or_no_code(source, run, target, triple):
    run(NEW, f"--target={triple}", "-Werror", "-c", source(target), "-o", "in.o")
    listing = run("llvm-objdump-19", "-d", "in.o")
    assert ("pacibsp" in listing, "autibsp" in listing, "\tret" in listing) == ("arm64e" in triple,) * 3


@pytest.mark.parametrize("triple", [ELF, MACHO, COFF])
def test_two_prefixed_copies_link_together(generate, run, triple):
    objects = []
    for prefix in ("one", "two"):
        words = ("--only", "fp_mul_array", "--target", ",".join(ARM), "--prefix", prefix)
        for file in generate(*words, spec="2^89 - 1").files("*.S"):
            objects.append(f"{prefix}_{file.stem}.o")
            run("clang", f"--target={triple}", "-c", file, "-o", objects[-1])
    # A COMDAT that two objects both name would silently serve for both.
    names = run("llvm-nm-19", "-gj", *objects).split()
    names = [name for name in names if not name.endswith(":")]
    assert len(names) == len(set(names)) >= 4
