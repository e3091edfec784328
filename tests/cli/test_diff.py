"""`lanegen diff` over files, folders and revisions."""

import json
import shutil
from pathlib import Path

import pytest

from lanegen.gen.schedule.file import format_schedule
from lanegen.gen.schedule.model import KernelSchedule, Schedule


def write(folder: str, method: str, cycles: int, target: str = "avx2") -> Path:
    kernels = {
        "mul": KernelSchedule("aa", {"method": method}, {"cycles": cycles}),
        "add": KernelSchedule("bb", {}, {"cycles": 7}),
    }
    path = Path(folder, f"{target}.toml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(format_schedule(Schedule(target, kernels)))
    return path


@pytest.fixture
def commit(lanegen, git):
    git("init")
    return lambda: (git("add", "."), git("commit", "-m", "step", "--allow-empty"))


def test_exit_codes_are_like_diffs(lanegen):
    old, new = write("old", "schoolbook", 100), write("new", "karatsuba", 103)
    assert lanegen("diff", old, old).ok().out == "2 kernels unchanged\n"
    for sides in ((old, new), ("old", "new"), (old, "new")):
        outcome = lanegen("diff", *sides)
        assert outcome.status == 1 and "method: schoolbook -> karatsuba" in outcome.out
    new.write_text(new.read_text().replace("[end]", ""))
    assert "cut short" in lanegen("diff", old, new).refusal()


def test_a_spec_is_not_taken_for_a_schedule_to_delete(lanegen, checkout):
    spec = checkout / "specs" / "poly1305.toml"
    assert "is a spec, not a schedule" in lanegen("diff", spec, spec).refusal()


def test_the_gate_fails_only_past_its_percentage(lanegen):
    old, new = write("old", "schoolbook", 100), write("new", "karatsuba", 103)
    lanegen("diff", old, new, "--fail-on-regression", "3").ok()
    outcome = lanegen("diff", old, new, "--fail-on-regression", "2.5%")
    assert outcome.status == 1 and "regression: avx2 mul" in outcome.out


def test_json(lanegen):
    outcome = lanegen("diff", write("old", "schoolbook", 100), write("new", "karatsuba", 90), "--json")
    result = json.loads(outcome.out)
    assert (outcome.status, result["unchanged"], len(result["changed"])) == (1, 1, 1)
    assert result["changed"][0]["decisions"] == {"method": {"old": "schoolbook", "new": "karatsuba"}}
    assert result["changed"][0]["counts"] == {"cycles": {"old": 100, "new": 90}}


def test_target_narrows_a_folder(lanegen):
    for side, cycles in (("old", 1), ("new", 2)):
        write(side, "schoolbook", 1)
        write(side, "schoolbook", cycles, "ifma")
    assert lanegen("diff", "old", "new").status == 1
    lanegen("diff", "old", "new", "--target", "avx2").ok()
    assert "neither side" in lanegen("diff", "old", "new", "--target", "avx").refusal()


def test_revisions(lanegen, commit, monkeypatch):
    Path(".gitignore").write_text("build/\n")
    for method in ("first", "second"):
        path = write("sub/schedules/x", method, 100)
        commit()
    write("build/schedules", "ignored", 1)
    assert lanegen("diff", "HEAD").ok().out == "2 kernels unchanged\n"
    write("sub/schedules/x", "third", 100)
    for sides, change in (
        (["HEAD~1", "HEAD"], "first -> second"),
        (["HEAD"], "second -> third"),
        (["HEAD~1", path], "first -> third"),
        (["sub", "HEAD"], "third -> second"),
        ([f"HEAD~1:{path}", "HEAD"], "first -> second"),
        (["HEAD:sub/schedules/x", path.resolve().parent], "second -> third"),
    ):
        assert change in lanegen("diff", *sides).out
    monkeypatch.chdir("sub")
    assert "schedules/x avx2 mul: changed" in lanegen("diff", "HEAD~1", "HEAD").out


def test_what_is_not_there_is_trouble(lanegen, commit):
    commit()
    path = write("new", "schoolbook", 1)
    Path("empty").mkdir()
    assert "not a file, a folder or a git revision" in lanegen("diff", "absent.toml", path).refusal()
    assert "not in that revision" in lanegen("diff", "HEAD:absent", path).refusal()
    assert "holds no schedules" in lanegen("diff", "empty", "new").refusal()
    assert "NEW" in lanegen("diff", path).refusal()


def test_a_primes_folder_is_compared_with_heads(lanegen, gen, commit, folder):
    words = ("diff", "HEAD", "--prime", "2^61-1", "--name", "p61")
    commit()
    lanegen(*words).ok()
    gen("--radix", "20").ok()
    outcome = lanegen(*words)
    assert outcome.status == 1 and " -> 20\n" in outcome.out and "estimated cycles" in outcome.out
    shutil.copytree(folder, "out/fresh")
    assert ": added" in lanegen("diff", "HEAD", "out/fresh").out
