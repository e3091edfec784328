"""What `--package` writes, keeps and refuses. Nothing here needs Rust or Go."""

import re
import tomllib
from pathlib import Path

import pytest

AWKWARD = Path(__file__).parent / "awkward.toml"
SMALL = ("gen", "2^89 - 1", "--target", "c", "--only", "fp_add", "--no-run")


def test_a_folder_keeps_its_packages_until_its_spec_is_named_without_them(lanegen, snapshot):
    lanegen(*SMALL, "--name", "p").ok()
    plain = snapshot("out/p")
    lanegen(*SMALL, "--name", "p", "--package", "Rust").ok()
    assert snapshot("out/p")["p.c"] == plain["p.c"] and not Path("out/p/go.mod").exists()
    lanegen("gen", "out/p", "--no-run", "--package", "go").ok()
    assert {"Cargo.toml", "go.mod"} <= snapshot("out/p").keys()
    lanegen("gen", "out/p", "--check").ok()
    Path("out/p/lib.rs").write_text("")
    assert "lib.rs: edited" in lanegen("gen", "out/p", "--check").out
    lanegen("gen", "out/p", "--no-run").ok()
    lanegen(*SMALL, "--name", "p").ok()
    assert snapshot("out/p") == plain


def test_a_users_own_manifest_for_cargo_is_not_overwritten(lanegen):
    Path("out/p").mkdir(parents=True)
    Path("out/p/Cargo.toml").write_text("mine")
    assert "Cargo.toml: is in the way" in lanegen(*SMALL, "--name", "p", "--package", "rust").refusal()
    assert [path.read_text() for path in Path("out/p").iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--name", "p", "--package", "java"), "--package: 'java' is neither go nor rust"),
        (("--name", "p-386", "--package", "go"), "Go would build p_386.c only for 386"),
    ],
)
def test_a_package_that_cannot_be_made_is_refused(lanegen, words, cause):
    assert cause in lanegen(*SMALL, *words).refusal()
    assert not Path("out").exists()


def test_a_users_text_stays_text_and_names_stay_apart(package):
    folder = package(AWKWARD, "--target", "c")
    rust, go = ((folder / name).read_text() for name in ("functions.rs", "lanegen.go"))
    assert "INJECTED" in rust and "```" not in rust and "+build" not in go and "\n//go:" not in go
    assert tomllib.loads((folder / "Cargo.toml").read_text())["package"]["name"] == "type-sys"
    assert {"loop_", "x_1", "x1"} <= set(re.findall(r"^pub fn (\w+)", rust, re.MULTILINE))
    assert {"Loop", "X1", "X1_", "ErrLength_"} <= set(re.findall(r"^func (\w+)", go, re.MULTILINE))


def test_one_fields_work_space_cannot_be_given_to_anothers_transform(package):
    folder = package(AWKWARD.with_name("short.toml"), "--target", "c", "--only", "f1_ntt,f_1_ntt")
    taken = re.findall(r"pub fn f_?1_ntt\(.*&mut (\w+)\)", (folder / "functions.rs").read_text())
    assert sorted(taken) == ["F1NttWork", "F1NttWork_"]
