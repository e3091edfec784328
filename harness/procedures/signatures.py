"""What the checks of signatures share: the spec's own verdicts, and functions that give one for each."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import TypeVar

from ...gen.program.ir import Program
from ..oracle import Oracle, oracle_for
from .trial import Trial

_Item = TypeVar("_Item")


def verifier(trial: Trial) -> tuple[Program, Oracle]:
    """The program in the role `one`, and its results. All targets have one seed, and so share those."""
    program = trial.spec.program_exports[trial.procedure.roles["one"].operation]
    return program, oracle_for(trial.spec, trial.rng.getrandbits(64))


def spoiled(trial: Trial, parts: Sequence[bytes], place: int) -> tuple[bytes, ...]:
    """With one bit of one part changed."""
    part = bytearray(parts[place])
    part[trial.rng.randrange(len(part))] ^= 1 << trial.rng.randrange(8)
    return (*parts[:place], bytes(part), *parts[place + 1 :])


def batches(trial: Trial, usual: Sequence[_Item], odd: Sequence[_Item]) -> list[list[_Item]]:
    """Every count of last lanes, and an odd item in each lane, with no other beside it."""

    def repeated(count: int) -> list[_Item]:
        return list(islice(cycle(usual), count))

    if trial.slow:
        return [[], [*repeated(7), odd[0], *repeated(1)]]
    mixed = [[*repeated(k % 10), odd[k % len(odd)], *repeated(9 - k % 10)] for k in range(max(10, len(odd)))]
    return [*map(repeated, (*range(10), 19)), *mixed]


def expect_verdicts(trial: Trial, verdicts: Sequence[int], **arguments: bytes) -> None:
    found = trial.call("verify_each", n=len(verdicts), **arguments)
    trial.expect(f"ok, for n = {len(verdicts)}", found.buffers["ok"], bytes(verdicts))
    trial.expect(f"the flag, for the verdicts {list(verdicts)}", found.value, int(all(verdicts)))
