"""Each kind of spec as a crate and as a module, under its language's own tools."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.full

HERE = Path(__file__).parent
AWKWARD = (HERE / "awkward.toml",)
_JOBS = "g1_msm,g1_hash,g1_to_mont_batch,g1_from_mont,fr_ntt,fr_coset_shift,sig_public_key,sig_sign"
JOBS = ("bls12-381", "--target", "avx2", "--only", f"{_JOBS},sig_verify_batch_vartime")
KINDS = {
    "awkward": AWKWARD,
    "short": (HERE / "short.toml", "--target", "c"),
    "polynomial": ("poly1305",),
    "ring": ("sntrup761",),
    "jobs": JOBS,
}
CLIPPY = "cargo clippy --all-targets {} -- -D warnings"


@pytest.fixture
def copy(package, tmp_path):
    return lambda words: Path(shutil.copytree(package(*words), tmp_path / package(*words).name))


@pytest.mark.parametrize("kind", KINDS)
def test_a_crate_passes_clippy_and_its_known_answers(copy, tool, kind):
    folder = copy(KINDS[kind])
    if kind == "jobs":
        (folder / "tests").mkdir()
        shutil.copy(HERE / "jobs.rs", folder / "tests")
    tool(folder, CLIPPY.format("--all-features"))
    assert tool(folder, "cargo test --all-features").count(" ... ok") > 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_module_passes_vet_and_its_known_answers(copy, tool, kind):
    folder = copy(KINDS[kind])
    if kind == "jobs":
        shutil.copy(HERE / "jobs_test.go", folder)
    assert tool(folder, "gofmt -l .") == ""
    tool(folder, "go vet")
    assert tool(folder, "go test -v").count("--- PASS") > 1


@pytest.mark.parametrize(
    ("file", "line", "status"), [("tests.rs", "cargo test", 101), ("lanegen_test.go", "go test", 1)]
)
def test_a_wrong_answer_fails_a_packages_tests(copy, tool, file, line, status):
    folder = copy(AWKWARD)
    (folder / file).write_text((folder / file).read_text().replace('09")', '0a")'))
    assert "FAIL" in tool(folder, line, status)


def test_a_crate_needs_no_heap_and_is_documented_and_packaged(copy, tool):
    folder = copy(KINDS["polynomial"])
    tool(folder, CLIPPY.format("--no-default-features"))
    tool(folder, "cargo doc --no-deps", RUSTDOCFLAGS="-D warnings")
    tool(folder, "cargo package")


def test_both_cross_build_for_aarch64_and_pass_there(copy, tool):
    folder, compiler, triple = copy(AWKWARD), "aarch64-linux-gnu-gcc", "aarch64-unknown-linux-gnu"
    root = {"QEMU_LD_PREFIX": "/usr/aarch64-linux-gnu"}
    assert "PASS" in tool(folder, "go test -v -exec qemu-aarch64", GOARCH="arm64", CC=compiler, **root)
    if not Path(tool(folder, f"rustc --print target-libdir --target {triple}").strip()).is_dir():
        pytest.skip(f"Rust has no library for {triple}")
    key = "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU"
    cross = {f"{key}_LINKER": compiler, f"{key}_RUNNER": "qemu-aarch64"}
    assert "selftest ... ok" in tool(folder, f"cargo test --target {triple}", **cross, **root)
