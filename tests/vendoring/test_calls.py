"""What a call leaves behind, in registers and on the stack. Bochs runs every target on every machine."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from random import Random

import pytest

from lanegen.harness.arch.x86.bochs import Machine

GENERAL = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", *(f"r{i}" for i in range(8, 16))]
SIZES = (
    dict.fromkeys(GENERAL, 8) | {f"k{i}": 8 for i in range(8)} | {f"zmm{i}": 64 for i in range(32)}
)  # as in probe.S
SAVED = {"sysv": ["rbx", "rsp", "rbp", "r12", "r13", "r14", "r15"]}
SAVED["win64"] = [*SAVED["sysv"], "rsi", "rdi"]
ARGUMENTS = {"sysv": ["rdi", "rsi", "rdx", "rcx", "r8", "r9"], "win64": ["rcx", "rdx", "r8", "r9"]}
STACK, BUFFER, PAINT = 1 << 17, 4096, b"\xa5"


@dataclass(frozen=True)
class Call:
    """`stack` is what was used below the return address."""

    function: dict
    before: dict[str, bytes]
    after: dict[str, bytes]
    stack: bytes
    buffers: bytes

    def result(self) -> tuple[bytes, bytes]:
        return self.buffers, self.after["rax"][:4] if self.function.get("returns") else b""


def call(machine: Machine, function: dict, abi: str, skew: int, count: int, secret: int) -> Call:
    rng, secrets = Random(function["symbol"]), Random(secret)
    parameters = function["parameters"]
    data, bottom = machine.allocate(BUFFER * len(parameters)), machine.allocate(STACK)
    # Small words are within every type's contract.
    words = (secrets.getrandbits(20).to_bytes(8, "little") for _ in range(BUFFER // 8 * len(parameters)))
    machine.write(data, b"".join(words))
    values = [count if p["role"] == "count" else data + BUFFER * i for i, p in enumerate(parameters)]
    arguments = [value.to_bytes(8, "little") for value in values]
    rsp = bottom + STACK - 1024 - skew
    before = {name: rng.randbytes(size) for name, size in SIZES.items()}
    before |= {"rsp": rsp.to_bytes(8, "little"), **dict(zip(ARGUMENTS[abi], arguments, strict=False))}
    machine.write(bottom, PAINT * STACK)
    machine.write(rsp + 32 * (abi == "win64"), b"".join(arguments[len(ARGUMENTS[abi]) :]))
    machine.write(machine.symbols["before"], b"".join(before.values()))

    machine.call("probe", [machine.symbols[function["symbol"]]])

    after, at = {}, machine.symbols["after"]
    for name, size in SIZES.items():
        after[name], at = machine.read(at, size), at + size
    stack = machine.read(bottom, rsp - 8 - bottom).lstrip(PAINT)
    return Call(function, before, after, stack, machine.read(data, BUFFER * len(parameters)))


@pytest.fixture
def calls(run, assemble, tmp_path):
    def each(folder, abi: str, suffix: str = ".S", counts=(9,), secret=0, named="") -> Iterator[Call]:
        objects = assemble(folder, suffix, *["-DLG_WIN64"] * (abi == "win64"))
        bare = ("-static", "-no-pie", "-nostdlib", "-Wl,-e,0")
        run("gcc", *bare, Path(__file__).with_name("probe.S"), *objects, "-o", "probe")
        functions = [*folder.target("ifma")["functions"], *folder.target("avx2")["functions"]]
        functions = [function for function in functions if named in function["symbol"]]
        with Machine(tmp_path / "probe") as machine:
            for number, (function, count) in enumerate(product(functions, counts)):
                yield call(machine, function, abi, 16 * (number % 4), count, secret)

    return lambda *arguments, **options: list(each(*arguments, **options))


@pytest.mark.parametrize("suffix", [".S", ".asm"])
@pytest.mark.parametrize("abi", SAVED)
def test_a_call_keeps_its_convention_and_its_stated_stack(either, calls, abi, suffix):
    for made in calls(either, abi, suffix):
        symbol = made.function["symbol"]
        assert [name for name in SAVED[abi] if made.after[name] != made.before[name]] == [], symbol
        for i in range(6, 16) if abi == "win64" else ():
            assert made.after[f"zmm{i}"][:16] == made.before[f"zmm{i}"][:16], symbol
        dirty = [name for i in range(16) if any(made.after[name := f"zmm{i}"][16:])]
        assert all(made.after[name] == made.before[name] for name in dirty), f"{symbol} lacks vzeroupper"
        # The header lacks a function's copy for ADX.
        file = "small_avx2.S" if "features" in made.function else "small.h"
        stated = re.search(r"at most (\d+) bytes \((\d+) on Win64\)", either.contract(symbol, file))
        assert 0 <= int(stated[1 + (abi == "win64")]) - (8 + len(made.stack)) < 4096, symbol


@pytest.mark.parametrize("suffix", [".S", ".asm"])
def test_win64_and_wiping_change_no_result(small, wiping, calls, suffix):
    expected = calls(small, "sysv")
    assert max(len(made.function["parameters"]) for made in expected) > 10
    for folder, abi in ((small, "win64"), (wiping, "sysv"), (wiping, "win64")):
        for right, made in zip(expected, calls(folder, abi, suffix), strict=True):
            assert made.result() == right.result(), (made.function["symbol"], abi)


def residue(made: Call, abi: str) -> list[str]:
    """Where anything is left but zeros, the caller's own values, addresses and the result."""
    allowed = {name: [bytes(size), made.before[name]] for name, size in SIZES.items()}
    for i in range(16):
        allowed[f"zmm{i}"].append(made.before[f"zmm{i}"][:16] + bytes(48))
    if made.function.get("returns"):
        allowed["rax"].append(bytes([1]) + bytes(7))
    found = [name for name in SIZES if made.after[name] not in allowed[name]]
    harmless = {value[i : i + 8] for value in made.before.values() for i in (0, 8)} | {bytes(8), PAINT * 8}
    words = [made.stack[max(end - 8, 0) : end] for end in range(len(made.stack), 0, -8)]
    # A Win64 adapter's frame holds a return address and the arguments that it passed on.
    passed = 1 + len(made.function["parameters"][6:]) if abi == "win64" else 0
    return found + ["stack"] * (sum(word not in harmless for word in words) > passed)


