"""Arrays over the prime field of a procedure, as its callers hold them."""

from collections.abc import Iterable

from .trial import Trial


class Elements:
    def __init__(self, trial: Trial) -> None:
        view = trial.spec.over(str(trial.procedure.values["field"]))
        self.prime, self.width, self._rng = view.prime, 8 * view.words, trial.rng

    def sample(self, count: int) -> list[int]:
        """A quarter of them are at the ends of the range."""
        p, rng = self.prime, self._rng
        return [rng.choice((0, 1, p - 1)) if rng.random() < 0.25 else rng.randrange(p) for _ in range(count)]

    def encode(self, values: Iterable[int]) -> bytes:
        return b"".join((value % self.prime).to_bytes(self.width, "little") for value in values)
