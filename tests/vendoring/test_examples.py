"""The example for CMake, built from a copy of itself and of a generated folder, and from nothing else."""

import shutil


def test_c_with_cmake(checkout, generate, run, tmp_path):
    ignored = shutil.ignore_patterns("build", "p255")
    shutil.copytree(checkout / "examples" / "c", tmp_path, dirs_exist_ok=True, ignore=ignored)
    generate("--name", "p255", "--only", "fp_mul_array", spec="2^255 - 19").copy(tmp_path)
    run("cmake", "-B", "build")
    run("cmake", "--build", "build")
    assert "6 * 7 = 42" in run("build/example")
