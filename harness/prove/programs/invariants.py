"""What holds of the script's and the machine's scalars whenever control is at one point.

Each scalar is a linear form in unknowns. An invariant stands for all values of its own unknowns, each of
which is one of the script's variables. It starts as the first state that arrives, and gains an unknown, or
forgets a scalar of the machine's, until it covers every state that does.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from ..forms import Form, plus
from ..terms import Term
from .values import wrapped

# A number, or an offset from a base, such as a buffer's start.
Scalar = tuple[Hashable, Form]


@dataclass(frozen=True)
class State:
    """The script's variables are the `scalars` with a string for a key.

    `held` are the variables in memory that may have been written, and `lost` says why one may be wrong.
    """

    scalars: Mapping[Hashable, Scalar]
    held: frozenset[Hashable] = frozenset()
    lost: Mapping[Hashable, str] = field(default_factory=dict)


class Invariant:
    def __init__(self, state: State) -> None:
        self.state = state
        self._unknowns: dict[Term, Hashable] = {}

    def cover(self, new: State, unknown: Callable[[], Term]) -> bool:
        """Whether it had to change."""
        old = self.state
        scalars = {
            key: s for key, s in old.scalars.items() if key in new.scalars and new.scalars[key][0] == s[0]
        }
        while True:
            gaps = {key: gap for key in scalars if (gap := self._gap(scalars[key][1], new, key))}
            candidates = [
                (abs(c), key, m) for key in gaps if isinstance(key, str) for m, c in gaps[key].items()
            ]
            if not candidates:
                break
            _, pivot, monomial = min(candidates)
            self._unknowns[fresh := unknown()] = pivot
            # This is zero in all the states that were covered, and each scalar follows it as far as it can.
            change = plus({(fresh,): 1}, scalars[pivot][1], -1)
            for key, gap in gaps.items():
                factor, rest = divmod(gap.get(monomial, 0), gaps[pivot][monomial])
                if not rest:
                    scalars[key] = scalars[key][0], wrapped(plus(scalars[key][1], change, factor))
        kept = {key: scalar for key, scalar in scalars.items() if key not in gaps}
        self.state = State(kept, old.held | new.held, {**new.lost, **old.lost})
        return self.state != old

    def _gap(self, form: Form, new: State, key: Hashable) -> Form:
        """How far the new value is from the form, with each unknown as the new state has its variable."""
        gap = new.scalars[key][1]
        for monomial, c in form.items():
            pivot = self._unknowns.get(monomial[0]) if monomial else None
            gap = plus(gap, new.scalars[pivot][1] if pivot in new.scalars else {monomial: 1}, -c)
        return wrapped(gap)
