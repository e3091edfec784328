"""A program with its independent calls abreast: they give their inputs, run at once, and take outputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from .ir import Program, Run, Statement, with_blocks
from .stretches import Stretch, Stretches


@dataclass(frozen=True)
class Give(Run):
    """A call's inputs go to these lanes."""

    lanes: range


@dataclass(frozen=True)
class RunAbreast(Run):
    """Of the inputs, which are the first call's, it takes only the public ones."""


@dataclass(frozen=True)
class Take(Run):
    """A call's outputs come from this lane."""

    lane: int


def with_calls_abreast(
    program: Program, stretches: Stretches, lanes: int, least: Callable[[str], int]
) -> Program:
    """`least` gives the fewest calls of a program that go abreast."""

    def rewritten(block: tuple[Statement, ...]) -> Iterator[Statement]:
        while block:
            stretch, statement, length = stretches.starting(block), block[0], 1
            if stretch and len(stretch.calls) >= least(stretch.calls[0].program):
                yield from _reordered(stretch, lanes)
                length = stretch.length
            else:
                yield with_blocks(statement, rewritten)
            block = block[length:]

    return replace(program, body=tuple(rewritten(program.body)))


def _reordered(stretch: Stretch, lanes: int) -> list[Statement]:
    early: list[Statement] = []
    late: list[Statement] = []
    lane, calls = 0, stretch.calls
    for step in stretch.steps:
        if isinstance(call := step.statement, Run):
            early.append(
                Give(
                    call.program, (), call.inputs, range(lane, lanes if lane + 1 == len(calls) else lane + 1)
                )
            )
            late.append(Take(call.program, call.outputs, (), lane))
            lane += 1
        else:
            (late if step.late else early).append(step.statement)
    return [*early, RunAbreast(calls[0].program, (), calls[0].inputs), *late]
