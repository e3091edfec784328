"""Proves the subroutine that inverts, and stands in for it where it is called.

It takes f, g, d, e and zeta in a row, a vector for each limb, with 0 <= g < p and 0 <= e < p. It starts from
f = p, d = 0 and delta = 1/2, so d x = f e0 and e x = g e0 modulo p, for the first g = x and e = e0. Each
round keeps that, and keeps f odd, f and g within p, and their greatest common divisor.

One theorem is cited: for 0 <= g <= f <= 2^b and odd f, g is 0 after n such divsteps if 9437 b + 1 <= 4096 n
(DIVSTEP_ENDTOEND_BITS_SIMPLE, in HOL Light's Divstep library). Then f is 1 or -1, and d f is e0 / x. For
x = 0, g is always even, so the first row never gains the second, and d stays a multiple of p.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ..errors import NotProved
from .claims import Prover, Shape
from .code import Code
from .divsteps import STEPS, State, limb_bounds, prove_ending, prove_round
from .execute import CONDITIONS, Execution, Pointer, Region, Summary
from .numbers import Unmodelled
from .subject import Subject
from .terms import Term, Terms

# A name only says what to try to prove.
_NAME = "_divsteps_"
_ROOM = 1 << 20


@dataclass(frozen=True)
class _Routine:
    """It turns g, in the shape `taken`, into d, in the shape `given`."""

    lanes: int
    taken: Shape
    given: Shape
    stack: int


def summaries(subject: Subject, prover: Prover) -> dict[int, Summary]:
    """Each subroutine is proved once, when it is first called."""
    entries = (address for name, address in subject.code.symbols.items() if _NAME in name)
    return {entry: partial(_summary, subject, prover, entry) for entry in entries}


def _summary(subject: Subject, prover: Prover, entry: int, execution: Execution) -> None:
    prime, pointer, terms = subject.spec.prime, execution.argument(0), execution.terms
    try:
        routine = subject.once(("inversion", entry), lambda: _prove(subject.code, prime, entry))
    except Unmodelled as reason:
        raise NotProved(f"{reason}: {subject.code.describe(reason.address)}") from None
    if not isinstance(pointer, Pointer):
        raise NotProved("an address is not in a known buffer")
    execution.memory.claim(routine.stack)
    lanes, limbs = routine.lanes, len(routine.taken.positions)
    words = [execution.memory.data(word) for word in execution.load(pointer, 8 * lanes * (4 * limbs + 1))]
    results = [terms.undefined() for _ in words]
    for lane in range(lanes):
        state = State.of(words[lane::lanes])
        numerator = _constant(terms, state.e)
        if numerator is None or not 0 <= numerator < prime:
            raise NotProved("an inversion's numerator is not a constant below p")
        quotient = prover.quotient(entry, numerator, state.g, routine.taken, routine.given)
        results[2 * limbs * lanes + lane : 3 * limbs * lanes : lanes] = quotient
    execution.store(pointer, results)


def _constant(terms: Terms, limbs: Sequence[Term]) -> int | None:
    digits = [digit for digit in map(terms.value, limbs) if digit is not None]
    if len(digits) < len(limbs) or any(digit >> STEPS for digit in digits[:-1]):
        return None
    return sum(digit << STEPS * index for index, digit in enumerate(digits))


def _prove(code: Code, prime: int, entry: int) -> _Routine:
    terms = Terms()
    loop = _loop(code, entry)
    lanes, limbs = _layout(code, entry, loop[0])
    if prime >> STEPS * limbs:
        raise NotProved("the inversion has too few limbs")
    inputs = [terms.intern(("input", (), i)) for i in range(lanes * (4 * limbs + 1))]
    execution = Execution(code, terms, _ROOM)
    first, *middle, last = _stretches(execution, entry, loop, inputs)
    rounds = [words for words in middle if words != inputs]
    if not rounds or any(words != rounds[0] for words in rounds):
        raise NotProved("the rounds of the inversion are not all alike")
    if prime % 2 == 0 or 9437 * prime.bit_length() + 1 > 4096 * STEPS * len(rounds):
        raise NotProved(f"{STEPS * len(rounds)} divsteps are not known to be enough")
    names = [terms.intern(("input", (), -1 - i)) for i in range(4 * limbs + 1)]
    before = State.of(names)
    start, step, end = (_in_every_lane(terms, inputs, words, names) for words in (first, rounds[0], last))
    begun = _constant(terms, start.f), _constant(terms, start.d), terms.value(start.zeta), start.g, start.e
    if begun != (prime, 0, -1, before.g, before.e):
        raise NotProved("the inversion does not start from f = p, d = 0 and delta = 1/2")
    most = (len(rounds) + 1) * prime
    prove_round(terms, prime, most, before, step)
    prove_ending(terms, most, before, end)
    positions = tuple(range(0, STEPS * limbs, STEPS))
    either_sign = tuple((min(low, -high), max(high, -low)) for low, high in limb_bounds(limbs, -most, most))
    taken = Shape(64, True, positions, limb_bounds(limbs, 0, prime - 1), (0, prime - 1), 0)
    return _Routine(
        lanes, taken, Shape(64, True, positions, either_sign, (-most, most), 0), execution.deepest
    )


def _loop(code: Code, entry: int) -> tuple[int, ...]:
    """The first backward branch's target, and then each branch from there to that one."""
    address, branches = entry, []
    while (instruction := code.instruction(address)).mnemonic != "ret":
        if instruction.mnemonic in ("jmp", *CONDITIONS):
            branches.append(address)
            target = instruction.operands[-1]
            if isinstance(target, int) and target <= address:
                return target, *(branch for branch in branches if branch > target)
        address = instruction.following
    raise NotProved("the inversion has no loop")


def _layout(code: Code, entry: int, head: int) -> tuple[int, int]:
    """The lanes and the limbs, as it seems from the stores of f, d and zeta before the loop."""
    region, execution = Region("the state", range(_ROOM), True), Execution(code, Terms(), _ROOM)
    execution.start([Pointer(region, 0)])
    execution.run(entry, head)
    number = next(offset for offset in range(0, _ROOM + 8, 8) if offset not in region.words)
    vector = max(region.words, default=0) + 8 - 4 * number
    if not 0 < vector <= number or number % vector:
        raise NotProved("the inversion does not start by setting f, d and zeta")
    return vector // 8, number // vector


def _stretches(
    execution: Execution, entry: int, stops: Sequence[int], inputs: Sequence[Term]
) -> Iterator[list[Term]]:
    """The state after each stretch of the run between two stops. Each starts from `inputs`, and from no other
    data, so stretches that give the same terms are the same function."""
    state = Pointer(Region("the state", range(8 * len(inputs)), True), 0)
    execution.start([state])
    address: int | None = entry
    while address is not None:
        execution.forget_data()
        execution.store(state, inputs)
        address = execution.step(address)
        while address is not None and address not in stops:
            address = execution.step(address)
        yield [execution.memory.data(word) for word in execution.load(state, 8 * len(inputs))]
    execution.finish(exported=False)


def _in_every_lane(terms: Terms, inputs: list[Term], words: list[Term], names: list[Term]) -> State:
    """What each lane makes of its own inputs, when those are given these names."""
    lanes = len(inputs) // len(names)
    first, *others = (
        terms.renamed(words[lane::lanes], dict(zip(inputs[lane::lanes], names, strict=True)))
        for lane in range(lanes)
    )
    if any(other != first for other in others):
        raise NotProved("the lanes of the inversion are not all alike")
    return State.of(first)