@pytest.mark.parametrize("abi", SAVED)
def test_all_but_kernels_element_functions_and_vartime_functions_wipe_unasked(small, wiping, calls, abi):
    for made in calls(wiping, abi):
        assert residue(made, abi) == [], made.function["symbol"]
    left = set()
    for made in calls(small, abi):
        symbol = made.function["symbol"]
        wipes = not re.search(r"_\dx\d_|_vartime_", symbol) and made.function["kind"] != "element"
        assert (residue(made, abi) == []) == made.function.get("wipes", False) == wipes, symbol
        left |= set(residue(made, abi))
    assert left >= {"stack", "zmm0", "rcx"}


@pytest.mark.parametrize("shipped", ["curve25519"], indirect=True)
@pytest.mark.parametrize(("target", "lanes"), [("avx2", 4), ("ifma", 8)])
def test_a_small_batch_clears_only_what_it_used(shipped, calls, target, lanes):
    batches = calls(shipped, "sysv", counts=range(1, lanes + 1), named=f"x25519_batch_{target}")
    assert not any(residue(made, "sysv") for made in batches)
    assert 2 * len(batches[0].stack) < len(batches[-1].stack)


@pytest.mark.parametrize("abi", ["sysv", pytest.param("win64", marks=pytest.mark.full)])
def test_a_hash_leaves_nothing_at_any_length(generate, calls, abi):
    folder = generate("--only", "mac", spec="poly1305")
    lengths = (0, 1, 16, 17, 64, 65, 127, 128, 200, 256, 511, 700, 1024, 4000)
    first, second = (calls(folder, abi, counts=lengths, secret=secret) for secret in range(2))
    for one, other in zip(first, second, strict=True):
        assert (one.stack, one.after) == (other.stack, other.after) and one.buffers != other.buffers
    assert max(len(made.stack) for made in first) > 256
