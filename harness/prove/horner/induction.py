"""Follows every path through a function, and closes its loops by induction.

The invariant is that some words, the *total*, are congruent to the polynomial of the message before the
origin. Where paths fork or meet, the search looks for words that have taken in more of the message, and
proves that they have. It then *cuts*: the origin moves, those words become free within their limits, and all
that depended on the old ones is forgotten. A path ends when it reaches a cut that an earlier state covers.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from ...errors import NotProved
from ...polynomial import WORD, Layout
from ..instruction import CONDITIONS
from ..memory import Opaque, Pointer
from ..terms import Term
from .identities import Part
from .paths import Paths, State
from .values import Values

# A loop that no cut closes would run for ever. Right code takes in at most its deepest turn between cuts.
_MAX_UNCUT_BYTES = 1 << 13
_MAX_STRETCHES = 50_000


@dataclass(frozen=True)
class Progress:
    """`ended` says that the total has taken in a short block, after which nothing may follow."""

    total: tuple[Part, ...]
    ended: bool = False


class Induction:
    """`finished` judges each path that returns, on the machine as it then is."""

    def __init__(
        self, paths: Paths, values: Values, layout: Layout, finished: Callable[[Progress], None]
    ) -> None:
        self._paths, self._values, self._layout, self._finished = paths, values, layout, finished
        self._labels: set[int] = set()
        self._cuts: dict[object, State] = {}
        self._examined: set[tuple[Term, ...]] = set()

    def run(self, entry: int, starts: Sequence[State], progress: Progress) -> None:
        pending = [(state, entry, progress) for state in starts]
        for _ in range(_MAX_STRETCHES):
            if not pending:
                return
            pending += self._stretch(*pending.pop())
        raise NotProved("it has too many paths")

    def _stretch(self, state: State, start: int, progress: Progress) -> list[tuple[State, int, Progress]]:
        """Runs on to the next conditional branch, and gives its outcomes."""
        paths = self._paths
        paths.restore(state)
        address: int | None = start
        while address is not None:
            instruction = paths.code.instruction(address)
            forks = instruction.mnemonic in CONDITIONS and not paths.is_settled(instruction)
            if forks or address in self._labels:
                try:
                    if not (found := self._cut(paths.save(), address, progress)):
                        return []
                    state, progress = found
                    if forks:
                        outcomes = list(paths.outcomes(state, instruction))
                        self._labels.update(o for o in instruction.operands[-1:] if isinstance(o, int))
                        return [(each, following, progress) for each, following in outcomes]
                except NotProved as reason:
                    raise NotProved(f"{reason}: before {paths.code.describe(address)}") from None
                paths.restore(state)
            address = paths.step(address)
        paths.finish()
        self._finished(progress)
        return []

    def _cut(self, state: State, address: int, progress: Progress) -> tuple[State, Progress] | None:
        """The state to go on from, or None if an earlier one covers it."""
        size = self._values.polynomial.block_bytes
        pointers = (
            w for w in state.places.values() if isinstance(w, Pointer) and w.region is self._paths.message
        )
        reached = max((pointer.offset for pointer in pointers), default=0) // size * size
        if reached > _MAX_UNCUT_BYTES:
            raise NotProved("no words hold the polynomial of the message so far")
        distances = [reached] if reached or any(part.exponent for part in progress.total) else []
        if 0 < state.least == state.most < size and self._layout.operation != "update":
            distances.append(state.least)
        self._name_powers(state)
        for distance in distances if not progress.ended else ():
            if found := self._total(
                state, self._values.after(progress.total, distance), in_lanes=distance > 0
            ):
                break
        else:
            return state, progress
        zero, zeros = self._values.terms.zero, self._values.zeros([part.term for part in found])
        if zeros:
            # After a short product, any word that is zero could pass for the accumulator's top one.
            zeros = self._values.zeros([word for word in state.places.values() if isinstance(word, int)])
            found = [part._replace(term=zero) if part.term in zeros else part for part in found]
        total = tuple(map(self._values.free, found))
        renamed = {old.term: new.term for old, new in zip(found, total, strict=True)}
        if not len(renamed) == len(set(renamed.values())) == len({part.term for part in total}):
            raise NotProved("two words of the accumulator are one")
        renamed |= dict.fromkeys(zeros, zero)
        lasts = self._values.lasts
        state = self._paths.moved(
            state, distance, lambda term: renamed.get(term, term if lasts(term) else None)
        )
        progress = Progress(total, ended=distance % size > 0)
        return (merged, progress) if (merged := self._merged(state, address, progress)) else None

    def _merged(self, state: State, address: int, progress: Progress) -> State | None:
        words = {part.term for part in progress.total} - {self._values.terms.zero}
        # States merge only if they keep the total in the same places, and return to the same callers.
        anchors = frozenset((p, w) for p, w in state.places.items() if isinstance(w, Opaque) or w in words)
        key = address, progress, anchors, state.frames, state.start
        earlier = self._cuts.get(key)
        self._cuts[key] = earlier.joined(state) if earlier else state
        return None if self._cuts[key] == earlier else self._cuts[key]

    def _total(self, state: State, expected: Sequence[Part], in_lanes: bool) -> Sequence[Part] | None:
        values, failure = self._values, None
        residue = values.residue(expected)
        scalars = [
            word for place, word in state.places.items() if isinstance(word, int) and not state.is_lane(place)
        ]
        secrets = {word for word in scalars if not self._paths.is_public(word) and not values.lasts(word)}
        candidates = [
            *values.arrangements(sorted({*secrets, values.terms.zero}), self._layout.word_limits, residue)
        ]
        if in_lanes:
            candidates += (parts for parts in self._vectors(state) if values.residue(parts) == residue)
        # What a number was before its last fold may still lie about.
        for parts in sorted(candidates, key=lambda parts: -sum(part.term for part in parts)):
            try:
                values.identities.prove_sum(parts, expected)
            except NotProved as reason:
                failure = reason
            else:
                return parts
        if failure:
            raise failure
        return None

    def _vectors(self, state: State) -> Iterator[list[Part]]:
        """Each run of vectors on the stack, read as an accumulator in lanes."""
        layout, lanes = self._layout, len(self._layout.blocks)
        alignment = 8 * min(lanes, self._paths.code.abi.vector_words)
        for region in state.frames if lanes else ():
            for first in (
                at for at in sorted(region.words) if state.is_lane((region, at)) and not at % alignment
            ):
                parts = [
                    Part(word, bit, lanes - block, limit)
                    for lane, block in enumerate(layout.blocks)
                    for k, (bit, limit) in enumerate(zip(layout.positions, layout.limb_limits, strict=True))
                    if isinstance(word := region.words.get(first + 8 * (lane + k * lanes)), int)
                ]
                if not all(self._values.lasts(part.term) for part in parts):
                    yield parts

    def _name_powers(self, state: State) -> None:
        """Proves each new power of r that lies on the stack, in words or in limbs, the lowest first."""
        values, layout, found = self._values, self._layout, []
        length = len(layout.word_limits)
        shapes = [(8, range(0, 64 * count, 64)) for count in (length, length - 1)]
        for region in state.frames:
            for first in region.words:
                in_lanes = state.is_lane((region, first))
                for stride, positions in [(8 * len(layout.blocks), layout.positions)] if in_lanes else shapes:
                    run = [region.words.get(first + k * stride) for k in range(len(positions))]
                    words = tuple(values.unwidened(word) for word in run if isinstance(word, int))
                    if (
                        len(words) == len(run)
                        and words not in self._examined
                        and all(map(values.lasts, words))
                    ):
                        self._examined.add(words)
                        parts = [
                            Part(w, bit, 0, WORD)
                            for w, bit in zip(words, positions, strict=True)
                            if w != values.terms.zero
                        ]
                        if exponent := values.exponent(parts):
                            found.append((in_lanes, exponent, parts))
        for in_lanes, exponent, parts in sorted(found):
            terms = {part.term for part in parts}
            known = any(
                term in values.identities.powers or values.terms.value(term) is not None for term in terms
            )
            if not known and len(terms) == len(parts):
                # A short run of words may match by chance, where the top one is nearly always zero.
                with nullcontext() if in_lanes else suppress(NotProved):
                    values.identities.prove_power(parts, exponent)
