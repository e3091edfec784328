"""Proves the subroutines that invert, and stands in for them where they are called.

One has an element in each lane. It takes f, g, d, e and zeta in a row, a vector for each limb. The other has
a lone element. It takes four words for each limb, of g, f, e and d, and then four for each of (r, u), (v, q)
and two copies of zeta. Its numbers lag one matrix behind its divsteps, so it has one more update.

Both take 0 <= g < p and 0 <= e < p. They start from f = p, d = 0 and delta = 1/2, so d x = f e0 and
e x = g e0 modulo p, for the first g = x and e = e0. Each update keeps that, and keeps f odd, f and g within
p, and their greatest common divisor.

One theorem is cited: for 0 <= g <= f <= 2^b and odd f, g is 0 after n such divsteps if 9437 b + 1 <= 4096 n
(DIVSTEP_ENDTOEND_BITS_SIMPLE, in HOL Light's Divstep library). Then f is 1 or -1, and d f is e0 / x. For
x = 0, g is always even, so the first row never gains the second, and d stays a multiple of p.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from itertools import chain

from ..errors import NotProved
from .claims import Prover, Shape
from .code import Code
from .divsteps import STEPS
from .execute import Execution, Summary
from .instruction import CONDITIONS
from .matrices import prove_lone_round, prove_round
from .memory import Pointer, Region
from .numbers import Unmodelled
from .subject import Subject
from .terms import Term, Terms
from .updates import State, limb_bounds, prove_ending

# A name only says what to try to prove.
_NAME, _LONE = "_divsteps_", "_divsteps_lone_"
_ROOM = 1 << 20


@dataclass(frozen=True)
class _Routine:
    """It turns g, in the shape `taken`, into d, in the shape `given`.

    Each of `elements` has places among the `words` of the state, where a state would have terms.
    """

    words: int
    elements: Sequence[State]
    taken: Shape
    given: Shape
    stack: int


def summaries(subject: Subject, prover: Prover) -> dict[int, Summary]:
    """Each subroutine is proved once, when it is first called."""
    entries = ((address, _LONE in name) for name, address in subject.code.symbols.items() if _NAME in name)
    return {entry: partial(_summary, subject, prover, entry, lone) for entry, lone in entries}


def _summary(subject: Subject, prover: Prover, entry: int, lone: bool, execution: Execution) -> None:
    prime, pointer, terms = subject.spec.prime, execution.argument(0), execution.terms
    try:
        routine = subject.once(("inversion", entry, lone), lambda: _prove(subject.code, prime, entry, lone))
    except Unmodelled as reason:
        raise NotProved(f"{reason}: {subject.code.describe(reason.address)}") from None
    if not isinstance(pointer, Pointer):
        raise NotProved("an address is not in a known buffer")
    execution.memory.claim(routine.stack)
    words = [execution.memory.data(word) for word in execution.load(pointer, 8 * routine.words)]
    results = [terms.undefined() for _ in words]
    for places in routine.elements:
        numerator = _constant(terms, [words[at] for at in places.e])
        if numerator is None or not 0 <= numerator < prime:
            raise NotProved("an inversion's numerator is not a constant below p")
        limbs = tuple(words[at] for at in places.g)
        quotient = prover.quotient(entry, numerator, limbs, routine.taken, routine.given)
        for at, limb in zip(places.d, quotient, strict=True):
            results[at] = limb
    execution.store(pointer, results)


def _constant(terms: Terms, limbs: Sequence[Term]) -> int | None:
    digits = [digit for digit in map(terms.value, limbs) if digit is not None]
    if len(digits) < len(limbs) or any(digit >> STEPS for digit in digits[:-1]):
        return None
    return sum(digit << STEPS * index for index, digit in enumerate(digits))


def _prove(code: Code, prime: int, entry: int, lone: bool) -> _Routine:
    terms = Terms()
    loop = _loop(code, entry)
    count, elements = _layout(code, entry, loop[0], lone)
    limbs = len(elements[0].f)
    if prime >> STEPS * limbs:
        raise NotProved("the inversion has too few limbs")
    inputs = [terms.intern(("input", (), i)) for i in range(count)]
    execution = Execution(code, terms, _ROOM)
    first, *middle, last = _stretches(execution, entry, loop, inputs)
    rounds = [words for words in middle if words != inputs]
    if not rounds or any(words != rounds[0] for words in rounds):
        raise NotProved("the rounds of the inversion are not all alike")
    if prime % 2 == 0 or 9437 * prime.bit_length() + 1 > 4096 * STEPS * len(rounds):
        raise NotProved(f"{STEPS * len(rounds)} divsteps are not known to be enough")
    before, start, step, end = (
        _for_every_element(terms, elements, inputs, words) for words in (inputs, first, rounds[0], last)
    )
    begun = _constant(terms, start.f), _constant(terms, start.d), {*map(terms.value, start.zetas)}
    if (*begun, start.g, start.e) != (prime, 0, {-1}, before.g, before.e):
        raise NotProved("the inversion does not start from f = p, d = 0 and delta = 1/2")
    if lone and list(map(terms.value, start.matrix)) != [1 << STEPS, 0, 0, 1 << STEPS]:
        raise NotProved("the inversion does not start from a matrix that changes nothing")
    most = (len(rounds) + 1 + lone) * prime
    (prove_lone_round if lone else prove_round)(terms, prime, most, before, step)
    # A lone element's last update has to be made of the very terms that a round's is.
    prove_ending(terms, most, step if lone else before, end)
    positions = tuple(range(0, STEPS * limbs, STEPS))
    either_sign = tuple((min(low, -high), max(high, -low)) for low, high in limb_bounds(limbs, -most, most))
    taken = Shape(64, True, positions, limb_bounds(limbs, 0, prime - 1), (0, prime - 1), 0)
    given = Shape(64, True, positions, either_sign, (-most, most), 0)
    return _Routine(count, elements, taken, given, execution.deepest)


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


def _layout(code: Code, entry: int, head: int, lone: bool) -> tuple[int, list[State]]:
    """The words in the state, and each element's places, as it seems from the stores before the loop."""
    region, execution = Region("the state", range(_ROOM), True), Execution(code, Terms(), _ROOM)
    execution.start([Pointer(region, 0)])
    execution.run(entry, head)
    count = max(region.words, default=0) // 8 + 1
    if lone:
        if count % 4 or count < 16:
            raise NotProved("the inversion does not start by setting its state")
        g, f, e, d = (tuple(range(lane, count - 12, 4)) for lane in range(4))
        r, u, v, q = (count - offset for offset in (12, 11, 8, 7))
        return count, [State(f, g, d, e, (count - 3, count - 4), (u, v, q, r))]
    number = next(at for at in range(count + 1) if 8 * at not in region.words)
    lanes = count - 4 * number
    if not 0 < lanes <= number or number % lanes:
        raise NotProved("the inversion does not start by setting f, d and zeta")
    elements = []
    for lane in range(lanes):
        f, g, d, e = (tuple(range(i * number + lane, (i + 1) * number, lanes)) for i in range(4))
        elements.append(State(f, g, d, e, (4 * number + lane,)))
    return count, elements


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


