"""Two secrets leave the same stack and registers behind a procedure, unless its wiping is taken out."""

import shutil

import pytest

from lanegen.cli import main

from ..portable.conftest import build, tool  # noqa: F401
from ..portable.test_residue import differences  # noqa: F401
from .conftest import TINY
from .test_mistakes import NTT

WORDS = "(uint64_t *)out, (uint64_t *)secret"
CALLS = {
    "invert": f"lg_my_invert({WORDS}, 4)",
    "hash": "lg_my_hash(out, secret, 200, base, 32)",
    "ntt": "({ static uint64_t w[4096]; lg_my_fp_ntt_init(w, 6); lg_my_fp_intt((uint64_t *)secret, w); })",
    "shift": f"lg_my_fp_coset_shift({WORDS}, (uint64_t *)secret, 3)",
}
full = pytest.mark.full


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = {}

    def of(target):
        if target not in made:
            out = tmp_path_factory.mktemp("wiping")
            (out / "my.toml").write_text(f"{TINY.read_text()}\n{NTT}\n")
            only = "invert,hash,fp_intt,fp_coset_shift"
            words = ["gen", out / "my.toml", "--target", target, "--only", only, "--out", out, "--no-run"]
            assert main(list(map(str, words))) == 0
            made[target] = out / "my"
        return made[target]

    return of


@pytest.fixture
def left(differences):  # noqa: F811
    def compare(folder, cpu, level, calls):
        for source in folder.glob("*.S"):
            target = source.stem.removeprefix("my_")
            calls = f'lg_my_supports("{target}") ? 0 : (__builtin_trap(), 0), {calls}'
        return differences(cpu, folder, calls, level, *folder.glob("*.S"))

    return compare


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("target", "cpu", "level"),
    [
        ("avx2", "x86-64-gcc", "-O0"),
        pytest.param("avx2", "haswell", "-O2", marks=full),
        pytest.param("c", "x86-64-gcc", "-O2", marks=full),
        pytest.param("aarch64", "aarch64", "-O1", marks=full),
    ],
)
def test_nothing_is_left(folder, left, target, cpu, level, name):
    assert left(folder(target), cpu, level, CALLS[name]) == (0, [])


def test_without_the_wiping_something_is(folder, left, tmp_path):
    broken = shutil.copytree(folder("avx2"), tmp_path / "broken")
    code = (broken / "my.c").read_text()
    for call in ("wipe_stack(&use);", "wipe_targets_registers(on);"):
        assert call in code
        code = code.replace(call, f"if (0) {call}")
    (broken / "my.c").write_text(code)
    stack, registers = left(broken, "x86-64-gcc", "-O0", CALLS["shift"])
    assert stack and registers
