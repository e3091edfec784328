"""`tune` keeps what is faster and right, and nothing else."""

import shutil
import time
import tomllib
from pathlib import Path

import pytest

from lanegen.gen.spec.load import load_spec
from lanegen.harness.errors import CheckFailure
from lanegen.harness.timing import cautious_ratio, runs_natively, time_ratios
from lanegen.tune import search

JOB = ("3^120 + 56", "--name", "t", "--target", "ifma", "--only", "fp_sqr_8x1")
SCHEDULE = Path("out/t/schedules/ifma.toml")
KERNEL = "fp_sqr_8x1"


def kernel():
    return tomllib.loads(SCHEDULE.read_text())["kernels"][KERNEL]


@pytest.fixture
def spoiled(lanegen, monkeypatch):
    """A folder whose squaring is told to use shared code, which is slower. Gives its usual counts."""
    monkeypatch.setattr(search, "runs_natively", lambda folder, target: False)
    monkeypatch.setattr(search, "moves", only_code(search.moves))
    lanegen("gen", *JOB, "--no-run").ok()
    usual, text = kernel(), SCHEDULE.read_text()
    start = text.index(f"[kernels.{KERNEL}]")
    entry = f'# mine\n[kernels.{KERNEL}]\nfingerprint = "{usual["fingerprint"]}"\ncode = "shared"\n\n'
    SCHEDULE.write_text(text[:start] + entry + text[text.index("\n[", start) + 1 :])
    return usual["counts"]


def only_code(moves):
    return lambda schedule, freedoms: [move for move in moves(schedule, freedoms) if move.key == "code"]


def test_a_slow_decision_is_mended_and_a_second_run_changes_nothing(lanegen, spoiled, snapshot):
    outcome = lanegen("tune", *JOB).ok()
    assert f"ifma: {KERNEL}: code = inline: " in outcome.out
    assert "kept 1 of 1 trials, modelled; 0 left untried" in outcome.out
    assert (kernel()["code"], kernel()["counts"]) == ("inline", spoiled)
    assert "# mine" in SCHEDULE.read_text()
    lanegen("gen", *JOB, "--check").ok()
    before = snapshot("out")
    assert "kept 0 of 1 trials" in lanegen("tune", *JOB).ok().out
    assert snapshot("out") == before


def test_a_faster_schedule_that_fails_the_check_is_not_kept(lanegen, spoiled, monkeypatch):
    def fail(folder, targets):
        raise CheckFailure("a lost carry")

    monkeypatch.setattr(search, "check_folder", fail)
    outcome = lanegen("tune", *JOB)
    assert (outcome.status, kernel()["code"]) == (1, "shared")
    assert "a lost carry" in outcome.err


@pytest.mark.full
def test_an_interruption_keeps_the_gains_so_far(lanegen, spoiled, monkeypatch):
    untried = search.Search.untried

    def interrupted(self, wanted):
        if self.trials:
            raise KeyboardInterrupt
        return untried(self, wanted)

    monkeypatch.setattr(search.Search, "untried", interrupted)
    assert lanegen("tune", *JOB).status == 130
    assert kernel()["code"] == "inline"
    lanegen("gen", *JOB, "--reschedule").ok()
    assert kernel()["counts"] == spoiled


@pytest.mark.full
def test_no_trial_starts_after_the_budget(lanegen):
    outcome = lanegen("tune", "2^521 - 1", "--target", "ifma", "--budget", "1").ok()
    assert "kept 0 of 0 trials" in outcome.out


def test_the_model_does_not_judge_a_loop_over_a_message(lanegen, checkout, monkeypatch):
    monkeypatch.setattr(search, "runs_natively", lambda folder, target: False)
    shutil.copy(checkout / "specs/poly1305.toml", "hash.toml")
    outcome = lanegen("tune", "hash.toml", "--target", "ifma", "--only", "mac").ok()
    assert "kept 0 of 0 trials" in outcome.out
    assert "horner_lanes can be tuned only on a CPU that runs ifma" in outcome.out


@pytest.mark.full
def test_the_model_does_not_judge_a_program_in_slots(lanegen, monkeypatch):
    monkeypatch.setattr(search, "runs_natively", lambda folder, target: False)
    outcome = lanegen("tune", "curve25519", "--radix", "51", "--target", "ifma", "--only", "x25519").ok()
    assert "kept 0 of 0 trials" in outcome.out and "more can be tuned only on a CPU" in outcome.out


def test_a_trial_that_generates_for_too_long_is_dropped(lanegen, spoiled, monkeypatch):
    def endless(*arguments):
        time.sleep(60)
        raise AssertionError("the trial was not cut short")

    monkeypatch.setattr(search, "attempts", endless)
    monkeypatch.setattr(search, "_SPARE_SECONDS", 0)
    assert "kept 0 of 1 trials" in lanegen("tune", *JOB).ok().out


def test_one_quiet_turn_is_no_gain():
    assert cautious_ratio([130, 130, 130], [130, 100, 130]) == 1
    assert cautious_ratio([100, 130, 130], [110, 110, 110]) == 1.1
    assert cautious_ratio([100, 130, 100], [90, 117, 130]) == 0.9


def test_bad_options_are_refused(lanegen):
    assert "only assembly targets" in lanegen("tune", "101", "--target", "c").refusal()
    assert "at least 1" in lanegen("tune", "101", "--budget", "0").refusal()
    assert "no function has 'nothing'" in lanegen("tune", "101", "--function", "nothing").refusal()


@pytest.mark.full
def test_the_timer_sees_a_function_that_takes_ten_thousand_times_as_long(lanegen):
    lanegen("gen", "101", "--name", "t", "--target", "avx2", "--only", "fp_mul", "--no-run").ok()
    old, new = Path("out/t"), Path(shutil.copytree("out/t", "copy"))
    if not runs_natively(old, "avx2"):
        pytest.skip("this CPU has no AVX2")
    source = new / "t_avx2.S"
    source.write_text(source.read_text().replace("vzeroupper", "mov $1000000, %eax; 9: dec %eax; jnz 9b"))
    runs = time_ratios(load_spec("out/t/spec.toml"), old, new, "avx2", ["lg_t_fp_mul_4x1_avx2"])
    assert [[ratio > 10 for ratio in run] for run in runs] == [[True], [True]]


@pytest.mark.full
def test_a_gain_in_only_one_measurement_is_not_kept(lanegen, spoiled, monkeypatch):
    monkeypatch.setattr(search, "runs_natively", lambda folder, target: True)
    monkeypatch.setattr(search, "time_ratios", lambda *arguments: [[0.5], [0.99]])
    assert "kept 0 of 1 trials, measured" in lanegen("tune", *JOB).ok().out


def test_a_decision_that_changes_no_code_is_not_timed(lanegen, monkeypatch):
    moves = search.moves
    monkeypatch.setattr(search, "moves", lambda *known: [m for m in moves(*known) if m.key == "squaring"][:1])
    monkeypatch.setattr(search, "runs_natively", lambda folder, target: True)
    monkeypatch.setattr(search, "time_ratios", lambda *arguments: [[0.5], [0.5]])
    outcome = lanegen("tune", "2^130 - 5", "--target", "avx2", "--only", "fp_mul_array").ok()
    assert "kept 0 of 1 trials, measured" in outcome.out
