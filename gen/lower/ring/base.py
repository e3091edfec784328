"""The schoolbook product of a Toeplitz block by a vector.

Output i is the sum over j of t[size + i - j] v[j]. One `dot` takes two neighbours of v, repeated across
the lanes, and a vector of t from wherever it starts: that gives two terms of every second output. So even
and odd outputs have accumulators of their own, and nothing is shuffled. The neighbours of v are stored
swapped, since t runs the other way.
"""

from collections.abc import Callable, Sequence

from ...limb.interval import Interval
from ...limb.ir import Address, Scalar, Value
from ...limb.narrow import NarrowBuilder
from .columns import Column, starts
from .modular import Wide


def schoolbook(
    b: NarrowBuilder,
    size: int,
    operands: tuple[Address, Address],
    bounds: tuple[Interval, Interval],
    together: int,
    finish: Callable[[Column, Wide], None],
) -> None:
    """Sums `together` columns at once, so that each vector of t that is loaded serves several."""
    places, count = starts(b, size)

    def group(chosen: Sequence[int], index: Scalar | None) -> None:
        sums: dict[tuple[int, int], Value] = {}
        for phase in range(0, count, 2):
            uses: dict[int, list[tuple[int, int, int]]] = {}
            for j in range(phase, size, count):
                for place in chosen:
                    for odd in (0, 1):
                        uses.setdefault(size + place - j - 1 + odd, []).append((place, odd, j))
            pairs: dict[int, Value] = {}
            for start in sorted(uses, reverse=True):
                at = Column(start, count, index).of(operands[0])
                shared = len(uses[start]) > 1
                t = b.fetch(at, 2 * count, "zeros", bounds[0]) if shared else b.read(at, count, bounds[0])
                for place, odd, j in uses[start]:
                    if j not in pairs:
                        pairs[j] = b.fetch(operands[1].plus(2 * j), 4, "repeat", bounds[1])
                    term = b.dot(pairs[j], t)
                    sums[place, odd] = b.plus(sums[place, odd], term) if (place, odd) in sums else term
        for place in chosen:
            finish(Column(place, count, index), (sums[place, 0], sums[place, 1]))

    groups = size // count // together
    if groups > 1:
        with b.loop(2 * count * together * groups, 2 * count * together) as index:
            group(places[:together], index)
        places = places[groups * together :]
    for first in range(0, len(places), together):
        group(places[first : first + together], None)
