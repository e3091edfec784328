"""The examples that use a package, each built from a copy of itself and of a generated folder."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.full

P255 = ("2^255 - 19", "--name", "p255", "--only", "fp_mul_array")
EXPECTED = "6 * 7 = 42"


@pytest.fixture
def example(checkout, package, tmp_path):
    def copy(name: str, *words: str) -> Path:
        folder = package(*words)
        ignored = shutil.ignore_patterns("target", "Cargo.lock", folder.name)
        shutil.copytree(checkout / "examples" / name, tmp_path / name, ignore=ignored)
        shutil.copytree(folder, tmp_path / name / folder.name)
        return tmp_path / name

    return copy


def test_rust_whatever_the_flags_for_c(example, tool):
    folder = example("rust", *P255)
    for environment in (
        {},
        {"CFLAGS": "-flto=auto"},
        {"CFLAGS": "-O2", "HOST_CFLAGS": "-flto=auto -fno-fat-lto-objects"},
        {"CC": "clang", "CFLAGS": "-flto=thin"},
    ):
        assert EXPECTED in tool(folder, "cargo run --quiet", **environment)


@pytest.mark.parametrize("flags", ["-O2 -g", "-O2 -flto=auto"])
def test_go_from_its_vendor_folder_alone(example, tool, flags):
    folder = example("go", *P255)
    tool(folder, "go mod vendor")
    shutil.rmtree(folder / "p255")
    assert EXPECTED in tool(folder, "go run -mod=vendor .", CGO_CFLAGS=flags)


def test_arkworks_gets_the_same_results(example, tool):
    only = "g1_msm_mont_vartime,fr_ntt,fr_intt"
    folder = example("arkworks", "bls12-381", "--target", "avx2", "--only", only)
    assert tool(folder, "cargo run --quiet -- 7").count(": equal;") == 3
