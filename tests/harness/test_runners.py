"""Every runner reports the same things about small handwritten functions."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from lanegen.gen.errors import UserError
from lanegen.harness import runners
from lanegen.harness.arch.x86.abi import SAVED_REGISTERS
from lanegen.harness.build import Builder
from lanegen.harness.calls import Buffer, Call, Crash, Pointer, Runner
from lanegen.harness.errors import CheckFailure
from lanegen.harness.manifest import Target

FUNCTIONS = {
    "copy": "mov rax, [rsi]; mov [rdi], rax; ret",
    "ninth_less_seventh": "mov rax, [rsp + 24]; sub rax, [rsp + 8]; add rax, r9; ret",
    "deep": "mov qword ptr [rsp - 5000], 0; ret",
    "entry_alignment": "mov rax, rsp; and eax, 63; ret",
    "spin": "1: jmp 1b",
    "invalid": "ud2",
    "lose_rsp": "pop rax; add rsp, 16; jmp rax",
    "lose_direction": "std; ret",
    "lose_frame": "mov qword ptr [rsp + 8], 0; ret",
    **{f"lose_{name}": f"xor {name}, {name}; ret" for name in SAVED_REGISTERS},
}
BASELINE = Target("x86", "f.S", frozenset(), ())
Open = Callable[..., Runner]


@pytest.fixture(scope="module")
def source(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("source") / "f.S"
    lines = [f".globl {name}\n{name}: {body}" for name, body in FUNCTIONS.items()]
    path.write_text("\n".join([".intel_syntax noprefix", *lines, '.section .note.GNU-stack,""\n']))
    return path


@pytest.fixture(scope="module")
def open_runner(source: Path) -> Iterator[Open]:
    with ExitStack() as cleanup, ThreadPoolExecutor() as pool, pytest.MonkeyPatch.context() as patch:
        builder = Builder(source.parent, pool)
        patch.setattr(runners, "CALL_SECONDS", 1)
        patch.delenv("LANEGEN_RUNNER", raising=False)
        patch.delenv("LANEGEN_SDE", raising=False)

        def open_one(launcher=None, choice=None, target=BASELINE, symbols=tuple(FUNCTIONS)) -> Runner:
            return runners.Runners(builder, cleanup, launcher, choice).open(target, [source], symbols)

        yield open_one


@pytest.fixture(scope="module", params=["natively", "under qemu-x86_64", "on the Bochs CPU"])
def runner(request: pytest.FixtureRequest, open_runner: Open) -> Runner:
    launcher = ["qemu-x86_64"] if "qemu" in request.param else None
    if launcher and not shutil.which(launcher[0]):
        pytest.skip("qemu-user is not installed")
    opened = open_runner(launcher, "bochs" if "Bochs" in request.param else None)
    assert opened.how == request.param
    return opened


def copy(offset: int, at_end: bool) -> Call:
    buffers = Buffer(bytes(16), False), Buffer(b"0123456789abcdef", at_end)
    return Call("copy", buffers, (Pointer(0, 8), Pointer(1, offset)))


def test_buffers_and_arguments_arrive(runner: Runner) -> None:
    first, second = runner.run(
        [copy(8, True), Call("ninth_less_seventh", (), (0, 0, 0, 0, 0, 1, 20, 0, 300))]
    )
    assert first.buffers == (bytes(8) + b"89abcdef", b"0123456789abcdef")
    assert (second.value, first.clobbered, second.clobbered) == (281, (), ())


@pytest.mark.parametrize("at_end", [True, False])
def test_one_byte_past_a_buffer_crashes(runner: Runner, at_end: bool) -> None:
    with pytest.raises(Crash) as crash:
        runner.run([copy(0, at_end), copy(9 if at_end else -1, at_end), copy(0, at_end)])
    assert crash.value.index == 1


def test_stack_use_counts_the_return_address(runner: Runner) -> None:
    calls = [Call(name, (), (), watch=9000) for name in ("deep", "entry_alignment")]
    assert [outcome.stack for outcome in runner.run(calls)] == [5008, 8]


def test_skew_gives_every_legal_stack_alignment(runner: Runner) -> None:
    outcomes = runner.run([Call("entry_alignment", (), (), skew=skew) for skew in (0, 16, 32, 48)])
    assert {outcome.value for outcome in outcomes} == {8, 24, 40, 56}


def test_whatever_is_not_preserved_is_named(runner: Runner) -> None:
    lost = {f"lose_{name}": name for name in (*SAVED_REGISTERS, "rsp")}
    lost |= {"lose_direction": "the direction flag", "lose_frame": "the caller's stack frame"}
    outcomes = runner.run([Call(symbol, (), ()) for symbol in lost])
    assert [outcome.clobbered for outcome in outcomes] == [(name,) for name in lost.values()]


@pytest.mark.parametrize(("symbol", "cause"), [("spin", "did not return"), ("invalid", "crashed")])
def test_a_hang_or_a_crash_is_reported(runner: Runner, symbol: str, cause: str) -> None:
    with pytest.raises(Crash, match=cause):
        runner.run([Call(symbol, (), ())])


@pytest.mark.parametrize("choice", ["auto", "bochs"])
def test_a_missing_symbol_fails_the_build(open_runner: Open, choice: str) -> None:
    with pytest.raises(CheckFailure, match=r"(?s)f\.S does not build.*absent"):
        open_runner(choice=choice, symbols=["absent"])


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="qemu-user is not installed")
def test_sde_is_used_when_the_cpu_falls_short_and_bochs_without_it(
    open_runner: Open, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    old_cpu, target = ["qemu-x86_64", "-cpu", "Nehalem"], Target("avx2", "f.S", frozenset({"avx2"}), ())
    if not (shutil.which("sde64") or shutil.which("sde")):
        assert open_runner(old_cpu, target=target).how == "on the Bochs CPU"
    # This stands in for SDE: it takes the same arguments, and gives the program a newer CPU.
    sde = tmp_path / "sde64"
    sde.write_text('#!/bin/sh\n[ "$1 $2" = "-icx --" ] || exit 1\nshift 2\nexec qemu-x86_64 -cpu max "$@"\n')
    sde.chmod(0o755)
    monkeypatch.setenv("LANEGEN_SDE", str(sde))
    runner = open_runner(old_cpu, target=target)
    assert runner.how == "under Intel SDE"
    assert runner.run([copy(0, False)])[0].value.to_bytes(8, "little") == b"01234567"


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="qemu-user is not installed")
@pytest.mark.parametrize("script", ["#!/bin/sh\necho no ptrace >&2; exit 1", "#!/bin/sh\necho hello", "\0"])
def test_a_failing_sde_gives_way_to_bochs_unless_it_was_asked_for(open_runner, tmp_path, monkeypatch, script):
    old_cpu, target = ["qemu-x86_64", "-cpu", "Nehalem"], Target("avx2", "f.S", frozenset({"avx2"}), ())
    (tmp_path / "sde64").write_text(script)
    (tmp_path / "sde64").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert open_runner(old_cpu, target=target).how == "on the Bochs CPU"
    with pytest.raises(UserError, match=r"sde64|Intel SDE"):
        open_runner(choice="sde", target=target)
    monkeypatch.setenv("LANEGEN_SDE", "sde64")
    with pytest.raises(UserError, match=r"sde64|Intel SDE"):
        open_runner(old_cpu, target=target)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"launcher": ["no-such-launcher"]}, "no such program"),
        ({"launcher": ["false"]}, "cannot run a test program under false"),
        ({"launcher": ["true"]}, "cannot run a test program under true"),
        ({"choice": "boch"}, "must be one of: auto, sde, bochs"),
        ({"choice": "bochs", "target": Target("x", "f.S", frozenset({"sve"}), ())}, "can run sve"),
    ],
)
def test_a_way_of_running_that_cannot_work_is_a_user_error(
    open_runner: Open, options: dict[str, object], message: str
) -> None:
    with pytest.raises(UserError, match=message):
        open_runner(**options)
