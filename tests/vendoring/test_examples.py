"""The example for CMake, built from a copy of itself and of a generated folder, and from nothing else."""

import shutil

import pytest

from ..targets import ARM, DEFAULTS
from .builds import ARM_GCC

EXPECTED = "6 * 7 = 42"


@pytest.fixture(scope="module")
def p255(generate):
    return generate("--name", "p255", "--only", "fp_mul_array", *DEFAULTS, spec="2^255 - 19")


@pytest.fixture(autouse=True)
def _example(checkout, p255, tmp_path):
    ignored = shutil.ignore_patterns("build", "p255")
    shutil.copytree(checkout / "examples" / "c", tmp_path, dirs_exist_ok=True, ignore=ignored)
    p255.copy(tmp_path)


def test_c_with_cmake(run):
    run("cmake", "-B", "build")
    run("cmake", "--build", "build")
    assert EXPECTED in run("build/example")


def test_c_with_cmake_for_arm(run):
    cross = ("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64")
    run("cmake", "-B", "build", *cross, CC=ARM_GCC, LDFLAGS="-static")
    run("cmake", "--build", "build")
    assert all(f"T lg_p255_fp_mul_array_{target}" in run("llvm-nm-19", "build/example") for target in ARM)
    assert EXPECTED in run("qemu-aarch64", "build/example")
