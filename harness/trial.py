"""Runs one function's cases, and holds every call to the rules that all kinds of function share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .calls import STACK_SIZE, Buffer, Call, Crash, Outcome, Pointer, Runner
from .errors import CheckFailure
from .manifest import Function

# Called with the functions done, the functions in all, and the name of the current one.
Progress = Callable[[int, int, str], None]

CODE_AT_FAULT = "the spec gives this known answer, so the code is at fault"
_MARGIN = bytes(range(0xC0, 0x100))
_MAX_PAIRS = 64
_STACK_SLACK = 1 << 16


@dataclass(frozen=True)
class Case:
    """One call's arguments. Buffers are named in `names`, and only those in `outputs` may change.

    `judge` takes the buffers and the returned value, and gives lines that say what is wrong, if anything
    is. `describe` gives the inputs. A case with `both_ends` runs against the guard page on each side.
    An `extra` case is left out where calls are slow, unless more effort is asked for.
    """

    label: str
    names: tuple[str, ...]
    buffers: tuple[bytes, ...]
    arguments: tuple[Pointer | int, ...]
    outputs: frozenset[int]
    judge: Callable[[Sequence[bytes], int], list[str]]
    describe: Callable[[], list[str]]
    both_ends: bool = False
    extra: bool = False


def known(case: Case) -> Case:
    """The case of a known answer, which the spec has been seen to give."""

    def judge(buffers: Sequence[bytes], value: int) -> list[str]:
        lines = case.judge(buffers, value)
        return lines and [*lines, CODE_AT_FAULT]

    return replace(case, judge=judge)


@dataclass(frozen=True)
class _Placement:
    """Margins stand on the side with no guard page. A `gap` of 8 spoils any larger alignment."""

    at_end: bool
    gap: int

    @property
    def margins(self) -> tuple[bytes, bytes]:
        return (_MARGIN, _MARGIN[: self.gap]) if self.at_end else (_MARGIN[: self.gap], _MARGIN)


_PLACEMENTS = (_Placement(True, 0), _Placement(False, 0), _Placement(True, 8), _Placement(False, 8))


def some_pairs(sharings: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    """Of an output and an input in one buffer: all, or an even spread if a function has very many."""
    return list(sharings[:: len(sharings) // _MAX_PAIRS + 1])


def run_cases(
    function: Function, cases: Sequence[Case], runners: Sequence[tuple[str, Runner]], first: int = 0
) -> set[int]:
    """Run the cases on each build of the function, given as its file's name and a runner.

    Gives the flags that it returned, leaving out calls on no items, whose verdict is foregone.
    The placements take turns, from the `first`.
    """
    placed = [
        (number, case, placement)
        for number, case in enumerate(cases)
        for placement in (_PLACEMENTS[:2] if case.both_ends else [_PLACEMENTS[(first + number) % 4]])
    ]
    calls = [_call(function, case, placement, index) for index, (_, case, placement) in enumerate(placed)]
    accepted: dict[int, tuple[list[bytes], int]] = {}
    for file, runner in runners:
        where = f"{function.symbol} ({file}, {runner.how})"
        try:
            outcomes = runner.run(calls)
        except Crash as crash:
            _, case, placement = placed[crash.index]
            side = "after" if placement.at_end else "before"
            layout = f"a guard page lay {placement.gap} bytes {side} each buffer"
            raise _failure(where, case, [crash.cause, layout, *case.describe()]) from None
        for (number, case, placement), outcome in zip(placed, outcomes, strict=True):
            before, after = placement.margins
            buffers = [data[len(before) : len(data) - len(after)] for data in outcome.buffers]
            if cause := _misconduct(function, case, placement, outcome, buffers):
                raise _failure(where, case, [cause, *case.describe()])
            if accepted.get(number) != (buffers, outcome.value):
                if lines := case.judge(buffers, outcome.value):
                    raise _failure(where, case, lines)
                accepted[number] = buffers, outcome.value
    returned = (value for number, (_, value) in accepted.items() if 0 not in cases[number].arguments)
    return {value % 2**32 for value in returned} if function.returns else set()


def _call(function: Function, case: Case, placement: _Placement, index: int) -> Call:
    before, after = placement.margins
    # Searching the whole stack is slow, and once is enough to find a frame that is wildly too deep.
    watch = 0 if function.stack is None else function.stack + _STACK_SLACK if index else STACK_SIZE
    return Call(
        function.symbol,
        tuple(Buffer(before + data + after, placement.at_end) for data in case.buffers),
        tuple(
            Pointer(a.buffer, a.offset + len(before)) if isinstance(a, Pointer) else a for a in case.arguments
        ),
        watch,
        skew=16 * (index % 4),  # A frame that aligns itself is deepest at only one of these.
    )


def _misconduct(
    function: Function, case: Case, placement: _Placement, outcome: Outcome, buffers: Sequence[bytes]
) -> str | None:
    if outcome.clobbered:
        return f"did not preserve {', '.join(outcome.clobbered)}"
    if function.stack is not None and outcome.stack > function.stack:
        return f"used {outcome.stack} bytes of stack, but its contract says {function.stack}"
    before, after = placement.margins
    for index, (name, data) in enumerate(zip(case.names, outcome.buffers, strict=True)):
        if not data.startswith(before) or not data.endswith(after):
            return f"wrote outside its buffer {name}"
        if index not in case.outputs and buffers[index] != case.buffers[index]:
            return f"changed its input {name}"
    return None


def _failure(where: str, case: Case, lines: Sequence[str]) -> CheckFailure:
    return CheckFailure("\n  ".join([f"{where}: {lines[0]}", f"case: {case.label}", *lines[1:]]))
