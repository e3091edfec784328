"""What each of a polynomial's functions may assume, and what it must leave.

A state *holds* a message if its accumulator, within its limits, is congruent to the polynomial of the whole
blocks, and its buffer has the bytes after them. `init` gives one that holds nothing, `update` appends to what
one holds, and `final` gives the tag of that. So the tag is right however a message is split.
"""

from collections.abc import Sequence

from ....gen.spec.polynomial import STATE_BYTES
from ...errors import NotProved
from ...manifest import Function
from ...polynomial import polynomial_of, read_layout
from ..memory import Pointer, Region, Word
from ..subject import Subject
from ..terms import Term
from .identities import Part
from .induction import Induction, Progress
from .paths import MAX_LENGTH, Paths, State
from .values import Values


def prove_polynomial(subject: Subject, function: Function) -> None:
    """Both its results and its constant time, which one search shows."""
    spec = subject.spec
    values = subject.once("a polynomial's values", lambda: Values(spec.prime, polynomial_of(spec)))
    subject.once(function.symbol, lambda: _Proof(subject, function, values).run())


class _Proof:
    def __init__(self, subject: Subject, function: Function, values: Values) -> None:
        self._values, self._polynomial, self._terms = values, values.polynomial, values.terms
        self._layout = layout = read_layout(subject.spec, function)
        others = (read_layout(subject.spec, f) for f in subject.target.functions if f.kind == function.kind)
        if layout.state and any(
            other.state and (other.state, other.word_limits) != (layout.state, layout.word_limits)
            for other in others
        ):
            raise NotProved("the streaming functions disagree on what a state holds")
        self._entry = subject.code.symbols[function.symbol]
        self._key = Region("the key", range(self._polynomial.key_bytes), False)
        for at in range(0, len(values.key), 8):
            self._key.words[at] = self._terms.from_bytes(values.key[at : at + 8])
        self._tag = Region("the tag", range(self._polynomial.tag_bytes), True)
        self._state = Region("the state", range(STATE_BYTES), True)
        self._paths = Paths(
            subject.code, self._terms, function.stack or 0, (self._tag, self._state), values.byte
        )

    def run(self) -> None:
        paths, operation = self._paths, self._layout.operation
        tag, key, state = (Pointer(region, 0) for region in (self._tag, self._key, self._state))
        total: tuple[Part, ...] = ()
        if operation == "mac":
            starts = [
                paths.enter((tag, Pointer(paths.message, 0), paths.length(1, 0), key), 0, MAX_LENGTH, 0)
            ]
        elif operation == "init":
            starts = [paths.enter((state, key), 0, 0, 0)]
        else:
            limits = enumerate(self._layout.word_limits)
            total = tuple(
                self._values.free(Part(self._values.key[0], 64 * i, 0, limit)) for i, limit in limits
            )
            starts = [self._resumed(total, count) for count in range(self._polynomial.block_bytes)]
        Induction(paths, self._values, self._layout, self._finished).run(self._entry, starts, Progress(total))

    def _resumed(self, total: Sequence[Part], count: int) -> State:
        """The bytes that wait in the buffer come first from the origin, and then the message."""
        paths, state = self._paths, Pointer(self._state, 0)
        self._state.words.clear()
        for name, words in self._contents([part.term for part in total], count).items():
            for i, word in enumerate(words):
                paths.memory.store(*self._place(name, i, word))
        if self._layout.operation == "final":
            return paths.enter((state, Pointer(self._tag, 0)), count, count, count)
        arguments = state, Pointer(paths.message, count), paths.length(1, -count)
        return paths.enter(arguments, count, MAX_LENGTH + count, count)

    def _contents(self, total: Sequence[Term], count: int) -> dict[str, Sequence[Term]]:
        values = self._values
        return {
            "total": total,
            "point": values.point,
            "addend": values.addend,
            "count": [self._terms.constant(count)],
            "buffer": [values.byte(i) for i in range(count)],
        }

    def _place(self, name: str, index: int, word: Word) -> tuple[Pointer, list[Word], int]:
        size = 1 if name == "buffer" else 8
        return Pointer(self._state, self._layout.state[name].start + size * index), [word], size

    def _finished(self, progress: Progress) -> None:
        paths, size = self._paths, self._polynomial.tag_bytes
        if any(part.exponent for part in progress.total) or paths.least < paths.most:
            raise NotProved("it may return before the message is in the accumulator")
        if self._layout.operation in ("init", "update"):
            self._require_state(progress)
        elif paths.least:
            raise NotProved(f"the last {paths.least} bytes may be missing from the tag")
        else:
            words = (paths.load(Pointer(self._tag, at), min(size - at, 8))[0] for at in range(0, size, 8))
            self._values.identities.prove_tag(
                list(map(paths.memory.data, words)), progress.total, self._values.addend
            )

    def _require_state(self, progress: Progress) -> None:
        paths = self._paths
        if paths.least >= self._polynomial.block_bytes:
            raise NotProved("it may leave a whole block waiting")
        total = [part.term for part in progress.total] or [self._terms.zero] * len(self._layout.word_limits)
        for name, words in self._contents(total, paths.least).items():
            for i, word in enumerate(words):
                at, _, size = self._place(name, i, word)
                found = paths.load(at, size)[0]
                if found != word and not (name == "count" and paths.number(found) == paths.least):
                    raise NotProved(f"the state's {name} may be wrong")
