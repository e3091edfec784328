"""Runs a function on a message whose length is a symbol, and forks where the length decides a branch.

Offsets and the length count from the *origin*: the first byte that the accumulator has not taken in. Moving
the origin makes one turn of a loop look like the one before, which is how a finite search covers all lengths.
Every branch and address must follow from the length, so a finished search also shows constant time.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ...errors import NotProved
from ..code import Code
from ..execute import Execution
from ..instruction import CONDITIONS, Instruction, Register
from ..memory import UNSET, Opaque, Pointer, Region, Store, Word
from ..terms import Term, Terms

MAX_LENGTH = 1 << 62
# With offsets this small, no sum of a length and an offset wraps.
_MAX_OFFSET = 1 << 32
_SIGNED = ("je", "jne", "jl", "jge")

# A register's name, or a word of memory.
Place = str | tuple[Region, int]


@dataclass(frozen=True)
class State:
    """The length lies from `least` to `most`, and the message starts at the offset `start`.

    `from_vectors` has the places on the stack that a vector store wrote last. It only steers the search.
    """

    places: Mapping[Place, Word]
    vectors: Mapping[str, Sequence[Term]]
    compared: tuple[Word, Word] | None
    frames: tuple[Region, ...]
    least: int
    most: int
    start: int
    from_vectors: frozenset[Place] = frozenset()

    def is_lane(self, place: Place) -> bool:
        return place in self.from_vectors or (not isinstance(place, str) and place[0] in self.frames[1:])

    def joined(self, other: "State") -> "State":
        """What holds in both. A least length that has fallen once is not trusted to stop."""
        assert (self.frames, self.start) == (other.frames, other.start)
        places = {place: word for place, word in self.places.items() if other.places.get(place) == word}
        compared = self.compared if self.compared == other.compared else None
        least = self.least if other.least >= self.least else 0
        return State(
            places,
            {},
            compared,
            self.frames,
            least,
            max(self.most, other.most),
            self.start,
            self.from_vectors,
        )


class _Store(Store):
    """All paths share an aligned frame, so that their states compare. Each is held to what all reach."""

    def __init__(self, code: Code, terms: Terms, depth: int) -> None:
        super().__init__(code, terms, depth, 0)
        self._known = {frame.region: frame for frame in self._frames}
        self._aligned: dict[tuple[Pointer, int], Pointer] = {}

    def aligned(self, alignment: int) -> Pointer:
        key = self.top, alignment
        if key not in self._aligned:
            self._aligned[key] = super().aligned(alignment)
            self._known[self._frames[-1].region] = self._frames[-1]
        elif (region := self._aligned[key].region) is not self.top.region:
            region.words.clear()
            self._frames.append(self._known[region])
        return self._aligned[key]

    def reopen(self, frames: Sequence[Region], top: Pointer) -> None:
        self._frames, self.top = [self._known[region] for region in frames], top


class Paths(Execution):
    """`buffers` are the regions that may be written. `byte` gives the term for a byte, by its offset."""

    def __init__(
        self, code: Code, terms: Terms, depth: int, buffers: Sequence[Region], byte: Callable[[int], Term]
    ) -> None:
        super().__init__(code, terms, depth)
        self.memory = self._store = _Store(code, terms, depth)
        self.message = Region("the message", range(0), False)
        self._buffers, self._byte = buffers, byte
        self._lengths: dict[Term, tuple[int, int]] = {}
        self._by_sum: dict[tuple[int, int], Term] = {}
        self._public: set[Term] = set()
        self._from_vectors: set[Place] = set()
        self.least = self.most = self.first = 0

    def enter(self, arguments: Sequence[Word], least: int, most: int, start: int) -> State:
        registers = self.code.abi
        places: dict[Place, Word] = {name: Opaque(name) for name in registers.saved}
        places |= dict(zip(registers.arguments, arguments, strict=False))
        places |= {(region, at): word for region in self._buffers for at, word in region.words.items()}
        places[registers.stack] = Pointer(self.memory.stack, 0 if registers.link else -8)
        places[registers.link or (self.memory.stack, -8)] = Opaque("the caller")
        return State(places, {}, None, (self.memory.stack,), least, most, start)

    def save(self) -> State:
        frames = tuple(self.memory.frames)
        places: dict[Place, Word] = {name: word for name, word in self.scalars.items()}
        for region in (*frames, *self._buffers):
            places.update(((region, at), word) for at, word in region.words.items())
        return State(
            places,
            dict(self.vectors),
            self.compared,
            frames,
            self.least,
            self.most,
            self.first,
            frozenset(self._from_vectors),
        )

    def restore(self, state: State) -> None:
        self.scalars, self.vectors, self.compared = {}, dict(state.vectors), state.compared
        self.least, self.most, self.first = state.least, state.most, state.start
        self._from_vectors = set(state.from_vectors)
        for region in (*state.frames, *self._buffers):
            region.words.clear()
        for place, word in state.places.items():
            if isinstance(place, str):
                self.scalars[place] = word
            else:
                place[0].words[place[1]] = word
        top = self.scalars.get(self.code.abi.stack)
        if not isinstance(top, Pointer):
            raise NotProved("two paths meet with different stack pointers")
        self._store.reopen(state.frames, top)

    def length(self, factor: int, offset: int) -> Term:
        """factor * the length + offset"""
        if factor == 0:
            return self.terms.constant(offset)
        if abs(factor) > 1 or abs(offset) > _MAX_OFFSET:
            return self._some_public()
        if (factor, offset) not in self._by_sum:
            term = self._by_sum[factor, offset] = self._some_public()
            self._lengths[term] = factor, offset
        return self._by_sum[factor, offset]

    def is_public(self, word: Word) -> bool:
        return isinstance(word, int) and (word in self._public or self.terms.value(word) is not None)

    def moved(self, state: State, distance: int, data: Callable[[Term], Term | None]) -> State:
        """With the origin further on. `data` says what stands for each secret now, if anything does."""

        def move(word: Word) -> Word | None:
            if isinstance(word, Pointer) and word.region is self.message:
                return word.plus(-distance) if word.offset >= distance else None
            if not isinstance(word, int):
                return word
            if word in self._lengths:
                factor, offset = self._lengths[word]
                return self.length(factor, offset + factor * distance)
            return word if self.is_public(word) else data(word)

        if distance > state.least:
            raise NotProved("the accumulator takes in bytes beyond the message")
        places = {place: new for place, word in state.places.items() if (new := move(word)) is not None}
        left, right = map(move, state.compared) if state.compared else (None, None)
        compared = None if left is None or right is None else (left, right)
        least, most, start = state.least - distance, state.most - distance, max(state.start - distance, 0)
        return State(places, {}, compared, state.frames, least, most, start, state.from_vectors)

    def sides(self, branch: Instruction, places: Mapping[Place, Word]) -> list[Word]:
        """What a branch compares, if it does so itself."""
        return [
            places.get(side.name, UNSET) if isinstance(side, Register) else self._get(side)
            for side in branch.operands[:-1]
        ]

    def is_settled(self, branch: Instruction) -> bool:
        """A loop that wipes the stack simply runs. It compares addresses, or counts down by itself."""
        match branch.operands:
            case [counter, 0, int(target)]:
                word = self._get(counter)
                return (
                    target < branch.following and isinstance(word, int) and self.terms.value(word) is not None
                )
        return self.compared is not None and isinstance(self.compared[0], Pointer)

    def outcomes(self, state: State, instruction: Instruction) -> Iterator[tuple[State, int]]:
        """Of a conditional branch, each with the next address."""
        condition, target = instruction.mnemonic, instruction.operands[-1]
        assert isinstance(target, int)
        if not (compared := self.sides(instruction, state.places) or state.compared):
            raise NotProved("a branch reads flags that no comparison of known numbers has set")
        left, right = compared
        if not (self.is_public(left) and self.is_public(right)):
            raise NotProved("a branch may depend on a secret")
        a, b = self._sum_of(left), self._sum_of(right)
        if a is None or b is None or condition not in _SIGNED:
            yield from ((state, target), (state, instruction.following))
            return
        # The sides are equal at one length at most, and keep their order on either side of it.
        slope = a[0] - b[0]
        pivot = (b[1] - a[1]) // slope if slope else state.most + 1
        spans: list[tuple[int, int, bool]] = []
        for low, high in ((state.least, pivot - 1), (pivot, pivot), (pivot + 1, state.most)):
            low, high = max(low, state.least), min(high, state.most)
            if low <= high:
                taken = CONDITIONS[condition](a[0] * low + a[1], b[0] * low + b[1])
                spans.append((spans.pop()[0] if spans and spans[-1][2] == taken else low, high, taken))
        for low, high, taken in spans:
            yield replace(state, least=low, most=high), target if taken else instruction.following

    def load(self, at: Pointer, size: int) -> list[Word]:
        if at.region is not self.message:
            return super().load(at, size)
        if at.offset < self.first or at.offset + size > self.least:
            raise NotProved("an access may lie outside the message")
        pieces = [self._byte(at.offset + i) for i in range(size)]
        return [self.terms.from_bytes(pieces[i : i + 8]) for i in range(0, size, 8)]

    def store(self, at: Pointer, words: Sequence[Word]) -> None:
        super().store(at, words)
        if at.region is self.memory.stack:
            places = ((at.region, at.offset + 8 * i) for i in range(len(words)))
            (self._from_vectors.update if len(words) > 1 else self._from_vectors.difference_update)(places)

    def number(self, word: Word) -> int:
        if isinstance(word, int) and word in self._lengths and self.least == self.most:
            factor, offset = self._lengths[word]
            return factor * self.least + offset
        return super().number(word)

    def arithmetic(self, mnemonic: str, a: Word, b: Word) -> Word:
        if self.is_public(a) and self.is_public(b) and self._public.intersection((a, b)):
            left, right = self._sum_of(a), self._sum_of(b)
            if left is None or right is None or mnemonic not in ("add", "sub"):
                return self._some_public()
            sign = 1 if mnemonic == "add" else -1
            return self.length(left[0] + sign * right[0], left[1] + sign * right[1])
        return self._on_bytes(mnemonic, a, b) or super().arithmetic(mnemonic, a, b)

    def _on_bytes(self, mnemonic: str, a: Word, b: Word) -> Term | None:
        """A word that is put together from short loads is the same term as if it were loaded whole."""
        terms = self.terms
        if not (isinstance(a, int) and isinstance(b, int) and terms.nodes[a][0] in ("byte", "bytes")):
            return None
        pieces, count = [terms.byte(a, i) for i in range(8)], terms.value(b)
        if mnemonic == "shl" and count is not None and count in range(0, 64, 8):
            return terms.from_bytes(([terms.zero] * (count // 8) + pieces)[:8])
        if mnemonic == "add" and terms.nodes[b][0] in ("byte", "bytes"):
            pairs = [(piece, terms.byte(b, i)) for i, piece in enumerate(pieces)]
            if all(terms.zero in pair for pair in pairs):
                return terms.from_bytes([y if x == terms.zero else x for x, y in pairs])
        return None

    def _sum_of(self, word: Word) -> tuple[int, int] | None:
        assert isinstance(word, int)
        value = self.terms.value(word)
        return self._lengths.get(word) if value is None else (0, value)

    def _some_public(self) -> Term:
        """A number that follows from the length. How does not matter: branches on it go both ways."""
        term = self.terms.undefined("a result depends on the length in a way that is not modelled")
        self._public.add(term)
        return term
