"""A large file's abbreviations change its text, and nothing that an assembler makes of it."""

import re

import pytest

from lanegen.gen.backend.aarch64.idioms import DIALECT
from lanegen.gen.backend.common import idioms
from lanegen.gen.backend.x86.idioms import dialect

DIALECTS = {"avx2": dialect(False), "ifma": dialect(True), "neon": DIALECT, "aarch64": DIALECT}
SYSTEMS = ("linux-gnu", "apple-darwin", "pc-windows-msvc")


@pytest.fixture(scope="module")
def plain(generate):
    return generate("--only", "fp_mul,deep", "--target", ",".join(DIALECTS))


@pytest.mark.parametrize("target", DIALECTS)
def test_every_assembler_gives_the_same_object(plain, run, tmp_path, monkeypatch, target):
    monkeypatch.setattr(idioms, "MIN_BYTES", 0)
    text = (plain.path / f"small_{target}.S").read_text()
    short = idioms.abbreviated(text, DIALECTS[target])
    before, after = (len(source.partition("\nLG_ROUTINE(")[2]) for source in (text, short))
    assert re.search(r"\nCALL\d\(", short) and 0 < after < 0.9 * before
    cpu = "aarch64" if DIALECTS[target] is DIALECT else "x86_64"
    gcc = "aarch64-linux-gnu-gcc" if cpu == "aarch64" else "gcc"
    for compiler in (gcc, *(f"clang --target={cpu}-{system}" for system in SYSTEMS)):
        objects = []
        for source in (text, short):
            (tmp_path / "code.S").write_text(source)
            run(*compiler.split(), "-Werror", "-c", "code.S")
            # COFF has the time in its first 8 bytes.
            objects.append((tmp_path / "code.o").read_bytes()[8:])
        assert objects[0] == objects[1] and b"fp_mul" in objects[0], compiler


def test_a_small_file_is_left_plain(plain):
    text = (plain.path / "small_aarch64.S").read_text()
    assert idioms.abbreviated(text, DIALECT) == text