def _for_every_element(
    terms: Terms, elements: Sequence[State], inputs: list[Term], words: list[Term]
) -> State:
    """What each element makes of its own inputs, when those take the same new names in all.

    The copies of zeta take one name, as each is shown to start and to go on as the others do.
    """
    found = set()
    for places in elements:
        parts = astuple(places)
        names = {inputs[at]: terms.intern(("input", (), -1 - i)) for i, at in enumerate(chain(*parts))}
        names |= {inputs[at]: names[inputs[places.zetas[0]]] for at in places.zetas}
        _rename(terms, [words[at] for at in chain(*parts)], names)
        found.add(State(*(tuple(names[words[at]] for at in part) for part in parts)))
    if len(found) > 1:
        raise NotProved("the lanes of the inversion are not all alike")
    return found.pop()


def _rename(terms: Terms, roots: Sequence[Term], names: dict[Term, Term]) -> None:
    """Extends `names` to the roots. Sums and products take one order, whichever the instruction had."""
    for term in terms.cone(roots, names):
        operation, operands, number = terms.nodes[term]
        renamed = [names[operand] for operand in operands]
        if operation in ("add", "mul"):
            renamed.sort(key=lambda operand: (terms.value(operand) is not None, operand))
        terms.origin = terms.origins[term]
        names[term] = terms.intern((operation, tuple(renamed), number))
