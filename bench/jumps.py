"""A trace, kept as the straight runs between its jumps. A long job then fits in memory."""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import overload


class Runs(Sequence[int]):
    """The address of each instruction that a call executed.

    `jumps` has the source and then the target of each, and ends with the return. `addresses` are those of
    all the program's instructions.
    """

    def __init__(self, entry: int, jumps: Sequence[int], addresses: Iterable[int]) -> None:
        self._addresses = sorted(addresses)
        place = {address: index for index, address in enumerate(self._addresses)}
        self._starts = array("I", map(place.__getitem__, chain([entry], jumps[1:-1:2])))
        self._ends = array("I", (place[source] + 1 for source in jumps[::2]))
        self._offsets = array("Q", accumulate(map(int.__sub__, self._ends, self._starts), initial=0))

    def __len__(self) -> int:
        return self._offsets[-1]

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(map(self._run, range(len(self._starts))))

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> list[int]: ...
    def __getitem__(self, index: int | slice) -> int | list[int]:
        if isinstance(index, int):
            position = range(len(self))[index]
            return self[position : position + 1][0]
        start, stop, step = index.indices(len(self))
        first, last = (bisect_right(self._offsets, position) - 1 for position in (start, stop - 1))
        covering = list(chain.from_iterable(map(self._run, range(first, last + 1))))
        return covering[start - self._offsets[first] : stop - self._offsets[first] : step]

    def counts(self) -> Counter[int]:
        """The same as `Counter(self)`, with one step for each run."""
        found: Counter[int] = Counter()
        for (start, end), count in Counter(zip(self._starts, self._ends, strict=True)).items():
            found.update(dict.fromkeys(self._addresses[start:end], count))
        return found

    def _run(self, number: int) -> list[int]:
        return self._addresses[self._starts[number] : self._ends[number]]
